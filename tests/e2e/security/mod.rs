//! A test for each rule of `docs/security.md`, under its number. Those that need a second user are among the fleet
//! scenarios.

mod admission;
mod host;
mod minions;
