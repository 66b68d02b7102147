//! Reading a request's body, as JSON, YAML or a form.

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use brine_data::args::parse_value;
use brine_data::{Map, Value, json, msgpack, yaml};
use futures_util::StreamExt;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::front::Visit;
use super::response::{Answered, Problem};

/// How much larger than its text a document may turn out, by way of YAML's aliases or of short numbers.
const MOST_GROWTH: usize = 4;

pub struct Posted {
    pub text: String,
    pub value: Value,
}

pub async fn read(visit: &Visit, body: Body) -> Answered<Posted> {
    let (limit, patience) = (visit.api.options.max_request_body_size, visit.api.options.limits().patience);
    let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    let bytes = timeout(patience, collect(body, limit)).await.map_err(late)??;
    let text = String::from_utf8(bytes).map_err(|_| Problem::invalid("the body is not UTF-8"))?;
    let _turn = visit.api.parsers.acquire().await;
    block_in_place(|| {
        let value = parse(visit.header(CONTENT_TYPE), &text)?;
        if msgpack::encode(&value)?.len() > limit.saturating_mul(MOST_GROWTH) {
            return Err(too_large(limit));
        }
        Ok(Posted { text, value })
    })
}

async fn collect(body: Body, limit: usize) -> Answered<Vec<u8>> {
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large(limit));
    }
    let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        bytes.extend(piece.map_err(|_| Problem::invalid("the body is incomplete"))?);
        if bytes.len() > limit {
            return Err(too_large(limit));
        }
    }
    Ok(bytes)
}

fn too_large(limit: usize) -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over max_request_body_size, {limit} bytes"))
}

fn parse(content_type: &str, text: &str) -> Answered<Value> {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    match media_type.as_str() {
        _ if text.is_empty() => Ok(Value::Null),
        "application/json" => Ok(json::parse("the body", text)?),
        "application/x-yaml" | "application/yaml" | "text/yaml" => Ok(yaml::parse("the body", text)?),
        "application/x-www-form-urlencoded" => Ok(form(text).into()),
        // Browsers send JSON under this type unless they are told otherwise.
        "text/plain" | "" => Ok(json::parse("the body", text).unwrap_or_else(|_| text.into())),
        _ => Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "a body is JSON, YAML or a URL-encoded form")),
    }
}

/// A name that is repeated gives a list. `arg` always does, and it and `kwarg` are read as YAML.
fn form(text: &str) -> Map {
    let mut fields = Map::new();
    for (name, word) in form_urlencoded::parse(text.as_bytes()) {
        let value = if name == "arg" || name == "kwarg" { parse_value(&word) } else { Value::from(&*word) };
        if let Value::List(values) = fields.entry(&*name).or_insert(Value::List(Vec::new())) {
            values.push(value);
        }
    }
    for (name, field) in fields.iter_mut() {
        if let Some([only]) = field.as_list().filter(|_| name.as_str() != Some("arg")) {
            *field = only.clone();
        }
    }
    fields
}
