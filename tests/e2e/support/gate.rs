//! A command that can be held open, and that counts its runs.

use std::fs;

use super::{Host, eventually};

pub struct Gate(Host);

impl Gate {
    pub fn new() -> Gate {
        let host = Host::new();
        // It also ends when the test's folder has gone.
        host.write(
            "gate",
            "echo $$ >>$ROOT/runs; while [ -e $ROOT/gate ] && [ ! -e $ROOT/open ]; do sleep 0.05; done; echo through",
        );
        Gate(host)
    }

    pub fn command(&self) -> String {
        format!("sh {}", self.0.path("gate").display())
    }

    /// The process id of each run so far.
    pub fn runs(&self) -> Vec<i32> {
        fs::read_to_string(self.0.path("runs")).unwrap_or_default().lines().map(|pid| pid.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn entered(&self) -> i32 {
        eventually("the job to start", || self.runs().first().copied())
    }

    #[track_caller]
    pub fn left(&self) {
        let stat = format!("/proc/{}/stat", self.entered());
        eventually("the job to end", || {
            fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z")).then_some(())
        });
    }

    pub fn open(&self) {
        self.0.write("open", "");
    }
}
