//! `brine run` and `brine cp`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;
use nix::sys::signal::Signal;

use crate::support::{Fleet, Running, eventually};

#[test]
fn runners_report_on_minions_and_name_their_faults() {
    let mut fleet = Fleet::start(&["web1", "web2"]);
    fleet.stop("web2", Signal::SIGTERM);
    let cases: [&[&str]; 4] =
        [&["-t", "1", "manage.status"], &["manage.upp"], &["jobs.lookup_jid"], &["jobs.attach", "7"]];
    let shown = cases.map(|words| format!("$ {}\n{}", words.join(" "), fleet.master.run("run", words)));
    assert_snapshot!(shown.join("\n"), @r"
    $ -t 1 manage.status
    exit 0
    down:
        - web2
    up:
        - web1

    $ manage.upp
    exit 1
    -- stderr --
    there is no runner 'manage.upp'
      hint: did you mean 'manage.up'?

    $ jobs.lookup_jid
    exit 1
    -- stderr --
    jobs.lookup_jid: the argument 'jid' is missing

    $ jobs.attach 7
    exit 64
    -- stderr --
    error: '7': not a job id, which is a date and time in 20 digits
    ");
    fleet.master.run("run", &["-d", "manage"]).success().mentioning("manage.down");
}

#[test]
fn state_event_prints_the_matching_events() {
    let fleet = Fleet::start(&["web1"]);
    let mut listener =
        Running::start(&mut fleet.master.command("run", &["state.event", "salt/job/*/ret/*", "count=1"]));
    eventually("the listener to hear a return", || {
        fleet.exec(&["web1", "test.echo", "hello"]).success();
        listener.has_ended().then_some(())
    });
    let heard = listener.finish().success().stdout;
    let (tag, data) = heard.split_once('\t').unwrap();
    assert!(tag.ends_with("/ret/web1"), "{tag}");
    assert_eq!(serde_json::from_str::<serde_json::Value>(data).unwrap()["return"], "hello");
}

#[test]
fn cp_copies_text_files() {
    let fleet = Fleet::start(&["web1"]);
    fleet.master.write("motd", "héllo");
    assert_snapshot!(fleet.master.run("cp", &["web1", "motd", "$ROOT/out"]), @r"
    exit 0
    web1:
        ----------
        [ROOT]/out/motd:
            True
    ");
    assert_eq!(fleet.master.read("out/motd"), "héllo\n");
    fleet.master.run("cp", &["web1", "motd", "$ROOT/no/such/folder"]).failure();
    fleet.master.run("cp", &["web1", "missing", "$ROOT/out"]).failure().mentioning("missing does not exist");
}

#[test]
fn cp_copies_folders_and_binary_files_in_pieces() {
    let fleet = Fleet::start(&["web1"]);
    let master = &fleet.master;
    master.configure("salt_cp_chunk_size: 1000").write("site/empty", "");
    let bytes: Vec<u8> = (0..=255).cycle().take(2500).collect();
    fs::write(master.path("site/tool"), &bytes).unwrap();
    fs::set_permissions(master.path("site/tool"), fs::Permissions::from_mode(0o750)).unwrap();
    fs::create_dir(master.path("site/folder")).unwrap();

    master.run("cp", &["web1", "site/tool", "$ROOT/out"]).failure().mentioning("--chunked");
    master.run("cp", &["--chunked", "web1", "site", "$ROOT/out"]).success();
    assert_eq!(fs::read(master.path("out/site/tool")).unwrap(), bytes);
    assert_eq!(master.path("out/site/tool").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert!(master.path("out/site/folder").is_dir() && master.read("out/site/empty").is_empty());
}
