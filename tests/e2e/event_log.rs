//! Numbered events: resuming, gaps, and the example listeners.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use brine_client::{Client, GapReason, Notice, Subscription, map};
use brine_data::msgpack;
use nix::sys::signal::Signal;
use tokio::runtime::Runtime;

use crate::support::{Fleet, PATIENCE, Running, eventually};

struct Subscriber(Subscription, Runtime);

impl Subscriber {
    fn new(fleet: &Fleet, glob: &str, after: Option<u64>) -> Subscriber {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Subscriber(runtime.block_on(Client::new(fleet.master.path("run")).subscribe(&[glob], after)).unwrap(), runtime)
    }

    /// A tag, or the reason for a gap.
    #[track_caller]
    fn next(&mut self) -> Result<String, GapReason> {
        match self.1.block_on(async { tokio::time::timeout(PATIENCE, self.0.next()).await }).unwrap().unwrap() {
            Notice::Event(event) => Ok(event.tag),
            Notice::Gap(gap) => Err(gap.reason),
            other => panic!("{other:?}"),
        }
    }
}

fn frame(tag: &str, data: &[u8]) -> Vec<u8> {
    let body = brine_data::Value::Bytes([tag.as_bytes(), b"\n\n", data].concat());
    let frame = msgpack::encode(&map! { "head" => map! {}, "body" => body }).unwrap();
    [&u32::try_from(frame.len()).unwrap().to_be_bytes()[..], &frame].concat()
}

/// Fires `load/<n>` for each, and returns once the master has taken them all.
fn pour(fleet: &Fleet, numbers: std::ops::Range<usize>, padding: usize) {
    let data = msgpack::encode(&map! { "padding" => "x".repeat(padding) }).unwrap();
    pour_frames(fleet, &numbers.flat_map(|n| frame(&format!("load/{n}"), &data)).collect::<Vec<u8>>());
}

fn pour_frames(fleet: &Fleet, frames: &[u8]) {
    let mut socket = UnixStream::connect(fleet.master.path("run/master_event_pull.ipc")).unwrap();
    socket.write_all(frames).unwrap();
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
}

fn restart(fleet: &mut Fleet, signal: Signal) {
    fleet.stop("master", signal);
    fleet.launch("master");
}

fn logged_master(config: &str) -> (Fleet, PathBuf) {
    let fleet = Fleet::with_master(&format!("state_dir: $ROOT/kept\n{config}"));
    let folder = fleet.master.path("kept/events");
    (fleet, folder)
}

/// The whole lines of `state.event numbers=True`, as numbers and tags.
fn numbered(output: &str) -> Vec<(u64, String)> {
    let read = |line: &str| {
        let mut fields = line.split('\t');
        (fields.next().unwrap().parse().unwrap(), fields.next().unwrap().to_owned())
    };
    output.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(read).collect()
}

#[test]
fn a_killed_listener_sees_100_000_events_once_and_in_order_or_a_gap_across_restarts() {
    let mut fleet = Fleet::with_master("");
    let listen = |fleet: &Fleet, after: u64| {
        let after = format!("after={after}");
        Running::start(&mut fleet.master.command("run", &["state.event", "load/*", "numbers=True", &after]))
    };
    let reach = |listener: &Running, n: usize| {
        eventually("the listener to get on", || listener.stdout().contains(&format!("\tload/{n}\t")).then_some(()));
    };
    let first = listen(&fleet, 0);
    pour(&fleet, 0..20_000, 0);
    reach(&first, 0);
    first.signal(Signal::SIGKILL);
    let mut seen = numbered(&first.finish().stdout);

    pour(&fleet, 20_000..40_000, 0);
    restart(&mut fleet, Signal::SIGTERM);
    let second = listen(&fleet, seen.last().unwrap().0);
    reach(&second, 20_000);
    pour(&fleet, 40_000..60_000, 0);
    restart(&mut fleet, Signal::SIGTERM);
    pour(&fleet, 60_000..80_000, 0);
    restart(&mut fleet, Signal::SIGKILL);
    pour(&fleet, 80_000..100_000, 0);
    reach(&second, 99_999);
    seen.extend(numbered(&second.stdout()));

    assert!(seen.is_sorted_by(|earlier, later| earlier.0 < later.0));
    let parts: Vec<_> = seen.split(|(_, tag)| tag == "brine/gap").collect();
    let [before, after] = parts[..] else { panic!("{} gaps, where only the kill should leave one", parts.len() - 1) };
    assert!(before.len() >= 60_000 && after.len() == 20_000);
    for ((_, tag), n) in before.iter().zip(0..).chain(after.iter().zip(80_000..)) {
        assert_eq!(*tag, format!("load/{n}"));
    }
}

