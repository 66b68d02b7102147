//! The cache: never stale, never needed, and able to explain itself.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Fleet, Host};

const SITE: &str = "
    {% from 'lib.jinja' import word %}
    $ROOT/out/{{ grains['id'] }}:
      file.managed:
        - contents: {{ word }} {{ pillar.get('colour') }} {{ grains.get('rack') }}
";

fn lay_out_site(host: &Host) {
    host.write("states/site.sls", SITE).write("states/lib.jinja", "{% set word = 'one' %}");
    host.write("pillar/top.sls", "base: {'*': [common]}").write("pillar/common.sls", "colour: red");
}

fn explain(host: &Host) -> Value {
    host.returned(&["cache.explain", "site"])["salt://site.sls"].take()
}

/// Every file of a cache with its inode, which a rewrite would change.
fn cached_files(host: &Host) -> BTreeMap<PathBuf, u64> {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let files = entries(host.path("var/cache/brine/minion/brine-1")).flat_map(|shelf| entries(shelf.path()));
    files.filter_map(|file| Some((file.path(), file.metadata().ok()?.ino()))).collect()
}

#[test]
fn explain_names_the_input_that_changed() {
    let host = Host::new();
    lay_out_site(&host);
    assert_eq!(explain(&host)["reason"], "no render of it is kept");
    let edits = [
        ("states/lib.jinja", "{% set word = 'two' %}", "salt://lib.jinja"),
        ("pillar/common.sls", "colour: blue", "pillar colour"),
        ("etc/grains", "rack: 4", "grain rack"),
        ("states/site.sls", &format!("{SITE}    # edited"), "salt://site.sls"),
    ];
    for (file, text, input) in edits {
        host.returned(&["state.apply", "site"]);
        assert_eq!(explain(&host)["cache"], "hit");
        host.write(file, text);
        assert_eq!(explain(&host)["changed"], json!([input]));
    }
    host.returned(&["state.apply", "site"]);
    assert_eq!(host.read("out/web1"), "two blue 4\n");

    host.write("pillar/common.sls", "colour: blue\nunread: true");
    assert_eq!(explain(&host)["cache"], "hit");
}

#[test]
fn a_render_that_ran_a_command_is_never_reused() {
    let host = Host::new();
    host.write("states/site.sls", "{{ salt['cmd.run']('cat $ROOT/name') }}: test.nop");
    for name in ["first", "second"] {
        host.write("name", name);
        assert_eq!(host.returned(&["state.show_low_sls", "site"])[0]["name"], name);
    }
    assert_eq!(explain(&host)["reason"], "it is never reused, because it uses cmd.run");
}

#[test]
fn an_upgrade_makes_every_render_a_miss() {
    let host = Host::new();
    lay_out_site(&host);
    host.returned(&["state.apply", "site"]);
    // Copied by another process: a descriptor of ours could leak into a test's child and keep the file busy.
    let upgraded = host.path("brine");
    assert!(
        std::process::Command::new("cp").arg(env!("CARGO_BIN_EXE_brine")).arg(&upgraded).status().unwrap().success()
    );
    let mut command = std::process::Command::new(upgraded);
    command.args(host.command("call", &["--out=json", "cache.explain", "site"]).get_args());
    let report = crate::support::Outcome::of(&mut command).success().json();
    assert_eq!(report["local"]["salt://site.sls"]["changed"], json!(["brine itself"]));
}

#[test]
fn an_error_does_not_outlive_its_fix() {
    let fleet = Fleet::start(&["web1"]);
    lay_out_site(&fleet.master);
    fleet.master.write("pillar/common.sls", "colour: {{ undefined_name }}");
    fleet.exec(&["web1", "state.apply", "site"]).failure().mentioning("undefined_name").mentioning("common.sls:1");
    let on_the_minion = fleet.minions["web1"].call(&["state.apply", "site"]).failure().mentioning("common.sls:1");
    assert!(!on_the_minion.to_string().contains("undefined_name"), "{on_the_minion}");

    fleet.master.write("pillar/common.sls", "colour: green");
    fleet.returned(&["web1", "state.apply", "site"]);
    assert_eq!(fleet.master.read("out/web1"), "one green None\n");
}

