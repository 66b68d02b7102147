//! The thread that writes events to the log. It sleeps while there are none.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use brine_data::{Context, Result, error};

use super::{Bus, KEPT};

/// Lets a burst gather, so that its events cost one wake-up and one write between them.
const LINGER: Duration = Duration::from_millis(2);

pub struct Recorder {
    bus: Arc<Bus>,
    thread: JoinHandle<u64>,
}

impl Recorder {
    pub(super) fn start(bus: Arc<Bus>) -> Result<Recorder> {
        let own = bus.clone();
        let thread = thread::Builder::new().name("events".into()).spawn(move || record(&own));
        Ok(Recorder { bus, thread: thread.context(|| "cannot start a thread")? })
    }

    /// Writes what is left and closes the log. No listener may be served any more.
    pub fn finish(self) -> Result<()> {
        self.bus.recent.lock().closing = true;
        self.bus.unwritten.notify_one();
        let last = self.thread.join().map_err(|_| error!("brine has a bug: the event log has stopped"))?;
        self.bus.log.close(last)
    }
}

/// Gives the last number that it dealt with.
fn record(bus: &Bus) -> u64 {
    let mut is_failing = false;
    loop {
        let mut recent = bus.recent.lock();
        if recent.written == recent.head {
            if recent.closing {
                return recent.written;
            }
            bus.unwritten.wait(&mut recent);
            drop(recent);
            thread::sleep(LINGER);
            continue;
        }
        let (entries, retention) = (recent.after(recent.written), recent.retention);
        let last = entries.last().map_or(recent.head, |entry| entry.number);
        drop(recent);

        let appended = bus.log.append(&entries, retention);
        if let (Err(error), false) = (&appended, is_failing) {
            tracing::error!("events are missing from the log until this is mended: {error}");
        }
        is_failing = appended.is_err();
        let mut recent = bus.recent.lock();
        recent.written = last;
        recent.shed(KEPT, last);
    }
}
