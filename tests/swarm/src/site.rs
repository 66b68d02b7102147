//! A master's folder, with its configuration and trees, and the commands that are run against it.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use brine_client::Client;
use brine_data::{Context, Map, Result, bail, map};
use tempfile::TempDir;
use tokio::process::Command;

use crate::daemon::Daemon;
use crate::swarm::until;

/// The one real minion. No target for the simulated ones matches it.
pub const PROBE: &str = "probe";

const GROUPS: [&str; 5] = ["base", "users", "web", "logs", "monitoring"];

const STATES: &str = "\
{%- set home = pillar['out'] ~ '/' ~ sls %}
{%- for n in range(5) %}
{{ home }}/{{ n }}/static:
  file.managed:
    - source: salt://{{ sls }}/static
    - makedirs: true
{{ home }}/{{ n }}/conf:
  file.managed:
    - source: salt://{{ sls }}/conf.j2
    - template: jinja
    - makedirs: true
{%- endfor %}
";
const TEMPLATE: &str = "host = {{ grains['id'] }}\nrelease = {{ pillar['app']['release'] }}\n";

const PILLAR_TOP: &str = "base:\n  '*': [common, app, host]\n  'role:db':\n    - match: grain\n    - db\n";
const APP_PILLAR: &str = "\
{%- import_yaml 'shared.yaml' as shared %}
app:
  release: {{ shared.release }}
  name: {{ grains['id'] }}
  role: {{ grains.get('role', 'none') }}
  settings:
{%- for key, value in shared.settings | dictsort %}
    {{ key }}: {{ value }}
{%- endfor %}
";
const HOST_PILLAR: &str = "include:\n  - hosts.{{ grains['id'] }}\n";

pub fn minion_id(number: usize) -> String {
    format!("sim-{number:06}")
}

pub fn secret_of(id: &str) -> String {
    format!("secret of {id}")
}

/// What sets one minion's grains apart. One in ten is a database.
pub fn own_grains(number: usize) -> Map {
    let (id, role) = (minion_id(number), if number.is_multiple_of(10) { "db" } else { "web" });
    map! { "id" => &id, "host" => &id, "nodename" => &id, "fqdn" => format!("{id}.example.com"), "role" => role }
}

pub struct Site {
    home: TempDir,
    brine: PathBuf,
    pub address: SocketAddr,
}

