//! The runners whose families have only one or two.

use brine_data::{Arguments, FromValue, Map, Result, Value, bail, map, path};
use brine_engine::{Return, Veil};
use brine_wire::local::Target;

use super::{Run, Runner, document, runner};
use crate::bus;

pub(super) const RUNNERS: &[Runner] = &[
    runner!("cache.grains", grains, "The grains that minions last sent."),
    runner!("cache.pillar", pillar, "The pillar of each minion, compiled now from the grains that it last sent."),
    runner!("config.get", config_get, "A value of the master's configuration."),
    runner!("doc.runner", doc, "Describes the runners."),
    runner!("doc.wheel", doc_wheel, "Describes the wheel functions."),
    runner!(
        "jobs.attach",
        only_in_the_command,
        "Follows the job with the id 'jid', as the command that started it did."
    ),
    runner!(
        "state.event",
        only_in_the_command,
        "Prints events as they come. It takes tagmatch, count, quiet, sock_dir and pretty."
    ),
    runner!("event.send", send, "Puts an event on the bus."),
    runner!("test.arg", arg, "Gives its arguments back."),
];

#[derive(Arguments)]
struct Whose {
    tgt: Value,
    #[arg(default = "glob")]
    tgt_type: String,
}

fn grains(run: &Run, whose: Whose) -> Result<Value> {
    let grant = run.grant.extend_to(&run.survey, &Target::new(&whose.tgt_type, whose.tgt))?;
    let known = grant.subject().minions.iter().filter_map(|minion| Some((minion, run.survey.grains(minion)?)));
    known.map(|(minion, grains)| Ok((minion, grains.all()?))).collect::<Result<Map>>().map(Value::from)
}

fn pillar(run: &Run, whose: Whose) -> Result<Value> {
    let Value::Map(mut known) = grains(run, whose)? else { return Ok(Map::new().into()) };
    for (minion, grains) in known.iter_mut() {
        let compiled = run.survey.pillar(&minion.to_string(), &Map::from_value(std::mem::take(grains))?);
        *grains = compiled.map_err(|error| error.within(minion))?.into();
    }
    Ok(known.into())
}

#[derive(Arguments)]
struct Setting {
    key: String,
    #[arg(default = "")]
    default: Value,
    #[arg(default = ":")]
    delimiter: String,
}

fn config_get(run: &Run, Setting { key, default, delimiter }: Setting) -> Result<Value> {
    Ok(path::get_in(run.settings.config.values(), &key, &delimiter).cloned().unwrap_or(default))
}

#[derive(Arguments)]
struct Topic {
    /// A function or a family of them.
    #[arg(default = "")]
    name: String,
}

fn doc(_: &Run, Topic { name }: Topic) -> Result<Return> {
    let pages = document(&name);
    if pages.is_empty() {
        bail!("there is no runner '{name}'");
    }
    Ok(Value::from(pages).into())
}

fn doc_wheel(_: &Run, Topic { name }: Topic) -> Result<Value> {
    let pages = crate::wheel::document(&name);
    if pages.is_empty() {
        bail!("there is no wheel function '{name}'");
    }
    Ok(pages.into())
}

#[derive(Arguments)]
struct Event {
    tag: String,
    data: Option<Map>,
}

fn send(run: &Run, Event { tag, data }: Event) -> Result<Value> {
    let veil = Veil::new(&run.occasion.secrecy);
    let tag = veil.value(tag.into()).to_string();
    bus::check_tag(&tag)?;
    let Value::Map(data) = bus::trimmed(veil.value(data.unwrap_or_default().into()), run.settings.max_event_size)
    else {
        bail!("the event is over max_event_size");
    };
    run.master.bus.fire(&tag, data);
    Ok(true.into())
}

#[derive(Arguments)]
struct Anything {
    #[arg(rest)]
    args: Vec<Value>,
    #[arg(extra)]
    kwargs: Map,
}

fn only_in_the_command(_: &Run, _: Anything) -> Result<Value> {
    bail!("it gives a stream, so only the run command has it; a program sends 'listen' or 'attach' instead")
}

fn arg(_: &Run, Anything { args, kwargs }: Anything) -> Result<Value> {
    Ok(map! { "args" => args, "kwargs" => kwargs }.into())
}
