//! What runners and the reactor ask of the master's trees.

use std::sync::Arc;
use std::time::Instant;

use brine_cache::git::{Remote, SourceStatus};
use brine_cache::{FileServer, PinnedFiles};
use brine_data::{Map, Result, Value};
use brine_modules::fleet::conductor::Secrecy;
use brine_modules::grains::Grains;
use brine_modules::{Fleet, Job, JobInfo};
use brine_pillar::Settings;
use brine_render::Table;

use super::TreeServer;
use crate::context::{Context, Resources};
use crate::execute::{conclude, guarded, writer};
use crate::pillar::external::git;
use crate::reactor::{self, Plan};
use crate::trees::git::PillarRemote;
use crate::{Call, Return};

/// An execution function to call as the master itself.
pub struct OnMasterCall<'a> {
    pub jid: String,
    pub call: Call,
    pub fleet: Arc<dyn Fleet>,
    pub secrecy: &'a Secrecy,
    /// Whether it sees the pillar that the top file assigns to the master's id, or none.
    pub with_pillar: bool,
}

impl TreeServer {
    pub fn call_on_master(&self, OnMasterCall { jid, call, fleet, secrecy, with_pillar }: OnMasterCall) -> Return {
        let id = self.config.id();
        let info = JobInfo { jid, function: call.function.clone(), target: Value::from(id) };
        let mut context = Context::new(Resources { fleet, ..self.resources(info, id, Grains::default(), None) });
        if !with_pillar {
            context = context.with_pillar(Map::new());
        }
        let result = guarded(|| writer(&context, secrecy).dispatch(&call.function, call.args.clone()));
        conclude(&context, &call, result, secrecy)
    }

    /// The state tree as it is now.
    pub fn files(&self) -> impl FileServer + use<> {
        PinnedFiles::new(self.states.clone(), None)
    }

    pub fn state_remotes(&self) -> Vec<Arc<Remote>> {
        self.states.configured().remotes().cloned().collect()
    }

    pub fn pillar_remotes(&self) -> Result<Vec<Arc<Remote>>> {
        Ok(self.pillar_entries()?.into_iter().map(|entry| entry.remote).collect())
    }

    pub fn pillar_sources(&self) -> Result<Vec<SourceStatus>> {
        let now = Instant::now();
        Ok(self.pillar_entries()?.into_iter().map(|entry| entry.remote.status_of(entry.environment, now)).collect())
    }

    /// A minion's whole pillar as it is now, in `environment` or the configured one.
    pub fn pillar_in(&self, minion: &str, grains: Map, environment: Option<String>) -> Result<Map> {
        let context = self.context(JobInfo::default(), minion, Grains::fixed(grains), None);
        guarded(|| {
            let mut scope = context.scope().clone();
            scope.options.extend(environment.map(|environment| ("pillarenv", environment)));
            context.with_scope(scope).table(Table::Pillar)
        })
    }

    /// Renders reaction files as they are now.
    pub fn plan_reactions(&self, files: &[String], tag: &str, data: &Map) -> Plan {
        reactor::plan(&self.context(JobInfo::default(), self.config.id(), Grains::default(), None), files, tag, data)
    }

    fn pillar_entries(&self) -> Result<Vec<PillarRemote>> {
        let mut entries = Vec::new();
        for (name, args) in Settings::read(self.config.values(), None, self.placement)?.external {
            if name == "git" {
                let remotes = git::remotes(args, None, &self.config, &self.mirrors);
                entries.extend(remotes.map_err(|error| error.within("ext_pillar 'git'"))?);
            }
        }
        Ok(entries)
    }
}
