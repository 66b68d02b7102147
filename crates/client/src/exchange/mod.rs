//! One request and its replies, over a ZeroMQ DEALER socket.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod dealer;

use std::io;
use std::path::Path;

use brine_data::{Error, Result, error, msgpack};
use brine_wire::local::{Reply, Request};
use bytes::Bytes;

use self::dealer::Dealer;

pub struct Exchange(Dealer);

impl Exchange {
    pub async fn open(path: &Path, request: &Request) -> Result<Exchange> {
        Dealer::open(path, msgpack::encode(request)?).await.map(Exchange)
    }

    pub async fn next(&mut self) -> Result<Reply> {
        loop {
            match msgpack::decode(&self.receive().await?)? {
                Reply::Error { error } => return Err(error),
                Reply::Unknown => {}
                reply => return Ok(reply),
            }
        }
    }

    /// One reply as it came. It fails only if the connection does.
    pub async fn receive(&mut self) -> Result<Bytes> {
        self.0.receive().await
    }
}

pub fn unexpected() -> Error {
    error!("the master's reply does not fit the request")
}

fn lost() -> Error {
    error!("the connection to the master was lost").with_hint("its log says why; jobs that it had stored carry on")
}

fn unreachable(path: &Path, cause: &io::Error) -> Error {
    error!("cannot reach the master at {}: {cause}", path.display()).with_hint(match cause.kind() {
        io::ErrorKind::PermissionDenied => "run this as the user that the master runs as",
        _ => "check that the master is running, and that this command reads the same configuration (-c)",
    })
}
