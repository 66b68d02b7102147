//! A temporary folder with a configuration and trees of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, brine};

/// Holds `etc/` (the configuration), `states/`, `pillar/`, and `out/` for states to write in.
pub struct Host {
    _folder: TempDir,
    root: PathBuf,
}

impl Host {
    /// A masterless minion with the id `web1`.
    pub fn new() -> Host {
        let host = Host::with_role("minion");
        host.configure("id: web1\nfile_client: local");
        host
    }

    pub fn with_role(role: &str) -> Host {
        let folder = tempfile::tempdir().unwrap();
        let host = Host { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["states", "pillar", "out"] {
            fs::create_dir(host.path(name)).unwrap();
        }
        let places =
            "root_dir: $ROOT\nsock_dir: run\nfile_roots: {base: [$ROOT/states]}\npillar_roots: {base: [$ROOT/pillar]}";
        host.write(&format!("etc/{role}"), places);
        host
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Writes `text` without its common indentation, and with the host's folder in place of `$ROOT`.
    pub fn write(&self, relative: &str, text: &str) -> &Host {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, self.expand(&dedent(text))).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Adds lines to the main configuration file.
    pub fn configure(&self, lines: &str) -> &Host {
        let file = if self.path("etc/master").exists() { "etc/master" } else { "etc/minion" };
        self.write(file, &(self.read(file) + &dedent(lines)))
    }

    /// `brine SUBCOMMAND -c etc WORDS`, in the host's folder. `$ROOT` is replaced in the words too.
    pub fn command(&self, subcommand: &str, words: &[&str]) -> Command {
        let mut command = brine();
        command.current_dir(&self.root).args([subcommand, "-c"]).arg(self.path("etc"));
        command.args(words.iter().map(|word| self.expand(word)));
        command
    }

    #[track_caller]
    pub fn run(&self, subcommand: &str, words: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(subcommand, words))
    }

    #[track_caller]
    pub fn call(&self, words: &[&str]) -> Outcome {
        self.run("call", words)
    }

    /// What a call returns. It must succeed.
    #[track_caller]
    pub fn returned(&self, words: &[&str]) -> serde_json::Value {
        self.call(&[&["--out=json"], words].concat()).success().json()["local"].take()
    }

    fn expand(&self, text: &str) -> String {
        text.replace("$ROOT", self.root.to_str().unwrap())
    }
}

fn dedent(text: &str) -> String {
    let text = text.strip_prefix('\n').unwrap_or(text).trim_end_matches(' ');
    let indents =
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    text.lines().flat_map(|line| [line.get(indent..).unwrap_or(""), "\n"]).collect()
}
