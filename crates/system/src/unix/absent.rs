//! Stand-ins for what only Windows has. With them the modules that use it are checked and documented on any system.

use std::io;

fn refuse<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "only Windows has that"))
}

pub mod registry {
    use std::io::Result;

    use super::refuse;
    use crate::registry::Key;

    pub fn find(_: &Key) -> Result<()> {
        refuse()
    }

    pub fn read(_: &Key, _name: &str) -> Result<(u32, Vec<u8>)> {
        refuse()
    }

    pub fn key_names(_: &Key) -> Result<Vec<String>> {
        refuse()
    }

    pub fn value_names(_: &Key) -> Result<Vec<String>> {
        refuse()
    }

    pub fn write(_: &Key, _name: &str, _kind: u32, _bytes: &[u8], _volatile: bool) -> Result<()> {
        refuse()
    }

    pub fn delete_value(_: &Key, _name: &str) -> Result<()> {
        refuse()
    }

    pub fn delete_key(_: &Key) -> Result<()> {
        refuse()
    }

    pub fn announce_change() -> Result<()> {
        refuse()
    }
}

pub mod service_manager {
    use std::io::Result;

    use super::refuse;
    use crate::services::windows::{Listed, Order, Record, Settings, Standing};

    pub fn list() -> Result<Vec<Listed>> {
        refuse()
    }

    pub fn standing(_name: &str) -> Result<Standing> {
        refuse()
    }

    pub fn record(_name: &str) -> Result<Record> {
        refuse()
    }

    pub fn order(_name: &str, _: Order) -> Result<()> {
        refuse()
    }

    pub fn configure(_name: &str, _: &Settings, _is_new: bool) -> Result<()> {
        refuse()
    }
}
