//! What a master remembers of a minion's pillar is never stale.

use std::fs;
use std::time::Duration;

use brine_cache::Digest;
use brine_data::{Map, Value};
use brine_engine::{PillarRequest, TreeReply, TreeRequest, TreeServer};

use crate::rig::{Rig, grains_of};

const TREE: [(&str, &str); 6] = [
    ("top.sls", "base:\n  '*': [open, sealed, 'many.*', late, {ignore_missing: true}]\n"),
    ("open.sls", "open: 1\n"),
    ("sealed.sls", SEALED),
    ("shared.yaml", "release: 1\n"),
    ("many/one.sls", "one: 1\n"),
    ("unused.sls", "unused: 1\n"),
];
const SEALED: &str = "{% import_yaml 'shared.yaml' as shared %}\n\
    sealed: {{ [shared.release, grains.role, salt['cp.get_file_str']('salt://note')] | json }}\n";

/// The whole pillar, and the digest of what would be delivered to a minion that holds `held`.
fn look(master: &TreeServer, grains: &Map, held: Option<Digest>) -> (Value, Option<Digest>) {
    let request = PillarRequest { revision: None, environment: None, grains: None, held };
    let Ok(TreeReply::Pillar(reply)) = master.serve("web1", grains, TreeRequest::Pillar(request)).reply else {
        panic!("no reply about the pillar")
    };
    let whole = master.pillar("web1", grains, master.revision()).unwrap();
    (whole.into(), reply.delivery.unwrap().map(|delivery| delivery.digest).or(held))
}

#[test]
fn every_kind_of_change_is_seen_and_nothing_else_costs_a_render() {
    let edits = [
        ("pillar/top.sls", "base:\n  '*': [open]\n"),
        ("pillar/open.sls", "open: 2\n"),
        ("pillar/shared.yaml", "release: 2\n"),
        ("pillar/many/two.sls", "two: 2\n"),
        ("pillar/late.sls", "late: 2\n"),
        ("states/note", "second"),
        ("pillar/unused.sls", "unused: 2\n"),
    ];
    let tree = TREE.map(|(name, text)| (name.to_owned(), text.to_owned()));
    let rigs = edits.map(|_| Rig::holding(&tree));
    rigs.iter().for_each(|rig| fs::write(rig.path("states/note"), "first").unwrap());
    // A master trusts the stamp of no younger file, and would never take its quickest way.
    std::thread::sleep(Duration::from_millis(2100));

    for (rig, (path, text)) in rigs.iter().zip(edits) {
        let (master, mut grains) =
            (rig.master(&format!("cachedir: {}", rig.path("master/cache").display())), grains_of("web1"));
        let before = look(&master, &grains, None);
        fs::remove_dir_all(rig.path("master/cache")).unwrap();
        for _ in 0..2 {
            assert_eq!(look(&master, &grains, before.1), before);
        }
        assert!(!rig.path("master/cache").exists(), "something was rendered again");

        fs::write(rig.path(path), text).unwrap();
        let (after, matters) = (look(&master, &grains, before.1), !path.contains("unused"));
        assert_eq!(after, look(&rig.master(""), &grains, None), "{path}");
        assert_eq!((after != before, rig.path("master/cache").exists()), (matters, matters), "{path}");

        grains.insert("role", "other");
        assert_eq!(look(&master, &grains, after.1), look(&rig.master(""), &grains, None), "{path}");
    }
}

#[test]
fn what_cannot_be_tracked_is_never_remembered() {
    let rig = Rig::holding(&[("top.sls".to_owned(), "base:\n  '*': [own]\n".to_owned())]);
    let outside = rig.path("outside").display().to_string();
    let read = format!("{{{{ salt['file.read']('{outside}') }}}}");
    for (source, settings) in [(read.as_str(), String::new()), ("", format!("ext_pillar: [cmd_yaml: cat {outside}]"))] {
        fs::write(rig.path("pillar/own.sls"), source).unwrap();
        let (master, mut held) = (rig.master(&settings), None);
        for number in 0..3 {
            fs::write(&outside, format!("number: {number}")).unwrap();
            let (whole, digest) = look(&master, &grains_of("web1"), held);
            assert_eq!(whole.get("number"), Some(&number.into()));
            assert_ne!(std::mem::replace(&mut held, digest), digest);
        }
    }
}
