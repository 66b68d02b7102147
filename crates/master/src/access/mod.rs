//! The one gate. Whatever acts for a caller takes a [`Grant`], and only this module makes them.

mod eauth;
mod logins;
mod password_file;
mod peers;
mod rules;
mod throttle;

use brine_data::{Args, Error, ErrorKind, Map, Result, error, map};
use brine_engine::Call;
use brine_store::StoredJob;
use brine_system::{Host, accounts, daemon};
use brine_wire::local::Target;

pub use self::eauth::Networks;
pub use self::logins::{Logins, Visitor};
pub use self::peers::{PeerGate, PeerRules};
use self::rules::Permission;
pub use self::rules::Rules;
pub use self::throttle::{Throttle, host_of};
use crate::audit;
use crate::settings::Settings;
use crate::targeting::{Matched, Survey};

/// Leave for a user to act on a `T`.
pub struct Grant<T> {
    user: String,
    subject: T,
}

/// Leave to use the event bus.
#[derive(Clone, PartialEq, Eq)]
pub struct Events {
    /// How the tags start that may be heard.
    areas: Vec<&'static str>,
}

impl Events {
    fn all() -> Events {
        Events { areas: vec![""] }
    }

    pub fn include(&self, tag: &str) -> bool {
        self.areas.iter().any(|area| tag.starts_with(area))
    }
}

/// Leave to speak for the visitors of the HTTP API.
pub struct Visits;

/// A runner to call, and whether its caller owns the master.
pub struct Runner {
    pub call: Call,
    pub by_owner: bool,
}

/// A wheel function to call.
pub struct Wheel {
    pub call: Call,
}

impl<T> Grant<T> {
    pub fn user(&self) -> &str {
        &self.user
    }

    pub fn subject(&self) -> &T {
        &self.subject
    }

    pub fn into_parts(self) -> (String, T) {
        (self.user, self.subject)
    }
}

impl Grant<Runner> {
    /// A runner reaches minions in its caller's name.
    pub fn extend_to(&self, survey: &Survey, target: &Target) -> Result<Grant<Matched>> {
        let target = survey.parse(target)?;
        check_pillar_use(&target, self.subject.by_owner)?;
        Ok(Grant { user: self.user.clone(), subject: survey.resolve(&target)? })
    }
}

/// Stands between one request and the master. Every method may block.
pub struct Gate<'a> {
    settings: &'a Settings,
    name: String,
    permissions: Vec<&'a Permission>,
    /// The rights are from `external_auth`, not from `publisher_acl`.
    is_visitor: bool,
    /// Root, or the user that the master runs as.
    is_owner: bool,
}

