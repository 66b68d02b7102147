//! Which pillar files a minion may read, and that what it reads means the same.

use std::sync::Arc;

use brine_data::{Map, map};
use brine_render::{Disclosure, disclosure};

use crate::support::Tree;

fn shown_with(options: &Map, source: &str) -> Result<String, String> {
    match (Tree { options: options.clone(), ..Tree::default() }).with_template(source.as_bytes(), disclosure) {
        Disclosure::Open { source } => Ok(source),
        Disclosure::Sealed { reason } => Err(reason),
    }
}

fn shown(source: &str) -> Result<String, String> {
    shown_with(&Map::new(), source)
}

#[test]
fn grains_platform_branches_and_literal_loops_are_shown() {
    for source in [
        "",
        "a: 1\n",
        "#!yaml\na: '{{ not jinja'\n",
        "#!json\n{\"a\": \"#b\"}",
        "name: {{ grains['id'] }}-{{ grains.host|upper }}\nip: {{ salt['grains.get']('ipv4')[0] }}\n",
        "{% if grains.os_family == 'Debian' and grains.osmajorrelease|int >= 12 %}\np: a\n{% else %}\np: b\n{% endif %}\n",
        "p: {{ 'apache2' if grains.get('os', 'Debian') in ['Debian', 'Ubuntu'] else 'httpd' }}\n",
        "users:\n{% for name, uid in [('ann', 1), ('bo', 2)] %}\n  {{ name }}: {{ uid }}\n{% endfor %}\n",
        "{% for n in range(3) %}\nkey{{ n }}: 1\n{% endfor %}\n",
        "nested:\n  include: [a]\n",
    ] {
        assert_eq!(shown(source).as_deref(), Ok(source));
    }
}

#[test]
fn whatever_could_hide_a_secret_is_sealed_without_being_quoted() {
    for source in [
        "{% if grains.id == 'db1' %}a: SECRET{% endif %}",
        "{% if grains.os == 'x' %}{% elif grains.role == 'db' %}a: SECRET{% endif %}",
        "{% if grains.os == 'Debian' and grains.id == 'db1' %}a: SECRET{% endif %}",
        "{% if grains.os == grains.id %}a: SECRET{% endif %}",
        "{% if grains['os' ~ '2'] %}a: SECRET{% endif %}",
        "{% if false %}a: SECRET{% endif %}",
        "{% if 1 == 2 %}a: SECRET{% endif %}",
        "a: {{ 'SECRET' if grains.id == 'db1' else 'x' }}",
        "a: {{ {'db1': 'SECRET'}[grains.id] }}",
        "a: {{ grains.get('key', 'SECRET') }}",
        "a: {{ grains.key|default('SECRET') }}",
        "a: {{ grains.key or 'SECRET' }}",
        "a: {{ grains.id|replace('db1', 'SECRET') }}",
        "a: {{ 'SECRET'|first }}",
        "a: {{ 'x # SECRET' }}",
        "a: {{ salt['cmd.run']('SECRET') }}",
        "a: {{ pillar.SECRET }}",
        "a: {{ opts.SECRET }}",
        "{% set key = 'SECRET' %}",
        "{% macro m() %}SECRET{% endmacro %}",
        "{% import 'SECRET' as s %}",
        "{% include 'SECRET' %}",
        "{% for x in [] %}a{{ x }}: SECRET{% endfor %}",
        "{% for x in range(0) %}a{{ x }}: SECRET{% endfor %}",
        "{% for x in ['SECRET'] %}a: 1{% endfor %}",
        "{% for x, y in [(1, 'SECRET')] %}a: {{ x }}{% endfor %}",
        "{% for x, x in [('SECRET', 1)] %}a: {{ x }}{% endfor %}",
        "{% for x in ['SECRET'] %}{% for x in [1] %}a: {{ x }}{% endfor %}{% endfor %}",
        "{% for x in ['SECRET'] if x == grains.id %}a: {{ x }}{% endfor %}",
        "{% for x in [1] %}a: {{ x }}{% else %}SECRET{% endfor %}",
        "{% for x in grains.roles %}a{{ x }}: SECRET{% endfor %}",
        "{% for grains in ['SECRET'] %}a: {{ grains.os }}{% endfor %}",
        "a: 1 # {{ 'SECRET' }}",
        "a: 1 # {# x #} SECRET",
        "a: {{ grains.id|json }}#SECRET",
        "a: {% if grains.os %}|{% endif %}\n  # SECRET\n",
        "include: [SECRET]",
        "\"\\x69nclude\": [SECRET]",
        "<<: {include: [SECRET]}",
        "{{ grains.key }}: [SECRET]",
        "{% if grains.os == 'x' %}include: [SECRET]{% endif %}",
        "#!json\n{\"include\": [\"SECRET\"]}",
        "#!yaml|gpg\na: SECRET",
        "#!yaml SECRET\na: 1",
        "#!py\nSECRET",
        "#jinja2: {\"comment_start_string\": \"<#\"}\n<# SECRET #}",
        "a: 1\n---\nb: SECRET",
        "a: {{ SECRET",
    ] {
        let reason = shown(source).expect_err(source);
        assert!(!reason.contains("SECRET"), "{reason}");
    }
    assert!(shown_with(&map! { "line_comment_prefix" => "%%" }, "a: 1 %% SECRET").is_err());
}

