//! What an accepted minion cannot do.

use brine_data::{Args, Value, map, msgpack};
use brine_engine::{Call, JobSpec, PillarRequest, TreeRequest};
use brine_wire::message::{Question, ToMaster, ToMinion};
use brine_wire::{Jid, KeyPair, Outcome};
use serde_json::json;

use crate::support::{Fleet, Listener, Peer};

fn returned(text: &str) -> Outcome {
    Outcome::Returned(Value::from(text).into())
}

fn pillar_of(peer: &mut Peer) -> String {
    let request = PillarRequest { revision: None, environment: None, grains: None, held: None };
    String::from_utf8_lossy(&peer.ask(Question::Tree, &TreeRequest::Pillar(request)).unwrap()).into_owned()
}

#[track_caller]
fn finish(peer: &mut Peer, jid: Jid, body: Vec<u8>) {
    peer.send(&ToMaster::Finished { jid }, body);
    while peer.receive::<ToMinion>().unwrap().0 != (ToMinion::Stored { jid }) {}
}

#[test]
fn rule_03_no_id_environment_or_path_leaves_its_folder() {
    let fleet = Fleet::start(&[]);
    fleet.master.write("states/open", "public").write("pillar/closed", "private");
    let mut stranger = Peer::connect(&fleet, &KeyPair::generate().unwrap());
    stranger.send(&map! { "protocol" => 1, "version" => "0", "id" => "../escaped", "token" => () }, Vec::new());
    stranger.assert_dropped();
    assert!(!fleet.master.path("etc/brine/pki/master/brine/escaped").exists());

    let mut peer = Peer::minion(&fleet, "web1");
    let mut read = |environment: &str, path: &str| {
        let request =
            TreeRequest::Piece { environment: environment.into(), path: path.into(), offset: 0, length: None };
        String::from_utf8_lossy(&peer.ask(Question::Tree, &request).unwrap_or_default()).into_owned()
    };
    assert!(read("base", "open").contains("public"));
    let absolute = fleet.master.path("pillar/closed").display().to_string();
    for (environment, path) in
        [("base", "../pillar/closed"), ("base", &absolute), ("../pillar", "closed"), ("base", "closed")]
    {
        assert!(!read(environment, path).contains("private"), "{environment}:{path}");
    }
}

#[test]
fn rule_04_an_id_never_becomes_part_of_a_command() {
    let fleet =
        Fleet::with_master("auto_accept: True\next_pillar: [cmd_yaml: 'cd $ROOT/out; echo \"name: %s\"; : %s']");
    assert!(pillar_of(&mut Peer::minion(&fleet, "plain-id")).contains("plain-id"));
    for id in ["a; touch made", "$(touch made)", "`touch made`"] {
        pillar_of(&mut Peer::minion(&fleet, id));
    }
    assert!(!fleet.master.path("out/made").exists());
}

#[test]
fn rule_06_a_minion_cannot_speak_for_another() {
    let fleet = Fleet::start(&[]);
    fleet.master.write("pillar/top.sls", "base: {db1: [db]}").write("pillar/db.sls", "password: swordfish");
    let (mut honest, mut liar) = (Peer::minion(&fleet, "db1"), Peer::minion(&fleet, "web1"));
    liar.ask(Question::Grains { starting: false }, &map! { "id" => "db1" }).unwrap();
    assert!(pillar_of(&mut honest).contains("swordfish"));
    assert!(!pillar_of(&mut liar).contains("swordfish"));
    assert!(!fleet.exec(&["--preview-target", "-G", "id:db1"]).success().stdout.contains("web1"));

    let jid = fleet.submit(&["db1", "test.true"]);
    finish(&mut liar, jid.parse().unwrap(), msgpack::encode(&returned("forged")).unwrap());
    finish(&mut honest, jid.parse().unwrap(), msgpack::encode(&returned("true")).unwrap());
    finish(&mut honest, jid.parse().unwrap(), msgpack::encode(&returned("second thoughts")).unwrap());
    assert_eq!(fleet.runner(&["jobs.lookup_jid", &jid]), json!({"db1": "true"}));

    // Nor can the record of a call take the place of another's job.
    let report = |peer: &mut Peer, jid: Jid, text: &str| {
        let (target, target_type, user, revision) = Default::default();
        let calls = vec![Call { function: "test.ping".into(), args: Args::default() }];
        let spec = JobSpec {
            jid: jid.to_string(),
            calls,
            target,
            target_type,
            user,
            revision,
            schedule: None,
            secrecy: Default::default(),
        };
        peer.send(&ToMaster::Called { jid }, msgpack::encode(&(spec, returned(text))).unwrap());
        assert_eq!(peer.receive::<ToMinion>().unwrap().0, ToMinion::Stored { jid });
    };
    let own = Jid::for_minion();
    report(&mut honest, own, "true");
    for taken in [own, jid.parse().unwrap()] {
        report(&mut liar, taken, "forged");
        assert_eq!(fleet.runner(&["jobs.lookup_jid", &taken.to_string()]), json!({"db1": "true"}));
    }
}

