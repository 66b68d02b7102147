//! The master's records.
