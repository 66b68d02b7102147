//! What there is: modules, their documentation, hosts and playbooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::{Context, FromValue, Map, Result, Value, bail, error, glob, json, map};
use brine_system::process::{Command, operand};

use super::task::full_name;
use super::tool::program;
use crate::{Reader, function};

/// The installed Ansible modules, under each name that `ansible.call` takes for them.
#[function]
fn list(
    job: &Reader,
    /// A glob that the names must fit.
    pattern: Option<String>,
) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    for full in ask(program(job, "ansible-doc")?.args(["--list", "--json", "--type=module"]))?.keys() {
        let full = full.to_string();
        let short = full.strip_prefix("ansible.").unwrap_or(&full);
        names.extend([short].into_iter().chain(short.strip_prefix("builtin.")).map(String::from));
    }
    Ok(names.into_iter().filter(|name| pattern.as_ref().is_none_or(|pattern| glob::matches(pattern, name))).collect())
}

/// The documentation of an Ansible module.
#[function]
fn help(
    job: &Reader,
    module: String,
    /// Only these parts, such as `examples` or `options`.
    #[arg(rest)]
    sections: Vec<String>,
) -> Result<Map> {
    let name = full_name(operand("module", &module)?);
    let pages = ask(program(job, "ansible-doc")?.args(["--json", "--type=module", &name]))?;
    let page = pages.values().next().ok_or_else(|| error!("Ansible has no module '{module}'"))?;
    let mut manual = page.get("doc").and_then(Value::as_map).cloned().unwrap_or_default();
    if !sections.is_empty() {
        let find = |name: &String| Some((name.clone(), page.get(name).or(manual.get(name.as_str()))?.clone()));
        return Ok(sections.iter().filter_map(find).collect());
    }
    let part = |name| Some((name, page.get(name).filter(|part| part.is_truthy())?));
    manual.extend(["examples", "return", "metadata"].into_iter().filter_map(part));
    Ok(manual)
}

/// The groups and hosts of an Ansible inventory.
#[function]
fn targets(
    job: &Reader,
    /// An absolute path, by default `/etc/ansible/hosts`.
    inventory: Option<String>,
    /// Several paths. The answer is then by path.
    inventories: Option<Vec<String>>,
    /// Gives YAML text.
    #[arg(default)]
    yaml: bool,
    /// Keeps variables with their groups.
    #[arg(default)]
    export: bool,
) -> Result<Value> {
    let read = |path: &str| -> Result<Value> {
        if !Path::new(path).is_absolute() || !Path::new(path).exists() {
            bail!("the inventory {path} must exist and be an absolute path");
        }
        let command = program(job, "ansible-inventory")?.args(["--list", "--inventory", path]);
        let command = command.arg_if(export, "--export").arg_if(yaml, "--yaml");
        Ok(if yaml { command.query()?.success()?.trim_end().into() } else { ask(command)?.into() })
    };
    let Some(paths) = inventories else { return read(inventory.as_deref().unwrap_or("/etc/ansible/hosts")) };
    paths.iter().chain(&inventory).map(|path| Ok((path, read(path)?))).collect::<Result<Map>>().map(Value::from)
}

/// The playbooks in a folder and in the folders directly below it, each with the inventory that lies beside it.
#[function]
fn discover_playbooks(
    job: &Reader,
    /// An absolute path.
    path: Option<String>,
    /// Several paths, in place of `path`. Those that are missing have no playbooks.
    locations: Option<Vec<String>>,
    /// One ending or several, by default `.yml` and `.yaml`.
    playbook_extension: OneOrMany<String>,
    #[arg(default = "hosts")] hosts_filename: String,
    /// Leaves out the files that Ansible cannot read as playbooks.
    #[arg(default)]
    syntax_check: bool,
) -> Result<Map> {
    let is_folder = |path: &str| Path::new(path).is_absolute() && Path::new(path).is_dir();
    let tops = match (path, locations) {
        (Some(path), None) if !is_folder(&path) => bail!("{path} must be the absolute path of a folder"),
        (Some(path), None) => vec![path],
        (None, Some(locations)) => locations,
        _ => bail!("give either 'path' or 'locations'"),
    };
    let endings =
        if playbook_extension.0.is_empty() { vec![".yml".into(), ".yaml".into()] } else { playbook_extension.0 };
    let mut by_top = Map::new();
    for top in tops {
        let mut found = Map::new();
        for file in if is_folder(&top) { files_near(Path::new(&top))? } else { Vec::new() } {
            let check = || program(job, "ansible-playbook")?.arg("--syntax-check").arg(&file).query();
            let has_ending = endings.iter().any(|ending| file.to_string_lossy().ends_with(ending.as_str()));
            if has_ending && (!syntax_check || check()?.succeeded()) {
                let (mut about, inventory) = (map! { "fullpath" => &file }, file.with_file_name(&hosts_filename));
                about.extend(inventory.is_file().then_some(("custom_inventory", &inventory)));
                found.insert(file.strip_prefix(&top).unwrap_or(&file).display().to_string(), about);
            }
        }
        by_top.insert(top, found);
    }
    Ok(by_top)
}

fn files_near(top: &Path) -> Result<Vec<PathBuf>> {
    let entries = |folder: &Path| {
        let listed = folder.read_dir().context(|| format!("cannot list {}", folder.display()));
        listed.map(|entries| entries.flatten().map(|entry| entry.path()).collect::<BTreeSet<_>>())
    };
    let mut files = Vec::new();
    for entry in entries(top)? {
        files.extend(if entry.is_dir() { entries(&entry)? } else { BTreeSet::from([entry]) });
    }
    files.retain(|file| file.is_file());
    Ok(files)
}

fn ask(command: Command) -> Result<Map> {
    Map::from_value(json::parse("Ansible's answer", &command.query()?.success()?)?)
}
