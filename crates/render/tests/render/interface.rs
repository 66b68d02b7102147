//! Renderer pipes, options, `lint`, and what a render asks of the world.

use std::sync::Arc;

use brine_data::{Value, map};

use crate::support::Tree;

fn value(source: impl AsRef<[u8]>) -> Value {
    Tree::new(map! {}).render(source).unwrap().value
}

#[test]
fn the_first_line_chooses_the_renderers() {
    assert_eq!(value("a: {{ 1 + 1 }}"), map! { "a" => 2 }.into());
    assert_eq!(value("#!yaml\na: '{{ 1 }}'"), map! { "a" => "{{ 1 }}" }.into());
    assert_eq!(value("#!jinja | json\n{\"a\": {{ 2 }}}"), map! { "a" => 2 }.into());
    assert_eq!(value("#!/usr/bin/env salt\na: {{ 2 }}"), map! { "a" => 2 }.into());
    assert_eq!(value("#!py\nx = '{{'"), map! { "source" => "#!py\nx = '{{'", "sls" => "top" }.into());
    assert_eq!(value("{# nothing #}\n"), map! {}.into());
}

#[test]
fn gpg_replaces_each_message() {
    let message = "-----BEGIN PGP MESSAGE-----\n    hush\n    -----END PGP MESSAGE-----";
    let source = format!("#!yaml|gpg\na:\n  - |\n    key={message}\nb: |\n  plain\n");
    assert_eq!(value(source), map! { "a" => vec!["key=HUSH"], "b" => "plain\n" }.into());
}

#[test]
fn files_mean_the_same_however_they_were_saved() {
    let clean = "a: |\n  é {{ 1 }}\nb: 2\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in
        [format!("\u{feff}{clean}").into_bytes(), clean.replace('\n', "\r\n").into(), clean.trim_end().into(), utf16]
    {
        assert_eq!(value(saved), value(clean));
    }
}

#[test]
fn the_outline_has_the_lines_of_the_source() {
    let source = "{% for n in [1, 2] -%}\n\nid{{ n }}:\n  - a\n{% endfor %}\n{{ 'x: 1\\ny: 2' }}\n{# a\nb #}\nlast: {a: {{ 1 }}}\n";
    let outline = Tree::new(map! {}).render(source).unwrap().outline;
    assert_eq!(outline.children.iter().map(|child| child.line).collect::<Vec<_>>(), [3, 3, 6, 6, 9]);
    assert_eq!(outline.children[1].children[0].line, 4);
}

#[test]
fn only_the_entries_that_are_named_are_read() {
    let tree = Tree::new(map! {});
    let source = "{% set g = grains %}{{ g.os }} {{ grains['id'] }} {{ 'x' in pillar }} {{ pillar.get('app').port }} {{ grains.y is defined }}";
    assert_eq!(tree.jinja(source).unwrap(), "Debian web1 False 80 False");
    assert_eq!(*tree.reads.lock(), ["Grains:os", "Grains:id", "Pillar:x", "Pillar:app", "Grains:y"]);
}

#[test]
fn a_change_to_an_entry_lasts_when_the_whole_table_is_read() {
    let output = Tree::new(map! {}).jinja("{% do pillar.app.update(port=81) %}{{ pillar }}");
    assert_eq!(output.unwrap(), "{'app': {'port': 81}}");
}

#[test]
fn a_merge_in_place_shows_through_every_name() {
    let source =
        "{% set d = {'a': {'b': 1}} %}{% set inner = d.a %}{% do salt.defaults.merge(d, {'a': {'c': 2}}) %}{{ inner }}";
    assert_eq!(Tree::new(map! {}).jinja(source).unwrap(), "{'b': 1, 'c': 2}");
}

#[test]
fn options_come_from_the_configuration_and_the_header() {
    let tree =
        Arc::new(Tree { options: map! { "trim_blocks" => true, "line_statement_prefix" => "%" }, ..Tree::default() });
    assert_eq!(tree.jinja("% for x in 'ab':\n{{ x }}\n  % endfor\n{% if 1 %}\nc{% endif %}").unwrap(), "a\nb\nc");
    assert_eq!(tree.jinja("#jinja2: {\"variable_start_string\": \"<<\"}\n{{ a }} << 1 }}\n").unwrap(), "{{ a }} 1\n");
}

