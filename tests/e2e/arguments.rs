//! Salt's less common arguments and functions, against the real tools.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::{Host, Web};

/// Runs a shell script in the host's folder and gives what it printed.
#[track_caller]
pub fn sh(host: &Host, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(host.root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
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
    // With `python_shell` where Salt has `env`.
    let declared = ["cmd.shell", "echo $A", "None", "None", "None", "None", "None", "True", "{A: b}"];
    assert_eq!(host.returned(&declared), "b");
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

#[test]
fn a_variable_for_the_minion_is_set_for_the_job_with_a_warning() {
    let host = Host::new();
    let sls = "A: {environ.setenv: [value: b, update_minion: True]}\n'test $A = b': cmd.run";
    host.write("states/env.sls", sls).call(&["state.apply", "env"]).success().mentioning("only for this job");
}

#[test]
fn a_state_of_the_tree_can_be_built_from_the_steps_of_file_managed() {
    let host = Host::new();
    host.write("states/conf", "{{ word }} {{ mode }}").write("states/own.sls", "$ROOT/conf: own.placed").write(
        "states/_states/own.py",
        "def placed(name):
    ret = {'name': name, 'changes': {'own': 1}, 'result': True, 'comment': ''}
    access = [None, None, '640', None]
    sfn, source_sum, fault = __salt__['file.get_managed'](
        name, 'jinja', 'salt://conf', '', None, *access, 'base', {'word': 'hi'}, None)
    assert not fault, fault
    return __salt__['file.manage_file'](name, sfn, ret, 'salt://conf', source_sum, *access, 'base', '')",
    );
    host.returned(&["saltutil.sync_all"]);
    host.call(&["state.apply", "own", "test=True"]).success().mentioning("would be created");
    assert!(!host.path("conf").exists());
    host.call(&["state.apply", "own"]).success().mentioning("New file").mentioning("own");
    assert_eq!(host.read("conf"), "hi 0640\n");
    assert_eq!(sh(&host, "stat -c %a conf; find . -path '*/rendered/*'"), "640");

    let words = ["file.check_perms", "$ROOT/states", "{}", "None", "None", "750"];
    let returned = host.returned(&words);
    assert_eq!((&returned[0]["changes"], &returned[1]["cmode"]), (&json!({"mode": "0750"}), &json!("0750")));
    assert_eq!(host.returned(&words)[0]["changes"], json!({}));

    let sum = format!("{{hsum: {}}}", "a".repeat(32));
    let words = ["file.manage_file", "$ROOT/conf", "", "{}", "$ROOT/states/conf", &sum];
    host.call(&words).mentioning("but source_hash is");
    assert_eq!(host.read("conf"), "hi 0640\n");
}

#[test]
fn pillar_data_of_a_call_can_be_encrypted() {
    let host = Host::new();
    host.configure("gpg_keydir: $ROOT/keys");
    let secret = sh(
        &host,
        "mkdir -m 700 keys; export GNUPGHOME=$PWD/keys
         gpg -q --batch --passphrase '' --quick-gen-key one future-default default
         printf word | gpg -q -ear one",
    );
    let pillar = format!("pillar={}", json!({ "word": secret }));
    let template = "{{ salt['pillar.items'](pillar=pillar, pillar_enc='gpg').word | length }}";
    host.write("states/t.sls", &format!("$ROOT/length: {{file.managed: [contents: '{template}']}}"));
    let run = host.call(&["state.apply", "t", &pillar]);
    sh(&host, "gpgconf --homedir keys --kill gpg-agent");
    run.success();
    assert_eq!(host.read("length"), "4\n");
}

#[test]
fn a_service_is_not_taken_for_disabled_below_a_root_that_is_missing() {
    let run = Host::new().call(&["state.single", "service.disabled", "ssh", "root=$ROOT/typo"]);
    run.failure().mentioning("is not a directory");
}
