//! The hives of one measurement, seen from outside.

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::{Duration, Instant};

use brine_data::{Context, Result, bail, error, msgpack};
use brine_wire::sockets::read_counted;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::hive::{self, Brief, Tally, Work};

const PATIENCE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(10);

/// The processes are killed when it is dropped.
pub struct Swarm(Vec<Member>);

struct Member {
    input: ChildStdin,
    output: ChildStdout,
    _process: Child,
}

impl Swarm {
    /// Returns once all keys are made. Minions wait for [`Swarm::release`].
    pub async fn start(size: usize, per_process: usize, addresses: &[SocketAddr], work: &Work) -> Result<Swarm> {
        let (processes, mut members) = (size.div_ceil(per_process), Vec::new());
        for index in 0..processes {
            let mut command = Command::new(brine_system::daemon::running_program());
            command.arg(hive::COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
            let mut process = command.spawn().context(|| "cannot start a hive")?;
            let pipes = process.stdin.take().zip(process.stdout.take());
            let (mut input, output) = pipes.ok_or_else(|| error!("a hive has no pipes"))?;
            let numbers = size * index / processes..size * (index + 1) / processes;
            let brief = Brief { numbers, addresses: addresses.to_vec(), work: work.clone() };
            input.write_all(&hive::counted(&msgpack::encode(&brief)?)).await.context(|| "a hive has gone")?;
            members.push(Member { input, output, _process: process });
        }
        let mut swarm = Swarm(members);
        swarm.tally().await?;
        Ok(swarm)
    }

    pub async fn release(&mut self) -> Result<()> {
        self.tell(hive::RELEASE).await.map(drop)
    }

    pub async fn tally(&mut self) -> Result<Tally> {
        self.tell(hive::POLL).await
    }

    async fn tell(&mut self, byte: u8) -> Result<Tally> {
        let mut sum = Tally::default();
        for Member { input, .. } in &mut self.0 {
            input.write_all(&[byte]).await.context(|| "a hive has gone")?;
        }
        for Member { output, .. } in &mut self.0 {
            let answer = read_counted(output, 1024).await?.ok_or_else(|| error!("a hive has gone"))?;
            let tally: Tally = msgpack::decode(&answer)?;
            sum.connected += tally.connected;
            sum.arrivals += tally.arrivals;
            sum.acknowledged += tally.acknowledged;
            sum.last_acknowledged = sum.last_acknowledged.max(tally.last_acknowledged);
        }
        Ok(sum)
    }

    pub async fn until_connected(&mut self, count: usize) -> Result<()> {
        let waited = until("minions to connect", async || Ok(self.tally().await?.connected == count)).await;
        let connected = self.tally().await?.connected;
        waited.map_err(|error| error.within(format_args!("{connected} are connected, not {count}")))
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !holds().await? {
        if started.elapsed() > PATIENCE {
            bail!("gave up waiting for {what}");
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}
