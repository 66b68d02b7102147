//! Python's `zip` and `itertools`.

use brine_data::{Result, Value, bail, filter};
use itertools::Itertools;

use super::items::Items;

/// Values in one result, over all its rows. Python makes rows on demand; these are all made at once.
const MOST_VALUES: usize = 2_000_000;

fn rows(rows: impl Iterator<Item = Vec<Value>>) -> Result<Vec<Value>> {
    let (mut all, mut size) = (Vec::new(), 0);
    for row in rows {
        size += row.len();
        check_size(size)?;
        all.push(row.into());
    }
    Ok(all)
}

fn check_size(size: usize) -> Result<usize> {
    if size > MOST_VALUES {
        bail!("the result would hold more than {MOST_VALUES} values");
    }
    Ok(size)
}

#[filter]
fn combinations(iterable: Items, r: usize) -> Result<Vec<Value>> {
    rows(iterable.0.into_iter().combinations(check_size(r)?))
}

#[filter]
fn combinations_with_replacement(iterable: Items, r: usize) -> Result<Vec<Value>> {
    rows(iterable.0.into_iter().combinations_with_replacement(check_size(r)?))
}

#[filter]
fn permutations(iterable: Items, r: Option<usize>) -> Result<Vec<Value>> {
    let length = check_size(r.unwrap_or(iterable.0.len()))?;
    rows(iterable.0.into_iter().permutations(length))
}

#[filter]
fn product(#[arg(rest)] iterables: Vec<Items>, #[arg(default = 1)] repeat: usize) -> Result<Vec<Value>> {
    let length = check_size(iterables.len().saturating_mul(repeat))?;
    let factors = iterables.iter().cycle().take(length);
    rows(factors.map(|factor| factor.0.iter().cloned()).multi_cartesian_product())
}

#[filter]
fn compress(data: Items, selectors: Items) -> Result<Vec<Value>> {
    Ok(data.0.into_iter().zip(selectors.0).filter(|(_, chosen)| chosen.is_truthy()).map(|(item, _)| item).collect())
}

#[filter]
fn zip(#[arg(rest)] iterables: Vec<Items>, #[arg(default)] strict: bool) -> Result<Vec<Value>> {
    let lengths = || iterables.iter().map(|items| items.0.len());
    if strict && !lengths().all_equal() {
        bail!("the lists differ in length");
    }
    side_by_side(&iterables, lengths().min(), &Value::Null)
}

#[filter]
fn zip_longest(#[arg(rest)] iterables: Vec<Items>, #[arg(default)] fillvalue: Value) -> Result<Vec<Value>> {
    side_by_side(&iterables, iterables.iter().map(|items| items.0.len()).max(), &fillvalue)
}

fn side_by_side(columns: &[Items], length: Option<usize>, filler: &Value) -> Result<Vec<Value>> {
    let row = |index| columns.iter().map(|column| column.0.get(index).unwrap_or(filler)).cloned().collect();
    rows((0..length.unwrap_or_default()).map(row))
}
