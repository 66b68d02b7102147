//! `hashutil`: digests, signatures and base64.

use std::path::{Path, PathBuf};

use brine_data::args::Binary;
use brine_data::digest::{self, Hasher};
use brine_data::{Context, Result, Value, bail, base64, error};
use brine_system::fs::{self, Attributes};

use crate::{Module, Writer, function};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "hashutil",
    functions: &[
        DIGEST,
        DIGEST_FILE,
        MD5_DIGEST,
        SHA256_DIGEST,
        SHA512_DIGEST,
        BASE64_B64ENCODE,
        BASE64_B64DECODE,
        BASE64_ENCODESTRING,
        BASE64_ENCODEFILE,
        BASE64_DECODEFILE,
        HMAC_COMPUTE,
        HMAC_SIGNATURE,
        GITHUB_SIGNATURE,
    ],
    states: &[],
}];

/// The digest of `instr` in hexadecimal.
#[function(tracked)]
fn digest(instr: Binary, #[arg(default = "md5")] checksum: String) -> Result<String> {
    digest::hex(&checksum, &instr.0)
}

/// The digest of a file in hexadecimal.
#[function]
fn digest_file(infile: PathBuf, #[arg(default = "md5")] checksum: String) -> Result<String> {
    let mut hasher = Hasher::new(&checksum)?;
    let mut file = fs::open(&infile)?.ok_or_else(|| missing(&infile))?;
    std::io::copy(&mut file, &mut hasher).context(|| format!("cannot read {}", infile.display()))?;
    Ok(hasher.finish_hex())
}

fn missing(path: &Path) -> brine_data::Error {
    error!("there is no file {}", path.display())
}

/// The MD5 digest of `instr` in hexadecimal.
#[function(tracked)]
fn md5_digest(instr: Binary) -> Result<String> {
    digest::hex("md5", &instr.0)
}

/// The SHA-256 digest of `instr` in hexadecimal.
#[function(tracked)]
fn sha256_digest(instr: Binary) -> Result<String> {
    digest::hex("sha256", &instr.0)
}

/// The SHA-512 digest of `instr` in hexadecimal.
#[function(tracked)]
fn sha512_digest(instr: Binary) -> Result<String> {
    digest::hex("sha512", &instr.0)
}

/// `instr` in base64, on one line.
#[function(tracked)]
fn base64_b64encode(instr: Binary) -> Result<String> {
    Ok(base64::encode(&instr.0))
}

/// What the base64 in `instr` stands for: text if it is UTF-8, else binary data.
#[function(tracked, alias = "base64_decodestring")]
fn base64_b64decode(instr: Binary) -> Result<Value> {
    base64::decode(&instr.0).map(Value::text_or_bytes)
}

/// `instr` in base64, in lines of 76 characters.
#[function(tracked)]
fn base64_encodestring(instr: Binary) -> Result<String> {
    Ok(base64::encode_lines(&instr.0))
}

/// A file's contents in base64, in lines of 76 characters.
#[function]
fn base64_encodefile(fname: PathBuf) -> Result<String> {
    Ok(base64::encode_lines(&fs::read_if_exists(&fname)?.ok_or_else(|| missing(&fname))?))
}

/// Writes what the base64 in `instr` stands for to `outfile`.
#[function]
fn base64_decodefile(job: &Writer, instr: Binary, outfile: PathBuf) -> Result<bool> {
    fs::replace(job.permit(), &outfile, &base64::decode(&instr.0)?, Attributes::default())?;
    Ok(true)
}

/// The HMAC-SHA-256 of `string` in hexadecimal.
#[function(tracked)]
fn hmac_compute(string: Binary, shared_secret: Binary) -> Result<String> {
    Ok(hex::encode(digest::hmac_sha256(&shared_secret.0, &string.0)))
}

/// Whether `challenge_hmac` is the HMAC-SHA-256 of `string` in base64.
#[function(tracked)]
fn hmac_signature(string: Binary, shared_secret: Binary, challenge_hmac: Binary) -> Result<bool> {
    let signature = base64::decode(&challenge_hmac.0).unwrap_or_default();
    digest::verify_hmac("sha256", &shared_secret.0, &string.0, &signature)
}

/// Whether `challenge_hmac`, as in a GitHub webhook's `sha256=...` header, signs `string`.
#[function(tracked)]
fn github_signature(string: Binary, shared_secret: Binary, challenge_hmac: String) -> Result<bool> {
    let Some((algorithm, signature)) = challenge_hmac.split_once('=') else {
        bail!("the signature must start with its hash type, as in sha256=...");
    };
    digest::verify_hmac(algorithm, &shared_secret.0, &string.0, &hex::decode(signature).unwrap_or_default())
}
