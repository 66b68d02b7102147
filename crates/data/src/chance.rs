//! Random choices. With a seed they are Python's, so that values drawn for a host under Salt stay the same.

use std::collections::HashSet;

use rand_mt::Mt;
use ring::rand::{SecureRandom, SystemRandom};

use crate::digest::{self, Hasher};
use crate::{Result, Value, bail, error};

pub enum Chance {
    /// The operating system's generator, which is fit for secrets.
    System,
    Seeded(Box<Mt>),
}

impl Chance {
    /// `random.Random(seed)`
    pub fn seeded(seed: &Value) -> Result<Chance> {
        let number = match seed {
            Value::Bool(flag) => vec![u8::from(*flag)],
            Value::Int(number) => number.unsigned_abs().to_be_bytes().to_vec(),
            Value::Str(text) => with_digest(text.as_bytes())?,
            Value::Bytes(bytes) => with_digest(bytes)?,
            other => bail!("a seed must be text or a whole number, not {}", other.kind()),
        };
        let words = number.rchunks(4).map(|word| word.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)));
        let mut key: Vec<u32> = words.collect();
        key.truncate(key.iter().rposition(|word| *word != 0).unwrap_or_default() + 1);
        Ok(Chance::Seeded(Box::new(Mt::new_with_key(key))))
    }

    /// How Salt seeds samples and shuffles.
    pub fn seeded_by_digest(seed: &Value) -> Result<Chance> {
        Chance::seeded(&digest::hex("sha512", seed.to_string().as_bytes())?.into())
    }

    /// `randint`: both ends are included.
    pub fn between(&mut self, low: i128, high: i128) -> Result<i128> {
        let Some(count) = high.checked_sub(low).and_then(|span| span.checked_add(1)).filter(|count| *count > 0) else {
            bail!("there is no number from {low} to {high}");
        };
        loop {
            let drawn = self.bits(count.ilog2() + 1)?;
            if drawn < count {
                return Ok(low + drawn);
            }
        }
    }

    pub fn index(&mut self, length: usize) -> Result<usize> {
        Ok(self.between(0, length as i128 - 1)? as usize)
    }

    pub fn text(&mut self, alphabet: &[char], length: usize) -> Result<String> {
        if alphabet.is_empty() {
            bail!("there are no characters to choose from");
        }
        (0..length).map(|_| Ok(alphabet[self.index(alphabet.len())?])).collect()
    }

    /// Which of its two methods Python takes depends on the sizes, and they draw differently.
    pub fn sample<T: Clone>(&mut self, mut items: Vec<T>, size: usize) -> Result<Vec<T>> {
        if size > items.len() {
            bail!("cannot take {size} items from {}", items.len());
        }
        let room = if size > 5 { 4_usize.pow((size * 3 - 1).ilog(4) + 1) } else { 0 };
        if items.len() <= 21 + room {
            return (0..size).map(|_| self.index(items.len()).map(|index| items.swap_remove(index))).collect();
        }
        let (mut taken, mut chosen) = (HashSet::new(), Vec::new());
        while chosen.len() < size {
            let index = self.index(items.len())?;
            chosen.extend(taken.insert(index).then(|| items[index].clone()));
        }
        Ok(chosen)
    }

    fn bits(&mut self, count: u32) -> Result<i128> {
        (0..count)
            .step_by(32)
            .try_fold(0, |sum, shift| Ok(sum | i128::from(self.word()? >> (shift + 32).saturating_sub(count)) << shift))
    }

    fn word(&mut self) -> Result<u32> {
        let mut bytes = [0; 4];
        match self {
            Chance::Seeded(generator) => return Ok(generator.next_u32()),
            Chance::System => {
                SystemRandom::new().fill(&mut bytes).map_err(|_| error!("the system gives no randomness"))?
            }
        }
        Ok(u32::from_ne_bytes(bytes))
    }
}

fn with_digest(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut hasher = Hasher::new("sha512")?;
    hasher.update(bytes);
    Ok([bytes, &hasher.finish()].concat())
}
