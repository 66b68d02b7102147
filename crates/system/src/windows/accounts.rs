//! Windows has no numbered users and groups. The only account that brine knows there is its own.

use brine_data::Result;
use windows_sys::Win32::System::WindowsProgramming::GetUserNameW;

use super::ffi;
use crate::accounts::{Group, User};
use crate::{Host, not_on_windows};

/// Stands for this process's user wherever Unix has a user id.
pub const OWN_ID: u32 = 0;

pub fn user_named(host: &Host, name: &str) -> Result<Option<User>> {
    match user_with_id(host, OWN_ID)? {
        Some(own) if own.name.eq_ignore_ascii_case(name) => Ok(Some(own)),
        _ => Err(not_on_windows(format_args!("looking up the user '{name}'"))),
    }
}

pub fn user_with_id(_host: &Host, uid: u32) -> Result<Option<User>> {
    Ok((uid == OWN_ID).then(|| User {
        name: current_user_name(),
        uid,
        gid: uid,
        passwd: String::new(),
        gecos: String::new(),
        home: std::env::home_dir().unwrap_or_default(),
        shell: crate::process::default_shell().into(),
    }))
}

pub fn group_named(_host: &Host, name: &str) -> Result<Option<Group>> {
    Err(not_on_windows(format_args!("looking up the group '{name}'")))
}

pub fn group_with_id(_host: &Host, _gid: u32) -> Result<Option<Group>> {
    Ok(None)
}

pub fn group_ids(_user: &User) -> Result<Vec<u32>> {
    Ok(Vec::new())
}

#[allow(unsafe_code)]
pub fn current_user_name() -> String {
    let mut name = [0; 257];
    // SAFETY: the call writes no more units than it is told there are.
    unsafe { GetUserNameW(name.as_mut_ptr(), &mut (name.len() as u32)) };
    ffi::text(&name)
}

pub mod pam {
    use brine_data::Result;

    pub const HELPER_COMMAND: &str = "pam-helper";

    pub fn admits(_service: &str, _user: &str, _from: &str, _password: Option<&str>) -> Result<bool> {
        serve().map(|()| false)
    }

    pub fn serve() -> Result<()> {
        Err(crate::not_on_windows("PAM"))
    }
}
