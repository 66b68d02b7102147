//! Compares two folders, entry by entry, and prints how many entries it saw and how many differ.

use std::path::Path;
use std::{env, fs, io};

#[derive(Default)]
struct Count {
    seen: usize,
    different: usize,
}

fn compare(wanted: &Path, found: &Path, count: &mut Count) -> io::Result<()> {
    for entry in fs::read_dir(wanted)? {
        let entry = entry?;
        let (kind, one, other) = (entry.file_type()?, entry.path(), found.join(entry.file_name()));
        let same = if kind.is_symlink() {
            fs::read_link(&one)? == fs::read_link(&other)?
        } else if kind.is_dir() {
            compare(&one, &other, count)?;
            true
        } else {
            fs::read(&one)? == fs::read(&other)?
        };
        count.seen += 1;
        count.different += usize::from(!same);
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let folders: Vec<_> = env::args_os().skip(1).collect();
    let [wanted, found] = folders.as_slice() else { return Err(io::Error::other("usage: floor WANTED FOUND")) };
    let mut count = Count::default();
    compare(wanted.as_ref(), found.as_ref(), &mut count)?;
    println!("{} {}", count.seen, count.different);
    Ok(())
}
