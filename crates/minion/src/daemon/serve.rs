//! The daemon's end of the local socket.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use brine_config::Config;
use brine_data::{Result, error, msgpack};
use brine_system::{daemon, ipc};
use brine_wire::message::{self, Question, ToMaster};
use brine_wire::sockets::{drain, read_counted};
use brine_wire::{Jid, Outbox};
use bytes::Bytes;

use super::Agent;
use crate::call;
use crate::journal::Part;
use crate::line::Reply;
use crate::local::{CallRequest, FromDaemon, ToDaemon, counted};
use crate::worker::Errand;

const OUTBOX_LIMIT: usize = 16 << 20;
/// Only the owner can connect, and a job that is too large is refused by name further on.
const LONGEST_MESSAGE: usize = u32::MAX as usize;
const LONGEST_PROGRESS: usize = 1 << 20;

impl Agent {
    pub(super) async fn serve_local(self: Rc<Self>, socket: ipc::Stream) {
        let ((reader, writer), outbox) = (socket.into_split(), Outbox::ordered(OUTBOX_LIMIT));
        let mut called = None;
        tokio::select! {
            _ = drain(&outbox, writer) => {}
            read = self.read_requests(reader, &outbox, &mut called) => {
                read.unwrap_or_else(|error| tracing::warn!("on the local socket: {error}"));
            }
        }
        called.into_iter().for_each(|jid| self.abandon(jid));
    }

    async fn read_requests(
        self: &Rc<Self>,
        mut reader: ipc::ReadHalf,
        outbox: &Arc<Outbox>,
        called: &mut Option<Jid>,
    ) -> Result<()> {
        let answer = |answer: Result<Reply>| {
            outbox.push(match answer {
                Ok(Reply { body, master }) => counted(&FromDaemon::Answer { error: None, master }, body),
                Err(error) => counted(&FromDaemon::Answer { error: Some(error), master: None }, Bytes::new()),
            });
        };
        while let Some(bytes) = read_counted(&mut reader, LONGEST_MESSAGE).await? {
            match message::unpack(bytes)? {
                (ToDaemon::Ask { question }, body) => {
                    if matches!(question, Question::Grains { .. }) {
                        self.note_grains(&body);
                    }
                    answer(self.ask(question, body).await);
                }
                (ToDaemon::Progress { jid }, body) => self.pass_progress(jid, body),
                (ToDaemon::Log { jid, line }, _) => self.tell_caller(jid, &FromDaemon::Log { line }, Bytes::new()),
                (ToDaemon::Keep { jid }, outcome) => {
                    self.unwritten.borrow_mut().insert(jid, outcome);
                    answer(Ok(Reply::default()));
                }
                (ToDaemon::Call(CallRequest { config_dir, .. }) | ToDaemon::Automation { config_dir }, _)
                    if !is_same_folder(&self.config(), &config_dir) =>
                {
                    outbox.push(counted(&FromDaemon::NotMine, Bytes::new()));
                }
                (ToDaemon::Automation { .. }, request) => {
                    let served = msgpack::decode(&request).and_then(|request| self.serve_automation(request));
                    let body = served.and_then(|value| msgpack::encode(&value));
                    answer(body.map(|body| Reply { body: body.into(), master: None }));
                }
                (ToDaemon::Call(request), call) => {
                    // A caller that gives up during the wait for the master must not have its job run later.
                    let started = tokio::select! {
                        biased;
                        _ = read_counted(&mut reader, 0) => return Ok(()),
                        started = self.call(request, &call, outbox) => started,
                    };
                    *called = started.map_err(|error| answer(Err(error))).ok();
                }
                (ToDaemon::Unknown, _) => answer(Err(error!("the minion daemon is too old for this; restart it"))),
            }
        }
        Ok(())
    }

    async fn call(self: &Rc<Self>, request: CallRequest, call: &[u8], caller: &Arc<Outbox>) -> Result<Jid> {
        self.reload();
        self.check_grains_file();
        self.connected(request.patience).await?;
        let (jid, config) = (Jid::for_minion(), Config::clone(&self.config()).started_as("salt-call"));
        let spec = msgpack::encode(&call::own_job(jid, &config, request.user, msgpack::decode(call)?))?;
        let errand = Errand::Job { progress: request.progress, log_level: Some(request.log_level) };
        self.start(jid, &spec, Arc::new(config), errand, None)?;
        self.callers.borrow_mut().insert(jid, caller.clone());
        caller.push(counted(&FromDaemon::Started { jid }, Bytes::new()));
        Ok(jid)
    }

    /// Ctrl-C ends a call, wherever it runs.
    fn abandon(&self, jid: Jid) {
        if self.callers.borrow_mut().remove(&jid).is_some()
            && let Ok(entry) = self.journal.open(jid)
            && entry.is_running()
            && let Some(pid) = entry.pid()
        {
            let marked = entry.append(Part::Killed, &[]);
            let ended = daemon::signal_tree(pid, daemon::TERMINATE).and(marked);
            ended.unwrap_or_else(|error| tracing::warn!("while ending the call {jid}: {error}"));
        }
    }

    /// Progress is skipped when it would have to queue.
    fn pass_progress(&self, jid: Jid, body: Bytes) {
        if jid.is_from_minion() {
            self.tell_caller(jid, &FromDaemon::Progress, body);
        } else if let Some(link) = self.link().filter(|link| link.outbox.has_room() && body.len() <= LONGEST_PROGRESS) {
            link.send(&ToMaster::Progress { jid }, body);
        }
    }

    fn tell_caller(&self, jid: Jid, message: &FromDaemon, body: Bytes) {
        if let Some(caller) = self.callers.borrow().get(&jid)
            && caller.has_room()
            && body.len() <= LONGEST_PROGRESS
        {
            caller.push(counted(message, body));
        }
    }
}

fn is_same_folder(config: &Config, callers: &Path) -> bool {
    let own = &config.origin().dir;
    own == callers || own.canonicalize().is_ok_and(|own| callers.canonicalize().is_ok_and(|callers| own == callers))
}
