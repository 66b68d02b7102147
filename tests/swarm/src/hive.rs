//! A process that holds many simulated minions, or the far ends of the echo, on one thread. It reads its [`Brief`]
//! from standard input, answers each further byte there with its [`Tally`], and ends when that input does. Minions
//! connect once that byte has been [`RELEASE`].

use std::cell::Cell;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use brine_data::{Context, Result, Value, msgpack};
use brine_system::daemon::steady_time;
use brine_wire::{Connector, KeyPair, Outcome};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{LocalSet, spawn_local};

use crate::echo;
use crate::minion::{LARGE_RETURN, Minion, pack};
use crate::recording::{Highstate, Recording};
use crate::site::minion_id;

pub const COMMAND: &str = "hive";
pub const POLL: u8 = 0;
pub const RELEASE: u8 = 1;

#[derive(Serialize, Deserialize)]
pub struct Brief {
    pub numbers: Range<usize>,
    /// Of the masters, or of the echo's server.
    pub addresses: Vec<SocketAddr>,
    pub work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    Echo,
    /// Their public keys are put in the folder before they connect.
    Minions {
        accepted_keys: PathBuf,
        recording: PathBuf,
        most_handshakes: Option<u16>,
    },
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    /// Those that take jobs and whose grains the master has.
    pub connected: usize,
    /// How often one has come to count as connected.
    pub arrivals: usize,
    /// How many returns a master has said are on its disk, and when it last did, on the steady clock.
    pub acknowledged: usize,
    pub last_acknowledged: Duration,
}

/// What the minions of one process share.
pub struct Hive {
    pub brief: Brief,
    pub recording: Recording,
    /// One thread that takes turns at thousands of handshakes finishes none in time, which no real fleet suffers from.
    pub handshakes: Semaphore,
    pub large_outcome: Bytes,
    first_outcome: Bytes,
    converged_outcome: Bytes,
    tally: Rc<Cell<Tally>>,
}

impl Hive {
    pub fn count(&self, change: impl FnOnce(&mut Tally)) {
        let mut tally = self.tally.get();
        change(&mut tally);
        self.tally.set(tally);
    }

    pub fn acknowledged(&self) {
        self.count(|tally| (tally.acknowledged, tally.last_acknowledged) = (tally.acknowledged + 1, steady_time()));
    }

    pub fn highstate(&self, is_first: bool) -> (&Highstate, Bytes) {
        match is_first {
            true => (&self.recording.first, self.first_outcome.clone()),
            false => (&self.recording.converged, self.converged_outcome.clone()),
        }
    }
}

pub fn run() -> Result<()> {
    let brief: Brief = msgpack::decode(&read_counted().context(|| "cannot read the brief")?)?;
    let (polls, mut polled) = mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin().lock().bytes().map_while(Result::ok).try_for_each(|byte| polls.blocking_send(byte))
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    LocalSet::new().block_on(&runtime, async {
        let tally = Rc::new(Cell::new(Tally::default()));
        let mut waiting = populate(brief, &tally)?;
        while let Some(byte) = polled.recv().await {
            if byte == RELEASE {
                waiting.drain(..).for_each(|minion| drop(spawn_local(minion.stay_connected())));
            }
            let (bytes, mut out) = (msgpack::encode(&tally.get())?, std::io::stdout());
            out.write_all(&counted(&bytes)).and_then(|()| out.flush()).context(|| "cannot report")?;
        }
        Ok(())
    })
}

fn populate(brief: Brief, tally: &Rc<Cell<Tally>>) -> Result<Vec<Rc<Minion>>> {
    let Work::Minions { accepted_keys, recording, most_handshakes } = brief.work.clone() else {
        for (number, address) in brief.numbers.zip(brief.addresses.iter().cycle()) {
            spawn_local(echo::answer(number, *address));
        }
        return Ok(Vec::new());
    };
    let recording: Recording = msgpack::decode(&std::fs::read(recording).context(|| "cannot read the recording")?)?;
    let hive = Rc::new(Hive {
        large_outcome: pack(&Outcome::Returned(Value::from("x".repeat(LARGE_RETURN)).into())),
        first_outcome: pack(&Outcome::Returned(recording.first.returned.clone())),
        converged_outcome: pack(&Outcome::Returned(recording.converged.returned.clone())),
        handshakes: Semaphore::new(most_handshakes.map_or(Semaphore::MAX_PERMITS, usize::from)),
        tally: tally.clone(),
        brief,
        recording,
    });
    let make = |number| {
        let (id, keys) = (minion_id(number), KeyPair::generate()?);
        std::fs::write(accepted_keys.join(&id), keys.public().to_pem()).context(|| "cannot accept a key")?;
        Ok(Rc::new(Minion::new(number, id.parse()?, Connector::new(&keys)?, hive.clone())))
    };
    hive.brief.numbers.clone().map(make).collect()
}

/// Each host has an address of its own in 127.0.0.0/8, as a master limits the handshakes from any one.
pub async fn dial_from_own_address(number: usize, to: SocketAddr) -> Result<TcpStream> {
    let own = Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 0).to_bits() + number as u32);
    let dial = async {
        let socket = TcpSocket::new_v4()?;
        socket.bind((own, 0).into())?;
        socket.connect(to).await
    };
    dial.await.context(|| format!("cannot reach {to}"))
}

/// With its length in four bytes before it.
pub fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn read_counted() -> std::io::Result<Vec<u8>> {
    let mut length = [0; 4];
    std::io::stdin().read_exact(&mut length)?;
    let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
    std::io::stdin().read_exact(&mut bytes).map(|()| bytes)
}
