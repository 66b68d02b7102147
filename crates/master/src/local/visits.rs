//! What `brine api` asks for its visitors. All that is decided about them is decided here, through the gate.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use brine_data::{Error, ErrorKind, Map, Result, Value, error};
use brine_engine::Call;
use brine_wire::local::api::{Action, Answer, Ask, Credentials, Ground, Order, Refusal, Request};
use brine_wire::local::{Job, Listen, Reply, span};
use brine_wire::{Jid, Token};
use tokio::sync::OwnedSemaphorePermit;

use super::Replies;
use super::events::Listening;
use super::requests::pass_on;
use crate::access::{self, Events, Gate, Grant, Visitor};
use crate::settings::Settings;
use crate::targeting::{Matched, Survey};
use crate::{Master, bus, publish, runners, wheel};

/// How often a listener's token and rights are looked at again.
const REVIEW: Duration = Duration::from_secs(5);
const HOOK_TAG: &str = "salt/netapi/hook";

/// An order that has passed the gate.
enum Cleared {
    Job(Grant<Matched>, Box<Job>),
    Runner(Grant<access::Runner>),
    Wheel(Grant<access::Wheel>),
}

struct Visit<'a> {
    master: &'a Arc<Master>,
    from: IpAddr,
    replies: &'a Replies,
}

/// The sender vouches for the visitor's address, and so must be the master's owner.
pub async fn serve(master: &Arc<Master>, _: Grant<access::Visits>, request: Request, replies: &Replies) {
    let visit = Visit { master, from: request.from, replies };
    let last = visit.answer(request.ask).await;
    replies.send(&last.unwrap_or_else(|refusal| Reply::Api { answer: Answer::Refused { refusal } }));
}

impl Visit<'_> {
    async fn answer(&self, ask: Ask) -> Result<Reply, Refusal> {
        let from = self.from;
        match ask {
            Ask::LogIn { password, seconds } => {
                let asked = seconds.map(|seconds| span("token_expire", seconds)).transpose().map_err(invalid)?;
                let visitor = self.identify(Credentials::Password(password)).await?;
                let issued = self.blocking(move |_, settings| {
                    settings.logins.issue(settings, &visitor, asked, from).map_err(failed)
                });
                return Ok(Reply::Api { answer: issued.await? });
            }
            Ask::LogOut { token } => {
                if !self.blocking(move |_, settings| settings.logins.withdraw(&token).map_err(failed)).await? {
                    return Err(Ground::Stranger.because("the token is unknown"));
                }
            }
            Ask::Verify { token } => drop(self.identify(Credentials::Token(token)).await?),
            Ask::Vet { order } => {
                let visitor = self.identify(order.credentials.clone()).await?;
                self.blocking(move |master, settings| {
                    clear(settings, &Survey::new(master, settings), &visitor, order).map(drop)
                })
                .await?;
            }
            Ask::Run { order } => return self.run(order).await,
            Ask::Listen { token, listen } => self.listen(token, listen).await?,
            Ask::Hook { token, steps, data } => self.hook(token, &steps, data).await?,
        }
        Ok(Reply::Done)
    }

    async fn identify(&self, credentials: Credentials) -> Result<Visitor, Refusal> {
        let settings = self.master.settings();
        let _place = match credentials {
            Credentials::Password(_) => settings.logins.password_checks.acquire().await.ok(),
            Credentials::Token(_) => None,
        };
        let from = self.from;
        self.blocking(move |_, settings| settings.logins.identify(settings, &credentials, from)).await
    }

    async fn run(&self, order: Order) -> Result<Reply, Refusal> {
        let visitor = self.identify(order.credentials.clone()).await?;
        let (shared, replies, detach) = (self.master.clone(), self.replies.clone(), order.detach);
        let begun = self.blocking(move |master, settings| {
            let survey = Survey::new(master, settings);
            let answer = match clear(settings, &survey, &visitor, order)? {
                Cleared::Job(grant, _) if grant.subject().minions.is_empty() => return Ok((Reply::Done, None)),
                Cleared::Job(grant, job) => {
                    let (published, follow) =
                        publish::publish(master, &survey, grant, *job, !detach).map_err(failed)?;
                    replies.send(&Reply::Published(published));
                    return Ok((Reply::Done, follow));
                }
                Cleared::Runner(grant) if detach => {
                    let (place, occasion) = (place(settings)?, runners::enter(master, &grant).map_err(failed)?);
                    let jid = occasion.jid;
                    tokio::task::spawn_blocking(move || (runners::run_on(&shared, &grant, &occasion), place));
                    Answer::Started { jid }
                }
                Cleared::Runner(grant) => {
                    let (_place, jid) = (place(settings)?, Jid::for_master());
                    Answer::Ran { jid, user: grant.user().to_owned(), result: runners::run_as(master, &grant, jid) }
                }
                Cleared::Wheel(grant) => {
                    let (_place, jid) = (place(settings)?, Jid::for_master());
                    let result = wheel::run_as(master, &grant, jid);
                    // They are all quick, so one that is detached differs only in its answer.
                    if detach {
                        Answer::Started { jid }
                    } else {
                        Answer::Ran { jid, user: grant.user().to_owned(), result }
                    }
                }
            };
            Ok((Reply::Api { answer }, None))
        });
        let (last, follow) = begun.await?;
        if let Some(follow) = follow {
            tokio::select! {
                () = pass_on(follow, self.replies) => {}
                () = self.replies.outbox.until_closed() => {}
            }
        }
        Ok(last)
    }

    async fn listen(&self, token: Token, listen: Listen) -> Result<(), Refusal> {
        let grant = self.leave_to_listen(&token).await?;
        let listening = Listening::new(&grant, listen);
        let review = async {
            loop {
                tokio::time::sleep(REVIEW).await;
                match self.leave_to_listen(&token).await {
                    Ok(renewed) if renewed.subject() == grant.subject() => {}
                    Ok(_) => return Ground::Forbidden.because("the right to listen has changed"),
                    // No new event comes meanwhile.
                    Err(refusal) if refusal.ground == Ground::Outage => {}
                    Err(refusal) => return refusal,
                }
            }
        };
        tokio::select! {
            ended = listening.serve(self.master, self.replies) => ended.map_err(invalid),
            refusal = review => Err(refusal),
        }
    }

    async fn leave_to_listen(&self, token: &Token) -> Result<Grant<Events>, Refusal> {
        let visitor = self.identify(Credentials::Token(token.clone())).await?;
        self.blocking(move |_, settings| Gate::visitor(settings, &visitor).listen().map_err(forbidden)).await
    }

    async fn hook(&self, token: Option<Token>, steps: &[String], mut data: Map) -> Result<(), Refusal> {
        let settings = self.master.settings();
        if !settings.rules.has_open_hooks() {
            let token = token.ok_or_else(|| Ground::Stranger.because("log in first, and send X-Auth-Token"))?;
            data.insert("user", self.identify(Credentials::Token(token)).await?.name());
        }
        let tag = [HOOK_TAG].into_iter().chain(steps.iter().map(String::as_str)).collect::<Vec<_>>().join("/");
        bus::check_tag(&tag).map_err(invalid)?;
        let Value::Map(data) = bus::trimmed(data.into(), settings.max_event_size) else {
            return Err(Ground::TooLarge.because("the event would be over max_event_size"));
        };
        self.master.bus.fire(&tag, data);
        self.master.bus.settled().await;
        Ok(())
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Master, &Settings) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.master.blocking(move |master| Ok(work(master, &master.settings()))).await.map_err(failed)?
    }
}

