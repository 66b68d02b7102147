use brine_data::json::{self, Style};
use brine_data::{Value, msgpack};

use crate::generate::{self, cases};

#[test]
fn what_is_written_reads_back_the_same() {
    cases(3000, |rng| {
        let value = generate::value(rng, 3);
        let style = Style { indent: rng.bool().then_some(2), sort_keys: rng.bool(), ascii_only: rng.bool() };
        let written = json::write(&value, style);
        assert_eq!(json::parse("f", &written), Ok(value), "{written:?}");
    });
}

#[test]
fn a_damaged_document_is_accepted_if_another_reader_accepts_it() {
    cases(6000, |rng| {
        let written = json::write(&generate::value(rng, 3), Style::default());
        let document = generate::damaged(rng, &written);
        let ours = json::parse("f", &document);
        if serde_json::from_str::<serde_json::Value>(&document).is_ok() {
            assert!(ours.is_ok(), "{document:?}: {ours:?}");
        }
    });
}

#[test]
fn nesting_is_bounded() {
    for opening in ["[", "{\"a\":"] {
        assert!(json::parse("f", &opening.repeat(100_000)).unwrap_err().message().contains("deep"));
    }
    assert!(msgpack::decode::<Value>(&[0x91; 100_000]).is_err());
}
