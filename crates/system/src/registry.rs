//! The Windows registry. Elsewhere every use of it is refused.

use std::fmt;
use std::io::{self, ErrorKind};

use brine_data::{Context, Result, bail, error};

use crate::Permit;
use crate::native::registry as calls;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hive {
    LocalMachine,
    CurrentUser,
    Users,
    ClassesRoot,
    CurrentConfig,
}

const HIVES: [(Hive, &str, &str); 5] = [
    (Hive::LocalMachine, "HKLM", "HKEY_LOCAL_MACHINE"),
    (Hive::CurrentUser, "HKCU", "HKEY_CURRENT_USER"),
    (Hive::Users, "HKU", "HKEY_USERS"),
    (Hive::ClassesRoot, "HKCR", "HKEY_CLASSES_ROOT"),
    (Hive::CurrentConfig, "HKCC", "HKEY_CURRENT_CONFIG"),
];

impl Hive {
    pub fn named(name: &str) -> Result<Hive> {
        let found = HIVES.iter().find(|(_, short, long)| [*short, *long].contains(&name));
        let hint = "the hives are HKLM, HKCU, HKU, HKCR and HKCC, or their long names";
        found.map(|(hive, ..)| *hive).ok_or_else(|| error!("there is no hive '{name}'").with_hint(hint))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub hive: Hive,
    /// With backslashes between the names. A forward slash is part of a name.
    pub path: String,
    /// The key that 32-bit programs see under this path.
    pub for_32_bits: bool,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hive = HIVES.iter().find(|(hive, ..)| *hive == self.hive).map_or("", |(_, short, _)| short);
        write!(f, r"{hive}\{}", self.path)
    }
}

/// What a value holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    Text(String),
    /// Text in which readers replace `%NAME%`.
    Expandable(String),
    Lines(Vec<String>),
    Word(u32),
    LongWord(u64),
    /// With the number of its type, which is [`Data::BINARY`] or a rare one.
    Bytes(u32, Vec<u8>),
}

const TYPES: [&str; 12] = [
    "REG_NONE",
    "REG_SZ",
    "REG_EXPAND_SZ",
    "REG_BINARY",
    "REG_DWORD",
    "REG_DWORD_BIG_ENDIAN",
    "REG_LINK",
    "REG_MULTI_SZ",
    "REG_RESOURCE_LIST",
    "REG_FULL_RESOURCE_DESCRIPTOR",
    "REG_RESOURCE_REQUIREMENTS_LIST",
    "REG_QWORD",
];

impl Data {
    pub const NONE: u32 = 0;
    pub const BINARY: u32 = 3;

    /// Such as `REG_SZ`.
    pub fn type_name(&self) -> String {
        let (number, _) = self.encode();
        TYPES.get(number as usize).map_or_else(|| number.to_string(), |name| (*name).to_owned())
    }

    fn encode(&self) -> (u32, Vec<u8>) {
        let closed = |text: &String| text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        match self {
            Data::Text(text) => (1, closed(text)),
            Data::Expandable(text) => (2, closed(text)),
            Data::Word(number) => (4, number.to_le_bytes().into()),
            Data::Lines(lines) => (7, lines.iter().flat_map(closed).chain([0, 0]).collect()),
            Data::LongWord(number) => (11, number.to_le_bytes().into()),
            Data::Bytes(number, bytes) => (*number, bytes.clone()),
        }
    }

    /// The registry does not check that the bytes suit the type.
    fn decode(number: u32, bytes: Vec<u8>) -> Data {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        let whole = String::from_utf16_lossy(&units);
        let first = || whole.split('\0').next().unwrap_or_default().to_owned();
        match number {
            1 => Data::Text(first()),
            2 => Data::Expandable(first()),
            4 if let Ok(word) = bytes[..].try_into() => Data::Word(u32::from_le_bytes(word)),
            7 => {
                let lines = whole.strip_suffix('\0').filter(|rest| rest.is_empty() || rest.ends_with('\0'));
                Data::Lines(lines.unwrap_or(&whole).split_terminator('\0').map(str::to_owned).collect())
            }
            11 if let Ok(word) = bytes[..].try_into() => Data::LongWord(u64::from_le_bytes(word)),
            _ => Data::Bytes(number, bytes),
        }
    }
}

