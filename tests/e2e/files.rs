//! Whatever goes wrong, the old file stays whole and the state says why.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::process::Command;

use crate::support::{Host, Outcome};

fn host_with_old_file() -> Host {
    let host = Host::new();
    host.write("out/file", "old");
    host
}

fn single(host: &Host, function: &str, arguments: &[&str]) -> Outcome {
    host.call(&[&["state.single", function, "$ROOT/out/file"], arguments].concat())
}

#[track_caller]
fn assert_untouched(host: &Host) {
    assert_eq!(host.read("out/file"), "old\n");
    assert_eq!(fs::read_dir(host.path("out")).unwrap().count(), 1, "something was left beside the file");
}

#[test]
fn bad_arguments_leave_the_file() {
    let host = host_with_old_file();
    host.write("states/broken.j2", "fine\n{{ nothing.at_all }}").write("states/plain", "new");
    let wrong_hash = format!("source_hash=sha256={}", "0".repeat(64));
    let cases: [(&str, &[&str], &str); 12] = [
        ("file.managed", &["source=salt://none"], "salt://none"),
        ("file.managed", &["source=$ROOT/states/plain", &wrong_hash], "source_hash"),
        ("file.managed", &["contents=new", "user=nobody-at-all"], "'nobody-at-all' does not exist"),
        ("file.managed", &["contents=new", "mode=999"], "octal"),
        ("file.managed", &["contents_pillar=no:key"], "no:key"),
        ("file.managed", &["source=salt://broken.j2", "template=jinja"], "broken.j2"),
        ("file.managed", &["contents=new", "check_cmd=grep valid"], "check_cmd"),
        ("file.replace", &["pattern=(", "repl=new"], "regular expression"),
        ("file.blockreplace", &["marker_start=old", "content=new"], "no end"),
        ("file.line", &["mode=insert", "after=none", "content=new"], "no place"),
        ("file.directory", &[], "not a directory"),
        ("file.symlink", &["target=/"], "not a symbolic link"),
    ];
    for (function, arguments, cause) in cases {
        single(&host, function, arguments).failure().mentioning(cause);
        assert_untouched(&host);
    }
}

/// Copies a large source under a limit on the size of files. `trap` says what the kernel's signal then does.
fn copy_beyond_limit(host: &Host, trap: &str) -> std::process::Output {
    fs::write(host.path("large"), vec![b'x'; 4 << 20]).unwrap();
    let brine = host.command("call", &["state.single", "file.managed", "$ROOT/out/file", "source=$ROOT/large"]);
    let script = format!("ulimit -c 0; ulimit -f 2048; trap '{trap}' XFSZ; exec \"$@\"");
    let mut limited = Command::new("sh");
    limited.args(["-c", &script, "sh"]).arg(brine.get_program()).args(brine.get_args());
    limited.current_dir(host.root()).output().unwrap()
}

#[test]
fn a_write_that_fails_halfway_leaves_the_file() {
    let host = host_with_old_file();
    let output = copy_beyond_limit(&host, "");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains("File too large"), "{output:?}");
    assert_untouched(&host);
}

#[test]
fn a_process_that_is_killed_halfway_leaves_the_file() {
    let host = host_with_old_file();
    assert_eq!(copy_beyond_limit(&host, "-").status.code(), None);
    assert_eq!(host.read("out/file"), "old\n");
}

#[test]
fn a_link_in_a_shared_directory_is_followed_only_if_it_is_trusted() {
    let host = Host::new();
    host.write("victim", "old");
    fs::set_permissions(host.path("out"), fs::Permissions::from_mode(0o777)).unwrap();
    symlink(host.path("victim"), host.path("out/file")).unwrap();
    single(&host, "file.managed", &["contents=mine"]).success();
    assert_eq!(host.read("victim"), "mine\n");

    // Only root can give a link away.
    if lchown(host.path("out/file"), Some(12345), None).is_ok() {
        let mode = fs::metadata(host.path("victim")).unwrap().mode();
        let cases: [(&str, &[&str]); 4] = [
            ("file.managed", &["contents=theirs"]),
            ("file.managed", &["mode=666", "replace=False"]),
            ("file.append", &["text=theirs"]),
            ("file.replace", &["pattern=mine", "repl=theirs"]),
        ];
        for (function, arguments) in cases {
            single(&host, function, arguments).failure().mentioning("refusing to follow");
        }
        assert_eq!((host.read("victim").as_str(), fs::metadata(host.path("victim")).unwrap().mode()), ("mine\n", mode));
    }
}

#[test]
fn edits_keep_line_endings_and_foreign_bytes() {
    let host = Host::new();
    fs::write(host.path("out/file"), b"caf\xe9 = 1\r\nport = 1").unwrap();
    single(&host, "file.replace", &["pattern=port = 1", "repl=port = 2"]).success();
    single(&host, "file.line", &["mode=insert", "location=end", "content=next"]).success();
    single(&host, "file.append", &["text=last"]).success();
    assert_eq!(fs::read(host.path("out/file")).unwrap(), b"caf\xe9 = 1\r\nport = 2\r\nnext\r\nlast\r\n");
}

#[test]
fn a_forced_copy_or_move_never_destroys_its_source() {
    let host = Host::new();
    host.write("out/file/inner", "kept");
    for function in ["file.copy", "file.rename"] {
        host.write(
            "states/forced.sls",
            &format!("$ROOT/out/file: {{{function}: [source: $ROOT/out/file/inner, force: True]}}"),
        );
        host.call(&["state.apply", "forced"]).failure().mentioning("destroy");
        assert_eq!(host.read("out/file/inner"), "kept\n");
    }
}

#[test]
fn a_name_with_shell_characters_reaches_commands_as_a_name() {
    let host = Host::new();
    host.write("out/a b;touch x", "text");
    let found = host.returned(&["file.find", "$ROOT/out", "type=f", "exec=cat {}"]);
    assert!(found[0].as_str().unwrap().ends_with(":\ntext\n\n"), "{found}");
    host.write("out/options", "--help");
    assert_eq!(host.returned(&["file.grep", "$ROOT/out/options", "pattern=--help"])["stdout"], "--help");
}

#[test]
fn a_dry_run_counts_on_an_earlier_removal() {
    let host = Host::new();
    host.write("out/site/page", "same").write(
        "states/site.sls",
        "
        $ROOT/out/site: file.absent
        $ROOT/out/site/page: {file.managed: [contents: same, makedirs: True]}
        ",
    );
    let results = host.returned(&["state.apply", "site", "test=True"]);
    assert!(results.as_object().unwrap().values().all(|state| state["result"].is_null()), "{results}");
    assert_eq!(host.read("out/site/page"), "same\n");
}
