//! Records for tests to store.

mod embedded;
mod suite;

use std::sync::Arc;

use brine_data::Value;
use brine_wire::delivery::Terms;
use brine_wire::local::Target;

use super::*;

pub const EVERYTHING: Retention = Retention { age: None, bytes: u64::MAX };

pub fn jid(number: i64) -> Jid {
    Jid::from_micros(2 * number)
}

pub fn web1() -> MinionId {
    "web1".parse().unwrap()
}

pub fn job(number: i64) -> Record {
    Record::Job(Arc::new(StoredJob {
        jid: jid(number),
        user: "root".to_owned(),
        target: Target::glob("*"),
        calls: Vec::new(),
        minions: vec![web1()],
        missing: Vec::new(),
        published: 0,
        terms: Terms { ttl: Duration::ZERO, timeout: Duration::ZERO, batch: None },
        revision: None,
        schedule: None,
        secret: false,
    }))
}

pub fn outcome(size: usize) -> Outcome {
    Outcome::Returned(Value::from("x".repeat(size)).into())
}

pub fn add_finished(store: &dyn Store, number: i64, size: usize) {
    let (jid, outcome) = (jid(number), store.stage(msgpack::encode(&outcome(size)).unwrap().into()));
    store.append(&[job(number), Record::Ended { jid, minion: web1(), outcome }, Record::Closed { jid }]).unwrap();
}

pub fn jids(store: &dyn Store) -> Vec<Jid> {
    let mut jids = Vec::new();
    let mut note = |job: StoredJob| {
        jids.push(job.jid);
        ControlFlow::Continue(())
    };
    store.each_job(&mut note).unwrap();
    jids
}
