//! `network`, `status`, `disk`, `ps`, `system`, `environ` and `sdb`.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Fleet, Host, Outcome};

/// Calls a function with `script` as the only program of each of these names that it can find first.
fn call_with_fakes(host: &Host, programs: &[&str], script: &str, words: &[&str]) -> Outcome {
    for program in programs {
        host.write(&format!("bin/{program}"), &format!("#!/bin/sh\n{script}"));
        fs::set_permissions(host.path(&format!("bin/{program}")), Permissions::from_mode(0o755)).unwrap();
    }
    Outcome::of(host.command("call", &[&["--out=json"], words].concat()).env("PATH", host.path("bin")))
}

#[test]
fn arithmetic_on_addresses() {
    let host = Host::new();
    let answers = [
        ("network.calc_net 10.1.2.3 255.255.0.0", json!("10.1.0.0/16")),
        ("network.calc_net 2001:db8::5/48", json!("2001:db8::/48")),
        (
            "network.convert_cidr 10.1.2.3/30",
            json!({"network": "10.1.2.0", "netmask": "255.255.255.252", "broadcast": "10.1.2.3"}),
        ),
        ("network.ip_in_subnet 10.1.2.3 10.0.0.0/8", json!(true)),
        ("network.ip_in_subnet ::1 10.0.0.0/8", json!(false)),
        ("network.ip_in_subnet 10.1.2.3 10.0.0.1/8", json!(false)),
        ("network.is_private 172.31.0.1", json!(true)),
        ("network.reverse_ip 192.0.2.1", json!("1.2.0.192.in-addr.arpa")),
        ("network.iphexval 10.0.0.255", json!("0A0000FF")),
        ("netaddress.list_cidr_ips 10.0.0.1/31", json!(["10.0.0.0", "10.0.0.1"])),
    ];
    for (line, expected) in answers {
        assert_eq!(host.returned(&line.split(' ').collect::<Vec<_>>()), expected, "{line}");
    }
    host.call(&["network.is_private", "web1"]).failure().mentioning("'web1' is not an IP address");
    host.call(&["netaddress.list_cidr_ips", "2001:db8::/64"]).failure().mentioning("too many");
}

#[test]
fn the_loopback_interface_and_a_listener_on_it() {
    let host = Host::new();
    assert_eq!(host.returned(&["network.interface_ip", "lo"]), "127.0.0.1");
    assert_eq!(host.returned(&["network.ip_addrs", "l?", "True", "127.0.0.0/24"]), json!(["127.0.0.1"]));
    assert_eq!(host.returned(&["network.ip_addrs", "cidr=127.0.0.0/8"]), json!([]));
    host.call(&["network.hw_addr", "lox"]).failure().mentioning("no interface 'lox'");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    assert_eq!(host.returned(&["network.connect", "127.0.0.1", &address.port().to_string()])["result"], true);
    let sockets = host.returned(&["network.netstat"]);
    let is_ours = |row: &&serde_json::Value| row["local-address"] == address.to_string() && row["state"] == "LISTEN";
    let ours = sockets.as_array().unwrap().iter().find(is_ours).unwrap();
    assert!(ours["program"].as_str().unwrap().starts_with(&format!("{}/", std::process::id())));
}

#[test]
fn records_come_from_dig() {
    let zone = r#"
        case "$*" in
          '+short @ns1 -q www -t A') printf 'alias.test.\n192.0.2.1\n' ;;
          *'-q a.test -t MX') echo '10 mail.test.' ;;
          *'-q mail.test. -t A') echo 192.0.2.25 ;;
          *'-q a.test -t TXT') printf '"other"\n"v=spf1 ip4:192.0.2.0/24 inc" "lude:b.test -all"\n' ;;
          *'-q b.test -t TXT') echo '"v=spf1 ~ip6:2001:db8::1 include:a.test"' ;;
        esac
    "#;
    let host = Host::new();
    let ask = |words: &[&str]| call_with_fakes(&host, &["dig"], zone, words).success().json()["local"].take();
    assert_eq!(ask(&["dnsutil.A", "www", "ns1"]), json!(["192.0.2.1"]));
    assert_eq!(ask(&["dig.MX", "a.test", "resolve=True"]), json!([["10", "192.0.2.25"]]));
    assert_eq!(ask(&["dig.SPF", "a.test"]), json!(["192.0.2.0/24", "2001:db8::1"]));
    call_with_fakes(&host, &["dig"], zone, &["dig.A", "host=-f"]).failure().mentioning("not a valid name");
}

#[test]
fn a_serial_number_only_grows() {
    let host = Host::new();
    host.write("etc/grains", "dnsserial_example: '9999010105'");
    assert_eq!(host.returned(&["dnsutil.serial", "example", "update=True"]), "9999010106");
    assert_eq!(host.returned(&["dnsutil.serial", "example"]), "9999010106");
}

