//! The tree's own modules, states, grains and templates, in Python and as executables.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Fleet, Host};

/// A host whose tree has these files, after a sync.
fn synced(files: &[(&str, &str)]) -> Host {
    let host = Host::new();
    for (path, text) in files {
        host.write(&format!("states/{path}"), text);
        if text.trim_start().starts_with("#!/") {
            fs::set_permissions(host.path(&format!("states/{path}")), Permissions::from_mode(0o755)).unwrap();
        }
    }
    host.returned(&["saltutil.sync_all"]);
    host
}

/// The returns of the states in `t.sls`, in the order in which they ran.
fn applied(host: &Host, sls: &str, words: &[&str]) -> Vec<Value> {
    let run = host.write("states/t.sls", sls).call(&[&["--out=json", "state.apply", "t"], words].concat());
    let mut states: Vec<Value> =
        run.json()["local"].as_object().unwrap_or_else(|| panic!("{run}")).values().cloned().collect();
    states.sort_by_key(|state| state["__run_num__"].as_u64());
    states
}

#[track_caller]
fn assert_failed_with(state: &Value, words: &[&str]) {
    assert_eq!(state["result"], false, "{state}");
    for word in words {
        assert!(state["comment"].as_str().unwrap().contains(word), "no {word:?} in {state}");
    }
}

const MISHAPS: &str = "
    import os, signal, threading

    def fine(name):
        print('noise on standard output')
        return {'name': name, 'result': True, 'changes': {}, 'comment': 'fine'}

    def raising(name):
        return {}[name]

    def crashing(name):
        os.kill(os.getpid(), signal.SIGSEGV)

    def leaving(name):
        os._exit(3)

    def hanging(name):
        threading.Event().wait()

    def shapeless(name):
        return True
";

#[test]
fn a_mishap_fails_its_own_state_and_no_other() {
    let host = synced(&[("_states/bad.py", MISHAPS)]);
    let sls = "a: bad.raising\nb: bad.crashing\nc: bad.leaving\nd: bad.shapeless\ne: bad.fine\nf: test.nop";
    let states = applied(&host, sls, &[]);
    assert_failed_with(&states[0], &["KeyError: 'a'", "\"salt://_states/bad.py\", line 8", "return {}[name]"]);
    assert_failed_with(&states[1], &["signal 11", "line 11 in crashing"]);
    assert_failed_with(&states[2], &["status 3"]);
    assert_failed_with(&states[3], &["must return a mapping"]);
    assert_eq!([&states[4]["result"], &states[5]["result"]], [true, true]);
}

#[test]
fn a_hang_is_ended_and_shows_where_it_stood() {
    let host = synced(&[("_states/bad.py", MISHAPS)]);
    let states = applied(host.configure("extension_timeout: 5"), "a: bad.hanging\nb: bad.fine", &[]);
    assert_failed_with(&states[0], &["extension_timeout", "line 17 in hanging"]);
    assert_eq!(states[1]["result"], true);
}

#[test]
fn a_module_that_cannot_load_says_why_and_leaves_the_others() {
    let host = synced(&[
        ("_modules/typo.py", "def f(:\n    pass"),
        ("_modules/needy.py", "import salt.utils.nothing"),
        ("_modules/good.py", "def f(a):\n    return __salt__['good.f'](a)"),
    ]);
    host.call(&["typo.f"]).failure().mentioning("SyntaxError").mentioning("salt://_modules/typo.py\", line 1");
    host.call(&["needy.f"]).failure().mentioning("'salt.utils.nothing': brine does not provide it");
    host.call(&["good.f"]).failure().mentioning("missing 1 required positional argument: 'a'");
    host.call(&["good.f", "1"]).failure().mentioning("RecursionError");
    assert_eq!(host.returned(&["sys.list_functions", "good", "typo"]), json!(["good.f"]));
}

#[test]
fn after_one_sync_every_edit_is_seen() {
    let host = Host::new();
    host.write("states/_modules/word.py", "import shared\ndef get():\n    return shared.WORD");
    host.write("states/_utils/shared.py", "WORD = 'one'");
    host.call(&["word.get"]).failure().mentioning("saltutil.sync_all");
    assert_eq!(host.returned(&["saltutil.sync_modules"]), json!(["modules.word"]));
    assert_eq!(host.returned(&["saltutil.sync_modules"]), json!([]));

    let sls = "{{ salt['word.get']() }}-{{ grains.get('shade') }}: test.nop";
    assert_eq!(applied(&host, sls, &[])[0]["name"], "one-None");
    host.write("states/_utils/shared.py", "WORD = 'two'");
    host.write("states/_grains/paint.py", "def shade():\n    return {'shade': 'red'}");
    assert_eq!(applied(&host, sls, &[])[0]["name"], "two-red");
    assert_eq!(
        host.returned(&["saltutil.list_extmods"]),
        json!({"modules": ["word"], "grains": ["paint"], "utils": ["shared"]})
    );

    fs::remove_file(host.path("states/_modules/word.py")).unwrap();
    host.call(&["word.get"]).failure().mentioning("no function 'word.get'");
}

