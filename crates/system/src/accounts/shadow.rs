//! Password hashes and their ageing.

use brine_data::{Result, bail};

use super::Database;
use crate::Permit;
use crate::process::operand;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shadow {
    pub name: String,
    pub hash: String,
    days: [i64; 6],
}

/// The day counts of a shadow entry, in the file's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aging {
    LastChange,
    Minimum,
    Maximum,
    Warning,
    Inactive,
    Expiry,
}

impl Shadow {
    /// -1 if the field is empty.
    pub fn days(&self, field: Aging) -> i64 {
        self.days[field as usize]
    }

    pub fn is_locked(&self) -> bool {
        self.hash.starts_with('!')
    }

    fn parse(line: &str) -> Option<Shadow> {
        let mut fields = line.split(':');
        let (name, hash) = (fields.next()?.to_owned(), fields.next()?.to_owned());
        let days = std::array::from_fn(|_| fields.next().and_then(|field| field.parse().ok()).unwrap_or(-1));
        Some(Shadow { name, hash, days })
    }
}

impl Database {
    pub fn shadows(&self) -> Result<Vec<Shadow>> {
        Ok(self.file("shadow")?.lines().filter_map(Shadow::parse).collect())
    }

    pub fn shadow(&self, name: &str) -> Result<Option<Shadow>> {
        Ok(self.shadows()?.into_iter().find(|entry| entry.name == name))
    }

    /// The hash goes through a pipe, since anyone can read a command line.
    pub fn set_password_hash(&self, permit: &Permit, name: &str, hash: &str) -> Result<()> {
        if [name, hash].iter().any(|field| field.contains([':', '\n', '\0'])) {
            bail!("a user name or password hash cannot hold a colon or a line break");
        }
        self.tool("chpasswd").arg("-e").stdin(format!("{name}:{hash}\n")).run(permit)?.success().map(drop)
    }

    pub fn delete_password(&self, permit: &Permit, name: &str) -> Result<()> {
        self.passwd(permit, "-d", name)
    }

    pub fn lock_password(&self, permit: &Permit, name: &str) -> Result<()> {
        self.passwd(permit, "-l", name)
    }

    pub fn unlock_password(&self, permit: &Permit, name: &str) -> Result<()> {
        self.passwd(permit, "-u", name)
    }

    pub fn set_aging(&self, permit: &Permit, name: &str, field: Aging, days: i64) -> Result<()> {
        let flag = match field {
            Aging::LastChange => "-d",
            Aging::Minimum => "-m",
            Aging::Maximum => "-M",
            Aging::Warning => "-W",
            Aging::Inactive => "-I",
            Aging::Expiry => "-E",
        };
        let command = self.tool("chage").args([flag, &days.to_string(), "--", operand("user name", name)?]);
        command.run(permit)?.success().map(drop)
    }

    fn passwd(&self, permit: &Permit, flag: &str, name: &str) -> Result<()> {
        self.tool("passwd").args([flag, "--", operand("user name", name)?]).run(permit)?.success().map(drop)
    }
}
