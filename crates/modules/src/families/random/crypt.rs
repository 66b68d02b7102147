//! Password hashes in the form that `/etc/shadow` holds.

use brine_data::chance::Chance;
use brine_data::{Result, bail, error};
use sha_crypt::{Params, sha256_crypt, sha512_crypt};

const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const SALT_LENGTH: usize = 16;

/// `algorithm` is `sha512` or `sha256`. A `salt` may start with `rounds=N$`; without one, a random one is drawn.
pub(crate) fn hash(algorithm: &str, salt: Option<&str>, password: &str) -> Result<String> {
    let salt =
        salt.map_or_else(|| Chance::System.text(&ALPHABET.map(char::from), SALT_LENGTH), |salt| Ok(salt.into()))?;
    let (rounds, params, salt) = match salt.strip_prefix("rounds=").and_then(|rest| rest.split_once('$')) {
        Some((rounds, salt)) => {
            let params = rounds.parse().ok().and_then(|rounds| Params::new(rounds).ok());
            (format!("rounds={rounds}$"), params.ok_or_else(|| error!("rounds must be from 1000 to 999999999"))?, salt)
        }
        None => (String::new(), Params::RECOMMENDED, salt.as_str()),
    };
    let salt: String = salt.chars().take_while(|next| *next != '$').take(SALT_LENGTH).collect();
    let (password, salt_bytes) = (password.as_bytes(), salt.as_bytes());
    let (id, digits) = match algorithm {
        "sha512" => (6, encode(&sha512_crypt(password, salt_bytes, params), <[u8]>::rotate_left)),
        "sha256" => (5, encode(&sha256_crypt(password, salt_bytes, params), <[u8]>::rotate_right)),
        _ => bail!("brine does not support the password hash '{algorithm}': use sha512 or sha256"),
    };
    Ok(format!("${id}${rounds}{salt}${digits}"))
}

/// The format takes one byte from each third of the digest at a time, in an order that turns with every group.
fn encode(digest: &[u8], turn: fn(&mut [u8], usize)) -> String {
    let third = digest.len() / 3;
    let groups = (0..third).map(|index| {
        let mut group = vec![digest[index], digest[index + third], digest[index + 2 * third]];
        turn(&mut group, index % 3);
        group
    });
    let remainder = digest[3 * third..].iter().rev().copied().collect();
    let digits = groups.chain([remainder]).flat_map(|group: Vec<u8>| {
        let number = group.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
        (0..=group.len()).map(move |place| char::from(ALPHABET[(number >> (6 * place)) & 63]))
    });
    digits.collect()
}
