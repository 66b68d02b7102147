//! Answers and refusals as HTTP.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use brine_data::{Error, Map, json, map, yaml};
use brine_wire::local::api::{Ground, Refusal};

pub const JSON: json::Style = json::Style { indent: None, sort_keys: false, ascii_only: true };

pub type Answered<T = Response> = Result<T, Problem>;

#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl ToString) -> Problem {
        Problem { status, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found() -> Problem {
        Problem::new(StatusCode::NOT_FOUND, "there is nothing at this path")
    }

    pub fn wrong_method() -> Problem {
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take this method")
    }

    pub fn no_master(error: Error) -> Problem {
        tracing::warn!("{error}");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the master is not available")
    }

    pub fn unexpected() -> Problem {
        Problem::new(StatusCode::BAD_GATEWAY, "the master's reply does not fit the request")
    }
}

/// For what is wrong with a request.
impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        Problem::invalid(error.hint().map_or(error.message().to_owned(), |hint| format!("{}; {hint}", error.message())))
    }
}

impl From<Refusal> for Problem {
    fn from(Refusal { ground, message }: Refusal) -> Problem {
        let status = match ground {
            Ground::Invalid => StatusCode::BAD_REQUEST,
            Ground::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            // Salt's clients know only this status for a function that their user may not run.
            Ground::Stranger | Ground::Forbidden => StatusCode::UNAUTHORIZED,
            Ground::TooMany => StatusCode::TOO_MANY_REQUESTS,
            Ground::Outage => StatusCode::SERVICE_UNAVAILABLE,
            Ground::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Problem { status, message }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = Format::Json.answer(map! { "status" => self.status.as_u16(), "return" => self.message });
        match self.status {
            StatusCode::UNAUTHORIZED => (self.status, [(WWW_AUTHENTICATE, "Session")], body).into_response(),
            StatusCode::TOO_MANY_REQUESTS => (self.status, [(RETRY_AFTER, "60")], body).into_response(),
            status => (status, body).into_response(),
        }
    }
}

impl Format {
    /// The one that an `Accept` header likes best.
    pub fn accepted(header: &str) -> Option<Format> {
        let offers = header.split(',').filter_map(|offer| {
            let mut parts = offer.split(';').map(str::trim);
            let (format, is_exact) = match parts.next()?.to_ascii_lowercase().as_str() {
                "application/json" => (Format::Json, true),
                "application/x-yaml" | "application/yaml" | "text/yaml" => (Format::Yaml, true),
                "" | "*/*" | "application/*" => (Format::Json, false),
                _ => return None,
            };
            let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok()).unwrap_or(1.0);
            (weight > 0.0).then_some((((weight * 1000.0) as u32, is_exact), format))
        });
        offers.rev().max_by_key(|(rank, _)| *rank).map(|(_, format)| format)
    }

    pub fn answer(self, value: impl Into<brine_data::Value>) -> Response {
        let value = value.into();
        match self {
            Format::Json => ([(CONTENT_TYPE, "application/json")], json::write(&value, JSON)).into_response(),
            Format::Yaml => match yaml::write(&value, yaml::Style::default()) {
                Ok(text) => ([(CONTENT_TYPE, "application/x-yaml")], text).into_response(),
                Err(error) => Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
            },
        }
    }

    /// Salt's usual envelope.
    pub fn returning(self, value: impl Into<brine_data::Value>) -> Response {
        self.answer(Map::from_iter([("return", value.into())]))
    }
}
