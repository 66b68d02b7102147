//! A PostgreSQL server of a test's own.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Fleet, Outcome};

pub struct Database {
    folder: TempDir,
    pub url: String,
}

impl Database {
    pub fn new() -> Database {
        let mut database = Database { folder: tempfile::tempdir().unwrap(), url: String::new() };
        database.url = database.tool("start").success().stdout.trim().to_owned();
        database
    }

    /// A running master that accepts every key, with these minions connected.
    pub fn master(&self, ids: &[&str], config: &str) -> Fleet {
        let mut fleet = Fleet::with_master(&format!("store: {}\nauto_accept: True\n{config}", self.url));
        ids.iter().for_each(|id| fleet.add_minion(id, ""));
        fleet.wait_for(ids);
        fleet
    }

    pub fn crash(&self) {
        self.tool("kill").success();
    }

    pub fn start_again(&self) {
        self.tool("start").success();
    }

    pub fn sql(&self, statement: &str) -> String {
        Outcome::of(Command::new("psql").args(["-XAtc", statement, &self.url])).success().stdout.trim().to_owned()
    }

    /// All that a backup would hold. Binary values are in hex.
    pub fn dump(&self) -> String {
        let words = ["--schema=brine", "--no-unlogged-table-data", &self.url];
        Outcome::of(Command::new("pg_dump").args(words)).success().stdout
    }

    /// Has the user `fleet` log in with a password, and only over TLS. Gives the server's certificate.
    pub fn secure(&self, password: &str) -> PathBuf {
        let data = self.folder.path().join("data");
        self.sql(&format!("CREATE USER fleet PASSWORD '{password}'; GRANT CREATE ON DATABASE postgres TO fleet"));
        self.sql("ALTER SYSTEM SET ssl = on");
        make_certificate(&data);
        let key = data.join("server.key");
        chown(&key, Some(data.metadata().unwrap().uid()), None).unwrap();
        std::fs::set_permissions(&key, PermissionsExt::from_mode(0o600)).unwrap();
        std::fs::write(data.join("pg_hba.conf"), "hostssl all fleet all scram-sha-256\nhost all brine all trust\n")
            .unwrap();
        self.tool("stop").success();
        self.start_again();
        data.join("server.crt")
    }

    fn tool(&self, verb: &str) -> Outcome {
        let tool = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/tools/postgres");
        Outcome::of(Command::new(tool).arg(verb).arg(self.folder.path()))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.tool("kill");
    }
}

/// `server.crt` and `server.key`, for the address 127.0.0.1.
pub fn make_certificate(folder: &Path) {
    let words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db \
                 -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt";
    Outcome::of(Command::new("openssl").args(words.split_whitespace()).current_dir(folder)).success();
}
