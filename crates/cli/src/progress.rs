//! Signs of life on a terminal during a long run.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::console;

/// A run that ends sooner than this shows only its result.
const PATIENCE: Duration = Duration::from_millis(500);

/// Shows lines on standard error, once the run has proved long, until it is dropped.
pub struct Ticker {
    lines: Sender<Option<String>>,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Ticker {
    pub fn on_terminal() -> Option<Ticker> {
        console::is_capable(&io::stderr()).then(|| {
            let ((lines, queue), (running, ended)) = (mpsc::channel(), mpsc::channel());
            Ticker { lines, running: Some((running, std::thread::spawn(move || show(&queue, &ended)))) }
        })
    }

    pub fn feed(&self) -> impl Fn(String) + Send + Sync + use<> {
        let lines = self.lines.clone();
        move |line| drop(lines.send(Some(line)))
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        let _ = self.lines.send(None);
        if let Some((running, thread)) = self.running.take() {
            drop(running);
            let _ = thread.join();
        }
    }
}

fn show(queue: &Receiver<Option<String>>, ended: &Receiver<()>) {
    if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
        queue.iter().map_while(|line| line).for_each(|line| console::note_painted(&line));
    }
}

/// How many of a job's targets have answered, on standard error.
pub struct FleetBar {
    bar: ProgressBar,
    started: Instant,
}

impl FleetBar {
    pub fn new(targets: usize) -> FleetBar {
        let style = ProgressStyle::with_template("{spinner} [{bar:24}] {pos}/{len} minions, {elapsed} {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        let bar = ProgressBar::new(targets as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(100));
        FleetBar { bar, started: Instant::now() }
    }

    /// A lone target's states scroll by once the run has proved long. With many, the bar shows the latest.
    pub fn state_finished(&self, minion: &str, line: &str) {
        if self.bar.length() == Some(1) && self.started.elapsed() > PATIENCE {
            self.bar.set_message("");
            self.bar.suspend(|| console::note_painted(line));
        } else {
            self.bar.set_message(format!("{}: {line}", console::harmless(minion)));
        }
    }

    /// Counts an answer, and keeps the bar out of the way while it is shown.
    pub fn answered<T>(&self, show: impl FnOnce() -> T) -> T {
        self.bar.inc(1);
        self.bar.suspend(show)
    }
}

impl Drop for FleetBar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
