//! PowerShell commands whose result comes back as data.

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, base64, error, json};
use brine_system::process::{Command, Dialect};

use super::launch::{Finished, Launch, Line};
use crate::{Writer, function};

#[derive(Arguments)]
struct Pipeline {
    cmd: Line,
    #[arg(flatten)]
    launch: Launch,
    /// How many levels of the result to keep. PowerShell's own default is 2.
    depth: Option<u32>,
    /// Passes the command in base64, so that no quote or character in it can be mangled.
    #[arg(default)]
    encode_cmd: bool,
}

/// Windows: runs a PowerShell command and returns its result, by way of `ConvertTo-Json`.
#[function(lenient)]
fn powershell(job: &Writer, #[arg(flatten)] pipeline: Pipeline) -> Result<Value> {
    let ran = pipeline.run(job)?;
    if ran.stdout.is_empty() && !ran.stderr.is_empty() {
        job.warn(error!("PowerShell said: {}", ran.stderr));
    }
    Ok(result_of(&ran)?.unwrap_or_else(|| "".into()))
}

/// Windows: runs a PowerShell command and returns its `pid`, `retcode`, `stderr` and, if it has one, its `result`.
#[function(lenient)]
fn powershell_all(
    job: &Writer,
    #[arg(flatten)] pipeline: Pipeline,
    /// Makes the result a list, also of one item or none.
    #[arg(default)]
    force_list: bool,
    _quiet: NoEffect,
) -> Result<Map> {
    let ran = pipeline.run(job)?;
    let result = match result_of(&ran)? {
        Some(Value::List(items)) => Some(Value::List(items)),
        single if force_list => Some(Value::List(single.into_iter().collect())),
        single => single,
    };
    let mut report = Map::from(ran);
    report.remove("stdout");
    report.extend(result.map(|result| ("result", result)));
    Ok(report)
}

impl Pipeline {
    fn run(mut self, job: &Writer) -> Result<Finished> {
        self.launch.shell = self.launch.shell.filter(|shell| !shell.is_empty()).or(Some("powershell".to_owned()));
        let shell = self.launch.shell(job)?;
        if Dialect::of(&shell)? != Dialect::PowerShell {
            bail!("the shell must be powershell or pwsh");
        }
        let depth = self.depth.map(|depth| format!(" -Depth {depth}")).unwrap_or_default();
        let line = format!("{} | ConvertTo-Json{depth}", self.launch.rendered(job, self.cmd)?.joined().trim_end());
        if !self.encode_cmd {
            return self.launch.run_command(job, Command::in_shell(&shell, &line)?);
        }
        // An encoded command would report its progress on standard error, in XML.
        let line = format!("$ProgressPreference = 'SilentlyContinue'; {line}");
        let bytes: Vec<u8> = line.encode_utf16().flat_map(u16::to_le_bytes).collect();
        self.launch.run_command(job, Command::encoded_for_powershell(&shell, &base64::encode(&bytes)))
    }
}

fn result_of(ran: &Finished) -> Result<Option<Value>> {
    if ran.timed_out {
        bail!("the command ran out of time");
    }
    (!ran.stdout.trim().is_empty()).then(|| json::parse("PowerShell's output", &ran.stdout)).transpose()
}
