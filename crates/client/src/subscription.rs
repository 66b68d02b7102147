//! A listener that reconnects, and resumes where it was.

use std::time::Duration;

use brine_data::{Result, msgpack};
use brine_wire::local::{Event, Gap, GapReason, Listen, Reply, Request};
use tokio::time::{Instant, sleep_until};

use crate::Client;
use crate::exchange::{Exchange, unexpected};

const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    Event(Event),
    Gap(Gap),
}

/// Gives each event once and in order, or a [`Gap`] in its place.
pub struct Subscription {
    client: Client,
    tags: Vec<String>,
    position: u64,
    exchange: Option<Exchange>,
    next_attempt: Instant,
    patience: Duration,
    /// When the master was found to be away.
    lost: Option<Instant>,
}

impl Subscription {
    pub(crate) async fn open(client: Client, tags: Vec<String>, after: Option<u64>) -> Result<Subscription> {
        match client.ask(Request::Listen(Listen { tags: tags.clone(), after, gaps: true })).await? {
            (Reply::Listening { after: position }, exchange) => {
                let (exchange, next_attempt) = (Some(exchange), Instant::now());
                Ok(Subscription { client, tags, position, exchange, next_attempt, patience: Duration::MAX, lost: None })
            }
            _ => Err(unexpected()),
        }
    }

    /// What to pass to [`Client::subscribe`] to go on after all that [`Subscription::next`] has given.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Has [`Subscription::next`] fail once the master has been away for so long. By default it waits for good.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = patience;
    }

    /// Waits while the master is away, and fails only if it refuses or the patience is used up. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Notice> {
        loop {
            let Some(exchange) = &mut self.exchange else {
                self.reconnect().await?;
                continue;
            };
            let Ok(reply) = exchange.receive().await else {
                self.exchange = None;
                continue;
            };
            self.lost = None;
            let (position, notice) = match msgpack::decode(&reply) {
                Ok(Reply::Event(event)) => (event.number, Some(Notice::Event(event))),
                Ok(Reply::Gap(gap)) => (gap.number, Some(Notice::Gap(gap))),
                Ok(Reply::Position { number }) => (number, None),
                Ok(Reply::Error { error }) => {
                    self.exchange = None;
                    return Err(error);
                }
                Ok(_) => continue,
                // Salt's own client can fire types that no `Value` holds.
                Err(error) => {
                    let number = Event::number_in(&reply).ok_or(error)?;
                    (number, Some(Notice::Gap(Gap::new(self.position, number, GapReason::Lost))))
                }
            };
            self.position = position;
            if let Some(notice) = notice {
                return Ok(notice);
            }
        }
    }

    async fn reconnect(&mut self) -> Result<()> {
        let lost = *self.lost.get_or_insert_with(Instant::now);
        sleep_until(self.next_attempt).await;
        self.next_attempt = Instant::now() + BETWEEN_ATTEMPTS;
        let request = Request::Listen(Listen { tags: self.tags.clone(), after: Some(self.position), gaps: true });
        match Exchange::open(&self.client.socket, &request).await {
            Err(error) if lost.elapsed() >= self.patience => return Err(error),
            opened => self.exchange = opened.ok(),
        }
        Ok(())
    }
}
