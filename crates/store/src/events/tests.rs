use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Entry, EventFiles, EventLog};
use crate::Retention;

const ALL: Retention = Retention { age: None, bytes: u64::MAX };

fn entries(after: u64, count: u64) -> Vec<Entry> {
    let entry = |number| Entry { number, cause: number % 3, tag: format!("a/{number}"), data: vec![7; 40].into() };
    (after + 1..=after + count).map(entry).collect()
}

fn everything(log: &EventFiles) -> Vec<Entry> {
    let mut all: Vec<Entry> = Vec::new();
    loop {
        let more = log.read(all.last().map_or(0, |last| last.number)).unwrap();
        if more.is_empty() {
            return all;
        }
        all.extend(more);
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_file_that_is_cut_or_damaged_anywhere_gives_its_intact_start_and_no_number_twice() {
    let folder = tempfile::tempdir().unwrap();
    let log = EventFiles::open(folder.path()).unwrap();
    let written = entries(log.opened_after(), 3);
    log.append(&written, ALL).unwrap();
    let path = files(folder.path()).remove(0);
    let whole = fs::read(&path).unwrap();
    for at in 15..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x80;
        for bytes in [&whole[..at], &damaged] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(everything(&log), written[..(at - 15) / ((whole.len() - 15) / 3)]);
        }
    }
    assert!(EventFiles::open(folder.path()).unwrap().opened_after() > written[2].number);
}

#[test]
fn size_and_age_drop_the_oldest() {
    let folder = tempfile::tempdir().unwrap();
    let (log, small) = (EventFiles::open(folder.path()).unwrap(), Retention { age: None, bytes: 8000 });
    let written = entries(log.opened_after(), 1000);
    log.append(&written, small).unwrap();
    let kept = everything(&log);
    assert!(kept.len() > 70 && written.ends_with(&kept) && log.floor() + 1 == kept[0].number);
    assert!(files(folder.path()).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() < 10_000);

    log.prune(Retention { age: Some(Duration::ZERO), ..small }).unwrap();
    assert_eq!((everything(&log), log.floor()), (Vec::new(), written[999].number));
}

#[test]
fn a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    drop(EventFiles::open(folder.path()).unwrap());
    fs::write(files(folder.path()).remove(0), "brine events 2\n").unwrap();
    assert!(EventFiles::open(folder.path()).err().unwrap().to_string().contains("newer version"));
}
