//! What one master is told, all know.

use brine_client::{Client, Notice, map};
use brine_wire::message::Admission;
use serde_json::json;

use super::{Database, becomes, fire};
use crate::api::{Site, local};
use crate::support::{Fleet, Gate, Listener, PATIENCE, Peer, Running, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_command_on_any_master_reaches_the_minions_of_all() {
    let database = Database::new();
    let fleets = [database.master(&["web1"], ""), database.master(&["db1"], ""), database.master(&[], "")];
    let [first, second, third] = &fleets;
    for fleet in &fleets {
        assert_eq!(fleet.returned(&["*", "test.ping"]), json!({"web1": true, "db1": true}));
        assert_eq!(fleet.runner(&["manage.present"]), json!(["db1", "web1"]));
        assert_eq!(fleet.fingerprint(), first.fingerprint());
    }
    let large = third.returned(&["db1", "cmd.run", "head -c 3000000 /dev/zero | tr '\\0' x"]);
    assert_eq!(large["db1"].as_str().unwrap().len(), 3_000_000);

    let gate = Gate::new();
    let jid = first.submit(&["db1", "cmd.run", &gate.command()]);
    gate.entered();
    eventually("the job to be listed", || third.runner(&["jobs.active"])[&jid]["Running"][0].get("db1").cloned());
    let follower = Running::start(&mut third.master.command("run", &["jobs.attach", &jid]));
    gate.open();
    follower.finish().success().mentioning("through");
    assert_eq!(second.runner(&["jobs.lookup_jid", &jid]), json!({"db1": "through"}));

    // One at a time, or the second would find the folder there.
    let alone = "mkdir $ROOT/out/busy && sleep 0.2 && rmdir $ROOT/out/busy";
    third.exec(&["-b", "1", "-t", "60", "*", "cmd.run", alone]).success().mentioning("web1").mentioning("db1");

    second.minions["db1"].call(&["grains.setval", "role", "primary"]).success();
    assert_eq!(third.returned(&["-G", "role:primary", "test.ping"]), json!({"db1": true}));
    second.minions["db1"].call(&["mine.send", "role", "role", "mine_function=grains.get"]).success();
    assert_eq!(first.minions["web1"].returned(&["mine.get", "*", "role"]), json!({"db1": "primary"}));
    assert!(third.runner(&["jobs.list_jobs"]).to_string().contains("grains.setval"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn keys_and_enrolment_tokens_hold_on_every_master() {
    let database = Database::new();
    let [first, mut second] = [(); 2].map(|()| Fleet::with_master(&format!("store: {}", database.url)));
    second.add_minion("web1", &format!("master_finger: '{}'", first.fingerprint()));
    let listed = |fleet: &Fleet| fleet.master.run("key", &["--out=json"]).success().json();
    eventually("the key", || (listed(&first)["minions_pre"] == json!(["web1"])).then_some(()));
    first.master.run("key", &["-y", "-a", "web1"]).success();
    first.wait_for(&["web1"]);

    let token = first.master.run("key", &["--gen-token"]).success().stdout;
    assert_eq!(Peer::enrol(&second, "db1", Some(token.trim())).1, Admission::Accepted);
    assert_eq!(Peer::enrol(&first, "db2", Some(token.trim())).1, Admission::Pending);
    assert_eq!(Peer::enrol(&first, "db1", None).1, Admission::Denied);

    let gate = Gate::new();
    let jid = second.submit(&["web1", "cmd.run", &gate.command()]);
    gate.entered();
    first.master.run("key", &["-y", "-d", "web1"]).success();
    becomes(&second, &["manage.present"], "", &json!([]));
    becomes(&first, &["jobs.list_job", &jid], "/Outcomes", &json!({"web1": "interrupted"}));
    assert_eq!(listed(&second)["minions"], json!(["db1"]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn listeners_on_all_masters_hear_every_event_in_one_order_and_can_change_master() {
    const EACH: usize = 100;
    let database = Database::new();
    let fleets = [database.master(&["web1"], ""), database.master(&[], "")];
    let mut listeners = fleets.each_ref().map(|fleet| Listener::new(fleet, &["load/*"]));
    std::thread::scope(|scope| {
        for (own, fleet) in fleets.iter().enumerate() {
            scope.spawn(move || (0..EACH).for_each(|count| fire(fleet, &format!("load/{own}/{count}"), map! {})));
        }
    });
    fleets[0].minions["web1"].call(&["event.send", "load/last"]).success();
    let heard = listeners.each_mut().map(|listener| {
        (0..=2 * EACH).map(|_| listener.next()).map(|event| (event.number, event.tag)).collect::<Vec<_>>()
    });
    assert_eq!(heard[0], heard[1]);
    for own in 0..2 {
        let counts = heard[0].iter().filter_map(|(_, tag)| tag.strip_prefix(&format!("load/{own}/"))?.parse().ok());
        assert_eq!(counts.collect::<Vec<usize>>(), Vec::from_iter(0..EACH));
    }

    let later = database.master(&[], "");
    let resumed = async {
        let client = Client::new(later.master.path("run"));
        client.subscribe(&["load/*"], Some(heard[0][50].0)).await.unwrap().next().await.unwrap()
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let Ok(Notice::Event(next)) = runtime.block_on(async { tokio::time::timeout(PATIENCE, resumed).await }) else {
        panic!("no event came")
    };
    assert_eq!((next.number, next.tag), heard[0][51]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_login_to_one_api_holds_on_another_whose_wheel_manages_all_keys() {
    let database = Database::new();
    let store = format!("store: {}\ntimeout: 60", database.url);
    let (first, second) = (Site::start(&["web1"], "", &store), Site::start(&[], "", &store));
    let token = first.login("admin");
    assert_eq!(second.run(&token, local("*", "test.ping", json!([]))), json!({"web1": true}));
    assert_eq!(second.wheel(&token, "minions.connected", json!({})), json!(["web1"]));
    second.wheel(&token, "key.gen_accept", json!({"id_": "db1"}));
    assert_eq!(first.wheel(&token, "key.list_all", json!({}))["minions"], json!(["db1", "web1"]));
    second.wheel(&token, "key.delete", json!({"match": "db1"}));
    assert_eq!(first.wheel(&token, "key.list_all", json!({}))["minions"], json!(["web1"]));
    let prints = [&first, &second].map(|site| site.wheel(&token, "key.finger_master", json!({})));
    assert_eq!(prints[0], prints[1]);
    assert_eq!(second.post("/logout", &token, json!({})).status, 200);
    assert_eq!(first.get("/jobs", &token).status, 401);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn trees_that_differ_are_reported_until_they_are_the_same() {
    let database = Database::new();
    let (first, second) = (database.master(&[], ""), database.master(&["web1"], ""));
    let mut reports = Listener::new(&first, &["brine/masters/trees"]);
    first.master.write("states/a.sls", "a: test.nop");
    assert_eq!(reports.next().data.get("differing"), Some(&vec!["states"].into()));
    let listed = second.master.run("run", &["--out=json", "manage.masters"]).failure().json();
    let masters = listed["masters"].as_array().unwrap();
    let own = masters.iter().find(|master| master["local"] == true).unwrap();
    assert_eq!((masters.len(), &own["minions"], &listed["differing"]), (2, &json!(1), &json!(["states"])));
    second.master.run("doctor", &["master"]).mentioning("trees differ in states");

    second.master.write("states/a.sls", "a: test.nop");
    assert_eq!(reports.next().data.get("differing"), Some(&Vec::<&str>::new().into()));
    first.exec(&["-t", "60", "web1", "state.apply", "a"]).success();
    // An edit is never hidden by the revision of the master on which the job was typed.
    second.master.write("states/a.sls", "edited: test.nop");
    first.exec(&["-t", "60", "web1", "state.apply", "a"]).success().mentioning("edited");
}
