//! `random`: random numbers, passwords and samples. A seed gives the same result as it does in Salt.

pub(crate) mod crypt;

use brine_data::args::Binary;
use brine_data::chance::Chance;
use brine_data::{Arguments, Result, Value, bail, base64, digest};

use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "random",
    functions: &[HASH, STR_ENCODE, GET_STR, SHADOW_HASH, RAND_INT, SEED, SAMPLE, SHUFFLE],
    states: &[],
}];

const LONGEST_TEXT: usize = 1 << 20;

/// The digest of `value` in hexadecimal.
#[function(tracked)]
fn hash(value: Binary, #[arg(default = "sha512")] algorithm: String) -> Result<String> {
    digest::hex(&algorithm, &value.0)
}

/// `value` in base64, the only encoder there is.
#[function(tracked)]
fn str_encode(value: Binary, #[arg(default = "base64")] encoder: String) -> Result<String> {
    if encoder != "base64" {
        bail!("unknown encoder '{encoder}': use base64");
    }
    Ok(base64::encode(&value.0))
}

#[derive(Arguments)]
struct Alphabet {
    /// Draw from these characters alone.
    #[arg(default = "")]
    chars: String,
    #[arg(default = true)]
    lowercase: bool,
    #[arg(default = true)]
    uppercase: bool,
    #[arg(default = true)]
    digits: bool,
    #[arg(default = true)]
    punctuation: bool,
    #[arg(default)]
    whitespace: bool,
    /// Draw from all printable ASCII, whatever else is given.
    #[arg(default)]
    printable: bool,
}

impl Alphabet {
    fn characters(&self) -> Vec<char> {
        if !self.printable && !self.chars.is_empty() {
            return self.chars.chars().collect();
        }
        let is_wanted = |character: &char| match character {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '!'..='~' => self.punctuation,
            _ => self.whitespace,
        };
        (' '..='~').chain('\t'..='\r').filter(|character| self.printable || is_wanted(character)).collect()
    }
}

/// Random text that is fit for a password.
#[function]
fn get_str(#[arg(default = 20)] length: usize, #[arg(flatten)] alphabet: Alphabet) -> Result<String> {
    if length > LONGEST_TEXT {
        bail!("the length must be at most {LONGEST_TEXT}");
    }
    Chance::System.text(&alphabet.characters(), length)
}

/// A password's hash for `/etc/shadow`. The salt and the password are random unless they are given.
#[function(tracked)]
fn shadow_hash(
    job: &Reader,
    crypt_salt: Option<String>,
    password: Option<String>,
    /// `sha512` or `sha256`.
    #[arg(default = "sha512")]
    algorithm: String,
) -> Result<String> {
    if crypt_salt.is_none() || password.is_none() {
        job.untracked("random.shadow_hash");
    }
    let password = password.map_or_else(|| Chance::System.text(&Vec::from_iter('!'..='~'), 20), Ok)?;
    crypt::hash(&algorithm, crypt_salt.as_deref(), &password)
}

/// Without a seed the result differs every time, so a render that asks for it is not reused.
fn chance(job: &Reader, seed: Option<Value>, seeded: fn(&Value) -> Result<Chance>) -> Result<Chance> {
    if seed.is_none() {
        job.untracked("random");
    }
    seed.as_ref().map_or(Ok(Chance::System), seeded)
}

/// A whole number from `start` to `end`, both included.
#[function(tracked)]
fn rand_int(
    job: &Reader,
    #[arg(default = 1)] start: i64,
    #[arg(default = 10)] end: i64,
    seed: Option<Value>,
) -> Result<i128> {
    chance(job, seed, Chance::seeded)?.between(start.into(), end.into())
}

/// A whole number below `range` that is always the same for one minion, or for one `hash`: for spreading jobs out.
#[function(tracked)]
fn seed(job: &Reader, #[arg(default = 10)] range: i64, hash: Option<Value>) -> Result<i128> {
    Chance::seeded(&hash.map_or_else(|| job.grain("id"), Ok)?)?.between(0, i128::from(range) - 1)
}

/// `size` different items of the list `value`.
#[function(tracked)]
fn sample(job: &Reader, value: Vec<Value>, size: usize, seed: Option<Value>) -> Result<Vec<Value>> {
    chance(job, seed, Chance::seeded_by_digest)?.sample(value, size)
}

/// The items of the list `value` in random order.
#[function(tracked)]
fn shuffle(job: &Reader, value: Vec<Value>, seed: Option<Value>) -> Result<Vec<Value>> {
    let size = value.len();
    sample(job, value, size, seed)
}
