//! Roles' passwords. They are hashed here, so that they reach neither the server nor its log.

use std::num::NonZeroU32;

use brine_data::args::ParamKind;
use brine_data::digest::{self, hmac_sha256};
use brine_data::{FromValue, Result, Value, bail, base64, error};
use ring::pbkdf2;
use ring::rand::{SecureRandom, SystemRandom};

const SCRAM: &str = "SCRAM-SHA-256$";
const ROUNDS: NonZeroU32 = NonZeroU32::new(4096).unwrap();

/// The `encrypted` argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scheme {
    /// MD5 for a new password. A stored one of either kind will do.
    Unstated,
    Md5,
    Scram,
}

impl FromValue for Scheme {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Scheme> {
        match (&value, value.as_str()) {
            // No server since version 10 stores a password unhashed.
            (Value::Null | Value::Bool(false), _) => Ok(Scheme::Unstated),
            (Value::Bool(true), _) | (_, Some("md5")) => Ok(Scheme::Md5),
            (_, Some("scram-sha-256")) => Ok(Scheme::Scram),
            _ => bail!("expected md5, scram-sha-256 or a boolean"),
        }
    }

    fn when_absent() -> Option<Scheme> {
        Some(Scheme::Unstated)
    }
}

impl Scheme {
    /// What to give the server. `password` may be a hash already.
    pub fn hash(self, role: &str, password: &str) -> Result<String> {
        match self {
            _ if is_hash(password) => Ok(password.to_owned()),
            // Clients normalise such a password first, with tables that only the server has.
            Scheme::Scram if !password.is_ascii() => Ok(password.to_owned()),
            Scheme::Scram => {
                let mut salt = [0; 16];
                SystemRandom::new().fill(&mut salt).map_err(|_| error!("the system gives no random numbers"))?;
                Ok(scram(password, &salt, ROUNDS))
            }
            Scheme::Md5 | Scheme::Unstated => md5(role, password),
        }
    }

    pub fn verifies(self, role: &str, password: &str, stored: &str) -> bool {
        let again = match scram_settings(stored) {
            _ if is_hash(password) => Some(password.to_owned()),
            Some((salt, rounds)) if self != Scheme::Md5 => Some(scram(password, &salt, rounds)),
            None if self != Scheme::Scram => md5(role, password).ok(),
            _ => None,
        };
        again.as_deref() == Some(stored)
    }
}

fn is_hash(password: &str) -> bool {
    let is_md5 = |digits: &str| digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    password.strip_prefix("md5").is_some_and(is_md5) || scram_settings(password).is_some()
}

fn md5(role: &str, password: &str) -> Result<String> {
    Ok(format!("md5{}", digest::hex("md5", format!("{password}{role}").as_bytes())?))
}

fn scram(password: &str, salt: &[u8], rounds: NonZeroU32) -> String {
    let mut salted = [0; 32];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, salt, password.as_bytes(), &mut salted);
    let stored_key = ring::digest::digest(&ring::digest::SHA256, &hmac_sha256(&salted, b"Client Key"));
    let server_key = hmac_sha256(&salted, b"Server Key");
    let [salt, stored_key, server_key] = [salt, stored_key.as_ref(), &server_key].map(base64::encode);
    format!("{SCRAM}{rounds}:{salt}${stored_key}:{server_key}")
}

fn scram_settings(hash: &str) -> Option<(Vec<u8>, NonZeroU32)> {
    let (rounds, salt) = hash.strip_prefix(SCRAM)?.split_once('$')?.0.split_once(':')?;
    Some((base64::decode(salt.as_bytes()).ok()?, rounds.parse().ok()?))
}
