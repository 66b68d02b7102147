//! Writing to files without regard for what they hold.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use brine_data::args::OneOrMany;
use brine_data::{Arguments, Context, Result, Value};
use brine_system::LINE_ENDING;
use brine_system::fs::{self, Links, Replacing};

use super::paths;
use crate::{Writer, function};

#[derive(Arguments)]
struct Lines {
    path: String,
    #[arg(rest)]
    lines: Vec<Value>,
    /// The lines as a list, for those that would be taken for named arguments.
    args: OneOrMany<Value>,
}

impl Lines {
    fn all(&self) -> &[Value] {
        if self.args.0.is_empty() { &self.lines } else { &self.args.0 }
    }

    fn text(&self) -> String {
        self.all().iter().map(|line| format!("{line}{LINE_ENDING}")).collect()
    }

    fn summary(&self, verb: &str) -> String {
        format!("{verb} {} lines to \"{}\"", self.all().len(), self.path)
    }
}

const IN_PLACE: Replacing = Replacing {
    attributes: fs::Attributes { uid: None, gid: None, mode: None },
    links: Links::Follow,
    keep_hard_links: true,
};

/// Replaces a file's contents with the given lines.
#[function]
fn write(job: &Writer, #[arg(flatten)] lines: Lines) -> Result<String> {
    let (path, text) = (paths::expand(job, &lines.path)?, lines.text());
    if path.exists() && !path.is_file() {
        fs::open_to_update(job.permit(), &path)?.write_all(text.as_bytes()).context(|| unwritable(&path))?;
    } else {
        fs::replace_with(job.permit(), &path, IN_PLACE, |file| file.write_all(text.as_bytes()))?;
    }
    Ok(lines.summary("Wrote"))
}

/// Adds lines to the end of a file. It writes to the very file, so it suits a log that others have open.
#[function]
fn append(job: &Writer, #[arg(flatten)] lines: Lines) -> Result<String> {
    let path = paths::expand(job, &lines.path)?;
    let size = paths::existing(&path, Links::Follow)?.size;
    let mut last = [b'\n'];
    if let Some(mut file) = fs::open(&path)?.filter(|_| size > 0) {
        // Files of the kernel have a size, but no last byte.
        let _ = file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last));
    }
    let text = if last == [b'\n'] { lines.text() } else { format!("{LINE_ENDING}{}", lines.text()) };
    let mut file = fs::open_to_append(job.permit(), &path)?;
    let written = file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(size)));
    written.context(|| unwritable(&path))?;
    Ok(lines.summary("Wrote"))
}

/// Adds lines to the start of a file.
#[function]
fn prepend(job: &Writer, #[arg(flatten)] lines: Lines) -> Result<String> {
    let path = paths::expand(job, &lines.path)?;
    let old = fs::open(&path)?;
    fs::replace_with(job.permit(), &path, IN_PLACE, |file| {
        file.write_all(lines.text().as_bytes())?;
        old.map_or(Ok(()), |mut old| std::io::copy(&mut old, file).map(drop))
    })?;
    Ok(lines.summary("Prepended"))
}

/// Overwrites a part of a file, and gives the number of bytes written.
#[function]
fn seek_write(job: &Writer, path: String, data: Value, offset: u64) -> Result<usize> {
    let path = paths::expand(job, &path)?;
    let bytes = if let Value::Bytes(bytes) = data { bytes } else { data.to_string().into_bytes() };
    let mut file = fs::open_to_update(job.permit(), &path)?;
    let written = file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(&bytes));
    written.and_then(|()| file.sync_all()).context(|| unwritable(&path))?;
    Ok(bytes.len())
}

/// Cuts a file to `length` bytes, or fills it up with zeros.
#[function]
fn truncate(job: &Writer, path: String, length: u64) -> Result<()> {
    let path = paths::expand(job, &path)?;
    fs::open_to_update(job.permit(), &path)?.set_len(length).context(|| unwritable(&path))
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
