//! What `git.latest` refuses to lose. The trials cover what it does.

use std::process::Command;

use crate::support::{Host, Outcome};

const LATEST: [&str; 4] = ["state.single", "git.latest", "name=$ROOT/origin", "target=$ROOT/out/checkout"];

fn git(host: &Host, folder: &str, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.arg("-C").arg(host.path(folder)).args(["-c", "user.name=t", "-c", "user.email=t@example.test"]).args(args);
    Outcome::of(git.env("GIT_CONFIG_GLOBAL", "/dev/null")).success().stdout
}

fn commit(host: &Host, folder: &str, file: &str, text: &str) {
    host.write(&format!("{folder}/{file}"), text);
    git(host, folder, &["add", file]);
    git(host, folder, &["commit", "-m", text]);
}

fn with_checkout() -> Host {
    let host = Host::new();
    git(&host, ".", &["init", "origin"]);
    commit(&host, "origin", "file", "one");
    host.call(&LATEST).success();
    host
}

#[test]
fn a_local_commit_is_kept_unless_forced() {
    let host = with_checkout();
    commit(&host, "out/checkout", "file", "local");
    commit(&host, "origin", "file", "two");
    host.call(&LATEST).failure().mentioning("not a fast-forward").mentioning("force_reset");
    assert_eq!(host.read("out/checkout/file"), "local\n");

    host.call(&[&LATEST[..], &["force_reset=True"]].concat()).success().mentioning("forced update");
    assert_eq!(host.read("out/checkout/file"), "two\n");
}

#[test]
fn an_untracked_file_is_not_overwritten() {
    let host = with_checkout();
    host.write("out/checkout/notes", "mine");
    commit(&host, "origin", "notes", "theirs");
    host.call(&LATEST).failure().mentioning("notes");
    assert_eq!(host.read("out/checkout/notes"), "mine\n");
}

#[test]
fn an_unknown_revision_leaves_a_folder_that_was_to_be_emptied() {
    let host = with_checkout();
    host.write("out/other/data", "kept");
    let words = ["state.single", "git.latest", "name=$ROOT/origin", "target=$ROOT/out/other"];
    host.call(&words).failure().mentioning("force_clone");
    host.call(&[&words[..], &["force_clone=True", "rev=nowhere"]].concat()).failure().mentioning("nowhere");
    assert_eq!(host.read("out/other/data"), "kept\n");
}
