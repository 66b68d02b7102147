use brine_data::yaml::{self, Flow, Style};
use brine_data::{MAX_DEPTH, Value, map, text};

use crate::generate::{self, cases};

fn any_style(rng: &mut fastrand::Rng) -> Style {
    let flow = [Flow::Always, Flow::Never, Flow::Leaves][rng.usize(..3)];
    Style { flow, ascii_only: rng.bool(), width: Some(rng.usize(10..100)), ..Style::default() }
}

#[test]
fn what_is_written_reads_back_the_same() {
    cases(3000, |rng| {
        let value = generate::value(rng, 3);
        let written = yaml::write(&value, any_style(rng)).unwrap();
        assert_eq!(yaml::parse("f", &written), Ok(value), "{written:?}");
    });
}

#[test]
fn damaged_documents_give_a_value_or_an_error_in_the_file() {
    cases(6000, |rng| {
        let written = yaml::write(&generate::value(rng, 3), any_style(rng)).unwrap();
        let document = generate::damaged(rng, &written);
        if let Err(error) = yaml::parse("f.sls", &document) {
            assert_eq!(error.location().map(|place| place.file.as_str()), Some("f.sls"), "{document:?}");
        }
    });
}

#[test]
fn inputs_that_panic_the_underlying_parser_are_survived() {
    assert_eq!(yaml::parse("f", "a: |\n  text"), Ok(map! { "a" => "text" }.into()));
    for document in ["\"\\", "[!!str, a]"] {
        assert!(yaml::parse("f", document).is_err(), "{document:?}");
    }
}

#[test]
fn an_alias_bomb_is_refused() {
    let long_text = "x".repeat(100_000);
    for (seed, copy) in [("x", "[@, @, @, @]"), ("{k: v}", "{a: @, b: @, c: {<<: @}}"), (&long_text, "[@, @]")] {
        let level = |n: usize| format!("l{n}: &l{n} {}\n", copy.replace('@', &format!("*l{} ", n - 1)));
        let document = format!("l0: &l0 {seed}\n{}", (1..40).map(level).collect::<String>());
        let error = yaml::parse("f", &document).unwrap_err();
        assert!(error.message().contains("alias"), "{error}");
    }
}

#[test]
fn nesting_is_bounded_however_it_is_reached() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(yaml::parse("f", &nested(MAX_DEPTH - 1)).is_ok());
    let through_aliases: String = (1..MAX_DEPTH * 2).map(|n| format!("- &a{n} [*a{}]\n", n - 1)).collect();
    for document in
        [nested(100_000), "- ".repeat(100_000), "{a: ".repeat(100_000), format!("- &a0 x\n{through_aliases}")]
    {
        let error = yaml::parse("f", &document).unwrap_err();
        assert!(error.message().contains("deep"), "{}", error.message());
    }
    assert!(yaml::parse("f", "&a [*a]").is_err());
}

#[test]
fn plain_scalars_resolve_as_in_salt() {
    let expected: [(&str, Value); 13] = [
        ("!", "".into()),
        ("0644", 644.into()),
        ("-010", (-8).into()),
        ("08", "08".into()),
        ("0x1F", 31.into()),
        ("22:22", 1342.into()),
        ("80:80", "80:80".into()),
        ("1e3", "1e3".into()),
        ("1.0e+3", 1000.0.into()),
        ("ON", true.into()),
        ("y", "y".into()),
        ("None", "None".into()),
        ("2002-12-25", "2002-12-25".into()),
    ];
    for (document, value) in expected {
        assert_eq!(yaml::parse("f", document), Ok(value), "{document}");
    }
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_text() {
    let clean = "café:\n  - a\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for saved in [windows.as_bytes(), &little, &little[2..], &big] {
        assert_eq!(text::decode("f", saved).unwrap(), clean);
    }
    let error = text::decode("f", b"a: 1\ncaf\xe9: 2\n").unwrap_err();
    assert_eq!(error.location().and_then(|place| place.line), Some(2));
}