fn clear(settings: &Settings, survey: &Survey, visitor: &Visitor, order: Order) -> Result<Cleared, Refusal> {
    if !settings.config.get::<Vec<String>>("netapi_enable_clients").map_err(failed)?.contains(&order.client) {
        return Err(invalid(error!("the client '{}' is not in the master's netapi_enable_clients", order.client)));
    }
    let gate = Gate::visitor(settings, visitor);
    match order.action {
        Action::Job(job) => {
            let calls: Vec<Call> = job.calls.iter().cloned().map(Call::from).collect();
            let grant = gate.job(survey, &job.target, &calls);
            let grant =
                grant.map_err(|error| if error.kind() == ErrorKind::Usage { invalid(error) } else { forbidden(error) });
            Ok(Cleared::Job(grant?, job.into()))
        }
        Action::Runner(call) => {
            let grant = gate.runner(call.into()).map_err(forbidden)?;
            runners::check_name(settings, &grant.subject().call.function).map_err(invalid)?;
            Ok(Cleared::Runner(grant))
        }
        Action::Wheel(call) => {
            let grant = gate.wheel(call.into()).map_err(forbidden)?;
            wheel::check_name(&grant.subject().call.function).map_err(invalid)?;
            Ok(Cleared::Wheel(grant))
        }
    }
}

/// Each call holds one of the threads that the rest of the master needs too.
fn place(settings: &Settings) -> Result<OwnedSemaphorePermit, Refusal> {
    let taken = settings.logins.calls.clone().try_acquire_owned();
    taken.map_err(|_| Ground::TooMany.because("too many runners are running for the API"))
}

fn invalid(error: Error) -> Refusal {
    Ground::Invalid.because(error.message())
}

fn forbidden(error: Error) -> Refusal {
    if error.is_outage() {
        return Refusal::outage();
    }
    Ground::Forbidden.because(error.message())
}

fn failed(error: Error) -> Refusal {
    if error.is_outage() {
        return Refusal::outage();
    }
    tracing::error!("a request to the API has failed: {error}");
    Ground::Failed.because("the master could not do it; its log says why")
}
