//! What is hidden of `pillar_secrets` and of what GPG decrypts, and what is left alone.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Fleet, Host, Outcome};

const PILLAR: &str = r#"
    plain: {password: hush-plain}
    odd: {password: 'hush"b\c''dé<'}
    number: {password: 99887766}
"#;

fn host() -> Host {
    let host = Host::new();
    host.configure("pillar_secrets: ['*:password']");
    host.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", PILLAR);
    host
}

#[track_caller]
fn assert_hidden(shown: &str) {
    assert!(shown.contains("**********") && !shown.contains("hush") && !shown.contains("99887766"), "{shown}");
}

#[test]
fn quoted_secrets_and_numbers_are_hidden_in_a_run_but_reach_the_files() {
    let host = host();
    let states = r#"
        $ROOT/out/json: {file.serialize: [dataset_pillar: odd, serializer: json]}
        $ROOT/out/yaml: {file.serialize: [dataset_pillar: odd, serializer: yaml]}
        $ROOT/out/tojson: {file.managed: [contents: {{ pillar.odd | tojson | json }}]}
        shell: {cmd.run: [name: {{ ('printf %s ' ~ pillar.odd.password | quote) | json }}]}
        number: {module.run: [test.echo: [{{ pillar.number.password }}]]}
    "#;
    host.write("states/t.sls", states).write("out/json", "old").write("out/yaml", "old").write("out/tojson", "old");
    let run = host.call(&["-l", "debug", "state.apply", "t"]).success();
    assert_hidden(&(run.stdout + &run.stderr));
    assert!(host.read("out/json").contains(r#"hush\"b\\c'd"#));
}

#[test]
fn a_secret_is_hidden_where_an_excerpt_cuts_it_short() {
    let host = host();
    host.write("states/t.sls", "a: [{{ pillar.plain.password * 50 }}: : ]]\nb: [xxxx{{ pillar.plain.password * 50 }}");
    let run = host.call(&["state.apply", "t"]).failure();
    assert_hidden(&(run.stdout + &run.stderr));
}

#[test]
fn what_the_trees_python_logs_is_hidden() {
    let host = host();
    let module = "
        import logging

        def tell():
            logging.getLogger(__name__).error('logged %s', __pillar__['plain']['password'])
            print('printed', __pillar__['plain']['password'])
    ";
    host.write("states/_modules/mine_own.py", module).returned(&["saltutil.sync_all"]);
    let log = host.call(&["-l", "info", "mine_own.tell"]).success().stderr;
    assert!(log.contains("logged *") && log.contains("printed *"), "{log}");
    assert_hidden(&log);
}

/// A key in the host's `etc/gpgkeys`. Its agent is stopped when this is dropped.
struct Keyring(PathBuf);

impl Keyring {
    fn new(host: &Host) -> Keyring {
        let keyring = Keyring(host.path("etc/gpgkeys"));
        DirBuilder::new().mode(0o700).create(&keyring.0).unwrap();
        keyring.gpg(&["--passphrase", "", "--quick-generate-key", "pillar", "future-default"]);
        keyring
    }

    fn gpg(&self, words: &[&str]) -> String {
        Outcome::of(Command::new("gpg").arg("--homedir").arg(&self.0).arg("--batch").args(words)).success().stdout
    }
}

impl Drop for Keyring {
    fn drop(&mut self) {
        let _ = Command::new("gpgconf").arg("--homedir").arg(&self.0).args(["--kill", "all"]).status();
    }
}

#[test]
fn what_the_master_decrypts_reaches_the_file_but_not_the_output_or_the_job_store() {
    let fleet = Fleet::start(&["web1"]);
    let (master, keyring) = (&fleet.master, Keyring::new(&fleet.master));
    let plain = master.write("plain", "hush-gpg").path("plain");
    let message =
        keyring.gpg(&["--armor", "--recipient", "pillar", "--output", "-", "--encrypt", plain.to_str().unwrap()]);
    master.write("pillar/top.sls", "base: {'*': [p]}");
    master.write("pillar/p.sls", &format!("#!yaml|gpg\ntoken: {}", serde_json::json!(message)));
    master.write("states/t.sls", "$ROOT/out/token: {file.managed: [contents_pillar: token]}");

    // The second run has the pillar from the caches.
    for _ in 0..2 {
        master.write("out/token", "old");
        assert_hidden(&fleet.exec(&["web1", "state.apply", "t"]).success().stdout);
        assert_eq!(master.read("out/token"), "hush-gpg\n");
    }
    let jobs = fleet.runner(&["jobs.list_jobs", "search_function=state.apply"]);
    let jid = jobs.as_object().unwrap().keys().next().unwrap();
    assert_hidden(&fleet.runner(&["jobs.lookup_jid", jid]).to_string());
}
