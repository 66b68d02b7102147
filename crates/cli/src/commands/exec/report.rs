//! Showing a job's returns, and what they add up to.

use std::future::poll_fn;
use std::io::{self, IsTerminal};
use std::pin::pin;
use std::task::Poll;

use brine_config::Config;
use brine_data::{Map, Result, map};

use crate::console;
use crate::exit::{Ending, Exit};
use crate::follow::{Answer, Follower, News};
use crate::output::{Hints, Printer, progress_line};
use crate::progress::FleetBar;

const RULE: &str = "-------------------------------------------";

#[derive(Clone, Copy)]
pub struct Manner {
    pub at_once: bool,
    /// Whether to show progress on standard error.
    pub live: bool,
    pub show_jid: bool,
    pub show_silent: bool,
    pub summary: bool,
    pub name_failures: bool,
}

impl Manner {
    pub fn usual(config: &Config, printer: &Printer) -> Result<Manner> {
        let would_mix_with_data = io::stdout().is_terminal() && !printer.is_for_people();
        Ok(Manner {
            at_once: false,
            live: console::is_capable(&io::stderr()) && !would_mix_with_data,
            show_jid: config.get("show_jid")?,
            show_silent: config.get("show_timeout")?,
            summary: config.get::<bool>("cli_summary")? && printer.format.is_none(),
            name_failures: false,
        })
    }
}

pub async fn report(mut follower: Follower<'_>, printer: &Printer, manner: Manner) -> Ending {
    if manner.show_jid {
        printer.remark(&format!("jid: {}", follower.jid()))?;
    }
    let mut report = Report { printer, manner, tally: Tally::default(), held: Vec::new(), unwritten: String::new() };
    let followed = report.follow(&mut follower).await;
    let followed = followed.and(report.flush());
    let Report { tally, mut held, .. } = report;
    if !held.is_empty() {
        held.sort_by(|one, other| one.minion.cmp(&other.minion));
        show(printer, held)?;
    }
    followed?;
    if manner.summary {
        printer.remark(&tally.summary(manner.name_failures))?;
    }
    let complaint = tally.complaint();
    complaint.iter().for_each(console::note);
    Ok(Exit::from_success(complaint.is_none()))
}

struct Report<'a> {
    printer: &'a Printer,
    manner: Manner,
    tally: Tally,
    held: Vec<Answer>,
    /// Returns that arrive together are written together.
    unwritten: String,
}

impl Report<'_> {
    async fn follow(&mut self, follower: &mut Follower<'_>) -> Result<()> {
        let bar = self.manner.live.then(|| FleetBar::new(follower.remaining()));
        while let Some(news) = self.next(follower).await? {
            match (news, &bar) {
                (News::State { minion, key, result }, Some(bar)) => {
                    let line = progress_line(self.printer.style.palette, &key, &result);
                    line.iter().for_each(|line| bar.state_finished(&minion, line));
                }
                (News::State { .. }, None) => {}
                (News::Answer(answer), Some(bar)) => bar.answered(|| self.take(answer).and_then(|()| self.flush()))?,
                (News::Answer(answer), None) => self.take(answer)?,
            }
        }
        Ok(())
    }

    /// Nothing stays unwritten while this waits.
    async fn next(&mut self, follower: &mut Follower<'_>) -> Result<Option<News>> {
        const MOST_UNWRITTEN: usize = 64 << 10;
        if self.unwritten.len() > MOST_UNWRITTEN {
            self.flush()?;
        }
        let mut next = pin!(follower.next());
        if let Poll::Ready(news) = poll_fn(|task| Poll::Ready(next.as_mut().poll(task))).await {
            return news;
        }
        self.flush()?;
        next.await
    }

    fn flush(&mut self) -> Result<()> {
        self.printer.write(&std::mem::take(&mut self.unwritten))
    }

    fn take(&mut self, answer: Answer) -> Result<()> {
        self.tally.count(&answer);
        answer.returned.warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", answer.minion));
        if answer.silent && !self.manner.show_silent {
            return Ok(());
        }
        if self.manner.at_once {
            self.held.push(answer);
            return Ok(());
        }
        let hints = Hints { outputter: answer.returned.outputter.as_deref(), failed: !answer.succeeded() };
        self.unwritten += &self.printer.lines(&map! { &answer.minion => &answer.returned.value }.into(), hints)?;
        Ok(())
    }
}

fn show(printer: &Printer, answers: Vec<Answer>) -> Result<()> {
    let outputter = answers.iter().find_map(|answer| answer.returned.outputter.clone());
    let returns: Map = answers.into_iter().map(|answer| (answer.minion, answer.returned.value)).collect();
    printer.show(&returns.into(), Hints { outputter: outputter.as_deref(), failed: false })
}

#[derive(Default)]
struct Tally {
    targeted: usize,
    failed: Vec<String>,
    silent: Vec<String>,
}

impl Tally {
    fn count(&mut self, answer: &Answer) {
        self.targeted += 1;
        if !answer.succeeded() {
            let list = if answer.silent { &mut self.silent } else { &mut self.failed };
            list.push(answer.minion.clone());
        }
    }

    fn summary(&self, name_failures: bool) -> String {
        let counts = [
            ("targeted", self.targeted),
            ("returned", self.targeted - self.silent.len()),
            ("that did not return", self.silent.len()),
            ("with errors", self.failed.len()),
        ];
        let mut rows: String = counts.iter().map(|(label, count)| format!("# of minions {label}: {count}\n")).collect();
        for (label, ids) in [("not responding", &self.silent), ("with failures", &self.failed)] {
            if name_failures && !ids.is_empty() {
                rows += &format!("Minions {label}: {}\n", ids.join(" "));
            }
        }
        format!("\n\n{RULE}\nSummary\n{RULE}\n{rows}{RULE}")
    }

    fn complaint(&self) -> Option<String> {
        let faults = [("failed", &self.failed), ("did not return", &self.silent)];
        let mut faults = faults.iter().filter(|(_, ids)| !ids.is_empty());
        if self.targeted == 1 {
            return faults.next().map(|(fault, ids)| format!("error: {} {fault}", first_few(ids)));
        }
        let parts: Vec<String> =
            faults.map(|(fault, ids)| format!("{} {fault} ({})", ids.len(), first_few(ids))).collect();
        (!parts.is_empty()).then(|| format!("error: of {} minions, {}", self.targeted, parts.join(" and ")))
    }
}

fn first_few(ids: &[String]) -> String {
    const FEW: usize = 5;
    let mut ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    ids.sort_unstable();
    if ids.len() > FEW {
        ids.splice(FEW.., ["..."]);
    }
    ids.join(", ")
}
