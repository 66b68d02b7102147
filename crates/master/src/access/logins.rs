//! Finding out who a visitor of the HTTP API is, from a password or a token. Every method may block.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use brine_data::{Context, Error, Result, Value, digest, map};
use brine_store::tokens::{Login, Tokens};
use brine_wire::Token;
use brine_wire::local::api::{Answer, Credentials, Ground, Password, Refusal};
use brine_wire::time::calendar_micros;
use parking_lot::Mutex;
use ring::rand::SystemRandom;
use tokio::sync::Semaphore;

use super::eauth::{Holding, Realm};
use super::throttle::{Throttle, WINDOW, host_of};
use crate::metrics::COUNTERS;
use crate::settings::Settings;

/// The cost of SHA-crypt grows with the square of the password's length.
const LONGEST_PASSWORD: usize = 1024;
const LONGEST_NAME: usize = 256;
/// A user's oldest tokens go when there are more.
const MOST_TOKENS_OF_ONE: usize = 10_000;
/// How many times `max_failed_logins` an address has for all users, and a user from all addresses.
const WIDER_LIMIT: usize = 10;

pub struct Logins {
    tokens: Box<dyn Tokens>,
    failures: Throttle<(Option<IpAddr>, Option<u64>)>,
    hasher: RandomState,
    last_sweep: Mutex<Option<Instant>>,
    /// Checking a password is slow on purpose, and anybody can ask for it. Hold a place while doing so.
    pub password_checks: Semaphore,
    /// A place for each runner or wheel function that a visitor has going.
    pub calls: std::sync::Arc<Semaphore>,
}

/// Somebody who has just proved who they are.
#[derive(Clone)]
pub struct Visitor {
    pub(super) name: String,
    pub(super) eauth: String,
    pub(super) groups: Vec<String>,
}

impl Visitor {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn holdings<'a>(&self, settings: &'a Settings) -> Vec<&'a Holding> {
        let realm = settings.rules.external.realm(&self.eauth);
        realm.map_or(Vec::new(), |realm| realm.holdings(&self.name, &self.groups))
    }
}

impl Logins {
    pub fn new(tokens: Box<dyn Tokens>) -> Logins {
        Logins {
            tokens,
            failures: Throttle::default(),
            hasher: RandomState::new(),
            last_sweep: Mutex::new(None),
            password_checks: Semaphore::new(8),
            calls: Semaphore::new(128).into(),
        }
    }

    pub fn identify(&self, settings: &Settings, credentials: &Credentials, from: IpAddr) -> Result<Visitor, Refusal> {
        match credentials {
            Credentials::Password(password) => self.by_password(settings, password, from),
            Credentials::Token(token) => self
                .by_token(settings, token, from)
                .map_err(fault)?
                .ok_or_else(|| Ground::Stranger.because("the token is unknown, has expired or has been withdrawn")),
        }
    }

    pub fn issue(
        &self,
        settings: &Settings,
        visitor: &Visitor,
        asked: Option<Duration>,
        from: IpAddr,
    ) -> Result<Answer> {
        self.sweep()?;
        let (external, Visitor { name, eauth, .. }) = (&settings.rules.external, visitor);
        let random = ring::rand::generate::<[u8; 32]>(&SystemRandom::new()).context(|| "cannot make a token")?;
        let (token, started) = (Token::from(hex::encode(random.expose())), calendar_micros());
        let lifetime = external.lifetime(eauth, name, asked).as_micros().try_into().unwrap_or(i64::MAX);
        let expires = started.saturating_add(lifetime);
        let mark = external.realm(eauth).map_or(Ok(String::new()), |realm| mark(realm, name, &token))?;
        self.tokens
            .add(&token.digest(), &Login { user: name.clone(), eauth: eauth.clone(), started, expires, mark })?;
        settings.audit.note(name, "login", map! { "eauth" => eauth, "from" => from.to_string() });
        let mut rights: Vec<Value> = Vec::new();
        for right in visitor.holdings(settings).into_iter().flat_map(|holding| &holding.written) {
            rights.extend((!rights.contains(right)).then(|| right.clone()));
        }
        rights.sort_by_cached_key(|right| (right.as_str().is_none(), right.to_string()));
        Ok(Answer::LoggedIn { token, start: started as f64 / 1e6, expire: expires as f64 / 1e6, rights })
    }

    /// False if there is no such token.
    pub fn withdraw(&self, token: &Token) -> Result<bool> {
        self.tokens.remove(&token.digest())
    }

