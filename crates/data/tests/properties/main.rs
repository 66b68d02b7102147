//! Seeded property tests for the readers of outside input. A failure prints the input that caused it.

mod generate;
mod json;
mod regex;
mod words;
mod yaml;
