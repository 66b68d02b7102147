//! Targets of every kind against one minion, and seeded random ones against a model.

use brine_data::{Map, Result, Value, map, yaml};
use brine_target::{Known, Target};
use fastrand::Rng;

const GRAINS: &str =
    "{os: Debian, fullname: Debian GNU, cpus: 4, roles: [web, db], ipv4: [10.1.2.3], ipv6: ['fe80::1']}";
const PILLAR: &str = "{app: {port: 80, url: 'http://a', users: [{name: ann}]}}";
const NODEGROUPS: &str = "{either: 'db* or web*', ids: [db1, web1], ring: 'N@round', round: 'N@ring'}";

fn table(text: &str) -> Map {
    yaml::parse("table", text).unwrap().as_map().unwrap().clone()
}

fn verdict(kind: &str, expression: &str) -> Result<bool> {
    let minion = Known { id: "web1", grains: &table(GRAINS), pillar: &table(PILLAR) };
    Target::parse(&expression.into(), kind, ":", &table(NODEGROUPS))?.matches(&minion)
}

const TERMS: [(&str, bool); 24] = [
    ("web*", true),
    ("WEB1", false),
    ("E@w.b", true),
    ("E@eb", false),
    ("L@db1,web1", true),
    ("L@web", false),
    ("G@os:debian", true),
    ("G@OS:Debian", false),
    ("G@fullname:Debian?GNU", true),
    ("G@cpus:4", true),
    ("G@roles:db", true),
    ("G@missing:*", false),
    ("P@os:(?:Ubuntu|Deb)", true),
    ("I@app:port:80", true),
    ("I@app:port", true),
    ("I@app:url:http://a", true),
    ("I@app:users:name:ann", true),
    ("I|@app|port|81", false),
    ("J@app:port:8\\d", true),
    ("S@10.0.0.0/8", true),
    ("S@10.1.3.0/255.255.255.0", false),
    ("S@fe80::/10", true),
    ("N@either", true),
    ("N@ids", true),
];

/// An expression with parentheses only where precedence needs them, and what it must come to.
fn expression(rng: &mut Rng, depth: usize, binding: u8) -> (String, bool) {
    let operator = if depth == 0 { 3 } else { rng.u8(..4) };
    let mut part = || expression(rng, depth - 1, operator);
    let (text, truth) = match operator {
        0 => {
            let ((left, left_holds), (right, right_holds)) = (part(), part());
            (format!("{left} or {right}"), left_holds || right_holds)
        }
        1 => {
            let ((left, left_holds), (right, right_holds)) = (part(), part());
            (format!("{left} and {right}"), left_holds && right_holds)
        }
        2 => {
            let (inner, holds) = part();
            (format!("not {inner}"), !holds)
        }
        _ => rng.choice(TERMS).map(|(term, truth)| (term.to_owned(), truth)).unwrap(),
    };
    (if operator < binding { format!("( {text} )") } else { text }, truth)
}

#[test]
fn each_kind_of_term_matches_as_in_salt() {
    for (term, truth) in TERMS {
        assert_eq!(verdict("compound", term), Ok(truth), "{term}");
    }
}

#[test]
fn operators_bind_as_in_python() {
    for seed in 0..500 {
        let (text, truth) = expression(&mut Rng::with_seed(seed), 4, 0);
        assert_eq!(verdict("compound", &text), Ok(truth), "{text}");
    }
}

#[test]
fn any_text_gives_a_verdict_or_an_error_that_quotes_it() {
    let pieces =
        [" ", " ", "and", "or", "not", "(", ")", "G@", "P@", "N@", "S@", "I", "@", ":", "*", "[", "é", "os", "/"];
    let kinds = ["compound", "compound", "grain", "grain_pcre", "pillar", "ipcidr", "pcre", "list", "nodegroup"];
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let text: String = (0..rng.usize(..10)).filter_map(|_| rng.choice(pieces)).collect();
        if let Err(error) = verdict(rng.choice(kinds).unwrap(), &text) {
            assert!(error.message().starts_with(&format!("invalid target '{text}'")), "{error}");
        }
    }
}

#[test]
fn mistakes_are_errors_and_never_a_wider_target() {
    let mistakes = [
        ("not (web1 or db1)", "parenthesis"),
        ("web1 AND db1", "lower case"),
        ("not G@os", "no value"),
        ("not N@eithr", "either"),
        ("not S@10.1.2.3/8", "10.0.0.0/8"),
        ("N@ring", "ring -> round -> ring"),
        ("( web1", "never closed"),
    ];
    for (text, clue) in mistakes {
        let error = verdict("compound", text).unwrap_err().to_string();
        assert!(error.contains(clue), "{error}");
    }
}

#[test]
fn depth_and_expansion_are_bounded() {
    assert!(verdict("compound", &"not ( ".repeat(50_000)).unwrap_err().message().ends_with("levels deep"));
    let mut groups = map! { "g0" => "web*" };
    groups.extend((1..40).map(|n| (format!("g{n}"), format!("N@g{0} or N@g{0}", n - 1))));
    assert!(Target::parse(&Value::from("g39"), "nodegroup", ":", &groups).unwrap_err().message().ends_with("terms"));
}
