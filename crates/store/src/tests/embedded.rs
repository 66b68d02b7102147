//! What only the embedded store has: files, and an index.

use std::fs;
use std::path::Path;

use super::*;

fn bytes_in(folder: &Path) -> u64 {
    fs::read_dir(folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn the_index_is_rebuilt_whether_it_is_missing_or_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let store = Embedded::open(folder.path()).unwrap();
    add_finished(&store, 1, 10);
    add_finished(&store, 2, 3 << 20);
    store.append(&[job(3)]).unwrap();
    drop(store);
    let index = folder.path().join("index");
    let harms: [&dyn Fn(); 3] =
        [&|| (), &|| fs::remove_dir_all(&index).unwrap(), &|| fs::write(index.join("conf"), [0xff; 100]).unwrap()];
    for harm in harms {
        harm();
        let store = Embedded::open(folder.path()).unwrap();
        assert_eq!(jids(&store), [jid(3), jid(2), jid(1)]);
        assert_eq!(store.open_jobs().unwrap(), [jid(3)]);
        assert_eq!(store.ended(jid(1)).unwrap(), [web1()]);
        assert_eq!(store.outcome(jid(2), &web1()).unwrap(), Some(outcome(3 << 20)));
    }
}

#[test]
fn a_torn_write_costs_only_what_was_torn() {
    for cut in [1, 9, 25, 60] {
        let folder = tempfile::tempdir().unwrap();
        let store = Embedded::open(folder.path()).unwrap();
        add_finished(&store, 1, 10);
        store.append(&[job(2)]).unwrap();
        drop(store);
        let segment = fs::File::options().write(true).open(folder.path().join("jobs/0000000001.log")).unwrap();
        segment.set_len(segment.metadata().unwrap().len() - cut).unwrap();

        add_finished(&Embedded::open(folder.path()).unwrap(), 3, 10);
        let store = Embedded::open(folder.path()).unwrap();
        assert_eq!(jids(&store), [jid(3), jid(1)]);
        assert_eq!(store.outcome(jid(1), &web1()).unwrap(), Some(outcome(10)));
    }
}

#[test]
fn size_drops_the_oldest_jobs_with_their_large_returns() {
    const LIMIT: u64 = 8 << 20;
    let folder = tempfile::tempdir().unwrap();
    let store = Embedded::open(folder.path()).unwrap();
    for number in 1..=20 {
        add_finished(&store, number, if number % 2 == 0 { 2 << 20 } else { 900 << 10 });
        store.prune(Retention { bytes: LIMIT, ..EVERYTHING }).unwrap();
    }
    assert!(bytes_in(&folder.path().join("jobs")) + bytes_in(&folder.path().join("large")) <= LIMIT);
    assert_eq!(jids(&store), [20, 19, 18, 17].map(jid));
    assert_eq!(store.outcome(jid(18), &web1()).unwrap(), Some(outcome(2 << 20)));
}

#[test]
fn an_index_that_has_failed_is_rebuilt_by_the_next_write_or_pruning() {
    let folder = tempfile::tempdir().unwrap();
    let store = Embedded::open(folder.path()).unwrap();
    add_finished(&store, 1, 10);
    store.break_index();
    assert!(store.job(jid(1)).is_err());
    add_finished(&store, 2, 10);
    assert_eq!(jids(&store), [jid(2), jid(1)]);
    store.break_index();
    store.prune(EVERYTHING).unwrap();
    assert_eq!(store.outcome(jid(2), &web1()).unwrap(), Some(outcome(10)));
}

#[test]
fn records_that_wait_for_the_index_are_found_at_once_and_after_a_stop() {
    let folder = tempfile::tempdir().unwrap();
    let store = Embedded::open(folder.path()).unwrap();
    (1..=300).for_each(|number| add_finished(&store, number, 10));
    assert_eq!(store.outcome(jid(300), &web1()).unwrap(), Some(outcome(10)));
    (301..=600).for_each(|number| add_finished(&store, number, 10));
    drop(store);
    let store = Embedded::open(folder.path()).unwrap();
    assert_eq!((jids(&store).len(), store.open_jobs().unwrap().len()), (600, 0));
}

#[test]
fn grains_move_out_of_an_earlier_index_and_damaged_ones_are_missed() {
    let folder = tempfile::tempdir().unwrap();
    let earlier = sled::open(folder.path().join("index")).unwrap();
    earlier.insert("gweb1", "old").unwrap();
    earlier.flush().unwrap();
    drop(earlier);
    // sled's own threads let go of it a little later.
    std::fs::File::open(folder.path().join("index/db")).unwrap().lock().unwrap();
    let store = Embedded::open(folder.path()).unwrap();
    assert_eq!(store.all_grains().unwrap(), [(web1(), b"old".to_vec())]);
    store.set_grains(&web1(), Some(b"new")).unwrap();
    drop(store);
    let store = Embedded::open(folder.path()).unwrap();
    assert_eq!(store.all_grains().unwrap(), [(web1(), b"new".to_vec())]);
    let file = folder.path().join("grains/web1");
    std::fs::write(&file, [std::fs::read(&file).unwrap(), vec![0]].concat()).unwrap();
    assert_eq!(store.all_grains().unwrap(), []);
}