#[test]
fn a_process_is_found_and_signalled() {
    let host = Host::new();
    let marker = host.path("marker").display().to_string();
    let mut child =
        Command::new("sh").args(["-c", "read line", &marker]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let pid = child.id();
    assert_eq!(host.returned(&["ps.pgrep", &marker, "full=True"]), json!([pid]));
    assert_eq!(host.returned(&["ps.pgrep", &marker]), json!(null));
    assert_eq!(host.returned(&["status.pid", &marker]), pid.to_string());
    assert_eq!(host.returned(&["ps.pkill", &marker, "full=True", "signal=0"]), json!({"killed": [pid]}));
    let known = host.returned(&["ps.proc_info", &pid.to_string(), "[name, ppid]"]);
    assert_eq!(known, json!({"name": "sh", "ppid": std::process::id()}));
    host.call(&["ps.kill_pid", "0", "signal=0"]).failure().mentioning("not a process id");
    let _input = child.stdin.take();
    assert_eq!(host.returned(&["ps.kill_pid", &pid.to_string()]), true);
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
fn the_kernels_figures_agree_with_each_other() {
    let host = Host::new();
    let kibibytes: u64 = host.returned(&["status.meminfo"])["MemTotal"]["value"].as_str().unwrap().parse().unwrap();
    assert_eq!(host.returned(&["ps.virtual_memory"])["total"], kibibytes * 1024);
    let blocks: u64 = host.returned(&["disk.usage"])["/"]["1K-blocks"].as_str().unwrap().parse().unwrap();
    assert_eq!(host.returned(&["status.diskusage", "/"])["/"]["total"].as_u64().unwrap().div_ceil(1024), blocks);
    assert_eq!(
        host.returned(&["ps.cpu_times", "True"]).as_array().unwrap().len(),
        host.returned(&["grains.get", "num_cpus"])
    );
    assert_eq!(host.returned(&["status.netdev"])["lo"]["iface"], "lo");
    assert_eq!(host.returned(&["status.time", "%%f %f"]).as_str().unwrap().len(), "%f 123456".len());
}

#[test]
fn the_host_is_stopped_by_its_own_programs() {
    let host = Host::new();
    let call = |words: &[&str]| {
        call_with_fakes(&host, &["shutdown", "halt", "poweroff", "init"], "echo \"${0##*/} $*\"", words)
    };
    // Nothing below may reach a real program, so first see that the fakes are what a job finds.
    assert_eq!(call(&["cmd.which", "shutdown"]).json()["local"], json!(host.path("bin/shutdown")));
    assert_eq!(call(&["system.reboot", "5"]).json()["local"], "shutdown -r 5");
    assert_eq!(call(&["system.shutdown"]).json()["local"], "shutdown -h now");
    assert_eq!(call(&["system.poweroff"]).json()["local"], "poweroff");
    call(&["system.reboot", "tomorrow"]).failure().mentioning("'at_time'");
}

#[test]
fn variables_reach_later_states_and_a_dry_run_sets_none() {
    let host = Host::new();
    let sls = "
        vars:
          environ.setenv: [value: {WORD: a b, HOME: false}, false_unsets: true]
        echo \"$WORD ${HOME-none}\" >$ROOT/out/seen:
          cmd.run: [onlyif: 'test -n \"$WORD\"']
    ";
    host.write("states/t.sls", sls);
    let dry_run = host.returned(&["state.apply", "t", "test=True"]);
    assert_eq!(dry_run.as_object().unwrap().values().filter(|state| state["result"].is_null()).count(), 1);
    host.returned(&["state.apply", "t"]);
    assert_eq!(host.read("out/seen"), "a b none\n");
}

#[test]
fn sdb_values_come_from_their_profile() {
    let host = Host::new();
    host.write("vault.yaml", "db: {password: one}");
    host.configure(
        "kept: {driver: yaml, files: [$ROOT/vault.yaml]}\nfar: {driver: consul}\nsecret: sdb://kept/db:password",
    );
    assert_eq!(host.returned(&["config.get", "secret"]), "one");
    assert_eq!(host.returned(&["sdb.get", "sdb://unknown/key"]), "sdb://unknown/key");
    host.call(&["sdb.get", "sdb://unknown/key", "strict=True"]).failure();
    host.call(&["sdb.get", "sdb://far/key"]).failure().mentioning("driver 'consul'");
}

#[test]
fn a_grain_cannot_name_one_of_the_masters_sdb_values() {
    let mut fleet = Fleet::with_master("auto_accept: True\nkept: {driver: yaml, files: [$ROOT/vault.yaml]}");
    fleet.master.write("vault.yaml", "shared: one\nprivate: two").write("pillar/top.sls", "base: {'*': [p]}");
    let pillar = "given: {{ salt['sdb.get']('sdb://kept/shared') }}\nsite: {{ salt['config.get']('site') }}";
    fleet.master.write("pillar/p.sls", pillar);
    fleet.add_minion("web1", "grains: {site: 'sdb://kept/private'}");
    fleet.wait_for(&["web1"]);
    let seen = fleet.returned(&["web1", "pillar.items", "unmask=True"]);
    assert_eq!(seen, json!({"web1": {"given": "one", "site": "sdb://kept/private"}}));
}
