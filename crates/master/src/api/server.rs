//! Serving HTTP/1.1 to clients that may be many, slow or silent.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::http::Request;
use axum::response::Response;
use brine_data::{Context as _, Result};
use brine_wire::sockets::PAUSE_AFTER_FAILED_ACCEPT;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::access::host_of;

const LONGEST_HEAD: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Limits {
    /// One host may have half of them.
    pub connections: usize,
    /// For a handshake, for a request's head, and for a client that reads nothing.
    pub patience: Duration,
}

pub fn bind(host: &str, port: u16) -> Result<TcpListener> {
    let bound = std::net::TcpListener::bind((host, port)).and_then(|listener| {
        listener.set_nonblocking(true)?;
        TcpListener::from_std(listener)
    });
    bound.context(|| format!("cannot listen on {host} port {port}"))
}

/// A connection over the limit is closed unanswered.
pub async fn serve<A, F>(listener: TcpListener, limits: Limits, tls: impl Fn() -> Option<TlsAcceptor>, answer: A)
where
    A: Fn(IpAddr, Request<Incoming>) -> F + Clone + Send + 'static,
    F: Future<Output = Result<Response, Infallible>> + Send + 'static,
{
    let places = Arc::new(Semaphore::new(limits.connections.min(Semaphore::MAX_PERMITS)));
    // Each of a host's connections holds a reference.
    let mut hosts: HashMap<IpAddr, Arc<()>> = HashMap::new();
    loop {
        let Ok((socket, peer)) = listener.accept().await else {
            sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        let from = peer.ip().to_canonical();
        hosts.retain(|_, shares| Arc::strong_count(shares) > 1);
        let share = hosts.entry(host_of(from)).or_default();
        let has_room = Arc::strong_count(share) <= limits.connections.div_ceil(2);
        let Some(place) = places.clone().try_acquire_owned().ok().filter(|_| has_room) else { continue };
        let (held, tls, answer) = ((place, share.clone()), tls(), answer.clone());
        let _ = socket.set_nodelay(true);
        let socket = Impatient { socket, patience: limits.patience, deadline: None };
        tokio::spawn(async move {
            let answer = move |request| answer(from, request);
            match tls {
                None => converse(socket, limits, answer).await,
                Some(tls) => {
                    if let Ok(Ok(socket)) = timeout(limits.patience, tls.accept(socket)).await {
                        converse(socket, limits, answer).await;
                    }
                }
            }
            drop(held);
        });
    }
}

async fn converse<F: Future<Output = Result<Response, Infallible>>>(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    limits: Limits,
    answer: impl Fn(Request<Incoming>) -> F,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits.patience).max_buf_size(LONGEST_HEAD);
    if let Err(error) = http.title_case_headers(true).serve_connection(TokioIo::new(socket), service_fn(answer)).await {
        tracing::debug!("an HTTP connection has ended: {error}");
    }
}

/// A socket whose writes fail once its peer has taken nothing for too long.
struct Impatient {
    socket: TcpStream,
    patience: Duration,
    deadline: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let (written, patience) = (Pin::new(&mut self.socket).poll_write(context, bytes), self.patience);
        if written.is_ready() {
            self.deadline = None;
            return written;
        }
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep(patience)));
        deadline.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
