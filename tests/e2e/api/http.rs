//! Just enough HTTP to send exactly what a test means to. Version 1.0 keeps chunks out of the answers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::PATIENCE;

pub struct Answer {
    pub status: u16,
    head: Vec<String>,
    body: BufReader<TcpStream>,
}

/// `line` is a method and a path.
pub fn request(port: u16, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let whole = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
    socket.write_all(whole.as_bytes()).unwrap();
    let mut body = BufReader::new(socket);
    let head: Vec<String> = (&mut body).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    Answer { status: head[0].split(' ').nth(1).unwrap().parse().unwrap(), head, body }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<String> {
        self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).map(str::to_owned)
    }

    /// The request must have succeeded.
    #[track_caller]
    pub fn bytes(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.body.read_to_end(&mut bytes).unwrap();
        assert!(self.status < 300, "{} {}", self.status, String::from_utf8_lossy(&bytes));
        bytes
    }

    #[track_caller]
    pub fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_slice(&self.bytes()).unwrap()
    }

    /// The id and the data of the next server-sent event, or `None` at the end of the stream.
    pub fn event(&mut self) -> Option<(u64, Value)> {
        std::iter::from_fn(|| self.message()).find_map(|(id, data)| Some((id, data?)))
    }

    /// An event, or an id alone.
    pub fn message(&mut self) -> Option<(u64, Option<Value>)> {
        let lines: Vec<String> =
            (&mut self.body).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let field = |name: &str| lines.iter().find_map(|line| line.strip_prefix(name));
        Some((field("id: ")?.parse().unwrap(), field("data: ").map(|data| serde_json::from_str(data).unwrap())))
    }
}
