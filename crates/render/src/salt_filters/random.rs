//! Random text and choices. With a seed they are the same as Salt's.

use brine_data::chance::Chance;
use brine_data::{Result, Value, bail, digest, filter};

use super::items::Items;
use crate::World;

const LONGEST_TEXT: usize = 1 << 20;

fn unseeded(world: &dyn World) -> Chance {
    world.untracked("randomness");
    Chance::System
}

#[filter]
fn random_hash(
    world: &dyn World,
    #[arg(default = 9_999_999_999)] size: u64,
    #[arg(default = "md5")] hash_type: String,
) -> Result<String> {
    digest::hex(&hash_type, unseeded(world).between(0, size.into())?.to_string().as_bytes())
}

/// Characters of the base64 alphabet.
#[filter]
fn random_str(world: &dyn World, #[arg(default = 32)] size: usize) -> Result<String> {
    if size > LONGEST_TEXT {
        bail!("the size must be at most {LONGEST_TEXT}");
    }
    let alphabet: Vec<char> = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']).collect();
    unseeded(world).text(&alphabet, size)
}

#[filter]
fn gen_mac(world: &dyn World, #[arg(default = "AC:DE:48")] prefix: String) -> Result<String> {
    let [.., first, second, third] = unseeded(world).between(0, 0xff_ffff)?.to_be_bytes();
    Ok(format!("{prefix}:{first:02X}:{second:02X}:{third:02X}"))
}

#[filter]
fn random_sample(world: &dyn World, value: Items, size: usize, seed: Option<Value>) -> Result<Vec<Value>> {
    seed.as_ref().map_or_else(|| Ok(unseeded(world)), Chance::seeded_by_digest)?.sample(value.0, size)
}

#[filter]
fn random_shuffle(world: &dyn World, value: Items, seed: Option<Value>) -> Result<Vec<Value>> {
    let size = value.0.len();
    random_sample(world, value, size, seed)
}
