//! Small things that the standard library offers only in each system's own terms.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::fs::{FileExt as _, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::Security::Cryptography::{CertCloseStore, CertEnumCertificatesInStore, CertOpenSystemStoreW};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FileBasicInfo,
    FindClose, FindFirstFileW, GetFileInformationByHandle, GetFileInformationByHandleEx, WIN32_FIND_DATAW,
};
use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

use super::ffi;
pub use super::private::{create_log_dir, open_log};
pub use super::security::is_privileged;
use crate::Stamp;

/// `read_exact_at` and `write_all_at`. They move the file's cursor.
pub trait FileExt {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
}

impl FileExt for File {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            match self.seek_read(&mut buffer[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}

/// What is at `path`, following links.
pub fn look(path: &Path) -> io::Result<(Metadata, Stamp)> {
    let file = open_to_look(path, 0)?;
    Ok((file.metadata()?, stamp_and_links(&file)?.0))
}

/// Opens a file or folder for its attributes alone, which no other program's use of it forbids.
pub(crate) fn open_to_look(path: &Path, flags: u32) -> io::Result<File> {
    File::options().access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)
}

#[allow(unsafe_code)]
pub(crate) fn stamp_and_links(file: &File) -> io::Result<(Stamp, u32)> {
    /// File times count tenths of microseconds from 1601.
    const AT_1970: i64 = 116_444_736_000_000_000;
    let (mut found, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
    // SAFETY: each call fills the one structure that it is given.
    unsafe {
        ffi::check(GetFileInformationByHandle(file.as_raw_handle(), &mut found))?;
        let size = size_of_val(&times) as u32;
        ffi::check(GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size))?;
    }
    let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    // FAT keeps no change time.
    let changed = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
    let stamp = Stamp {
        device: found.dwVolumeSerialNumber.into(),
        inode: joined(found.nFileIndexHigh, found.nFileIndexLow),
        size: joined(found.nFileSizeHigh, found.nFileSizeLow),
        changed: changed.saturating_sub(AT_1970).saturating_mul(100),
    };
    Ok((stamp, found.nNumberOfLinks))
}

/// Files have no mode here. This is the one that suits a copy on Unix.
pub fn mode(metadata: &Metadata) -> u32 {
    match metadata.is_dir() {
        true => 0o755,
        false if metadata.permissions().readonly() => 0o444,
        false => 0o644,
    }
}

pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Whether a name from outside, which has no slash and is not `.` or `..`, can only mean one entry of a folder: not a
/// drive, a stream, a device, or another name with the dots and spaces that Windows drops from the end.
pub fn is_plain_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_uppercase();
    let is_port = |family| stem.strip_prefix(family).is_some_and(|rest| rest.chars().map(char::is_numeric).eq([true]));
    let is_device = matches!(stem.as_str(), "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$");
    let is_odd = name.contains(['\\', ':', '*', '?', '"', '<', '>', '|']) || name.ends_with(['.', ' ']);
    !(is_odd || is_device || is_port("COM") || is_port("LPT"))
}

/// Whether the last part of `path` leads to an entry whose name is spelt otherwise: in another case, or in full where
/// this is a short name such as `SECRET~1`.
#[allow(unsafe_code)]
pub fn is_misspelt(path: &Path) -> bool {
    let (Ok(pattern), mut found) = (ffi::wide_path(path), WIN32_FIND_DATAW::default()) else { return false };
    // SAFETY: the path ends in a NUL, the call fills the one structure, and only a search that was opened is closed.
    unsafe {
        match FindFirstFileW(pattern.as_ptr(), &mut found) {
            INVALID_HANDLE_VALUE => return false,
            search => FindClose(search),
        };
    }
    path.file_name().is_some_and(|name| *name != *ffi::text(&found.cFileName))
}

/// Gives `program` another name. Only administrators may make a symbolic link.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    match std::os::windows::fs::symlink_file(program, link) {
        Ok(()) if link.exists() => Ok(()),
        _ => std::fs::hard_link(program, link),
    }
}

/// Keeps Ctrl-C from a program.
pub fn own_group(command: &mut Command) -> &mut Command {
    super::processes::keep_streams_private();
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// The certificate authorities that the system keeps outside of files, in DER.
#[allow(unsafe_code)]
pub fn stored_authorities() -> Vec<Vec<u8>> {
    let mut found = Vec::new();
    // SAFETY: a certificate is copied before the next call frees it, and the store is closed after the last.
    unsafe {
        let store = CertOpenSystemStoreW(0, windows_sys::w!("ROOT"));
        if store.is_null() {
            return found;
        }
        let mut next = CertEnumCertificatesInStore(store, std::ptr::null());
        while let Some(certificate) = next.as_ref() {
            found
                .push(std::slice::from_raw_parts(certificate.pbCertEncoded, certificate.cbCertEncoded as usize).into());
            next = CertEnumCertificatesInStore(store, next);
        }
        CertCloseStore(store, 0);
    }
    found
}
