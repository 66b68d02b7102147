//! The measurements. Each checks that what it timed gave the right result.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use brine_data::{Context, Map, Result, bail, msgpack};
use brine_system::daemon::steady_time;
use tokio::time::sleep;

use crate::daemon::{Daemon, Masters};
use crate::hive::Work;
use crate::minion::LARGE_FUNCTION;
use crate::recording::Recording;
use crate::report::{Figures, Growth, median};
use crate::site::Site;
use crate::swarm::{Swarm, until};
use crate::{Options, echo};

const ALL: &str = "sim-*";
/// The highstate is run on the first so many, which the glob matches.
const HIGHSTATE: (usize, &str) = (10_000, "sim-00*");
/// Longer than the time between two of the master's rounds of handing memory back.
const SETTLING: Duration = Duration::from_millis(5500);
const HANDSHAKES_WITH_SEVERAL: u16 = 64;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    Ping,
    Targeting,
    Highstate,
    Burst,
    Failover,
    Restart,
}

struct Fleet<'a> {
    options: &'a Options,
    size: usize,
    swarm: Swarm,
    _probe: Daemon,
    masters: Masters,
    site: &'a Site,
    /// The masters' memory before any simulated minion had connected.
    empty_kb: f64,
    release: u32,
    figures: Figures,
}

pub async fn at_size(options: &Options, brine: &Path, size: usize) -> Result<Figures> {
    let site = Site::create(brine, options.masters, size)?;
    all_parts(options, &site, size).await.inspect_err(|_| eprint!("{}", site.ends_of_logs()))
}

async fn all_parts(options: &Options, site: &Site, size: usize) -> Result<Figures> {
    let wanted = |part| options.only.is_empty() || options.only.contains(&part);
    let mut fleet = Fleet::connect(options, site, size).await?;
    if wanted(Part::Ping) {
        fleet.ping().await?;
    }
    if wanted(Part::Burst) {
        fleet.burst().await?;
    }
    if wanted(Part::Highstate) {
        fleet.highstate().await?;
    }
    if wanted(Part::Targeting) {
        fleet.targeting().await?;
    }
    if wanted(Part::Failover) && site.database.is_some() {
        fleet.failover().await?;
    }
    if wanted(Part::Restart) {
        fleet = fleet.restart().await?;
    }
    Ok(fleet.figures)
}

impl<'a> Fleet<'a> {
    async fn connect(options: &'a Options, site: &'a Site, size: usize) -> Result<Fleet<'a>> {
        eprintln!("{size} minions: connecting");
        let recording = msgpack::encode(&tokio::task::block_in_place(|| Recording::take(site))?)?;
        std::fs::write(site.path("recorded"), recording).context(|| "cannot keep the recording")?;
        site.make_keys()?;
        let most_handshakes = options.handshakes.or(site.database.is_some().then_some(HANDSHAKES_WITH_SEVERAL));
        let work =
            Work::Minions { accepted_keys: site.accepted_keys(), recording: site.path("recorded"), most_handshakes };
        let make_swarm = Swarm::start(size, options.per_process as usize, &site.addresses, &work);
        let mut figures = Figures::default();
        let (mut swarm, masters, probe, empty_kb);
        if site.database.is_some() {
            swarm = make_swarm.await?;
            figures.time("migrate the keys", site.migrate().await?, Growth::Linear);
            masters = site.start_masters().await?;
            (probe, empty_kb) = (site.start_probe().await?, masters.resident_kb()?);
        } else {
            masters = site.start_masters().await?;
            (probe, empty_kb) = (site.start_probe().await?, masters.resident_kb()?);
            swarm = make_swarm.await?;
        }
        let (started, cpu, database_cpu) = (Instant::now(), masters.cpu()?, site.database_cpu()?);
        swarm.release().await?;
        swarm.until_connected(size).await?;
        figures.time("connect: all are in", started.elapsed(), Growth::Linear);
        figures.time("connect: master CPU", masters.cpu()? - cpu, Growth::Linear);
        if site.database.is_some() {
            figures.time("connect: database CPU", site.database_cpu()?.saturating_sub(database_cpu), Growth::Linear);
            let most = site.shares().await?.into_iter().max().unwrap_or(0);
            figures.add("connect: most on one master", most as f64, Growth::None);
        }
        let mut fleet = Fleet { options, size, swarm, _probe: probe, masters, site, empty_kb, release: 1, figures };

