//! A right gives no more than it says, by whatever way.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{Site, local};
use crate::support::{Fleet, Gate};

#[test]
fn a_listener_without_the_right_to_all_events_hears_what_it_could_look_up() {
    let site = Site::start(&["web1"], "", "timeout: 60\ndb_password: hunter2");
    let admin = site.login("admin");
    let (mut of_jobs, mut of_keys) = (site.get("/events", &site.login("cat")), site.get("/events", &site.login("ann")));
    site.run(&admin, json!({"client": "runner", "fun": "config.get", "key": "db_password"}));
    site.post("/hook/deploy", &admin, json!({"secret": "hunter2"})).json();
    site.run(&admin, local("web1", "test.ping", json!([])));
    site.wheel(&admin, "key.gen_accept", json!({"id_": "web2"}));
    assert_eq!(of_jobs.event().unwrap().1["data"]["fun"], "test.ping");
    assert_eq!(of_keys.event().unwrap().1["tag"], "salt/key");

    let mut of_all = site.get("/events?tag=shop/*", &site.login("bob"));
    site.fire("shop/open");
    assert_eq!(of_all.event().unwrap().1["tag"], "shop/open");
    site.fleet.master.write("etc/master", &site.fleet.master.read("etc/master").replace("'@events', ", ""));
    site.fleet.daemon("master").signal(Signal::SIGHUP);
    assert_eq!(of_all.event(), None);
}

#[test]
fn the_right_to_jobs_only_reads() {
    let (site, gate) = (Site::start(&["web1"], "", "timeout: 60"), Gate::new());
    let (cat, jid) = (site.login("cat"), site.fleet.submit(&["web1", "cmd.run", &gate.command()]));
    gate.entered();
    let stop = json!({"client": "runner", "fun": "jobs.stop", "jid": jid, "kill": true});
    assert_eq!(site.post("/", &cat, stop.clone()).status, 401);
    let archive = site.fleet.master.path("out/archive");
    site.run(&cat, json!({"client": "runner", "fun": "jobs.export", "path": archive}));
    assert!(!archive.exists());
    assert_eq!(site.run(&site.login("admin"), stop), true);
    gate.left();
}

#[test]
fn a_named_argument_does_not_replace_one_that_a_rule_has_checked() {
    let site = Site::start(&["web1"], "", "timeout: 60");
    let touch = |name: &str| format!("touch {}", site.fleet.master.path(name).display());
    let mut command = local("web1", "cmd.run", json!([touch("out/allowed")]));
    command["kwarg"] = json!({"cmd": format!("true; {}", touch("out/other"))});
    site.run(&site.login("ann"), command);
    assert!(!site.fleet.master.path("out/other").exists());
}

#[test]
fn a_minion_cannot_pass_for_a_hook_where_there_is_an_api() {
    let fires = |fleet: &Fleet, more: &[&str]| {
        let words = [&["-t", "60", "web1", "event.send", "salt/netapi/hook/deploy"], more].concat();
        fleet.exec(&words).code == 0
    };
    let site = Site::start(&["web1"], "", "");
    let mut events = site.get("/events?tag=salt/netapi/*", &site.login("bob"));
    assert!(!fires(&site.fleet, &[]));
    fires(&site.fleet, &["preload={user: admin, post: {version: 6}}"]);
    site.post("/hook/real", &site.login("ann"), json!({})).json();
    assert_eq!(events.event().unwrap().1["tag"], "salt/netapi/hook/real");
    assert!(fires(&Fleet::start(&["web1"]), &[]));
}