impl<'a> Gate<'a> {
    /// `uid` is the kernel's word. The account is looked up for each request, so one that is removed loses its
    /// rights at once. Only an owner is believed about `sudo`.
    pub fn new(settings: &'a Settings, uid: u32, sudo_user: Option<&str>) -> Result<Gate<'a>> {
        let (host, is_owner) = (Host::default(), daemon::is_owner(uid));
        let account = accounts::user_with_id(&host, uid)?;
        let name = match (&account, sudo_user) {
            (_, Some(sudo_user)) if is_owner => format!("sudo_{sudo_user}"),
            (Some(account), _) => account.name.clone(),
            (None, _) if is_owner => uid.to_string(),
            (None, _) => return Err(error!("user {uid} has no account on the master")),
        };
        let groups = account.filter(|_| !is_owner).map_or(Ok(Vec::new()), |account| group_names(&host, &account))?;
        let permissions = settings.rules.permissions(&name, &groups);
        Ok(Gate { settings, name, permissions, is_visitor: false, is_owner })
    }

    /// Nobody is the owner by way of the HTTP API, not even root.
    pub fn visitor(settings: &'a Settings, visitor: &Visitor) -> Gate<'a> {
        let permissions = visitor.holdings(settings).into_iter().flat_map(|holding| &holding.permissions).collect();
        Gate { settings, name: visitor.name().to_owned(), permissions, is_visitor: true, is_owner: false }
    }

    /// For what the master's owner has set up and the master then does by itself, such as a reaction. `user` is the
    /// name on the record.
    pub fn internal(settings: &'a Settings, user: &str) -> Gate<'a> {
        Gate { settings, name: user.to_owned(), permissions: Vec::new(), is_visitor: false, is_owner: true }
    }

    /// Every call must be allowed on every minion that the target turns out to mean.
    pub fn job(&self, survey: &Survey, target: &Target, calls: &[Call]) -> Result<Grant<Matched>> {
        let details = || map! { "tgt" => &target.tgt, "calls" => audit::calls(calls) };
        let rules = &self.settings.rules;
        if let Some(call) = calls.iter().find(|call| rules.bars_function(&call.function)) {
            return Err(self.refuse(&format!("run {}, which is in publisher_acl_blacklist", call.function), details()));
        }
        let permissions = &self.permissions;
        if rules.bars_user(&self.name) || !self.is_owner && permissions.is_empty() {
            return Err(self.refuse("run jobs", details()));
        }
        let parsed = survey.parse(target).map_err(|error| error.of_kind(ErrorKind::Usage))?;
        check_pillar_use(&parsed, self.is_owner || self.visits_everywhere(&bare("pillar.items")))?;
        let matched = survey.resolve(&parsed)?;
        for call in calls.iter().filter(|call| !self.is_owner && !self.visits_everywhere(call)) {
            let scopes: Vec<_> = permissions.iter().filter_map(|permission| permission.scope_for(call)).collect();
            // An error here could quote a pillar file, so it only counts as a no.
            let covered = |minion| scopes.iter().any(|scope| survey.matches(scope, minion).unwrap_or(false));
            if matched.minions.is_empty() || !matched.missing.is_empty() || !matched.minions.iter().all(covered) {
                return Err(self.refuse(&format!("run {} on '{}'", call.function, target.tgt), details()));
            }
        }
        Ok(self.grant(matched))
    }

    /// Others than the owner may follow only their own jobs.
    pub fn attach(&self, job: StoredJob) -> Result<Grant<StoredJob>> {
        let allowed = self.is_owner || job.user == self.name && !self.permissions.is_empty();
        self.decide(allowed, "follow this job", map! { "jid" => &job.jid }, job)
    }

    pub fn runner(&self, mut call: Call) -> Result<Grant<Runner>> {
        // In Salt, `jobs.*` only reads, and is given out accordingly. This name would let it kill anybody's job.
        if self.is_visitor && call.function == "jobs.stop" {
            call.function = "batch.stop".to_owned();
        }
        let allowed = self.is_owner || self.permissions.iter().any(|permission| permission.allows_runner(&call));
        let (what, details) = (
            format!("use the runner {}", call.function),
            map! { "calls" => audit::calls(std::slice::from_ref(&call)) },
        );
        self.decide(allowed, &what, details, Runner { call, by_owner: self.is_owner })
    }

    pub fn wheel(&self, call: Call) -> Result<Grant<Wheel>> {
        let details = map! { "calls" => audit::calls(std::slice::from_ref(&call)) };
        let allowed = self.is_owner || self.permissions.iter().any(|permission| permission.allows_wheel(&call));
        self.decide(allowed, &format!("use the wheel function {}", call.function), details, Wheel { call })
    }

    /// The bus carries every minion's returns.
    pub fn events(&self) -> Result<Grant<Events>> {
        self.decide(self.is_owner, "use the event bus", Map::new(), Events::all())
    }

    /// A visitor hears everything with `@events`, or by being able to do anything on the master or on every minion.
    /// Others hear only what they could look up: the bus also has runners' returns and the secrets of hooks.
    /// Unlike [`Gate::events`], it is never asked before firing.
    pub fn listen(&self) -> Result<Grant<Events>> {
        let holds = |allows: &dyn Fn(&Permission) -> bool| self.permissions.iter().copied().any(allows);
        let may_run = |runner: &str| holds(&|permission| permission.allows_runner(&bare(runner)));
        let mut heard = Events { areas: Vec::new() };
        if ["jobs.lookup_jid", "jobs.list_job", "jobs.print_job"].into_iter().any(may_run) {
            heard.areas.extend(["salt/job/", "salt/batch/"]);
        }
        if holds(&|permission| permission.allows_wheel(&bare("key.list_all"))) {
            heard.areas.extend(["salt/auth", "salt/key"]);
        }
        if holds(&Permission::allows_listening) || may_run("salt.cmd") || self.visits_everywhere(&bare("cmd.run")) {
            heard = Events::all();
        }
        self.decide(!heard.areas.is_empty(), "listen to events, which takes '@events'", Map::new(), heard)
    }

    pub fn visits(&self) -> Result<Grant<Visits>> {
        // The owner's being barred from running jobs says nothing about the visitors.
        if self.is_owner { Ok(self.grant(Visits)) } else { Err(self.refuse("serve the API", Map::new())) }
    }

    /// Such a visitor learns nothing from a target that matches nobody, and so is not refused for one.
    fn visits_everywhere(&self, call: &Call) -> bool {
        self.is_visitor
            && !self.settings.rules.bars_function(&call.function)
            && self.permissions.iter().any(|permission| permission.allows_everywhere(call))
    }

    fn decide<T>(&self, allowed: bool, what: &str, details: Map, subject: T) -> Result<Grant<T>> {
        if allowed && !self.settings.rules.bars_user(&self.name) {
            Ok(self.grant(subject))
        } else {
            Err(self.refuse(what, details))
        }
    }

    fn grant<T>(&self, subject: T) -> Grant<T> {
        Grant { user: self.name.clone(), subject }
    }

    fn refuse(&self, what: &str, details: Map) -> Error {
        self.settings.audit.refusal(&self.name, details);
        error!("{} may not {what}", self.name).with_hint("the master's publisher_acl and its blacklist say who may")
    }
}

fn bare(function: &str) -> Call {
    Call { function: function.to_owned(), args: Args::default() }
}

fn group_names(host: &Host, account: &accounts::User) -> Result<Vec<String>> {
    let groups = accounts::group_ids(account)?.into_iter().map(|gid| accounts::group_with_id(host, gid));
    groups.filter_map(Result::transpose).map(|group| Ok(group?.name)).collect()
}

/// Seeing who matches `password:a*` would give a secret away letter by letter.
fn check_pillar_use(target: &brine_target::Target, is_owner: bool) -> Result<()> {
    if target.reads_pillar() && !is_owner {
        Err(error!("only the master's owner may target by pillar"))
    } else {
        Ok(())
    }
}
