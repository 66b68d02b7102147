//! Filters that look at the host or the network, through execution functions.

use brine_data::args::NoEffect;
use brine_data::{Args, FromValue, Map, Result, Value, filter};

use crate::{Table, World};

fn ask(world: &dyn World, function: &str, subject: &str) -> Result<Value> {
    world.call(function, Args::positional([subject]))
}

fn is_file(world: &dyn World, path: &str) -> Result<bool> {
    Ok(ask(world, "file.file_exists", path)?.is_truthy())
}

/// The first bytes of a regular file, if it can be read.
fn start_of(world: &dyn World, path: &str, size: usize) -> Result<Option<Vec<u8>>> {
    if !is_file(world, path)? {
        return Ok(None);
    }
    let read = world.call("file.seek_read", Args::positional([path]).with("size", size).with("offset", 0));
    Ok(read.and_then(brine_data::args::Binary::from_value).ok().map(|bytes| bytes.0))
}

/// It holds a zero byte, or more than 30% of it is not text.
fn looks_binary(bytes: &[u8]) -> bool {
    // The sample may end in the middle of a character.
    let is_utf8 = std::str::from_utf8(bytes).map_or_else(|fault| fault.error_len().is_none(), |_| true);
    let is_text = |byte: &&u8| matches!(byte, b' '..=b'~' | 0x08..=0x0a | 0x0c | 0x0d) || (is_utf8 && !byte.is_ascii());
    let others = bytes.len() - bytes.iter().filter(is_text).count();
    bytes.contains(&0) || others * 10 > bytes.len() * 3
}

#[filter]
fn is_empty(world: &dyn World, filename: String) -> Result<bool> {
    Ok(start_of(world, &filename, 1)?.is_some_and(|start| start.is_empty()))
}

#[filter]
fn is_text_file(world: &dyn World, path: String, #[arg(default = 512)] blocksize: usize) -> Result<bool> {
    Ok(start_of(world, &path, blocksize)?.is_some_and(|start| !looks_binary(&start)))
}

#[filter]
fn is_bin_file(world: &dyn World, path: String) -> Result<bool> {
    Ok(start_of(world, &path, 2048)?.is_some_and(|start| looks_binary(&start)))
}

/// The folder itself and everything below it.
#[filter]
fn list_files(world: &dyn World, directory: String) -> Result<Vec<Value>> {
    let below = world.call("file.find", Args::positional([&directory]).with("mindepth", 1))?;
    Ok([vec![directory.into()], Vec::from_value(below)?].concat())
}

#[filter]
fn file_hashsum(
    world: &dyn World,
    path: String,
    #[arg(default = "sha256")] form: String,
    _chunk_size: NoEffect,
) -> Result<Value> {
    world.call("hashutil.digest_file", Args::positional([path, form]))
}

#[filter]
fn which(world: &dyn World, exe: Option<String>) -> Result<Value> {
    exe.filter(|name| !name.is_empty()).map_or(Ok(Value::Null), |name| ask(world, "cmd.which", &name))
}

/// Null for an unknown user. Without a name, the user that brine runs as.
#[filter]
fn get_uid(world: &dyn World, user: Option<String>) -> Result<Option<Value>> {
    match user {
        Some(name) => Ok(ask(world, "user.info", &name)?.get("uid").cloned()),
        None => world.entry(Table::Grains, "uid"),
    }
}

#[filter]
fn http_query(world: &dyn World, url: String, method: Option<String>, #[arg(extra)] options: Map) -> Result<Value> {
    let mut args = Args { positional: vec![url.into()], named: options };
    args.named.extend(method.map(|method| ("method", method)));
    world.call("http.query", args)
}

#[filter]
fn dns_check(world: &dyn World, #[arg(rest)] positional: Vec<Value>, #[arg(extra)] named: Map) -> Result<Value> {
    world.call("network.dns_check", Args { positional, named })
}
