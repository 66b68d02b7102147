//! A name is never read as an option or by a shell.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Host, Outcome};

const TOOLS: [&str; 10] = [
    "apt-get",
    "apt-cache",
    "apt-mark",
    "systemctl",
    "service",
    "git",
    "python3",
    "npm",
    "gem",
    "debconf-set-selections",
];

/// Calls a function with stand-ins for the tools, and returns their arguments too, one to a line.
fn call_with_stand_ins(words: &[&str]) -> (Outcome, String) {
    let host = Host::new();
    host.configure("grains: {os_family: Debian}").write("out/arguments", "");
    for tool in TOOLS {
        let path = format!("bin/{tool}");
        host.write(&path, "#!/bin/sh\nprintf '%s\\n' \"$@\" >>$ROOT/out/arguments");
        std::fs::set_permissions(host.path(&path), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let outcome = Outcome::of(host.command("call", words).env("PATH", host.path("bin")));
    (outcome, host.read("out/arguments"))
}

#[test]
fn a_name_that_looks_like_an_option_is_refused() {
    for words in [
        &["pkg.list_repo_pkgs", "--", "--purge"][..],
        &["service.enabled", "name=--now"],
        &["git.clone", "$ROOT/out/checkout", "url=--bare"],
        &["git.checkout", "$ROOT/out", "rev=--orphan"],
        &["pip.install", "pkgs=--pre"],
        &["npm.install", "pkg=--force"],
        &["gem.install", "gems=--force"],
    ] {
        let (outcome, arguments) = call_with_stand_ins(words);
        outcome.failure().mentioning("is not a valid");
        assert_eq!(arguments, "", "{words:?}");
    }
}

#[test]
fn shell_characters_reach_the_tool_unchanged() {
    const NAME: &str = "a$(b);'c'|d";
    for words in [&["git.clone", "$ROOT/out/checkout"][..], &["pip.install"], &["npm.install"], &["gem.install"]] {
        let (outcome, arguments) = call_with_stand_ins(&[words, &[NAME]].concat());
        outcome.success();
        assert!(arguments.lines().any(|argument| argument == NAME), "{words:?}: {arguments}");
    }
}
