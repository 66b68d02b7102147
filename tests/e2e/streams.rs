//! Output to pipes, files and terminals, whatever a minion sends.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};

use insta::assert_snapshot;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::pty::{Winsize, openpty};

use crate::support::{Fleet, Host};

const FORMATS: [&str; 8] = ["pprint", "nested", "highstate", "json", "yaml", "txt", "raw", "newline_values_only"];
const LONG_OUTPUT: [&str; 3] = ["--out=txt", "cmd.run", "seq 100000"];

/// Waits for the file `out/go` between its two states.
const GATED_STATES: &str = "
    first: test.succeed_with_changes
    gate:
      cmd.run:
        - name: until [ -e $ROOT/out/go ]; do sleep 0.05; done
        - timeout: 60
";

/// All that `command` shows on a terminal. `on_cue` runs once `cue` has appeared.
fn on_terminal(mut command: Command, cue: &str, on_cue: impl FnOnce()) -> String {
    let size = Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
    let terminal = openpty(&size, None).unwrap();
    command.env("TERM", "xterm").stdout(terminal.slave.try_clone().unwrap()).stderr(terminal.slave);
    let mut child = command.spawn().unwrap();
    drop(command);
    let (mut screen, mut shown, mut on_cue) = (File::from(terminal.master), Vec::new(), Some(on_cue));
    let mut chunk = [0; 4096];
    // Processes that other tests start meanwhile can inherit the terminal, so its end may never come.
    while !String::from_utf8_lossy(&shown).contains("Total run time") {
        let count = screen.read(&mut chunk).unwrap();
        shown.extend(&chunk[..count]);
        if let Some(act) = on_cue.take_if(|_| String::from_utf8_lossy(&shown).contains(cue)) {
            act();
        }
    }
    let shown = String::from_utf8(shown).unwrap();
    assert!(child.wait().unwrap().success(), "{shown}");
    shown
}

#[test]
fn a_long_local_run_shows_each_state_as_it_finishes() {
    let host = Host::new();
    host.write("states/long.sls", GATED_STATES);
    let cue = "Changed  test.succeed_with_changes  first";
    let shown = on_terminal(host.command("call", &["state.apply", "long"]), cue, || _ = host.write("out/go", ""));
    assert!(shown.contains("\x1b[0;32mSucceeded: 2"), "{shown}");

    let piped = host.call(&["state.apply", "long"]).success();
    assert!(piped.stderr.is_empty() && !piped.stdout.contains('\x1b'), "{piped}");
}

#[test]
fn a_long_remote_run_shows_its_states_and_a_bar() {
    let fleet = Fleet::start(&["web1"]);
    fleet.master.write("states/long.sls", GATED_STATES);
    let command = fleet.master.command("exec", &["*", "state.apply", "long"]);
    let shown = on_terminal(command, "succeed_with_changes  first", || _ = fleet.master.write("out/go", ""));
    assert!(shown.contains("0/1 minions"), "{shown}");
}

#[test]
fn a_minion_cannot_send_control_sequences_to_the_terminal() {
    let fleet = Fleet::start(&["web1"]);
    let hostile = r"printf 'a\033]0;title\007\302\233b\377 \303\251'";
    let run = |words: &[&str]| {
        let mut command = fleet.master.command("exec", words);
        let output = command.env("LC_ALL", "C").output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let shown = FORMATS.map(|format| run(&["--out", format, "web1", "cmd.run", hostile])).concat();
    assert_snapshot!(shown, @r#"
    {'web1': 'a\x1b]0;title\x07\x9bb� é'}
    web1:
        a?]0;title??b� é
    web1:
        a?]0;title??b� é
    {
        "web1": "a\u001b]0;title\u0007\u009bb� é"
    }
    web1: "a\e]0;title\a\x9Bb� é"
    web1: a?]0;title??b� é
    {'web1': 'a\x1b]0;title\x07\x9bb� é'}
    a?]0;title??b� é
    "#);
    let as_state = run(&["web1", "state.single", "cmd.run", &format!("name={hostile}; false #\x1b[2J")]);
    assert!(as_state.contains("Failed:    1"), "{as_state}");
    assert!(!(shown + &as_state).contains(|letter: char| letter.is_control() && letter != '\n'));
}

#[test]
fn a_reader_that_leaves_is_no_failure() {
    let host = Host::new();
    let mut child = host.command("call", &LONG_OUTPUT).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_non_blocking_pipe_gets_all_of_the_output() {
    let host = Host::new();
    let (mut reader, writer) = std::io::pipe().unwrap();
    fcntl(&writer, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
    let mut child = host.command("call", &LONG_OUTPUT).stdout(writer).spawn().unwrap();
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!((text.lines().count(), text.lines().last()), (100_000, Some("local: 100000")));
}

#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let host = Host::new();
    let output = host.command("call", &["test.ping"]).stdout(File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
    host.call(&["--out-file=no/folder", "cmd.run", "touch $ROOT/out/ran"]).failure().mentioning("no/folder");
    assert!(!host.path("out/ran").exists());
}