#[test]
fn an_edit_reaches_only_the_minions_that_read_it() {
    let fleet = Fleet::start(&["web1", "db1"]);
    lay_out_site(&fleet.master);
    fleet
        .master
        .write("states/top.sls", "base: {'*': [site], 'db*': [db]}")
        .write("states/db.sls", "{{ 'a' }}: test.nop");
    let apply = || {
        fleet.returned(&["*", "state.apply"]);
        fleet.returned(&["*", "cache.explain"])
    };
    let hits = |report: &Value| report.as_object().unwrap().values().all(|entry| entry["cache"] == "hit");
    assert!(hits(&apply()["db1"]));
    let before = cached_files(&fleet.minions["web1"]);

    fleet.master.write("states/db.sls", "{{ 'b' }}: test.nop");
    let report = fleet.returned(&["*", "cache.explain"]);
    assert!(hits(&report["web1"]), "{report}");
    assert_eq!(report["db1"]["salt://db.sls"]["cache"], "miss");
    assert_eq!(report["db1"]["salt://site.sls"]["cache"], "hit");

    apply();
    let after = cached_files(&fleet.minions["web1"]);
    let rewritten = after.iter().filter(|(path, inode)| before.get(*path) != Some(inode)).count();
    assert!(before.len() > 4 && rewritten <= 2, "only the two lists of answers may change, not {rewritten} files");
}

#[test]
fn a_shadowing_file_and_a_switched_root_are_seen() {
    let mut fleet = Fleet::with_master("auto_accept: True");
    let master = &fleet.master;
    master.write("etc/master.d/roots.conf", "file_roots: {base: [$ROOT/first, $ROOT/current]}");
    master.write("one/site/init.sls", "one: test.nop").write("two/site/init.sls", "two: test.nop");
    symlink("one", master.path("current")).unwrap();
    fleet.stop("master", Signal::SIGTERM);
    fleet.launch("master");
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);
    let master = &fleet.master;
    let served = || fleet.returned(&["web1", "state.show_low_sls", "site"])["web1"][0]["name"].take();

    assert_eq!(served(), "one");
    symlink("two", master.path("next")).unwrap();
    fs::rename(master.path("next"), master.path("current")).unwrap();
    assert_eq!(served(), "two");
    master.write("two/site.sls", "beside: test.nop");
    assert_eq!(served(), "beside");
    master.write("first/site.sls", "before: test.nop");
    assert_eq!(served(), "before");
}

#[test]
fn the_cache_keeps_to_its_limit_and_can_be_cleared() {
    let mut fleet = Fleet::with_master("auto_accept: True");
    fleet.add_minion("web1", "cache_size_limit: 100000");
    fleet.wait_for(&["web1"]);
    for number in 0..10 {
        fleet.master.write(&format!("states/files/{number}"), &number.to_string().repeat(30_000));
    }
    fleet.master.write("states/site.sls", "$ROOT/out: {file.recurse: [source: 'salt://files']}");
    fleet.returned(&["web1", "state.apply", "site"]);
    assert_eq!(fleet.master.read("out/9").len(), 30_001);

    let bytes = || fleet.returned(&["web1", "cache.status"])["web1"]["bytes"].as_u64().unwrap();
    assert!((1..=100_000).contains(&bytes()));
    fleet.returned(&["web1", "saltutil.clear_cache"]);
    assert_eq!(bytes(), 0);
}

