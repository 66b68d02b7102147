//! Describing, creating and changing the services of Windows, in Salt's words for the manager's numbers.

use std::time::Duration;

use brine_data::args::OneOrMany;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_system::services::windows::{self as manager, AUTOMATIC, Record, Settings, Standing};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use crate::{Writer, function};

type Names = &'static [(u32, &'static str)];

const INTERACTIVE: u32 = 256;
const KINDS_GIVEN: Names =
    &[(1, "kernel"), (2, "filesystem"), (4, "adapter"), (8, "recognizer"), (16, "own"), (32, "share")];
#[rustfmt::skip]
const KINDS: Names = &[
    (1, "Kernel Driver"), (2, "File System Driver"), (4, "Adapter Driver"), (8, "Recognizer Driver"),
    (16, "Win32 Own Process"), (32, "Win32 Share Process"), (INTERACTIVE, "Interactive"),
];
#[rustfmt::skip]
const ORDERS: Names = &[
    (1, "Stop"), (2, "Pause/Continue"), (4, "Shutdown"), (8, "Change Parameters"), (16, "Netbind Change"),
    (32, "Hardware Profile Change"), (64, "Power Event"), (128, "Session Change"), (256, "Pre-Shutdown"),
    (512, "Time Change"), (1024, "Trigger Event"),
];
#[rustfmt::skip]
const STATES: Names = &[
    (1, "Stopped"), (2, "Start Pending"), (3, "Stop Pending"), (4, "Running"), (5, "Continue Pending"),
    (6, "Pause Pending"), (7, "Paused"),
];
const STARTS: Names = &[(0, "Boot"), (1, "System"), (2, "Auto"), (3, "Manual"), (4, "Disabled")];
const ERROR_CONTROLS: Names = &[(0, "Ignore"), (1, "Normal"), (2, "Severe"), (3, "Critical")];
const EXIT_CODES: Names = &[(0, "No Error"), (1066, "Service Specific Error")];

#[derive(Arguments, Default)]
struct Definition {
    /// The rest of the command line, after `bin_path`.
    exe_args: Option<String>,
    display_name: Option<String>,
    description: Option<String>,
    /// `own`, `share`, `kernel`, `filesystem`, `adapter` or `recognizer`. For a new service by default `own`.
    service_type: Option<String>,
    /// `auto`, `manual`, `disabled`, `boot` or `system`. For a new service by default `manual`.
    start_type: Option<String>,
    /// With `auto`, starts it a while after the other services.
    start_delayed: Option<bool>,
    /// `normal`, `ignore`, `severe` or `critical`. For a new service by default `normal`.
    error_control: Option<String>,
    load_order_group: Option<String>,
    dependencies: Option<OneOrMany<String>>,
    /// For a new service by default `LocalSystem`.
    account_name: Option<String>,
    account_password: Option<String>,
    run_interactive: Option<bool>,
}

/// Windows: how a service is set up, and how it is doing.
#[function]
fn info(name: String) -> Result<Map> {
    let (record, standing) = existing(&name)?;
    Ok(map! {
        "sid" => sid(&name),
        "BinaryPath" => record.command_line,
        "LoadOrderGroup" => record.group,
        "TagID" => record.tag,
        "Dependencies" => record.dependencies,
        "ServiceAccount" => record.account,
        "DisplayName" => record.display_name,
        "Description" => record.description,
        "Status_ServiceCode" => standing.own_exit_code,
        "Status_CheckPoint" => standing.checkpoint,
        "Status_WaitHint" => standing.wait_hint,
        "StartTypeDelayed" => record.delayed,
        "ServiceType" => flags(KINDS, record.kind),
        "ControlsAccepted" => flags(ORDERS, standing.orders_taken),
        "Status_ExitCode" => word(EXIT_CODES, standing.exit_code),
        "StartType" => word(STARTS, record.start),
        "ErrorControl" => word(ERROR_CONTROLS, record.error_control),
        "Status" => word(STATES, standing.state),
    })
}

/// Windows: the security identifier of a service.
#[function]
fn getsid(name: String) -> Result<String> {
    existing(&name).map(|_| sid(&name))
}

/// Windows: the names of services by their display names, for those that either names, or for all.
#[function]
fn get_service_name(#[arg(rest)] args: Vec<String>) -> Result<Map> {
    let is_asked = |name: &str| args.is_empty() || args.iter().any(|asked| asked.eq_ignore_ascii_case(name));
    let asked =
        manager::all()?.into_iter().filter(|service| is_asked(&service.name) || is_asked(&service.display_name));
    Ok(asked.map(|service| (service.display_name, service.name)).collect())
}

/// Windows: creates a service, and returns what `service.info` does.
#[function(lenient)]
fn create(job: &Writer, name: String, bin_path: String, #[arg(flatten)] definition: Definition) -> Result<Map> {
    let given = definition.settings(Some(bin_path), manager::OWN_PROCESS, manager::MANUAL)?;
    let settings = Settings {
        display_name: given.display_name.or_else(|| Some(name.clone())),
        kind: given.kind.or(Some(manager::OWN_PROCESS)),
        start: given.start.or(Some(manager::MANUAL)),
        error_control: given.error_control.or(Some(manager::LOGGED)),
        ..given
    };
    manager::create(job.permit(), &name, &settings)?;
    info(name)
}

