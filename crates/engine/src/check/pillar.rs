//! The pillar tree: each file by itself, and then one minion's pillar as a whole.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use brine_cache::{FileServer, LocalFiles};
use brine_data::merge::{self, Lists};
use brine_data::{Map, Result, error};
use brine_modules::Job;
use brine_pillar::{File, Placement, Settings};
use brine_render::Table;

use super::files::{Attempt, Files};
use super::report::{Remark, Report, Severity};
use super::shape::sls_name;
use crate::context::Context;
use crate::pillar::PillarFiles;
use crate::trees::pillar_roots;

pub(super) struct Compiled {
    pub values: Map,
    /// False if it lacks something that the real minion gets.
    pub is_whole: bool,
    /// The files of the pillar tree, which may lie inside the state tree.
    pub paths: HashSet<PathBuf>,
}

pub(super) fn check(context: &Context, minion_is_real: bool, extra: &Map, report: &mut Report) -> Result<Compiled> {
    let config = context.config();
    let server = Arc::new(LocalFiles::new(pillar_roots(config)?, Instant::now()));
    let settings = Settings::read(config.values(), None, Placement::Masterless)?;
    let files = Files::pillar(context, &*server);

    let mut attempts = Vec::new();
    for (environment, path) in files.sls_files()? {
        let mut variables = brine_render::sls_variables(&sls_name(&path), &path);
        variables.insert("saltenv", &environment);
        let mut attempt = Attempt::watching(context, |context| {
            let source = server.read(&environment, &path)?.unwrap_or_default();
            let file = File { environment: &environment, path: &path, source: &source, variables: &variables };
            let tree = PillarFiles { files: server.clone(), repository: None };
            crate::pillar::render(&context.for_pillar(Some(tree), None, Map::new()), &settings.shared, file)
        });
        // An include may hand it variables.
        attempt.reads_minion = true;
        attempts.push(((environment, path), attempt));
    }
    let imported: HashSet<_> = attempts.iter().flat_map(|(_, attempt)| &attempt.imports).collect();
    for (file, attempt) in attempts.iter().filter(|(file, _)| !imported.contains(file)) {
        files.judge(file, attempt, false, report)?;
    }

    let compiled = context.table(Table::Pillar);
    let refusals = std::mem::take(&mut *context.gathered.refusals.lock());
    let environment = config.get::<Option<String>>("pillarenv")?.unwrap_or_else(|| "base".to_owned());
    let top = (environment, config.get("state_top")?);
    if let Err(error) = &compiled {
        let is_certain = refusals.is_empty() && (minion_is_real || !files.may_come_from_data(&top.0, error));
        let remark = files.remark(if is_certain { Severity::Error } else { Severity::Doubt }, &top, error.clone());
        if !report.has_at(&remark, remark.severity) {
            report.note(remark);
        }
    }
    if refusals.iter().any(|what| what == "ext_pillar") {
        let error = error!("ext_pillar is not run by a check").with_hint("give its values with --pillar FILE");
        report.note(Remark { severity: Severity::Doubt, file: config.get("conf_file")?, error });
    }
    let is_whole = compiled.is_ok() && refusals.is_empty() && (!attempts.is_empty() || !extra.is_empty());
    let mut values = compiled.unwrap_or_default();
    merge::update(&mut values, extra, Lists::Replace);
    let paths = attempts.iter().map(|((environment, path), _)| files.on_disk(environment, path)).collect();
    Ok(Compiled { values, is_whole, paths })
}