impl Site {
    pub fn create(brine: &Path, minions: usize) -> Result<Site> {
        let home = tempfile::Builder::new().prefix("swarm-").tempdir().context(|| "cannot make a folder")?;
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let site = Site { home, brine: brine.to_owned(), address: free.context(|| "cannot find a free port")? };
        site.write_configuration()?;
        site.write_states()?;
        site.write_pillar(minions)?;
        Ok(site)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub fn client(&self) -> Client {
        Client::new(self.path("master/sock"))
    }

    pub fn accepted_keys(&self) -> PathBuf {
        brine_wire::key_folder(&self.path("master/pki")).join("minions")
    }

    pub fn sync_job_store(&self) -> Result<()> {
        let sync = |entry: std::io::Result<fs::DirEntry>| File::open(entry?.path())?.sync_data();
        let segments = fs::read_dir(self.path("master/state/store/jobs"));
        segments.and_then(|mut segments| segments.try_for_each(sync)).context(|| "cannot sync the job store")
    }

    /// Edits the one file on which every minion's sealed pillar depends.
    pub fn set_release(&self, release: u32) -> Result<()> {
        let settings: String = (0..20).map(|number| format!("  key{number:02}: {}\n", number * 1000)).collect();
        self.write("pillar/shared.yaml", &format!("release: {release}\nsettings:\n{settings}"))
    }

    pub async fn start_master(&self) -> Result<Daemon> {
        let master = Daemon::start(&self.brine, "master", &self.path("master"))?;
        let client = self.client();
        until("the master to start", async || Ok(client.fire("swarm/ready", Map::new()).await.is_ok())).await?;
        Ok(master)
    }

    pub async fn start_probe(&self) -> Result<Daemon> {
        let probe = Daemon::start(&self.brine, "minion", &self.path(PROBE))?;
        until("the real minion to answer", async || Ok(self.ping_probe().await.is_ok())).await?;
        Ok(probe)
    }

    pub async fn ping_probe(&self) -> Result<Duration> {
        let started = Instant::now();
        let output = self.exec_command(&[PROBE, "test.ping"]).output().await.context(|| "cannot run exec")?;
        if !output.status.success() {
            bail!("the real minion did not answer: {}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(started.elapsed())
    }

    /// Runs `brine exec`, which must succeed, with its output going to a file. Gives the time that it took.
    pub async fn exec(&self, arguments: &[&str]) -> Result<Duration> {
        let printed = File::create(self.path("printed")).context(|| "cannot create a file")?;
        let started = Instant::now();
        let child = self.exec_command(arguments).stdout(printed).stderr(Stdio::piped()).spawn();
        let output = child.context(|| "cannot run exec")?.wait_with_output().await.context(|| "exec was lost")?;
        let took = started.elapsed();
        if !output.status.success() {
            let (printed, errors) = (self.printed()?, String::from_utf8_lossy(&output.stderr));
            bail!("exec {} failed: {errors}{printed:.600}", arguments.join(" "));
        }
        Ok(took)
    }

    /// The output of the last [`Site::exec`].
    pub fn printed(&self) -> Result<String> {
        fs::read_to_string(self.path("printed")).context(|| "cannot read what exec printed")
    }

    fn exec_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.brine);
        command.arg("exec").arg("-c").arg(self.path("master")).args(["-t", "300"]).args(arguments);
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    fn write_configuration(&self) -> Result<()> {
        let places = |name: &str| {
            let root = self.path(name).display().to_string();
            format!("root_dir: {root}\npki_dir: {root}/pki\nsock_dir: {root}/sock\ncachedir: {root}/cache\n")
                + &format!("state_dir: {root}/state\n")
        };
        let roots = |name: &str| format!("{{base: ['{}']}}", self.path(name).display());
        let (host, port) = (self.address.ip(), self.address.port());
        let trees = format!("file_roots: {}\npillar_roots: {}\n", roots("states"), roots("pillar"));
        let port_settings = format!("interface: {host}\nret_port: {port}\nauto_accept: true\n");
        self.write("master/master", &(places("master") + &trees + &port_settings))?;
        self.write("probe/minion", &format!("{}id: {PROBE}\nmaster: {host}\nmaster_port: {port}\n", places(PROBE)))
    }

    fn write_states(&self) -> Result<()> {
        self.write("states/top.sls", &format!("base:\n  '*': [{}]\n", GROUPS.join(", ")))?;
        for group in GROUPS {
            self.write(&format!("states/{group}/init.sls"), &format!("# {group}\n{STATES}"))?;
            self.write(&format!("states/{group}/conf.j2"), &format!("# {group}\n{TEMPLATE}"))?;
            self.write(&format!("states/{group}/static"), &format!("{group}\n").repeat(200))?;
        }
        Ok(())
    }

    fn write_pillar(&self, minions: usize) -> Result<()> {
        self.write("pillar/top.sls", PILLAR_TOP)?;
        self.write("pillar/common.sls", &format!("out: {}\n", self.path("out").display()))?;
        self.write("pillar/db.sls", "db:\n  port: 5432\n")?;
        self.write("pillar/app.sls", APP_PILLAR)?;
        self.write("pillar/host.sls", HOST_PILLAR)?;
        for id in (0..minions).map(minion_id).chain([PROBE.to_owned()]) {
            self.write(&format!("pillar/hosts/{id}.sls"), &format!("secret: {}\n", secret_of(&id)))?;
        }
        self.set_release(1)
    }

    fn write(&self, relative: &str, text: &str) -> Result<()> {
        let path = self.path(relative);
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        folder.and_then(|()| fs::write(&path, text)).context(|| format!("cannot write {}", path.display()))
    }
}
