//! `kmod`: kernel modules.

use std::collections::BTreeSet;

use brine_data::{Map, Result, Value, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::settings::kernel_modules::{self, AtBoot, name_of};

use crate::{Module, Plan, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "kmod",
    functions: &[AVAILABLE, CHECK_AVAILABLE, LSMOD, MOD_LIST, IS_LOADED, LOAD, REMOVE],
    states: &[PRESENT, ABSENT],
}];

/// The names of all modules that the running kernel has, built in or not.
#[function]
fn available() -> Result<Value> {
    Ok(kernel_modules::available()?.into_iter().collect())
}

/// Whether the running kernel has the module.
#[function]
fn check_available(r#mod: String) -> Result<bool> {
    Ok(kernel_modules::available()?.contains(&name_of(&r#mod)))
}

/// The loaded modules, with their sizes and users.
#[function]
fn lsmod() -> Result<Vec<Map>> {
    let describe = |module: kernel_modules::Loaded| {
        map! { "size" => module.size, "module" => module.name, "depcount" => module.use_count, "deps" => module.used_by }
    };
    Ok(kernel_modules::loaded()?.into_iter().map(describe).collect())
}

/// The names of the loaded modules, or with `only_persist` of those to be loaded at boot.
#[function]
fn mod_list(#[arg(default)] only_persist: bool) -> Result<Value> {
    let names = if only_persist { AtBoot::read()?.names() } else { kernel_modules::loaded_names()? };
    Ok(names.into_iter().collect())
}

/// Whether the module is loaded.
#[function]
fn is_loaded(r#mod: String) -> Result<bool> {
    Ok(kernel_modules::loaded_names()?.contains(&name_of(&r#mod)))
}

/// Loads a module, and with `persist` also at every boot. Returns the modules for which something changed.
#[function]
fn load(job: &Writer, r#mod: String, #[arg(default)] persist: bool) -> Result<Vec<String>> {
    let mut at_boot = AtBoot::read()?;
    let is_added = persist && at_boot.add(&r#mod)?;
    let mut changed = kernel_modules::load(job.permit(), &r#mod)?;
    at_boot.0.save(job.permit())?;
    changed.extend(is_added.then(|| name_of(&r#mod)));
    Ok(changed.into_iter().collect())
}

/// Unloads a module, and with `persist` no longer loads it at boot. Returns the modules for which something changed.
#[function]
fn remove(
    job: &Writer,
    r#mod: String,
    #[arg(default)] persist: bool,
    /// Keep its line in the list for booting, as a comment.
    #[arg(default = true)]
    comment: bool,
) -> Result<Vec<String>> {
    let mut changed = BTreeSet::new();
    if is_loaded(r#mod.clone())? {
        changed = kernel_modules::unload(job.permit(), &r#mod)?;
    }
    let mut at_boot = AtBoot::read()?;
    if persist && at_boot.remove(&r#mod, comment) {
        at_boot.0.save(job.permit())?;
        changed.insert(name_of(&r#mod));
    }
    Ok(changed.into_iter().collect())
}

/// Ensures that the module `name`, or each of `mods`, is loaded or built in.
#[state]
fn present(
    name: String,
    /// Also load them at every boot.
    #[arg(default)]
    persist: bool,
    mods: Option<Vec<String>>,
) -> Result<Plan> {
    let mut settled = &kernel_modules::loaded_names()? | &kernel_modules::built_in()?;
    if persist {
        settled = &settled & &AtBoot::read()?.names();
    }
    let mut modules = mods.unwrap_or(vec![name]);
    modules.retain(|module| !settled.contains(&name_of(module)));
    // A module brings devices and kernel parameters with it.
    Ok(for_each(modules, "loaded", move |job, module| load(job, module, persist)).foreseeing(Foreseen::Anything))
}

/// Ensures that the module `name`, or each of `mods`, is not loaded.
#[state]
fn absent(
    name: String,
    /// Nor load them at boot.
    #[arg(default)]
    persist: bool,
    /// Keep their lines in the list for booting, as comments.
    #[arg(default = true)]
    comment: bool,
    mods: Option<Vec<String>>,
) -> Result<Plan> {
    let mut unwanted = kernel_modules::loaded_names()?;
    if persist {
        unwanted.extend(AtBoot::read()?.names());
    }
    let mut modules = mods.unwrap_or(vec![name]);
    modules.retain(|module| unwanted.contains(&name_of(module)));
    Ok(for_each(modules, "removed", move |job, module| remove(job, module, persist, comment)))
}

/// One module's failure does not keep the others from being tried.
fn for_each(
    modules: Vec<String>,
    result: &'static str,
    act: impl Fn(&Writer, String) -> Result<Vec<String>> + Send + 'static,
) -> Plan {
    if modules.is_empty() {
        return Plan::unchanged(format!("No kernel module needs to be {result}"));
    }
    let names = modules.join(", ");
    Plan::change(format!("Kernel modules that would be {result}: {names}"), Map::new(), move |job| {
        let (mut changes, mut failures) = (Map::new(), Vec::new());
        for module in modules {
            match act(job, module) {
                Ok(changed) => changes.extend(changed.into_iter().map(|name| (name, result))),
                Err(failure) => failures.push(failure.to_string()),
            }
        }
        if !failures.is_empty() {
            return Ok(Outcome::failed(failures.join("\n")).with_changes(changes));
        }
        Ok(Outcome::changed(format!("Kernel modules {result}: {names}"), changes))
    })
}
