//! `brine demo`

use nix::sys::signal::Signal;

use crate::support::{Host, Outcome, Running, brine, eventually};

fn demo(host: &Host, words: &[&str]) -> Running {
    Running::start(brine().arg("demo").args(words).env("TMPDIR", host.path("out")))
}

fn is_cleaned_up(host: &Host) -> bool {
    host.path("out").read_dir().unwrap().next().is_none()
}

#[test]
fn the_demo_applies_the_example_and_cleans_up() {
    let host = Host::new();
    let outcome = demo(&host, &[]).finish().success().mentioning("/ret/db1").mentioning("Nothing changed");
    assert_eq!(outcome.stderr, "");
    assert!(!outcome.stdout.contains("only-an-example") && is_cleaned_up(&host), "{outcome}");
}

#[test]
fn the_commands_that_it_suggests_work() {
    let host = Host::new();
    let running = demo(&host, &["--keep-running"]);
    let shown = eventually("the suggestions", || Some(running.stdout()).filter(|text| text.contains("Ctrl-C")));
    let (_, suggestions) = shown.split_once("try").unwrap();
    let commands = suggestions.lines().filter(|line| line.starts_with("  ") && !line.contains("state.event"));
    let script = Vec::from_iter(commands).join("\n");
    let tried = Outcome::of(std::process::Command::new("sh").args(["-ec", &script]));
    running.signal(Signal::SIGINT);
    running.finish().success();
    tried.success().mentioning("shop.example.com");
    assert!(is_cleaned_up(&host));
}

#[test]
fn an_interrupted_demo_leaves_nothing_behind() {
    let host = Host::new();
    let running = demo(&host, &[]);
    eventually("the first state run", || running.stdout().contains("state.apply").then_some(()));
    running.signal(Signal::SIGINT);
    let outcome = running.finish().mentioning("Stopped the fleet");
    assert!(outcome.stderr.is_empty() && is_cleaned_up(&host), "{outcome}");
}
