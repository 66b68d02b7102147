//! A daemon as a service of Windows: installing it, removing it, and being it.

use std::sync::Arc;
use std::time::Duration;

use brine_config::{Config, Flavor};
use brine_data::{Context, Result, bail, error};
use brine_system::services::Action;
use brine_system::services::windows::{self as manager, Settings, USUAL_PATIENCE};
use brine_system::{Host, Permit, WINDOWS, daemon};

use crate::console;

const PAUSE_BEFORE_REVIVAL: Duration = Duration::from_secs(10);
/// The service would not get these. They belong in its configuration.
const NOT_PASSED_ON: [&str; 4] = ["pid_file", "log_file", "log_file_level", "log_level"];

#[derive(clap::Args)]
#[group(multiple = false)]
pub(super) struct ServiceFlags {
    /// Create a Windows service that runs this daemon from boot, and do not start it
    #[arg(long, hide = !WINDOWS, conflicts_with_all = NOT_PASSED_ON)]
    install_service: bool,
    /// Stop and delete that service
    #[arg(long, hide = !WINDOWS)]
    remove_service: bool,
    /// Report to the service manager, which has started this process
    #[arg(long, hide = !WINDOWS)]
    service: bool,
}

impl ServiceFlags {
    /// Without any of the flags, that is just to `run` the daemon.
    pub fn carry_out(
        &self,
        flavor: Flavor,
        command: &str,
        load: impl FnOnce() -> Result<Config>,
        run: impl FnOnce(Config) -> Result<()>,
    ) -> Result<()> {
        let name = format!("{}-{command}", flavor.name());
        match self {
            ServiceFlags { service: true, .. } => {
                daemon::as_service(&name, || run(load()?).inspect_err(|error| tracing::error!("{error}")))
            }
            ServiceFlags { install_service: false, remove_service: false, .. } => run(load()?),
            _ if !WINDOWS => bail!("--install-service and --remove-service are only for Windows"),
            ServiceFlags { install_service: true, .. } => install(&name, command, &load()?),
            _ => remove(&name),
        }
    }
}

fn install(name: &str, command: &str, config: &Config) -> Result<()> {
    config.check_restrictions()?;
    if manager::describe(name)?.is_some() {
        return Err(error!("there is a service {name} already").with_hint("--remove-service deletes it"));
    }
    let (program, origin) = (std::env::current_exe().context(|| "cannot find this program")?, config.origin());
    brine_system::private::create_dir(&origin.dir)?;
    let role = match origin.flavor {
        Flavor::Brine => command.to_owned(),
        Flavor::Salt => format!("{} {name}", brine_modules::STARTED_AS),
    };
    // A backslash at the end would escape the quote.
    let folder = origin.dir.display().to_string();
    let folder = folder.strip_suffix('\\').map_or(folder.clone(), |start| format!(r"{start}\\"));
    let settings = Settings {
        command_line: Some(format!(r#""{}" {role} --service -c "{folder}""#, program.display())),
        display_name: Some(name.to_owned()),
        description: Some(format!("The {command} daemon of brine")),
        kind: Some(manager::OWN_PROCESS),
        start: Some(manager::AUTOMATIC),
        error_control: Some(manager::LOGGED),
        revival: Some(PAUSE_BEFORE_REVIVAL),
        ..Settings::default()
    };
    manager::create(&permit(), name, &settings)?;
    console::print(format_args!("Installed the service {name}. It starts at boot, or now with: sc start {name}"))
}

fn remove(name: &str) -> Result<()> {
    let Some((record, _)) = manager::describe(name)? else { bail!("there is no service {name}") };
    // Salt's own service has the same name.
    if !record.command_line.contains(" --service") {
        bail!("the service {name} is not brine's: it runs {}", record.command_line);
    }
    manager::perform(&permit(), Action::Stop, name, USUAL_PATIENCE)?;
    if !manager::delete(&permit(), name, USUAL_PATIENCE)? {
        bail!("the service {name} is marked for deletion, but a program still has it open");
    }
    console::print(format_args!("Removed the service {name}. Its keys and configuration stay."))
}

fn permit() -> Permit {
    Permit::grant(Arc::new(Host::default()))
}
