//! Certificates, other sites' pages, and the number of connections.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use nix::sys::signal::Signal;

use super::http::request;
use super::{Site, free_port};
use crate::support::{Host, PATIENCE, Running, eventually};

#[test]
fn sighup_renews_the_certificate_unless_the_new_one_is_broken() {
    let (host, port) = (Host::new(), free_port());
    let openssl = |words: &str| {
        Running::start(
            Command::new("openssl").args(words.split(' ')).current_dir(host.root()).stdin(std::process::Stdio::null()),
        )
        .finish()
    };
    let issue = |name: &str| {
        let kind = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        openssl(&format!("req -x509 {kind} -keyout key -out cert -subj /CN={name}")).success();
    };
    let serves = |name: &str, version: &str| {
        let shown = openssl(&format!("s_client {version} -connect 127.0.0.1:{port}"));
        (shown.code == 0 && shown.stdout.contains(name)).then_some(())
    };
    issue("first.test");
    let block = format!("{{host: 127.0.0.1, port: {port}, ssl_crt: $ROOT/cert, ssl_key: $ROOT/key}}");
    host.write("etc/master", &format!("root_dir: $ROOT\nrest_cherrypy: {block}"));
    let api = Running::start(&mut host.command("api", &[]));
    eventually("the first certificate", || serves("first.test", "-tls1_3"));

    issue("second.test");
    api.signal(Signal::SIGHUP);
    eventually("the second certificate", || serves("second.test", "-tls1_2"));

    // Half-way through a renewal, the certificate does not fit the key.
    let old_key = host.read("key");
    issue("third.test");
    host.write("key", &old_key);
    api.signal(Signal::SIGHUP);
    eventually("the complaint", || api.stderr().contains("keeps its old certificate").then_some(()));
    assert!(serves("second.test", "-tls1_3").is_some());
}

#[test]
fn only_an_invited_page_may_read_answers_and_never_by_the_cookie() {
    let site = Site::start(&[], "cors_origin: ['https://gui.test']", "");
    let token = site.login("admin");
    let cookie = format!("session_id={token}");
    for (origin, allowed) in [("https://gui.test", Some("https://gui.test")), ("https://gui.test.other.test", None)] {
        let ask = |line, header| request(site.port, line, &[("Origin", origin), ("Host", "api"), header], "");
        let answers = [
            (ask("OPTIONS /keys", ("Access-Control-Request-Method", "GET")), 204),
            (ask("GET /keys", ("X-Auth-Token", &token)), 200),
            (ask("GET /keys", ("Cookie", &cookie)), 401),
        ];
        assert!(answers[0].0.header("Access-Control-Allow-Headers").unwrap().contains("X-Auth-Token"));
        for (answer, status) in answers {
            assert_eq!((answer.status, answer.header("Access-Control-Allow-Origin").as_deref()), (status, allowed));
            assert_eq!(answer.header("Access-Control-Allow-Credentials"), None);
        }
    }
}

#[test]
fn one_address_gets_half_of_the_connections_and_a_listener_that_leaves_frees_its_own() {
    let site = Site::start(&[], "max_connections: 4, request_timeout: 600", "");
    let token = site.login("bob");
    let listen = || {
        let mut socket = TcpStream::connect(("127.0.0.1", site.port)).ok()?;
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
            .write_all(format!("GET /events HTTP/1.1\r\nHost: api\r\nX-Auth-Token: {token}\r\n\r\n").as_bytes())
            .ok()?;
        let mut start = [0; 12];
        socket.read_exact(&mut start).ok().filter(|()| &start == b"HTTP/1.1 200").map(|()| socket)
    };
    let (first, _second) = (eventually("a place", listen), eventually("another place", listen));
    assert!(listen().is_none());
    drop(first);
    eventually("the place to be free", listen);
}
