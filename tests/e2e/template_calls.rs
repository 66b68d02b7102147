//! Salt's filters and the functions that templates call, against what Salt 3008 printed for each expression.

use serde_json::{Map, Value, json};

use crate::support::Host;

/// Each expression with its text, or null if it is an error.
const FILTERS: &str = include_str!("../compat/salt-filters.json");
const FUNCTIONS: &str = include_str!("../compat/template-functions.json");

/// The host on which the answers were recorded.
fn host() -> Host {
    let host = Host::new();
    host.configure(
        "
        shared: {from: config, config: 1}
        mail.host: mx
        aliases.file: $ROOT/out/aliases
        hosts.file: $ROOT/out/hosts
        ",
    );
    host.write("etc/grains", "{roles: [web, db], site: {rack: 7, empty: ''}, shared: {from: grains, grains: 1}}");
    host.write("pillar/top.sls", "base: {'*': [app]}");
    host.write(
        "pillar/app.sls",
        "
        app: {port: 80, users: [{name: ann}, bob], tls: {'on': true, ciphers: [a]}}
        ports: {80: http}
        nothing: null
        shared: {from: pillar, pillar: 1}
        folder: $ROOT/out
        ",
    );
    host.write("states/a/b/map.yaml", "id: {{ grains.id }}").write("states/a/up.txt", "");
    host.write("out/hosts", "# first\n192.0.2.1 a b # note\n\n::1 b\n192.0.2.1 c");
    host.write("out/aliases", "# mail\nroot:   ann # note\nstaff: ann, bob");
    host.write("out/fstab", "# disks\n/dev/b /srv xfs ro,nodev\n/dev/c none swap sw 0 0\n/dev/d none swap sw 0 0");
    host.write("out/sysctl.conf", "# a = 1\nvm.b=2\nvm.c = 3 4");
    host
}

const RENDER: [&str; 3] = ["slsutil.renderer", "$ROOT/out/template", "default_renderer=jinja|json"];

/// The text of each expression.
fn printed(host: &Host, expressions: &[&str]) -> Value {
    let item = |expression| format!("{{% set text %}}{{{{ {expression} }}}}{{% endset %}}{{{{ text | tojson }}}}");
    host.write("out/template", &format!("[{}]", expressions.iter().map(item).collect::<Vec<_>>().join(",\n")));
    host.returned(&RENDER)
}

fn check(recorded: &str) {
    let (host, recorded) = (host(), serde_json::from_str::<Map<String, Value>>(recorded).unwrap());
    let (errors, answers): (Vec<_>, Vec<_>) = recorded.iter().partition(|(_, text)| text.is_null());
    let expressions: Vec<&str> = answers.iter().map(|(expression, _)| expression.as_str()).collect();
    let ours = printed(&host, &expressions);
    for (index, (expression, text)) in answers.into_iter().enumerate() {
        assert_eq!(&ours[index], text, "{expression}");
    }
    for (expression, _) in errors {
        host.write("out/template", &format!("{{% set _ = {expression} %}}[]"));
        host.call(&RENDER).failure().mentioning("template:1");
    }
}

#[test]
fn filters_answer_as_salts_do() {
    check(FILTERS);
}

#[test]
fn functions_answer_as_salts_do() {
    check(FUNCTIONS);
}

#[test]
fn filters_look_at_files() {
    let host = host();
    host.write("out/tree/empty", "").write("out/tree/deep/text", "a");
    let texts = printed(
        &host,
        &[
            "'$ROOT/out/tree/empty' | is_empty",
            "'$ROOT/out/tree' | list_files | sort | join(' ') | replace('$ROOT/out/', '')",
            "'$ROOT/out/tree/deep/text' | file_hashsum('md5') == 'a\\n' | md5",
        ],
    );
    assert_eq!(texts, json!(["True", "tree tree/deep tree/deep/text tree/empty", "True"]));
}

#[test]
fn filters_refuse_to_build_results_without_end() {
    let host = host();
    let doubling = format!("('x' * 99999) | json_query('{}@')", "[@, @] | ".repeat(40));
    for expression in ["range(99) | permutations", "[0, 1] | product(repeat=999)", "'::/0' | network_hosts", &doubling]
    {
        host.write("out/template", &format!("{{{{ {expression} }}}}"));
        host.call(&RENDER).failure().mentioning("more than");
    }
}

#[test]
fn a_file_that_renders_or_applies_itself_is_stopped() {
    let host = Host::new();
    host.write("states/again.sls", "{{ salt.slsutil.renderer('salt://again.sls') }}");
    host.call(&["state.apply", "again"]).failure().mentioning("more than 32 deep");
    host.write("states/again.sls", "again: {module.run: [state.apply: [mods: again]]}");
    host.call(&["state.apply", "again"]).failure().mentioning("more than 32 deep");
}

#[test]
fn a_function_that_a_template_lacks_is_an_ordinary_failure() {
    let host = Host::new();
    host.write("states/lacks.sls", "{{ salt['no.such']() }}");
    assert_eq!(host.call(&["slsutil.renderer", "salt://lacks.sls"]).mentioning("no.such").code, 1);
}

#[test]
fn imports_can_be_shown_from_the_command_line() {
    let host = Host::new();
    host.write("states/app/defaults.yaml", "port: 80").write("states/app/more.json", "[1]");
    host.write("states/app/map.jinja", "{% import_yaml 'app/defaults.yaml' as app %}{% do app.update(id=grains.id) %}");
    assert_eq!(host.returned(&["jinja.load_map", "app/map.jinja", "app"]), json!({"id": "web1", "port": 80}));
    assert_eq!(host.returned(&["jinja.import_yaml", "app/defaults.yaml"]), json!({"port": 80}));
    assert_eq!(host.returned(&["jinja.import_json", "app/more.json"]), json!([1]));
}

#[test]
fn a_guard_whose_function_fails_is_false_whatever_it_prints() {
    let host = Host::new();
    let state = |id: &str, guard: &str, status: u8| {
        let call = format!("{{fun: cmd.shell, cmd: 'echo yes; exit {status}'}}");
        format!("{id}: {{file.touch: [name: $ROOT/out/{id}, {guard}: [{call}]]}}\n")
    };
    let states = [state("a", "onlyif", 1), state("b", "onlyif", 0), state("c", "unless", 1), state("d", "unless", 0)];
    host.write("states/guarded.sls", &states.concat());
    host.call(&["state.apply", "guarded", "dry_run=True"]).failure().mentioning("test=True");
    host.call(&["state.apply", "guarded"]).success();
    let made = ["a", "b", "c", "d"].map(|id| host.path(&format!("out/{id}")).exists());
    assert_eq!(made, [false, true, true, false]);
}
