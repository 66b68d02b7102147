//! Connections on loopback.

use bytes::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use zeromq::{DealerSocket, Socket, SocketRecv, SocketSend, ZmqMessage};

use crate::message::{self, ToMaster};
use crate::zmtp::{self, Decoder, Role};
use crate::{Acceptor, Connector, KeyPair, Outbox};

async fn sockets() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    (near, listener.accept().await.unwrap().0)
}

/// What the master gets of a minion's first message.
async fn meet(minion_keys: &KeyPair, body: Vec<u8>) -> brine_data::Result<Bytes> {
    let (master_keys, (near, far)) = (KeyPair::generate().unwrap(), sockets().await);
    let minion = async {
        let (mut channel, shown) = Connector::new(minion_keys)?.connect(near).await?;
        assert_eq!(shown, master_keys.public());
        channel.outbox().push(message::pack(&ToMaster::Hello { held: Vec::new() }, body.into()));
        channel.receive::<ToMaster>().await.map(drop)
    };
    let master = async {
        let (mut channel, shown) = Acceptor::new(&master_keys)?.accept(far).await?;
        assert_eq!(shown, minion_keys.public());
        Ok(channel.receive::<ToMaster>().await?.1)
    };
    tokio::join!(minion, master).1
}

#[tokio::test]
async fn both_ends_learn_the_key_of_the_other() {
    assert_eq!(meet(&KeyPair::generate().unwrap(), vec![7; 100]).await.unwrap(), vec![7; 100]);
}

#[tokio::test]
async fn a_stranger_may_send_only_small_messages() {
    let refused = meet(&KeyPair::generate().unwrap(), vec![7; 5000]).await.unwrap_err();
    assert!(refused.to_string().contains("more than 4096 bytes"), "{refused}");
}

#[tokio::test]
async fn a_public_key_is_no_use_without_its_private_half() {
    let impostor = KeyPair::generate().unwrap().claiming(KeyPair::generate().unwrap().public());
    let refused = meet(&impostor, Vec::new()).await.unwrap_err();
    assert!(refused.to_string().contains("TLS failed"), "{refused}");
}

#[tokio::test]
async fn the_framing_is_understood_by_the_zeromq_crate() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut socket, mut decoder) = (listener.accept().await.unwrap().0, Decoder::new(Role::Router, 1 << 20));
        socket.write_all(&Role::Router.opening()).await.unwrap();
        let (mut buffer, mut frame) = ([0; 1000], Vec::new());
        while let Ok(count @ 1..) = socket.read(&mut buffer).await {
            let mut input = &buffer[..count];
            while let Some(piece) = decoder.next(&mut input).unwrap() {
                frame.extend(piece.bytes);
                if piece.ends_frame {
                    let mut echo = Vec::new();
                    zmtp::write_header(&mut echo, frame.len(), !piece.ends_message);
                    echo.append(&mut frame);
                    socket.write_all(&echo).await.unwrap();
                }
            }
        }
    });
    let frames = [0, 1, 255, 256, 70_000].map(|length| Bytes::from(vec![9; length])).to_vec();
    let mut dealer = DealerSocket::new();
    dealer.connect(&address).await.unwrap();
    dealer.send(ZmqMessage::try_from(frames.clone()).unwrap()).await.unwrap();
    assert_eq!(dealer.recv().await.unwrap().into_vec(), frames);
}

#[test]
fn an_outbox_that_nobody_empties_closes_at_its_limit() {
    let outbox = Outbox::ordered(10_000);
    assert_eq!((0..1000).filter(|_| outbox.push(vec![0; 1000].into())).count(), 9);
    assert!(outbox.closed().is_some());
}
