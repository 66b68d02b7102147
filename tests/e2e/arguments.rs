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

fn repository() -> Host {
    let host = Host::new();
    sh(
        &host,
        "git init -q -b main repo; cd repo; git config user.name t; git config user.email t@example.org
         echo one >file; git add file; git commit -qm one; git tag v1; git checkout -qb side
         echo side >side; git add side; git commit -qm side; git checkout -q main; echo two >file; git commit -qam two",
    );
    host
}

#[test]
fn later_arguments_have_the_positions_that_salt_gives_them() {
    let host = repository();
    assert_eq!(host.returned(&["cmd.exec_code", "sh", "echo $1", "None", "[word]"]), "word");
    assert_eq!(host.returned(&["cmd.shell", "echo $A", "None", "None", "None", "None", "None", "{A: b}"]), "b");
    host.call(&["cmd.shell", "true", "/", "cwd=/"]).failure().mentioning("'cwd' is given twice");
    let (fetch, push) = ("https://example.org/a", "https://example.org/b");
    host.returned(&["git.remote_set", "$ROOT/repo", fetch, "up", "None", "None", "me", "1", push, "you", "2"]);
    let addresses = host.returned(&["git.remote_get", "$ROOT/repo", "up", "None", "None", "False", "True"]);
    assert_eq!(addresses, json!({"fetch": "https://me:1@example.org/a", "push": "https://you:2@example.org/b"}));
}

#[test]
fn git_compares_rebases_and_exports() {
    let host = repository();
    let git = |function: &str, words: &[&str]| host.returned(&[&[function, "$ROOT/repo"], words].concat());
    let first = git("git.revision", &["v1"]);
    assert_eq!(git("git.merge_base", &["main,side"]), first);
    assert_eq!(git("git.remote_refs", &["filter=v*"]), json!({"refs/tags/v1": first}));
    assert_eq!(git("git.ls_remote", &[".", "v1"]), json!({"refs/tags/v1": first}));
    assert!(git("git.merge_tree", &["main", "side"]).as_str().unwrap().contains("+side"));
    assert_eq!(git("git.merge_base", &["side,main", "is_ancestor=True"]), false);
    git("git.rebase", &["side"]);
    assert_eq!(git("git.merge_base", &["side,main", "is_ancestor=True"]), true);
    assert_eq!(git("git.symbolic_ref", &["HEAD"]), "refs/heads/main");
    git("git.archive", &["$ROOT/out/a.tar", "v1"]);
    assert_eq!(sh(&host, "tar xOf out/a.tar repo/file"), "one");
    fs::write(host.path("repo/file"), b"caf\xe9\n").unwrap();
    assert!(git("git.diff", &["output_encoding=latin-1"]).as_str().unwrap().ends_with("+café"));
    git("git.discard_local_changes", &[]);
    assert_eq!(host.read("repo/file"), "two\n");
}

#[test]
fn git_keeps_further_checkouts() {
    let host = repository();
    let git = |function: &str, words: &[&str]| host.returned(&[&[function, "$ROOT/repo"], words].concat());
    let [fix, old] = ["fix", "old"].map(|name| host.path(name).display().to_string());
    git("git.worktree_add", &[&fix]);
    git("git.worktree_add", &[&old, "v1", "detach=True"]);
    let listed = git("git.list_worktrees", &[]);
    assert_eq!((&listed[&fix]["branch"], &listed[&old]["tags"]), (&json!("fix"), &json!(["v1"])));
    host.call(&["git.worktree_rm", "$ROOT/repo"]).failure().mentioning("main working tree");
    host.returned(&["git.worktree_rm", &fix]);
    fs::remove_dir_all(&old).unwrap();
    assert_eq!(git("git.list_worktrees", &["stale=True"])[&old]["stale"], true);
    git("git.worktree_prune", &[]);
    assert_eq!(git("git.list_worktrees", &["all=True"]).as_object().unwrap().len(), 1);
}