#[test]
fn the_plain_command_outlasts_a_restart_but_fails_at_a_gap_or_without_a_master() {
    let mut fleet = Fleet::with_master("");
    let listen = |fleet: &Fleet, wait: &str| {
        let listener = Running::start(&mut fleet.master.command("run", &["state.event", "load/*", wait]));
        eventually("it to listen", || {
            pour(fleet, 0..1, 0);
            listener.stdout().contains("load/0").then_some(())
        });
        listener
    };
    let (patient, hasty) = (listen(&fleet, "wait=600"), listen(&fleet, "wait=0"));
    fleet.stop("master", Signal::SIGTERM);
    assert_eq!(hasty.finish().mentioning("cannot reach the master").code, 1);
    fleet.launch("master");
    pour(&fleet, 1..2, 0);
    eventually("the event", || patient.stdout().contains("load/1").then_some(()));
    restart(&mut fleet, Signal::SIGKILL);
    assert_eq!(patient.finish().mentioning("may be missing").code, 1);
}

#[test]
fn a_slow_listener_reads_from_the_log_and_is_told_when_that_has_moved_on() {
    let (fleet, folder) = logged_master("event_log_size_limit: 1000000");
    let (mut slow, start) = (Subscriber::new(&fleet, "load/*", None), Subscriber::new(&fleet, "*", None).0.position());
    let mut salts = UnixStream::connect(fleet.master.path("run/master_event_pub.ipc")).unwrap();
    pour(&fleet, 0..400, 100_000);
    let size =
        || std::fs::read_dir(&folder).unwrap().flat_map(|file| file?.metadata()).map(|file| file.len()).sum::<u64>();
    eventually("the log to be cut", || (size() < 1_500_000).then_some(()));
    eventually("the start to expire", || Subscriber::new(&fleet, "*", Some(start)).next().err());

    let (mut expected, mut was_told) = (0, false);
    while expected < 400 {
        match slow.next() {
            Ok(tag) => {
                let n: usize = tag["load/".len()..].parse().unwrap();
                assert!(n == expected || n > expected && was_told, "{n} in place of {expected}");
                (expected, was_told) = (n + 1, false);
            }
            Err(_) => was_told = true,
        }
    }
    let mut heard = Vec::new();
    salts.set_read_timeout(Some(PATIENCE)).unwrap();
    salts.read_to_end(&mut heard).unwrap();
    assert!(String::from_utf8_lossy(&heard[heard.len() - 200..]).contains("brine/gap\n\n"));
}

#[test]
fn a_listener_that_pauses_for_longer_than_any_queue_misses_nothing() {
    let fleet = Fleet::with_master("");
    let mut slow = Subscriber::new(&fleet, "load/*", None);
    for n in (0..500).step_by(100) {
        pour(&fleet, n..n + 100, 100_000);
    }
    (0..500).for_each(|n| assert_eq!(slow.next(), Ok(format!("load/{n}"))));
}

