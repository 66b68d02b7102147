//! The calls behind [`crate::registry`].

use std::io;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_MORE_DATA, ERROR_NO_MORE_ITEMS};
use windows_sys::Win32::System::Registry::{
    HKEY, HKEY_CLASSES_ROOT, HKEY_CURRENT_CONFIG, HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE, HKEY_USERS,
    KEY_ENUMERATE_SUB_KEYS, KEY_QUERY_VALUE, KEY_SET_VALUE, KEY_WOW64_32KEY, REG_OPTION_VOLATILE, RegCloseKey,
    RegCreateKeyExW, RegDeleteKeyExW, RegDeleteValueW, RegEnumKeyExW, RegEnumValueW, RegOpenKeyExW, RegQueryValueExW,
    RegSetValueExW,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
};

use super::ffi;
use crate::registry::{Hive, Key};

/// The longest name of a value, with its NUL. Those of keys are shorter.
const LONGEST_NAME: usize = 16384;

struct Open(HKEY);

impl Drop for Open {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: the key is open, and is closed only here.
        unsafe { RegCloseKey(self.0) };
    }
}

fn root(key: &Key) -> HKEY {
    match key.hive {
        Hive::LocalMachine => HKEY_LOCAL_MACHINE,
        Hive::CurrentUser => HKEY_CURRENT_USER,
        Hive::Users => HKEY_USERS,
        Hive::ClassesRoot => HKEY_CLASSES_ROOT,
        Hive::CurrentConfig => HKEY_CURRENT_CONFIG,
    }
}

fn view(key: &Key) -> u32 {
    if key.for_32_bits { KEY_WOW64_32KEY } else { 0 }
}

#[allow(unsafe_code)]
fn open(key: &Key, access: u32) -> io::Result<Open> {
    let (path, mut opened) = (ffi::wide(&key.path)?, null_mut());
    // SAFETY: the path ends in a NUL.
    ffi::status(unsafe { RegOpenKeyExW(root(key), path.as_ptr(), 0, access | view(key), &mut opened) })?;
    Ok(Open(opened))
}

pub fn find(key: &Key) -> io::Result<()> {
    open(key, KEY_QUERY_VALUE).map(drop)
}

/// The number of the value's type, and its bytes.
#[allow(unsafe_code)]
pub fn read(key: &Key, name: &str) -> io::Result<(u32, Vec<u8>)> {
    let (key, name, mut bytes) = (open(key, KEY_QUERY_VALUE)?, ffi::wide(name)?, vec![0; 512]);
    loop {
        let (mut kind, mut size) = (0, bytes.len() as u32);
        // SAFETY: the name ends in a NUL, and the call writes no more bytes than it is told there are.
        let number =
            unsafe { RegQueryValueExW(key.0, name.as_ptr(), null(), &mut kind, bytes.as_mut_ptr(), &mut size) };
        bytes.resize(size as usize, 0);
        if number != ERROR_MORE_DATA {
            return ffi::status(number).map(|()| (kind, bytes));
        }
    }
}

#[allow(unsafe_code)]
pub fn key_names(key: &Key) -> io::Result<Vec<String>> {
    let key = open(key, KEY_ENUMERATE_SUB_KEYS)?;
    // SAFETY: `names` gives room for as many units as it says.
    names(|index, name, room| unsafe {
        RegEnumKeyExW(key.0, index, name, room, null(), null_mut(), null_mut(), null_mut())
    })
}

#[allow(unsafe_code)]
pub fn value_names(key: &Key) -> io::Result<Vec<String>> {
    let key = open(key, KEY_QUERY_VALUE)?;
    // SAFETY: `names` gives room for as many units as it says.
    names(|index, name, room| unsafe {
        RegEnumValueW(key.0, index, name, room, null(), null_mut(), null_mut(), null_mut())
    })
}

fn names(name_at: impl Fn(u32, *mut u16, &mut u32) -> u32) -> io::Result<Vec<String>> {
    let (mut names, mut name) = (Vec::new(), vec![0; LONGEST_NAME]);
    loop {
        match name_at(names.len() as u32, name.as_mut_ptr(), &mut (LONGEST_NAME as u32)) {
            ERROR_NO_MORE_ITEMS => return Ok(names),
            number => ffi::status(number).map(|()| names.push(ffi::text(&name)))?,
        }
    }
}

#[allow(unsafe_code)]
pub fn write(key: &Key, name: &str, kind: u32, bytes: &[u8], volatile: bool) -> io::Result<()> {
    let (path, name, mut made) = (ffi::wide(&key.path)?, ffi::wide(name)?, null_mut());
    let (options, access) = (if volatile { REG_OPTION_VOLATILE } else { 0 }, KEY_SET_VALUE | view(key));
    let size = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    // SAFETY: both names end in a NUL, and `size` is that of `bytes`.
    unsafe {
        ffi::status(RegCreateKeyExW(
            root(key),
            path.as_ptr(),
            0,
            null(),
            options,
            access,
            null(),
            &mut made,
            null_mut(),
        ))?;
        let made = Open(made);
        ffi::status(RegSetValueExW(made.0, name.as_ptr(), 0, kind, bytes.as_ptr(), size))
    }
}

#[allow(unsafe_code)]
pub fn delete_value(key: &Key, name: &str) -> io::Result<()> {
    let (key, name) = (open(key, KEY_SET_VALUE)?, ffi::wide(name)?);
    // SAFETY: the name ends in a NUL.
    ffi::status(unsafe { RegDeleteValueW(key.0, name.as_ptr()) })
}

#[allow(unsafe_code)]
pub fn delete_key(key: &Key) -> io::Result<()> {
    let path = ffi::wide(&key.path)?;
    // SAFETY: the path ends in a NUL.
    ffi::status(unsafe { RegDeleteKeyExW(root(key), path.as_ptr(), view(key), 0) })
}

#[allow(unsafe_code)]
pub fn announce_change() -> io::Result<()> {
    let topic = windows_sys::w!("Environment");
    // SAFETY: the topic is constant text, and no answer is asked for.
    let sent = unsafe {
        SendMessageTimeoutW(HWND_BROADCAST, WM_SETTINGCHANGE, 0, topic as isize, SMTO_ABORTIFHUNG, 5000, null_mut())
    };
    ffi::check((sent != 0).into())
}