    /// Counts the tokens that were withdrawn.
    pub fn withdraw_all_of(&self, user: &str) -> Result<usize> {
        let own = self.tokens.all()?.into_iter().filter(|(_, login)| login.user == user);
        own.map(|(digest, _)| self.tokens.remove(&digest).map(usize::from)).sum()
    }

    fn by_password(&self, settings: &Settings, password: &Password, from: IpAddr) -> Result<Visitor, Refusal> {
        let (Password { eauth, user, secret }, external) = (password, &settings.rules.external);
        let (host, name) = (Some(host_of(from)), Some(self.hasher.hash_one(user)));
        let wider = external.most_failures.saturating_mul(WIDER_LIMIT);
        let limits = [((host, name), external.most_failures), ((host, None), wider), ((None, name), wider)];
        if limits.iter().any(|(key, limit)| self.failures.has_reached(key, *limit)) {
            return Err(Ground::TooMany.because("there have been too many failed logins; try again in a minute"));
        }
        let is_sane = (1..=LONGEST_PASSWORD).contains(&secret.reveal().len())
            && (1..=LONGEST_NAME).contains(&user.len())
            && !user.contains(char::is_control);
        let admitted = if is_sane { admit(settings, eauth, user, Some(secret.reveal()), from) } else { Ok(None) };
        admitted.map_err(fault)?.ok_or_else(|| {
            limits.into_iter().for_each(|(key, _)| self.failures.count(key));
            COUNTERS.failed_logins.add();
            let shown = user[..user.floor_char_boundary(LONGEST_NAME)].escape_debug().to_string();
            tracing::warn!("failed login from {from} as '{shown}'");
            settings.audit.refusal(&shown, map! { "login" => "failed", "from" => from.to_string() });
            Ground::Stranger.because("the user, the password or the kind of login is wrong")
        })
    }

    fn by_token(&self, settings: &Settings, token: &Token, from: IpAddr) -> Result<Option<Visitor>> {
        let login = self.tokens.get(&token.digest())?.filter(|login| calendar_micros() < login.expires);
        let Some(Login { user, eauth, mark: made, .. }) = login else { return Ok(None) };
        match settings.rules.external.realm(&eauth) {
            Some(realm) if mark(realm, &user, token)? == made => admit(settings, &eauth, &user, None, from),
            _ => Ok(None),
        }
    }

    /// Only a login adds a token, so it is also the time to drop old ones.
    fn sweep(&self) -> Result<()> {
        let mut last_sweep = self.last_sweep.lock();
        if last_sweep.is_some_and(|last| last.elapsed() < WINDOW) {
            return Ok(());
        }
        *last_sweep = Some(Instant::now());
        drop(last_sweep);
        let (mut logins, mut kept, now) = (self.tokens.all()?, HashMap::new(), calendar_micros());
        logins.sort_by_key(|(_, login)| std::cmp::Reverse(login.started));
        for (digest, login) in logins {
            let count = kept.entry(login.user).or_insert(0);
            if login.expires <= now || *count >= MOST_TOKENS_OF_ONE {
                self.tokens.remove(&digest)?;
            } else {
                *count += 1;
            }
        }
        Ok(())
    }
}

/// The account is checked even for a user without rights, so that the time taken does not tell who has any.
fn admit(
    settings: &Settings,
    eauth: &str,
    user: &str,
    password: Option<&str>,
    from: IpAddr,
) -> Result<Option<Visitor>> {
    let rules = &settings.rules;
    let Some(realm) = rules.external.realm(eauth) else { return Ok(None) };
    if !realm.admits(user, password, from)? || rules.bars_user(user) || !rules.external.allows_origin(user, from) {
        return Ok(None);
    }
    let visitor = Visitor { name: user.to_owned(), eauth: eauth.to_owned(), groups: realm.groups(user)? };
    Ok(visitor.holdings(settings).iter().any(|holding| !holding.permissions.is_empty()).then_some(visitor))
}

fn mark(realm: &Realm, user: &str, token: &Token) -> Result<String> {
    Ok(hex::encode(digest::hmac_sha256(token.reveal().as_bytes(), realm.stored_password(user)?.as_bytes())))
}

/// The details are for the master's owner, not for strangers.
fn fault(error: Error) -> Refusal {
    tracing::error!("cannot check a login: {error}");
    Ground::Failed.because("the master cannot check logins; its log says why")
}
