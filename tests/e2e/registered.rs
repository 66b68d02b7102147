//! Named results among the states of one host.

use serde_json::{Value, json};

use crate::state_runs::{answer, digest};
use crate::support::Host;

pub fn by_id<'a>(results: &'a Value, id: &str) -> &'a Value {
    let mut all = results.as_object().unwrap_or_else(|| panic!("{results}")).values();
    all.find(|result| result["__id__"] == id).unwrap_or_else(|| panic!("no {id} in {results}"))
}

#[track_caller]
pub fn assert_says(result: &Value, parts: &[&str]) {
    let comment = result["comment"].as_str().unwrap();
    assert!(parts.iter().all(|part| comment.contains(part)), "{comment}");
}

fn with_states(states: &str) -> Host {
    let host = Host::new();
    host.write("states/t.sls", states);
    host
}

#[test]
fn a_reference_orders_its_state_and_keeps_the_type_unless_it_is_inside_text() {
    let host = with_states(
        r#"
        use:
          file.serialize:
            - name: $ROOT/out/__result__(word:stdout)
            - serializer: json
            - dataset:
                whole: __result__(data:ret:ports)
                deep: [{number: __result__(data:ret:ports:-1)}]
                text: port __result__(data:ret:ports:0) of __result__(data:ret:ports), __result__((kept)
                __result__(word:changes:stdout): __result__(word:stdout|json)
            - onlyif: test __result__(data:ret:odd|quote) = "it's; \$HOME"
        word: {cmd.run: [name: echo hello, register: word, parallel: True]}
        data: {module.run: [name: pillar.get, key: data, register: data]}
        "#,
    );
    let pillar = r#"pillar={"data": {"ports": [80, 443], "odd": "it's; $HOME"}}"#;
    assert!(digest(&host.returned(&["state.apply", "t", pillar])).ends_with("use:true+"));
    let written: Value = serde_json::from_str(&host.read("out/hello")).unwrap();
    let text = "port 80 of [80, 443], __result__(kept)";
    assert_eq!(written, json!({"whole": [80, 443], "deep": [{"number": 443}], "text": text, "hello": "\"hello\""}));
    host.run("check", &[]).success();
}

#[test]
fn a_missing_name_or_path_fails_that_state_and_says_what_was_there() {
    let host = with_states(
        "
        make: {cmd.run: [name: echo x, register: token]}
        name: {cmd.run: [name: echo __result__(tokne:stdout)]}
        path: {cmd.run: [name: echo __result__(token:output)]}
        guarded: {cmd.run: [name: echo __result__(token:output), creates: /]}
        broken: {cmd.run: [name: echo why >&2; false, register: broken]}
        held: {cmd.run: [name: echo __result__(broken:stderr)]}
        handler: {cmd.run: [name: echo __result__(broken:stderr), onfail: [broken]]}
        ",
    );
    let results = answer(&host, &["state.apply", "t"]);
    assert_eq!(
        digest(&results),
        "make:true+ name:false path:false guarded:true broken:false+ held:false handler:true+"
    );
    assert_says(by_id(&results, "name"), &["'tokne'", "broken, token", "t.sls:2"]);
    assert_says(by_id(&results, "path"), &["no 'output'", "stdout", "t.sls:3"]);
    assert_eq!(by_id(&results, "handler")["changes"]["stdout"], "why");
    host.run("check", &[]).failure().mentioning("no result is registered as 'tokne'");
}

#[test]
fn what_arrives_in_data_is_not_expanded() {
    let host = with_states(
        "
        a: {cmd.run: [name: cat $ROOT/out/a, register: a]}
        b: {cmd.run: [name: cat $ROOT/out/b, register: b]}
        $ROOT/out/result: {file.managed: [contents: __result__(a:stdout)]}
        $ROOT/out/slot: {file.managed: [contents: __result__(b:stdout)]}
        $ROOT/out/pillar: {file.managed: [contents: {{ pillar.text | json }}]}
        ",
    );
    host.write("out/a", "__result__(b:stdout)").write("out/b", "__slot__:salt:test.echo(run)");
    host.returned(&["state.apply", "t", r#"pillar={"text": "__result__(a:pid)"}"#]);
    assert_eq!(host.read("out/result"), "__result__(b:stdout)\n");
    assert_eq!(host.read("out/slot"), "__slot__:salt:test.echo(run)\n");
    assert_eq!(host.read("out/pillar"), "__result__(a:pid)\n");
}

#[test]
fn a_dry_run_uses_what_is_known_and_plans_no_state_with_what_is_not() {
    let host = with_states(
        "
        make: {cmd.run: [name: echo x, register: made]}
        known: {test.nop: [name: fixed, register: known]}
        waits: {file.managed: [name: $ROOT/out/a, contents: __result__(made:stdout)]}
        planned: {cmd.run: [name: echo __result__(known:name)]}
        ",
    );
    let results = host.returned(&["state.apply", "t", "test=True"]);
    assert_eq!(digest(&results), "make:null+ known:true waits:null planned:null+");
    assert_says(by_id(&results, "waits"), &["'made'"]);
    assert_says(by_id(&results, "planned"), &["echo fixed"]);
    host.returned(&["state.apply", "t", "mock=True"]);
}

#[test]
fn names_are_registered_one_by_one_and_a_name_taken_twice_is_refused() {
    let host = with_states(
        "
        each: {cmd.run: [names: [echo 1, echo 2], register: each]}
        second: {cmd.run: [name: echo __result__(each:echo 2:stdout)]}
        one: {test.nop: [register: twice]}
        two: {test.nop: [register: twice]}
        torn: {test.nop: [name: __result__(twice:name)]}
        ",
    );
    let results = answer(&host, &["state.apply", "t"]);
    assert_eq!(by_id(&results, "second")["changes"]["stdout"], "2");
    assert_says(by_id(&results, "torn"), &["both 'one' and 'two'"]);
    host.write("states/t.sls", "a: {test.nop: [register: {name: a, secrte: True}]}");
    host.call(&["state.apply", "t"]).failure().mentioning("secrte").mentioning("t.sls:1");
}

#[test]
fn a_secret_reaches_its_use_and_nothing_else() {
    let host = with_states(
        "
        make: {cmd.run: [name: cat $ROOT/out/source, register: {name: token, secret: True}]}
        $ROOT/out/file: {file.managed: [contents: token=__result__(token:stdout)]}
        say: {cmd.run: [name: echo __result__(token:stdout)]}
        ",
    );
    host.write("out/source", "hush-new").write("out/file", "token=hush-old\n");
    let run = host.call(&["-l", "debug", "state.apply", "t"]).success();
    assert!(!run.to_string().contains("hush") && run.stdout.contains("+token=**********"), "{run}");
    assert_eq!(host.read("out/file"), "token=hush-new\n");
}

#[test]
fn a_tree_that_had_its_own_use_for_register_keeps_it() {
    let host = with_states(
        "
        $ROOT/out/a: {file.managed: [source: salt://a.j2, template: jinja, register: {name: web, port: 80}]}
        twice: {test.nop: [register: out]}
        again: {test.nop: [register: out]}
        flag: {test.nop: [register: True]}
        ",
    );
    host.write("states/a.j2", "{{ register.name }}:{{ register.port }}");
    host.returned(&["state.apply", "t"]);
    assert_eq!(host.read("out/a").trim(), "web:80");
}
