//! What of the built-in modules Windows has, and the arguments that mean something only there.

use brine_data::args::ParamKind;
use brine_data::{FromValue, Result, Value};
use brine_system::{WINDOWS, not_on_windows};

/// Any other module is refused there, so that a new one is not offered before it has been tried.
const MODULES_ON_WINDOWS: &str = "archive beacon beacons cache cmd config cp defaults environ event file grains hashutil \
    http ini jinja key log match mine minion module netaddress network pillar publish random reg salt saltutil schedule \
    sdb service slsutil state stateconf sys test";

/// The functions and states of those modules that need Unix.
const NOT_ON_WINDOWS: &str = "archive.cmd_unzip archive.cmd_zip archive.gunzip archive.gzip archive.tar \
    cmd.run_chroot cmd.shells file.chattr file.check_perms file.chgrp file.chown file.get_devmm \
    file.get_gid file.get_group file.get_mode file.get_selinux_context file.get_uid file.get_user file.gid_to_group file.grep \
    file.group_to_gid file.lchown file.lsattr file.mknod file.restorecon file.sed file.sed_contains \
    file.set_mode file.set_selinux_context \
    file.statvfs file.uid_to_user file.user_to_uid network.active_tcp network.arp network.dig \
    network.get_route network.ip_neighs network.ip_neighs6 network.mod_hostname network.netstat network.ping network.routes \
    service.get_static service.mask service.masked service.offline service.show service.systemctl_reload \
    service.unmask service.unmasked";

pub(crate) fn has_module(name: &str) -> bool {
    !WINDOWS || MODULES_ON_WINDOWS.split(' ').any(|known| known == name)
}

/// For the full name of a function or state whose module this system has.
pub(crate) fn has(name: &str) -> bool {
    !WINDOWS || NOT_ON_WINDOWS.split(' ').all(|lacking| lacking != name)
}

/// Fails on Windows if any of these arguments, each with whether it was given, was.
pub(crate) fn refuse_on_windows<const N: usize>(arguments: [(&str, bool); N]) -> Result<()> {
    match arguments.into_iter().find(|(_, is_given)| WINDOWS && *is_given) {
        Some((name, _)) => Err(not_on_windows(format_args!("the argument '{name}'"))),
        None => Ok(()),
    }
}

/// An argument that counts on Windows. Elsewhere it is not even read, as in Salt.
#[derive(Clone)]
pub(crate) struct OnWindows<T>(pub Option<T>);

impl<T: FromValue> FromValue for OnWindows<T> {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Self> {
        let is_set = WINDOWS && value.is_truthy();
        Ok(OnWindows(is_set.then(|| T::from_value(value)).transpose()?))
    }

    fn when_absent() -> Option<Self> {
        Some(OnWindows(None))
    }
}

/// An argument about owners and access lists. On Unix it has no effect, and on Windows only Salt's default passes.
#[derive(Clone, Copy)]
pub(crate) struct AccessRight<const DEFAULT: bool = false>;

impl<const DEFAULT: bool> FromValue for AccessRight<DEFAULT> {
    const PARAM_KIND: ParamKind = ParamKind::NoEffect;

    fn from_value(value: Value) -> Result<Self> {
        if WINDOWS && !value.is_null() && bool::from_value(value)? != DEFAULT {
            return Err(not_on_windows("setting owners and access lists").with_hint("run icacls with cmd.run"));
        }
        Ok(AccessRight)
    }

    fn when_absent() -> Option<Self> {
        Some(AccessRight)
    }
}

/// Salt's arguments for the owner and the access list of a file or a registry key.
#[derive(brine_data::Arguments)]
pub(crate) struct AccessRights {
    _win_owner: AccessRight,
    _win_perms: AccessRight,
    _win_deny_perms: AccessRight,
    _win_inheritance: AccessRight<true>,
    _win_perms_reset: AccessRight,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry;

    #[test]
    fn the_lists_name_only_what_exists() {
        for name in MODULES_ON_WINDOWS.split(' ') {
            assert!(registry::modules_on_any_system().any(|module| module.name == name), "{name}");
        }
        for name in NOT_ON_WINDOWS.split(' ') {
            assert!(registry::function(name).is_some() || registry::state(name).is_some(), "{name}");
        }
    }
}
