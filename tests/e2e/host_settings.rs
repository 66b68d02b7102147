//! The hosts file, mail aliases, the fstab and other settings: edits to files of the test's own, and refusals.

use serde_json::json;

use crate::support::Host;

fn host() -> Host {
    let host = Host::new();
    host.configure("hosts.file: $ROOT/out/hosts\naliases.file: $ROOT/out/aliases");
    host
}

#[test]
fn the_hosts_file_is_laid_out_as_salt_does_it() {
    let host = host();
    host.write("out/hosts", "# first\n192.0.2.1 a\n\n::1 b\n192.0.2.1 c # note");
    host.returned(&["hosts.add_host", "192.0.2.1", "d"]);
    host.returned(&["hosts.set_host", "192.0.2.2", "e f", "comment=new"]);
    host.returned(&["hosts.rm_host", "::1", "b"]);
    assert_eq!(host.read("out/hosts"), "# first\n192.0.2.1\t\ta c d\t\t# note\n192.0.2.2\t\te f\t\t# new\n");
}

#[test]
fn another_address_of_a_host_draws_a_warning() {
    let host = host();
    host.write("out/hosts", "192.0.2.1 app");
    host.call(&["state.single", "host.present", "name=app", "ip=192.0.2.2"]).success().mentioning("192.0.2.1");
    assert_eq!(host.returned(&["hosts.get_ip", "app"]), json!("192.0.2.1"));
}

#[test]
fn an_entry_in_the_fstab_is_updated_in_place_and_its_blanks_are_escaped() {
    let host = host();
    host.write("out/fstab", "# disks\n/dev/a /old ext4 defaults 0 2\n/dev/b  /kept  xfs  ro # as it is");
    let set = ["mount.set_fstab", "/my data", "/dev/a", "ext4", "opts=[ro,nodev]", "config=$ROOT/out/fstab"];
    assert_eq!(host.returned(&set), json!("change"));
    assert_eq!(host.returned(&set), json!("present"));
    let expected = "# disks\n/dev/a\t\t/my\\040data\text4\tro,nodev\t0 0\n/dev/b  /kept  xfs  ro # as it is\n";
    assert_eq!(host.read("out/fstab"), expected);
}

#[test]
fn text_that_would_become_another_line_or_field_is_refused() {
    let host = host();
    let calls: [&[&str]; 7] = [
        &["hosts.add_host", "192.0.2.1", "a\n192.0.2.9 b"],
        &["hosts.add_host", "not-an-address", "a"],
        &["hosts.set_host", "192.0.2.1", "a", "x\n192.0.2.9 b"],
        &["aliases.set_target", "root", "ann\nother: bob"],
        &["aliases.set_target", "a: b", "ann"],
        &["mount.set_fstab", "/srv", "", "ext4", "config=$ROOT/out/fstab"],
        &["mount.set_fstab", "/srv", "/dev/a", "ext4", "match_on=[]", "config=$ROOT/out/fstab"],
    ];
    for words in calls {
        host.call(words).failure();
    }
    assert_eq!(std::fs::read_dir(host.path("out")).unwrap().count(), 0);
}

#[test]
fn a_dry_run_fails_for_what_the_host_does_not_have() {
    let host = host();
    let cases: [(&[&str], &str); 6] = [
        (&["sysctl.present", "name=net.no_such_thing", "value=1", "config=$ROOT/out/sysctl.conf"], "no parameter"),
        (&["sysctl.present", "name=net/../x", "value=1", "config=$ROOT/out/sysctl.conf"], "not the name"),
        (&["timezone.system", "name=Mars/Olympus"], "no time zone"),
        (&["locale.system", "name=$(true)"], "not the name"),
        (&["alternatives.auto", "name=--all"], "not a valid"),
        (&["mount.mounted", "name=$ROOT/out/point", "device=x", "fstype=tmpfs", "config=$ROOT/out/fstab"], "mkmnt"),
    ];
    for (words, clue) in cases {
        host.call(&[&["state.single"], words, &["test=True"]].concat()).failure().mentioning(clue);
    }
}
