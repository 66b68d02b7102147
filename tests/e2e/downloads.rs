//! HTTP sources and queries, against a server on loopback.

use std::fs;

use brine_data::digest;

use crate::support::{Host, Outcome, Web};

fn manage(host: &Host, url: &str, arguments: &[&str]) -> Outcome {
    let source = format!("source={url}");
    host.call(&[&["state.single", "file.managed", "$ROOT/out/file", &source], arguments].concat())
}

fn hash_of(text: &str) -> String {
    format!("source_hash={}", digest::hex("sha256", text.as_bytes()).unwrap())
}

#[test]
fn a_file_with_the_right_hash_is_fetched_once() {
    let (host, web) = (Host::new(), Web::start());
    let url = web.answers("/moved", vec![Web::answer("302 Found", "Location: /app\r\n", b"")]);
    web.page("/app", "new");
    manage(&host, &url, &[&hash_of("new"), "test=True"]).success();
    assert!(web.take_requests().is_empty());
    manage(&host, &url, &[&hash_of("new")]).success();
    assert_eq!((host.read("out/file").as_str(), web.take_requests().len()), ("new", 2));
    manage(&host, &url, &[&hash_of("new")]).success();
    fs::remove_file(host.path("out/file")).unwrap();
    manage(&host, &url, &[&hash_of("new")]).success();
    assert_eq!((host.read("out/file").as_str(), web.take_requests().len()), ("new", 0));
}

#[test]
fn a_bad_download_leaves_the_old_file() {
    let (host, web) = (Host::new(), Web::start());
    host.write("out/file", "old");
    let mut cut_short = Web::answer("200 OK", "", b"all of the new contents");
    cut_short.truncate(cut_short.len() - 5);
    manage(&host, &web.page("/app", "forged"), &[&hash_of("new")]).failure().mentioning("but source_hash is");
    manage(&host, &web.url("/app"), &[]).failure().mentioning("no source_hash");
    manage(&host, &web.url("/none"), &["skip_verify=True"]).failure().mentioning("404");
    manage(&host, &web.answers("/short", vec![cut_short]), &["skip_verify=True"])
        .failure()
        .mentioning("cannot download");
    assert_eq!(host.read("out/file"), "old\n");
}

#[test]
fn a_copy_without_a_hash_is_used_only_while_the_server_confirms_it() {
    let (host, web) = (Host::new(), Web::start());
    let answers = [("200 OK", "one"), ("304 Not Modified", ""), ("200 OK", "two")];
    let url = web
        .answers("/app", answers.map(|(status, body)| Web::answer(status, "ETag: \"a\"\r\n", body.as_bytes())).into());
    for expected in ["one", "one", "two"] {
        manage(&host, &url, &["use_etag=True"]).success();
        assert_eq!(host.read("out/file"), expected);
    }
    let conditional: Vec<bool> =
        web.take_requests().iter().map(|request| request.contains("if-none-match: \"a\"")).collect();
    assert_eq!(conditional, [false, true, true]);
}

#[test]
fn a_login_in_the_address_is_sent_but_neither_shown_nor_passed_on() {
    let (host, web, other) = (Host::new(), Web::start(), Web::start());
    let redirect = Web::answer("302 Found", &format!("Location: {}\r\n", other.url("/none")), b"");
    let url = web.answers("/app", vec![redirect]).replace("//", "//me:hunter2@");
    let outcome = manage(&host, &url, &["skip_verify=True"]).failure().mentioning("404");
    assert!(!outcome.stdout.contains("hunter2") && !outcome.stderr.contains("hunter2"));
    assert!(web.take_requests()[0].contains("authorization: basic"));
    assert!(!other.take_requests()[0].contains("authorization"));
}

#[test]
fn a_query_sends_its_parameters_headers_and_form() {
    let (host, web) = (Host::new(), Web::start());
    let url = web.answers("/api", vec![Web::answer("200 OK", "content-type: application/json\r\n", b"{\"ok\": 1}")]);
    let arguments =
        ["method=POST", "params={q: a b}", "data={k: v&w}", "header_dict={X-Token: t}", "decode=True", "headers=True"];
    let answer = host.returned(&[&["http.query", &url], &arguments[..]].concat());
    assert_eq!((&answer["dict"]["ok"], &answer["headers"]["Content-Type"]), (&1.into(), &"application/json".into()));
    let request = &web.take_requests()[0];
    assert!(request.starts_with("post /api?q=a+b ") && request.contains("x-token: t") && request.ends_with("k=v%26w"));
}

#[test]
fn waiting_for_a_server_asks_again_but_a_dry_run_never_asks() {
    let (host, web) = (Host::new(), Web::start());
    let url =
        web.answers("/health", ["503 Busy", "503 Busy", "200 OK"].map(|status| Web::answer(status, "", b"")).into());
    let wait = ["state.single", "http.wait_for_successful_query", &url, "status=200", "request_interval=0"];
    host.call(&[&wait[..], &["test=True"]].concat()).success();
    assert!(web.take_requests().is_empty());
    host.call(&wait).success();
    assert_eq!(web.take_requests().len(), 3);
    host.call(&["state.single", "http.query", &web.url("/none"), "status=200"]).failure().mentioning("404");
}
