//! Listing, making and unpacking archives.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, error, glob};
use brine_system::fs::{self, Links, Replacing};
use brine_system::process::Command;

use super::contents::Contents;
use super::members::{Archive, Format, Member};
use super::unpack::Unpacking;
use crate::families::cmd::{CommaList, as_user, split_words};
use crate::families::file::paths;
use crate::sources::{self, Download, Source, Verification};
use crate::{Reader, Writer, function};

/// How many names to give at most.
#[derive(Clone, Copy, Default)]
pub(super) struct Trim(Option<usize>);

impl FromValue for Trim {
    fn from_value(value: Value) -> Result<Trim> {
        match value {
            Value::Bool(true) => Ok(Trim(Some(100))),
            value if !value.is_truthy() => Ok(Trim(None)),
            count => usize::from_value(count).map(|count| Trim(Some(count))),
        }
    }
}

impl Trim {
    pub fn apply(self, mut names: Vec<String>) -> Vec<String> {
        names.truncate(self.0.unwrap_or(usize::MAX));
        names
    }
}

#[derive(Arguments)]
struct Origin {
    saltenv: Option<String>,
    source_hash: Option<String>,
    _use_etag: NoEffect,
}

impl Origin {
    /// With `discard`, a download is not kept.
    fn members(self, job: &Reader, name: &str, mut archive: Archive, discard: bool) -> Result<Vec<Member>> {
        let source = Source::parse(job, name, self.saltenv)?;
        let verification =
            Verification { skip: self.source_hash.is_none(), hash: self.source_hash, ..Verification::default() };
        archive.path = source.fetch(job, &verification.of(job, &source, Path::new(""))?)?;
        let members = archive.members()?;
        if let (Source::Remote(url), true) = (&source, discard) {
            Download::of(job, url).discard()?;
        }
        Ok(members)
    }
}

fn unopened(format: Format) -> Archive {
    Archive { path: PathBuf::new(), format, password: None, decompressor: None }
}

#[derive(Arguments)]
struct List {
    /// A path or an address.
    name: String,
    archive_format: Option<Format>,
    /// A command that prints the plain tar archive, for a compression that brine does not know.
    options: Option<String>,
    #[arg(default = 0)]
    strip_components: usize,
    /// Do not keep a download.
    #[arg(default)]
    clean: bool,
    /// Give the names by kind, and those at the top level.
    #[arg(default)]
    verbose: bool,
    #[arg(flatten)]
    origin: Origin,
}

/// The names in a tar or zip file.
#[function]
fn list(job: &Reader, #[arg(flatten)] call: List) -> Result<Value> {
    let guess = || Format::guess(&Source::parse(job, &call.name, None)?.file_name());
    let format = call.archive_format.map_or_else(guess, Ok)?;
    let archive = Archive { decompressor: call.options, ..unopened(format) };
    let members = call.origin.members(job, &call.name, archive, call.clean)?;
    let summary = Contents { format, strip: call.strip_components, members }.summary();
    Ok(if call.verbose { summary.to_map().into() } else { summary.all().into_iter().collect() })
}

/// Whether a zip file needs a password.
#[function]
fn is_encrypted(
    job: &Reader,
    name: String,
    #[arg(default)] clean: bool,
    #[arg(flatten)] origin: Origin,
) -> Result<bool> {
    Ok(origin.members(job, &name, unopened(Format::Zip), clean)?.iter().any(|member| member.encrypted))
}

#[derive(Arguments)]
struct Launch {
    /// Render the paths with this template engine.
    template: Option<String>,
    runas: Option<String>,
}

impl Launch {
    fn command(&self, job: &Reader, program: &str) -> Result<Command> {
        as_user(job, Command::new(program), self.runas.as_deref())
    }

    /// A path that no program takes for an option.
    fn path(&self, job: &Reader, text: &str) -> Result<PathBuf> {
        let text = render(job, &self.template, text)?;
        Ok(if text.starts_with('-') { Path::new(".").join(text) } else { text.into() })
    }

    fn sources(&self, job: &Reader, sources: &CommaList, cwd: Option<&Path>) -> Result<Vec<PathBuf>> {
        let (mut all, cwd) = (Vec::new(), cwd.unwrap_or(Path::new("")));
        for source in &sources.0 {
            let path = self.path(job, source)?;
            if !glob::is_pattern(source) {
                all.push(path);
                continue;
            }
            for found in brine_config::expand_glob(cwd, &path.to_string_lossy())? {
                let found = if path.is_absolute() { &found } else { found.strip_prefix(cwd).unwrap_or(&found) };
                all.push(if found.to_string_lossy().starts_with('-') {
                    Path::new(".").join(found)
                } else {
                    found.into()
                });
            }
        }
        Ok(all)
    }
}

