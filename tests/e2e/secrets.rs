//! What `pillar_secrets` hides, and what it leaves alone.

use crate::support::Host;

const PILLAR: &str = r#"
    plain: {password: hush-plain}
    odd: {password: 'hush"b\c''dé<'}
    number: {password: 99887766}
"#;

fn host() -> Host {
    let host = Host::new();
    host.configure("pillar_secrets: ['*:password']");
    host.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", PILLAR);
    host
}

#[track_caller]
fn assert_hidden(shown: &str) {
    assert!(shown.contains("**********") && !shown.contains("hush") && !shown.contains("99887766"), "{shown}");
}

#[test]
fn quoted_secrets_and_numbers_are_hidden_in_a_run_but_reach_the_files() {
    let host = host();
    let states = r#"
        $ROOT/out/json: {file.serialize: [dataset_pillar: odd, serializer: json]}
        $ROOT/out/yaml: {file.serialize: [dataset_pillar: odd, serializer: yaml]}
        $ROOT/out/tojson: {file.managed: [contents: {{ pillar.odd | tojson | json }}]}
        shell: {cmd.run: [name: {{ ('printf %s ' ~ pillar.odd.password | quote) | json }}]}
        number: {module.run: [test.echo: [{{ pillar.number.password }}]]}
    "#;
    host.write("states/t.sls", states).write("out/json", "old").write("out/yaml", "old").write("out/tojson", "old");
    let run = host.call(&["-l", "debug", "state.apply", "t"]).success();
    assert_hidden(&(run.stdout + &run.stderr));
    assert!(host.read("out/json").contains(r#"hush\"b\\c'd"#));
}

#[test]
fn a_secret_is_hidden_where_an_excerpt_cuts_it_short() {
    let host = host();
    host.write("states/t.sls", "a: [{{ pillar.plain.password * 50 }}: : ]]\nb: [xxxx{{ pillar.plain.password * 50 }}");
    let run = host.call(&["state.apply", "t"]).failure();
    assert_hidden(&(run.stdout + &run.stderr));
}

#[test]
fn what_the_trees_python_logs_is_hidden() {
    let host = host();
    let module = "
        import logging

        def tell():
            logging.getLogger(__name__).error('logged %s', __pillar__['plain']['password'])
            print('printed', __pillar__['plain']['password'])
    ";
    host.write("states/_modules/mine_own.py", module).returned(&["saltutil.sync_all"]);
    let log = host.call(&["-l", "info", "mine_own.tell"]).success().stderr;
    assert!(log.contains("logged *") && log.contains("printed *"), "{log}");
    assert_hidden(&log);
}
