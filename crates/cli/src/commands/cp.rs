//! `brine cp`: files from the master's host to minions, as jobs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use brine_client::{Client, Job, Target};
use brine_config::Role;
use brine_data::{Args, Context, Map, Result, Value, bail, error};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::exit::{Ending, Exit, Stop};
use crate::flags::{self, LogLevelFlag, OutputFlags, SetupFlags, TargetFlags};
use crate::follow::{self, Answer, Follower, News};
use crate::invocation::Invocation;
use crate::output::Hints;

/// Copy files to minions
#[derive(clap::Parser)]
pub(super) struct Copy {
    /// Which minions, such as 'web*'
    target: String,
    /// Files, globs or, with --chunked, folders
    #[arg(required = true)]
    sources: Vec<String>,
    /// The file or folder on the minions
    destination: String,
    /// Send in pieces: for large or binary files and for folders; keeps modes
    #[arg(short = 'C', long)]
    chunked: bool,
    /// Don't compress the pieces
    #[arg(short, long)]
    no_compression: bool,
    /// How long to wait for a minion that is out of contact
    #[arg(short, long, value_name = "SECONDS", value_parser = flags::span)]
    timeout: Option<Duration>,
    #[command(flatten)]
    matcher: TargetFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

pub fn run(invocation: &Invocation) -> Ending {
    let flags: Copy = invocation.parse(&[flags::NO_OTHER_MATCHERS])?;
    let config = flags.setup.load(invocation, Role::Master, Map::new())?;
    flags.setup.start_log(&config, flags.log.log_level.as_deref())?;
    let (printer, sources) = (flags.output.printer(&config)?, expand(&flags.sources)?);
    let sender = Sender { client: Client::new(config.sock_dir()), flags: &flags };
    let target = flags.matcher.target(&flags.target);
    follow::block_on(async {
        let results = if flags.chunked {
            sender.in_pieces(target, &sources, config.get::<u64>("salt_cp_chunk_size")?.max(1)).await?
        } else {
            sender.whole(target, &sources).await?
        };
        let is_copied =
            |result: &Value| result.as_map().is_some_and(|files| files.values().all(|file| *file == true.into()));
        let failed = !results.values().all(is_copied);
        printer.show(&results.into(), Hints { outputter: None, failed })?;
        Ok(Exit::from_success(!failed))
    })
}

struct Sender<'a> {
    client: Client,
    flags: &'a Copy,
}

impl Sender<'_> {
    async fn whole(&self, target: Target, sources: &[PathBuf]) -> Result<Map, Stop> {
        let files = sources.iter().map(|path| Ok((for_minions(path), read_text(path)?))).collect::<Result<Map>>()?;
        let answers = self.send(target, "cp.recv", vec![files.into(), (&self.flags.destination).into()]).await?;
        Ok(answers.into_iter().map(|answer| (answer.minion, answer.returned.value)).collect())
    }

    /// A minion that misses a piece is sent nothing more: it would append to a file with a gap.
    async fn in_pieces(&self, mut target: Target, sources: &[PathBuf], size: u64) -> Result<Map, Stop> {
        let mut results: BTreeMap<String, Map> = BTreeMap::new();
        'copying: for (source, remote) in placed(sources, &self.flags.destination)? {
            for piece in Pieces::open(&source, &remote, size, !self.flags.no_compression)? {
                let mut keeping_up = Vec::new();
                for answer in self.send(target, "cp.recv_chunked", piece?).await? {
                    if answer.succeeded() && answer.returned.value == true.into() {
                        keeping_up.push(answer.minion.clone());
                    }
                    results.entry(answer.minion).or_default().insert(&remote, answer.returned.value);
                }
                if keeping_up.is_empty() {
                    break 'copying;
                }
                target = Target::new("list", keeping_up);
            }
        }
        Ok(results.into_iter().collect())
    }

    async fn send(&self, target: Target, function: &str, arguments: Vec<Value>) -> Result<Vec<Answer>, Stop> {
        let mut job = Job::new(target, function, Args::positional(arguments));
        job.timeout = self.flags.timeout.map(|span| span.as_secs_f64());
        job.sudo_user = std::env::var("SUDO_USER").ok();
        let run = self.client.publish(job).await.map_err(Stop::unpublished)?;
        let (mut follower, mut answers) = (Follower::new(&self.client, run, self.flags.timeout), Vec::new());
        while let Some(news) = follower.next().await? {
            if let News::Answer(answer) = news {
                answers.push(answer);
            }
        }
        Ok(answers)
    }
}