#[test]
fn offline_applies_the_last_revision_and_says_how_old_it_is() {
    let mut fleet = Fleet::start(&["web1"]);
    lay_out_site(&fleet.master);
    fleet.returned(&["web1", "state.apply", "site"]);
    for word in ["'two'", "'three'"] {
        fleet.master.write("states/lib.jinja", &format!("{{% set word = {word} %}}"));
        fleet.returned(&["web1", "cp.list_master"]);
    }
    fleet.stop("master", Signal::SIGTERM);
    fleet.master.write("states/lib.jinja", "{% set word = 'unseen' %}").write("states/other.sls", "a: test.nop");
    fs::remove_file(fleet.master.path("out/web1")).unwrap();
    let minion = &fleet.minions["web1"];

    minion.call(&["state.apply", "site"]).failure().mentioning("master");
    minion.call(&["--offline", "state.apply", "site"]).success().mentioning("state tree is as the master served it");
    assert_eq!(fleet.master.read("out/web1"), "one red None\n");
    minion.call(&["--offline", "state.apply", "other"]).failure().mentioning("other.sls is not in this minion's cache");
}

#[test]
fn a_minion_reads_the_tree_with_its_masters_settings() {
    let settings = "auto_accept: True\nstate_top: roles.sls\nnodegroups: {front: 'web*'}\nfailhard: True";
    let mut fleet = Fleet::with_master(&format!("{settings}\njinja_sls_env: {{line_statement_prefix: '%%'}}"));
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);
    fleet.master.write("states/roles.sls", "base: {front: [{match: nodegroup}, site]}");
    fleet.master.write("states/site.sls", "%% set id = 'first'\n{{ id }}: test.fail_without_changes\nlater: test.nop");

    let outcome = fleet.exec(&["web1", "state.apply"]).failure().mentioning("first");
    assert!(!outcome.stdout.contains("later"), "{}", outcome.stdout);
}

#[test]
fn a_grain_cannot_make_a_pillar_file_include_another() {
    let mut fleet = Fleet::with_master("auto_accept: True");
    fleet.add_minion("web1", r#"grains: {rack: "1\ninclude: [db]"}"#);
    fleet.wait_for(&["web1"]);
    fleet.master.write("pillar/top.sls", "base: {'*': [site], db1: [db]}").write("pillar/db.sls", "password: hunter2");
    for source in ["rack: {{ grains['rack'] }}", "{% set rack = grains['rack'] %}\nrack: {{ rack }}"] {
        fleet.master.write("pillar/site.sls", source);
        for function in ["pillar.get", "pillar.explain"] {
            fleet.exec(&["web1", function, "password", "unmask=True"]).failure().mentioning("include");
        }
    }
}

#[test]
fn pillar_explain_gives_the_match_the_line_and_what_was_overridden() {
    let fleet = Fleet::start(&["web1"]);
    let master = &fleet.master;
    master.write("pillar/top.sls", "base:\n  '*': [common]\n  'web*': [web]");
    master.write("pillar/common.sls", "app:\n  user: www\n  port: 80");
    master.write("pillar/web.sls", "include:\n  - ports: {key: app}").write("pillar/ports.sls", "tls: 443\nport: 8080");

    let mut report = fleet.returned(&["web1", "pillar.explain", "app:port", "unmask=True"])["web1"].take();
    let facts = ["value", "file", "line", "sls", "top_match", "top_file", "rendered_on"].map(|key| report[key].take());
    assert_eq!(json!(facts), json!([8080, "ports.sls", 2, "web", "web*", "top.sls:3", "master"]));
    assert!(report["why"].as_str().unwrap().contains("include"), "{report}");
    let facts = ["value", "file", "line", "rendered_on"].map(|key| report["overrode"][0][key].take());
    assert_eq!(json!(facts), json!([80, "common.sls", 3, "minion"]));

    let report = fleet.returned(&["web1", "pillar.explain", "app"])["web1"].take();
    assert_eq!(report["merged_with"][0]["value"], json!({"user": "**********", "port": "**********"}));
    fleet.exec(&["web1", "pillar.explain", "nowhere"]).failure().mentioning("nothing in this minion's pillar sets");
}
