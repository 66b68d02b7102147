//! Reading many objects from one `git` process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use brine_system::process::Command;

use crate::Digest;

pub(super) struct Objects {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Objects {
    pub fn start(git: Command) -> io::Result<Objects> {
        let mut command = std::process::Command::new(&git.program);
        command.args(&git.args).args(["cat-file", "--batch"]).env_clear().envs(git.env);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.ok_or_else(|| io::Error::other("git has no pipes"))?;
        Ok(Objects { child, requests, replies: BufReader::new(replies) })
    }

    /// Writes the blob `id` to `sink` and returns its digest and size. After an error `self` is of no more use.
    pub fn copy(&mut self, id: &str, sink: impl Write) -> io::Result<(Digest, u64)> {
        let unreadable = || io::Error::new(io::ErrorKind::InvalidData, format!("the object {id} is damaged"));
        self.requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header.trim_end().split_once(" blob ").and_then(|(_, size)| size.parse().ok());
        let size: u64 = size.ok_or_else(unreadable)?;
        let digest = Digest::copying((&mut self.replies).take(size), sink)?;
        // git writes this newline only once it has found the object whole.
        self.replies.read_exact(&mut [0]).map_err(|_| unreadable())?;
        Ok((digest, size))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
