//! The code pages in which console programs write.

use std::ptr::null_mut;

use brine_data::{Result, bail};
use windows_sys::Win32::Globalization::{
    CP_UTF8, CPINFO, GetCPInfo, GetOEMCP, IsValidCodePage, MB_ERR_INVALID_CHARS, MultiByteToWideChar,
};
use windows_sys::Win32::System::Console::{GetConsoleOutputCP, SetConsoleOutputCP};

/// That of this process's console, or the one that a new console would have.
#[allow(unsafe_code)]
pub fn of_console() -> u32 {
    // SAFETY: both take nothing and give a number.
    unsafe { Some(GetConsoleOutputCP()).filter(|page| *page != 0).unwrap_or_else(|| GetOEMCP()) }
}

#[allow(unsafe_code)]
pub fn has_console() -> bool {
    // SAFETY: it takes nothing and gives a number.
    unsafe { GetConsoleOutputCP() != 0 }
}

/// What a program printed. Many write UTF-8 whatever the console's code page is, and a few UTF-16.
pub fn decode_output(bytes: &[u8]) -> String {
    if let [0xff, 0xfe, rest @ ..] = bytes {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        return String::from_utf16_lossy(&units);
    }
    let page = of_console();
    match std::str::from_utf8(bytes) {
        // A few characters of Korean or Chinese can pass for UTF-8, but only for its two-byte forms.
        Ok(text) if !text.is_ascii() && text.chars().all(|letter| letter.len_utf8() <= 2) && is_double_byte(page) => {
            convert(page, MB_ERR_INVALID_CHARS, bytes).unwrap_or_else(|| text.to_owned())
        }
        Ok(text) => text.to_owned(),
        Err(_) => convert(page, 0, bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned()),
    }
}

/// `None` if the system does not know the code page.
pub fn decode_code_page(page: u32, bytes: &[u8]) -> Option<String> {
    if bytes.is_empty() { is_known(page).then(String::new) } else { convert(page, 0, bytes) }
}

#[allow(unsafe_code)]
fn is_known(page: u32) -> bool {
    // SAFETY: it takes and gives a number.
    unsafe { IsValidCodePage(page) != 0 }
}

#[allow(unsafe_code)]
fn is_double_byte(page: u32) -> bool {
    let mut found = CPINFO::default();
    // SAFETY: the call fills the one structure.
    page != CP_UTF8 && unsafe { GetCPInfo(page, &mut found) } != 0 && found.MaxCharSize > 1
}

#[allow(unsafe_code)]
fn convert(page: u32, flags: u32, bytes: &[u8]) -> Option<String> {
    let length = i32::try_from(bytes.len()).ok()?;
    // SAFETY: each call is told the true lengths, and the first one only counts.
    let units = unsafe {
        let needed = MultiByteToWideChar(page, flags, bytes.as_ptr(), length, null_mut(), 0);
        let mut units = vec![0; usize::try_from(needed).ok().filter(|needed| *needed > 0)?];
        MultiByteToWideChar(page, flags, bytes.as_ptr(), length, units.as_mut_ptr(), needed);
        units
    };
    Some(String::from_utf16_lossy(&units))
}

/// The console has another code page until this is dropped.
pub struct Switched(u32);

#[allow(unsafe_code)]
impl Switched {
    pub fn to(page: u32) -> Result<Switched> {
        if !is_known(page) {
            bail!("this system has no code page {page}");
        }
        let before = Switched(of_console());
        // SAFETY: it takes and gives a number.
        if unsafe { SetConsoleOutputCP(page) } == 0 && page != before.0 {
            let cause = std::io::Error::last_os_error().to_string();
            bail!("cannot set the code page {page}: {}", if has_console() { &cause } else { "there is no console" });
        }
        Ok(before)
    }
}

impl Drop for Switched {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: it takes and gives a number.
        unsafe { SetConsoleOutputCP(self.0) };
    }
}
