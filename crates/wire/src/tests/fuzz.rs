//! Seeded mutations of real traffic, fed to every decoder in a process whose memory is capped. `BRINE_SEEDS` sets
//! the number of seeds.

use std::process::Command;

use brine_data::{Args, Map, Value, map, msgpack};
use brine_engine::{JobSpec, TreeReply, TreeRequest};
use bytes::Bytes;
use fastrand::Rng;

use crate::chunks::{Joiner, Splitter};
use crate::local::{Job, Request, Target};
use crate::message::{self, Enrol, Held, Question, ToMaster, ToMinion, Verdict};
use crate::time::Moment;
use crate::zmtp::{self, Decoder, Role};
use crate::{Jid, Outbox, Outcome, body};

const CAPPED: &str = "BRINE_MEMORY_IS_CAPPED";
const CAP_IN_KIB: usize = 128 << 10;
const LIMIT: usize = 100_000;

/// Claims of great length, in each of the formats.
const HOSTILE: [&[u8]; 9] = [
    b"\xdd\xff\xff\xff\xff",
    b"\xdf\xff\xff\xff\xff",
    b"\xdb\xff\xff\xff\xff",
    b"\xc6\x7f\xff\xff\xff",
    b"\xc9\xff\xff\xff\xff\x01",
    b"\x02\0\0\0\x02\0\0\0\0",
    b"\x06\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\x01\xff\xff",
    b"\xff\xff\xff\xff",
];

#[test]
fn decoders_neither_panic_nor_outgrow_a_memory_cap() {
    if std::env::var_os(CAPPED).is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut capped = Command::new("sh");
        capped.args(["-c", &format!(r#"ulimit -d {CAP_IN_KIB} && exec "$@""#), "sh"]);
        let output =
            capped.arg(std::env::current_exe().unwrap()).args(["--exact", &name]).env(CAPPED, "1").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
        return;
    }
    assert!(Vec::<u8>::new().try_reserve(CAP_IN_KIB << 11).is_err(), "the cap is not in force");
    let samples = samples();
    for seed in 0..std::env::var("BRINE_SEEDS").map_or(20_000, |count| count.parse().unwrap()) {
        let random = &mut Rng::with_seed(seed);
        let sample = random.choice(&samples).unwrap();
        let bytes = mutate(random, sample.clone());
        read_frames(random, &bytes);
        read_chunks(random, &bytes);
        read_messages(&bytes);
    }
}

#[test]
fn messages_survive_any_split_and_small_ones_overtake_large_ones() {
    for seed in 0..50 {
        let (random, outbox) = (&mut Rng::with_seed(seed), Outbox::with_bulk_lane(usize::MAX));
        let mut sent = vec![vec![0; LIMIT]];
        sent.extend((1..20).map(|number| vec![number; [1, 255, 32_768, 32_769, 65_536][random.usize(..5)]]));
        sent[1].truncate(10);
        sent.iter().for_each(|message| assert!(outbox.push(message.clone().into())));
        let mut received = read_chunks(random, &chunks_of(&outbox));
        assert_eq!(received[0], sent[1]);
        received.sort();
        assert_eq!(received, sent);
    }
}

fn chunks_of(outbox: &Outbox) -> Vec<u8> {
    let mut splitter = Splitter::default();
    std::iter::repeat_with(|| splitter.next(outbox)).take_while(|chunks| !chunks.is_empty()).flatten().collect()
}

fn samples() -> Vec<Vec<u8>> {
    let (jid, value) =
        (Jid::from_micros(2), Value::from(map! { "a" => vec![1.5], "b" => Value::Bytes(vec![1]), "c" => "é" }));
    let packets = [
        message::pack(
            &Enrol { protocol: 1, version: "1".into(), id: "web1".parse().unwrap(), token: None },
            Bytes::new(),
        ),
        message::pack(&ToMaster::Hello { held: vec![Held { jid, pid: 7 }] }, Bytes::new()),
        message::pack(&ToMaster::Ask { id: 1, question: Question::Event { tag: "a/b".into() } }, Bytes::from("body")),
        message::pack(&ToMinion::Job { jid, deadline: Moment(9), progress: true }, Bytes::new()),
        message::pack(&ToMinion::Answer { id: 1, error: Some(brine_data::error!("no")) }, Bytes::new()),
    ];
    let (outbox, mut frames) = (Outbox::with_bulk_lane(usize::MAX), Role::Dealer.opening());
    packets.iter().for_each(|packet| assert!(outbox.push(packet.clone())));
    for length in [3, 300] {
        zmtp::write_header(&mut frames, length, length == 3);
        frames.resize(frames.len() + length, 0);
    }
    let job = Job::new(Target::glob("*"), "test.arg", Args::positional([value.clone()]));
    let mut samples = vec![
        frames,
        chunks_of(&outbox),
        msgpack::encode(&Request::Publish { job, detach: false }).unwrap(),
        msgpack::encode(&Outcome::Returned(value.into())).unwrap(),
        msgpack::encode(&TreeRequest::Piece {
            environment: "base".into(),
            path: "a".into(),
            offset: 0,
            length: Some(9),
        })
        .unwrap(),
    ];
    samples.extend(packets.iter().map(|packet| [&packet.head[..], &packet.body].concat()));
    samples
}

fn mutate(random: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let end = (at + random.usize(..3)).min(bytes.len());
        let hostile = random.choice(HOSTILE).unwrap();
        let replacement = match random.usize(..20) {
            0 => hostile.repeat(1000),
            1 => vec![[0x91, 0x81][random.usize(..2)]; 10_000],
            2..8 => hostile.to_vec(),
            _ => (at..end).map(|_| random.u8(..)).collect(),
        };
        bytes.splice(at..end, replacement);
    }
    if random.usize(..10) == 0 {
        bytes.truncate(random.usize(..=bytes.len()));
    }
    bytes
}

fn read_frames(random: &mut Rng, bytes: &[u8]) {
    let (mut decoder, mut size) = (Decoder::new(Role::Router, LIMIT), 0);
    for mut input in bytes.chunks(random.usize(1..200)) {
        loop {
            match decoder.next(&mut input) {
                Ok(Some(piece)) => size = if piece.ends_frame { 0 } else { size + piece.bytes.len() },
                Ok(None) => break assert!(input.is_empty()),
                Err(_) => return,
            }
            assert!(size <= LIMIT);
        }
    }
}

fn read_chunks(random: &mut Rng, bytes: &[u8]) -> Vec<Bytes> {
    let (mut joiner, mut messages) = (Joiner::new(LIMIT), Vec::new());
    for mut input in bytes.chunks(random.usize(1..5000)) {
        while let Some(message) = joiner.next(&mut input).transpose() {
            let Ok(message) = message else { return messages };
            assert!(message.len() <= LIMIT);
            messages.push(message);
        }
    }
    messages
}

fn read_messages(bytes: &[u8]) {
    let message = Bytes::copy_from_slice(bytes);
    let _ = (message::unpack::<Enrol>(message.clone()), message::unpack::<Verdict>(message.clone()));
    let _ = (message::unpack::<ToMaster>(message.clone()), message::unpack::<ToMinion>(message));
    let _ = (body::decode::<Request>(bytes), body::decode::<Outcome>(bytes), body::decode::<(JobSpec, Outcome)>(bytes));
    let _ = (body::decode::<TreeRequest>(bytes), body::decode::<TreeReply>(bytes), body::decode::<Map>(bytes));
}
