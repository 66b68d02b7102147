//! Renderers and Jinja.

use super::Kind::*;
use super::{Key, both};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("renderer", Text("jinja|yaml"), "The renderers of a file with no `#!` line."),
    both("jinja_env", Mapping, "Jinja options, such as `trim_blocks`, for templates other than SLS files."),
    both("jinja_sls_env", Mapping, "Jinja options for SLS files."),
    both("allow_undefined", Flag(false), "Render an undefined Jinja name as nothing, instead of failing."),
];
