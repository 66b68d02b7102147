//! Completions and manual pages.

use std::process::Command;

use crate::support::{Host, Outcome, brine};

#[test]
fn bash_completes_commands_and_options() {
    let host = Host::new();
    for (program, typed, expected) in [
        ("brine", "brine doc", "doctor"),
        ("brine", "brine key --gen-t", "--gen-token"),
        ("salt-call", "salt-call --retc", "--retcode-passthrough"),
    ] {
        let script = Outcome::of(brine().args(["completions", "bash", program])).success().stdout;
        std::fs::write(host.path("script"), script).unwrap();
        let press_tab = r#"source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            $(complete -p "$1" | sed 's/.*-F \([^ ]*\).*/\1/') "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
        let mut bash = Command::new("bash");
        bash.args(["-c", press_tab]).arg(host.path("script")).args(typed.split(' '));
        assert_eq!(Outcome::of(&mut bash).success().stdout.trim(), expected);
    }
    Outcome::of(brine().args(["completions", "zsh", "salt-cal"])).failure().mentioning("salt-call");
}

#[test]
fn every_command_has_a_page_with_its_options() {
    let host = Host::new();
    Outcome::of(brine().arg("man").arg(host.path("out"))).success();
    Outcome::of(brine().args(["man", "--salt-names"]).arg(host.path("out"))).success();
    let overview = Outcome::of(brine().arg("--help")).stdout;
    let commands: Vec<&str> = overview.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"exec"));
    for command in commands {
        assert!(host.read(&format!("out/brine-{command}.1")).contains(".SH OPTIONS"));
    }
    assert!(host.read("out/salt-key.1").contains(r"\-\-accept\-all"));
}
