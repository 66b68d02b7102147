//! Signs of life on a terminal during a long run.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::console;

/// A run that ends sooner than this shows only its result.
pub const PATIENCE: Duration = Duration::from_millis(500);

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
