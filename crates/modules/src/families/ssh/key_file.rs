//! A file with a key on each line. The lines that are not edited keep their bytes.

use std::path::{Path, PathBuf};

use brine_data::{Result, bail};
use brine_system::accounts::{self, User};
use brine_system::fs::{self, Attributes};
use brine_system::{Foreseen, process};

use crate::{Reader, Writer};

pub(super) const SYSTEM_KNOWN_HOSTS: &str = "/etc/ssh/ssh_known_hosts";

#[derive(Default)]
pub(super) struct KeyFile {
    pub path: PathBuf,
    owner: Option<User>,
    exists: bool,
    lines: Vec<Vec<u8>>,
}

impl KeyFile {
    pub fn open(path: PathBuf, owner: Option<User>) -> Result<KeyFile> {
        let contents = fs::read_if_exists(&path)?;
        let lines = contents.iter().flat_map(|contents| contents.split_inclusive(|byte| *byte == b'\n'));
        let lines = lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line).to_vec()).collect();
        Ok(KeyFile { path, owner, exists: contents.is_some(), lines })
    }

    /// `config` is relative to the user's home, and may hold `%u` and `%h` as in `sshd_config`.
    pub fn of(user: User, config: &str) -> Result<KeyFile> {
        let mut expanded = String::new();
        let mut letters = config.chars();
        while let Some(letter) = letters.next() {
            match (letter == '%').then(|| letters.next()) {
                None | Some(Some('%')) => expanded.push(letter),
                Some(Some('u')) => expanded.push_str(&user.name),
                Some(Some('h')) => expanded.push_str(&user.home.to_string_lossy()),
                Some(_) => bail!("config may hold %u, %h and %%, but no other % sequence: {config}"),
            }
        }
        KeyFile::open(user.home.join(expanded), Some(user))
    }

    /// As [`KeyFile::of`]. For a user that an earlier state of a dry run would create, the file is empty.
    pub fn of_named(job: &Reader, name: &str, config: &str) -> Result<KeyFile> {
        match accounts::user_named(job.host(), name)? {
            Some(user) => KeyFile::of(user, config),
            None if job.host().foresees(&Foreseen::User(name.to_owned())) => {
                Ok(KeyFile { path: Path::new(&format!("~{name}")).join(config), ..KeyFile::default() })
            }
            None => bail!("the user '{name}' does not exist"),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.lines.iter().map(|line| String::from_utf8_lossy(line).into_owned())
    }

    pub fn push(&mut self, line: String) {
        self.lines.push(line.into_bytes());
    }

    /// Whether any line was removed.
    pub fn remove(&mut self, is_unwanted: impl Fn(&str) -> bool) -> bool {
        let count = self.lines.len();
        self.lines.retain(|line| !is_unwanted(&String::from_utf8_lossy(line)));
        self.lines.len() < count
    }

    pub fn replace(&mut self, is_outdated: impl Fn(&str) -> bool, new: &str) {
        for line in self.lines.iter_mut().filter(|line| is_outdated(&String::from_utf8_lossy(line))) {
            *line = new.as_bytes().to_vec();
        }
    }

    /// Making a missing home is left to `user.present`, which knows what belongs in it.
    pub fn check_home(&self, job: &Reader) -> Result<()> {
        let Some(User { name, home, .. }) = &self.owner else { return Ok(()) };
        if self.path.starts_with(home) && !home.is_dir() && !job.host().foresees(&Foreseen::Directory(home.clone())) {
            bail!("{}, the home directory of {name}, does not exist", home.display());
        }
        Ok(())
    }

    pub fn save(&self, job: &Writer) -> Result<()> {
        let contents: Vec<u8> = self.lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect();
        if self.exists {
            return fs::replace(job.permit(), &self.path, &contents, Attributes::default());
        }
        self.check_home(job)?;
        let (uid, gid) = self.owner.as_ref().map(|user| (user.uid, user.gid)).unzip();
        if let Some(folder) = self.path.parent().filter(|folder| !folder.is_dir()) {
            fs::create_dirs(job.permit(), folder.parent().unwrap_or(folder), Attributes::default())?;
            fs::create_dirs(job.permit(), folder, Attributes { uid, gid, mode: uid.and(Some(0o700)) })?;
            // Under SELinux, sshd reads only a directory with the right label.
            if process::which("restorecon").is_some() {
                process::Command::new("restorecon").arg("--").arg(folder).run(job.permit())?;
            }
        }
        let mode = if self.path == Path::new(SYSTEM_KNOWN_HOSTS) { 0o644 } else { 0o600 };
        fs::replace(job.permit(), &self.path, &contents, Attributes { uid, gid, mode: Some(mode) })
    }
}
