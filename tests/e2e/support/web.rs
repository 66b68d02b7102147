//! A web server on loopback whose pages a test sets.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Site {
    /// Whole answers by path, in the order to give them. The last one is repeated.
    answers: HashMap<String, Vec<Vec<u8>>>,
    requests: Vec<String>,
}

pub struct Web {
    address: SocketAddr,
    site: Arc<Mutex<Site>>,
}

impl Web {
    pub fn start() -> Web {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Web { address: listener.local_addr().unwrap(), site: Arc::default() };
        let site = web.site.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| serve(&stream, &site)));
        web
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// An answer with a status such as `200 OK`. Each of the `headers` ends in CRLF.
    pub fn answer(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
        let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
        [head.as_bytes(), body].concat()
    }

    pub fn page(&self, path: &str, body: impl AsRef<[u8]>) -> String {
        self.answers(path, vec![Web::answer("200 OK", "", body.as_ref())])
    }

    pub fn answers(&self, path: &str, answers: Vec<Vec<u8>>) -> String {
        self.site.lock().unwrap().answers.insert(path.to_owned(), answers);
        self.url(path)
    }

    /// The requests since the last call, each whole and in lower case.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.site.lock().unwrap().requests)
    }
}

fn serve(mut stream: &TcpStream, site: &Mutex<Site>) {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut request).is_ok_and(|count| count > 0) && !request.ends_with("\r\n\r\n") {}
    let path = request.split([' ', '?']).nth(1).unwrap_or_default().to_owned();
    let length = request.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let _ = reader.take(length.unwrap_or(0)).read_to_string(&mut request);
    let mut site = site.lock().unwrap();
    site.requests.push(request.to_lowercase());
    let answer = match site.answers.get_mut(&path) {
        Some(answers) if answers.len() > 1 => answers.remove(0),
        Some(answers) => answers[0].clone(),
        None => Web::answer("404 Not Found", "", b"nothing here"),
    };
    let _ = stream.write_all(&answer);
}
