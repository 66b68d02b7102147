//! GPG signatures of sources, against the real `gpg`.

use std::fs;

use brine_data::digest;

use crate::arguments::sh;
use crate::support::{Host, Outcome, Web};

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
fn an_expired_or_revoked_key_or_signature_does_not_count() {
    let host = Host::new();
    host.write("states/app", "new");
    sign(
        &host,
        "past='--faked-system-time 20200101T000000!'; sign='gpg -q --batch --faked-system-time 20200101T000100!'
         gpg -q --batch --passphrase '' $past --quick-gen-key brief ed25519 sign 1d
         gpg -q --batch --passphrase '' $past --quick-gen-key lasting ed25519 sign never
         $sign -u =brief -o expired-key -b states/app
         $sign -u =lasting --default-sig-expire 1d -o expired -b states/app
         $sign -u =lasting -o good -b states/app
         gpg -u =two -o revoked -b states/app
         two=$(gpg --with-colons -k =two | awk -F: '/^fpr/ {print $10}')
         sed 's/^:-/-/' keys/openpgp-revocs.d/$two.rev | gpg -q --import
         gpg -u =one -o inline -s states/app",
    );
    let manage =
        |name: &str| with_keys(&host, "file.managed", &["source=salt://app", &format!("signature=$ROOT/{name}")]);
    for name in ["expired-key", "expired", "revoked", "inline"] {
        manage(name).failure().mentioning("no valid key");
    }
    assert!(!host.path("out/file").exists());
    manage("good").success();
}

#[test]
fn what_only_surrounds_a_signed_message_is_refused() {
    let host = Host::new();
    host.write("top/inside", "real").write("out/other", "");
    sign(
        &host,
        "echo text | gpg -u =one --clearsign >signed; (echo evil; cat signed) >before; (cat signed; echo evil) >after
         sed 's/^-----END/evil -x\\n&/' signed >within; cat signed signed >twice
         tar cf real.tar top; gpg -u =one -s real.tar
         cp before top/inside; tar cf evil.tar top",
    );
    for name in ["before", "after", "within", "twice"] {
        let source = format!("source=$ROOT/{name}");
        with_keys(&host, "file.managed", &[&source, "signature=True"]).failure().mentioning("cannot verify");
    }
    let extract = |source| with_keys(&host, "archive.extracted", &[source, "signature=True", "archive_format=tar"]);
    extract("source=$ROOT/evil.tar").failure().mentioning("outside the signed message");
    assert!(!host.path("out/file").exists());
    extract("source=$ROOT/real.tar.gpg").success();
    assert_eq!(host.read("out/file/top/inside"), "real\n");
}

#[test]
fn no_other_key_counts_beside_a_named_keyring() {
    let host = Host::new();
    host.write("states/app", "new").write("out/other", "");
    sign(
        &host,
        "gpg -u =one -b states/app; gpg --export =one >keys/one.gpg; gpg --export =two >keys/two.gpg
         echo 'keyring pubring.kbx' >keys/gpg.conf",
    );
    let manage =
        |keyring| with_keys(&host, "file.managed", &["source=salt://app", "signature=salt://app.sig", keyring]);
    manage("keyring=$ROOT/keys/two.gpg").failure().mentioning("no valid key");
    manage("keyring=one.gpg").success();
}

#[test]
fn a_check_that_cannot_happen_is_not_passed_over_in_silence() {
    let host = Host::new();
    host.write("app", "new").write("out/other", "");
    let manage = |argument| with_keys(&host, "file.managed", &["source=$ROOT/app", argument]);
    manage("signed_by_any=ABCD").failure().mentioning("need 'signature'");
    manage("source_hash_sig=True").success().mentioning("source_hash_sig is not checked");
}

#[test]
fn a_download_without_its_signature_leaves_the_cache() {
    let (host, web) = (Host::new(), Web::start());
    host.write("app", "new");
    sign(&host, "gpg -u =one -b app");
    let (good, forged) = (web.page("/good", host.read("app")), web.page("/forged", "evil"));
    let cache = |url: &str| {
        let arguments = ["skip_verify=True", "signature=$ROOT/app.sig", "gnupghome=$ROOT/keys"];
        host.call(&[&["state.single", "file.cached", url], &arguments[..]].concat())
    };
    cache(&forged).failure().mentioning("does not fit");
    assert_eq!(host.returned(&["cp.is_cached", &forged]), "");
    cache(&good).success().mentioning("hash");
    assert_ne!(host.returned(&["cp.is_cached", &good]), "");
}
