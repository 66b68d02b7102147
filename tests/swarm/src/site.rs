//! The masters' folders, with their configuration and trees, and the commands that are run against the first.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use brine_client::Client;
use brine_data::{Args, Context, Map, Result, Value, bail, error, map};
use tempfile::TempDir;
use tokio::process::Command;

use crate::daemon::{Daemon, Masters};
use crate::database::Database;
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
    pub addresses: Vec<SocketAddr>,
    /// There is one if there are several masters.
    pub database: Option<Database>,
}

impl Site {
    pub fn create(brine: &Path, masters: u8, minions: usize) -> Result<Site> {
        let home = tempfile::Builder::new().prefix("swarm-").tempdir().context(|| "cannot make a folder")?;
        let database = (masters > 1).then(Database::start).transpose()?;
        let addresses = free_addresses(masters).context(|| "cannot find a free port")?;
        let site = Site { home, brine: brine.to_owned(), addresses, database };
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

    /// Gives the masters their key, and the folder for accepted ones.
    pub fn make_keys(&self) -> Result<()> {
        brine_wire::KeyPair::load_or_create(&brine_wire::key_folder(&self.path("master/pki")), "master")?;
        brine_system::private::create_dir(&self.accepted_keys())
    }

    /// Moves the first master's keys to the database, as an operator would.
    pub async fn migrate(&self) -> Result<Duration> {
        let (started, mut command) = (Instant::now(), Command::new(&self.brine));
        let output = command.arg("migrate").arg("-c").arg(self.path("master")).output().await;
        match output.context(|| "cannot run migrate")? {
            output if output.status.success() => Ok(started.elapsed()),
            output => bail!("migrate failed: {}", String::from_utf8_lossy(&output.stderr)),
        }
    }

    /// How many minions each master holds, the real one included.
    pub async fn shares(&self) -> Result<Vec<usize>> {
        let listed = self.client().run("manage.masters", Args::default()).await?.value;
        let share = |master: &Value| usize::try_from(master.get("minions")?.as_i64()?).ok();
        let shares = listed.get("masters").and_then(Value::as_list).and_then(|all| all.iter().map(share).collect());
        shares.ok_or_else(|| error!("manage.masters gave {listed}"))
    }

    pub fn database_cpu(&self) -> Result<Duration> {
        self.database.as_ref().map_or(Ok(Duration::ZERO), Database::cpu)
    }

    /// What the masters last had to say.
    pub fn ends_of_logs(&self) -> String {
        let end = |name: String| {
            let log = fs::read_to_string(self.path(&name).join("daemon.log")).unwrap_or_default();
            let lines: Vec<&str> = log.lines().collect();
            lines[lines.len().saturating_sub(10)..].iter().map(|line| format!("{name}: {line}\n")).collect::<String>()
        };
        self.masters().map(end).collect()
    }

    /// A database has committed a return before anyone is shown it.
    pub fn sync_job_store(&self) -> Result<()> {
        if self.database.is_some() {
            return Ok(());
        }
        let sync = |entry: std::io::Result<fs::DirEntry>| File::open(entry?.path())?.sync_data();
        let segments = fs::read_dir(self.path("master/state/store/jobs"));
        segments.and_then(|mut segments| segments.try_for_each(sync)).context(|| "cannot sync the job store")
    }

    /// Edits the one file on which every minion's sealed pillar depends.
    pub fn set_release(&self, release: u32) -> Result<()> {
        let settings: String = (0..20).map(|number| format!("  key{number:02}: {}\n", number * 1000)).collect();
        self.write("pillar/shared.yaml", &format!("release: {release}\nsettings:\n{settings}"))
    }

    pub async fn start_masters(&self) -> Result<Masters> {
        let start = |name: String| Daemon::start(&self.brine, "master", &self.path(&name));
        let masters = Masters(self.masters().map(start).collect::<Result<_>>()?);
        for client in self.masters().map(|name| Client::new(self.path(&name).join("sock"))) {
            until("a master to start", async || Ok(client.fire("swarm/ready", Map::new()).await.is_ok())).await?;
        }
        Ok(masters)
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
        let trees = format!("file_roots: {}\npillar_roots: {}\n", roots("states"), roots("pillar"));
        let store = self.database.as_ref().map_or("embedded", |database| &database.url);
        for (name, address) in self.masters().zip(&self.addresses) {
            let (host, port) = (address.ip(), address.port());
            let own = format!("interface: {host}\nret_port: {port}\nauto_accept: true\nstore: {store}\n");
            self.write(&format!("{name}/master"), &(places(&name) + &trees + &own))?;
        }
        let listed: Vec<String> = self.addresses.iter().map(SocketAddr::to_string).collect();
        self.write("probe/minion", &format!("{}id: {PROBE}\nmaster: [{}]\n", places(PROBE), listed.join(", ")))
    }

    /// The names of their folders.
    fn masters(&self) -> impl Iterator<Item = String> {
        (1..=self.addresses.len())
            .map(|number| if number == 1 { "master".to_owned() } else { format!("master{number}") })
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

fn free_addresses(count: u8) -> std::io::Result<Vec<SocketAddr>> {
    let held = (0..count).map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).collect::<std::io::Result<Vec<_>>>()?;
    held.iter().map(TcpListener::local_addr).collect()
}
