//! The minion's half of `brine cp`.

use std::io::{self, Read};
use std::path::{Path, is_separator};

use brine_data::{Context, FromValue, Map, Result, bail, base64};
use brine_system::fs::{self, Attributes, Replacing};
use flate2::read::GzDecoder;

use crate::families::file::paths;
use crate::{Writer, function};

/// Writes the texts that `brine cp` sends, by their paths on the master's host, to the file or directory `dest`.
#[function]
fn recv(job: &Writer, files: Map, dest: String) -> Result<Map> {
    let (is_folder, dest) = (dest.ends_with(is_separator), paths::absolute(job, &dest)?);
    if !dest.is_dir() && (is_folder || files.len() > 1) {
        bail!("the directory {} does not exist", dest.display());
    }
    let mut written = Map::new();
    for (origin, text) in files {
        let origin = origin.to_string();
        let name = Path::new(&origin).file_name().filter(|_| dest.is_dir());
        let target = name.map_or_else(|| dest.clone(), |name| dest.join(name));
        fs::replace(job.permit(), &target, String::from_value(text)?.as_bytes(), Attributes::default())?;
        written.insert(target, true);
    }
    Ok(written)
}

/// Writes one piece of a file that `brine cp --chunked` sends.
#[function]
fn recv_chunked(
    job: &Writer,
    dest: String,
    /// In base64. None makes `dest` a directory.
    chunk: Option<String>,
    #[arg(default)] append: bool,
    #[arg(default = true)] compressed: bool,
    /// The permission bits as a number.
    mode: Option<u32>,
) -> Result<bool> {
    let dest = paths::absolute(job, &dest)?;
    let Some(chunk) = chunk else {
        fs::create_dirs(job.permit(), &dest, Attributes::default())?;
        return Ok(true);
    };
    let bytes = base64::decode(chunk.as_bytes())?;
    let mut piece: Box<dyn Read> = if compressed { Box::new(GzDecoder::new(&bytes[..])) } else { Box::new(&bytes[..]) };
    if append {
        let mut file = fs::open_to_append(job.permit(), &dest)?;
        io::copy(&mut piece, &mut file).context(|| format!("cannot write {}", dest.display()))?;
    } else {
        paths::provide_parent(job, &dest, true, Attributes::default())?;
        let attributes = Attributes { mode: mode.map(|mode| mode & 0o7777), ..Attributes::default() };
        let how = Replacing { attributes, ..Replacing::default() };
        fs::replace_with(job.permit(), &dest, how, |file| io::copy(&mut piece, file).map(drop))?;
    }
    Ok(true)
}
