//! `sysctl`: kernel parameters.

use std::path::PathBuf;

use brine_data::{FromValue, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::settings::Lines;
use brine_system::settings::sysctl::{self, Parameter};

use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] =
    &[Module { name: "sysctl", functions: &[SHOW, GET, ASSIGN, PERSIST, DEFAULT_CONFIG], states: &[PRESENT] }];

/// A parameter's wanted value, and the configuration file as it would then be.
struct Setting {
    parameter: Parameter,
    value: String,
    file: Lines,
}

impl Setting {
    fn new(name: &str, value: String, config: Option<PathBuf>) -> Result<Setting> {
        let parameter = Parameter::named(name)?;
        let file = parameter.configured(config.unwrap_or_else(sysctl::default_config), &value)?;
        Ok(Setting { parameter, value, file })
    }

    fn holds(&self) -> bool {
        !self.file.is_changed() && self.parameter.is(&self.value)
    }

    /// The kernel comes first, so that a value it refuses is not tried again at every boot.
    fn apply(&self, job: &Writer) -> Result<()> {
        if !self.parameter.is(&self.value) {
            self.parameter.assign(job.permit(), &self.value)?;
        }
        self.file.save(job.permit())
    }
}

/// All parameters of the running kernel, or those in `config_file`.
#[function]
fn show(#[arg(default)] config_file: Value) -> Result<Value> {
    if !config_file.is_truthy() {
        return Ok(sysctl::in_kernel()?.into());
    }
    let file = Lines::read(PathBuf::from_value(config_file)?)?;
    Ok(if file.exists() { sysctl::in_file(&file).into() } else { Value::List(Vec::new()) })
}

/// The value of a parameter, or empty text if the kernel has none.
#[function]
fn get(name: String) -> Result<String> {
    Ok(Parameter::named(&name)?.get().unwrap_or_default())
}

/// Sets a parameter until the next boot.
#[function]
fn assign(job: &Writer, name: String, value: String) -> Result<Map> {
    Parameter::named(&name)?.assign(job.permit(), &value)?;
    Ok(map! { name => value })
}

/// Sets a parameter now and in the file `config`. Returns `Updated` or `Already set`.
#[function]
fn persist(job: &Writer, name: String, value: String, config: Option<PathBuf>) -> Result<&'static str> {
    let setting = Setting::new(&name, value, config)?;
    if setting.holds() {
        return Ok("Already set");
    }
    setting.apply(job).map(|()| "Updated")
}

/// The file in which parameters are kept unless `config` names another.
#[function]
fn default_config() -> Result<PathBuf> {
    Ok(sysctl::default_config())
}

/// Ensures that the kernel parameter `name` has `value`, now and after a boot.
#[state]
fn present(
    job: &Reader,
    name: String,
    value: Value,
    /// `/etc/sysctl.d/99-salt.conf` under systemd, otherwise `/etc/sysctl.conf`.
    config: Option<PathBuf>,
) -> Result<Plan> {
    let setting = Setting::new(&name, String::from_value(value.clone())?, config)?;
    if setting.holds() {
        return Ok(Plan::unchanged(format!("{name} is already {value}")));
    }
    if !setting.parameter.exists() && !job.host().foresees(&Foreseen::Anything) {
        bail!("the kernel has no parameter {name}");
    }
    Ok(Plan::change(format!("Would set {name} to {value}"), Map::new(), move |job| {
        setting.apply(job)?;
        Ok(Outcome::changed(format!("Set {name} to {value}"), map! { name => value }))
    }))
}