/// The arguments of each `cp.recv_chunked` that one file or empty folder takes.
struct Pieces<'a> {
    source: &'a Path,
    remote: &'a Path,
    /// `None` for a folder.
    file: Option<File>,
    size: u64,
    compress: bool,
    started: bool,
}

impl<'a> Pieces<'a> {
    fn open(source: &'a Path, remote: &'a Path, size: u64, compress: bool) -> Result<Pieces<'a>> {
        let file = (!source.is_dir()).then(|| File::open(source)).transpose();
        let file = file.context(|| format!("cannot read {}", source.display()))?;
        Ok(Pieces { source, remote, file, size, compress, started: false })
    }

    fn read(&mut self) -> std::io::Result<Option<Vec<Value>>> {
        let append = std::mem::replace(&mut self.started, true);
        let Some(file) = &self.file else { return Ok((!append).then(|| vec![for_minions(self.remote), Value::Null])) };
        let mut bytes = Vec::new();
        if file.take(self.size).read_to_end(&mut bytes)? == 0 && append {
            return Ok(None);
        }
        if self.compress {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&bytes)?;
            bytes = encoder.finish()?;
        }
        let (text, mode) =
            (base64::prelude::BASE64_STANDARD.encode(bytes), brine_system::portable::mode(&file.metadata()?));
        Ok(Some(vec![for_minions(self.remote), text.into(), append.into(), self.compress.into(), mode.into()]))
    }
}

impl Iterator for Pieces<'_> {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        let source = self.source;
        self.read().context(|| format!("cannot read {}", source.display())).transpose()
    }
}

/// Minions of either system take a forward slash.
fn for_minions(path: &Path) -> Value {
    if brine_system::WINDOWS { path.to_string_lossy().replace('\\', "/").into() } else { path.into() }
}

fn expand(words: &[String]) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for word in words {
        let found =
            if Path::new(word).exists() { vec![word.into()] } else { brine_config::expand_glob(Path::new(""), word)? };
        if found.is_empty() {
            bail!("{word} does not exist");
        }
        sources.extend(found);
    }
    Ok(sources)
}

fn read_text(path: &Path) -> Result<String> {
    let needs_pieces = |what| error!("{} is {what}", path.display()).with_hint("add --chunked");
    if path.is_dir() {
        return Err(needs_pieces("a folder"));
    }
    let bytes = fs::read(path).context(|| format!("cannot read {}", path.display()))?;
    String::from_utf8(bytes).map_err(|_| needs_pieces("not text"))
}

/// Each file and empty folder, with its path on the minions.
fn placed(sources: &[PathBuf], destination: &str) -> Result<Vec<(PathBuf, PathBuf)>> {
    if let [file] = sources
        && !file.is_dir()
        && !destination.ends_with(['/', '\\'])
    {
        return Ok(vec![(file.clone(), destination.into())]);
    }
    let mut found = Vec::new();
    for source in sources {
        walk(source, &Path::new(destination).join(source.file_name().unwrap_or_default()), &mut found)?;
    }
    Ok(found)
}

fn walk(path: &Path, remote: &Path, found: &mut Vec<(PathBuf, PathBuf)>) -> Result<()> {
    let reading = || format!("cannot read {}", path.display());
    let mut names = Vec::new();
    let kind = fs::metadata(path).context(reading)?;
    if kind.is_dir() {
        let entries = fs::read_dir(path).context(reading)?;
        names = entries.map(|entry| entry.map(|entry| entry.file_name())).collect::<Result<_, _>>().context(reading)?;
        names.sort();
    } else if !kind.is_file() {
        bail!("{} is neither a file nor a folder", path.display());
    }
    if names.is_empty() {
        found.push((path.to_owned(), remote.to_owned()));
    }
    names.iter().try_for_each(|name| walk(&path.join(name), &remote.join(name), found))
}