#[test]
fn allow_undefined_prints_nothing_but_still_refuses_to_go_further() {
    let tree = Arc::new(Tree { allow_undefined: true, ..Tree::default() });
    assert_eq!(tree.jinja("[{{ nope }}{{ grains.nope }}{% for x in nope %}{% endfor %}]").unwrap(), "[]");
    assert!(tree.jinja("{{ nope.deeper }}").is_err());
}

#[test]
fn lint_looks_into_branches_that_are_not_taken() {
    let source = "{% if false %}\n{{ 1|lenght }}\n{{ salt.no.such(1 is odder) }}\n{{ []|map('uper') }}\n{% endif %}
        {% if 'maybe.there' in salt %}{{ salt['maybe.there']() }}{% endif %}{{ salt['test.echo'](1) }}";
    let findings = Tree::default()
        .with_template(source.as_bytes(), |template| brine_render::lint(template, &|name| name == "test.echo"));
    let findings: Vec<String> =
        findings.iter().map(|error| format!("{} {}", error.location().unwrap(), error.message())).collect();
    let expected = [
        "top/init.sls:2 there is no filter 'lenght'",
        "top/init.sls:3 there is no function 'no.such'",
        "top/init.sls:3 there is no test 'odder'",
        "top/init.sls:4 there is no filter 'uper'",
    ];
    assert_eq!(findings, expected);
}

#[test]
fn stateconf_scopes_ids_and_makes_settings_variables() {
    let source = "#!stateconf yaml . jinja
include: [.other]
.settings:
  stateconf.set:
    - port: 80
# --- end of state config ---
.conf:
  file.managed:
    - contents: {{ settings.port }}
    - require: [{pkg: .other::pkg}]
plain: test.nop
";
    let expected = "
include: [{base: other}]
plain: {test.nop: []}
top::settings: {stateconf.set: [port: 80]}
top::conf: {file.managed: [name: conf, contents: 80, require: [pkg: 'other::pkg']]}
top::goal: {stateconf.set: [require: [stateconf: 'top::settings', file: 'top::conf', test: plain]]}
";
    assert_eq!(value(source).to_string(), value(expected).to_string());
}

#[test]
fn what_a_function_only_passes_along_may_be_undefined() {
    let tree = Tree::new(map! {});
    let source = "{{ salt.grains.get('os', nope) }} {{ salt.grains.get('x', nope) is defined }} {{ salt.defaults.merge({'a': nope}, {'a': 1}) }}";
    assert_eq!(tree.jinja(source).unwrap(), "Debian False {'a': 1}");
    assert!(tree.jinja("{% do salt.grains.get(nope) %}").is_err());
    assert!(tree.jinja("{% do salt.test.echo([nope]) %}").is_err());
}

#[test]
fn autoescape_escapes_all_but_markup() {
    let source = "{% autoescape true %}{{ '<' }}{{ '<'|safe }}{% endautoescape %}{{ '<' }}";
    assert_eq!(Tree::new(map! {}).jinja(source).unwrap(), "&lt;<<");
}

#[test]
fn a_change_to_what_was_looked_up_shows_in_the_next_lookup() {
    let tree = Arc::new(Tree { grains: map! { "roles" => vec!["web"] }, ..Tree::default() });
    let source = "{% do salt.grains.get('roles').append('db') %}{{ salt.grains.get('roles') }} {{ grains.roles }}";
    assert_eq!(tree.jinja(source).unwrap(), "['web', 'db'] ['web']");
}

#[test]
fn an_object_equals_only_itself() {
    let output = Tree::new(map! {}).jinja("{% set n = namespace() %}{{ n == n }} {{ n == namespace() }}");
    assert_eq!(output.unwrap(), "True False");
}
