//! The `state` functions: their arguments, the lock, and what every state may be given.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Host, Running, eventually};

/// Results in the order they ran, as `ID:result`, with a `+` for changes.
pub fn digest(results: &Value) -> String {
    let mut all: Vec<&Value> = results.as_object().unwrap_or_else(|| panic!("{results}")).values().collect();
    all.sort_by_key(|result| result["__run_num__"].as_u64());
    let changed = |result: &Value| if result["changes"] == json!({}) { "" } else { "+" };
    let word =
        |result: &&Value| format!("{}:{}{}", result["__id__"].as_str().unwrap(), result["result"], changed(result));
    all.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// What a call returns, whatever its status.
pub fn answer(host: &Host, words: &[&str]) -> Value {
    host.call(&[&["--out=json"], words].concat()).json()["local"].take()
}

/// Starts a run whose first state lasts until `out/go` exists.
fn hold(host: &Host) -> Running {
    host.write(
        "states/hold.sls",
        "
        held:
          cmd.run:
            - name: touch $ROOT/out/begun; until [ -e $ROOT/out/go ]; do sleep 0.02; done
        after: test.nop
        ",
    );
    let running = Running::start(&mut host.command("call", &["--out=json", "state.apply", "hold"]));
    eventually("the run to begin", || host.path("out/begun").exists().then_some(()));
    running
}

#[test]
fn a_second_run_is_refused_unless_it_queues_or_is_concurrent() {
    let host = Host::new();
    host.write("states/log.sls", "echo {{ pillar.word }} >>$ROOT/out/log: cmd.run");
    let first = hold(&host);
    host.call(&["state.apply", "log", "pillar={word: refused}"]).failure().mentioning("queue=True");
    assert!(host.returned(&["state.running"])[0].as_str().unwrap().contains("state.apply"));
    host.call(&["state.show_sls", "hold"]).success();
    host.call(&["state.apply", "log", "pillar={word: beside}", "concurrent=True"]).success();

    let tickets = || std::fs::read_dir(host.path("var/lib/brine/minion/state_queue")).map_or(0, Iterator::count);
    let queue = |word: &str, place: usize| {
        let pillar = format!("pillar={{word: {word}}}");
        let running = Running::start(&mut host.command("call", &["state.apply", "log", &pillar, "queue=True"]));
        eventually("a ticket", || (tickets() == place).then_some(()));
        running
    };
    let waiting = [queue("one", 1), queue("two", 2), queue("three", 3)];
    host.call(&["state.apply", "log", "pillar={word: late}", "queue=2"]).failure().mentioning("the queue is full");
    host.write("out/go", "");
    for running in [first].into_iter().chain(waiting) {
        running.finish().success();
    }
    assert_eq!(host.read("out/log"), "beside\none\ntwo\nthree\n");
    assert_eq!(host.returned(&["state.running"]), json!([]));
}

#[test]
fn a_killed_run_leaves_no_lock() {
    let host = Host::new();
    drop(hold(&host));
    host.write("out/go", "");
    host.call(&["state.single", "test.nop", "next"]).success();
}

#[test]
fn soft_kill_ends_a_run_between_states() {
    let host = Host::new();
    let running = hold(&host);
    let description = host.returned(&["state.running"]);
    let jid = description[0].as_str().unwrap().rsplit(' ').next().unwrap();
    host.call(&["state.soft_kill", jid, "after"]).success();
    assert_eq!(host.returned(&["state.get_pauses"]), json!({ jid: {"after": {"kill": true}} }));
    host.write("out/go", "");
    assert_eq!(digest(&running.finish().json()["local"]), "held:true+");
}

#[test]
fn a_nested_run_shares_the_lock_and_its_failures_count() {
    let host = Host::new();
    host.write("states/inner.sls", "inner: test.succeed_with_changes");
    host.write(
        "states/outer.sls",
        "
        good: {module.run: [state.apply: [inner]]}
        absent: {module.run: [state.apply: [nowhere]]}
        older: {module.run: [name: state.sls, mods: inner]}
        ",
    );
    assert_eq!(digest(&answer(&host, &["state.apply", "outer"])), "good:true+ absent:false older:true+");
}

#[test]
fn a_misspelt_option_changes_nothing() {
    let host = Host::new();
    host.write("states/touch.sls", "touch $ROOT/out/ran: cmd.run");
    host.call(&["state.apply", "touch", "tset=True"]).failure().mentioning("did you mean 'test'");
    host.call(&["state.apply", "touch", "pilar={}"]).failure().mentioning("did you mean 'pillar'");
    host.call(&["state.apply", "touch", "test"]).failure().mentioning("unexpected argument");
    host.call(&["state.apply", "touch", "pillar=oops"]).failure().mentioning("expected a mapping");
    for dry in ["Test=True", "test=yes", "test='False'"] {
        host.call(&["state.apply", "touch", dry]).success();
    }
    host.call(&["state.test", "touch", "test=False"]).success();
    host.call(&["state.apply", "touch", "mock=True"]).success();
    host.call(&["state.single", "cmd.run", "touch $ROOT/out/ran", "TEST=True"]).success();
    host.call(&["state.template", "$ROOT/states/touch", "test=True"]).success();
    host.write("pillar/top.sls", "base: {'*': [dry]}").write("pillar/dry.sls", "test: True");
    host.call(&["state.apply", "touch"]).success();
    assert!(!host.path("out/ran").exists());
    host.call(&["state.apply", "touch", "test=False", "ticket=42"]).success().mentioning("unknown argument 'ticket'");
    assert!(host.path("out/ran").exists());
}

#[test]
fn states_come_from_data_text_and_single_calls() {
    let host = Host::new();
    let run = |words: &[&str]| digest(&answer(&host, words));
    assert_eq!(run(&["state.high", "{b: test.nop, a: {test: [fail_without_changes]}}"]), "a:false b:true");
    assert_eq!(run(&["state.template_str", "{% set id = 'x' %}{{ id }}: test.nop"]), "x:true");
    assert_eq!(run(&["state.single", "test.succeed_with_changes", "include"]), "include:true+");
    assert_eq!(answer(&host, &["state.low", "{state: test, fun: nop, name: n}"])["result"], true);
    host.call(&["state.single", "file.symlink", "$ROOT/out/link"]).failure().mentioning("'target' is missing");
    host.write("out/link", "in the way");
    host.call(&["state.single", "file.symlink", "$ROOT/out/link", "target=x", "force=True", "tset=True"]).failure();
    assert!(!host.path("out/link").is_symlink());
    host.call(&["state.single", "file.symlink", "$ROOT/out/link", "target=x", "force=True"]).success();
    assert!(host.path("out/link").is_symlink());
}

#[test]
fn a_highstate_can_be_narrowed_and_described() {
    let host = Host::new();
    host.write("states/top.sls", "base: {'web*': [a, b], 'db*': [c]}");
    host.write("states/a.sls", "a1: test.nop\na2: {test.succeed_with_changes: [require: [a1]]}");
    host.write("states/b.sls", "b: test.nop").write("states/c.sls", "c: test.nop");
    let run = |words: &[&str]| digest(&host.returned(words));
    assert_eq!(run(&["state.apply", "exclude=a"]), "b:true");
    assert_eq!(run(&["state.apply", "exclude=[{id: b}]", "terse=True"]), "a2:true+");
    assert_eq!(run(&["state.highstate", "whitelist=b,c"]), "b:true");
    assert_eq!(run(&["state.sls_id", "a2", "a,b"]), "a1:true a2:true+");
    assert_eq!(host.returned(&["state.show_top"]), json!({"base": ["a", "b"]}));
    assert_eq!(host.returned(&["state.show_states"]), json!(["a", "b"]));
    assert_eq!(host.returned(&["state.show_state_usage"])["base"]["unused"], json!(["c", "top"]));
    assert_eq!(answer(&host, &["state.sls_exists", "d"]), false);
    assert_eq!(answer(&host, &["state.id_exists", "a1,b", "a,b"]), true);
    assert!(host.returned(&["state.graph", "a"]).as_str().unwrap().contains(r#"[label="require"]"#));
}

#[test]
fn what_is_disabled_does_not_run_until_it_is_enabled() {
    let host = Host::new();
    host.write("states/top.sls", "base: {'*': [a]}").write("states/a.sls", "a: test.nop");
    for (entry, call) in
        [("highstate", &["state.apply"][..]), ("a", &["state.apply", "a"]), ("test.*", &["state.apply"])]
    {
        host.call(&["state.disable", entry]).success();
        assert_eq!(host.returned(&["state.list_disabled"]), json!([entry]));
        host.call(call).failure().mentioning("state.enable");
        host.call(&["state.enable", entry]).success();
        host.call(call).success();
    }
    host.configure("global_state_conditions: {test: ['db*']}\nsaltenv: base\nlock_saltenv: True");
    assert_eq!(digest(&answer(&host, &["state.apply"])), "a:null");
    host.call(&["state.apply", "saltenv=dev"]).failure().mentioning("lock_saltenv");
}

#[test]
fn a_request_waits_for_its_turn() {
    let host = Host::new();
    host.write("states/touch.sls", "touch $ROOT/out/{{ pillar.file }}: cmd.run");
    host.call(&["state.request", "touch", "pillar={file: ran}"]).success();
    assert_eq!(host.returned(&["state.check_request", "default"])["mods"], "touch");
    assert!(!host.path("out/ran").exists());
    host.call(&["state.run_request"]).success();
    assert!(host.path("out/ran").exists());
    assert_eq!(host.returned(&["state.check_request"]), json!({}));
}

#[test]
fn secrets_and_no_log_states_stay_out_of_results_and_logs() {
    let host = Host::new();
    host.configure("pillar_secrets: [password]");
    host.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", "password: hunter22");
    host.write(
        "states/s.sls",
        "
        known: {cmd.run: [name: 'echo {{ pillar.password }} | tee $ROOT/out/known']}
        quiet: {cmd.run: [names: [echo unlisted1, echo unlisted2], no_log: True]}
        ",
    );
    let outcome = host.call(&["--out=json", "-l", "debug", "state.apply", "s"]).success();
    assert_eq!(digest(&outcome.json()["local"]), "known:true+ quiet:true+ quiet:true+");
    let shown = outcome.to_string();
    assert!(!shown.contains("hunter22") && !shown.contains("unlisted"), "{shown}");
    assert_eq!(host.read("out/known"), "hunter22\n");
}

#[test]
fn a_umask_holds_for_its_state_alone() {
    let host = Host::new();
    host.write(
        "states/s.sls",
        "
        $ROOT/out/private: {file.managed: [contents: x, umask: '077']}
        $ROOT/out/usual: {file.managed: [contents: x]}
        ",
    );
    host.call(&["state.apply", "s"]).success();
    let mode = |name| host.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("out/private"), mode("out/usual")), (0o600, 0o644));
}

#[test]
fn later_states_see_reloaded_pillar_and_their_own_warnings() {
    let host = Host::new();
    host.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", "word: old");
    host.write(
        "states/s.sls",
        "
        edit: {cmd.run: [name: 'echo word: new >$ROOT/pillar/p.sls', reload_pillar: True, cdw: /]}
        $ROOT/out/word: {file.managed: [contents_pillar: word]}
        ",
    );
    let results = host.returned(&["state.apply", "s"]);
    assert_eq!(host.read("out/word"), "new\n");
    let warned: Vec<_> =
        results.as_object().unwrap().values().filter(|result| result.get("warnings").is_some()).collect();
    assert!(
        warned.len() == 1 && warned[0]["warnings"][0].as_str().unwrap().contains("did you mean 'cwd'"),
        "{results}"
    );
}

#[test]
fn a_dry_run_counts_on_earlier_plans() {
    let host = Host::new();
    host.write(
        "states/s.sls",
        "folder: {file.directory: [name: $ROOT/out/d]}\nfile: {file.managed: [name: $ROOT/out/d/f, contents: x]}",
    );
    assert_eq!(digest(&host.returned(&["state.apply", "s", "test=True"])), "folder:null+ file:null+");
    assert!(!host.path("out/d").exists());
}

#[test]
fn thousands_of_states_may_each_require_thousands() {
    let host = Host::new();
    let first = (0..5000).map(|n| format!("first{n}: {{test.nop: [require: [test: 'first{}']]}}\n", n + 1));
    let second = (0..5000).map(|n| format!("second{n}: {{test.nop: [require: [test: 'first*']]}}\n"));
    host.write("states/s.sls", &(second.chain(first).collect::<String>() + "first5000: test.nop"));
    let order = digest(&host.returned(&["state.apply", "s"]));
    assert!(order.starts_with("first5000:true first4999:true") && order.contains(" first0:true second0:true "));
    assert_eq!(order.split(' ').count(), 10_001);
}

#[test]
fn a_dry_run_counts_on_the_folder_that_a_guard_runs_in() {
    let host = Host::new();
    host.write(
        "states/site.sls",
        "
        $ROOT/out/app: file.directory
        make: {cmd.run: [cwd: $ROOT/out/app, unless: test -e built]}
        ",
    );
    let results = host.returned(&["state.apply", "site", "test=True"]);
    assert!(results.as_object().unwrap().values().all(|state| state["result"].is_null()), "{results}");
}
