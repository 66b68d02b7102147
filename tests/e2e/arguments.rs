//! Salt's less common arguments and functions, against the real tools.

use std::fs;
use std::process::Command;

use brine_data::digest;
use serde_json::json;

use crate::support::{Host, Outcome, Web};

/// Runs a shell script in the host's folder and gives what it printed.
#[track_caller]
fn sh(host: &Host, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(host.root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// Makes the keys `one` and `two` in `keys/`, runs `script` with `gpg` set to use them, and gives their fingerprints.
fn sign(host: &Host, script: &str) -> [String; 2] {
    let printed = sh(
        host,
        &format!(
            "mkdir -m 700 keys; export GNUPGHOME=$PWD/keys; trap 'gpgconf --kill gpg-agent' EXIT
             for key in one two; do gpg -q --batch --passphrase '' --quick-gen-key $key ed25519; done
             {script}
             for key in one two; do gpg --with-colons -k =$key | awk -F: '/^fpr/ {{print $10}}'; done"
        ),
    );
    printed.lines().map(String::from).collect::<Vec<_>>().try_into().unwrap()
}

fn with_keys(host: &Host, state: &str, arguments: &[&str]) -> Outcome {
    host.call(&[&["state.single", state, "$ROOT/out/file", "gnupghome=$ROOT/keys"], arguments].concat())
}

#[test]
fn a_file_is_written_only_with_the_signatures_asked_for() {
    let host = Host::new();
    host.write("states/app", "new").write("states/forged", "evil").write("out/file", "old");
    let [one, two] = sign(&host, "gpg -u =one -b states/app; gpg -u =two --clearsign states/app");
    let manage = |arguments: &[&str]| with_keys(&host, "file.managed", arguments);
    let (app, detached) = ("source=salt://app", "signature=salt://app.sig");
    manage(&["source=salt://forged", detached]).failure().mentioning("does not fit");
    manage(&[app, "signature=True"]).failure().mentioning("no valid key");
    manage(&[app, detached, "keyring=$ROOT/keys/empty.kbx"]).failure().mentioning("no valid key");
    manage(&[app, detached, &format!("signed_by_any='{two}'")]).failure().mentioning("signed_by_any");
    manage(&[app, detached, &format!("signed_by_all=['{one}','{two}']")]).failure().mentioning(&two);
    assert_eq!(host.read("out/file"), "old\n");
    manage(&[app, detached, &format!("signed_by_any=['{one}','{two}']")]).success();
    assert_eq!(host.read("out/file"), "new\n");
    manage(&["source=salt://app.asc", "signature=True"]).success();
    assert_eq!(host.read("out/file"), host.read("states/app.asc"));
}

#[test]
fn an_archive_and_its_file_of_hashes_can_be_signed() {
    let (host, web) = (Host::new(), Web::start());
    host.write("top/inside", "real");
    sign(
        &host,
        "tar cf a.tar top; sha256sum a.tar >sums; gpg -u =one --clearsign sums; gpg -u =one -b sums; gpg -u =one -b a.tar",
    );
    let source = format!("source={}", web.page("/a.tar", fs::read(host.path("a.tar")).unwrap()));
    let extract = |arguments: &[&str]| with_keys(&host, "archive.extracted", &[&[&*source], arguments].concat());
    extract(&["source_hash=$ROOT/sums", "source_hash_sig=True"]).failure().mentioning("cannot verify");
    extract(&["source_hash=$ROOT/sums", "source_hash_sig=$ROOT/a.tar.sig"]).failure().mentioning("does not fit");
    extract(&["skip_verify=True", "signature=$ROOT/sums.sig"]).failure().mentioning("does not fit");
    assert!(!host.path("out/file").exists());
    extract(&["source_hash=$ROOT/sums", "source_hash_sig=$ROOT/sums.sig", "signature=$ROOT/a.tar.sig"]).success();
    assert_eq!(host.read("out/file/top/inside"), "real\n");

    // A line before the signed message does not count.
    host.write("padded", &format!("{}  a.tar\n{}", "0".repeat(64), host.read("sums.asc")));
    let words = ["a.tar", "", "$ROOT/padded", "source_hash_sig=True", "gnupghome=$ROOT/keys"];
    let sum = host.returned(&[&["file.get_source_sum"], &words[..]].concat());
    assert_eq!(sum["hsum"], digest::hex("sha256", &fs::read(host.path("a.tar")).unwrap()).unwrap());
}

#[test]
fn a_diff_can_overlook_order_and_check_a_download() {
    let (host, web) = (Host::new(), Web::start());
    host.write("a", "x\ny").write("b", "y\nx # why");
    let differs =
        |option: &str| host.returned(&["file.get_diff", "$ROOT/a", "$ROOT/b", "ignore_whitespace=True", option]);
    assert_eq!(differs("ignore_ordering=True")[0], true);
    assert_eq!(differs("ignore_comment_characters=['#']")[0], false);
    let hash = format!("source_hash_file2={}", "a".repeat(32));
    host.call(&["file.get_diff", "$ROOT/a", &web.page("/b", "b"), &hash]).failure().mentioning("but source_hash is");
}

#[test]
fn sed_edits_and_hashes_are_found_by_type() {
    let host = Host::new();
    host.write("conf", "path /a\nother /a");
    assert_eq!(host.returned(&["file.sed", "$ROOT/conf", "/a", "/b", "^path"])["retcode"], 0);
    assert_eq!([host.read("conf"), host.read("conf.bak")], ["path /b\nother /a\n", "path /a\nother /a\n"]);
    assert_eq!(host.returned(&["file.sed_contains", "$ROOT/conf", "/b", "^other"]), false);
    let (short, long) = ("a".repeat(32), "b".repeat(64));
    host.write("sums", &format!("{short} app\n{} other\n{long} app", "c".repeat(64)));
    let found = host.returned(&["file.extract_hash", "$ROOT/sums", "sha256", "/opt/app"]);
    assert_eq!(found, json!({"hash_type": "sha256", "hsum": long}));
}
