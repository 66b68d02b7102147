//! What a user is told about a mistake in a tree, and files as people save them.

use insta::assert_snapshot;

use crate::state_runs::answer;
use crate::support::{Host, Outcome};

/// Applies a harmless state and then `broken`, and makes sure that the mistake kept both from running.
fn refused(files: &[(&str, &str)]) -> Outcome {
    let host = Host::new();
    host.write("states/first.sls", "touch $ROOT/out/ran: cmd.run");
    for (path, text) in files {
        host.write(&format!("states/{path}"), text);
    }
    let outcome = host.call(&["state.apply", "first,broken"]).failure();
    assert!(!host.path("out/ran").exists(), "{outcome}");
    outcome
}

#[test]
fn a_template_error_shows_its_line_and_how_the_file_was_reached() {
    assert_snapshot!(refused(&[
        ("broken.sls", "include:\n  - app"),
        ("app/init.sls", "# The application\n{% from 'app/map.jinja' import ports %}"),
        ("app/map.jinja", "{% set ports = {'web': 80} %}\n{% for name, port in ports.iteritems() %}\n{% endfor %}"),
    ]), @r#"
    exit 1
    local:
        Data failed to compile:
    ----------
        cannot render 'base:app': a mapping has no method 'iteritems' in Python 3
          at app/map.jinja:2
            1 | {% set ports = {'web': 80} %}
          > 2 | {% for name, port in ports.iteritems() %}
            3 | {% endfor %}
          from app/init.sls:2
          from broken.sls:2
          hint: use items()
    "#);
}

#[test]
fn a_yaml_error_has_the_line_of_the_template() {
    let sls = "
        {% for n in range(20) %}
        state{{ n }}: test.nop
        {% endfor %}
        motd:
          file.managed:
            - name: /etc/motd
            - contents: Warning: no entry
        ";
    assert_snapshot!(refused(&[("broken.sls", sls)]), @r#"
    exit 1
    local:
        Data failed to compile:
    ----------
        cannot render 'base:broken': invalid YAML: mapping values are not allowed in this context
          at broken.sls:7
            5 |   file.managed:
            6 |     - name: /etc/motd
          > 7 |     - contents: Warning: no entry
          hint: a value that contains ': ' or ends in ':' must be in quotes
    "#);
}

#[test]
fn all_mistakes_of_form_are_listed_at_once() {
    let sls = "
        include:
          - frist
        nginx:
          pkg.installed:
        motd:
          file.managed:
            - name /etc/motd
        touch $ROOT/out/ran: cmd.wait
        ";
    assert_snapshot!(refused(&[("broken.sls", sls)]), @r#"
    exit 1
    local:
        Data failed to compile:
    ----------
        the state 'pkg.installed' of 'nginx' must hold a list of arguments, not nothing
          at broken.sls:4
            2 |   - frist
            3 | nginx:
          > 4 |   pkg.installed:
            5 | motd:
            6 |   file.managed:
          hint: without arguments, leave out the colon or write 'pkg.installed: []'
    ----------
        the ID 'touch [ROOT]/out/ran' is declared in both 'base:first' and 'base:broken'
          at broken.sls:8
             6 |   file.managed:
             7 |     - name /etc/motd
          >  8 | touch [ROOT]/out/ran: cmd.wait
          hint: the first is at first.sls:1; rename one, and give it '- name:' if its ID served as its name
    ----------
        there is no SLS 'frist' in the environment 'base'
          at broken.sls:2
            1 | include:
          > 2 |   - frist
            3 | nginx:
            4 |   pkg.installed:
          hint: did you mean 'first'?
    ----------
        cannot tell the function of the 'file' state of 'motd': name /etc/motd, managed
          at broken.sls:6
            4 |   pkg.installed:
            5 | motd:
          > 6 |   file.managed:
            7 |     - name /etc/motd
            8 | touch [ROOT]/out/ran: cmd.wait
          hint: an argument needs a colon and a space after its name, as in '- name: value'
    "#);
}

#[test]
fn a_missing_requisite_gets_the_nearest_name() {
    let sls = "
        config: test.nop
        service:
          test.nop:
            - require:
              - test: confg
              - pkg: config
        ";
    assert_snapshot!(refused(&[("broken.sls", sls)]), @r#"
    exit 1
    local:
        Data failed to compile:
    ----------
        'service' refers to 'test: confg', which is not in this run
          at broken.sls:5
            3 |   test.nop:
            4 |     - require:
          > 5 |       - test: confg
            6 |       - pkg: config
          hint: did you mean 'config'?
    ----------
        'service' refers to 'pkg: config', which is not in this run
          at broken.sls:6
            4 |     - require:
            5 |       - test: confg
          > 6 |       - pkg: config
          hint: did you mean 'test: config'?
    "#);
}

#[test]
fn a_cycle_is_printed_as_a_cycle() {
    let sls = "
        outside: {test.nop: [require: [a]]}
        a: {test.nop: [require: [b]]}
        b: {test.nop: [onchanges: [c]]}
        c: {cmd.wait: [watch: [test: a]]}
        ";
    assert_snapshot!(refused(&[("broken.sls", sls)]), @r#"
    exit 1
    local:
        Data failed to compile:
    ----------
        the requisites form a cycle:
            test: a
            -> test: b (require at broken.sls:2)
            -> cmd: c (onchanges at broken.sls:3)
            -> test: a (watch at broken.sls:4)
          at broken.sls:2
            1 | outside: {test.nop: [require: [a]]}
          > 2 | a: {test.nop: [require: [b]]}
            3 | b: {test.nop: [onchanges: [c]]}
            4 | c: {cmd.wait: [watch: [test: a]]}
          hint: remove one of these requisites; 'listen' reacts to a change without ordering anything
    "#);
}

#[test]
fn a_wrong_function_or_argument_fails_its_state_by_name() {
    let host = Host::new();
    host.write(
        "states/s.sls",
        "
        a: file.manged
        b:
          cmd.run:
            - timeout: soon
        c:
          file.serialize:
            - deserializer_opts: [x]
            - dataset: x
        ",
    );
    assert_snapshot!(host.call(&["state.apply", "s"]), @r#"
    exit 1
    local:
    ----------
              ID: a
        Function: file.manged
          Result: False
         Comment: there is no state 'file.manged'
                    at s.sls:1
                    > 1 | a: file.manged
                      2 | b:
                      3 |   cmd.run:
                    hint: did you mean 'file.managed'?
         Started: [TIME]
        Duration: [DURATION]
         Changes:
    ----------
              ID: b
        Function: cmd.run
          Result: False
         Comment: cmd.run: argument 'timeout': expected a number, found text
                    at s.sls:3
                      1 | a: file.manged
                      2 | b:
                    > 3 |   cmd.run:
                      4 |     - timeout: soon
                      5 | c:
         Started: [TIME]
        Duration: [DURATION]
         Changes:
    ----------
              ID: c
        Function: file.serialize
          Result: False
         Comment: file.serialize: argument 'deserializer_opts': brine does not support it
                    at s.sls:6
                      4 |     - timeout: soon
                      5 | c:
                    > 6 |   file.serialize:
                      7 |     - deserializer_opts: [x]
                      8 |     - dataset: x
         Started: [TIME]
        Duration: [DURATION]
         Changes:

    Summary for local
    ------------
    Succeeded: 0
    Failed:    3
    ------------
    Total states run:     3
    Total run time: [DURATION]
    "#);
}

type Saving = fn(&str) -> Vec<u8>;

const SAVINGS: [(&str, Saving); 6] = [
    ("BOM", |text| format!("\u{feff}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("UTF-16 LE", |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("UTF-16 BE", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
    ("no final newline", |text| text.trim_end().into()),
    ("trailing blanks", |text| {
        text.lines()
            .flat_map(|line| [line, if line.starts_with("        ") { "\n" } else { "  \n" }])
            .collect::<String>()
            .into()
    }),
];

fn saved_as(save: Saving) -> serde_json::Value {
    let host = Host::new();
    let files = [
        ("etc/minion.d/site.conf", "grains:\n  site: Besançon\n"),
        ("pillar/top.sls", "base:\n  '*':\n    - shop\n"),
        ("pillar/shop.sls", "{% set name = 'café' %}\nshop: {{ name }}\n"),
        ("states/top.sls", "base:\n  'site:Besançon':\n    - match: grain\n    - sign\n"),
        ("states/map.jinja", "{% set greeting = 'Grüß Gott' %}\n"),
        (
            "states/sign.sls",
            "#!jinja|yaml\n{% from 'map.jinja' import greeting %}\nenseigne é:\n  test.nop:\n    - text: |\n        {{ greeting }}\n        {{ pillar.shop }}\n    - place: {{ grains.site }}\n",
        ),
    ];
    for (path, text) in files {
        host.write(path, "");
        std::fs::write(host.path(path), save(text)).unwrap();
    }
    answer(&host, &["state.show_lowstate"])
}

#[test]
fn files_give_the_same_states_however_they_were_saved() {
    let clean = saved_as(|text| text.into());
    assert_eq!(clean[0]["text"], "Grüß Gott\ncafé\n", "{clean}");
    assert_eq!((&clean[0]["name"], &clean[0]["place"]), (&"enseigne é".into(), &"Besançon".into()));
    for (name, save) in SAVINGS {
        assert_eq!(saved_as(save), clean, "{name}");
    }
}

#[test]
fn a_tab_or_a_wrong_encoding_is_named() {
    for path in ["states/s.sls", "pillar/p.sls", "etc/minion.d/site.conf"] {
        for (bytes, fault) in [(&b"a:\n\ttest.nop: []\n"[..], "tab"), (b"# ok\n# caf\xe9\n", "UTF-8")] {
            let host = Host::new();
            host.write("pillar/top.sls", "base: {'*': [p]}")
                .write("pillar/p.sls", "")
                .write("states/s.sls", "")
                .write(path, "");
            std::fs::write(host.path(path), bytes).unwrap();
            let file = path.rsplit('/').next().unwrap();
            host.call(&["state.apply", "s"]).failure().mentioning(fault).mentioning(&format!("{file}:2"));
        }
    }
}