#[test]
fn comments_are_emptied_and_values_that_look_like_them_are_not() {
    let source = "#!jinja|yaml\n# old\na: 'x # y' # old\n{# old\nold -#}\nb: |  # old\n  # kept\nc: [d#e]#old\n";
    assert_eq!(shown(source).unwrap(), "#!jinja|yaml\n#\na: 'x # y' #\n{# \n-#}\nb: |  #\n  # kept\nc: [d#e]#\n");
}

#[test]
fn a_shown_file_renders_the_same_and_keeps_back_no_secret() {
    // Each SECRET is numbered, and may be shown only if some platform would be given it anyway.
    const PARTS: [&str; 34] = [
        "\nkeyN: SECRET",
        "\nkeyN: 'a # SECRET'",
        "\nkeyN: \"a\n  # SECRET\"",
        "\nkeyN: |\n  a",
        "\nkeyN: >-",
        "\nkeyN:",
        "\n  # SECRET",
        "\n# SECRET",
        " # SECRET",
        "#SECRET",
        "\n  - SECRET",
        "\nkeyN: [a, # SECRET\n  b]",
        "\nkeyN: a",
        "\n",
        "\n",
        "  ",
        "'",
        "\"",
        "{# SECRET #}",
        "{#- SECRET\n#}",
        "{# SECRET -#}",
        "{#+ SECRET +#}",
        "{{ grains.id }}",
        "\nkeyN: {{ grains.id|json }}",
        "{{- 'SECRET' -}}",
        "{% raw %} # {{ SECRET }}{% endraw %}",
        "{% if grains.os == 'A' %}BODY{% endif %}",
        "\n{%- if grains.os == 'A' %}BODY{% else -%}BODY{% endif %}",
        "\n  {% if grains.os == 'B' %}\nBODY\n{% endif %}\n",
        "{% if grains.id == 'db1' %}BODY{% endif %}",
        "{% for xN in ['SECRET', 'b', 'c'] %}\nkeyN{{ xN }}: 1BODY{% endfor %}",
        "\nkeyN: &a {b: c}",
        "\n<<: *a",
        "\n...",
    ];
    fn write(random: &mut fastrand::Rng, depth: usize, count: &mut usize) -> String {
        let mut source = String::new();
        for _ in 0..random.usize(1..=6 - 2 * depth) {
            *count += 1;
            let part = random.choice(PARTS).unwrap().replace("SECRET", "SECRETNx").replace('N', &count.to_string());
            for (index, piece) in part.split("BODY").enumerate() {
                source += &if index > 0 && depth < 2 { write(random, depth + 1, count) } else { String::new() };
                source += piece;
            }
        }
        source
    }

    let (mut random, mut opened) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..4000 {
        let source = write(&mut random, 0, &mut 0);
        let options = map! { "trim_blocks" => random.bool(), "lstrip_blocks" => random.bool() };
        let Ok(shown) = shown_with(&options, &source) else { continue };
        opened += 1;
        assert_eq!(shown.matches('\n').count(), source.matches('\n').count(), "{source:?}");
        let mut results = String::new();
        for os in ["A", "B", "C"] {
            let tree = Arc::new(Tree {
                grains: map! { "os" => os, "id" => "web1" },
                options: options.clone(),
                ..Tree::default()
            });
            let value = |source: &str| tree.render(source).map(|rendered| rendered.value).ok();
            assert_eq!(value(&shown), value(&source), "{source:?} was shown as {shown:?}");
            results += &value(&source).map_or_else(|| shown.clone(), |value| value.to_string());
        }
        // Nested branches can contradict each other, and then no platform takes the inner one.
        if source.matches("grains.os").count() < 2 {
            for number in shown.split("SECRET").skip(1).filter_map(|rest| rest.split('x').next()) {
                assert!(results.contains(&format!("SECRET{number}x")), "{source:?} was shown as {shown:?}");
            }
        }
    }
    assert!(opened > 500, "only {opened} files were shown");
}