#[test]
fn a_number_from_a_wiped_or_foreign_log_is_a_gap() {
    let (mut fleet, folder) = logged_master("");
    let mut listener = Subscriber::new(&fleet, "load/*", None);
    pour(&fleet, 0..1, 0);
    assert_eq!(listener.next(), Ok("load/0".into()));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    std::fs::read_dir(&folder).unwrap().for_each(|file| assert_eq!(mode(&file.unwrap().path()), 0o600));

    fleet.stop("master", Signal::SIGTERM);
    std::fs::remove_dir_all(&folder).unwrap();
    fleet.launch("master");
    pour(&fleet, 1..20, 0);
    assert_eq!([listener.next(), listener.next()], [Err(GapReason::Expired), Ok("load/1".into())]);
    let mut astray = Subscriber::new(&fleet, "load/*", Some(u64::MAX));
    assert_eq!([astray.next(), astray.next()], [Err(GapReason::Unknown), Ok("load/1".into())]);

    let plain = fleet.master.run("run", &["state.event", "load/*", "count=1", "after=7"]).success();
    assert_eq!(plain.stdout, "load/1\t{\"padding\": \"\"}\n");
    plain.mentioning("events after number 7 may be missing");
}

#[test]
fn a_listener_moves_past_events_that_it_does_not_want_or_cannot_decode() {
    let fleet = Fleet::with_master("");
    let mut listener = Subscriber::new(&fleet, "rare/*", None);
    let start = listener.0.position();
    pour(&fleet, 0..10, 0);
    eventually("the position to move", || {
        let moment = std::time::Duration::from_millis(20);
        assert!(listener.1.block_on(async { tokio::time::timeout(moment, listener.0.next()).await }).is_err());
        (listener.0.position() == start + 10).then_some(())
    });
    pour_frames(&fleet, &[frame("rare/extension", b"\x81\xa1x\xd4\x4e\x00"), frame("rare/plain", b"\x80")].concat());
    assert_eq!([listener.next(), listener.next()], [Err(GapReason::Lost), Ok("rare/plain".into())]);
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/listeners").join(name)
}

fn programs() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_brine")).parent().unwrap()
}

/// The Python of `.ci/run`, which has pyzmq and Salt.
fn python(script: &str) -> Command {
    let tools = std::env::var("BRINE_CI_TOOLS").unwrap_or("/var/tmp/brine-ci".into());
    let mut command = Command::new(Path::new(&tools).join("bin/python"));
    command.arg(example(script));
    command
}

#[track_caller]
fn expect_output(listener: &mut Running, text: &str) {
    eventually(text, || {
        assert!(!listener.has_ended(), "{}", listener.stderr());
        (listener.stdout() == text).then_some(())
    });
}

fn outlives_a_restart(mut command: Command) {
    let mut fleet = Fleet::with_master("");
    pour(&fleet, 0..1, 0);
    let mut listener = Running::start(command.arg(fleet.master.path("run")).args(["load/*", "0"]));
    expect_output(&mut listener, "load/0\n");
    restart(&mut fleet, Signal::SIGTERM);
    pour(&fleet, 1..2, 0);
    expect_output(&mut listener, "load/0\nload/1\n");
}

#[test]
#[ignore = "needs the examples to be built; .ci/run runs it"]
fn example_in_rust() {
    outlives_a_restart(Command::new(programs().join("examples/listen")));
}

#[test]
#[ignore = "needs pyzmq; .ci/run runs it"]
fn example_with_pyzmq() {
    outlives_a_restart(python("zeromq.py"));
}

#[test]
#[ignore = "needs Salt's library; .ci/run runs it"]
fn example_with_salts_library() {
    let fleet = Fleet::with_master("");
    let mut listener = Running::start(python("salt_socket.py").arg(fleet.master.path("run")).arg("load/*"));
    eventually("an event to be printed", || {
        assert!(!listener.has_ended(), "{}", listener.stderr());
        pour(&fleet, 0..1, 0);
        listener.stdout().starts_with("load/0\n").then_some(())
    });
}

#[test]
fn example_in_shell() {
    let fleet = Fleet::with_master("");
    let position = fleet.master.path("out/position");
    for n in 0..2 {
        let (mut command, before) = (Command::new(example("shell.sh")), std::fs::read(&position).ok());
        command.env("PATH", format!("{}:/usr/bin:/bin", programs().display()));
        pour(&fleet, n..n + 1, 0);
        let mut listener = Running::start(command.arg(fleet.master.path("etc")).arg("load/*").arg(&position));
        expect_output(&mut listener, &format!("load/{n}\n"));
        eventually("the position to be saved", || (std::fs::read(&position).ok() != before).then_some(()));
    }
}