        let (since, cpu) = (Instant::now(), fleet.masters.cpu()?);
        fleet.settle().await;
        let share = (fleet.masters.cpu()? - cpu).div_duration_f64(since.elapsed());
        fleet.note_memory("idle")?;
        fleet.figures.add("idle: master CPU (% of a core)", 100.0 * share, Growth::Linear);
        Ok(fleet)
    }

    async fn ping(&mut self) -> Result<()> {
        eprintln!("{} minions: ping", self.size);
        // The echo's one process could not hold as many connections as several masters do.
        let echo = if self.site.database.is_none() { Some(echo::rounds(self.options, self.size).await?) } else { None };
        let (mut printed, mut stored, mut cpu, mut database_cpu) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for _ in 0..self.options.runs {
            let before = self.site.database_cpu()?;
            let job = self.ping_all().await?;
            database_cpu.push(self.site.database_cpu()?.saturating_sub(before));
            printed.push(job.printed);
            stored.push(job.stored);
            cpu.push(job.cpu);
        }
        let stored = median(stored);
        self.figures.time("ping: printed", median(printed), Growth::Linear);
        self.figures.time("ping: printed and on disk", stored, Growth::Linear);
        self.figures.time("ping: master CPU", median(cpu), Growth::Linear);
        match echo.map(median) {
            Some(echo) => {
                self.figures.time("bare echo", echo, Growth::Linear);
                self.figures.add("ping / bare echo", stored.div_duration_f64(echo), Growth::None);
            }
            None => self.figures.time("ping: database CPU", median(database_cpu), Growth::Linear),
        }
        Ok(())
    }

    async fn burst(&mut self) -> Result<()> {
        eprintln!("{} minions: large returns", self.size);
        self.masters.forget_peak()?;
        let job = self.job(self.size, &["--out=quiet", ALL, LARGE_FUNCTION]).await?;
        self.figures.time("100 KB from each", job.stored, Growth::Linear);
        self.figures.add("100 KB from each: peak (MB)", self.masters.peak_kb()? / 1024.0, Growth::Linear);
        self.settle().await;
        self.note_memory("after 100 KB from each")
    }

    async fn highstate(&mut self) -> Result<()> {
        let (count, target) = (self.size.min(HIGHSTATE.0), HIGHSTATE.1);
        self.figures.add("highstate: minions", count as f64, Growth::None);
        self.masters.forget_peak()?;
        for (name, edited) in [("first", false), ("converged", false), ("shared pillar edited", true)] {
            eprintln!("{} minions: highstate, {name}", self.size);
            if edited {
                self.edit_shared_pillar()?;
            }
            let expected = format!("pillar={{expected: {}}}", self.release);
            let (site, arguments) = (self.site, [target, "state.apply", &expected]);
            let (job, delays) = meanwhile(site, self.job(count, &arguments)).await?;
            self.expect_printed("Total states run", count)?;
            self.figures.time(&format!("highstate, {name}"), job.stored, Growth::None);
            self.figures.time(&format!("highstate, {name}: master CPU"), job.cpu, Growth::None);
            if edited {
                self.figures.delays("meanwhile: an event on the bus", delays.events);
                self.figures.delays("meanwhile: ping of one minion", delays.pings);
            }
        }
        self.figures.add("highstate: peak (MB)", self.masters.peak_kb()? / 1024.0, Growth::None);
        Ok(())
    }

    async fn targeting(&mut self) -> Result<()> {
        eprintln!("{} minions: targeting", self.size);
        self.edit_shared_pillar()?;
        let by_release = format!("I@app:release:{} and I@app:role:db", self.release);
        for (name, expression) in [("grain", "G@role:db"), ("pillar", by_release.as_str())] {
            let mut times = Vec::new();
            for _ in 0..=self.options.runs.min(3) {
                times.push(self.site.exec(&["--preview-target", "-C", expression]).await?);
                self.expect_printed("sim-", self.size.div_ceil(10))?;
            }
            self.figures.time(&format!("{name} target, cold"), times.remove(0), Growth::Linear);
            self.figures.time(&format!("{name} target, warm"), median(times), Growth::Linear);
        }
        Ok(())
    }

    async fn restart(mut self) -> Result<Fleet<'a>> {
        eprintln!("{} minions: restart", self.size);
        self.masters.stop()?;
        self.swarm.until_connected(0).await?;
        let started = Instant::now();
        self.masters = self.site.start_masters().await?;
        let all_back = async { self.swarm.until_connected(self.size).await.map(|()| started.elapsed()) };
        let (all_back, delays) = meanwhile(self.site, all_back).await?;
        self.figures.time("restart: all are back", all_back, Growth::Linear);
        self.figures.time("restart: master CPU", self.masters.cpu()?, Growth::Linear);
        self.figures.add("restart: peak (MB)", self.masters.peak_kb()? / 1024.0, Growth::Linear);
        // The first has waited for the real minion to get back in.
        let (first, later) = delays.pings.split_at(1);
        self.figures.time("restart: first answer of one minion", first[0], Growth::None);
        self.figures.delays("restart: later pings of it", later.to_vec());
        self.ping_all().await?;
        Ok(self)
    }

    /// Kills the last master, which no command goes to.
    async fn failover(&mut self) -> Result<()> {
        const SPARE_DESCRIPTORS: usize = 1000;
        let most = brine_system::descriptors::most().unwrap_or(usize::MAX);
        if self.size.div_ceil(self.masters.0.len() - 1) + SPARE_DESCRIPTORS > most {
            eprintln!("{} minions: no failover, since the other masters may hold only {most} descriptors", self.size);
            return Ok(());
        }
        eprintln!("{} minions: failover", self.size);
        let (before, started) = (self.swarm.tally().await?.arrivals, Instant::now());
        drop(self.masters.0.pop());
        let mut arrivals = before;
        until("the minions to be with the other masters", async || {
            let tally = self.swarm.tally().await?;
            arrivals = tally.arrivals;
            // The hives may not have noticed the loss yet, so the masters that are left must agree.
            let agree =
                |shares: Vec<usize>| shares.len() == self.masters.0.len() && shares.iter().sum::<usize>() > self.size;
            Ok(tally.connected == self.size && agree(self.site.shares().await?))
        })
        .await?;
        self.figures.time("failover: all are back", started.elapsed(), Growth::Linear);
        self.figures.add("failover: minions that moved", (arrivals - before) as f64, Growth::None);
        let ping = self.ping_all().await?;
        self.figures.time("failover: then a ping", ping.printed, Growth::Linear);
        Ok(())
    }

    /// A ping is not acknowledged. Its returns are written before they are printed, so syncing the job store once
    /// more gives a time by which the last was on disk.
    async fn ping_all(&self) -> Result<Job> {
        let cpu = self.masters.cpu()?;
        let printed = self.site.exec(&[ALL, "test.ping"]).await?;
        let ended = Instant::now();
        self.site.sync_job_store()?;
        let job = Job { printed, stored: printed + ended.elapsed(), cpu: self.masters.cpu()? - cpu };
        self.expect_printed("True", self.size).map(|()| job)
    }

    /// Runs a command, and waits until the master has acknowledged `count` returns.
    async fn job(&mut self, count: usize, arguments: &[&str]) -> Result<Job> {
        let (mut tally, cpu) = (self.swarm.tally().await?, self.masters.cpu()?);
        let (wanted, started) = (tally.acknowledged + count, steady_time());
        let printed = self.site.exec(arguments).await?;
        until("every return to be acknowledged", async || {
            tally = self.swarm.tally().await?;
            Ok(tally.acknowledged >= wanted)
        })
        .await?;
        Ok(Job { printed, stored: printed.max(tally.last_acknowledged - started), cpu: self.masters.cpu()? - cpu })
    }

    fn expect_printed(&self, text: &str, count: usize) -> Result<()> {
        match self.site.printed()?.matches(text).count() {
            found if found == count => Ok(()),
            found => bail!("exec printed '{text}' {found} times, not {count}"),
        }
    }

    fn edit_shared_pillar(&mut self) -> Result<()> {
        self.release += 1;
        self.site.set_release(self.release)
    }

    async fn settle(&self) {
        sleep(if self.options.hasty { Duration::ZERO } else { SETTLING }).await;
    }

    fn note_memory(&mut self, when: &str) -> Result<()> {
        let resident = self.masters.resident_kb()?;
        let each = (resident - self.empty_kb) / self.size as f64;
        self.figures.add(&format!("{when}: master (MB)"), resident / 1024.0, Growth::Linear);
        self.figures.add(&format!("{when}: for each minion (KB)"), each, Growth::None);
        Ok(())
    }
}

