use std::time::Instant;

use super::*;

fn sh(line: &str) -> Command {
    Command::new("sh").args(["-c", line])
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() && start.elapsed() < Duration::from_secs(20) {
        std::thread::sleep(Duration::from_millis(10));
    }
    condition()
}

#[test]
fn large_input_and_output_do_not_deadlock() {
    let input: Vec<u8> = (0..=255).cycle().take(3 << 20).collect();
    let output = sh("head -c 1000000 /dev/zero >&2; cat").stdin(input.clone()).query().unwrap();
    assert!(output.stdout == input);
    assert_eq!(output.stderr.len(), 1_000_000);
}

#[test]
fn input_need_not_be_read() {
    assert_eq!(sh("echo done").stdin(vec![0; 1 << 20]).query().unwrap().success().unwrap(), "done\n");
}

#[test]
fn a_failure_names_the_program_and_its_complaint() {
    let failure = |line| sh(line).query().unwrap().success().unwrap_err().to_string();
    assert_eq!(failure("printf 'bad \\377\\n' >&2; exit 3"), "sh failed with status 3: bad \u{fffd}");
    assert_eq!(failure("kill -9 $$"), "sh was ended by signal 9");
    assert!(Command::new("no-such-program").query().unwrap_err().message().starts_with("cannot run no-such-program"));
}

#[test]
fn a_timeout_ends_children_orphans_and_other_sessions() {
    let line = "sleep 100 & echo $!; (sleep 100 & echo $!); setsid sleep 100 & echo $!; wait";
    let output = sh(line).timeout(Duration::from_secs(1)).query().unwrap();
    assert!(output.timed_out);
    assert_eq!(output.text().lines().count(), 3);
    for pid in output.text().lines() {
        let gone = || std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z"));
        assert!(eventually(gone), "{pid} survived");
    }
}

#[test]
fn a_daemon_neither_holds_the_command_up_nor_dies_of_a_closed_pipe() {
    let folder = tempfile::tempdir().unwrap();
    let line = "(while [ ! -e go ] && [ -d $PWD ]; do sleep 0.05; done; echo late; touch alive) & echo started";
    assert_eq!(sh(line).cwd(folder.path()).query().unwrap().text(), "started\n");
    std::fs::write(folder.path().join("go"), "").unwrap();
    assert!(eventually(|| folder.path().join("alive").exists()));
}

#[test]
fn umask_and_merged_streams() {
    let command = Command { umask: Some(0o027), merge_stderr: true, ..sh("echo a >&2; umask; echo b >&2") };
    assert_eq!(command.query().unwrap().text(), "a\n0027\nb\n");
}
