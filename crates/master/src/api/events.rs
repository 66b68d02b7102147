//! `/events`: the event bus as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderName, StatusCode, Uri};
use axum::response::IntoResponse;
use brine_client::Exchange;
use brine_data::{Map, json, map, msgpack};
use brine_wire::Token;
use brine_wire::local::api::{Ask, Ground};
use brine_wire::local::{Event, Gap, GapReason, Listen, Reply};
use futures_util::{StreamExt, stream};
use tokio::time::{sleep, timeout};

use super::front::Visit;
use super::response::{Answered, JSON, Problem};

const RETRY: Duration = Duration::from_millis(400);
/// Proxies close a connection that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(30);
const MOST_TAGS: usize = 100;

/// It outlasts a restart of the master, and ends when the token does.
struct Feed {
    visit: Visit,
    token: Token,
    /// Its `after` is the number up to which the client has everything.
    listen: Listen,
    exchange: Option<Exchange>,
    /// Only for a client with a query, which Salt refuses: one written for Salt may expect data in every message.
    sends_bare_ids: bool,
}

pub async fn stream(Extension(visit): Extension<Visit>, uri: Uri) -> Answered {
    let query = uri.query().unwrap_or_default();
    let listen = wanted(&visit, query)?;
    let mut feed = Feed { token: visit.token()?, visit, listen, exchange: None, sends_bare_ids: !query.is_empty() };
    feed.connect().await?;
    let opening = stream::iter([format!("retry: {}\n{}", RETRY.as_millis(), feed.bare_id().unwrap_or_default())]);
    let rest = stream::unfold(feed, |mut feed| async move { Some((feed.next().await?, feed)) });
    let headers =
        [(CONTENT_TYPE, "text/event-stream; charset=utf-8"), (HeaderName::from_static("x-accel-buffering"), "no")];
    Ok((headers, Body::from_stream(opening.chain(rest).map(Ok::<_, Infallible>))).into_response())
}

fn wanted(visit: &Visit, query: &str) -> Answered<Listen> {
    let number = |text: &str| text.trim().parse().map_err(|_| Problem::invalid("an event's id is a whole number"));
    let mut listen = Listen { gaps: true, ..Listen::default() };
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*name {
            "tag" if listen.tags.len() < MOST_TAGS => listen.tags.push(value.into_owned()),
            "after" => listen.after = Some(number(&value)?),
            _ => {
                return Err(Problem::invalid(format!(
                    "the query may have 'after' and {MOST_TAGS} of 'tag', and no token"
                )));
            }
        }
    }
    // A browser that reconnects repeats its first query.
    if !visit.header("last-event-id").is_empty() {
        listen.after = Some(number(visit.header("last-event-id"))?);
    }
    listen.tags.extend(listen.tags.is_empty().then(|| "*".to_owned()));
    Ok(listen)
}

impl Feed {
    async fn connect(&mut self) -> Answered<()> {
        match self.visit.ask_plainly(Ask::Listen { token: self.token.clone(), listen: self.listen.clone() }).await? {
            Ok((Reply::Listening { after }, exchange)) => {
                self.listen.after = Some(after);
                self.exchange = Some(exchange);
                Ok(())
            }
            Ok(_) => Err(Problem::unexpected()),
            Err(refusal) if refusal.ground == Ground::Forbidden => {
                Err(Problem::new(StatusCode::FORBIDDEN, refusal.message))
            }
            Err(refusal) => Err(refusal.into()),
        }
    }

    async fn next(&mut self) -> Option<String> {
        timeout(HEARTBEAT, self.next_event()).await.unwrap_or_else(|_| Some(":\n".to_owned()))
    }

    /// It is safe to cancel.
    async fn next_event(&mut self) -> Option<String> {
        loop {
            let Some(exchange) = &mut self.exchange else {
                sleep(RETRY).await;
                match self.connect().await {
                    Err(problem) if problem.status != StatusCode::SERVICE_UNAVAILABLE => return None,
                    _ => continue,
                }
            };
            let Ok(reply) = exchange.receive().await else {
                self.exchange = None;
                continue;
            };
            let gap = match msgpack::decode(&reply) {
                Ok(Reply::Event(event)) => return Some(self.message(event.number, &event.tag, event.data)),
                Ok(Reply::Gap(gap)) => gap,
                Ok(Reply::Position { number }) => {
                    self.listen.after = Some(number);
                    match self.bare_id() {
                        None => continue,
                        message => return message,
                    }
                }
                Ok(Reply::Unknown) => continue,
                Ok(_) => return None,
                // Salt's own client can fire types that no `Value` holds.
                Err(_) => Gap::new(self.listen.after?, Event::number_in(&reply)?, GapReason::Lost),
            };
            return Some(self.message(gap.number, Gap::TAG, gap.fields()));
        }
    }

    /// Lets a client resume from here though it has had no event, or none for long.
    fn bare_id(&self) -> Option<String> {
        self.listen.after.filter(|_| self.sends_bare_ids).map(|number| format!("id: {number}\n\n"))
    }

    /// `tag` and `data` come first, where programs written for Salt look for them.
    fn message(&mut self, number: u64, tag: &str, data: Map) -> String {
        self.listen.after = Some(number);
        let whole = json::write(&map! { "tag" => tag, "data" => data }.into(), JSON);
        format!("tag: {}\ndata: {whole}\nid: {number}\n\n", tag.replace(char::is_control, " "))
    }
}