#[test]
fn cookies_outlast_a_redirect_and_go_only_where_they_belong() {
    let (host, web) = (Host::new(), Web::start());
    let headers = "Location: home\r\nSet-Cookie: session=1\r\nSet-Cookie: tls=1; Secure\r\n\
                   Set-Cookie: kept=\"a\"; Expires=Fri, 01-Jan-2100 00:00:00 GMT\r\n\
                   Set-Cookie: other=1; Path=/other; Max-Age=1000\r\nSet-Cookie: far=1; Domain=example.org; Path=/x\r\n";
    let login = web.answers("/login", vec![Web::answer("302 Found", headers, b"")]);
    let home = web.page("/home", "welcome");
    let sent = |url: &str, options: &[&str]| {
        assert_eq!(host.returned(&[&["http.query", url], options].concat())["body"], "welcome");
        web.take_requests().pop().unwrap().lines().find_map(|line| line.strip_prefix("cookie: ").map(String::from))
    };
    for format in ["lwp", "mozilla"] {
        let options = ["cookies=True", &format!("cookie_jar=$ROOT/{format}"), &format!("cookie_format={format}")];
        assert_eq!(sent(&login, &options).unwrap(), "session=1; kept=\"a\"");
        assert_eq!(sent(&home, &options).unwrap(), "kept=\"a\"");
    }
    let read = "from http.cookiejar import *\nfor jar in LWPCookieJar('lwp'), MozillaCookieJar('mozilla'):\n  \
                jar.load(); print(*sorted(cookie.name for cookie in jar))";
    assert_eq!(sh(&host, &format!("python3 -c \"{read}\"")), "kept other\nkept other");
    sent(&login, &["persist_session=True"]);
    assert_eq!(sent(&home, &["persist_session=True"]).unwrap(), "session=1; kept=\"a\"");
    assert_eq!(sent(&home.replace("127.0.0.1", "localhost"), &["persist_session=True"]), None);
    assert_eq!(sent(&home, &[]), None);
}

#[test]
fn a_body_can_be_a_field_of_a_form() {
    let (host, web) = (Host::new(), Web::start());
    let query = ["http.query", &web.page("/up", ""), "method=POST", "data=text", "formdata=True"];
    host.call(&query).failure().mentioning("formdata_fieldname");
    host.returned(&[&query[..], &["formdata_fieldname=doc", "formdata_filename=a.txt"]].concat());
    let request = web.take_requests().remove(0);
    let boundary = request.split("multipart/form-data; boundary=").nth(1).unwrap().lines().next().unwrap();
    let field = "content-disposition: form-data; name=\"doc\"; filename=\"a.txt\"";
    assert!(request.ends_with(&format!("--{boundary}\r\n{field}\r\n\r\ntext\r\n--{boundary}--\r\n")), "{request}");
}

#[test]
fn a_path_is_rendered_with_the_pillar_of_another_environment() {
    let host = Host::new();
    host.write("etc/minion.d/pillar.conf", "pillar_roots: {base: [$ROOT/pillar], dev: [$ROOT/dev]}");
    host.write("dev/top.sls", "dev: {'*': [app]}").write("dev/app.sls", "which: second");
    host.write("pillar/top.sls", "base: {'*': [app]}").write("pillar/app.sls", "which: first");
    host.write("states/first", "1").write("states/second", "2");
    for (environment, expected) in [("pillarenv=base", "1\n"), ("pillarenv=dev", "2\n")] {
        host.returned(&["cp.get_file", "salt://{{pillar.which}}", "$ROOT/out/file", "template=jinja", environment]);
        assert_eq!(host.read("out/file"), expected);
    }
    let line = "echo {{pillar.which}} {{pillar.more}}";
    assert_eq!(host.returned(&["cmd.run", line, "template=jinja", "pillarenv=dev", "pillar={more: x}"]), "second x");
}

#[test]
fn a_hosts_file_gains_and_loses_names() {
    let host = Host::new();
    host.write("hosts", "# top\n10.0.0.1\tone  two # why\n10.0.0.2 gone");
    host.returned(&["dnsutil.hosts_append", "$ROOT/hosts", "10.0.0.1", "two,three"]);
    host.returned(&["dnsutil.hosts_remove", "$ROOT/hosts", "one,gone"]);
    assert_eq!(host.read("hosts"), "# top\n10.0.0.1 two # why\n10.0.0.1 three\n");
}

#[test]
fn a_wake_up_packet_repeats_the_address() {
    let (host, socket) = (Host::new(), std::net::UdpSocket::bind("127.0.0.1:0").unwrap());
    socket.set_read_timeout(Some(crate::support::PATIENCE)).unwrap();
    host.returned(&["network.wol", "0a-0b-0c-0d-0e-0f", "127.0.0.1", &socket.local_addr().unwrap().port().to_string()]);
    let mut packet = [0; 200];
    let length = socket.recv(&mut packet).unwrap();
    assert_eq!(packet[..length], [vec![0xff; 6], [10, 11, 12, 13, 14, 15].repeat(16)].concat());
}

#[test]
fn an_image_is_formatted_grown_and_wiped() {
    let host = Host::new();
    sh(&host, "truncate -s 4M image");
    assert_eq!(host.returned(&["disk.format", "$ROOT/image", "ext2", "force=True"]), true);
    sh(&host, "truncate -s 8M image");
    assert_eq!(host.returned(&["disk.resize2fs", "$ROOT/image"]), true);
    assert!(sh(&host, "/sbin/blkid -p image").contains("ext2"));
    assert_eq!(host.returned(&["disk.wipe", "$ROOT/image"]), true);
    assert_eq!(sh(&host, "/sbin/blkid -p image || true"), "");
}
