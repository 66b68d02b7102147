//! Random pillar trees, whose files overlap and hold other minions' secrets in every way that people write them.

use fastrand::Rng;

use crate::rig::MINIONS;

const FILES: usize = 7;

const TARGETS: &[&str] = &["'*'", "'web*'", "'G@os_family:RedHat'", "'L@web1,db1'", "'not web2'", "'E@.*1'"];

/// `KEY` stands for a key of the file's own, `N` for a number, and `<id>` for that minion's secret.
const FRAGMENTS: &[&str] = &[
    "KEY: N",
    "KEY: {port: N, tags: [a, bN]}",
    "KEY:\n  nested:\n    deepN: true\n  mode: 0644\n  when: 22:22",
    "KEY: [N, ~, yes]",
    "KEY: |\n  # not a comment N\n  text",
    "KEY: 'a # b'  # was <web2>",
    "# db1 uses <db1>\nKEY: N",
    "{# <web1> #}\nKEY: N",
    "KEY: {{ grains['id'] }}.example",
    "KEY: {{ grains.os_family }}-{{ grains['role'] }}",
    "KEY:\n  {{ grains['rack'] }}",
    "KEY:\n{% if grains['os_family'] == 'Debian' %}\n  package: apache2\n{% else %}\n  package: httpd\n{% endif %}",
    "KEY:\n{% for name in ['a', 'b'] %}\n  {{ name }}: N\n{% endfor %}",
    "KEY: {% if grains['id'] == 'web2' %}<web2>{% else %}N{% endif %}",
    "KEY: {% if grains.id.startswith('db') %}<db1>{% endif %}",
    "KEY: {{ {'web1': '<web1>', 'web2': '<web2>', 'db1': '<db1>'}[grains['id']] }}",
    "KEY: {{ '<web1>' if grains['id'] == 'web1' else N }}",
    "{% set all = {'db1': '<db1>'} %}\nKEY: {{ all.get(grains['id'], N) }}",
    "KEY:\n{% for id, word in [('web1', '<web1>'), ('db1', '<db1>')] if id == grains['id'] %}\n  - {{ word }}\n{% endfor %}",
    "{% import_yaml 'passwords.yaml' as passwords %}\nKEY: {{ passwords[grains['id']] }}",
    "KEY: {{ salt['grains.filter_by']({'web2': '<web2>', 'default': N}, grain='id') }}",
    "KEY: {{ salt['grains.get']('role') }}",
    "KEY: {{ sls }}-{{ given | default('nothing') }}",
];

pub fn secret_of(minion: &str) -> String {
    format!("secret-of-{minion}")
}

/// Paths with their contents.
pub fn random_tree(random: &mut Rng) -> Vec<(String, String)> {
    let mut tree: Vec<_> = (0..FILES).map(|number| (format!("f{number}.sls"), random_file(random))).collect();
    let mut top = "base:\n".to_owned();
    for target in TARGETS {
        let names: Vec<_> = (0..random.usize(..4)).map(|_| format!("f{}", random.usize(..FILES))).collect();
        top += &format!("  {target}: [{}]\n", names.join(", "));
    }
    let mut passwords = String::new();
    for minion in MINIONS {
        top += &format!("  {minion}: [only-{minion}]\n");
        passwords += &format!("{minion}: {}\n", secret_of(minion));
        tree.push((format!("only-{minion}.sls"), format!("password: {}\n", secret_of(minion))));
    }
    tree.extend([("top.sls".to_owned(), top), ("passwords.yaml".to_owned(), passwords)]);
    tree
}

pub fn random_settings(random: &mut Rng) -> String {
    let strategy = random.choice(["smart", "recurse", "overwrite", "aggregate", "none"]).unwrap();
    format!(
        "pillar_source_merging_strategy: {strategy}\npillar_merge_lists: {}\npillar_includes_override_sls: {}\n\
         jinja_sls_env: {{lstrip_blocks: {}}}\n",
        random.bool(),
        random.bool(),
        random.bool(),
    )
}

fn random_file(random: &mut Rng) -> String {
    let mut text = String::new();
    for key in ["app", "users", "site"] {
        if random.usize(..5) < 2 {
            let fragment = random.choice(FRAGMENTS).unwrap();
            text += &(fragment.replace('N', &random.usize(..9).to_string()).replace("KEY", key) + "\n");
        }
    }
    let included = format!("f{}", random.usize(..FILES));
    match random.usize(..10) {
        0 => text += &format!("include: [{included}]\n"),
        1 => text += &format!("include:\n  - {included}: {{key: 'app:inner', defaults: {{given: something}}}}\n"),
        _ => {}
    }
    MINIONS.iter().fold(text, |text, minion| text.replace(&format!("<{minion}>"), &secret_of(minion)))
}
