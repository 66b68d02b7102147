//! Beacons, and the minion's own bus.

use brine_client::Client;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Fleet, Host, Listener, PATIENCE, Running, eventually};

fn next(events: &mut Listener) -> (String, Value) {
    let event = events.next();
    (event.tag, serde_json::to_value(event.data).unwrap())
}

/// Touches a file until the beacon tells of it, since nothing else shows that a watch is in place.
fn wait_for_watch(minion: &Host, file: &str) {
    let mut listener = Running::start(&mut minion.command("call", &["state.event", "salt/beacon/*", "count=1"]));
    eventually("the beacon to watch", || {
        minion.write(file, "probe");
        listener.has_ended().then_some(())
    });
    listener.finish().success();
}

#[test]
fn the_polled_beacons_report_in_salts_shapes_beside_an_unknown_one() {
    let mut fleet = Fleet::start(&[]);
    let mut events = Listener::new(&fleet, &["salt/beacon/*"]);
    fleet.add_minion(
        "web1",
        "
        beacons:
          sensehat: [interval: 1]
          diskusage: [/: 0%, interval: 1]
          memusage: [percent: 0%]
          never: [beacon_module: memusage, percent: 101%]
          load: [averages: {1m: [1000, 2000]}]
          service: [services: {brine-no-such: {onchangeonly: True, uncleanshutdown: $ROOT/etc/minion}}]
        ",
    );
    let mut seen = std::collections::BTreeMap::new();
    while seen.len() < 4 {
        let (tag, data) = next(&mut events);
        assert_eq!(data["id"], "web1");
        seen.insert(tag.replace("salt/beacon/web1/", ""), data);
    }
    assert_eq!(seen["diskusage/"]["mount"], "/");
    assert!(
        seen["diskusage/"]["diskusage"].is_f64()
            && seen["memusage/"]["memusage"].is_f64()
            && seen["load/"]["15m"].is_f64()
    );
    assert_eq!(seen["service/brine-no-such"]["brine-no-such"], json!({"running": false, "uncleanshutdown": true}));
    assert!(fleet.daemon("web1").stderr().contains("brine has no beacon 'sensehat'"));
}

#[test]
fn inotify_follows_new_folders_and_leaves_out_exclusions_and_state_runs() {
    let fleet = Fleet::start(&["web1"]);
    let minion = &fleet.minions["web1"];
    let settings = "[files: {$ROOT/out: {mask: [close_write, create], auto_add: True, exclude: ['*.tmp']}}, disable_during_state_run: True]";
    minion.call(&["beacons.add", "inotify", settings]).success();
    wait_for_watch(minion, "out/probe");

    let mut events = Listener::new(&fleet, &["salt/beacon/*"]);
    let mut next_change = || loop {
        let (tag, data) = next(&mut events);
        let path = data["path"].as_str().unwrap().rsplit_once("/out/").unwrap().1.to_owned();
        if path != "probe" {
            break format!("{} {path} {}", tag.rsplit('/').next().unwrap(), data["change"].as_str().unwrap());
        }
    };
    minion.call(&["state.single", "file.managed", "$ROOT/out/by-state", "contents=x"]).success();
    minion.write("out/draft.tmp", "x");
    std::fs::create_dir(minion.path("out/deep")).unwrap();
    assert_eq!(next_change(), "out deep IN_CREATE|IN_ISDIR");
    minion.write("out/deep/file", "x");
    assert_eq!([next_change(), next_change()], ["deep deep/file IN_CREATE", "deep deep/file IN_CLOSE_WRITE"]);
}

#[test]
fn functions_and_states_change_beacons_and_only_saved_ones_last() {
    let mut fleet = Fleet::start(&["web1"]);
    let minion = &fleet.minions["web1"];
    minion.call(&["beacons.add", "sensehat", "[]"]).failure().mentioning("no beacon 'sensehat'");
    minion.call(&["beacons.add", "memusage", "[percent: lots]"]).failure().mentioning("not a percentage");
    minion.call(&["beacons.add", "memusage", "[percent: 101%]"]).success();
    minion.call(&["beacons.disable_beacon", "memusage"]).success();
    minion.call(&["beacons.save"]).success();
    let state = |words: &[&str]| {
        let returned = minion.returned(&[&["state.single"], words].concat());
        returned.as_object().unwrap().values().next().unwrap()["changes"].clone()
    };
    let present = ["beacon.present", "fleeting", "beacon_module=memusage", "percent=101"];
    assert_eq!([state(&present), state(&present)], [json!({"fleeting": "added"}), json!({})]);
    assert_eq!(state(&["beacon.disabled", "fleeting"]), json!({"fleeting": "disabled"}));
    assert_eq!(state(&["beacon.enabled", "fleeting"]), json!({"fleeting": "enabled"}));

    fleet.stop("web1", Signal::SIGTERM).success();
    fleet.launch("web1");
    fleet.wait_for(&["web1"]);
    let listed = fleet.returned(&["web1", "beacons.list", "return_yaml=False"]);
    assert_eq!(listed["web1"], json!({"memusage": [{"percent": "101%"}, {"enabled": false}]}));

    let mut events = Listener::new(&fleet, &["salt/beacon/*"]);
    fleet.master.write("pillar/watch.sls", "beacons: {full: [beacon_module: memusage, percent: 0]}");
    fleet.master.write("pillar/top.sls", "base: {'*': [watch]}");
    fleet.returned(&["web1", "saltutil.refresh_pillar"]);
    assert_eq!(events.next().tag, "salt/beacon/web1/full/");
}

