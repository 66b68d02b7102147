//! Configuration files, right and wrong.

use insta::assert_snapshot;

use crate::support::Host;

#[test]
fn a_wrong_value_is_shown_with_its_file_and_line() {
    let host = Host::new();
    host.write("etc/minion.d/port.conf", "# the port\nmaster_port: high");
    assert_snapshot!(host.call(&["test.ping"]), @r"
    exit 1
    -- stderr --
    error: wrong value for 'master_port': expected a whole number, found text
      at [ROOT]/etc/minion.d/port.conf:2
      > 2 | master_port: high
    ");
    host.write("etc/minion.d/port.conf", "grains:\n  a: 1\n b: 2");
    assert_snapshot!(host.run("minion", &[]), @r"
    exit 1
    -- stderr --
    error: invalid YAML: did not find expected key while parsing a block mapping
      at [ROOT]/etc/minion.d/port.conf:3
        1 | grains:
        2 |   a: 1
      > 3 |  b: 2
      hint: line this up with the entries it belongs to, and let nothing follow a closing quote or bracket
    ");
}

#[test]
fn keys_that_are_not_honoured_draw_a_warning_or_a_refusal() {
    let host = Host::new();
    host.write("etc/minion.d/old.conf", "zmq_monitor: True\nstate_verbos: False\nmy_own: 1");
    assert_snapshot!(host.call(&["config.get", "my_own"]), @r"
    exit 0
    local:
        1
    -- stderr --
    [WARNING ] [ROOT]/etc/minion.d/old.conf:1: brine ignores the configuration key 'zmq_monitor'
    [WARNING ] [ROOT]/etc/minion.d/old.conf:2: 'state_verbos' is not a configuration key; did you mean 'state_verbose'?
    ");
    host.write("etc/minion.d/old.conf", "sudo_user: deploy");
    assert_snapshot!(host.call(&["cmd.run", "touch $ROOT/out/ran"]), @r"
    exit 1
    -- stderr --
    error: brine cannot enforce 'sudo_user', and will not run with fewer restrictions than were configured
      at [ROOT]/etc/minion.d/old.conf:1
      > 1 | sudo_user: deploy
      hint: remove the key if you can do without the restriction
    ");
    assert!(!host.path("out/ran").exists());
}

#[test]
fn drop_ins_merge_with_each_other_and_replace_the_main_file() {
    let host = Host::new();
    host.configure("mine: {main: 1}");
    host.write("etc/minion.d/a.conf", "mine: {a: 1}").write("etc/minion.d/b.conf", "mine: {b: 1}");
    assert_eq!(host.returned(&["config.get", "mine"]), serde_json::json!({"a": 1, "b": 1}));
}
