//! Creating files and folders that only the system and administrators can open.

use std::fs::File;
use std::io;
use std::os::windows::io::FromRawHandle;
use std::path::{Path, PathBuf};

use brine_data::{Context, Result, error};
use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_GENERIC_WRITE, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_DATA, OPEN_ALWAYS,
};

use super::ffi;
use super::security::{self, Descriptor};
use crate::registry::{Data, Hive, Key};

pub const APPEND: u32 = FILE_GENERIC_WRITE & !FILE_WRITE_DATA;

/// Missing parents are private too: by default any user may add files to a folder below `C:\` or `ProgramData`.
pub fn create_dir(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir()).collect();
    for dir in missing.into_iter().rev() {
        let (name, descriptor) = (ffi::wide_path(dir)?, Descriptor::private()?);
        // SAFETY: the name ends in a NUL, and the descriptor outlives the call.
        #[allow(unsafe_code)]
        match ffi::check(unsafe { CreateDirectoryW(name.as_ptr(), &descriptor.attributes()) }) {
            Err(_) if dir.is_dir() => {}
            made => made?,
        }
    }
    Ok(())
}

pub use create_dir as create_log_dir;

pub fn create(path: &Path, access: u32, disposition: u32) -> io::Result<File> {
    create_with(path, access, disposition, FILE_ATTRIBUTE_NORMAL, &Descriptor::private()?)
}

#[allow(unsafe_code)]
pub fn create_with(path: &Path, access: u32, disposition: u32, flags: u32, rights: &Descriptor) -> io::Result<File> {
    let (name, shared) = (ffi::wide_path(path)?, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
    // SAFETY: the name ends in a NUL, the descriptor outlives the call, and a valid handle is new and unowned.
    unsafe {
        match CreateFileW(name.as_ptr(), access, shared, &rights.attributes(), disposition, flags, std::ptr::null_mut())
        {
            INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
            handle => Ok(File::from_raw_handle(handle)),
        }
    }
}

pub fn draft_in(folder: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    let make = |path: &Path| create(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW);
    tempfile::Builder::new().prefix(prefix).suffix(suffix).make_in(folder, make)
}

/// Unlike the draft's own `persist`, this replaces a file that somebody is reading.
pub fn put_in_place(mut draft: NamedTempFile, path: &Path) -> io::Result<()> {
    rename_patiently(draft.path(), path)?;
    draft.disable_cleanup(true);
    Ok(())
}

/// Virus scanners and indexers hold new files for a moment.
pub fn rename_patiently(from: &Path, to: &Path) -> io::Result<()> {
    use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
    for _ in 0..20 {
        match std::fs::rename(from, to) {
            Err(error) if ffi::is(&error, ERROR_ACCESS_DENIED) || ffi::is(&error, ERROR_SHARING_VIOLATION) => {
                std::thread::sleep(std::time::Duration::from_millis(25));
            }
            renamed => return renamed,
        }
    }
    std::fs::rename(from, to)
}

pub fn create_new(path: &Path) -> io::Result<File> {
    create(path, GENERIC_READ | APPEND, CREATE_NEW)
}

pub fn open_log(path: &Path) -> io::Result<File> {
    create(path, APPEND, OPEN_ALWAYS)
}

pub fn open(path: &Path) -> io::Result<File> {
    create(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS)
}

/// NTFS journals names by itself, and has no call for this.
pub fn sync_folder(_folder: &Path) -> io::Result<()> {
    Ok(())
}

/// Not by the variable `ProgramData`, on which a service and a console need not agree.
pub fn default_root(name: &str) -> PathBuf {
    const FOLDERS: &str = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Explorer\Shell Folders";
    let data = match (Key { hive: Hive::LocalMachine, path: FOLDERS.into(), for_32_bits: false }).read("Common AppData")
    {
        Ok(Some(Data::Text(folder))) if Path::new(&folder).is_absolute() => PathBuf::from(folder),
        _ => r"C:\ProgramData".into(),
    };
    if name == "salt" { data.join(r"Salt Project\Salt") } else { data.join(name) }
}

/// Any user may make the default root before brine does, or add a file to one that was made by hand, and so configure
/// a daemon that runs as the system. A root that has not been closed yet is searched for such things, and then closed.
pub fn guard_root(root: &Path) -> Result<()> {
    if !security::is_privileged() {
        return Ok(());
    }
    let guarding = || format!("cannot keep other users out of {}", root.display());
    create_dir(root).context(guarding)?;
    let refuse_foreign = |path: &Path| match security::foreign_owner(path).context(guarding)? {
        None => Ok(()),
        Some(owner) => {
            Err(error!("{} belongs to {owner}, not to the administrators", path.display()).with_hint(format!(
                "see what is in {}; if it is yours, run both takeown /a /r /f \"{0}\" and icacls \"{0}\" /reset /t",
                root.display()
            )))
        }
    };
    refuse_foreign(root)?;
    if Descriptor::access_list_of(root).context(guarding)?.is_protected() {
        return Ok(());
    }
    let search = || {
        let entries = crate::fs::walk(root, None)?;
        entries.iter().try_for_each(|entry| {
            refuse_foreign(&entry.path).or_else(|error| match entry.path.exists() {
                true => Err(error),
                false => Ok(()),
            })
        })
    };
    search()?;
    Descriptor::private().and_then(|private| private.impose(root)).context(guarding)?;
    // Something may have been added in between.
    search()
}
