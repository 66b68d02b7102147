//! `alternatives`: which of several programs answers to a common name.

use brine_data::{Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::settings::alternatives::Group;

use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "alternatives",
    functions: &[DISPLAY, SHOW_LINK, SHOW_CURRENT, CHECK_EXISTS, CHECK_INSTALLED, INSTALL, REMOVE, AUTO, SET],
    states: &[INSTALLED, REMOVED, AUTOMATIC, CHOSEN],
}];

/// What `update-alternatives` says about the group `name`.
#[function]
fn display(name: String) -> Result<String> {
    Group::named(&name)?.display()
}

/// The group's link, such as `/usr/bin/editor`, or false.
#[function]
fn show_link(name: String) -> Result<Value> {
    Ok(Group::named(&name)?.link()?.map_or(false.into(), Value::from))
}

/// The program that is chosen, or false.
#[function]
fn show_current(name: String) -> Result<Value> {
    Ok(Group::named(&name)?.current().map_or(false.into(), Value::from))
}

/// Whether `path` is one of the group's choices.
#[function]
fn check_exists(name: String, path: String) -> Result<bool> {
    Group::named(&name)?.offers(&path)
}

/// Whether `path` is the program that is chosen.
#[function]
fn check_installed(name: String, path: String) -> Result<bool> {
    Ok(Group::named(&name)?.current() == Some(path))
}

/// Adds `path` to the choices for `link`.
#[function]
fn install(job: &Writer, name: String, link: String, path: String, priority: i32) -> Result<String> {
    Group::named(&name)?.install(job.permit(), &link, &path, priority)
}

/// Removes `path` from the group's choices.
#[function]
fn remove(job: &Writer, name: String, path: String) -> Result<String> {
    Group::named(&name)?.remove(job.permit(), &path)
}

/// Lets the choice with the highest priority be used.
#[function]
fn auto(job: &Writer, name: String) -> Result<String> {
    Group::named(&name)?.make_automatic(job.permit())
}

/// Chooses `path`, whatever the priorities.
#[function]
fn set(job: &Writer, name: String, path: String) -> Result<String> {
    Group::named(&name)?.choose(job.permit(), &path)
}

/// Ensures that `path` is among the choices for `link`. One that is there already keeps its priority.
#[state(name = "install")]
fn installed(name: String, link: String, path: String, priority: i32) -> Result<Plan> {
    let group = Group::named(&name)?;
    if group.offers(&path)? {
        return Ok(Plan::unchanged(format!("{path} is already an alternative for {name}")));
    }
    let foreseen = Foreseen::File(group.choice_link());
    let plan = Plan::change(format!("Would make {path} an alternative for {name}"), Map::new(), move |job| {
        group.install(job.permit(), &link, &path, priority)?;
        let done = format!("Made {path} an alternative for {name}");
        Ok(Outcome::changed(done, map! { "name" => name, "link" => link, "path" => path, "priority" => priority }))
    });
    Ok(plan.foreseeing(foreseen))
}

/// Ensures that `path` is not among the choices of the group `name`.
#[state(name = "remove")]
fn removed(name: String, path: String) -> Result<Plan> {
    let group = Group::named(&name)?;
    if !group.offers(&path)? {
        return Ok(Plan::unchanged(format!("{path} is not an alternative for {name}")));
    }
    Ok(Plan::change(format!("Would remove {path} from the alternatives for {name}"), Map::new(), move |job| {
        group.remove(job.permit(), &path)?;
        let changes = group.current().map(|current| map! { "path" => current });
        let done = format!("Removed {path} from the alternatives for {name}");
        Ok(Outcome::changed(done, changes.unwrap_or_else(|| map! { "removed" => path })))
    }))
}

/// Ensures that the group `name` uses its choice with the highest priority.
#[state(name = "auto")]
fn automatic(name: String) -> Result<Plan> {
    let group = Group::named(&name)?;
    if group.is_automatic()? {
        return Ok(Plan::unchanged(format!("{name} is already chosen by priority")));
    }
    Ok(Plan::change(format!("Would let {name} be chosen by priority"), Map::new(), move |job| {
        let report = group.make_automatic(job.permit())?;
        Ok(Outcome::changed(format!("{name} is now chosen by priority"), map! { "result" => report }))
    }))
}

/// Ensures that the group `name` uses `path`, which must be among its choices.
#[state(name = "set")]
fn chosen(job: &Reader, name: String, path: String) -> Result<Plan> {
    let group = Group::named(&name)?;
    if group.current().as_ref() == Some(&path) {
        return Ok(Plan::unchanged(format!("{name} is already {path}")));
    }
    if !group.offers(&path)? && !job.host().foresees(&Foreseen::File(group.choice_link())) {
        bail!("{path} is not an alternative for {name}");
    }
    Ok(Plan::change(format!("Would choose {path} for {name}"), Map::new(), move |job| {
        group.choose(job.permit(), &path)?;
        Ok(Outcome::changed(format!("Chose {path} for {name}"), map! { "path" => path }))
    }))
}
