//! Command lines that are wrong, and the ways to start the program.

use std::os::unix::process::CommandExt;

use insta::assert_snapshot;

use crate::support::{Host, Outcome, brine};

#[test]
fn an_option_never_takes_a_named_argument_for_its_value() {
    let host = Host::new();
    host.write("states/touch.sls", "touch $ROOT/out/ran: cmd.run");
    for option in ["--id", "--out", "--out-file", "--output-file", "--file-root", "--pillar-r", "-l", "-c", "-dt"] {
        let outcome = host.call(&["state.apply", "touch", option, "test=True"]).mentioning("test=True");
        assert_eq!(outcome.code, 64, "{option}: {outcome}");
    }
    for option in ["-b", "-t", "--delimiter", "--args-separator", "--no-parse"] {
        assert_eq!(host.run("exec", &["*", "state.apply", option, "test=True"]).code, 64, "{option}");
    }
    assert!(!host.path("out/ran").exists() && !host.path("test=True").exists());
    assert_snapshot!(host.call(&["state.apply", "--id", "test=True"]), @r"
    exit 64
    -- stderr --
    error: the option --id needs a value, and 'test=True' looks like a function's argument
      hint: if that is the value, write --id=test=True
    ");
}

#[test]
fn options_may_follow_the_words_and_be_shortened() {
    let host = Host::new();
    let outcome = host.call(&["test.echo", "--output", "txt", "text=a", "--retcode-pass", "-l", "quiet"]);
    assert_eq!(outcome.success().stdout, "local: a\n");
    assert_eq!(host.returned(&["test.echo", "--", "--local"]), "--local");
    assert_eq!(host.returned(&["test.echo", "-5"]), -5);
}

#[test]
fn no_parse_and_standard_input_supply_arguments() {
    let host = Host::new();
    assert_eq!(host.returned(&["--no-parse=text", "test.echo", "text=[1, 2]"]), "[1, 2]");
    host.write("words", "a b\n7");
    let mut command = host.command("call", &["--args-stdin", "--out=json", "test.arg", "first"]);
    let outcome = Outcome::of(command.stdin(std::fs::File::open(host.path("words")).unwrap())).success();
    assert_eq!(outcome.json()["local"]["args"], serde_json::json!(["first", "a b", 7]));
}

#[test]
fn wrong_command_lines_exit_with_64_and_name_the_cause() {
    let host = Host::new();
    let cases: [(&str, &[&str], &str); 13] = [
        ("call", &[], "<FUNCTION>"),
        ("call", &["--no-such-option", "test.ping"], "--no-such-option"),
        ("call", &["--out=jsno", "test.ping"], "json"),
        ("call", &["--return=mysql", "test.ping"], "does not support the option --return"),
        ("exec", &["*"], "<FUNCTION>"),
        ("exec", &["-G", "-L", "a", "test.ping"], "--list"),
        ("exec", &["-b", "0", "*", "test.ping"], "batch size"),
        ("exec", &["-t", "soon", "*", "test.ping"], "soon"),
        ("exec", &["*", "test.ping,test.echo", "a"], "2 functions"),
        ("key", &["-A", "-D"], "--delete-all"),
        ("key", &["-D", "web1"], "web1"),
        ("run", &["state.event", "tagmach=a"], "did you mean 'tagmatch'"),
        ("cal", &[], "did you mean 'call'"),
    ];
    for (subcommand, words, cause) in cases {
        let outcome = host.run(subcommand, words).mentioning(cause);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (64, ""), "{outcome}");
    }
}

#[test]
fn every_command_has_help() {
    for command in ["demo", "exec", "call", "key", "run", "cp", "master", "minion", "links"] {
        Outcome::of(brine().arg("--help")).success().mentioning(&format!("\n  {command} "));
        Outcome::of(brine().args([command, "--help"])).success().mentioning(&format!("Usage: brine {command}"));
    }
}

#[test]
fn under_a_salt_name_the_version_starts_with_salts() {
    let outcome = Outcome::of(brine().arg0("/usr/bin/salt-call").arg("--version")).success();
    assert_eq!(outcome.stdout, format!("salt-call 3008.4 (brine {})\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn links_are_the_commands_that_they_are_named_for() {
    let host = Host::new();
    for _ in 0..2 {
        Outcome::of(brine().arg("links").arg(host.path("bin"))).success();
    }
    let mut command = std::process::Command::new(host.path("bin/salt-call"));
    command.env("SALT_CONFIG_DIR", host.path("etc")).args(["--out=txt", "config.get", "cachedir"]);
    Outcome::of(&mut command).success().mentioning(host.path("var/cache/salt/minion").to_str().unwrap());
}

#[test]
fn links_leave_salts_own_commands_alone() {
    let host = Host::new();
    host.write("bin/salt-key", "#!/usr/bin/python3");
    Outcome::of(brine().arg("links").arg(host.path("bin"))).failure().mentioning("salt-key exists");
    assert_eq!(host.read("bin/salt-key"), "#!/usr/bin/python3\n");
    assert!(!host.path("bin/salt").exists());
}

#[test]
fn a_status_too_large_for_a_byte_is_still_a_failure() {
    let host = Host::new();
    assert_eq!(host.call(&["--retcode-passthrough", "test.retcode", "256"]).code, 1);
    assert_eq!(host.call(&["--retcode-passthrough", "test.retcode", "42"]).code, 42);
}
