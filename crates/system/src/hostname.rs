//! The host's own name.

use std::ffi::{CStr, CString};

/// The name as the kernel has it, found without asking DNS.
pub fn short() -> String {
    nix::unistd::gethostname().map_or_else(|_| "localhost".to_owned(), |name| name.to_string_lossy().into_owned())
}

/// The name with its domain, if the resolver knows one. This may wait for DNS.
pub fn qualified() -> String {
    let name = short();
    if name.contains('.') {
        return name;
    }
    canonical(&name).filter(|full| full.contains('.') && !full.starts_with("localhost")).unwrap_or(name)
}

// The standard library resolves names but does not report the canonical one.
#[allow(unsafe_code)]
fn canonical(name: &str) -> Option<String> {
    let name = CString::new(name).ok()?;
    // SAFETY: all-zero hints are valid; the result is read only after success, and freed once, after its last use.
    unsafe {
        let hints = libc::addrinfo { ai_flags: libc::AI_CANONNAME, ..std::mem::zeroed() };
        let mut found = std::ptr::null_mut();
        if libc::getaddrinfo(name.as_ptr(), std::ptr::null(), &hints, &mut found) != 0 {
            return None;
        }
        let text = (*found).ai_canonname;
        let canonical = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
        libc::freeaddrinfo(found);
        canonical
    }
}
