//! Finding the files of installed packages that have been altered.

use brine_data::args::{self, Strictness, Unsupported};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value};
use brine_system::packages;

use super::kind;
use crate::families::cmd::CommaList;
use crate::{Reader, function};

#[derive(Arguments, Clone, Default)]
pub(super) struct Verification {
    /// Kinds of file to pass over: `config`, `doc`, `ghost`, `license` and `readme`.
    ignore_types: CommaList,
    /// Options for `rpm --verify`, such as `nodeps`.
    verify_options: CommaList,
}

impl FromValue for Verification {
    fn from_value(value: Value) -> Result<Verification> {
        if value == Value::Bool(true) {
            return Ok(Verification::default());
        }
        let settings = args::OneOrMany::<Map>::from_value(value)?.0.into_iter().flatten().collect();
        args::bind(Args::named(settings), Strictness::Refuse, &drop)
    }
}

impl Verification {
    pub fn altered_files(&self, job: &Reader, names: &[String]) -> Result<Map> {
        packages::altered_files(kind(job)?, names, &self.ignore_types.0, &self.verify_options.0)
    }
}

/// The files of the named packages, or of all, that are `missing` or have a `mismatch`.
#[function(lenient)]
fn verify(
    job: &Reader,
    #[arg(rest)] names: Vec<String>,
    #[arg(flatten)] verification: Verification,
    _root: Unsupported,
) -> Result<Map> {
    verification.altered_files(job, &names)
}