#[test]
fn the_minions_bus_carries_events_between_its_sockets_and_on_to_the_master() {
    let fleet = Fleet::start(&["web1"]);
    let minion = &fleet.minions["web1"];
    // The client crate speaks the same protocol, under the master's name for the socket.
    std::os::unix::fs::symlink(minion.path("run/minion_bus.ipc"), minion.path("out/master_bus.ipc")).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut local = runtime.block_on(Client::new(minion.path("out")).listen(&["shop/*"])).unwrap();
    assert_eq!(minion.returned(&["event.fire", "{door: 1}", "shop/open"]), json!(true));
    let event = runtime.block_on(async { tokio::time::timeout(PATIENCE, local.next()).await }).unwrap().unwrap();
    assert_eq!((event.tag.as_str(), event.data.get("door")), ("shop/open", Some(&1.into())));

    let mut events = Listener::new(&fleet, &["shop/*"]);
    minion.call(&["event.fire", "{tag: shop/passed, data: {door: 2}}", "fire_master"]).success();
    let (tag, data) = next(&mut events);
    assert_eq!((tag.as_str(), &data["data"]), ("shop/passed", &json!({"door": 2})));

    minion.call(&["event.send", "shop/loaded", "{door: 3}", "preload={floor: 4, id: db1}"]).success();
    let (_, data) = next(&mut events);
    assert_eq!([&data["data"]["door"], &data["floor"], &data["id"]], [&json!(3), &json!(4), &json!("web1")]);
    minion.call(&["event.send", "salt/auth", "preload={act: accept}"]).failure().mentioning("reserved");
    minion.call(&["state.single", "event.wait", "shop/later", "sfun=wait"]).success();
    assert_eq!(Host::new().call(&["--out=json", "event.fire", "{}", "shop/open"]).json()["local"], json!(false));
}

#[test]
fn the_example_repairs_a_file_however_it_is_changed() {
    let mut fleet =
        Fleet::with_master("auto_accept: True\nreactor: ['salt/beacon/*/repair/*': [salt://repair/react.sls]]");
    fleet.master.write("states/repair/init.sls", include_str!("../../states/repair/init.sls"));
    fleet.master.write("states/repair/react.sls", include_str!("../../states/repair/react.sls"));
    fleet.add_minion("web1", "grains: {demo_root: $ROOT/out}");
    fleet.wait_for(&["web1"]);
    fleet.returned(&["web1", "state.apply", "repair"]);
    let (minion, file) = (&fleet.minions["web1"], "out/etc/guarded.conf");
    let is_repaired = || {
        let text = std::fs::read_to_string(minion.path(file)).ok()?;
        (text == "allow_guests = no\n" && minion.returned(&["state.running"]) == json!([])).then_some(())
    };
    wait_for_watch(minion, file);
    eventually("the repair of an edit", is_repaired);
    minion.write("out/etc/draft", "allow_guests = yes");
    std::fs::rename(minion.path("out/etc/draft"), minion.path(file)).unwrap();
    eventually("the repair of a replacement", is_repaired);
    std::fs::remove_file(minion.path(file)).unwrap();
    eventually("the repair of a deletion", is_repaired);
}

#[test]
fn a_state_with_beacon_sets_one_at_the_end_that_no_requisite_takes_for_a_change() {
    let fleet = Fleet::start(&["web1"]);
    let (minion, mut events) = (&fleet.minions["web1"], Listener::new(&fleet, &["salt/beacon/*"]));
    minion.write("out/kept", "");
    let path = minion.path("out/kept").display().to_string();
    let states = format!(
        "
        kept: {{file.managed: [name: {path}, replace: False, beacon: True, beacon_data: {{interval: 0.1}}]}}
        after: {{test.succeed_with_changes: [beacon: True, onchanges: [file: {path}]]}}
        "
    );
    fleet.master.write("states/t.sls", &states);
    let applied = || crate::state_runs::digest(&minion.returned(&["state.apply", "t"]));
    assert_eq!(applied(), "kept:true after:true beacon_kept:true+");
    assert_eq!(applied(), "kept:true after:true beacon_kept:true");
    wait_for_watch(minion, "out/kept");
    assert_eq!(next(&mut events).0, format!("salt/beacon/web1/beacon_inotify_{path}/{path}"));
}
