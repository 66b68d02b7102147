//! Grains that only a program can tell. Its answer is kept for as long as the program's file is unchanged.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use brine_data::{Map, Value, map};
use brine_system::private::{self, Durability};
use brine_system::process::{self, Command};
use brine_system::{Stamp, portable};

use crate::Reader;
use crate::extensions;

pub(super) fn systemd(job: &Reader) -> Map {
    let described = process::which("systemctl").and_then(|program| {
        let answer = version_of(job, "systemd", &program)?;
        let mut lines = answer.lines();
        let version = lines.next()?.strip_prefix("systemd ")?.split_whitespace().next()?;
        Some(map! { "version" => version, "features" => lines.next().unwrap_or_default() })
    });
    described.map(|described| ("systemd", described)).into_iter().collect()
}

/// The Python that would run the tree's extensions. Trees build paths on `saltpath`, so it is given, but as a folder
/// of brine's own in which a patch meant for Salt harms nothing.
pub(super) fn python(job: &Reader) -> Map {
    let mut grains = map! { "saltpath" => job.config().state_dir().join("salt") };
    let Ok(program) = extensions::interpreter(job) else { return grains };
    let answer = version_of(job, "python", &program).unwrap_or_default();
    let numbers = answer.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
    let version: Vec<Value> = numbers.take(3).map(Value::from).chain(["final".into(), 0.into()]).collect();
    grains.insert("pythonexecutable", program);
    grains.extend((version.len() == 5).then_some(("pythonversion", version)));
    grains
}

fn version_of(job: &Reader, name: &str, program: &Path) -> Option<String> {
    let ask = || {
        let mut command = Command::new(program).arg("--version");
        command.timeout = Some(Duration::from_secs(10));
        command.query().and_then(|output| output.success()).ok()
    };
    let Some(identity) = identity(program) else { return ask() };
    let memo = job.config().cache_dir().join("grains").join(name);
    let seal = |answer: &str| {
        hex::encode(ring::digest::digest(&ring::digest::SHA256, [&identity, answer].concat().as_bytes()))
    };
    let kept = std::fs::read_to_string(&memo).unwrap_or_default();
    if let Some((_, answer)) = kept.split_once('\n').filter(|(kept_seal, answer)| *kept_seal == seal(answer)) {
        return Some(answer.to_owned());
    }
    let answer = ask()?;
    if let Err(error) = private::write(&memo, format!("{}\n{answer}", seal(&answer)).as_bytes(), Durability::Cached) {
        tracing::debug!("{error}");
    }
    Some(answer)
}

/// `None` for a script, which may hand over to a different program each time.
fn identity(program: &Path) -> Option<String> {
    let mut file = std::fs::File::open(program).ok()?;
    let mut start = [0; 2];
    file.read_exact(&mut start).ok()?;
    let (_, Stamp { device, inode, size, changed }) = portable::look(program).ok().filter(|_| &start != b"#!")?;
    Some(format!("v1 {device} {inode} {size} {changed}"))
}
