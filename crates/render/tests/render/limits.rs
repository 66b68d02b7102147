//! Templates that would never end, or take all memory or stack.

use brine_data::map;

use crate::support::Tree;

/// On a small stack, as a caller's thread may have.
fn outcome(source: &str) -> Result<String, String> {
    let tree =
        Tree::new(map! { "a" => "{% import 'b' as b %}", "b" => "{% include 'a' %}", "e" => "{% extends 'e' %}" });
    let render = || tree.jinja(source).map_err(|error| error.message().to_owned());
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, render).unwrap().join()
    })
    .unwrap()
}

fn is_stopped(source: &str, reason: &str) {
    let message = outcome(source).map(|output| output.len()).expect_err(reason);
    assert!(message.contains(reason), "{message}");
}

fn repeating(times: usize, start: &str, step: &str, end: &str) -> String {
    format!(
        "{{% set n = namespace(v={start}) %}}{{% for _ in range({times}) %}}{{% set n.v = {step} %}}{{% endfor %}}{end}"
    )
}

#[test]
fn endless_work_is_stopped() {
    is_stopped("{% set l = [1] %}{% for x in l %}{% do l.append('x' * 1000000) %}{% endfor %}", "steps");
    is_stopped("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nested more than 250");
    is_stopped("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "nested more than 250");
    is_stopped("{% block b %}{{ self.b() }}{% endblock %}", "nested more than 250");
    is_stopped("{% import 'a' as a %}", " -> ");
    is_stopped("{% extends 'e' %}", "e -> e");
}

#[test]
fn huge_values_are_refused_before_they_are_built() {
    for expression in [
        "'x' * 10**10",
        "'x'.ljust(10**10)",
        "'%9999999999s' % 1",
        "'{:9999999999}'.format(1)",
        "'x'|indent(10**10)",
        "('x' * 10**6).replace('x', 'y' * 10**6)",
        "(['x' * 10**6] * 10**5)|join",
        "(['x' * 10**6] * 10**5)|json",
        "['x' * 10**6] * 10**5",
        "'\t'.expandtabs(10**10)",
    ] {
        is_stopped(&format!("{{{{ {expression} }}}}"), "64 MiB");
    }
    is_stopped("{{ [0] * 10**10 }}", "2000000 items");
    is_stopped("{{ 9 ** (9 ** 9) }}", "4,300 digits");
    is_stopped(&repeating(99, "'x'", "n.v ~ n.v", ""), "64 MiB");
    is_stopped(&format!("{{% for _ in range(99999) %}}{}{{% endfor %}}", "x".repeat(99999)), "256 MiB");
}

#[test]
fn values_that_nest_or_repeat_without_bound_cannot_be_walked() {
    is_stopped(&repeating(300, "[]", "[n.v]", "{{ n.v }}"), "nested more than 200");
    is_stopped(&repeating(300, "()", "(n.v,)", "{{ {n.v: 1} }}"), "nested more than 200");
    is_stopped(&repeating(60, "[]", "[n.v] * 1000", "{{ n.v|yaml }}"), "2000000 items");
    is_stopped("{% set a, b = [], [] %}{% do a.append(a), b.append(b) %}{{ a == b }}", "holds itself");
}

#[test]
fn a_long_chain_of_values_is_freed_without_recursion() {
    for link in ["[n.v]", "{'k': n.v}.get", "joiner(n.v)"] {
        assert_eq!(outcome(&repeating(50_000, "0", link, "done")).as_deref(), Ok("done"));
    }
}

#[test]
fn nesting_in_the_source_works_up_to_its_limit() {
    let nest =
        |open: &str, inner: &str, close: &str, depth| format!("{}{inner}{}", open.repeat(depth), close.repeat(depth));
    let tags = [
        ("{% if 0 %}{% elif 1 %}", "{% endif %}"),
        ("{% for x in [1] %}", "{% endfor %}"),
        ("{% filter trim %}", "{% endfilter %}"),
    ];
    for (open, close) in tags {
        assert_eq!(outcome(&nest(open, "a", close, 39)).as_deref(), Ok("a"));
        is_stopped(&nest(open, "a", close, 10_000), "nested more than 40");
    }
    for (open, close) in [("[", "][0]"), ("(1 and ", ")"), ("0|default(", ") + 1"), ("-", "")] {
        assert!(outcome(&format!("{{{{ {} }}}}", nest(open, "1", close, 40))).is_ok(), "{open}");
        is_stopped(&format!("{{{{ {} }}}}", nest(open, "1", close, 10_000)), "nested more than 40");
    }
    for link in [" + 1", " or 1", "|int", " <= 1"] {
        assert!(outcome(&format!("{{{{ 1{} }}}}", link.repeat(399))).is_ok(), "{link}");
        is_stopped(&format!("{{{{ 1{} }}}}", link.repeat(10_000)), "more than 400");
    }
}

#[test]
fn long_flat_templates_have_no_limit_of_their_own() {
    let branches: String = (1..1000).map(|number| format!("{{% elif x == {number} %}}{number}")).collect();
    assert_eq!(outcome(&format!("{{% set x = 999 %}}{{% if 0 %}}{branches}{{% endif %}}")).as_deref(), Ok("999"));
    let choices: String = (1..200).map(|number| format!("{number} if x == {number} else ")).collect();
    assert_eq!(outcome(&format!("{{% set x = 199 %}}{{{{ {choices} 0 }}}}")).as_deref(), Ok("199"));
    assert_eq!(outcome(&format!("{{{{ [{}]|length }}}}", "1,".repeat(70_000))).as_deref(), Ok("70000"));
    let error = Tree::new(map! {}).jinja(&format!("{}{{{{ nope }}}}", "\n".repeat(70_000))).unwrap_err();
    assert_eq!(error.location().unwrap().line, Some(70_001));
}
