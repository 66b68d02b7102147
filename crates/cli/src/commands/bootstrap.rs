//! `brine bootstrap`: from an installed program to a running, accepted minion.

use std::sync::Arc;

use brine_config::Role;
use brine_data::{Context, Map, Result, Value, error, map, yaml};
use brine_system::services::{Action, Init};
use brine_system::{Host, Permit};
use brine_wire::MinionId;

use crate::console;
use crate::exit::{Ending, Exit, Stop};
use crate::flags::{self, InstallationFlags};
use crate::invocation::Invocation;

const DROP_IN: &str = "minion.d/bootstrap.conf";
const TOKEN_VARIABLE: &str = "BRINE_TOKEN";

/// Enrol this host with a master, write its configuration, and enable and start its minion
///
/// The configuration is written only once the master has accepted the key. The token is not stored.
#[derive(clap::Parser)]
pub(super) struct Bootstrap {
    /// The master's name or address, perhaps with :PORT; may be repeated
    #[arg(long, value_name = "HOST", required = true)]
    master: Vec<String>,
    /// What 'brine key -f master.pub' prints on the master
    #[arg(long, value_parser = fingerprint)]
    fingerprint: String,
    /// What 'brine key --gen-token' prints on the master. Other users can see it here, but not in BRINE_TOKEN
    #[arg(long)]
    token: Option<String>,
    /// This minion's id, if not the configured one or the host's name
    #[arg(long)]
    id: Option<MinionId>,
    /// How long to wait for the master, such as 5m
    #[arg(short, long, value_name = "SPAN", value_parser = flags::span, default_value = "30")]
    timeout: std::time::Duration,
    /// Leave the service alone
    #[arg(long)]
    no_start: bool,
    #[command(flatten)]
    installation: InstallationFlags,
}

pub fn run(invocation: &Invocation) -> Ending {
    let flags: Bootstrap = invocation.parse(&[])?;
    let Some(token) = flags.token.clone().or_else(|| std::env::var(TOKEN_VARIABLE).ok()) else {
        let error = error!("a token is needed, in --token or {TOKEN_VARIABLE}");
        return Err(Stop::Usage(error.with_hint("'brine key --gen-token' on the master makes one")));
    };
    let masters: Value = match &flags.master[..] {
        [one] => one.into(),
        several => several.iter().collect(),
    };
    let mut settings = map! { "master" => masters, "master_finger" => &flags.fingerprint };
    settings.extend(flags.id.as_ref().map(|id| ("id", id)));
    let mut overrides = settings.clone();
    overrides.extend(map! { "enrolment_token" => token.trim(), "auth_timeout" => flags.timeout.as_secs_f64() });
    let config = flags.installation.load(Role::Minion, overrides)?;
    config.check_restrictions()?;
    // The key is accepted under this id, whatever the host is called later.
    settings.insert("id", config.id());

    let own = brine_minion::enrol(&config)?;
    console::print(format_args!("The master has accepted {} with the fingerprint {own}", config.id()))?;
    flags.write(&settings)?;
    console::print(flags.start()?)?;
    Ok(Exit::SUCCESS)
}

impl Bootstrap {
    fn write(&self, settings: &Map) -> Result<()> {
        let path = self.installation.dir().join(DROP_IN);
        let text = yaml::write(&settings.clone().into(), yaml::Style::default())?;
        let earlier = std::fs::read(&path);
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.and_then(|()| std::fs::write(&path, text)).context(|| format!("cannot write {}", path.display()))?;
        let config = self.installation.load(Role::Minion, Map::new())?;
        let Some((key, _)) = settings.iter().find(|(key, value)| config.values().get(*key) != Some(value)) else {
            return console::print(format_args!("Wrote {}", path.display()));
        };
        // The other keys alone could lead to one master with the fingerprint of another.
        let undone = earlier.map_or_else(|_| std::fs::remove_file(&path), |text| std::fs::write(&path, text));
        undone.context(|| format!("cannot restore {}", path.display()))?;
        Err(error!("another configuration file overrides '{key}' of {}", path.display())
            .with_hint("remove the key there, and run this again"))
    }

    /// Says what became of the service.
    fn start(&self) -> Result<String> {
        let init = Init::detect();
        let service = self.installation.service(Role::Minion).filter(|_| !self.no_start);
        let is_installed = |service: &String| init.status(service).is_ok_and(|status| status.available);
        let Some(service) = service.filter(is_installed) else {
            return Ok("No service was started. Run the minion daemon to take jobs.".to_owned());
        };
        let permit = Permit::grant(Arc::new(Host::default()));
        init.perform(&permit, Action::Enable, &service, true)?;
        if init == Init::SystemdOffline {
            return Ok(format!("Enabled {service}, which starts at the next boot"));
        }
        init.perform(&permit, Action::Restart, &service, true)?;
        Ok(format!("Enabled and started {service}"))
    }
}

fn fingerprint(text: &str) -> Result<String, &'static str> {
    let pairs: Vec<&str> = text.trim().split(':').collect();
    let is_pair = |pair: &&str| pair.len() == 2 && pair.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_whole = pairs.len() == 32 && pairs.iter().all(is_pair);
    is_whole.then(|| pairs.join(":")).ok_or("expected 32 pairs of hex digits with colons between")
}