fn render(job: &Reader, template: &Option<String>, text: &str) -> Result<String> {
    template.as_ref().map_or(Ok(text.into()), |engine| sources::render_text(job, "a path", text, engine, &Map::new()))
}

fn lines_of(job: &Writer, command: Command) -> Result<Vec<String>> {
    Ok(Command { merge_stderr: true, ..command }.run(job.permit())?.success()?.lines().map(String::from).collect())
}

/// Runs `tar` and gives the lines that it prints.
#[function]
fn tar(
    job: &Writer,
    /// Such as `czf`. The last one must be that which takes the file.
    options: String,
    tarfile: String,
    /// Paths or globs.
    sources: CommaList,
    /// The directory to extract into.
    dest: Option<String>,
    cwd: Option<PathBuf>,
    #[arg(flatten)] launch: Launch,
) -> Result<Vec<String>> {
    if options.trim().is_empty() {
        bail!("'options' cannot be empty");
    }
    let command = launch.command(job, "tar")?.args(options.split_whitespace()).arg(launch.path(job, &tarfile)?);
    let command = command.option("-C", dest.map(|dest| launch.path(job, &dest)).transpose()?);
    let command = command.args(launch.sources(job, &sources, cwd.as_deref())?);
    lines_of(job, Command { cwd: cwd.or(command.cwd.clone()), ..command })
}

/// Compresses a file with `gzip`.
#[function]
fn gzip(
    job: &Writer,
    sourcefile: String,
    #[arg(flatten)] launch: Launch,
    #[arg(default)] options: String,
) -> Result<Vec<String>> {
    lines_of(job, launch.command(job, "gzip")?.args(split_words(&options)?).arg(launch.path(job, &sourcefile)?))
}

/// Decompresses a file with `gunzip`.
#[function]
fn gunzip(
    job: &Writer,
    gzipfile: String,
    #[arg(flatten)] launch: Launch,
    #[arg(default)] options: String,
) -> Result<Vec<String>> {
    lines_of(job, launch.command(job, "gunzip")?.args(split_words(&options)?).arg(launch.path(job, &gzipfile)?))
}

/// Makes a zip file with the `zip` program.
#[function]
fn cmd_zip(
    job: &Writer,
    zip_file: String,
    sources: CommaList,
    template: Option<String>,
    cwd: Option<PathBuf>,
    runas: Option<String>,
) -> Result<Vec<String>> {
    let launch = Launch { template, runas };
    let command = launch.command(job, "zip")?.arg("-r").arg(launch.path(job, &zip_file)?);
    let command = command.args(launch.sources(job, &sources, cwd.as_deref())?);
    lines_of(job, Command { cwd: cwd.or(command.cwd.clone()), ..command })
}

/// Makes a zip file and lists its entries.
#[function]
fn zip(
    job: &Writer,
    zip_file: String,
    sources: CommaList,
    template: Option<String>,
    /// The directory that relative sources and the names in the file start from.
    cwd: Option<PathBuf>,
    /// The user to make it as, which needs the `zip` program.
    runas: Option<String>,
    _zip64: NoEffect,
) -> Result<Vec<String>> {
    let runas = runas.filter(|user| !user.is_empty());
    let (launch, base) = (Launch { template, runas }, cwd.clone().unwrap_or_else(|| "/".into()));
    if launch.runas.is_some() {
        let path = paths::absolute(job, &render(job, &launch.template, &zip_file)?)?;
        let zip = launch.command(job, "zip")?.args(["--recurse-paths", "--filesync", "--symlinks"]).arg(&path);
        lines_of(job, zip.args(launch.sources(job, &sources, cwd.as_deref())?).cwd(base))?;
        let archive = Archive { path, format: Format::Zip, password: None, decompressor: None };
        return Ok(archive.members()?.into_iter().map(|member| member.name).collect());
    }
    let mut entries = Vec::new();
    for source in launch.sources(job, &sources, cwd.as_deref())? {
        if !source.is_absolute() && !cwd.as_ref().is_some_and(|cwd| cwd.is_absolute()) {
            bail!("the relative path {} needs an absolute 'cwd'", source.display());
        }
        let path = paths::normalize(&base.join(source));
        let status = paths::existing(&path, Links::Follow)?;
        let below = if status.is_dir() { fs::walk(&path, None)? } else { Vec::new() };
        entries.extend([fs::Entry { path, status }].into_iter().chain(below));
    }
    let mut names = Vec::new();
    fs::replace_with(
        job.permit(),
        &paths::absolute(job, &render(job, &launch.template, &zip_file)?)?,
        Replacing::default(),
        |file| {
            let mut zip = ::zip::ZipWriter::new(file);
            for entry in &entries {
                let name = entry.path.strip_prefix(&base).unwrap_or(&entry.path).to_string_lossy();
                if !name.is_empty() {
                    names.push(add_to_zip(&mut zip, name.trim_start_matches('/'), entry)?);
                }
            }
            zip.finish()?.flush()
        },
    )?;
    Ok(names)
}

