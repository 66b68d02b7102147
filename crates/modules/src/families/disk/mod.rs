//! `disk`: how full file systems are, and what is on block devices.

mod devices;

use std::path::{Path, PathBuf};

use brine_data::{Map, Result, Value, bail, error};
use brine_system::facts::usage;
use brine_system::fs;
use brine_system::process::{Command, operand};

use super::cmd::split_words;
use crate::{Module, function};

pub(crate) const MODULES: &[Module] = &[
    Module { name: "disk", functions: &[USAGE, INODEUSAGE, PERCENT, BLKID, FSTYPE, GET_FSTYPE_FROM_PATH], states: &[] },
    devices::MODULE,
];

/// The size and use of each file system, by where it is mounted.
#[function]
fn usage(
    /// Letters of `df`'s flags, from `ahHklv`.
    args: Option<String>,
) -> Result<Map> {
    df("-Pk", args, ["1K-blocks", "used", "available", "capacity"])
}

/// The number and use of each file system's inodes, by where it is mounted.
#[function]
fn inodeusage(
    /// Letters of `df`'s flags, from `ahHklv`.
    args: Option<String>,
) -> Result<Map> {
    df("-Pi", args, ["inodes", "used", "free", "use"])
}

/// How full each file system is, or the one that is mounted at `args`.
#[function]
fn percent(args: Option<String>) -> Result<Value> {
    let mut shares: Map = usage(None)?.into_iter().map(|(path, row)| (path, row.get("capacity").cloned())).collect();
    Ok(match args {
        Some(path) => shares.remove(&path).unwrap_or_else(|| Map::new().into()),
        None => shares.into(),
    })
}

/// The labels, UUIDs and types of block devices.
#[function]
fn blkid(
    device: Option<String>,
    /// Only devices with this attribute, such as `TYPE=ext4`.
    token: Option<String>,
) -> Result<Map> {
    const NOTHING_FOUND: i32 = 2;
    let device = device.as_deref().map(|device| operand("device", device)).transpose()?;
    let output = Command::new("blkid").option("-t", token).args(device).query()?;
    let listing = if output.code == NOTHING_FOUND { String::new() } else { output.success()? };
    let mut devices = Map::new();
    for (device, attributes) in listing.lines().filter_map(|line| line.split_once(": ")) {
        devices.insert(device, Map::from_iter(split_words(attributes)?.iter().filter_map(|word| word.split_once('='))));
    }
    Ok(devices)
}

/// The type of the file system on a device, or an empty string.
#[function]
fn fstype(device: String) -> Result<String> {
    if let Some(mounted) = usage::mounted()?.into_iter().find(|mounted| mounted.device == device) {
        return Ok(mounted.kind);
    }
    let probed = blkid(Some(device), None)?;
    Ok(probed.values().find_map(|attributes| attributes.get("TYPE")).map(Value::to_string).unwrap_or_default())
}

/// The type of the file system that a path is on.
#[function]
fn get_fstype_from_path(path: PathBuf) -> Result<String> {
    let path = fs::resolve(&path)?;
    let above = usage::mounted()?.into_iter().filter(|mounted| path.starts_with(&mounted.path));
    let nearest = above.max_by_key(|mounted| mounted.path.len());
    nearest.map(|mounted| mounted.kind).ok_or_else(|| error!("nothing is mounted above {}", path.display()))
}

/// Of one file system, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    pub total: u64,
    pub used: u64,
    /// To users other than root.
    pub available: u64,
}

impl Capacity {
    pub fn of(path: &Path) -> Result<Capacity> {
        let space = fs::space(path)?;
        let field = |wanted: &str| space.iter().find(|(name, _)| *name == wanted).map_or(0, |(_, value)| *value);
        let [total, free, available] =
            ["f_blocks", "f_bfree", "f_bavail"].map(|blocks| field(blocks).saturating_mul(field("f_frsize")));
        Ok(Capacity { total, used: total.saturating_sub(free), available })
    }
}

fn df(format: &str, flags: Option<String>, columns: [&str; 4]) -> Result<Map> {
    let flags = flags.unwrap_or_default();
    if let Some(other) = flags.chars().find(|flag| !"ahHklPv".contains(*flag)) {
        bail!("'{other}' is not among the flags that can be passed to df (ahHklv)");
    }
    let output = Command::new("df").arg(format!("{format}{flags}")).query()?;
    // One file system that it cannot look at makes df fail, and it still lists the others.
    let table = if output.stdout.is_empty() { output.success()? } else { output.text() };
    Ok(table.lines().skip(1).filter_map(|line| row(line, columns)).collect())
}

/// The names of both the device and the mount point may hold spaces.
fn row(line: &str, columns: [&str; 4]) -> Option<(String, Map)> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let is_share = |word: &str| word.ends_with('%') || word == "-";
    let share = words.windows(2).position(|pair| is_share(pair[0]) && pair[1].starts_with('/'))?;
    let (before, path) = words.split_at(share + 1);
    let (device, figures) = before.split_last_chunk::<4>()?;
    let mut row = Map::from_iter([("filesystem", device.join(" "))]);
    row.extend(columns.into_iter().zip(*figures));
    Some((path.join(" "), row))
}

#[cfg(test)]
mod tests {
    use brine_data::map;

    use super::row;

    #[test]
    fn names_may_hold_spaces() {
        let expected = map! { "filesystem" => "//nas/my share", "a" => "10", "b" => "4", "c" => "6", "d" => "40%" };
        let columns = ["a", "b", "c", "d"];
        assert_eq!(row("//nas/my share  10 4 6  40% /mnt/a b", columns), Some(("/mnt/a b".to_owned(), expected)));
        assert_eq!(row("1% /", columns), None);
    }
}
