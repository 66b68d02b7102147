//! What brine leaves on a host, and what it trusts there.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Fleet, Host, Running, eventually};

fn is_closed_to_others(path: &Path) -> bool {
    path.metadata().unwrap().permissions().mode() & 0o077 == 0
}

#[test]
fn rule_12_secrets_stay_out_of_logs_and_open_files() {
    let mut fleet = Fleet::with_master("log_level: trace");
    let token = fleet.master.run("key", &["--gen-token"]).success().stdout.trim().to_owned();
    fleet.add_minion("web1", &format!("log_level: trace\nenrolment_token: {token}"));
    fleet.wait_for(&["web1"]);
    fleet.returned(&["web1", "test.arg", "shown", "password=swordfish"]);

    let (master, minion) = (&fleet.master, &fleet.minions["web1"]);
    let audit = master.read("var/log/brine/audit");
    let last: serde_json::Value = serde_json::from_str(audit.lines().last().unwrap()).unwrap();
    assert_eq!(last["calls"], json!([{"fun": "test.arg", "arg": ["shown"], "kwarg": ["password"]}]));
    assert_eq!(last["user"], brine_system::accounts::current_user_name());
    for log in [audit, master.read("var/log/brine/master"), minion.read("var/log/brine/minion")] {
        assert!(!log.contains(&token) && !log.contains("swordfish"));
    }
    for path in
        ["etc/brine/pki/master/brine/master.pem", "var/lib/brine/master", "var/log/brine/audit", "run/master_bus.ipc"]
    {
        assert!(is_closed_to_others(&master.path(path)), "{path}");
    }
    for path in ["etc/brine/pki/minion/brine/minion.pem", "var/lib/brine/minion", "run/minion.ipc"] {
        assert!(is_closed_to_others(&minion.path(path)), "{path}");
    }
}

#[test]
fn rule_13_a_certificate_is_checked_unless_told_otherwise() {
    let host = Host::new();
    let openssl = |words: &str| {
        let mut command = Command::new("openssl");
        command.args(words.split(' ')).current_dir(host.root());
        command
    };
    let made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=localhost";
    Running::start(&mut openssl(made)).finish().success();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let _server = Running::start(&mut openssl(&format!("s_server -quiet -www -key key -cert cert -accept {address}")));
    eventually("the server", || TcpStream::connect(address).ok());

    let url = format!("https://{address}/");
    let fetch = ["state.single", "file.managed", "$ROOT/out/page", &format!("source={url}"), "skip_verify=True"];
    host.call(&fetch).failure().mentioning("certificate");
    host.call(&["http.query", &url]).mentioning("certificate");
    assert!(!host.path("out/page").exists());
    assert_eq!(host.returned(&["http.query", &url, "verify_ssl=False", "status=True"])["status"], 200);
}

#[test]
fn rule_14_temporary_files_are_private_and_unpredictable() {
    let host = Host::new();
    host.write("states/where.sh", "#!/bin/sh\necho $(stat -c %a $0) $0");
    let run = || host.returned(&["cmd.script", "salt://where.sh"])["stdout"].as_str().unwrap().to_owned();
    let (first, second) = (run(), run());
    assert_ne!(first, second);
    let (mode, path) = first.split_once(' ').unwrap();
    assert!(mode.ends_with("00") && !Path::new(path).exists(), "{first}");
}

#[test]
fn rule_16_environments_share_nothing_in_a_cache() {
    let mut fleet = Fleet::with_master("auto_accept: True");
    fleet.stop("master", nix::sys::signal::Signal::SIGTERM);
    fleet.master.write("etc/master.d/roots.conf", "file_roots: {a: [$ROOT/one], a/b: [$ROOT/two]}");
    fleet.master.write("one/b/name", "one").write("one/name", "own").write("two/name", "two");
    fleet.launch("master");
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);
    for (environment, path, text) in
        [("a", "b/name", "one\n"), ("a/b", "name", "two\n"), ("a", "name", "own\n")].repeat(2)
    {
        let words = ["cp.get_file_str", &format!("salt://{path}"), &format!("saltenv={environment}")];
        assert_eq!(fleet.minions["web1"].returned(&words), text);
    }
}
