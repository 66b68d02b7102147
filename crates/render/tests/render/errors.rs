//! What users are told about their mistakes.

use brine_data::map;

use crate::support::Tree;

fn explained(sources: &[&str]) -> String {
    let tree = Tree::new(map! {
        "lib/map.jinja" => "{% from 'lib/macros.jinja' import pairs %}\n{% set app = pairs({'a': 1}) %}\n",
        "lib/macros.jinja" => "{% macro pairs(d) %}\n{% for k, v in d.iteritems() %}{% endfor %}\n{% endmacro %}\n",
        "lib/bad.yaml" => "{# a\n   comment #}\na: 1\nb: {{ 'x: y' }}\n",
        "lib/a" => "{% import 'lib/b' as b %}",
        "lib/b" => "{% import 'lib/a' as a %}",
    });
    sources.iter().map(|source| format!("{}\n\n", tree.render(source).unwrap_err())).collect()
}

#[test]
fn syntax() {
    let errors = explained(&[
        "a: 1\n{% if true %}\nb: 2\n",
        "{% for x in [1] %}\n{% if x %}\n{% endfor %}\n",
        "{% if a %}\n{% else if b %}\n{% endif %}\n",
        "a: {{ salt['test.echo']({{ b }}) }}\n",
        "a: {{ grains['os'] }\nb: 2\n",
        "a: {{ 'open }}\nb: it's\nc: $5\n",
        "run: echo ${#list}\n",
        "{% set d['k'] = 1 %}\n",
        "{% imprt 'a' as a %}\n",
        "#!mako|yaml\na: 1\n",
    ]);
    insta::assert_snapshot!(errors);
}

#[test]
fn while_running() {
    let errors = explained(&[
        "{% set package = 1 %}\na: {{ pakage }}\n",
        "{% set port = pillar.app.prot %}\n\na: {{ port }}\n",
        "a: {{ pillar['nothing'] }}\n",
        "a: {{ [1,\n  'port ' + 80,\n  3] }}\n",
        "a: {{ 'x'|indent(widht=2) }}\n",
        "a: {{ salt['no.such']() }}\n",
        "{% for x in none %}\n{% endfor %}\n",
        "{{ raise('this needs Debian 12') }}\n",
    ]);
    insta::assert_snapshot!(errors);
}

#[test]
fn through_imports() {
    let errors = explained(&[
        "a: 1\n{% from 'lib/map.jinja' import app %}\n",
        "{% from 'lib/macros.jinja' import pair %}\n{{ pair() }}\n",
        "{% import 'lib/macros.jinja' as m %}\n{% import './map.yaml' as y %}\n",
        "{% import_yaml 'lib/bad.yaml' as y %}\n",
        "{% import 'lib/a' as a %}\n",
    ]);
    insta::assert_snapshot!(errors);
}

#[test]
fn yaml_after_jinja_moved_the_lines() {
    let errors = explained(&[
        "{% for n in range(3) %}\nid{{ n }}: 1\n{% endfor %}\nlast: {{ 'a: b' }}\n",
        "{% for n in range(2) %}\n\nsame: {{ n }}\n{% endfor %}\n",
        "{# a\nb #}\na:\n\t- b\n",
    ]);
    insta::assert_snapshot!(errors);
}
