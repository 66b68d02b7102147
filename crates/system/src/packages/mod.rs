//! Package managers, behind one interface.

pub mod advisories;
mod apt;
mod dnf;
mod dpkg;
pub mod groups;
mod pacman;
pub mod repos;
mod rpm;
mod tool;
mod verify;
pub mod version;
mod zypper;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_data::{ErrorKind, Map, Result, Value, error};

pub use apt::{add_ppa, autoremove, records, unneeded};
pub use dnf::add_copr;
pub use dpkg::{selections, set_selections};
pub use rpm::{attributes, label as rpm_label};
pub use verify::altered_files;
pub use zypper::{import_key as import_zypper_key, rehearse_upgrade};

use crate::process::which;
use crate::{Host, Permit, fs};
use version::Scheme;

/// Versions by package, oldest first. Only RPM holds several at once. A package of a foreign architecture has that
/// in its name, as `libc6:i386` or `glibc.i686`.
pub type Versions = BTreeMap<String, Vec<String>>;

#[derive(Debug, Default)]
pub struct Database {
    pub installed: Versions,
    /// Removed, with their configuration files still there.
    pub residual: Versions,
    /// Installed, and selected for purging.
    pub doomed: Versions,
}

/// What the repositories have of one package.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// The version that an installation would pick.
    pub candidate: Option<String>,
    /// Newest first.
    pub versions: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Target {
    Named { name: String, version: Option<String> },
    File(PathBuf),
}

/// Each manager takes from these what it has a use for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub from_repos: Vec<String>,
    pub enable_repos: Vec<String>,
    pub disable_repos: Vec<String>,
    pub disable_excludes: Option<String>,
    pub settings: Vec<String>,
    pub skip_verify: bool,
    pub recommends: Option<bool>,
    pub only_upgrade: bool,
    pub download_only: bool,
    pub force: bool,
    pub new_config_files: bool,
    pub allow_downgrades: bool,
    /// Upgrades may add and remove packages.
    pub full_upgrade: bool,
    /// Package lists younger than this are not fetched again.
    pub fresh_for: Duration,
    /// Fetching the package lists fails if any repository cannot be reached.
    pub every_repo_needed: bool,
    pub env: Vec<(String, String)>,
    /// Patterns of packages to leave out.
    pub excluded: Vec<String>,
    pub only_security: bool,
    /// An upgrade takes only what these advisories name.
    pub advisories: Vec<String>,
    /// An upgrade goes no further than to the versions that fix something.
    pub minimal: bool,
    /// Whether an upgrade replaces obsolete packages.
    pub obsoletes: Option<bool>,
    pub keep_vendors: bool,
    pub branch: Option<String>,
    pub cache_only: bool,
    /// The attributes that a report of changes gives in place of bare versions.
    pub reported_attributes: Vec<String>,
    pub fetching: Fetching,
}

/// How package lists are fetched.
#[derive(Clone, Debug, Default)]
pub struct Fetching {
    /// By default all.
    pub repositories: Vec<String>,
    pub only_if_outdated: bool,
    /// Marks the lists as outdated, and leaves fetching to the next command.
    pub only_expire: bool,
    pub import_keys: bool,
    pub timeout: Option<Duration>,
}

/// How the targets of an installation stand to what is installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Move {
    Install,
    Downgrade,
    Reinstall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Remove,
    /// Configuration files go too.
    Purge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Apt,
    Dnf,
    Zypper,
    Pacman,
}