#[test]
fn a_new_module_replaces_a_built_in_function_in_a_cached_render() {
    let host = synced(&[]);
    let sls = "{{ salt['grains.get']('id') }}: test.nop";
    assert_eq!(applied(&host, sls, &[])[0]["name"], "web1");
    host.write("states/_modules/grains.py", "def get(key):\n    return 'mine'");
    assert_eq!(applied(&host, sls, &[])[0]["name"], "mine");
    assert_eq!(host.returned(&["grains.item", "id"]), json!({"id": "web1"}));
}

#[test]
fn python_is_needed_only_when_it_is_called() {
    let host = synced(&[("_modules/word.py", "def get():\n    return 1")]);
    host.configure("python_executable: /no/such/python");
    assert_eq!(applied(&host, "{{ salt['grains.get']('id') }}: test.nop", &[])[0]["result"], true);
    host.call(&["word.get"]).failure().mentioning("/no/such/python is not installed");
}

#[test]
fn blacklisted_and_unloadable_kinds_stay_out() {
    let host = synced(&[("_modules/word.py", "def get():\n    return 1"), ("_returners/mail.py", "")]);
    host.call(&["saltutil.sync_all", "extmod_blacklist={modules: [word]}"]).success().mentioning("_returners");
    host.call(&["word.get"]).failure();
}

#[test]
fn a_state_builds_on_built_in_ones_and_reacts_to_watch() {
    let module = "
        def noted(name, **kwargs):
            return __states__['file.managed'](name, saltenv=__env__, **kwargs)

        def guarded(name):
            return __states__['cmd.run'](name, unless='true')

        def mod_watch(name, **kwargs):
            return {'name': name, 'result': True, 'changes': {'by': kwargs['sfun']}, 'comment': __low__['__id__']}
    ";
    let host = synced(&[("_states/own.py", module)]);
    let sls = "
        note:
          own.noted: [name: $ROOT/out/note, contents: hello, order: 1]
        again:
          own.noted: [name: $ROOT/out/note, contents: hello, watch: [own: note]]
        touch $ROOT/out/wrong: own.guarded
    ";
    assert_eq!(applied(&host, sls, &["test=True"])[0]["result"], Value::Null);
    assert!(!host.path("out/note").exists());
    let states = applied(&host, sls, &[]);
    assert_eq!(host.read("out/note"), "hello\n");
    assert_eq!((&states[1]["changes"], &states[1]["comment"]), (&json!({"by": "noted"}), &json!("again")));
    assert_failed_with(&states[2], &["'unless'"]);
}

#[test]
fn a_module_loads_once_an_earlier_state_has_met_its_need() {
    let module = "
        import os
        def __virtual__():
            return os.path.exists('$ROOT/out/tool'), 'the tool is missing'
        def used(name):
            return {'name': name, 'result': True, 'changes': {}, 'comment': ''}
    ";
    let host = synced(&[("_states/late.py", module)]);
    let states = applied(&host, "early: late.used\ntouch $ROOT/out/tool: cmd.run\nlater: late.used", &[]);
    assert_failed_with(&states[0], &["the tool is missing"]);
    assert_eq!(states[2]["result"], true);
}

#[test]
fn python_renders_states_pillar_and_files() {
    let host = Host::new();
    host.write("pillar/top.sls", "base: {'*': [p]}");
    host.write("pillar/p.sls", "#!py\ndef run():\n    return {'who': __grains__['id']}");
    host.write("states/_pillar/extra.py", "def ext_pillar(minion_id, pillar, word):\n    return {word: pillar['who']}");
    host.configure("ext_pillar: [extra: copy]");
    host.write("states/motd.py", "def run():\n    return context['greeting'] + ' ' + __pillar__['copy']");
    let sls = "
        #!py
        def run():
            file = [{'source': 'salt://motd.py'}, {'template': 'py'}, {'context': {'greeting': __sls__}}]
            return {'$ROOT/out/motd': {'file.managed': file}}
    ";
    assert_eq!(applied(&host, sls, &[])[0]["result"], true);
    assert_eq!(host.read("out/motd"), "t web1");
}

