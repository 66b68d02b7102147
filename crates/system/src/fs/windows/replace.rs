//! Replacing a file's contents so that readers see the old or the new, and a failure leaves the old.

use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::os::windows::fs::MetadataExt;
use std::path::Path;

use brine_data::{Context, Result};
use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, FILE_ATTRIBUTE_HIDDEN, FILE_ATTRIBUTE_NOT_CONTENT_INDEXED, FILE_ATTRIBUTE_SYSTEM,
};

use super::look::{describe, resolve};
use super::swap_in;
use crate::Permit;
use crate::fs::{Links, Replacing, Status, if_exists};
use crate::windows::private;
use crate::windows::security::Descriptor;

const KEPT_ATTRIBUTES: u32 = FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;

/// `replace` with contents that `fill` writes. The new file has the old one's access list from the first moment.
pub fn replace_with(
    _permit: &Permit,
    path: &Path,
    how: Replacing,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<Status> {
    let end = if how.links == Links::Follow { resolve(path)? } else { path.to_owned() };
    let write = || {
        let old = if_exists(end.symlink_metadata())?.filter(|old| !old.is_symlink());
        match &old {
            Some(old) if old.is_dir() => return Err(io::Error::other("it is a directory")),
            Some(old) if old.permissions().readonly() => return Err(io::Error::other("it is marked read-only")),
            Some(old) if how.keep_hard_links && describe(&end, old).links > 1 => overwrite(&end, fill)?,
            _ => swap_in(&end, |passing| {
                let mut draft = draft_for(&end, old.as_ref(), passing)?;
                fill(&mut draft)?;
                // Without this a power cut could leave neither the old contents nor the new.
                if old.is_some() { draft.sync_data() } else { Ok(()) }
            })?,
        }
        Ok(describe(&end, &end.symlink_metadata()?))
    };
    write().context(|| format!("cannot write {}", path.display()))
}

fn draft_for(path: &Path, old: Option<&Metadata>, passing: &Path) -> io::Result<File> {
    let Some(old) = old else { return File::create_new(passing) };
    let (rights, attributes) = (Descriptor::access_list_of(path)?, old.file_attributes() & KEPT_ATTRIBUTES);
    private::create_with(passing, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, attributes, &rights)
}

/// Writes into the very file, once the whole of the new contents is at hand.
fn overwrite(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut staged = private::draft_in(&std::env::temp_dir(), "brine-", "")?;
    fill(staged.as_file_mut())?;
    staged.rewind()?;
    let mut file = File::options().write(true).open(path)?;
    let length = io::copy(&mut staged, &mut file)?;
    file.set_len(length)
}
