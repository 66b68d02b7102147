//! The five fields that share the comment of a `passwd` entry.

use brine_data::{Arguments, Map, Result, bail};

const NAMES: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

/// A field that is `None` stays as it is.
#[derive(Arguments, Clone, Default)]
pub(super) struct Gecos {
    pub fullname: Option<String>,
    pub roomnumber: Option<String>,
    pub workphone: Option<String>,
    pub homephone: Option<String>,
    /// The rest of the comment field, and the only part that may hold commas.
    pub other: Option<String>,
}

impl Gecos {
    pub fn describe(comment: &str) -> Map {
        NAMES.into_iter().zip(split(comment)).collect()
    }

    /// `comment` with these fields in it, or `None` if it has them already.
    pub fn laid_over(&self, comment: &str) -> Result<Option<String>> {
        let wanted = [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other];
        let mut fields = split(comment);
        for ((field, wanted), name) in fields.iter_mut().zip(wanted).zip(NAMES) {
            let Some(wanted) = wanted else { continue };
            if wanted.contains([':', '\n']) || (wanted.contains(',') && name != "other") {
                bail!("{name} cannot hold a comma, a colon or a line break: {wanted:?}");
            }
            *field = wanted;
        }
        Ok((fields != split(comment)).then(|| fields.join(",").trim_end_matches(',').to_owned()))
    }
}

fn split(comment: &str) -> [&str; 5] {
    let mut fields = comment.splitn(5, ',');
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}
