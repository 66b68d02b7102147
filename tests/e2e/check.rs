//! `brine check`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::Host;

fn report(host: &Host, words: &[&str]) -> Value {
    host.run("check", &[&["--out=json"], words].concat()).json()
}

/// The `file:line` of each entry of one list of a report.
fn places(report: &Value, list: &str) -> Vec<String> {
    let place = |remark: &Value| format!("{}:{}", remark["file"].as_str().unwrap(), remark["line"]);
    report[list].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_report_lists_findings_then_doubts_then_the_share() {
    let host = Host::new();
    host.write("states/good.sls", "good: test.nop");
    host.write("states/asks.sls", "{{ salt['cmd.run']('hostname') }}: test.nop");
    host.write("states/bad.sls", "nginx:\n  pkg.instaled: []\nhello:\n  cmd.run:\n    - onlyiff: 'true'");
    assert_snapshot!(host.run("check", &["states"]), @r#"
    exit 1
    states/bad.sls:2: error: there is no state 'pkg.instaled'
        1 | nginx:
      > 2 |   pkg.instaled: []
        3 | hello:
        4 |   cmd.run:
      hint: did you mean 'pkg.installed'?

    states/bad.sls:5: warning: cmd.run: unknown argument 'onlyiff'
        3 | hello:
        4 |   cmd.run:
      > 5 |     - onlyiff: 'true'
      hint: did you mean 'onlyif'?

    Not judged:
      states/asks.sls:1: cmd.run is not run by a check, so what follows from it is not known

    Checked states with no pillar tree, for this host's grains.
    Errors: 1. Warnings: 1.
    1 of 3 SLS files will run (33%); with errors: 1; not judged: 1.
    2 of 3 states will run (66%); with errors: 1; not judged: 0.
    To judge more, give real minions' grains with --grains FILE or --minion ID.
    "#);
}

#[test]
fn every_kind_of_mistake_is_found_with_its_line() {
    let mistakes = [
        ("syntax", "a: test.nop\n{% if %}"),
        ("yaml", "{{ grains.os }}: test.nop\na: b: c"),
        ("variable", "{{ grains.os }}: test.nop\n{{ nowhere }}: test.nop"),
        ("filter", "{% if false %}\n{{ 1 | no_filter }}\n{% endif %}"),
        ("function", "{% if false %}\n{{ salt['no.function']() }}\n{% endif %}"),
        ("import", "{% set os = grains.os %}\n{% from 'no.jinja' import x %}"),
        ("include", "include:\n  - nowhere"),
        ("requisite", "a:\n  test.nop: [require: [pkg: nowhere]]"),
        ("extend", "extend:\n  nowhere: {test: [order: 1]}"),
        ("cycle", "cycle:\n  test.nop: [require: [cycle]]"),
        ("state", "a:\n  nomodule.present: []"),
        ("missing", "a:\n  file.symlink: []"),
        ("unsupported", "/a:\n  file.serialize: [dataset: x, deserializer_opts: [x]]"),
        ("value", "a:\n  cmd.run: [timeout: soon]"),
        ("source", "/a:\n  file.managed: [source: 'salt://nowhere']"),
        ("engine", "/a:\n  file.managed: [contents: x, template: mako]"),
        ("called", "a:\n  module.run: [no.function: []]"),
        ("guard", "a:\n  test.nop: [onlyif: [fun: no.function]]"),
        ("top", "base:\n  '*': [nowhere]"),
    ];
    let host = Host::new();
    let mut expected = vec!["states/renderer.sls:1".to_owned(), "states/motd.j2:2".into(), "pillar/p.sls:2".into()];
    for (name, text) in mistakes {
        host.write(&format!("states/{name}.sls"), text);
        expected.push(format!("states/{name}.sls:2"));
    }
    host.write("states/renderer.sls", "#!mako|yaml\na: test.nop").write("pillar/p.sls", "a: 1\nb: c: d");
    host.write("states/motd.sls", "/etc/motd: {file.managed: [source: 'salt://motd.j2', template: jinja]}");
    host.write("states/motd.j2", "#!/bin/sh\n{{ 1 | no_filter }}");
    expected.sort();
    let found = report(&host, &[]);
    assert_eq!(places(&found, "findings"), expected, "{found:#}");
    assert_eq!(found["files"]["run"], 0, "{found:#}");
    assert_eq!(host.run("check", &[]).code, 1);
}

#[test]
fn nothing_is_run_and_nothing_is_written() {
    let host = Host::new();
    let python = "open('$ROOT/out/python', 'w')\ndef present(name): pass\ndef run(): return {}";
    host.write("states/_modules/own.py", python)
        .write("states/_states/own.py", python)
        .write("states/_grains/own.py", python);
    host.write("states/python.sls", &format!("#!py\n{python}"));
    host.write("states/command.sls", "{% do salt['cmd.run']('touch $ROOT/out/command') %}");
    host.write("states/slyly.sls", "{% do salt['slsutil.renderer']('salt://sly.jinja') %}");
    host.write("states/sly.jinja", "{% do salt['cmd.run']('touch $ROOT/out/sly') %}");
    host.write("states/writes.sls", "{% do salt['file.touch']('$ROOT/out/touched') %}");
    host.write("states/module.sls", "{% do salt['own.present']('x') %}");
    host.write("states/state.sls", "a: {own.present: [onlyif: touch $ROOT/out/guard]}");
    host.write("pillar/top.sls", "base: {'*': [p]}")
        .write("pillar/p.sls", "a: {{ salt['cmd.run']('touch $ROOT/out/pillar') }}");
    host.configure("ext_pillar: [cmd_yaml: touch $ROOT/out/external]");
    let found = report(&host, &[]);
    assert_eq!(found["findings"], json!([]));
    assert_eq!(found["files"], json!({"total": 6, "run": 0, "fail": 0, "not_judged": 6, "percent": 0}), "{found:#}");
    assert_eq!(std::fs::read_dir(host.path("out")).unwrap().count(), 0);
    assert!(!host.path("var").exists());
    host.run("check", &[]).success();
}

#[test]
fn what_depends_on_the_minion_is_judged_only_for_a_real_one() {
    let host = Host::new();
    host.write("states/top.sls", "base: {'*': [app], 'db*': [db]}");
    host.write("states/app.sls", "{{ pillar.app.name }}: test.nop").write("states/db.sls", "{{ pillar.db }}: test.nop");
    host.write("pillar/top.sls", "base: {'web*': [app]}").write("pillar/app.sls", "app: {name: shop}");
    host.write("web.json", r#"{"local": {"id": "web7", "os": "Debian"}}"#).write("mail.yml", "id: mail1");

    assert_eq!(places(&report(&host, &["--id=mail1"]), "not_judged"), ["states/app.sls:1", "states/db.sls:1"]);
    let web = report(&host, &["--grains=web.json"]);
    assert_eq!((places(&web, "findings"), places(&web, "not_judged")), (vec![], vec!["states/db.sls:1".to_owned()]));
    assert_eq!(places(&report(&host, &["--grains=web.json", "--grains=mail.yml"]), "findings"), ["states/app.sls:1"]);
    host.write("more.yml", "db: postgres");
    assert_eq!(report(&host, &["--grains=web.json", "--pillar=more.yml"])["files"]["percent"], 100);
}

#[test]
fn files_may_count_on_each_other_and_need_not_hold_states() {
    let host = Host::new();
    host.write("states/top.sls", "base: {'*': [base, app]}").write("states/base.sls", "base: test.nop");
    host.write("states/app.sls", "{% set id = 'app' %}{% include 'part.sls' %}");
    host.write("states/part.sls", "{{ id }}: {test.nop: [require: [base]]}");
    host.write("states/test/sample.sls", "app:\n  ports: [80]\n  example.com: [www]");
    host.write("states/on_start.sls", "apply:\n  local.state.apply:\n    - tgt: {{ data.id }}");
    let found = report(&host, &["."]);
    assert_eq!((&found["findings"], &found["not_judged"]), (&json!([]), &json!([])));
    assert_eq!(found["skipped"], json!(["states/on_start.sls", "states/part.sls", "states/test/sample.sls"]));
    assert_eq!(found["files"]["run"], 2);
}

#[test]
fn a_folder_without_states_is_an_error() {
    let host = Host::new();
    host.run("check", &["out"]).failure().mentioning("no state files in out");
    host.run("check", &["absent"]).failure().mentioning("absent");
    host.run("check", &["--grains", "absent.yml"]).failure().mentioning("absent.yml");
}
