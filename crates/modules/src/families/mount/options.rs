//! Whether the options of a mount are the wanted ones, given that the kernel hides some and respells others.

use brine_data::{Arguments, FromValue, Map, Result};
use brine_system::accounts;
use brine_system::settings::fstab::Entry;
use brine_system::settings::mounts::Mount;

use super::arguments::Options;
use crate::Reader;

/// They steer `mount` or its helpers, with or without a value, and the kernel never shows them.
const INVISIBLE: &str = "_netdev actimeo auto backup-volfile-servers bg bind comment credentials defaults \
    delay_connect direct-io-mode fg group intr loop noauto nobootwait nofail nointr nonempty nouser owner password \
    port rbind reconnect remount retry secretfile soft strictatime transform_symlinks user users \
    private rprivate shared rshared slave rslave";

/// Defaults, which the kernel shows only by the absence of their opposite.
const OPPOSITES: [(&str, &str); 8] = [
    ("exec", "noexec"),
    ("suid", "nosuid"),
    ("dev", "nodev"),
    ("async", "sync"),
    ("atime", "noatime"),
    ("diratime", "nodiratime"),
    ("acl", "noacl"),
    ("user_xattr", "nouser_xattr"),
];

#[derive(Arguments)]
pub(super) struct Comparison {
    /// Further options that the kernel does not show, so that their absence causes no remount.
    #[arg(default)]
    extra_mount_invisible_options: Options,
    /// The same for options that take a value, by their names.
    #[arg(default)]
    extra_mount_invisible_keys: Options,
    /// The same by type of file system, as in `{ramfs: [size]}`.
    #[arg(default)]
    extra_mount_ignore_fs_keys: Map,
    /// How the kernel spells options, as in `{tcp: proto=tcp}`.
    #[arg(default)]
    extra_mount_translate_options: Map,
    /// As `extra_mount_invisible_options`.
    #[arg(default)]
    hidden_opts: Options,
}

impl Comparison {
    /// The wanted options that `mount` lacks, and those that it still has from the `earlier` entry in the fstab.
    pub fn differences(&self, job: &Reader, mount: &Mount, wanted: &Entry, earlier: &[String]) -> Result<Vec<String>> {
        let shown = mount.all_options();
        let mut differences = Vec::new();
        for option in &wanted.options {
            if let Some(spelt) = self.as_shown(job, option, &wanted.fstype)?
                && !is_in_force(&spelt, &shown, &mount.fstype)
            {
                differences.push(option.clone());
            }
        }
        let is_lingering = |option: &&String| shown.contains(option) && !wanted.has_option(option);
        differences.extend(earlier.iter().filter(is_lingering).cloned());
        differences.sort();
        Ok(differences)
    }

    /// `None` for an option that cannot be seen.
    fn as_shown(&self, job: &Reader, option: &str, fstype: &str) -> Result<Option<String>> {
        if let Some(translated) = self.extra_mount_translate_options.get(option) {
            return Ok(Some(translated.to_string()));
        }
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        let ignored = Options::from_value(self.extra_mount_ignore_fs_keys.get(fstype).cloned().unwrap_or_default())?;
        let lists =
            [&self.extra_mount_invisible_options, &self.extra_mount_invisible_keys, &self.hidden_opts, &ignored];
        let mut invisible = lists.into_iter().flat_map(|list| &list.0).map(String::as_str).chain(INVISIBLE.split(' '));
        if invisible.any(|word| word == option || word == key) || key.to_lowercase().starts_with("x-") {
            return Ok(None);
        }
        let with_id = |id: Option<u32>| id.map_or(option.to_owned(), |id| format!("{key}={id}"));
        Ok(Some(match key {
            "size" if fstype == "ramfs" || value.ends_with('%') => return Ok(None),
            "tcp" | "udp" => format!("proto={key}"),
            "nfsvers" => format!("vers={value}"),
            "uid" => with_id(accounts::user_named(job.host(), value)?.map(|user| user.uid)),
            "gid" => with_id(accounts::group_named(job.host(), value)?.map(|group| group.gid)),
            _ => option.to_owned(),
        }))
    }
}

fn is_in_force(option: &str, shown: &[String], fstype: &str) -> bool {
    let Some((key, value)) = option.split_once('=') else {
        let has = |word: &str| shown.iter().any(|own| own == word);
        return has(option) || OPPOSITES.iter().any(|(default, opposite)| *default == option && !has(opposite));
    };
    match shown.iter().find_map(|own| own.strip_prefix(key)?.strip_prefix('=')) {
        // The kernel rounds a size up to whole pages.
        Some(current) if key == "size" => bytes(value)
            .zip(bytes(current))
            .is_some_and(|(wanted, current)| (wanted..wanted + 65536).contains(&current)),
        Some(current) if key == "vers" => current == value || current.starts_with(&format!("{value}.")),
        Some(current) => current.trim_start_matches('0') == value.trim_start_matches('0'),
        None => {
            fstype == "tmpfs" && matches!((key, value.trim_start_matches('0')), ("uid" | "gid", "") | ("mode", "1777"))
        }
    }
}

fn bytes(size: &str) -> Option<u128> {
    let size = size.to_lowercase();
    let unit = (1..).zip(['k', 'm', 'g', 't']).find_map(|(power, unit)| Some((power, size.strip_suffix(unit)?)));
    let (power, number) = unit.unwrap_or((0, &size));
    Some(u128::from(number.parse::<u64>().ok()?) * 1024_u128.pow(power))
}
