//! Who this process is, and access lists that keep everybody else out.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW,
    SDDL_REVISION_1, SE_FILE_OBJECT, SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    CheckTokenMembership, CreateWellKnownSid, DACL_SECURITY_INFORMATION, GetSecurityDescriptorControl,
    GetSecurityDescriptorDacl, GetSecurityDescriptorOwner, GetTokenInformation, OWNER_SECURITY_INFORMATION,
    PROTECTED_DACL_SECURITY_INFORMATION, PSECURITY_DESCRIPTOR, PSID, SE_DACL_PROTECTED, SECURITY_ATTRIBUTES,
    SECURITY_MAX_SID_SIZE, TOKEN_QUERY, TOKEN_USER, TokenUser, WinBuiltinAdministratorsSid,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::ffi;

const SYSTEM: &str = "S-1-5-18";
const ADMINISTRATORS: &str = "S-1-5-32-544";

/// Whether this process runs as the system, or as an administrator with elevated rights.
#[allow(unsafe_code)]
pub fn is_privileged() -> bool {
    let (mut group, mut size, mut is_member) = (ffi::room(SECURITY_MAX_SID_SIZE), SECURITY_MAX_SID_SIZE, 0);
    // SAFETY: `group` has room for any identifier.
    unsafe {
        CreateWellKnownSid(WinBuiltinAdministratorsSid, null_mut(), group.as_mut_ptr().cast(), &mut size) != 0
            && CheckTokenMembership(null_mut(), group.as_mut_ptr().cast(), &mut is_member) != 0
            && is_member != 0
    }
}

/// The security identifier of this process's user.
pub fn own_sid() -> Option<&'static str> {
    #[allow(unsafe_code)]
    fn look_up() -> io::Result<String> {
        const SIZE: u32 = 256;
        let (mut token, mut user, mut used) = (null_mut(), ffi::room(SIZE), 0);
        // SAFETY: the token is new and is closed once, and `user` is read only after it has been filled.
        unsafe {
            ffi::check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
            let token = OwnedHandle::from_raw_handle(token);
            ffi::check(GetTokenInformation(
                token.as_raw_handle(),
                TokenUser,
                user.as_mut_ptr().cast(),
                SIZE,
                &mut used,
            ))?;
            spelt((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid)
        }
    }
    static OWN: LazyLock<Option<String>> = LazyLock::new(|| look_up().ok());
    OWN.as_deref()
}

/// # Safety
/// `sid` must point to a security identifier.
#[allow(unsafe_code)]
unsafe fn spelt(sid: PSID) -> io::Result<String> {
    let mut start = null_mut();
    // SAFETY: the call allocates text that ends in a NUL, which is copied and then freed.
    unsafe {
        ffi::check(ConvertSidToStringSidW(sid, &mut start))?;
        let text = ffi::text_at(start);
        LocalFree(start.cast());
        Ok(text)
    }
}

/// An owner, an access list, or both.
pub struct Descriptor(PSECURITY_DESCRIPTOR);

#[allow(unsafe_code)]
impl Descriptor {
    /// For the system and administrators alone, whatever the folder above allows. A process that is neither adds its
    /// user. An administrator is not named, or programs without elevated rights would get in too.
    pub fn private() -> io::Result<Descriptor> {
        let own = own_sid().filter(|_| !is_privileged());
        let grants = [SYSTEM, ADMINISTRATORS].into_iter().chain(own).map(|sid| format!("(A;OICI;FA;;;{sid})"));
        let (text, mut made) = (ffi::wide(format!("D:P{}", grants.collect::<String>()))?, null_mut());
        // SAFETY: the text ends in a NUL, and what the call allocates is freed on drop.
        ffi::check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(text.as_ptr(), SDDL_REVISION_1, &mut made, null_mut())
        })?;
        Ok(Descriptor(made))
    }

    pub fn access_list_of(path: &Path) -> io::Result<Descriptor> {
        Descriptor::of(path, DACL_SECURITY_INFORMATION)
    }

    fn of(path: &Path, parts: u32) -> io::Result<Descriptor> {
        let (path, mut found) = (ffi::wide_path(path)?, null_mut());
        // SAFETY: the path ends in a NUL, and what the call allocates is freed on drop.
        ffi::status(unsafe {
            let (no_sid, no_list) = (null_mut(), null_mut());
            GetNamedSecurityInfoW(path.as_ptr(), SE_FILE_OBJECT, parts, no_sid, no_sid, no_list, no_list, &mut found)
        })?;
        Ok(Descriptor(found))
    }

    /// For a call that creates something. They point into `self`.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: self.0, bInheritHandle: 0 }
    }

    /// Whether the access list takes nothing over from the folder above.
    pub fn is_protected(&self) -> bool {
        let (mut control, mut revision) = (0, 0);
        // SAFETY: the descriptor is valid until drop.
        unsafe { GetSecurityDescriptorControl(self.0, &mut control, &mut revision) };
        control & SE_DACL_PROTECTED != 0
    }

    /// Gives this access list to a folder, and through it to all that inherits from it.
    pub fn impose(&self, folder: &Path) -> io::Result<()> {
        let (path, mut list, mut is_present, mut is_default) = (ffi::wide_path(folder)?, null_mut(), 0, 0);
        let parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
        // SAFETY: `list` points into the descriptor, which is valid until drop.
        unsafe {
            ffi::check(GetSecurityDescriptorDacl(self.0, &mut is_present, &mut list, &mut is_default))?;
            ffi::status(SetNamedSecurityInfoW(
                path.as_ptr(),
                SE_FILE_OBJECT,
                parts,
                null_mut(),
                null_mut(),
                list,
                null(),
            ))
        }
    }
}

impl Drop for Descriptor {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        // SAFETY: the system allocated it, and nothing else frees it.
        unsafe { LocalFree(self.0) };
    }
}

/// The owner of `path`, unless it is the system, the administrators or this process's user.
#[allow(unsafe_code)]
pub fn foreign_owner(path: &Path) -> io::Result<Option<String>> {
    let (descriptor, mut owner, mut is_default) = (Descriptor::of(path, OWNER_SECURITY_INFORMATION)?, null_mut(), 0);
    // SAFETY: `owner` is null or points into the descriptor, which outlives it.
    let owner = unsafe {
        ffi::check(GetSecurityDescriptorOwner(descriptor.0, &mut owner, &mut is_default))?;
        if owner.is_null() { "nobody".to_owned() } else { spelt(owner)? }
    };
    Ok(Some(owner).filter(|owner| ![Some(SYSTEM), Some(ADMINISTRATORS), own_sid()].contains(&Some(owner))))
}
