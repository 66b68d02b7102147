//! A master and three minions in a temporary folder, on loopback.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use brine_client::{Client, Events};
use brine_config::{Config, Flavor, Origin, Role};
use brine_data::{Context, Map, Result, bail, map, yaml};
use brine_system::daemon::{KILL, signal_tree};
use brine_system::portable::own_group;
use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static STATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../states");
static PILLAR: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../pillar");

/// Each minion's id and role.
pub const MINIONS: [(&str, &str); 3] = [("web1", "web"), ("web2", "web"), ("db1", "db")];
const PAUSE: Duration = Duration::from_millis(10);

/// Dropping it stops the daemons and deletes the folder.
pub struct Fleet {
    daemons: Vec<(&'static str, Child)>,
    pub program: PathBuf,
    pub port: u16,
    folder: TempDir,
}

impl Fleet {
    pub fn lay_out() -> Result<Fleet> {
        let folder =
            tempfile::Builder::new().prefix("brine-demo-").tempdir().context(|| "cannot make a temporary folder")?;
        for (name, tree) in [("states", &STATES), ("pillar", &PILLAR)] {
            let path = folder.path().join(name);
            fs::create_dir(&path)
                .and_then(|()| tree.extract(&path))
                .context(|| format!("cannot write {}", path.display()))?;
        }
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let port = free.context(|| "cannot find a free port on loopback")?.port();
        let program = std::env::current_exe().context(|| "cannot find this program")?;
        Ok(Fleet { daemons: Vec::new(), program, port, folder })
    }

    /// The folder of a daemon, which holds its configuration, or of a tree.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Returns once the master is listening, with its configuration and all its events from then on.
    pub async fn start_master(&mut self) -> Result<(Config, Events)> {
        let roots = |tree| map! { "base" => vec![self.path(tree)] };
        let settings = map! {
            "interface" => Ipv4Addr::LOCALHOST.to_string(),
            "ret_port" => self.port,
            "file_roots" => roots("states"),
            "pillar_roots" => roots("pillar"),
            "pillar_secrets" => vec!["postgres:password"],
            "state_output_profile" => false,
        };
        self.start("master", Role::Master, settings)?;
        let origin =
            Origin { role: Role::Master, flavor: Flavor::Brine, dir: self.path("master"), overrides: Map::new() };
        let config = Config::load(origin)?;
        loop {
            self.check_daemons()?;
            if let Ok(events) = Client::new(config.sock_dir()).listen(&["salt/*"]).await {
                return Ok((config, events));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub fn start_minions(&mut self) -> Result<()> {
        MINIONS.into_iter().try_for_each(|(id, role)| {
            let settings = map! {
                "id" => id,
                "master" => Ipv4Addr::LOCALHOST.to_string(),
                "master_port" => self.port,
                "acceptance_wait_time" => 1,
                "grains" => map! { "role" => role, "demo_root" => self.path(id).join("host") },
            };
            self.start(id, Role::Minion, settings)
        })
    }

    /// Fails, with its log, if a daemon has ended.
    pub fn check_daemons(&mut self) -> Result<()> {
        for (name, daemon) in &mut self.daemons {
            if let Ok(Some(status)) = daemon.try_wait() {
                let log = fs::read_to_string(self.folder.path().join(*name).join("stderr")).unwrap_or_default();
                bail!("{name} ended ({status}):\n{}", log.trim_end());
            }
        }
        Ok(())
    }

    fn start(&mut self, name: &'static str, role: Role, mut settings: Map) -> Result<()> {
        let home = self.path(name);
        // A socket's whole path may be only about a hundred bytes long.
        settings.extend([("root_dir", home.clone()), ("sock_dir", home.join("run"))]);
        let text = yaml::write(&settings.into(), yaml::Style::default())?;
        let spawn = || {
            fs::create_dir(&home)?;
            fs::write(home.join(role.name()), &text)?;
            let mut command = Command::new(&self.program);
            command.args([role.name(), "-c"]).arg(&home).stdin(Stdio::null()).stdout(Stdio::null());
            // In a group of its own, so that Ctrl-C reaches only the demo, which then ends everything.
            own_group(command.stderr(File::create(home.join("stderr"))?)).spawn()
        };
        let daemon = spawn().context(|| format!("cannot start {name}"))?;
        self.daemons.push((name, daemon));
        Ok(())
    }
}

/// Nothing of this fleet is kept, so it needs no orderly end. Jobs that still run would write to the folder again.
impl Drop for Fleet {
    fn drop(&mut self) {
        for (_, daemon) in self.daemons.iter_mut().rev() {
            if matches!(daemon.try_wait(), Ok(None)) {
                let _ = signal_tree(daemon.id(), KILL);
                let _ = daemon.kill().and_then(|()| daemon.wait());
            }
        }
    }
}
