//! States and pillar from git, and external pillars.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Fleet, Host, Outcome};

/// Runs git in the repository `$ROOT/repo`.
fn git(host: &Host, words: &[&str]) -> String {
    let mut command = Command::new("git");
    command.arg("-C").arg(host.path("repo")).args(["-c", "user.name=Test", "-c", "user.email=test@example.org"]);
    Outcome::of(command.args(words).env("GIT_CONFIG_GLOBAL", "/dev/null")).success().stdout.trim().to_owned()
}

fn commit(host: &Host, files: &[(&str, &str)]) -> String {
    for (path, text) in files {
        host.write(&format!("repo/{path}"), text);
    }
    git(host, &["init", "--quiet", "--initial-branch=master"]);
    git(host, &["add", "--all"]);
    git(host, &["commit", "--quiet", "--message=Change"]);
    git(host, &["rev-parse", "HEAD"])
}

fn fleet_with(master: &str) -> Fleet {
    let mut fleet = Fleet::with_master(&format!("auto_accept: True\n{master}"));
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);
    fleet
}

fn state_name(fleet: &Fleet, words: &[&str]) -> Value {
    fleet.returned(&[&["web1", "state.show_low_sls", "site"], words].concat())["web1"][0]["name"].take()
}

#[test]
fn branches_are_environments_and_a_commit_is_served_at_once() {
    let fleet = fleet_with("fileserver_backend: [gitfs]\ngitfs_remotes: [file://$ROOT/repo]");
    let master = &fleet.master;
    fleet.exec(&["web1", "cp.list_master"]).failure().mentioning("there is no earlier copy");

    commit(master, &[("site.sls", "first: test.nop")]);
    assert_eq!(state_name(&fleet, &[]), "first");
    let base = commit(master, &[("site.sls", "second: test.nop")]);
    git(master, &["checkout", "--quiet", "-b", "dev"]);
    let dev = commit(master, &[("site.sls", "trial: test.nop")]);
    assert_eq!(state_name(&fleet, &[]), "second");
    assert_eq!(state_name(&fleet, &["saltenv=dev"]), "trial");
    assert_eq!(state_name(&fleet, &[&format!("saltenv={dev}")]), "trial");

    let commits = json!({"base": base, "dev": dev});
    assert_eq!(fleet.returned(&["web1", "cache.status"])["web1"]["git"][0]["commits"], commits);
    assert_eq!(
        master.run("run", &["--out=json", "fileserver.status"]).success().json()["states"][0]["commits"],
        commits
    );
}

#[test]
fn a_failed_fetch_keeps_the_last_good_commit_and_says_so() {
    let fleet = fleet_with("fileserver_backend: [git]\ngitfs_remotes: [$ROOT/repo]");
    commit(&fleet.master, &[("site.sls", "kept: test.nop")]);
    assert_eq!(state_name(&fleet, &[]), "kept");

    fs::rename(fleet.master.path("repo"), fleet.master.path("away")).unwrap();
    fleet.exec(&["web1", "state.apply", "site"]).success().mentioning("kept").mentioning("cannot fetch");
    fleet.master.run("run", &["fileserver.update"]).failure().mentioning("cannot fetch");
    fs::rename(fleet.master.path("away"), fleet.master.path("repo")).unwrap();
    assert_eq!(fleet.exec(&["web1", "state.apply", "site"]).success().stderr, "");
}

#[test]
fn a_remote_can_be_cut_mounted_and_filtered() {
    let host = Host::new();
    host.configure(
        "
        fileserver_backend: [roots, gitfs]
        gitfs_saltenv_blacklist: ['wip-.*']
        gitfs_remotes:
          - $ROOT/repo:
            - root: salt
            - mountpoint: salt://apps/web
            - saltenv:
              - stable: [ref: v1]
        ",
    );
    host.write("repo/common/motd", "hello")
        .write("repo/salt/own", "from git")
        .write("states/apps/web/own", "from roots");
    for (target, link) in [("../common", "common"), ("/etc/passwd", "outside"), (".", "circle")] {
        symlink(target, host.path("repo/salt").join(link)).unwrap();
    }
    commit(&host, &[]);
    git(&host, &["tag", "--annotate", "--message=Release", "v1"]);
    git(&host, &["branch", "wip-1"]);
    commit(&host, &[("common/motd", "goodbye")]);

    assert_eq!(host.returned(&["cp.list_master"]), json!(["apps/web/common/motd", "apps/web/own"]));
    let read = |url| host.returned(&["cp.get_file_str", url]);
    assert_eq!(read("salt://apps/web/own"), "from roots\n");
    assert_eq!(read("salt://apps/web/common/motd"), "goodbye\n");
    assert_eq!(read("salt://apps/web/common/motd?saltenv=stable"), "hello\n");
    assert_eq!(host.returned(&["cp.list_master", "saltenv=wip-1"]), json!([]));
}

