//! `file.recurse`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use brine_data::args::{self, NoEffect, OneOrMany, Strictness};
use brine_data::{Args, Arguments, ErrorKind, Map, Result, Value, bail, map};
use brine_state::{Outcome, Verdict};
use brine_system::Foreseen;
use brine_system::fs::{self, Links};
use brine_system::{not_on_windows, portable};
use foldhash::fast::RandomState;

use super::clean::Keep;
use super::directory;
use super::managed::{self, Origin, Template};
use super::symlink::Link;
use crate::families::file::paths::{self, Patterns};
use crate::families::file::regular::{Found, RegularFile};
use crate::families::file::selinux::WantedLabel;
use crate::families::file::wanted::{Mode, ModeChoice, Wanted};
use crate::platform::AccessRights;
use crate::sources::{Fetching, Source, Sources};
use crate::{Change, Plan, Reader, Writer, state};

/// Which files of the tree go where.
#[derive(Arguments)]
struct Selection {
    name: String,
    /// A `salt://` directory, or a list of which the first that exists is used.
    source: Sources,
    /// Only these paths: globs, or regular expressions after `E@`.
    include_pat: OneOrMany<String>,
    /// Paths that are neither copied nor cleaned.
    exclude_pat: OneOrMany<String>,
    /// How many levels of subdirectories to copy.
    maxdepth: Option<usize>,
    #[arg(default)]
    include_empty: bool,
    /// Copy links as links.
    #[arg(default)]
    keep_symlinks: bool,
    /// Use all of the sources. Where they have the same path, the earlier wins.
    #[arg(default)]
    merge: bool,
}

#[derive(Arguments)]
struct Recurse {
    #[arg(flatten)]
    selection: Selection,
    /// Remove what is neither in the source nor managed by a required state.
    #[arg(default)]
    clean: bool,
    user: Option<Value>,
    group: Option<Value>,
    dir_mode: Option<Mode>,
    /// In octal, or `keep` for each source's mode.
    #[arg(default)]
    file_mode: ModeChoice,
    /// For the directories made on the way to a link.
    sym_mode: Option<Mode>,
    template: Option<String>,
    context: Option<Map>,
    defaults: Option<Map>,
    /// If false, existing files keep their contents.
    #[arg(default = true)]
    replace: bool,
    /// `minion` keeps copies of the old files under `cachedir`.
    backup: Option<String>,
    /// Let links replace files and directories.
    #[arg(default)]
    force_symlinks: bool,
    #[arg(default = true)]
    show_changes: bool,
    /// If false, links where files belong are replaced.
    #[arg(default = true)]
    follow_symlinks: bool,
    /// If false, only files that exist are updated.
    #[arg(default = true)]
    create: bool,
    /// Refused: give `file_mode` and `dir_mode`.
    mode: Option<Value>,
    /// An older name of `user`.
    owner: Option<Value>,
    _keep_source: NoEffect,
    _makedirs: NoEffect,
    /// Parts of each file's SELinux label: `seuser`, `serole`, `setype` and `serange`.
    #[arg(default)]
    selinux: WantedLabel,
    #[arg(flatten)]
    _rights: AccessRights,
}

#[derive(Default)]
struct Layout {
    directories: BTreeSet<PathBuf>,
    files: BTreeMap<PathBuf, Source>,
    links: BTreeMap<PathBuf, PathBuf>,
    /// The files and links again: comparing long paths in order is slow.
    leaves: HashSet<PathBuf, RandomState>,
}

/// Copies a directory of the tree, keeping each file as `file.managed` would.
#[state(lenient)]
fn recurse(job: &Reader, #[arg(flatten)] state: Recurse) -> Result<Plan> {
    if state.mode.is_some() {
        bail!("file.recurse has no 'mode': give 'file_mode' and 'dir_mode'");
    }
    let root = paths::entry(job, &state.selection.name)?;
    if root.exists() && !root.is_dir() {
        bail!("{} exists and is not a directory", root.display());
    }
    let layout = state.selection.layout(job, &root)?;
    let wanted = Wanted::new(job, state.user.clone().or(state.owner.clone()), state.group.clone(), state.dir_mode)?;
    let mut work = Work { root, wanted, steps: Vec::new(), strays: Vec::new(), obstacles: Vec::new() };
    if state.clean {
        work.find_strays(job, &state, &layout)?;
    }
    for path in layout.directories {
        let plan = match work.is_cleared(&path) {
            true => Ok(directory::create(job, path.clone(), work.wanted.clone(), true)),
            false => directory::plain(job, &path, &work.wanted),
        };
        work.add(path, plan)?;
    }
    let template = Template::new(state.template.clone(), state.defaults.clone(), state.context.clone());
    for (path, source) in layout.files {
        let plan = work.plan_file(job, &state, template.as_ref(), &path, source);
        work.add(path, plan)?;
    }
    for (path, target) in layout.links {
        let (wanted, force) = (work.wanted.with_mode(state.sym_mode), state.force_symlinks);
        let link = Link { path: path.clone(), target, wanted, force, makedirs: true, ..Link::default() };
        let plan = link.plan(job, fs::status(&path, Links::Keep)?);
        work.add(path, plan)?;
    }
    Ok(work.plan())
}

