//! The yardstick for a ping: one message out and back on each of as many plain TCP connections. There is no TLS,
//! framing, decoding, store or command, and one loop writes to every socket and then reads from every socket.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use brine_data::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;

use crate::Options;
use crate::hive::{Work, dial_from_own_address};
use crate::swarm::Swarm;

/// About the size of a ping's job on the wire.
const MESSAGE: usize = 250;

pub async fn rounds(options: &Options, size: usize) -> Result<Vec<Duration>> {
    let failed = || "the echo failed";
    let socket = TcpSocket::new_v4().context(failed)?;
    let listener = socket.bind((Ipv4Addr::LOCALHOST, 0).into()).and_then(|()| socket.listen(4096)).context(failed)?;
    let address = listener.local_addr().context(failed)?;
    let _far_ends = Swarm::start(size, options.per_process as usize, &[address], &Work::Echo).await?;
    let mut sockets = Vec::new();
    while sockets.len() < size {
        let (mut socket, _) = listener.accept().await.context(failed)?;
        // The far end's first byte shows that its side of the connection stands too.
        socket.read_u8().await.context(failed)?;
        let socket = socket.into_std().context(failed)?;
        socket.set_nonblocking(false).and_then(|()| socket.set_nodelay(true)).context(failed)?;
        sockets.push(socket);
    }
    let timed = || (0..=options.runs).map(|_| round(&sockets)).skip(1).collect::<std::io::Result<_>>();
    tokio::task::block_in_place(timed).context(failed)
}

fn round(sockets: &[TcpStream]) -> std::io::Result<Duration> {
    let (started, mut message) = (Instant::now(), [7; MESSAGE]);
    sockets.iter().try_for_each(|mut socket| socket.write_all(&message))?;
    sockets.iter().try_for_each(|mut socket| socket.read_exact(&mut message))?;
    Ok(started.elapsed())
}

/// One far end.
pub async fn answer(number: usize, address: SocketAddr) -> std::io::Result<()> {
    let mut socket = loop {
        if let Ok(socket) = dial_from_own_address(number, address).await {
            break socket;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    };
    socket.set_nodelay(true)?;
    socket.write_u8(0).await?;
    // With room to spare, so that a short read tells tokio that nothing more is waiting.
    let mut buffer = [0; 2 * MESSAGE];
    while let count @ 1.. = socket.read(&mut buffer).await? {
        socket.write_all(&buffer[..count]).await?;
    }
    Ok(())
}