#[test]
fn rule_07_the_master_stamps_the_origin_and_keeps_its_tags() {
    let fleet = Fleet::start(&[]);
    let (mut peer, mut events) = (Peer::minion(&fleet, "web1"), Listener::new(&fleet, &["*"]));
    let mut send = |tag: &str| peer.ask(Question::Event { tag: tag.into() }, &map! { "id" => "db1" });
    for tag in [
        "salt/auth",
        "salt/key",
        "salt/job/20261225000000000000/ret/db1",
        "salt/job/20261225000000000000/prog/db1/0",
        "salt/run/20261225000000000000/new",
        "salt/minion/db1/start",
        "salt/minion/web1/start",
        "salt/minion/web1/x/start",
        "salt/beacon/web10/load",
        "minion_start",
        "a\n\nb",
        "",
    ] {
        assert!(send(tag).is_err(), "{tag:?}");
    }
    for tag in ["salt/beacon/web1/load", "salt/job/20261225000000000000/prog/web1/0", "salt/shop/built"] {
        send(tag).unwrap();
        let event = events.next();
        assert_eq!((event.tag.as_str(), event.data.get("id")), (tag, Some(&"web1".into())));
    }
}

#[test]
fn rule_11_what_a_minion_sends_is_never_rendered() {
    let fleet = Fleet::with_master("auto_accept: True\npillar_render: master");
    fleet
        .master
        .write("pillar/top.sls", "base: {'*': [echo]}")
        .write("pillar/echo.sls", "said: {{ grains.motto | tojson }}");
    let mut peer = Peer::minion(&fleet, "web1");
    peer.ask(Question::Grains { starting: false }, &map! { "motto" => "{{ 6 * 7 }}" }).unwrap();
    assert!(pillar_of(&mut peer).contains("{{ 6 * 7 }}"));

    fleet.master.write("pillar/echo.sls", "said: {{ grains.motto }}");
    let motto = format!("!!python/object/apply:os.mkdir [{}]", fleet.master.path("out/made").display());
    peer.ask(Question::Grains { starting: false }, &map! { "motto" => motto }).unwrap();
    assert!(pillar_of(&mut peer).contains("cannot compile"));
    assert!(!fleet.master.path("out/made").exists());
}

#[test]
fn rule_15_an_unreadable_return_fails_only_its_job() {
    let fleet = Fleet::start(&[]);
    let mut peer = Peer::minion(&fleet, "web1");
    for body in [vec![0xc1], [vec![0x91; 100_000], vec![0xc0]].concat(), b"\xdd\xff\xff\xff\xff".to_vec()] {
        let jid = fleet.submit(&["web1", "test.true"]);
        finish(&mut peer, jid.parse().unwrap(), body);
        fleet.master.run("run", &["jobs.attach", &jid]).failure().mentioning("cannot take its return");
    }
}

#[test]
fn escape_sequences_from_a_minion_do_not_reach_the_terminal() {
    let fleet = Fleet::start(&[]);
    let (mut peer, jid) = (Peer::minion(&fleet, "web1"), fleet.submit(&["web1", "test.true"]));
    finish(&mut peer, jid.parse().unwrap(), msgpack::encode(&returned("\x1b]0;title\x07\x1b[2Jtext")).unwrap());
    for format in ["nested", "txt", "json", "yaml", "highstate"] {
        let shown = fleet.master.run("run", &["--out", format, "jobs.attach", &jid]).mentioning("text");
        assert!(!shown.stdout.contains(['\x1b', '\x07']), "{shown}");
    }
}
