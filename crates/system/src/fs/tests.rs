use std::io::{self, Write};
use std::os::unix::fs::{lchown, symlink as link};
use std::path::Path;
use std::sync::Arc;

use rustix::fs::XattrFlags;

use super::*;
use crate::Permit;

const STRANGER: u32 = 54321;

fn permit() -> Permit {
    Permit::grant(Arc::default())
}

fn with_mode(mode: u32) -> Attributes {
    Attributes { mode: Some(mode), ..Attributes::default() }
}

fn text(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn mode(path: &Path) -> u32 {
    status(path, Links::Follow).unwrap().unwrap().mode
}

#[test]
fn a_replacement_keeps_mode_and_extended_attributes() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a");
    replace(&permit(), &path, b"old", with_mode(0o604)).unwrap();
    let labelled = rustix::fs::setxattr(&path, "user.note", b"kept", XattrFlags::empty()).is_ok();
    replace(&permit(), &path, b"new", Attributes::default()).unwrap();
    assert_eq!((text(&path), mode(&path)), ("new".into(), 0o604));
    if labelled {
        let mut value = [0; 4];
        rustix::fs::getxattr(&path, "user.note", &mut value).unwrap();
        assert_eq!(&value, b"kept");
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a");
    std::fs::write(&path, "old").unwrap();
    let failure = replace_with(&permit(), &path, Replacing::default(), |file| {
        file.write_all(b"half")?;
        assert_eq!(text(&path), "old");
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(failure.unwrap_err().message().contains("no storage space"));
    assert_eq!((text(&path), list(dir.path()).unwrap().len()), ("old".into(), 1));
}

#[test]
fn own_links_are_followed_unless_the_link_itself_is_meant() {
    let dir = tempfile::tempdir().unwrap();
    let (real, alias) = (dir.path().join("d/real"), dir.path().join("alias"));
    create_dirs(&permit(), &dir.path().join("d"), Attributes::default()).unwrap();
    link("d", dir.path().join("via")).unwrap();
    link("via/../via/real", &alias).unwrap();
    replace(&permit(), &alias, b"through", Attributes::default()).unwrap();
    assert_eq!(read_if_exists(&alias).unwrap().unwrap(), b"through");
    let over = Replacing { links: Links::Keep, ..Replacing::default() };
    replace_with(&permit(), &alias, over, |file| file.write_all(b"over")).unwrap();
    assert_eq!((text(&real), text(&alias)), ("through".into(), "over".into()));
}

#[test]
fn a_loop_of_links_and_a_device_are_errors() {
    let dir = tempfile::tempdir().unwrap();
    link("loop", dir.path().join("loop")).unwrap();
    assert!(replace(&permit(), &dir.path().join("loop"), b"", Attributes::default()).is_err());
    let pipe = dir.path().join("pipe");
    make_node(&permit(), &pipe, Node::Fifo, with_mode(0o640)).unwrap();
    let refusal = replace(&permit(), &pipe, b"", Attributes::default()).unwrap_err();
    assert!(refusal.message().contains("not a regular file"));
}

#[test]
fn another_users_link_only_leads_to_that_users_files() {
    let dir = tempfile::tempdir().unwrap();
    let (home, secret) = (dir.path().join("home"), dir.path().join("secret"));
    std::fs::create_dir(&home).unwrap();
    std::fs::write(&secret, "secret").unwrap();
    if lchown(&home, Some(STRANGER), None).is_err() {
        // Only root can give files away. tests/e2e/files.rs covers this too.
        return;
    }
    for (name, target) in [("file", "../secret"), ("dir", ".."), ("own", "mine")] {
        link(target, home.join(name)).unwrap();
        lchown(home.join(name), Some(STRANGER), None).unwrap();
    }
    for path in [home.join("file"), home.join("dir/secret")] {
        let refusal = replace(&permit(), &path, b"x", Attributes::default()).unwrap_err();
        assert!(refusal.message().contains("refusing to follow"), "{refusal}");
        assert!(read_if_exists(&path).is_err());
        assert!(set_attributes(&permit(), &path, with_mode(0o777), Links::Follow).is_err());
    }
    assert!(remove(&permit(), &home.join("dir/secret")).is_err());
    assert_eq!(text(&secret), "secret");
    replace(&permit(), &home.join("own"), b"fine", Attributes::default()).unwrap();
    assert_eq!(text(&home.join("mine")), "fine");
}

#[test]
fn hard_links_can_be_kept_together() {
    let dir = tempfile::tempdir().unwrap();
    let (one, other) = (dir.path().join("one"), dir.path().join("other"));
    std::fs::write(&one, "a longer text").unwrap();
    hard_link(&permit(), &one, &other).unwrap();
    let how = Replacing { keep_hard_links: true, ..Replacing::default() };
    replace_with(&permit(), &one, how, |file| file.write_all(b"short")).unwrap();
    assert_eq!(text(&other), "short");
}

#[test]
fn trees_are_copied_and_removed_without_following_their_links() {
    let dir = tempfile::tempdir().unwrap();
    let (tree, copy, outside) = (dir.path().join("tree"), dir.path().join("copy"), dir.path().join("outside"));
    create_dirs(&permit(), &tree.join("a/b"), with_mode(0o750)).unwrap();
    create_dirs(&permit(), &outside, Attributes::default()).unwrap();
    std::fs::write(outside.join("kept"), "").unwrap();
    link(&outside, tree.join("a/out")).unwrap();
    copy_tree(&permit(), &tree, &copy, &Status::attributes).unwrap();
    assert_eq!((mode(&copy.join("a")), read_link(&copy.join("a/out")).unwrap()), (0o750, outside.clone()));
    assert!(remove(&permit(), &tree).unwrap());
    assert!(!remove(&permit(), &tree).unwrap());
    assert!(outside.join("kept").exists());
}