pub trait Manager: Send + Sync {
    fn kind(&self) -> Kind;
    /// Read once, and again only when it may have changed.
    fn database(&self, host: &Host) -> Result<Arc<Database>>;
    /// `name` as the database spells it, without a native architecture.
    fn normalize(&self, host: &Host, name: &str) -> Result<String>;
    /// Whether an installed package stands in for `name`.
    fn is_provided(&self, host: &Host, name: &str) -> Result<bool>;
    /// From the package lists as they are. Unknown names are left out.
    fn offers(&self, names: &[String], options: &Options) -> Result<BTreeMap<String, Offer>>;
    /// The new version of each package that an upgrade would change.
    fn upgrades(&self, options: &Options) -> Result<BTreeMap<String, String>>;
    fn holds(&self, host: &Host) -> Result<BTreeSet<String>>;
    /// The name and version of a package file.
    fn inspect(&self, file: &Path) -> Result<(String, String)>;
    /// Details of an installed package, under Salt's keys.
    fn describe(&self, name: &str) -> Result<Map>;
    fn files(&self, name: &str) -> Result<Vec<String>>;
    fn owner(&self, path: &str) -> Result<Option<String>>;

    /// Fetches the package lists, and returns Salt's report of that.
    fn refresh(&self, permit: &Permit, options: &Options) -> Result<Value>;
    fn install(&self, permit: &Permit, step: Move, targets: &[Target], options: &Options) -> Result<()>;
    fn remove(&self, permit: &Permit, removal: Removal, targets: &[Target], options: &Options) -> Result<()>;
    /// Upgrades everything.
    fn upgrade(&self, permit: &Permit, options: &Options) -> Result<()>;
    fn set_held(&self, permit: &Permit, names: &[String], held: bool) -> Result<()>;
}

impl Kind {
    /// The kind that an `os_family` grain stands for, or else the one that is installed.
    pub fn of(os_family: &str) -> Result<Kind> {
        let tools = [
            ("apt-get", Kind::Apt),
            ("zypper", Kind::Zypper),
            ("dnf", Kind::Dnf),
            ("yum", Kind::Dnf),
            ("pacman", Kind::Pacman),
        ];
        let kind = match os_family {
            "Debian" => Some(Kind::Apt),
            "RedHat" => Some(Kind::Dnf),
            "Suse" => Some(Kind::Zypper),
            "Arch" => Some(Kind::Pacman),
            _ => tools.into_iter().find(|(tool, _)| which(tool).is_some()).map(|(_, kind)| kind),
        };
        kind.ok_or_else(|| {
            error!("this host has none of the package managers that brine knows: apt, dnf, yum, zypper and pacman")
                .of_kind(ErrorKind::Unavailable)
        })
    }

    pub fn manager(self) -> &'static dyn Manager {
        match self {
            Kind::Apt => &apt::Apt,
            Kind::Dnf => &dnf::Dnf,
            Kind::Zypper => &zypper::Zypper,
            Kind::Pacman => &pacman::Pacman,
        }
    }

    /// The package files that the manager has fetched and kept.
    pub fn downloads(self) -> Result<Vec<fs::Entry>> {
        let (folders, endings): (&[&str], &[&str]) = match self {
            Kind::Apt => (&["/var/cache/apt/archives"], &[".deb"]),
            Kind::Dnf => (&["/var/cache/dnf", "/var/cache/libdnf5", "/var/cache/yum"], &[".rpm"]),
            Kind::Zypper => (&["/var/cache/zypp/packages"], &[".rpm"]),
            Kind::Pacman => (&["/var/cache/pacman/pkg"], &[".pkg.tar", ".zst", ".xz", ".gz"]),
        };
        let mut found = Vec::new();
        for folder in folders.iter().map(Path::new).filter(|folder| folder.is_dir()) {
            found.extend(fs::walk(folder, None)?);
        }
        let is_package =
            |path: &str| endings.iter().any(|ending| path.ends_with(ending)) && !path.contains("/partial/");
        found.retain(|entry| entry.status.is_file() && is_package(&entry.path.to_string_lossy()));
        Ok(found)
    }

    pub fn has_rpm(self) -> bool {
        matches!(self, Kind::Dnf | Kind::Zypper)
    }

    pub fn scheme(self) -> Scheme {
        if self == Kind::Apt { Scheme::Debian } else { Scheme::Rpm }
    }
}
