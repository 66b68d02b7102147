//! Seeded random input. Whatever it is, the outcome is text or an error that says where, and never a fault of ours.

use std::sync::Arc;

use brine_data::{Value, json, map};
use fastrand::Rng;

use crate::support::Tree;

/// `BRINE_FUZZ=100` makes the tests a hundred times as long.
fn rounds(usual: usize) -> usize {
    usual * std::env::var("BRINE_FUZZ").ok().and_then(|factor| factor.parse().ok()).unwrap_or(1)
}

fn survives(tree: &Arc<Tree>, source: &str) {
    if let Err(error) = tree.jinja(source) {
        assert!(!error.message().contains("bug in brine"), "{source:?}: {error}");
        let line = error.location().and_then(|location| location.line);
        assert!(line.is_some_and(|line| line >= 1), "{source:?}: {error}");
    }
    tree.with_template(source.as_bytes(), |template| {
        (brine_render::lint(template, &|_| true), brine_render::disclosure(template))
    });
}

fn words(text: &'static str) -> Vec<&'static str> {
    text.split_whitespace().collect()
}

#[test]
fn soup_of_tokens() {
    let mut tokens = words(
        r#"{{ }} {% %} {# #} {{- -}} {%- -%} {%+ +%} ( ) [ ] { } , : . | ~ - + * ** / // % = == < ! ' " \ \x \u1 \7 'a' "é"
        0 1 1. 1e 1e9 0x 0b1 1_ 007 x é if else elif endif for in endfor set endset raw endraw macro endmacro call endcall
        is not and or loop break with endwith filter endfilter block endblock import from as do none # ## <% %> $"#,
    );
    tokens.extend([
        " ",
        " ",
        " ",
        "\n",
        "\u{a0}",
        "\r",
        "\0",
        "{% raw %}",
        "{% if 1 %}",
        "{% for x in 'ab' %}",
        "{% endfor %}",
    ]);
    let settings = [
        map! {},
        map! { "trim_blocks" => true, "lstrip_blocks" => true, "newline_sequence" => "\r\n" },
        map! { "line_statement_prefix" => "#", "line_comment_prefix" => "##" },
        map! { "block_start_string" => "<%", "block_end_string" => "%>", "variable_start_string" => "é", "comment_end_string" => "-" },
    ];
    let trees = settings.map(|options| Arc::new(Tree { options, ..Tree::default() }));
    let mut random = Rng::with_seed(1);
    for _ in 0..rounds(5000) {
        let soup: String = (0..random.usize(1..12)).map(|_| *random.choice(&tokens).unwrap()).collect();
        let (open, close) = random.choice([("", ""), ("{{ ", " }}"), ("{% ", " %}")]).unwrap();
        survives(random.choice(&trees).unwrap(), &format!("{open}{soup}{close}"));
    }
}

#[test]
fn damaged_real_templates() {
    let recording = json::parse("probes", include_str!("../../../../tests/compat/jinja-probes.json")).unwrap();
    let tree = Tree::new(recording.get("files").and_then(Value::as_map).unwrap().clone());
    let cases = recording.get("cases").and_then(Value::as_list).unwrap();
    let templates: Vec<Vec<char>> =
        cases.iter().map(|case| case.get("template").unwrap().to_string().chars().collect()).collect();
    let mut random = Rng::with_seed(2);
    for _ in 0..rounds(4000) {
        let (mut damaged, donor) = (random.choice(&templates).unwrap().clone(), random.choice(&templates).unwrap());
        let (at, from) = (random.usize(..damaged.len()), random.usize(..donor.len()));
        let removed = at..damaged.len().min(at + random.usize(..4));
        damaged.splice(removed, donor[from..].iter().copied().take(random.usize(..8)));
        survives(&tree, &String::from_iter(damaged));
    }
}

#[test]
fn builtins_on_awkward_values() {
    let values = words(
        r#"none true 0 -1 3 9223372036854775807 (-9223372036854775807-1) (2**127) (-2**127) 1.5 -0.0 1e308 ('nan'|float) ''
        'é' 'aß\n\tb-c' '%s%(a)5.2f%' '{0!r:>{1}}{' '{:08,.3}' '%#010x' 'a'.encode() [] [1,'a',none] [[1,2],[3]] (1,) {}
        {'a':1,2:[]} odict(a=1).items() range(3) ([1]|select) nope grains salt ('<'|safe) namespace()"#,
    );
    let filters = words(
        "abs attr batch capitalize center default dictsort e filesizeformat first float format groupby indent int items
        join last length list map pprint reject rejectattr replace reverse round select slice sort striptags sum title
        tojson trim truncate urlencode urlize wordcount wordwrap xmlattr yaml json xml python load_yaml load_json sequence
        method_call dict_to_sls_yaml_params traverse unique min zip set_dict_key_value",
    );
    let methods = words(
        "split rsplit splitlines partition find rindex count startswith format format_map replace strip join title center
        zfill expandtabs maketrans translate encode decode append extend insert pop remove sort index get update popitem
        setdefault fromkeys",
    );
    let operators = words("+ - * / // % ** ~ == < in and");
    let (tree, mut random) = (Tree::new(map! {}), Rng::with_seed(3));
    for _ in 0..rounds(3000) {
        let [subject, a, b, c] = [(); 4].map(|()| *random.choice(&values).unwrap());
        let arguments = [a, b, c][..random.usize(..4)].join(", ");
        let expression = match random.usize(..7) {
            0..3 => format!("{subject}|{}({arguments})", random.choice(&filters).unwrap()),
            3..5 => format!("({subject}).{}({arguments})", random.choice(&methods).unwrap()),
            5 => format!("{subject} {} {a}", random.choice(&operators).unwrap()),
            _ => format!("({subject})[{}]", arguments.replace(", ", ":")),
        };
        survives(&tree, &format!("{{{{ {expression} }}}}"));
    }
}

#[test]
fn raw_text_comes_back_unchanged() {
    let (tree, mut random) = (Tree::new(map! {}), Rng::with_seed(4));
    for _ in 0..rounds(1000) {
        let text: String = (0..random.usize(..12))
            .map(|_| random.choice(['{', '}', '%', '#', '-', '"', '\\', ' ', '\n', 'é']).unwrap())
            .collect();
        assert_eq!(tree.jinja(&format!("{{% raw %}}{text}{{% endraw %}}{{{{ 1 }}}}")).unwrap(), format!("{text}1"));
    }
}
