//! A session needs a socket as a program's standard input, so none can be started here.

use std::convert::Infallible;
use std::time::Instant;

use brine_data::Result;

use crate::process::{Breakdown, Command};

pub struct Session(Infallible);

impl Session {
    pub fn start(_command: &Command) -> Result<Session> {
        Err(crate::not_on_windows("Python in a tree (modules, states, grains and renderers)"))
    }

    pub fn send(&mut self, _line: &str, _deadline: Option<Instant>) -> Result<(), Breakdown> {
        match self.0 {}
    }

    pub fn receive(&mut self, _deadline: Option<Instant>) -> Result<String, Breakdown> {
        match self.0 {}
    }

    pub fn take_output(&mut self) -> String {
        match self.0 {}
    }

    pub fn interrupt(&mut self) {}

    pub fn finish(&mut self) -> Option<i32> {
        match self.0 {}
    }
}
