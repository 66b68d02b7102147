//! Rendering for a minion's reactor. A worker does it, so that the daemon stays small.

use brine_data::args::{Strictness, bind};
use brine_data::{Args, Arguments, Map, Result, Value, bail, map, msgpack};
use brine_modules::JobInfo;

use super::Plan;
use crate::context::{Context, Resources};
use crate::{Call, JobSpec, Return, Setting};

const FUNCTION: &str = "the reactor's plan";

#[derive(Arguments)]
struct Asked {
    files: Vec<String>,
    tag: String,
    data: Map,
}

/// The call for the daemon to run as a job without a user.
pub fn question(files: Vec<String>, tag: &str, data: Map) -> Call {
    Call { function: FUNCTION.to_owned(), args: Args::named(map! { "files" => files, "tag" => tag, "data" => data }) }
}

pub fn read_answer(returned: Return) -> Result<Plan> {
    match returned.value {
        Value::Bytes(plan) => msgpack::decode(&plan),
        failure => bail!("{failure}"),
    }
}

pub(crate) fn is_question(job: &JobSpec, call: &Call) -> bool {
    call.function == FUNCTION && job.user.is_empty()
}

pub(crate) fn answer(call: &Call, setting: &Setting) -> Result<Value> {
    let Asked { files, tag, data } = bind(call.args.clone(), Strictness::Refuse, &drop)?;
    let context = Context::new(Resources::on_minion(JobInfo::default(), setting, None)?);
    let plan = super::plan(&context, &files, &tag, &data);
    context.finish();
    msgpack::encode(&plan).map(Value::Bytes)
}
