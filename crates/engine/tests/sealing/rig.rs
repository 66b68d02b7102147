//! A tree server and minions in one process, with a tap on the line between them.

use std::path::PathBuf;
use std::sync::Arc;

use brine_config::{Config, Flavor, Origin, Role};
use brine_data::{Args, Map, Result, Value, map, msgpack};
use brine_engine::{Call, Fleet, JobSpec, Return, Setting, TreeReply, TreeRequest, TreeServer, Uplink, execute};
use brine_pillar::Contents;
use parking_lot::Mutex;
use tempfile::TempDir;

pub const MINIONS: [&str; 3] = ["web1", "web2", "db1"];

pub struct Rig(TempDir);

pub struct Minion(Setting);

pub struct Line {
    pub minion: Minion,
    pub tap: Arc<Tap>,
}

pub struct Tap {
    master: Arc<TreeServer>,
    minion: &'static str,
    replies: Mutex<Vec<Result<TreeReply>>>,
}

struct NoFleet;

pub fn grains_of(minion: &str) -> Map {
    let (family, role) = if minion.starts_with("web") { ("Debian", "web") } else { ("RedHat", "db") };
    map! { "os_family" => family, "role" => role, "host" => minion, "rack" => format!("row: {}", minion.len()) }
}

impl Rig {
    pub fn holding(pillar: &[(String, String)]) -> Rig {
        let rig = Rig(tempfile::tempdir().unwrap());
        std::fs::create_dir(rig.path("states")).unwrap();
        pillar.iter().for_each(|(name, text)| rig.write(&format!("pillar/{name}"), text));
        rig
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn master(&self, settings: &str) -> Arc<TreeServer> {
        Arc::new(TreeServer::new(self.config(Role::Master, "master", settings), Arc::new(NoFleet)).unwrap())
    }

    pub fn masterless(&self, minion: &str, settings: &str) -> Minion {
        let config = self.config(Role::Minion, minion, settings);
        Minion(Setting { config, master: None, fleet: Arc::new(NoFleet), secret: None })
    }

    /// The minion is given none of the master's settings.
    pub fn connect(&self, minion: &'static str, master: &Arc<TreeServer>) -> Line {
        let tap = Arc::new(Tap { master: master.clone(), minion, replies: Mutex::default() });
        Line { minion: Minion(Setting { master: Some(tap.clone()), ..self.masterless(minion, "").0 }), tap }
    }

    fn config(&self, role: Role, id: &str, settings: &str) -> Arc<Config> {
        self.write(&format!("{id}/{}", role.name()), settings);
        let roots = |name| map! { "base" => vec![self.path(name)] };
        let overrides = map! {
            "id" => id,
            "root_dir" => self.path(id),
            "grains" => grains_of(id),
            "file_roots" => roots("states"),
            "pillar_roots" => roots("pillar"),
        };
        Arc::new(Config::load(Origin { role, flavor: Flavor::Brine, dir: self.path(id), overrides }).unwrap())
    }

    fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

impl Minion {
    pub fn run(&self, function: &str) -> Return {
        let call = Call { function: function.to_owned(), args: Args::default().with("unmask", true) };
        let job = JobSpec {
            jid: "1".to_owned(),
            calls: vec![call],
            target: "*".into(),
            target_type: "glob".to_owned(),
            user: "test".to_owned(),
            revision: None,
            schedule: None,
            secrecy: Default::default(),
        };
        execute(&job, &self.0)
    }

    #[track_caller]
    pub fn pillar(&self) -> Value {
        let returned = self.run("pillar.items");
        assert_eq!(returned.retcode, 0, "{}", returned.value);
        returned.value
    }
}

impl Tap {
    /// Every byte that the master has sent.
    pub fn heard(&self) -> String {
        String::from_utf8_lossy(&msgpack::encode(&*self.replies.lock()).unwrap()).into_owned()
    }

    pub fn delivered(&self) -> Vec<Contents> {
        let units = |reply: &Result<TreeReply>| match reply {
            Ok(TreeReply::Pillar(reply)) => Some(reply.delivery.clone().ok()??.assignment.units),
            _ => None,
        };
        self.replies.lock().iter().filter_map(units).flatten().map(|unit| unit.contents).collect()
    }
}

impl Uplink for Tap {
    fn ask(&self, request: TreeRequest) -> Result<TreeReply> {
        let served = self.master.serve(self.minion, &grains_of(self.minion), request);
        let reply: Result<TreeReply> = msgpack::decode(&msgpack::encode(&served.reply)?)?;
        self.replies.lock().push(reply.clone());
        reply
    }
}

impl Fleet for NoFleet {
    fn send_event(&self, _: &str, _: Value) -> Result<bool> {
        Ok(false)
    }

    fn state_finished(&self, _: &str, _: &Map) {}

    fn grains_changed(&self, _: &Map) -> Result<()> {
        Ok(())
    }
}
