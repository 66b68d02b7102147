//! Programs in `_modules` and `_states`: one run for each request, with JSON in and JSON out.

use brine_data::{Args, Error, FromValue, Map, Result, Value, bail, error, json, map};
use brine_render::Table;
use brine_system::private;
use brine_system::process::{Command, Script};

use super::catalogue::Source;
use super::helper::{self, Clock};
use super::permit_to_run;
use super::providers::Loaded;
use crate::Reader;

const PROTOCOL: i64 = 1;

/// The tables that each program has asked to be sent, by its path.
#[derive(Default)]
struct Needs(parking_lot::Mutex<std::collections::HashMap<String, Vec<(String, Table)>>>);

pub(super) fn describe(job: &Reader, source: &Source) -> Result<Loaded> {
    let answer = run(job, source, map! { "request" => "describe" })?;
    if answer.get("protocol").and_then(Value::as_i64) != Some(PROTOCOL) {
        bail!("its description must say \"protocol\": {PROTOCOL}");
    }
    let functions = match answer.get("functions") {
        Some(Value::Map(documented)) => documented.clone(),
        Some(Value::List(names)) => names.iter().map(|name| (name, ())).collect(),
        _ => bail!("its description must list its \"functions\""),
    };
    let needs = Option::<Vec<String>>::from_value(answer.get("needs").cloned().unwrap_or_default())?;
    let tables = needs.into_iter().flatten().map(|name| match name.as_str() {
        "grains" => Ok((name, Table::Grains)),
        "pillar" => Ok((name, Table::Pillar)),
        "opts" => Ok((name, Table::Options)),
        _ => Err(error!("it needs '{name}', and there are only grains, pillar and opts")),
    });
    job.host().note::<Needs>().0.lock().insert(source.path.clone(), tables.collect::<Result<_>>()?);
    Ok(Loaded { names: vec![source.stem.clone()], functions })
}

pub(super) fn call(job: &Reader, source: &Source, function: &str, args: Args) -> Result<Value> {
    let mut request = map! {
        "request" => "call",
        "function" => function,
        "args" => args.positional,
        "kwargs" => args.named,
        "id" => job.option::<Value>("id")?,
        "saltenv" => job.environment(None)?,
        "test" => job.option::<bool>("test")?,
    };
    let needs = job.host().note::<Needs>().0.lock().get(&source.path).cloned();
    for (name, table) in needs.unwrap_or_default() {
        request.insert(name, job.table(table)?);
    }
    let mut answer = run(job, source, request)?;
    if let Some(retcode) = answer.remove("retcode") {
        job.set_retcode(i32::from_value(retcode).map_err(|error| error.within("retcode"))?);
    }
    answer.remove("return").ok_or_else(|| error!("{} answered with neither \"return\" nor \"error\"", source.url()))
}

fn run(job: &Reader, source: &Source, request: Map) -> Result<Map> {
    let job = permit_to_run(job)?;
    // Temporary folders are often mounted so that nothing in them can run.
    let folder = job.config().state_dir().join("running");
    private::create_dir(&folder)?;
    let suffix = format!("-{}", source.path.rsplit('/').next().unwrap_or_default());
    let script = Script::new(&source.bytes(&job)?, &suffix, Some(&folder), None)?;

    let mut message = map! { "protocol" => PROTOCOL };
    message.extend(request);
    let mut command = Command::new(script.path()).stdin(json::write(&message.into(), json::Style::default()) + "\n");
    command.timeout = Clock::new(&job)?.limit;
    command.keep_locale = true;
    let mut output = command.run(job.permit()).map_err(|error| error.within(source.url()))?;
    output.program = source.url();
    if !output.stderr.is_empty() {
        helper::log(&job, helper::INFO, format!("{} printed: {}", source.url(), output.complaint()).into());
    }
    let answer = json::parse(&format!("the output of {}", source.url()), &output.text()).and_then(Map::from_value);
    if let Some(message) = answer.as_ref().ok().and_then(|answer| answer.get("error")).filter(|error| !error.is_null())
    {
        return Err(Error::new(message.to_string()));
    }
    output.success()?;
    answer.map_err(|error| error.within(format_args!("{} must print one JSON object", source.url())))
}
