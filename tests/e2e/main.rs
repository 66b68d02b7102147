//! End-to-end tests: each runs the real binary, without root, in a temporary folder.

mod support;

mod flags;
