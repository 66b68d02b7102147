//! Nothing in an archive lands outside its target.

use std::fs;
use std::io::Write;

use tar::EntryType;

use crate::support::{Host, Outcome, Web};

/// A name, a kind, and the contents or the target.
type Entry<'a> = (&'a str, EntryType, &'a str);

/// The names are written raw, because the library refuses bad ones.
fn tar_of(entries: &[Entry]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, kind, text) in entries {
        let mut header = tar::Header::new_gnu();
        let (contents, target) = if *kind == EntryType::Regular { (*text, "") } else { ("", *text) };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o755);
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn extract(host: &Host, source: &str, arguments: &[&str]) -> Outcome {
    let source = format!("source={source}");
    let call = ["state.single", "archive.extracted", "$ROOT/out/target", &source, "enforce_toplevel=False"];
    host.call(&[&call[..], arguments].concat())
}

#[test]
fn an_archive_that_leads_out_is_refused_before_anything_is_written() {
    let host = Host::new();
    host.write("out/victim", "old");
    let (victim, out) = (host.path("out/victim"), host.path("out"));
    let (victim, out) = (victim.to_str().unwrap(), out.to_str().unwrap());
    let escapes: [&[Entry]; 6] = [
        &[("../victim", EntryType::Regular, "new")],
        &[("app/../../victim", EntryType::Regular, "new")],
        &[(victim, EntryType::Regular, "new")],
        &[("door", EntryType::Symlink, out), ("door/victim", EntryType::Regular, "new")],
        &[("door", EntryType::Symlink, victim), ("door", EntryType::Regular, "new")],
        &[("door", EntryType::Link, "../victim"), ("door", EntryType::Regular, "new")],
    ];
    for entries in escapes {
        fs::write(host.path("bad.tar"), tar_of(&[&[("harmless", EntryType::Regular, "")], entries].concat())).unwrap();
        for options in ["options=None", "options=--warning=none"] {
            extract(&host, "$ROOT/bad.tar", &[options]).failure().mentioning("refusing the archive");
            assert_eq!(host.read("out/victim"), "old\n");
            assert!(!host.path("out/target").exists());
        }
    }
}

#[test]
fn a_link_from_an_earlier_archive_is_no_way_out() {
    let host = Host::new();
    fs::write(host.path("first.tar"), tar_of(&[("door", EntryType::Symlink, "..")])).unwrap();
    fs::write(host.path("second.tar"), tar_of(&[("door/victim", EntryType::Regular, "new")])).unwrap();
    extract(&host, "$ROOT/first.tar", &[]).success();
    extract(&host, "$ROOT/second.tar", &[]).failure().mentioning("outside the target");
    assert!(!host.path("out/victim").exists());
}

#[test]
fn a_zip_file_that_leads_out_is_refused() {
    let host = Host::new();
    let mut zip = zip::ZipWriter::new(fs::File::create(host.path("bad.zip")).unwrap());
    zip.start_file("../victim", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"new").unwrap();
    zip.finish().unwrap();
    extract(&host, "$ROOT/bad.zip", &[]).failure().mentioning("outside the target");
    host.call(&["archive.unzip", "$ROOT/bad.zip", "$ROOT/out/target"]).failure().mentioning("outside the target");
    assert_eq!(fs::read_dir(host.path("out")).unwrap().count(), 0);
}

#[test]
fn a_damaged_archive_removes_nothing() {
    let host = Host::new();
    host.write("out/target/app", "old");
    let whole = tar_of(&[("app", EntryType::Regular, &"new".repeat(1000))]);
    fs::write(host.path("short.tar"), &whole[..1500]).unwrap();
    extract(&host, "$ROOT/short.tar", &["clean=True", "overwrite=True"])
        .failure()
        .mentioning("cannot read the archive");
    assert_eq!(host.read("out/target/app"), "old\n");
}

#[test]
fn an_archive_that_is_in_place_is_not_fetched_again() {
    let (host, web) = (Host::new(), Web::start());
    let archive = tar_of(&[("app/run", EntryType::Regular, "run")]);
    let hash = format!("source_hash={}", brine_data::digest::hex("sha256", &archive).unwrap());
    let url = web.page("/app.tar", &archive);
    for (flag, requests) in [("test=True", 0), ("test=False", 1), ("test=False", 0)] {
        extract(&host, &url, &[&hash, "keep_source=False", flag]).success();
        assert_eq!(web.take_requests().len(), requests);
    }
    assert_eq!(host.read("out/target/app/run"), "run");
}