fn add_to_zip(zip: &mut ::zip::ZipWriter<&mut std::fs::File>, name: &str, entry: &fs::Entry) -> io::Result<String> {
    let large = entry.status.size >= u64::from(u32::MAX);
    let options = ::zip::write::SimpleFileOptions::default().unix_permissions(entry.status.mode).large_file(large);
    if entry.status.is_dir() {
        zip.add_directory(name, options)?;
        return Ok(format!("{name}/"));
    }
    if entry.status.is_link() {
        zip.add_symlink(name, entry.path.read_link()?.to_string_lossy(), options)?;
    } else if entry.status.is_file() {
        zip.start_file(name, options)?;
        io::copy(&mut std::fs::File::open(&entry.path)?, zip)?;
    } else {
        return Err(io::Error::other(format!("a zip file cannot hold {}", entry.path.display())));
    }
    Ok(name.to_owned())
}

#[derive(Arguments)]
struct Unzip {
    zip_file: String,
    dest: String,
    /// Names to leave out.
    excludes: CommaList,
    /// Options for the `unzip` program.
    options: Option<String>,
    #[arg(flatten)]
    launch: Launch,
    /// Give only this many lines. True stands for 100.
    #[arg(default)]
    trim_output: Trim,
    password: Option<String>,
}

impl Unzip {
    /// The archive, its entries and the directory for them.
    fn checked(&self, job: &Reader) -> Result<(Archive, Contents, PathBuf)> {
        let absolute =
            |text| std::path::absolute(self.launch.path(job, text)?).map_err(|cause| error!("'{text}': {cause}"));
        let archive =
            Archive { path: absolute(&self.zip_file)?, password: self.password.clone(), ..unopened(Format::Zip) };
        let (contents, root) =
            (Contents { format: Format::Zip, strip: 0, members: archive.members()? }, absolute(&self.dest)?);
        contents.placed()?.iter().try_for_each(|(path, _)| super::contents::confine(&root, &root.join(path)))?;
        Ok((archive, contents, root))
    }

    fn with_program(&self, job: &Writer) -> Result<Vec<String>> {
        let ((archive, _, root), unzip) = (self.checked(job)?, self.launch.command(job, "unzip")?);
        Ok(self.trim_output.apply(run_unzip(job, unzip, &archive, self.options.as_deref(), &root, &self.excludes.0)?))
    }
}

/// Unpacks a zip file with the `unzip` program, and gives the lines that it prints.
#[function]
fn cmd_unzip(job: &Writer, #[arg(flatten)] call: Unzip) -> Result<Vec<String>> {
    call.with_program(job)
}

/// Unpacks a zip file and lists its entries. With `runas` or `options` it is `archive.cmd_unzip`.
#[function]
fn unzip(job: &Writer, #[arg(flatten)] call: Unzip, #[arg(default = true)] extract_perms: bool) -> Result<Vec<String>> {
    if call.launch.runas.is_some() || call.options.is_some() {
        return call.with_program(job);
    }
    let (archive, contents, root) = call.checked(job)?;
    let excluded = &call.excludes.0;
    let unpacking =
        Unpacking { root: &root, contents: &contents, keep_modes: extract_perms, keep_owners: false, excluded };
    Ok(call.trim_output.apply(unpacking.run(job, &archive)?))
}

pub(super) fn run_unzip(
    job: &Writer,
    unzip: Command,
    archive: &Archive,
    options: Option<&str>,
    root: &Path,
    excluded: &[String],
) -> Result<Vec<String>> {
    // Without `-o` it would ask about each file that exists. A `-n` among the options still wins.
    let unzip = unzip.arg("-o").option("-P", archive.password.as_ref()).args(split_words(options.unwrap_or_default())?);
    lines_of(job, unzip.arg(&archive.path).arg("-d").arg(root).arg_if(!excluded.is_empty(), "-x").args(excluded))
}
