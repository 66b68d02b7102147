//! Following an orchestration.

use brine_client::{Client, Return, Update};
use brine_data::{Args, Result};
use brine_system::signals;

use crate::console;
use crate::exit::Exit;
use crate::output::{Palette, progress_line};
use crate::progress::Ticker;

pub const RUNNERS: [&str; 5] =
    ["state.orchestrate", "state.orch", "state.sls", "state.orchestrate_single", "state.orchestrate_high"];

/// `command` is how the user would type `run`.
pub async fn follow(client: &Client, function: &str, args: Args, palette: Palette, command: &str) -> Result<Return> {
    let interrupt = signals::interrupt()?;
    let started = client.start(function, args).await?;
    let (jid, master) = (started.jid(), started.master().clone());
    let ticker = Ticker::on_terminal();
    let show = ticker.as_ref().map(Ticker::feed);
    let watch = |update| {
        if let (Some(show), Update::Progress { minion, key, result }) = (&show, update)
            && let Some(line) = progress_line(palette, &key, &result)
        {
            show(if minion == master { line } else { format!("  {line} on {}", console::harmless(minion.as_str())) });
        }
    };
    tokio::select! {
        returned = started.finish(watch) => {
            returned.map_err(|lost| lost.with_hint(format!("to see what became of it: {command} jobs.lookup_jid {jid}")))
        }
        _ = interrupt => {
            console::note(format!(
                "\nDetached. Orchestration {jid} carries on; to end it before its next step:\n  \
                 {command} state.soft_kill {jid}\nTo see its return:\n  {command} jobs.lookup_jid {jid}"
            ));
            Exit::INTERRUPTED.now()
        }
    }
}