/// Windows: changes what is given of a service, and returns that.
#[function]
fn modify(job: &Writer, name: String, bin_path: Option<String>, #[arg(flatten)] definition: Definition) -> Result<Map> {
    let (record, _) = existing(&name)?;
    let settings = definition.settings(bin_path, record.kind, record.start)?;
    manager::change(job.permit(), &name, &settings)?;
    let changes = map! {
        "BinaryPath" => settings.command_line,
        "ServiceType" => settings.kind.map(|kind| flags(KINDS, kind)),
        "StartType" => settings.start.map(|start| word(STARTS, start)),
        "ErrorControl" => settings.error_control.map(|control| word(ERROR_CONTROLS, control)),
        "ServiceAccount" => settings.account,
        "ServiceAccountPassword" => settings.password.map(|_| "XXX-REDACTED-XXX"),
        "LoadOrderGroup" => settings.group,
        "Dependencies" => settings.dependencies,
        "DisplayName" => settings.display_name,
        "Description" => settings.description,
        "StartTypeDelayed" => settings.delayed,
    };
    Ok(changes.into_iter().filter(|(_, value)| !value.is_null()).collect())
}

/// Windows: deletes a service, and says whether it is gone. One that is running goes when it stops.
#[function]
fn delete(job: &Writer, name: String, #[arg(default = 90)] timeout: u64) -> Result<bool> {
    manager::delete(job.permit(), &name, Duration::from_secs(timeout))
}

pub(super) fn enable(job: &Writer, name: &str, start_type: Option<String>, start_delayed: bool) -> Result<()> {
    let start_type = start_type.or_else(|| Some("auto".to_owned()));
    let definition = Definition { start_type, start_delayed: Some(start_delayed), ..Definition::default() };
    modify(job, name.to_owned(), None, definition).map(drop)
}

impl Definition {
    /// `kind` and `start` are what the service has, or would have by default.
    fn settings(self, program: Option<String>, kind: u32, start: u32) -> Result<Settings> {
        let command_line = match (program.map(|path| format!("\"{}\"", path.trim_matches(['"', '\'']))), self.exe_args)
        {
            (Some(program), Some(rest)) => Some(format!("{program} {rest}")),
            (None, Some(_)) => bail!("exe_args needs bin_path"),
            (program, None) => program,
        };
        let new_start = number(STARTS, "start_type", self.start_type)?;
        if self.start_delayed == Some(true) && new_start.unwrap_or(start) != AUTOMATIC {
            bail!("start_delayed needs the start_type auto");
        }
        let new_kind = number(KINDS_GIVEN, "service_type", self.service_type)?;
        let kind = match self.run_interactive {
            Some(true) => Some(new_kind.unwrap_or(kind) | INTERACTIVE),
            Some(false) => Some(new_kind.unwrap_or(kind) & !INTERACTIVE),
            None => new_kind,
        };
        // The manager knows these accounts only by their full names, and with an empty password.
        let built_in = match self.account_name.as_deref().map(|name| name.trim_start_matches(r".\")) {
            Some("LocalSystem") => Some("LocalSystem".to_owned()),
            Some(name @ ("LocalService" | "NetworkService")) => Some(format!(r"NT AUTHORITY\{name}")),
            _ => None,
        };
        Ok(Settings {
            command_line,
            display_name: self.display_name,
            description: self.description,
            kind,
            start: new_start,
            delayed: self.start_delayed,
            error_control: number(ERROR_CONTROLS, "error_control", self.error_control)?,
            group: self.load_order_group,
            dependencies: self.dependencies.map(|names| names.0),
            password: built_in.as_ref().map(|_| String::new()).or(self.account_password),
            account: built_in.or(self.account_name),
            revival: None,
        })
    }
}

fn existing(name: &str) -> Result<(Record, Standing)> {
    manager::describe(name)?.ok_or_else(|| error!("there is no service {name}"))
}

/// Windows derives it from the name alone.
fn sid(name: &str) -> String {
    let spelt: Vec<u8> = name.to_uppercase().encode_utf16().flat_map(u16::to_le_bytes).collect();
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, &spelt);
    let parts = hash.as_ref().as_chunks().0.iter().map(|part| format!("-{}", u32::from_le_bytes(*part)));
    format!("S-1-5-80{}", parts.collect::<String>())
}

fn number(names: Names, argument: &str, given: Option<String>) -> Result<Option<u32>> {
    let Some(given) = given else { return Ok(None) };
    match names.iter().find(|(_, name)| name.eq_ignore_ascii_case(&given)) {
        Some((number, _)) => Ok(Some(*number)),
        None => {
            let known: Vec<String> = names.iter().map(|(_, name)| name.to_lowercase()).collect();
            bail!("{argument} is one of {}, not '{given}'", known.join(", "))
        }
    }
}

/// The number itself, where it has no name.
fn word(names: Names, number: u32) -> Value {
    names.iter().find(|(known, _)| *known == number).map_or(number.into(), |(_, name)| (*name).into())
}

fn flags(names: Names, bits: u32) -> Value {
    let set: Vec<&str> = names.iter().filter(|(bit, _)| bits & bit != 0).map(|(_, name)| *name).collect();
    if set.is_empty() { bits.into() } else { set.into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn derives_the_well_known_identifier_of_the_installer() {
        assert_eq!(super::sid("TrustedInstaller"), "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464");
    }
}
