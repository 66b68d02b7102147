//! What commands and listeners may ask.

use std::sync::Arc;

use brine_data::{Result, error};
use brine_engine::Call;
use brine_wire::body;
use brine_wire::local::{Published, Reply, Request, api, span};

use super::Replies;
use super::events::{self, Listening};
use crate::access::{Gate, Grant, Visits};
use crate::dispatch::{Follow, News};
use crate::targeting::Survey;
use crate::{Master, publish, runners};

/// What is left to do once the part that may block is over.
enum Sequel {
    Nothing,
    Follow(Follow),
    Listen(Listening),
    Visit(Grant<Visits>, Box<api::Request>),
}

pub async fn serve(master: &Arc<Master>, uid: u32, request: Vec<u8>, replies: &Replies) -> Result<()> {
    let early = replies.clone();
    match master.blocking(move |master| begin(master, uid, body::decode(&request)?, &early)).await? {
        Sequel::Nothing => {}
        Sequel::Visit(grant, request) => super::visits::serve(master, grant, *request, replies).await,
        Sequel::Listen(listening) => listening.serve(master, replies).await?,
        Sequel::Follow(follow) => tokio::select! {
            () = pass_on(follow, replies) => replies.send(&Reply::Done),
            () = replies.outbox.until_closed() => {}
        },
    }
    Ok(())
}

fn begin(master: &Master, uid: u32, request: Request, replies: &Replies) -> Result<Sequel> {
    let settings = master.settings();
    let survey = Survey::new(master, &settings);
    let gate = |sudo_user: Option<&str>| Gate::new(&settings, uid, sudo_user);
    let last = match request {
        Request::Publish { job, detach } => {
            let calls: Vec<Call> = job.calls.iter().cloned().map(Call::from).collect();
            let grant = gate(job.sudo_user.as_deref())?.job(&survey, &job.target, &calls)?;
            let (published, follow) = publish::publish(master, &survey, grant, job, !detach)?;
            replies.send(&Reply::Published(published));
            match follow {
                Some(follow) => return Ok(Sequel::Follow(follow)),
                None => Reply::Done,
            }
        }
        Request::Attach { jid, timeout } => {
            let job = master.store.job(jid)?.ok_or_else(|| error!("the job store has no job {jid}"))?;
            let (_, job) = gate(None)?.attach(job)?.into_parts();
            if runners::is_runner(&job) {
                return Err(error!("job {jid} is a runner").with_hint("jobs.lookup_jid gives its return"));
            }
            let timeout = timeout.map_or(Ok(job.terms.timeout), |seconds| span("timeout", seconds))?;
            replies.send(&Reply::Published(Published::new(jid, job.minions.clone(), job.missing.clone())));
            return Ok(Sequel::Follow(master.dispatcher.attach(job, timeout)));
        }
        Request::Match { target } => {
            Reply::Matched { minions: gate(None)?.job(&survey, &target, &[])?.into_parts().1.minions }
        }
        Request::Run { call, sudo_user } => {
            Reply::Result { result: runners::run(master, &gate(sudo_user.as_deref())?.runner(call.into())?) }
        }
        Request::Start { call, sudo_user } => {
            let grant = gate(sudo_user.as_deref())?.runner(call.into())?;
            let (own, mut occasion) = (runners::own_id(&settings)?, runners::enter(master, &grant)?);
            replies.send(&Reply::Published(Published::new(occasion.jid, vec![own], Vec::new())));
            let watching = replies.clone();
            occasion.watcher = Some(Arc::new(move |update| {
                if watching.outbox.has_room() {
                    watching.send(&Reply::Update { update });
                }
            }));
            Reply::Result { result: runners::run_on(master, &grant, &occasion) }
        }
        Request::Listen(asked) => return Ok(Sequel::Listen(Listening::new(&gate(None)?.events()?, asked))),
        Request::Api { request } => return Ok(Sequel::Visit(gate(None)?.visits()?, request)),
        Request::Fire { tag, data } => events::fire(master, &gate(None)?.events()?, &tag, data)?,
    };
    replies.send(&last);
    Ok(Sequel::Nothing)
}

/// [`Reply::Update`] for a target that has ended, with a null in the place of its outcome.
#[derive(serde::Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Shape {
    Update { update: UpdateShape },
}

#[derive(serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum UpdateShape {
    Ended { minion: brine_wire::MinionId, outcome: () },
}

pub(super) async fn pass_on(mut follow: Follow, replies: &Replies) {
    while let Some(news) = follow.next().await {
        match news {
            News::Ended { minion, outcome } => {
                replies.splice(&Shape::Update { update: UpdateShape::Ended { minion, outcome: () } }, outcome);
            }
            News::Other(update) => replies.send(&Reply::Update { update }),
        }
        replies.outbox.room().await;
    }
}
