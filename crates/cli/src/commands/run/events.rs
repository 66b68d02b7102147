//! `brine run state.event`: a line for each event.

use std::time::Duration;

use brine_client::{Client, Gap, Map, Notice};
use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Result, error, glob, json};

use crate::console::{self, Reader};
use crate::exit::{Ending, Exit, Stop};
use crate::output::safe_json;

const RESTART_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Arguments)]
pub struct Listening {
    #[arg(default = "*")]
    tagmatch: String,
    #[arg(default = -1)]
    count: i64,
    #[arg(default = false)]
    quiet: bool,
    sock_dir: Option<String>,
    #[arg(default = false)]
    pretty: bool,
    #[arg(default = "master")]
    node: String,
    after: Option<u64>,
    #[arg(default = false)]
    numbers: bool,
    wait: Option<Duration>,
}

pub async fn listen(client: Client, options: Listening) -> Ending {
    if options.node != "master" {
        return Err(Stop::usage("'node' must be 'master'; on a minion, use 'call state.event'"));
    }
    // As in Salt, the pattern may be a glob or a regular expression. The master can filter only by glob.
    let pattern = options.tagmatch.as_str();
    let regex = Regex::new(&format!(r"(?:{pattern})\Z"), Flags::default()).ok();
    let regex = regex.filter(|_| pattern.contains(['.', '+', '(', '|', '\\', '^', '$', '{', '[']));
    let filter = if regex.is_some() { "*" } else { pattern };
    let is_wanted = |tag: &str| {
        glob::matches(pattern, tag) || regex.as_ref().is_some_and(|regex| matches!(regex.match_start(tag), Ok(Some(_))))
    };
    let mut events = options.sock_dir.as_ref().map_or(client, Client::new).subscribe(&[filter], options.after).await?;
    // A script that does not ask for numbers can learn only from the exit status that it is missing events.
    let knows_gaps = options.numbers || options.after.is_some();
    events.set_patience(options.wait.unwrap_or(if knows_gaps { Duration::MAX } else { RESTART_PATIENCE }));
    let mut remaining = u64::try_from(options.count).ok().map(|count| count.max(1));
    while remaining != Some(0) {
        let reader = match events.next().await? {
            Notice::Event(event) if is_wanted(&event.tag) => {
                remaining = remaining.map(|count| count - 1);
                options.show(event.number, &event.tag, event.data)?
            }
            Notice::Gap(gap) if options.numbers && !options.quiet => {
                options.show(gap.number, Gap::TAG, gap.fields())?
            }
            Notice::Gap(gap) if !knows_gaps => {
                return Err(error!("{gap}").with_hint("with numbers=True, it goes on after a gap").into());
            }
            Notice::Gap(gap) => {
                console::note(gap);
                None
            }
            _ => None,
        };
        if reader == Some(Reader::Gone) {
            break;
        }
    }
    Ok(Exit::SUCCESS)
}

impl Listening {
    fn show(&self, number: u64, tag: &str, data: Map) -> Result<Option<Reader>> {
        if self.quiet {
            return Ok(None);
        }
        let style = json::Style { indent: self.pretty.then_some(4), sort_keys: self.pretty, ascii_only: false };
        let number = if self.numbers { format!("{number}\t") } else { String::new() };
        let (tag, data) = (tag.replace(char::is_control, "?"), safe_json(&data.into(), style));
        console::write(&format!("{number}{tag}\t{data}\n")).map(Some)
    }
}
