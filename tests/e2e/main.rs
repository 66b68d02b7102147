//! End-to-end tests: each runs the real binary, without root, in a temporary folder.

mod support;

mod archives;
mod cache;
mod cache_property;
mod check;
mod config;
mod daemons;
mod delivery;
mod demo;
mod downloads;
mod exec;
mod extensions;
mod files;
mod flags;
mod git;
mod host_data;
mod host_facts;
mod host_settings;
mod key;
mod names;
mod run;
mod secrets;
mod security;
mod sources;
mod state_errors;
mod state_runs;
mod streams;
mod template_calls;
