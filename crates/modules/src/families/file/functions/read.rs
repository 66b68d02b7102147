//! What a file holds.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::regex::{Flags, Regex};
use brine_data::{Context, Map, Result, Value, bail, error, glob};
use brine_system::fs;
use brine_system::process::Command;

use super::{paths, report};
use crate::families::file::diff::{self, Tolerance};
use crate::families::file::edit::{RegexFlags, TextFile};
use crate::families::file::encoding::{text_or_bytes, text_with_unix_lines};
use crate::sources::{self, Checksum, Fetching, Signature, Signers, Source, Verification};
use crate::{Reader, function};

fn open(path: &Path) -> Result<File> {
    fs::open(path)?.ok_or_else(|| error!("{} does not exist", path.display()))
}

/// The contents of a file.
#[function]
fn read(job: &Reader, path: String, #[arg(default)] binary: bool) -> Result<Value> {
    let bytes = fs::read_if_exists(&paths::expand(job, &path)?)?.ok_or_else(|| error!("{path} does not exist"))?;
    Ok(if binary { Value::Bytes(bytes) } else { text_with_unix_lines(bytes) })
}

/// Up to `size` bytes of a file, from `offset` on.
#[function]
fn seek_read(job: &Reader, path: String, size: u64, offset: u64) -> Result<Value> {
    let (mut file, mut bytes) = (open(&paths::expand(job, &path)?)?, Vec::new());
    let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(size).read_to_end(&mut bytes));
    read.context(|| format!("cannot read {path}"))?;
    Ok(Value::Bytes(bytes))
}

/// Whether a regular expression occurs in a file.
#[function]
fn search(
    job: &Reader,
    path: String,
    pattern: String,
    /// Python's flags, by name or as a number. By default `MULTILINE`.
    #[arg(default)]
    flags: RegexFlags,
    _bufsize: NoEffect,
    #[arg(default)] ignore_if_missing: bool,
    /// Add `MULTILINE` to the flags.
    #[arg(default)]
    multiline: bool,
) -> Result<bool> {
    let regex = Regex::new(&pattern, Flags { multiline: multiline || flags.0.multiline, ..flags.0 })?;
    match TextFile::read(&paths::expand(job, &path)?, None)? {
        Some(file) => regex.is_found(&file.text),
        None if ignore_if_missing => Ok(false),
        None => bail!("{path} does not exist"),
    }
}

/// Whether a file holds a text. White space around the text does not count.
#[function]
fn contains(job: &Reader, path: String, text: String) -> Result<bool> {
    Ok(whole_text(job, &path)?.is_some_and(|whole| whole.contains(text.trim())))
}

/// Whether a glob matches the whole of a file.
#[function]
fn contains_glob(job: &Reader, path: String, glob_expr: String) -> Result<bool> {
    Ok(whole_text(job, &path)?.is_some_and(|whole| glob::matches(&glob_expr, &whole)))
}