struct Job {
    printed: Duration,
    /// Until the command has ended and the last return is known to be on disk.
    stored: Duration,
    cpu: Duration,
}

/// How long others had to wait. Each list has at least one entry.
#[derive(Default)]
struct Delays {
    /// From firing an event to a listener's having it.
    events: Vec<Duration>,
    /// The whole of `brine exec` for a ping of the real minion.
    pings: Vec<Duration>,
}

async fn meanwhile<T>(site: &Site, work: impl Future<Output = Result<T>>) -> Result<(T, Delays)> {
    const TAG: &str = "swarm/probe";
    const PAUSE: Duration = Duration::from_millis(100);
    let (done, client) = (Cell::new(false), site.client());
    let working = async {
        let result = work.await;
        done.set(true);
        result
    };
    let probing = async {
        let (mut delays, mut events) = (Delays::default(), client.listen(&[TAG]).await?);
        while delays.pings.is_empty() || !done.get() {
            let fired = Instant::now();
            client.fire(TAG, Map::new()).await?;
            events.next().await?;
            delays.events.push(fired.elapsed());
            delays.pings.push(site.ping_probe().await?);
            sleep(PAUSE).await;
        }
        Ok(delays)
    };
    tokio::try_join!(working, probing)
}

/// A real minion that has a master to itself, and nothing to do while the rest is measured.
pub struct IdleMinion {
    minion: Daemon,
    _master: Masters,
    _site: Site,
    since: Instant,
    cpu: Duration,
}

impl IdleMinion {
    pub async fn start(brine: &Path) -> Result<IdleMinion> {
        let site = Site::create(brine, 1, 0)?;
        let (master, minion) = (site.start_masters().await?, site.start_probe().await?);
        // A grain target waits for the grains that it gathers on connecting.
        site.exec(&["--preview-target", "-G", "id:*"]).await?;
        Ok(IdleMinion { cpu: minion.cpu()?, since: Instant::now(), minion, _master: master, _site: site })
    }

    pub fn finish(self) -> Result<Figures> {
        let (used, span, mut figures) = (self.minion.cpu()? - self.cpu, self.since.elapsed(), Figures::default());
        figures.add("a real idle minion: watched for (s)", span.as_secs_f64(), Growth::None);
        figures.add("a real idle minion: CPU (ms a minute)", 60_000.0 * used.div_duration_f64(span), Growth::None);
        Ok(figures)
    }
}