/// The paths that the `file.recurse` with this low data manages.
pub(super) fn paths_managed_by(job: &Reader, low: &Map) -> Result<Vec<PathBuf>> {
    let selection: Selection = args::bind(Args::named(low.clone()), Strictness::Warn, &drop)?;
    Ok(selection.layout(job, &paths::entry(job, &selection.name)?)?.paths().cloned().collect())
}

impl Selection {
    fn layout(&self, job: &Reader, root: &Path) -> Result<Layout> {
        let (mut layout, mut found) = (Layout::default(), false);
        for address in self.source.addresses() {
            let Source::Tree { environment, path } = Source::parse(job, address, None)? else {
                bail!("the source of file.recurse must be a salt:// directory");
            };
            found |= self.add_source(job, &mut layout, root, &environment, &path)?;
            if found && !self.merge {
                break;
            }
        }
        if !found {
            bail!("no source directory exists: {}", self.source.addresses().collect::<Vec<_>>().join(", "));
        }
        Ok(layout)
    }

    /// Says whether the tree has `folder`.
    fn add_source(
        &self,
        job: &Reader,
        layout: &mut Layout,
        root: &Path,
        environment: &str,
        folder: &str,
    ) -> Result<bool> {
        let listing = job.files().list(environment, folder)?;
        let (included, excluded) = (Patterns::new(&self.include_pat)?, Patterns::new(&self.exclude_pat)?);
        let links = if self.keep_symlinks { &listing.links[..] } else { &[] };
        let destination = |layout: &Layout, path: &str| -> Result<Option<PathBuf>> {
            let Some(relative) = Path::new(path).strip_prefix(folder).ok().and_then(Path::to_str) else {
                return Ok(None);
            };
            let within = !relative.is_empty() && !relative.split('/').any(|part| part == "..");
            let shallow = self.maxdepth.is_none_or(|depth| relative.matches('/').count() <= depth);
            let below_link = links.iter().any(|(link, _)| link != path && Path::new(path).starts_with(link));
            let chosen = within && shallow && !below_link && included.admits(relative, &excluded)?;
            if chosen && !relative.split('/').all(portable::is_plain_name) {
                return Err(not_on_windows(format_args!("the name of salt://{path}")));
            }
            Ok(Some(root.join(relative)).filter(|destination| chosen && !layout.is_taken(destination)))
        };
        for (path, target) in links {
            if let Some(destination) = destination(layout, path)? {
                layout.leaves.insert(destination.clone());
                layout.links.insert(destination, target.into());
            }
        }
        for path in &listing.files {
            if let Some(destination) = destination(layout, path)? {
                layout.directories.extend(destination.parent().map(Path::to_owned));
                layout.leaves.insert(destination.clone());
                layout.files.insert(destination, Source::Tree { environment: environment.into(), path: path.clone() });
            }
        }
        for path in listing.folders.iter().filter(|_| self.include_empty) {
            layout.directories.extend(destination(layout, path)?);
        }
        Ok(folder.is_empty() || listing.folders.iter().any(|listed| listed == folder))
    }
}

impl Layout {
    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.directories.iter().chain(self.files.keys()).chain(self.links.keys())
    }

    /// Whether `path` is spoken for already: as a directory, or by a file or link at or above it.
    fn is_taken(&self, path: &Path) -> bool {
        let next_directory = self.directories.range(path.to_owned()..).next();
        next_directory.is_some_and(|directory| directory.starts_with(path))
            || path.ancestors().any(|above| self.leaves.contains(above))
    }
}

struct Work {
    root: PathBuf,
    /// With the mode of directories.
    wanted: Wanted,
    steps: Vec<(PathBuf, Change)>,
    strays: Vec<PathBuf>,
    /// Files where directories belong and the reverse, which `clean` removes first.
    obstacles: Vec<PathBuf>,
}

