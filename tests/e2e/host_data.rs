//! Reading and changing grains and pillar from the command line, the `test` states, and `sys`.

use serde_json::json;

use crate::support::Host;

#[test]
fn a_grain_that_is_set_is_there_for_the_next_call_and_for_the_pillar() {
    let host = Host::new();
    host.write("pillar/top.sls", "base: {'G@site:roles:db': [db]}").write("pillar/db.sls", "port: 5432");
    assert_eq!(host.returned(&["pillar.ls"]), json!([]));
    host.returned(&["grains.set", "site:roles", "[web]"]);
    host.returned(&["grains.append", "site:roles", "db"]);
    assert_eq!(host.returned(&["grains.get", "site"]), json!({"roles": ["web", "db"]}));
    assert_eq!(host.returned(&["pillar.ls"]), json!(["port"]));
    host.returned(&["grains.delkey", "site", "force=True"]);
    assert_eq!(host.returned(&["grains.has_value", "site"]), json!(false));
}

#[test]
fn a_broken_grains_file_is_not_overwritten() {
    let host = Host::new();
    host.write("etc/grains", "roles: [web");
    host.call(&["grains.setval", "a", "1"]).failure().mentioning("grains");
    assert_eq!(host.read("etc/grains"), "roles: [web\n");
}

#[test]
fn pillar_is_masked_for_a_user_by_every_way_to_it() {
    let host = Host::new();
    host.write("pillar/top.sls", "base: {'*': [db]}").write("pillar/db.sls", "db: {password: hunter2}");
    for words in [&["pillar.items"][..], &["pillar.get", "db"], &["pillar.item", "db"], &["config.get", "db"]] {
        let shown = host.returned(words).to_string();
        assert!(shown.contains("password") && !shown.contains("hunter2"), "{words:?} gave {shown}");
    }
    assert_eq!(host.returned(&["pillar.get", "db:password", "unmask=True"]), json!("hunter2"));
}

#[test]
fn the_failing_test_states_fail_and_say_whether_they_changed() {
    let host = Host::new();
    for (state, has_changes) in [("test.fail_without_changes", false), ("test.fail_with_changes", true)] {
        let results = host.call(&["--out=json", "state.single", state, "name=x", "comment=why"]).failure().json();
        let result = results["local"].as_object().unwrap().values().next().unwrap();
        assert_eq!((&result["result"], &result["comment"]), (&json!(false), &json!("why")));
        assert_eq!(result["changes"] != json!({}), has_changes);
    }
}

#[test]
fn sys_describes_built_in_functions_and_the_trees_own() {
    let host = Host::new();
    host.write("states/_modules/own.py", "def greet():\n    \"\"\"Says hello.\"\"\"");
    host.returned(&["saltutil.sync_modules"]);
    assert_eq!(host.returned(&["sys.list_functions", "*.greet", "test.pin*"]), json!(["own.greet", "test.ping"]));
    assert_eq!(host.returned(&["sys.doc", "own.greet"]), json!({"own.greet": "Says hello."}));
    assert_eq!(host.returned(&["sys.argspec", "hosts.add_host"])["hosts.add_host"]["args"], json!(["ip", "alias"]));
}
