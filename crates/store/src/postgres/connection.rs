//! One session with the database, for threads that may block. Every wait has an end.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error as _;
use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use brine_data::{Error, ErrorKind, Result, error};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSqlOwned, ToSql};
use tokio_postgres::{AsyncMessage, Client, Row, Statement};

use super::address::Address;

pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_WITH_ONE_HOST: Duration = Duration::from_secs(4);
const PATIENCE_WITH_BULK: Duration = Duration::from_secs(600);

/// A master that freezes or is cut off must not keep its locks. What is acknowledged must be on disk. Plans are for
/// tables that grow from nothing to millions of rows between two analyses.
const SETTINGS: &str = "
    SET search_path = brine;
    SET idle_in_transaction_session_timeout = '10s';
    SET tcp_user_timeout = '15s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 5;
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// It only moves bytes, and is apart from the daemon's so that commands have it too.
static DRIVER: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Connection {
    client: Client,
    driver: JoinHandle<()>,
    prepared: RefCell<HashMap<&'static str, Statement>>,
    pub patience: Cell<Duration>,
    /// After any failure, nobody knows what state the session is in.
    has_failed: Cell<bool>,
}

impl Connection {
    /// `hear` gets the payload of each notification, and an empty one when the session ends.
    pub fn open(address: &Address, hear: impl Fn(&str) + Send + 'static) -> Result<Connection> {
        let mut config = address.with_password()?;
        let for_one = config.get_connect_timeout().copied().unwrap_or(PATIENCE_WITH_ONE_HOST);
        let patience = for_one.saturating_mul(config.get_hosts().len() as u32 + 1);
        let (client, mut connection) =
            wait(patience, config.connect_timeout(for_one).connect(address.security.connector()?))?;
        let driver = driver()?.spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|task| connection.poll_message(task)).await {
                if let AsyncMessage::Notification(notification) = message {
                    hear(notification.payload());
                }
            }
            drop(connection);
            hear("");
        });
        let (prepared, has_failed) = Default::default();
        let connection = Connection { client, driver, prepared, patience: PATIENCE.into(), has_failed };
        connection.script(SETTINGS).map(|()| connection)
    }

    pub fn is_sound(&self) -> bool {
        !self.has_failed.get() && !self.client.is_closed()
    }

    /// For work on much data, until the connection is handed back.
    pub fn patiently(&self) -> &Connection {
        self.patience.set(PATIENCE_WITH_BULK);
        self
    }

    pub fn script(&self, statements: &str) -> Result<()> {
        self.wait(self.client.batch_execute(statements))
    }

    /// Counts the rows that were changed.
    pub fn run(&self, statement: &'static str, parameters: Parameters) -> Result<u64> {
        self.wait(self.client.execute(&self.prepare(statement)?, parameters))
    }

    pub fn rows(&self, statement: &'static str, parameters: Parameters) -> Result<Vec<Row>> {
        self.wait(self.client.query(&self.prepare(statement)?, parameters))
    }

    pub fn row(&self, statement: &'static str, parameters: Parameters) -> Result<Option<Row>> {
        Ok(self.rows(statement, parameters)?.pop())
    }

    /// The first of each row.
    pub fn column<T: FromSqlOwned>(&self, statement: &'static str, parameters: Parameters) -> Result<Vec<T>> {
        self.rows(statement, parameters)?.iter().map(|row| row.try_get(0).map_err(explain)).collect()
    }

    pub fn value<T: FromSqlOwned>(&self, statement: &'static str, parameters: Parameters) -> Result<T> {
        self.column(statement, parameters)?.pop().ok_or_else(|| error!("a row is missing from the database"))
    }

    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.script("BEGIN")?;
        match work() {
            Ok(done) => self.script("COMMIT").map(|()| done),
            Err(error) if self.is_sound() => self.script("ROLLBACK").and(Err(error)),
            failed => failed,
        }
    }

    fn prepare(&self, statement: &'static str) -> Result<Statement> {
        if let Some(prepared) = self.prepared.borrow().get(statement) {
            return Ok(prepared.clone());
        }
        let prepared = self.wait(self.client.prepare(statement))?;
        self.prepared.borrow_mut().insert(statement, prepared.clone());
        Ok(prepared)
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        wait(self.patience.get(), work).inspect_err(|_| self.has_failed.set(true))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Otherwise it says goodbye by itself, but it would wait for ever for an answer that is owed.
        if self.has_failed.get() {
            self.driver.abort();
        }
    }
}

fn driver() -> Result<&'static Runtime> {
    DRIVER.as_ref().map_err(|cause| error!("cannot start a thread: {cause}"))
}

/// Unlike tokio's own `block_on`, it may be called on any thread.
fn wait<T>(patience: Duration, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    let _within = driver()?.enter();
    match pollster::block_on(tokio::task::coop::unconstrained(tokio::time::timeout(patience, work))) {
        Ok(done) => done.map_err(explain),
        Err(_) => Err(away(format_args!("no answer in {} s", patience.as_secs()))),
    }
}

/// What may pass by itself is of the kind [`ErrorKind::Unavailable`].
fn explain(failure: tokio_postgres::Error) -> Error {
    if let Some(said) = failure.as_db_error() {
        // Its detail may quote a row.
        let is_passing = ["08", "53", "57", "25"].iter().any(|class| said.code().code().starts_with(class));
        return match is_passing && *said.code() != SqlState::DISK_FULL {
            true => away(said.message()),
            false => error!("the database refuses: {}", said.message()),
        };
    }
    let cause = failure.source().map_or(failure.to_string(), |source| format!("{failure}: {source}"));
    let is_of_the_network = |source: &io::Error| source.kind() != io::ErrorKind::InvalidData;
    match failure.is_closed()
        || failure.source().and_then(|source| source.downcast_ref()).is_some_and(is_of_the_network)
    {
        true => away(cause),
        false => error!("cannot use the database: {cause}"),
    }
}

fn away(cause: impl std::fmt::Display) -> Error {
    error!("the database is away: {cause}").of_kind(ErrorKind::Unavailable)
}
