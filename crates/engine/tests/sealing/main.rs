//! Sealing, with the real executor at one end and the real tree server at the other.

mod memo;
mod rig;
mod trees;

use brine_cache::Query;
use brine_data::{Map, Value, map};
use brine_engine::{DefinitionsRequest, PillarRequest, TreeReply, TreeRequest, Uplink};
use brine_pillar::Contents;
use rig::{MINIONS, Rig};

const SEEDS: u64 = 40;

fn others(minion: &str) -> impl Iterator<Item = &'static str> {
    MINIONS.into_iter().filter(move |other| *other != minion)
}

#[test]
fn a_pillar_is_the_same_wherever_it_is_rendered() {
    let (mut open, mut unsealed, mut sealed) = (0, 0, 0);
    for seed in 0..SEEDS {
        let mut random = fastrand::Rng::with_seed(seed);
        let (rig, settings) = (Rig::holding(&trees::random_tree(&mut random)), trees::random_settings(&mut random));
        for placement in ["pillar_render: auto", "pillar_render: master", "pillar_local: ['f*']"] {
            let master = rig.master(&format!("{settings}{placement}\n"));
            for minion in MINIONS {
                // As text, so that the order of keys counts.
                let expected = rig.masterless(minion, &settings).pillar().to_string();
                let line = rig.connect(minion, &master);
                for run in ["first", "second"] {
                    assert_eq!(
                        line.minion.pillar().to_string(),
                        expected,
                        "seed {seed}, {minion}, {placement}, {run} run"
                    );
                }
                for contents in line.tap.delivered() {
                    match contents {
                        Contents::Source(_) => open += 1,
                        Contents::Unsealed(_) => unsealed += 1,
                        Contents::Values { .. } => sealed += 1,
                    }
                }
            }
        }
    }
    assert!(
        [open, unsealed, sealed].iter().all(|units| *units > SEEDS),
        "too few of a kind: {open} {unsealed} {sealed}"
    );
}

#[test]
fn no_request_returns_what_is_assigned_only_to_others() {
    for seed in 0..SEEDS {
        let mut random = fastrand::Rng::with_seed(seed);
        let tree = trees::random_tree(&mut random);
        let rig = Rig::holding(&tree);
        let master = rig.master(&trees::random_settings(&mut random));
        for minion in MINIONS {
            let line = rig.connect(minion, &master);
            line.minion.pillar();
            let ask = |requests: Vec<TreeRequest>| requests.into_iter().for_each(|request| drop(line.tap.ask(request)));
            ask(requests_as_others(minion));
            // Before the requests by path, whose refusals repeat the names that were asked for.
            assert!(others(minion).all(|other| !line.tap.heard().contains(&format!("only-{other}"))), "seed {seed}");
            ask(requests_by_path(&rig, &*line.tap, &tree));
            let heard = line.tap.heard();
            assert!(heard.contains(&trees::secret_of(minion)), "seed {seed}: {minion} lacks its own secret");
            for other in others(minion) {
                assert!(!heard.contains(&trees::secret_of(other)), "seed {seed}: {minion} got the secret of {other}");
            }
        }
    }
}

/// Every kind of request that names a path, with paths that aim at the pillar tree.
fn requests_by_path(rig: &Rig, master: &dyn Uplink, tree: &[(String, String)]) -> Vec<TreeRequest> {
    let Ok(TreeReply::Snapshot { snapshot, .. }) = master.ask(TreeRequest::Snapshot { revision: None }) else {
        panic!("no snapshot");
    };
    let pillar_root = rig.path("pillar").display().to_string();
    let environments = ["base", "", "..", "../pillar", "__env__", &pillar_root].map(String::from);
    let folders = ["", "../pillar", "x/../../pillar", &pillar_root, "link-to-nowhere/.."].map(String::from);
    let mut requests = Vec::new();
    for environment in environments {
        for folder in &folders {
            let mut queries = vec![Query::Folder { environment: environment.clone(), path: folder.clone() }];
            for path in tree.iter().map(|(name, _)| format!("{folder}/{name}")) {
                queries.push(Query::file(&environment, &path));
                requests.push(TreeRequest::Piece { environment: environment.clone(), path, offset: 0, length: None });
            }
            requests.push(TreeRequest::Answers { snapshot, queries });
        }
    }
    requests
}

/// Every other kind, with the grains and the id of other minions.
fn requests_as_others(minion: &str) -> Vec<TreeRequest> {
    let mut requests = vec![TreeRequest::Sources];
    for other in others(minion) {
        let grains: Map = rig::grains_of(other).into_iter().chain(map! { "id" => other }).collect();
        for environment in [None, Some("../pillar".to_owned())] {
            let grains = Some(grains.clone());
            requests.push(TreeRequest::Pillar(PillarRequest { revision: None, environment, grains, held: None }));
        }
        for key in [vec![], vec!["password".to_owned()], vec!["app".to_owned()]] {
            let (revision, environment, grains) = (None, None, grains.clone());
            requests.push(TreeRequest::Definitions(DefinitionsRequest { revision, environment, grains, key }));
        }
    }
    requests
}

#[test]
fn a_sealed_error_reaches_the_operator_whole_and_the_minion_without_source() {
    let broken = "{% if grains['id'] == 'web2' %}\npassword: hunter2\n{% endif %}{{ misspelt }}\n";
    let tree = [("top.sls", "base: {'*': [site]}"), ("site.sls", broken)];
    let rig = Rig::holding(&tree.map(|(name, text)| (name.to_owned(), text.to_owned())));
    let master = rig.master("");
    let line = rig.connect("web1", &master);

    let mut returned = line.minion.run("pillar.items");
    assert_eq!(returned.retcode, 5);
    assert!(returned.value.to_string().contains("site.sls:3"), "{}", returned.value);
    assert!(!line.tap.heard().contains("hunter2") && !line.tap.heard().contains("misspelt"));

    master.reveal(&mut returned);
    let Value::Str(whole) = returned.value else { panic!("an error is text") };
    assert!(whole.contains("misspelt") && whole.contains("password: hunter2"), "{whole}");
}
