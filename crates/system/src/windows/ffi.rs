//! Text and errors as the Windows API has them.

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;

/// UTF-16 with a closing NUL. A NUL within would cut the text short, and so name something else.
pub fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    let mut units: Vec<u16> = text.as_ref().encode_wide().collect();
    if units.contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "a name holds a NUL character"));
    }
    units.push(0);
    Ok(units)
}

/// [`wide`] for a path, in the form that may be longer than 260 characters.
pub fn wide_path(path: &Path) -> io::Result<Vec<u16>> {
    let whole = wide(std::path::absolute(path)?)?;
    let starts = |start: &str| whole.iter().copied().take(start.len()).eq(start.encode_utf16());
    let (prefix, skipped) = match () {
        () if starts(r"\\?\") || starts(r"\\.\") => ("", 0),
        () if starts(r"\\") => (r"\\?\UNC\", 2),
        () => (r"\\?\", 0),
    };
    Ok(prefix.encode_utf16().chain(whole.into_iter().skip(skipped)).collect())
}

/// Up to the first NUL.
pub fn text(units: &[u16]) -> String {
    String::from_utf16_lossy(units.split(|unit| *unit == 0).next().unwrap_or_default())
}

/// # Safety
/// `start` must be null, or point to text that ends in a NUL.
#[allow(unsafe_code)]
pub unsafe fn text_at(start: *const u16) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for every unit up to the NUL.
    let units: Vec<u16> =
        (0..).map(|at| unsafe { start.add(at).read_unaligned() }).take_while(|unit| *unit != 0).collect();
    String::from_utf16_lossy(&units)
}

/// For calls that give 0 when they fail.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// For calls that give the error's number.
pub fn status(number: u32) -> io::Result<()> {
    if number == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(number as i32)) }
}

pub fn is(error: &io::Error, number: u32) -> bool {
    error.raw_os_error() == Some(number as i32)
}

/// Room for a structure and what it points to, aligned for any of them.
pub fn room(bytes: u32) -> Vec<u64> {
    vec![0; (bytes as usize).div_ceil(8)]
}
