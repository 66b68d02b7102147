//! Writing the entries of an archive. Each file appears whole or not at all.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use brine_data::{Context, Result};
use brine_system::fs::{self, Attributes, Links, Node, Replacing};
use brine_system::{accounts, portable};

use super::contents::{self, Contents};
use super::members::{Archive, Details, Kind, Member};
use crate::Writer;

/// The kernel's limit for the target of a link.
const LONGEST_TARGET: u64 = 4096;

pub(super) struct Unpacking<'a> {
    pub root: &'a Path,
    pub contents: &'a Contents,
    pub keep_modes: bool,
    /// Only root can.
    pub keep_owners: bool,
    pub excluded: &'a [String],
}

/// What is put off until all files are written.
#[derive(Default)]
struct Deferred {
    /// So that nothing is written through them.
    links: Vec<(PathBuf, PathBuf, Attributes)>,
    /// Because their modes may forbid filling them.
    directories: Vec<(PathBuf, Attributes, Option<u64>)>,
}

impl Unpacking<'_> {
    /// Gives the names of the entries that it has written.
    pub fn run(&self, job: &Writer, archive: &Archive) -> Result<Vec<String>> {
        self.contents.placed()?;
        fs::create_dirs(job.permit(), self.root, Attributes::default())?;
        let (mut names, mut deferred) = (Vec::new(), Deferred::default());
        archive.visit(&mut |member, details| {
            let name = contents::stripped(&member.name, self.contents.strip);
            if let Some(name) = name.filter(|_| !self.excluded.contains(&member.name)) {
                self.write(job, self.root.join(contents::relative(name)?), &member, details, &mut deferred)?;
                names.push(member.name);
            }
            Ok(())
        })?;
        for (path, attributes, modified) in deferred.directories.iter().rev() {
            fs::set_attributes(job.permit(), path, *attributes, Links::followed_if(path == self.root))?;
            set_time(job, path, modified.filter(|_| !path.is_symlink()))?;
        }
        for (path, target, owner) in &deferred.links {
            contents::confine(self.root, path)?;
            fs::symlink(job.permit(), target, path, *owner)?;
        }
        Ok(names)
    }

    fn write(
        &self,
        job: &Writer,
        path: PathBuf,
        member: &Member,
        details: Details<'_>,
        deferred: &mut Deferred,
    ) -> Result<()> {
        contents::confine(self.root, &path)?;
        fs::create_dirs(job.permit(), path.parent().unwrap_or(&path), Attributes::default())?;
        let attributes = self.attributes(job, &details)?;
        let node = match &member.kind {
            Kind::File => {
                let how = Replacing { attributes, links: Links::Keep, keep_hard_links: false };
                fs::replace_with(job.permit(), &path, how, |file| io::copy(details.contents, file).map(drop))?;
                return set_time(job, &path, details.modified);
            }
            Kind::Directory => {
                let private = attributes.mode.map(|mode| mode | 0o700);
                fs::create_dirs(job.permit(), &path, Attributes { mode: private, ..Attributes::default() })?;
                deferred.directories.push((path, attributes, details.modified));
                return Ok(());
            }
            Kind::Link => {
                let mut target = Vec::new();
                details.contents.take(LONGEST_TARGET).read_to_end(&mut target).context(|| "cannot read the archive")?;
                deferred.links.push((path, portable::path_from_bytes(target), attributes));
                return Ok(());
            }
            Kind::HardLink(original) => {
                let original = self.root.join(self.contents.original(original)?);
                contents::confine(self.root, &fs::resolve(&original)?)?;
                return fs::hard_link(job.permit(), &original, &path);
            }
            Kind::Fifo => Node::Fifo,
            Kind::Character(major, minor) => Node::Character(*major, *minor),
            Kind::Block(major, minor) => Node::Block(*major, *minor),
        };
        if !path.is_dir() {
            fs::remove(job.permit(), &path)?;
        }
        fs::make_node(job.permit(), &path, node, attributes)
    }

    /// As with `tar`, an account's name counts before its number.
    fn attributes(&self, job: &Writer, details: &Details<'_>) -> Result<Attributes> {
        let mode = details.mode.filter(|_| self.keep_modes).map(|mode| mode & 0o7777);
        let Some([(user, uid), (group, gid)]) = details.owner.as_ref().filter(|_| self.keep_owners) else {
            return Ok(Attributes { mode, ..Attributes::default() });
        };
        let uid = accounts::user_named(job.host(), user)?.map_or(*uid, |user| user.uid);
        let gid = accounts::group_named(job.host(), group)?.map_or(*gid, |group| group.gid);
        Ok(Attributes { uid: Some(uid), gid: Some(gid), mode })
    }
}

fn set_time(job: &Writer, path: &Path, modified: Option<u64>) -> Result<()> {
    let time = modified.map(|seconds| seconds as f64);
    if time.is_some() { fs::set_times(job.permit(), path, time, time) } else { Ok(()) }
}