#[test]
fn a_damaged_mirror_is_fetched_again() {
    let host = Host::new();
    host.configure("fileserver_backend: [gitfs]\ngitfs_remotes: [$ROOT/repo]");
    commit(&host, &[("motd", "hello")]);
    for damaged in ["objects/*/*", "refs/heads/*", "HEAD"] {
        assert_eq!(host.returned(&["cp.get_file_str", "salt://motd"]), "hello\n", "before damage to {damaged}");
        let script =
            format!("for file in var/cache/brine/minion/brine-git-1/*/{damaged}; do rm -f $file; echo x >$file; done");
        Outcome::of(Command::new("sh").current_dir(host.root()).args(["-ec", &script])).success();
    }
    assert_eq!(host.returned(&["cp.get_file_str", "salt://motd"]), "hello\n");
}

#[test]
fn a_wrong_remote_is_refused_by_name() {
    let refusals = [
        ("[$ROOT/repo: [mount_point: x]]", "mountpoint"),
        ("['http://127.0.0.1:1/r': [user: a, password: b]]", "plain HTTP"),
        ("[$ROOT/repo: [passphrase: x]]", "passphrase"),
        ("['http://someone:hunter2@127.0.0.1:1/r']", "cannot fetch http://127.0.0.1:1/r"),
    ];
    for (remotes, cause) in refusals {
        let host = Host::new();
        host.configure(&format!("fileserver_backend: [gitfs]\ngitfs_remotes: {remotes}"));
        assert!(!host.call(&["cp.list_master"]).failure().mentioning(cause).to_string().contains("hunter2"));
    }
}

#[test]
fn pillar_comes_from_the_branch_of_its_environment() {
    let fleet = fleet_with("ext_pillar:\n  - git:\n    - __env__ $ROOT/repo: [root: pillar]");
    let master = &fleet.master;
    commit(master, &[("pillar/top.sls", "{{ saltenv }}: {'*': [app]}"), ("pillar/app.sls", "port: 80")]);
    let port = |words: &[&str]| {
        fleet.returned(&[&["web1", "pillar.get", "port", "unmask=True"], words].concat())["web1"].take()
    };
    assert_eq!(port(&[]), 80);
    commit(master, &[("pillar/app.sls", "\nuser: www\nport: 81")]);
    git(master, &["checkout", "--quiet", "-b", "dev"]);
    commit(master, &[("pillar/app.sls", "port: 82")]);

    assert_eq!(
        [port(&[]), port(&["pillarenv=dev"]), port(&["pillarenv=none-such"])],
        [json!(81), json!(82), json!("")]
    );
    assert_eq!(fleet.returned(&["-I", "port:81", "test.ping"]), json!({"web1": true}));
    let report = fleet.returned(&["web1", "pillar.explain", "port"])["web1"].take();
    assert_eq!(
        json!([report["file"], report["line"], report["repository"]]),
        json!(["app.sls", 2, master.path("repo")])
    );
}

#[test]
fn commands_and_a_file_tree_feed_the_pillar() {
    let fleet = fleet_with(
        r#"nodegroups: {webs: 'web*', dbs: 'db*'}
ext_pillar:
  - cmd_json: cat $ROOT/%s.json
  - cmd_yaml: 'echo "owner: team-%s" | tr b B'
  - file_tree: {root_dir: $ROOT/tree, keep_newline: ['tls/*.pem']}"#,
    );
    let master = &fleet.master;
    master.write("web1.json", r#"{"rack": 4}"#).write("tree/hosts/web1/tls/key.pem", "KEY");
    master.write("tree/hosts/db1/password", "not for web1").write("tree/nodegroups/dbs/role", "db");
    master.write("tree/nodegroups/webs/tls/ca", "CA");
    let expected = json!({"rack": 4, "owner": "team-weB1", "tls": {"ca": "CA", "key.pem": "KEY\n"}});
    assert_eq!(fleet.returned(&["web1", "pillar.items", "unmask=True"])["web1"], expected);
    assert_eq!(master.run("run", &["--out=json", "pillar.show_pillar", "web1"]).success().json(), expected);

    fs::remove_file(master.path("web1.json")).unwrap();
    fleet.exec(&["web1", "pillar.get", "owner"]).failure().mentioning("ext_pillar 'cmd_json'").mentioning("web1.json");
}

#[test]
fn an_id_with_shell_characters_is_kept_out_of_a_command() {
    let host = Host::new();
    host.configure("ext_pillar: [cmd_yaml: 'echo %s']");
    host.call(&["--id", "a$(touch ran)", "pillar.items"]).failure().mentioning("cannot be put into a command");
}
