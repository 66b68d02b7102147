//! How a job ends on one target.

use brine_engine::Return;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    Returned(Return),
    /// It may have run in part or in full, and left no return.
    Interrupted {
        reason: String,
    },
    /// It was stopped by `saltutil.kill_job` or its kin.
    Killed,
    /// It did not run and never will.
    Expired {
        reason: String,
    },
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Outcome::Returned(_) => "returned",
            Outcome::Interrupted { .. } => "interrupted",
            Outcome::Killed => "killed",
            Outcome::Expired { .. } => "expired",
        }
    }

    pub fn succeeded(&self) -> bool {
        matches!(self, Outcome::Returned(Return { retcode: 0, success: true, .. }))
    }

    /// The return, or else a failed one whose value says what became of the job.
    pub fn into_return(self) -> Return {
        let sentence = match self {
            Outcome::Returned(returned) => return returned,
            Outcome::Interrupted { reason } => format!("The job was interrupted: {reason}"),
            Outcome::Killed => "The job was killed".to_owned(),
            Outcome::Expired { reason } => format!("The job did not run: {reason}"),
        };
        Return { value: sentence.into(), retcode: 1, success: false, outputter: None, warnings: Vec::new() }
    }
}
