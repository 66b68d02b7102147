//! The filters that Salt adds to Jinja and that need only plain values.

use brine_data::{Args, Result, Value};

use crate::World;

/// The filtered value is the first positional argument.
pub type Filter = fn(&dyn World, Args) -> Result<Value>;

pub const FILTERS: &[(&str, Filter)] = &[];
