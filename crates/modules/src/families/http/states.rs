//! States that check a server's answer. A request may change something, so a dry run sends none to `name`.

use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_state::{Outcome, Verdict};

use super::query::Query;
use crate::sources::http::shown;
use crate::{Plan, Reader, Writer, state};

#[derive(Arguments)]
struct Expectation {
    /// What the body must hold.
    #[arg(rename = "match")]
    text: Option<String>,
    /// `string`, or `pcre` for a regular expression.
    #[arg(default = "string")]
    match_type: String,
    /// The status code that the answer must have, or a list of them.
    status: Option<Value>,
    /// `string`, `list`, or `pcre` for a regular expression.
    #[arg(default = "string")]
    status_type: String,
}

/// Sends a request, and succeeds if the answer has the given status and text.
#[state(lenient)]
fn query(
    job: &Reader,
    name: String,
    #[arg(flatten)] expected: Expectation,
    /// Keep asking for this many seconds.
    #[arg(default = 0.0)]
    wait_for: f64,
    #[arg(flatten)] query: Query,
) -> Result<Plan> {
    plan(job, name, expected, wait_for, query)
}

/// `http.query`, repeated until it succeeds or `wait_for` seconds have passed.
#[state(lenient)]
fn wait_for_successful_query(
    job: &Reader,
    name: String,
    #[arg(default = 300.0)] wait_for: f64,
    #[arg(flatten)] expected: Expectation,
    #[arg(flatten)] query: Query,
) -> Result<Plan> {
    plan(job, name, expected, wait_for, query)
}

fn plan(job: &Reader, url: String, expected: Expectation, wait_for: f64, mut query: Query) -> Result<Plan> {
    if expected.text.is_none() && expected.status.is_none() {
        bail!("give 'match', 'status' or both");
    }
    (query.report.status, query.report.text) = (true, true);
    let mut comment = format!("{} would be asked", shown(&url));
    // This also finds a wrong pattern before any request is sent.
    expected.shortfall(&Map::new())?;
    if let (Some(test_url), true) = (&query.test_url, job.option("test")?) {
        let answer = query.ask(&Writer::grant(job.clone()), test_url)?;
        let finding = expected.shortfall(&answer)?.unwrap_or_else(|| "it is as expected".into());
        comment = format!("{comment}. As for {}, {finding}", shown(test_url));
    }
    Ok(Plan::change(comment, Map::new(), move |job| {
        let answer = query.ask_until(job, &url, wait_for, |answer| Ok(expected.shortfall(answer)?.is_none()))?;
        let (verdict, comment) = match expected.shortfall(&answer)? {
            None => (Verdict::Succeeded, format!("{} answered as expected", shown(&url))),
            Some(shortfall) => (Verdict::Failed, format!("{}: {shortfall}", shown(&url))),
        };
        Ok(Outcome { extra: map! { "data" => answer }, ..Outcome::new(verdict, comment, Map::new()) })
    }))
}

impl Expectation {
    /// How `answer` falls short, if it does.
    fn shortfall(&self, answer: &Map) -> Result<Option<String>> {
        let field = |key: &str| answer.get(key).map(Value::to_string).unwrap_or_default();
        let found = |pattern: &str, text: &str| Regex::new(pattern, Flags::default())?.is_found(text);
        let (status, body) = (field("status"), field("body"));
        let status_fits = match (&self.status, self.status_type.as_str()) {
            (None, _) => true,
            (Some(Value::List(codes)), "list" | "string") => codes.iter().any(|code| code.to_string() == status),
            (Some(code), "list" | "string") => code.to_string() == status,
            (Some(pattern), "pcre") => found(&pattern.to_string(), &status)?,
            _ => bail!("'status_type' is string, list or pcre"),
        };
        let text_fits = match (&self.text, self.match_type.as_str()) {
            (None, _) => true,
            (Some(text), "string") => body.contains(text),
            (Some(pattern), "pcre") => found(pattern, &body)?,
            _ => bail!("'match_type' is string or pcre"),
        };
        // An error page counts only if its status is the one asked for.
        let is_unasked_error = answer.contains_key("error") && self.status.is_none();
        Ok(match (&self.status, &self.text) {
            _ if is_unasked_error || status == "0" => Some(field("error")),
            (Some(wanted), _) if !status_fits => Some(format!("the status is {status}, not {wanted}")),
            (_, Some(wanted)) if !text_fits => Some(format!("the answer does not hold '{wanted}'")),
            _ => None,
        })
    }
}
