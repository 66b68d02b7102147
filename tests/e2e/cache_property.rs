//! Whatever happens to the trees, the grains, the daemons or the caches, a job gets what a run with no cache gets.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::{Fleet, Host};

const STEPS: usize = 40;

/// Each file with its text, in which `N` stands for a digit: every edit keeps the size.
const FILES: &[(&str, &str)] = &[
    ("states/top.sls", "base: {'*': [a], 'G@rack:N': [b], 'I@size:N': [c]}"),
    ("states/a.sls", "{% from 'lib.jinja' import word with context %}\na-N-{{ word }}: test.nop"),
    ("states/a/init.sls", "include: [b]\ninit-N: test.nop"),
    ("states/b.sls", "{% import_yaml 'data.yaml' as data %}\nb-N-{{ data.n }}-{{ pillar.get('size') }}: test.nop"),
    ("states/c.sls", "c-N-{{ salt['cp.list_master'](prefix='a') | length }}-{{ grains.get('rack') }}: test.nop"),
    ("states/lib.jinja", "{% set word = salt['pillar.get']('app:word', N) %}{% include 'more.jinja' ignore missing %}"),
    ("states/more.jinja", "{{ [0, 1][N] }}"),
    ("states/data.yaml", "n: N"),
    ("pillar/top.sls", "base: {'*': [open], 'not G@rack:N': ['sealed*']}"),
    ("pillar/open.sls", "size: N\napp: {rack: {{ grains['rack'] }}}"),
    ("pillar/sealed.sls", "{% import_yaml 'words.yaml' as words %}\napp: {word: {{ words[grains['id']] }}N}"),
    ("pillar/sealed-too.sls", "include: [open]\nsize: {{ salt['grains.get']('rack') + N }}"),
    ("pillar/words.yaml", "web1: wN"),
];

#[test]
fn a_cached_result_equals_one_without_a_cache() {
    let seeds: u64 = std::env::var("BRINE_CACHE_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    let compiled: usize = (0..seeds).map(run).sum();
    assert!(compiled * 4 > seeds as usize * STEPS, "too few of the random trees compile: {compiled}");
}

/// Returns after how many steps the tree compiled.
fn run(seed: u64) -> usize {
    let (mut random, mut fleet) = (Rng::with_seed(seed), Fleet::start(&["web1"]));
    FILES.iter().for_each(|file| write(&fleet.master, file, &mut random));
    fleet.minions["web1"].write("etc/grains", "rack: 0");
    let mut compiled = 0;
    for step in 0..STEPS {
        let done = disturb(&mut fleet, &mut random);
        for words in [&["state.show_lowstate"][..], &["pillar.items", "unmask=True"]] {
            let expected = without_a_cache(&fleet, words);
            let outcome = fleet.exec(&[&["--static", "--out=json", "-t", "60", "web1"], words].concat());
            let actual = (outcome.code == 0).then(|| outcome.json()["web1"].take());
            assert_eq!(actual, expected, "seed {seed}, step {step}, after: {done}\n{outcome}");
            compiled += usize::from(expected.is_some_and(|value| value.is_array()));
        }
    }
    compiled
}

/// The result on a new masterless host with the same trees and grains, or `None` if that fails.
fn without_a_cache(fleet: &Fleet, words: &[&str]) -> Option<Value> {
    let host = Host::new();
    host.write("etc/grains", &fleet.minions["web1"].read("etc/grains"));
    for (path, _) in FILES.iter().filter(|(path, _)| fleet.master.path(path).exists()) {
        host.write(path, &fleet.master.read(path));
    }
    let outcome = host.call(&[&["--out=json", "--retcode-passthrough"], words].concat());
    (outcome.code == 0).then(|| outcome.json()["local"].take())
}

fn disturb(fleet: &mut Fleet, random: &mut Rng) -> String {
    let (file, other) = (random.choice(FILES).unwrap(), random.choice(FILES).unwrap());
    let (path, daemon) = (fleet.master.path(file.0), random.choice(["master", "web1"]).unwrap());
    match random.usize(..16) {
        0..6 => {
            write(&fleet.master, file, random);
            format!("an edit of {}", file.0)
        }
        6 => format!("the removal of {}: {:?}", file.0, fs::remove_file(path)),
        7 => format!("a rename of {} to {}: {:?}", file.0, other.0, fs::rename(path, fleet.master.path(other.0))),
        8..10 => {
            FILES.iter().for_each(|file| write(&fleet.master, file, random));
            "an edit of every file".to_owned()
        }
        10 => {
            fleet.minions["web1"].write("etc/grains", &format!("rack: {}", random.usize(..3)));
            "an edit of the grains".to_owned()
        }
        11 => {
            format!("grains.setval: {}", fleet.exec(&["web1", "grains.setval", "rack", &random.usize(..3).to_string()]))
        }
        12 => {
            fleet.stop(daemon, random.choice([Signal::SIGTERM, Signal::SIGKILL]).unwrap());
            fleet.launch(daemon);
            fleet.wait_for(&["web1"]);
            format!("a restart of {daemon}")
        }
        _ => {
            damage(&fleet.minions.get(daemon).unwrap_or(&fleet.master).path("var/cache"), random);
            format!("damage to the cache of {daemon}")
        }
    }
}

/// Keeps the modification time too.
fn write(host: &Host, (path, text): &(&str, &str), random: &mut Rng) {
    let modified = host.path(path).metadata().and_then(|file| file.modified());
    let digit = if path.ends_with("more.jinja") { random.usize(..21) / 10 } else { random.usize(..3) };
    host.write(path, &text.replace('N', &digit.to_string()));
    if let Ok(modified) = modified {
        File::open(host.path(path)).unwrap().set_modified(modified).unwrap();
    }
}

fn damage(cache: &Path, random: &mut Rng) {
    if random.usize(..5) == 0 {
        return drop(fs::remove_dir_all(cache));
    }
    let files = files_under(cache);
    for file in &files {
        let Ok(mut contents) = fs::read(file) else { continue };
        match random.usize(..6) {
            0 => contents.truncate(contents.len() / 2),
            1 if !contents.is_empty() => {
                let position = random.usize(..contents.len());
                contents[position] ^= 1;
            }
            2 => contents = fs::read(random.choice(&files).unwrap()).unwrap_or_default(),
            _ => continue,
        }
        fs::write(file, contents).unwrap();
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