#[test]
fn the_stand_ins_for_salts_library_work() {
    let module = r#"
        import salt.utils.data, salt.utils.dictupdate, salt.utils.yaml
        from salt.exceptions import CommandExecutionError
        from salt.modules import file
        from salt.serializers import yaml
        from salt.utils.functools import namespaced_function
        from salt.utils.versions import Version

        exists = namespaced_function(file.directory_exists, globals())

        def check():
            assert salt.utils.yaml.safe_load("a: [yes, 1]") == {"a": [True, 1]}
            assert yaml.serialize({"a": 1}) == "{a: 1}"
            assert salt.utils.data.traverse_dict_and_list({"a": [{"b": 2}]}, "a:b") == 2
            assert salt.utils.dictupdate.merge({"a": {"b": 1}}, {"a": {"c": 2}}) == {"a": {"b": 1, "c": 2}}
            assert salt.utils.network.mac2eui64("00:25:96:12:34:56") == "0225:96ff:fe12:3456"
            assert Version("1.10") > Version("1.9") == Version("1.9.0")
            assert salt.syspaths.CONFIG_DIR == "$ROOT/etc"
            assert __utils__["path.which"]("sh") and __salt__["lib.exists"]("/")
            try:
                __salt__["file.read"]("$ROOT/missing")
            except CommandExecutionError:
                return {1: b"bytes".decode(), "set": {2}, "version": salt.version.__version_info__[0]}
    "#;
    let host = synced(&[("_modules/lib.py", module)]);
    assert_eq!(host.returned(&["lib.check"]), json!({"1": "bytes", "set": [2], "version": 3008}));
}

#[test]
fn executables_serve_as_modules_and_states() {
    let module = r#"
        #!/bin/sh
        read -r request
        case $request in
          *'"describe"'*) echo '{"protocol": 1, "functions": ["echo", "refuse", "die", "babble"], "needs": ["pillar"]}' ;;
          *'"echo"'*) printf '{"return": %s}\n' "$request" ;;
          *'"refuse"'*) echo '{"error": "not today"}' ;;
          *'"die"'*) echo 'last words' >&2; exit 7 ;;
          *) echo hello ;;
        esac
    "#;
    let state = r#"
        #!/bin/sh
        read -r request
        case $request in
          *'"describe"'*) echo '{"protocol": 1, "functions": {"seen": "Shows its request."}}' ;;
          *) printf '{"return": {"result": null, "comment": "", "changes": %s}}\n' "$request" ;;
        esac
    "#;
    let host = synced(&[("_modules/tool.sh", module), ("_states/thing", state)]);
    let expected = json!({
        "protocol": 1, "request": "call", "function": "echo", "args": [1], "kwargs": {"b": "it's"},
        "id": "web1", "saltenv": "base", "test": false, "pillar": {},
    });
    assert_eq!(host.returned(&["tool.echo", "1", "b=it's"]), expected);
    host.call(&["tool.refuse"]).failure().mentioning("not today");
    host.call(&["tool.die"]).failure().mentioning("status 7: last words");
    host.call(&["tool.babble"]).failure().mentioning("must print one JSON object");

    let seen = &applied(&host, "a:\n  thing.seen: [size: 2, order: 1]", &["test=True"])[0]["changes"];
    assert_eq!((&seen["kwargs"], &seen["test"]), (&json!({"name": "a", "size": 2}), &json!(true)));
    assert_eq!(host.returned(&["sys.state_doc", "thing"]), json!({"thing.seen": "Shows its request."}));
}

#[test]
fn a_master_runs_the_trees_runners_and_pillar_modules_and_serves_its_modules() {
    let mut fleet = Fleet::with_master("auto_accept: True\next_pillar: [census: []]");
    let runners = "
        import salt.client
        def shout(word):
            return word.upper()
        def survey():
            return [__salt__['manage.up'](), salt.client.LocalClient().cmd('web*', 'word.get', ['x'])]
    ";
    fleet.master.write("states/_runners/site.py", runners);
    fleet.master.write("states/_modules/word.py", "def get(start):\n    return start + __pillar__['loud']");
    let source = "def ext_pillar(minion_id, pillar):\n    return {'loud': __salt__['saltutil.runner']('site.shout', [minion_id])}";
    fleet.master.write("states/_pillar/census.py", source);
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);

    assert_eq!(fleet.returned(&["web1", "saltutil.sync_modules"]), json!({"web1": ["modules.word"]}));
    let survey = fleet.master.run("run", &["--out=json", "site.survey"]).success().json();
    assert_eq!(survey, json!([["web1"], {"web1": "xWEB1"}]));
    fleet.master.write("states/_modules/word.py", "def get(start):\n    return 'edited'");
    assert_eq!(fleet.returned(&["web1", "word.get", "x"]), json!({"web1": "edited"}));
}