impl Work {
    fn find_strays(&mut self, job: &Reader, state: &Recurse, layout: &Layout) -> Result<()> {
        let mut keep = Keep::required(job, &self.root)?;
        layout.paths().for_each(|path| keep.add(path));
        let needed = layout.directories.iter().flat_map(|directory| directory.ancestors());
        let needed: BTreeSet<&Path> = needed.filter(|directory| directory.starts_with(&self.root)).collect();
        self.obstacles.extend(needed.into_iter().filter(|path| path.exists() && !path.is_dir()).map(Path::to_owned));
        self.obstacles.extend(layout.files.keys().filter(|path| state.replace && path.is_dir()).cloned());
        let strays = keep.strays(&self.root, &Patterns::new(&state.selection.exclude_pat)?)?;
        // What a link replaces goes with it, and afterwards such a path would lead through the link.
        let below_link = |stray: &Path| stray.ancestors().any(|above| layout.links.contains_key(above));
        self.strays = strays.into_iter().filter(|stray| !self.is_cleared(stray) && !below_link(stray)).collect();
        Ok(())
    }

    fn is_cleared(&self, path: &Path) -> bool {
        self.obstacles.iter().any(|obstacle| path.starts_with(obstacle))
    }

    fn plan_file(
        &self,
        job: &Reader,
        state: &Recurse,
        template: Option<&Template>,
        path: &Path,
        source: Source,
    ) -> Result<Plan> {
        let links = Links::followed_if(state.follow_symlinks);
        let found = if self.is_cleared(path) { Found::Nothing } else { Found::at(path, links)? };
        if !state.create && !found.exists() {
            return Ok(Plan::unchanged(""));
        }
        let mut file = RegularFile {
            path: path.to_owned(),
            wanted: self.wanted.with_mode(state.file_mode.given()),
            links,
            makedirs: true,
            dir_mode: state.dir_mode,
            backup: state.backup.clone().filter(|backup| !backup.is_empty()),
            hide_changes: !state.show_changes,
            label: state.selinux.clone(),
            ..RegularFile::default()
        };
        if let Source::Tree { environment, .. } = &source
            && (state.replace || !found.exists())
        {
            let address = format!("{source}?saltenv={environment}");
            let origin = Origin { source, address, fetching: Fetching::default() };
            managed::fill(job, &mut file, origin, template, state.file_mode)?;
        }
        file.plan(job, found)
    }

    /// One file that cannot be planned, such as a broken template, keeps the directory from being half updated.
    fn add(&mut self, path: PathBuf, plan: Result<Plan>) -> Result<()> {
        if let Plan::Change(change) = plan.map_err(|error| error.within(path.display()))? {
            self.steps.push((path, change));
        }
        Ok(())
    }

    fn plan(mut self) -> Plan {
        if self.steps.is_empty() && self.strays.is_empty() && self.root.is_dir() {
            return Plan::unchanged(format!("Directory {} is in the correct state", self.root.display()));
        }
        let (mut forecast, mut foreseen) = (Map::new(), vec![Foreseen::Directory(self.root.clone())]);
        for (path, change) in &mut self.steps {
            forecast
                .extend(Some((&*path, std::mem::take(&mut change.changes))).filter(|(_, changes)| !changes.is_empty()));
            foreseen.append(&mut change.foreseen);
        }
        let mut comment = format!("Directory {} would be updated", self.root.display());
        comment.extend(self.strays.iter().map(|stray| format!("\n{} would be removed", stray.display())));
        foreseen.into_iter().fold(Plan::change(comment, forecast, |job| self.apply(job)), Plan::foreseeing)
    }

    fn apply(self, job: &Writer) -> Result<Outcome> {
        let (mut changes, mut faults) = (Map::new(), Vec::new());
        let created = !self.root.is_dir();
        fs::create_dirs(job.permit(), &self.root, self.wanted.attributes()?)?;
        for obstacle in &self.obstacles {
            fs::remove(job.permit(), obstacle)?;
        }
        for (path, step) in self.steps.into_iter().filter(|(path, _)| !(created && *path == self.root)) {
            match (step.apply)(job) {
                Ok(outcome) => drop(changes.insert(path, outcome.changes)),
                Err(error) if error.kind() == ErrorKind::Superseded => return Err(error),
                Err(error) => faults.push(error.to_string()),
            }
        }
        if !faults.is_empty() {
            return Ok(Outcome::new(Verdict::Failed, faults.join("\n"), changes));
        }
        for stray in &self.strays {
            fs::remove(job.permit(), stray)?;
        }
        if !self.strays.is_empty() {
            changes.extend(map! { "removed" => self.strays });
        }
        Ok(Outcome::changed(format!("Directory {} updated", self.root.display()), changes))
    }
}