fn whole_text(job: &Reader, path: &str) -> Result<Option<String>> {
    let path = paths::expand(job, path)?;
    let bytes = if path.is_dir() { None } else { fs::read_if_exists(&path)? };
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Whether a regular expression occurs in some line of a file.
#[function]
fn contains_regex(
    job: &Reader,
    path: String,
    regex: String,
    /// Characters to take off the start of each line first.
    #[arg(default)]
    lchar: String,
) -> Result<bool> {
    let (path, regex) = (paths::expand(job, &path)?, Regex::new(&regex, Flags::default())?);
    if !path.is_file() {
        return Ok(false);
    }
    any_line(&path, |line| regex.is_found(line.trim_start_matches(|letter| lchar.contains(letter))))
}

/// Reads only as far as it has to.
pub(super) fn any_line(path: &Path, test: impl Fn(&str) -> Result<bool>) -> Result<bool> {
    let (mut reader, mut line) = (BufReader::new(open(path)?), Vec::new());
    while reader.read_until(b'\n', &mut line).context(|| format!("cannot read {}", path.display()))? > 0 {
        if test(&String::from_utf8_lossy(&line))? {
            return Ok(true);
        }
        line.clear();
    }
    Ok(false)
}

/// Runs `grep` on a file or glob, and gives its status and output.
#[function]
fn grep(
    job: &Reader,
    path: String,
    pattern: String,
    /// Options for `grep`, one to an argument.
    #[arg(rest)]
    opts: Vec<String>,
) -> Result<Map> {
    let mut files = paths::matching(job, &path)?;
    if files.is_empty() {
        files.push(paths::expand(job, &path)?);
    }
    let options = opts.iter().map(|option| option.trim()).filter(|option| !option.is_empty());
    let command = Command::new("grep").args(options).args(["-e", &pattern, "--"]).args(files);
    Ok(report(&command.query()?))
}

/// The hash of a file in hex digits.
#[function]
fn get_hash(
    job: &Reader,
    path: String,
    #[arg(default = "sha256")] form: String,
    _chunk_size: NoEffect,
) -> Result<String> {
    sources::hash_file(&form, &paths::expand(job, &path)?)
}

/// `file.get_hash`, but it gives "File not found" for a missing file.
#[function]
fn get_sum(job: &Reader, path: String, #[arg(default = "sha256")] form: String) -> Result<String> {
    let path = paths::expand(job, &path)?;
    if path.is_file() { sources::hash_file(&form, &path) } else { Ok("File not found".into()) }
}

/// Whether a file has a hash, given as `sha256:DIGITS` or as the digits alone.
#[function]
fn check_hash(job: &Reader, path: String, file_hash: String) -> Result<bool> {
    let checksum = Checksum::parse(&file_hash)?;
    Ok(sources::hash_file(checksum.algorithm, &paths::expand(job, &path)?)? == checksum.hex)
}

#[derive(brine_data::Arguments)]
struct SumQuery {
    #[arg(default)]
    file_name: PathBuf,
    #[arg(default)]
    source: String,
    source_hash: String,
    source_hash_name: Option<String>,
    saltenv: Option<String>,
    #[arg(default = true)]
    verify_ssl: bool,
    /// True if the file of hashes must be clear-signed, or the address of a detached signature for it.
    source_hash_sig: Signature,
    #[arg(flatten)]
    signers: Signers,
    _signature: Unsupported,
}

/// The hash and its type that a `source_hash` stands for, which may be the address of a file of hashes.
#[function]
fn get_source_sum(job: &Reader, #[arg(flatten)] query: SumQuery) -> Result<Map> {
    query.signers.check_use(&[&query.source_hash_sig])?;
    let verification = Verification {
        hash_name: query.source_hash_name,
        insecure_tls: !query.verify_ssl,
        saltenv: query.saltenv,
        hash_signature: query.source_hash_sig,
        signers: query.signers,
        ..Verification::default()
    };
    let source = Source::parse(job, &query.source, None)?;
    Ok(verification.checksum(job, &query.source_hash, &source, &query.file_name)?.to_map())
}

/// The hash in a local file of hashes that goes with one of the names, or else its first. None if it has none.
#[function]
fn extract_hash(
    job: &Reader,
    hash_fn: String,
    /// Only hashes of this type count. With empty text, all do.
    #[arg(default = "sha256")]
    hash_type: String,
    #[arg(default)] file_name: String,
    #[arg(default)] source: String,
    source_hash_name: Option<String>,
) -> Result<Option<Map>> {
    let text = whole_text(job, &hash_fn)?.ok_or_else(|| error!("{hash_fn} does not exist"))?;
    let is_of_type =
        |line: &&str| hash_type.is_empty() || Checksum::find(line, &[]).is_some_and(|sum| sum.algorithm == hash_type);
    let last_parts = [file_name, source].map(|name| Source::Remote(name).file_name());
    let names: Vec<String> = source_hash_name.into_iter().chain(last_parts).filter(|name| !name.is_empty()).collect();
    let lines: Vec<&str> = text.lines().filter(is_of_type).collect();
    Ok(Checksum::find(&lines.join("\n"), &names).map(|sum| sum.to_map()))
}

#[derive(brine_data::Arguments)]
struct Comparison {
    file1: String,
    file2: String,
    saltenv: Option<String>,
    #[arg(default = true)]
    show_filenames: bool,
    #[arg(default = true)]
    show_changes: bool,
    /// Hide the diff if the option `obfuscate_templates` is set.
    #[arg(default)]
    template: bool,
    /// The hash that a download must have, as is `source_hash_file2`.
    source_hash_file1: Option<String>,
    source_hash_file2: Option<String>,
    #[arg(default)]
    ignore_ordering: bool,
    #[arg(default)]
    ignore_whitespace: bool,
    ignore_comment_characters: OneOrMany<String>,
}

/// A unified diff between two files, each local or given by its address. With any of the `ignore_` arguments it
/// gives a pair: whether they differ in more than that, and the diff.
#[function]
fn get_diff(job: &Reader, #[arg(flatten)] asked: Comparison) -> Result<Value> {
    let read = |address: &str, hash: &Option<String>| -> Result<(String, Vec<u8>)> {
        let source = Source::parse(job, address, asked.saltenv.clone())?;
        let checksum = hash.as_deref().filter(|hash| source.is_remote() && !hash.is_empty()).map(Checksum::parse);
        let contents = source.read(job, &Fetching { checksum: checksum.transpose()?, ..Fetching::default() })?;
        Ok((if asked.show_filenames { source.to_string() } else { String::new() }, contents))
    };
    let (old_name, old) = read(&asked.file1, &asked.source_hash_file1)?;
    let (new_name, new) = read(&asked.file2, &asked.source_hash_file2)?;
    if old != new && asked.template && job.option::<bool>("obfuscate_templates")? {
        return Ok("<Obfuscated Template>".into());
    }
    if old != new && !asked.show_changes {
        return Ok(diff::HIDDEN.into());
    }
    let shown = Value::from(diff::between(&old, &new, &old_name, &new_name));
    let tolerance = Tolerance {
        ordering: asked.ignore_ordering,
        whitespace: asked.ignore_whitespace,
        comment_marks: asked.ignore_comment_characters.0,
    };
    Ok(if tolerance.is_set() { vec![Value::from(!tolerance.overlooks(&old, &new)), shown].into() } else { shown })
}

/// The first of a list of sources that exists, and its hash.
#[function]
fn source_list(
    job: &Reader,
    source: sources::Sources,
    source_hash: Value,
    saltenv: Option<String>,
) -> Result<Vec<Value>> {
    let chosen = source.choose(job, saltenv, &Fetching::default())?;
    Ok(vec![chosen.address.into(), chosen.hash.map_or(source_hash, Value::from)])
}

/// Renders text as a template.
#[function]
fn apply_template_on_contents(
    job: &Reader,
    contents: String,
    template: String,
    context: Option<Map>,
    defaults: Option<Map>,
    saltenv: Option<String>,
) -> Result<Value> {
    let stand_in = Source::Tree { environment: job.environment(saltenv)?, path: "the contents".into() };
    let rendered = stand_in.render(job, contents.into_bytes(), &template, &sources::variables(defaults, context))?;
    Ok(text_or_bytes(rendered))
}
