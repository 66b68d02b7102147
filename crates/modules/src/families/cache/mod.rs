//! `cache`: what the minion keeps between jobs, and why a render is or is not reused.

use brine_data::args::{OneOrMany, Unsupported};
use brine_data::{Args, Map, Result, Value, map};

use crate::{CacheStatus, Module, Reader, RenderNote, Reuse, Writer, function};

pub(crate) const MODULES: &[Module] = &[
    Module { name: "cache", functions: &[STATUS, EXPLAIN, CLEAR], states: &[] },
    Module { name: "saltutil", functions: &[CLEAR_CACHE], states: &[] },
];

/// The cache's folder, size and limit, and the commits served from each git repository behind `salt://`.
#[function]
fn status(job: &Reader) -> Result<Map> {
    let CacheStatus { folder, usage, sources } = job.inspection().cache_status()?;
    Ok(map! {
        "folder" => folder.display().to_string(),
        "files" => usage.files,
        "bytes" => usage.bytes,
        "limit" => job.config().get::<u64>("cache_size_limit")?,
        "git" => sources.into_iter().map(Value::from).collect::<Value>(),
    })
}

/// For each file that compiling these states renders: `hit` or `miss`, the reason, and the inputs that changed.
/// No state is applied and no render is kept.
#[function]
fn explain(
    job: &Writer,
    /// SLS names, as a list or with commas. Without any, those of the top file.
    mods: Option<OneOrMany<String>>,
    saltenv: Option<String>,
    pillarenv: Option<String>,
    /// Merged over the pillar.
    pillar: Option<Map>,
    /// Also list all that each render has read.
    #[arg(default)]
    inputs: bool,
) -> Result<Map> {
    let settings = map! { "saltenv" => saltenv, "pillarenv" => pillarenv, "pillar" => pillar };
    let mut args = Args::named(settings.into_iter().filter(|(_, value)| *value != Value::Null).collect());
    args.positional.extend(mods.map(|mods| mods.0.join(",").into()));
    let function = if args.positional.is_empty() { "state.show_highstate" } else { "state.show_sls" };
    let compiled = std::cell::OnceCell::new();
    let notes = job.inspection().explain_renders(&|watched| {
        // A state function gives the errors of a tree that does not compile as a list.
        if let Value::List(errors) = Writer::grant(watched).call(function, args.clone())? {
            compiled.get_or_init(|| errors);
        }
        Ok(())
    })?;
    let mut report: Map = notes.into_iter().map(|note| (note.file.clone(), describe(note, inputs))).collect();
    if let Some(errors) = compiled.into_inner() {
        job.set_retcode(1);
        report.insert("errors", errors);
    }
    Ok(report)
}

/// Removes all fetched files and kept renders. No job needs that: it only frees the space.
#[function]
fn clear(job: &Writer) -> Result<bool> {
    job.inspection().clear_cache().map(|()| true)
}

/// Removes all fetched files and kept renders, as `cache.clear` does.
#[function]
fn clear_cache(job: &Writer, _days: Unsupported) -> Result<bool> {
    job.inspection().clear_cache().map(|()| true)
}

fn describe(note: RenderNote, with_inputs: bool) -> Map {
    let miss = |reason: &str| map! { "cache" => "miss", "reason" => reason };
    let mut entry = match note.reuse {
        Reuse::Hit => map! { "cache" => "hit", "reason" => "nothing that it read has changed" },
        Reuse::NoRecord => miss("no render of it is kept"),
        Reuse::Never(cause) => miss(&format!("it is never reused, because it uses {cause}")),
        Reuse::Failed(error) => miss(&format!("it fails: {error}")),
        Reuse::Changed(changed) => {
            miss("something that it read has changed").into_iter().chain(map! { "changed" => changed }).collect()
        }
    };
    if with_inputs {
        entry.insert("inputs", note.inputs);
    }
    entry
}
