//! What the families that drive a user's tool, such as git or pip, have in common.

use brine_data::{Error, ErrorKind, Map, Result, map};
use brine_system::Foreseen;
use brine_system::process::{self, Output};

use crate::{Plan, Reader};

/// The plan of a state that could not look at the host. In a dry run that may be only because an earlier state has not
/// installed the tool, or made the user or the folder.
pub(crate) fn cannot_look(job: &Reader, user: Option<&str>, cause: Error) -> Result<Plan> {
    let excused = job.host().foresees(&Foreseen::User(user.unwrap_or_default().to_owned()));
    if !excused || matches!(cause.kind(), ErrorKind::Usage | ErrorKind::Superseded) {
        return Err(cause);
    }
    let comment = format!("What would change depends on earlier states. For now: {}", cause.message());
    Ok(Plan::change(comment, Map::new(), |_| Err(cause)).foreseeing(Foreseen::Anything))
}

/// A tool's result in the shape of `cmd.run_all`, whose status becomes the job's.
pub(crate) fn report(job: &Reader, output: &Output) -> Map {
    job.set_retcode(output.code);
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned());
    map! { "pid" => output.pid, "retcode" => output.code, "stdout" => stdout, "stderr" => stderr }
}

/// `None` if the encoding is not known. Windows knows its own code pages, such as `cp437`.
pub(super) fn decode_as(label: &str, bytes: &[u8]) -> Option<String> {
    let page = label.to_ascii_lowercase().trim_start_matches("cp").parse().ok();
    let by_system = page.and_then(|page| process::decode_code_page(page, bytes));
    by_system.or_else(|| Some(encoding_named(label)?.decode(bytes).0.into_owned()))
}

/// An encoding by any of the spellings that Python takes.
pub(crate) fn encoding_named(label: &str) -> Option<&'static encoding_rs::Encoding> {
    let spellings = [label.replace('_', "-"), label.replace(['-', '_'], ""), label.to_owned()];
    spellings.iter().find_map(|name| encoding_rs::Encoding::for_label(name.as_bytes()))
}
