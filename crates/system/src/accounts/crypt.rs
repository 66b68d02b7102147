//! Password hashes as `crypt(3)` writes them.

use brine_data::digest::Hasher;
use brine_data::{Result, bail, error};
use ring::rand::{SecureRandom, SystemRandom};
use sha_crypt::{Params, sha256_crypt, sha512_crypt};

const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The order in which each scheme writes the bytes of its digest, three at a time.
const MD5_ORDER: [usize; 16] = [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11];
const SHA256_ORDER: [usize; 32] = [
    0, 10, 20, 21, 1, 11, 12, 22, 2, 3, 13, 23, 24, 4, 14, 15, 25, 5, 6, 16, 26, 27, 7, 17, 18, 28, 8, 9, 19, 29, 31,
    30,
];
const SHA512_ORDER: [usize; 64] = [
    0, 21, 42, 22, 43, 1, 44, 2, 23, 3, 24, 45, 25, 46, 4, 47, 5, 26, 6, 27, 48, 28, 49, 7, 50, 8, 29, 9, 30, 51, 31,
    52, 10, 53, 11, 32, 12, 33, 54, 34, 55, 13, 56, 14, 35, 15, 36, 57, 37, 58, 16, 59, 17, 38, 18, 39, 60, 40, 61, 19,
    62, 20, 41, 63,
];

/// `setting` is a salt, perhaps after `rounds=N$`. Without one the salt is random.
pub fn hash(password: &str, algorithm: &str, setting: Option<&str>) -> Result<String> {
    let setting = setting.map_or_else(random_salt, |setting| Ok(setting.to_owned()))?;
    let (rounds, rest) = match setting.strip_prefix("rounds=").and_then(|rest| rest.split_once('$')) {
        Some((count, rest)) if algorithm != "md5" => (count.parse::<u32>().ok(), rest),
        _ => (None, setting.as_str()),
    };
    let longest = if algorithm == "md5" { 8 } else { 16 };
    let salt: String = rest.chars().take_while(|letter| *letter != '$').take(longest).collect();
    if !salt.chars().all(|letter| letter.is_ascii_graphic() && letter != ':') {
        bail!("a salt consists of printable ASCII characters other than the colon");
    }
    let params = Params::new(rounds.unwrap_or(Params::RECOMMENDED_ROUNDS))
        .map_err(|_| error!("a hash takes at least {} rounds", Params::ROUNDS_MIN))?;
    let password = password.as_bytes();
    let (scheme, digest) = match algorithm {
        "sha512" => (6, encode(&sha512_crypt(password, salt.as_bytes(), params), &SHA512_ORDER)),
        "sha256" => (5, encode(&sha256_crypt(password, salt.as_bytes(), params), &SHA256_ORDER)),
        "md5" => (1, encode(&md5_crypt(password, b"$1$", salt.as_bytes())?, &MD5_ORDER)),
        _ => bail!("brine hashes passwords with sha512, sha256 or md5, not with '{algorithm}'"),
    };
    let rounds = rounds.map(|count| format!("rounds={count}$")).unwrap_or_default();
    Ok(format!("${scheme}${rounds}{salt}${digest}"))
}

/// Whether `stored` is a hash of `password`, in a scheme that [`hash`] knows, in bcrypt or in Apache's MD5.
pub fn verifies(password: &str, stored: &str) -> bool {
    if stored.starts_with("$2") {
        return bcrypt::verify(password, stored).unwrap_or(false);
    } else if let Some((salt, digest)) = stored.strip_prefix("$apr1$").and_then(|rest| rest.split_once('$')) {
        let again = md5_crypt(password.as_bytes(), b"$apr1$", salt.as_bytes());
        return again.is_ok_and(|again| same_secret(&encode(&again, &MD5_ORDER), digest));
    }
    let known = [("$6$", "sha512"), ("$5$", "sha256"), ("$1$", "md5")];
    known.into_iter().any(|(prefix, algorithm)| {
        let setting = stored.strip_prefix(prefix);
        setting.is_some() && hash(password, algorithm, setting).is_ok_and(|again| same_secret(&again, stored))
    })
}

/// The time that this takes says nothing of how much the two have in common.
pub fn same_secret(one: &str, other: &str) -> bool {
    let digest = |text: &str| ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    digest(one).as_ref() == digest(other).as_ref()
}

fn random_salt() -> Result<String> {
    let mut bytes = [0; 16];
    SystemRandom::new().fill(&mut bytes).map_err(|_| error!("the system gives no random numbers"))?;
    Ok(bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 64)])).collect())
}

fn encode(digest: &[u8], order: &[usize]) -> String {
    let mut text = String::new();
    for group in order.chunks(3) {
        let bits = group.iter().fold(0, |bits, &place| bits << 8 | usize::from(digest[place]));
        text.extend((0..=group.len()).map(|sextet| char::from(ALPHABET[bits >> (6 * sextet) & 63])));
    }
    text
}

fn md5_crypt(password: &[u8], scheme: &[u8], salt: &[u8]) -> Result<Vec<u8>> {
    let md5 = |parts: &[&[u8]]| -> Result<Vec<u8>> {
        let mut hasher = Hasher::new("md5")?;
        parts.iter().for_each(|part| hasher.update(part));
        Ok(hasher.finish())
    };
    let mut filler: Vec<u8> = md5(&[password, salt, password])?.into_iter().cycle().take(password.len()).collect();
    let mut length = password.len();
    while length > 0 {
        filler.push(if length % 2 == 1 { 0 } else { password[0] });
        length /= 2;
    }
    let mut digest = md5(&[password, scheme, salt, &filler])?;
    for round in 0..1000 {
        let (first, last) = if round % 2 == 1 { (password, &digest[..]) } else { (&digest[..], password) };
        let second = if round % 3 == 0 { &[] } else { salt };
        let third = if round % 7 == 0 { &[] } else { password };
        digest = md5(&[first, second, third, last])?;
    }
    Ok(digest)
}
