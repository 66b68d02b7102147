//! `pillar.explain`.

use brine_data::{Map, Result, Value, error, map, path};
use brine_pillar::{Definition, Source};
use brine_render::Table;

use super::View;
use crate::{Reader, function};

/// Where the value at a key path comes from: the top file's match, file and line, where it was rendered and why,
/// and what it `overrode` or was `merged_with`, latest first.
#[function]
fn explain(
    job: &Reader,
    key: String,
    #[arg(default = ":")] delimiter: String,
    #[arg(flatten)] view: View,
) -> Result<Map> {
    let job = &view.of(job)?;
    let value = job.lookup(Table::Pillar, &key, &delimiter)?;
    let steps: Vec<String> = path::split(&key, &delimiter).map(String::from).collect();
    let mut definitions = job.inspection().pillar_definitions(&steps)?;
    let mut report = map! { "key" => &key };
    let mut merges = false;
    match value {
        Some(value) => {
            if let Some(last) = definitions.pop() {
                merges = last.merges;
                report.extend(describe(Definition { value: None, ..last }, job, &view));
            }
            report.insert("value", view.show(job, value));
        }
        None if definitions.is_empty() => return Err(error!("nothing in this minion's pillar sets '{key}'")),
        None => drop(report.insert("absent", "a later file replaces a mapping above it")),
    }
    let (mut overrode, mut merged_with) = (Vec::new(), Vec::new());
    for earlier in definitions.into_iter().rev() {
        let list = if merges { &mut merged_with } else { &mut overrode };
        merges &= earlier.merges;
        list.push(Value::from(describe(earlier, job, &view)));
    }
    report.extend(map! { "overrode" => overrode, "merged_with" => merged_with });
    Ok(report)
}

fn describe(definition: Definition, job: &Reader, view: &View) -> Map {
    let mut entry = match definition.source {
        Source::External(name) => map! { "ext_pillar" => name },
        Source::File { repository, environment, sls, written_at, target, target_written_at } => {
            let mut entry = map! {
                "file" => written_at.file,
                "line" => written_at.line,
                "sls" => sls,
                "pillarenv" => environment,
                "top_match" => target,
                "top_file" => target_written_at.to_string(),
            };
            entry.extend(repository.map(|url| ("repository", url)));
            entry
        }
    };
    entry.extend(
        map! { "rendered_on" => if definition.on_master { "master" } else { "minion" }, "why" => definition.why },
    );
    entry.extend(definition.value.map(|value| ("value", view.show(job, value))));
    entry
}