/// In all of these, `None` means that the key or the value is not there. A key's default value has the empty name.
impl Key {
    pub fn exists(&self) -> Result<bool> {
        match calls::find(self) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(true),
            found => Ok(self.if_there("read", found)?.is_some()),
        }
    }

    pub fn read(&self, name: &str) -> Result<Option<Data>> {
        Ok(self.if_there("read", calls::read(self, name))?.map(|(number, bytes)| Data::decode(number, bytes)))
    }

    pub fn key_names(&self) -> Result<Option<Vec<String>>> {
        self.if_there("read", calls::key_names(self))
    }

    pub fn value_names(&self) -> Result<Option<Vec<String>>> {
        self.if_there("read", calls::value_names(self))
    }

    /// Creates the key if need be. A `volatile` one lasts until the next boot.
    pub fn write(&self, _permit: &Permit, name: &str, data: &Data, volatile: bool) -> Result<()> {
        let (number, bytes) = data.encode();
        calls::write(self, name, number, &bytes, volatile).context(|| format!("cannot write to {self}"))
    }

    /// Says whether there was one.
    pub fn delete_value(&self, _permit: &Permit, name: &str) -> Result<bool> {
        Ok(self.if_there("delete from", calls::delete_value(self, name))?.is_some())
    }

    /// This key and all below it, each after its children, for deleting them. A hive is refused, and so is a key right
    /// below one, such as `SOFTWARE`, unless an application has made it in the current user's.
    pub fn doomed_tree(&self) -> Result<Vec<Key>> {
        const OF_WINDOWS: [&str; 7] =
            ["Software", "Environment", "System", "Control Panel", "Console", "Network", "Keyboard Layout"];
        let is_too_high = match self.path.split('\\').filter(|name| !name.is_empty()).collect::<Vec<_>>()[..] {
            [] => true,
            [name] => self.hive != Hive::CurrentUser || OF_WINDOWS.iter().any(|own| own.eq_ignore_ascii_case(name)),
            _ => false,
        };
        if is_too_high {
            bail!("refusing to delete {self}, which is too near the top of the registry");
        }
        let (mut pending, mut found) = (vec![self.clone()], Vec::new());
        while let Some(key) = pending.pop() {
            let Some(names) = key.key_names()? else { continue };
            let child = |name| Key { path: format!(r"{}\{name}", key.path.trim_end_matches('\\')), ..key };
            pending.extend(names.into_iter().map(child));
            found.push(key);
        }
        found.reverse();
        Ok(found)
    }

    /// Deletes a key that has no keys below it.
    pub fn delete(&self, _permit: &Permit) -> Result<()> {
        self.if_there("delete", calls::delete_key(self)).map(drop)
    }

    fn if_there<T>(&self, verb: &str, outcome: io::Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some).context(|| format!("cannot {verb} {self}")),
        }
    }
}

/// Tells the programs on this desktop to read settings and the environment again, and says whether they were reached.
pub fn announce_change(_permit: &Permit) -> bool {
    calls::announce_change().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_comes_back_as_it_was_stored_and_any_bytes_can_be_read() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut text = || (0..random.usize(..4)).filter_map(|_| random.choice(['a', '한', '𝄞', '%'])).collect();
            let texts: [String; 3] = [text(), text(), text()];
            let lines = Data::Lines(texts[..random.usize(..=3)].to_vec());
            let [text, expandable, _] = texts;
            let numbers = [Data::Word(random.u32(..)), Data::LongWord(random.u64(..))];
            for data in [Data::Text(text), Data::Expandable(expandable), lines].into_iter().chain(numbers) {
                let (number, bytes) = data.encode();
                assert_eq!(Data::decode(number, bytes), data);
            }
            let (number, bytes) = (random.u32(..14), (0..random.usize(..10)).map(|_| random.u8(..2)).collect());
            assert_eq!(Data::decode(number, bytes).encode().0, number);
        }
    }
}
