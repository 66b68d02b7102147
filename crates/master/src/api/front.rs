//! What every request passes before it is routed, and every answer after.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::header::{self, AsHeaderName};
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use brine_client::Exchange;
use brine_wire::Token;
use brine_wire::local::api::{self, Answer, Ask, Refusal};
use brine_wire::local::{self, Reply};
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::response::{Answered, Format, Problem};
use super::{Api, files, routes};
use crate::access::host_of;

pub const TOKEN_HEADER: &str = "x-auth-token";
pub const COOKIE: &str = "session_id";

/// One request, without its body.
#[derive(Clone)]
pub struct Visit {
    pub api: Arc<Api>,
    pub from: IpAddr,
    pub headers: Arc<HeaderMap>,
}

pub async fn answer(
    api: Arc<Api>,
    routes: TowerToHyperService<Router>,
    from: IpAddr,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let visit = Visit { api, from, headers: Arc::new(request.headers().clone()) };
    // Without the query, where a careless client may have put a token.
    let asked = format!("{} {}", request.method(), request.uri().path());
    let mut response = route(&visit, routes, request.map(Body::new)).await.into_response();
    tracing::info!("{from} {asked} {}", response.status().as_u16());
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::X_FRAME_OPTIONS, HeaderValue::from_static("SAMEORIGIN"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if let Some(origin) = visit.headers.get(header::ORIGIN).filter(|_| visit.is_invited()) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("X-Auth-Token"));
    }
    Ok(response)
}

async fn route(visit: &Visit, routes: TowerToHyperService<Router>, mut request: Request<Body>) -> Answered {
    let options = &visit.api.options;
    if options.authorized_ips.as_ref().is_some_and(|networks| !networks.has(visit.from)) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "this address is not in authorized_ips"));
    }
    let host = host_of(visit.from);
    if visit.api.requests.has_reached(&host, options.max_requests_per_minute) {
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "this address has made too many requests"));
    }
    visit.api.requests.count(host);
    if request.method() == Method::OPTIONS {
        return Ok(preflight());
    }
    let path = below(request.uri().path(), &options.root_prefix).ok_or_else(Problem::not_found)?;
    let path: String = path.split('/').filter(|step| !step.is_empty()).flat_map(|step| ["/", step]).collect();
    if let Some(rest) = below(&path, &options.webhook_url) {
        return routes::hook(visit, rest, request).await;
    } else if [Method::GET, Method::HEAD].contains(request.method())
        && let Some(file) = files::find(visit, &path)
    {
        return files::send(file?).await;
    } else if !options.enable_sessions && routes::WITH_SESSIONS.iter().any(|route| below(&path, route).is_some()) {
        return Err(Problem::not_found());
    }
    let target = format!("/{}?{}", path.trim_start_matches('/'), request.uri().query().unwrap_or_default());
    *request.uri_mut() = target.parse().map_err(|_| Problem::not_found())?;
    request.extensions_mut().insert(visit.clone());
    let Ok(response) = routes.call(request).await;
    Ok(response)
}

/// It allows nothing unless the origin is invited too.
fn preflight() -> Response {
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "Cache-Control, Content-Type, Last-Event-ID, X-Auth-Token, X-Requested-With",
        ),
    ];
    (StatusCode::NO_CONTENT, allowed).into_response()
}

/// What follows `prefix` in `path`, if that is nothing or starts with a slash.
pub fn below<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Visit {
    /// Empty if it is absent.
    pub fn header(&self, name: impl AsHeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether a browser sends this for a page from somewhere else, which may be anybody's.
    pub fn is_cross_site(&self) -> bool {
        let origin = self.header(header::ORIGIN);
        match self.header("sec-fetch-site") {
            "same-origin" | "none" => false,
            "" if !self.headers.contains_key(header::ORIGIN) => false,
            "" => {
                origin.split_once("://").is_none_or(|(_, host)| !host.eq_ignore_ascii_case(self.header(header::HOST)))
            }
            _ => true,
        }
    }

    pub fn is_invited(&self) -> bool {
        self.api.options.cors_origin.0.iter().any(|origin| origin == "*" || origin == self.header(header::ORIGIN))
    }

    /// A browser adds the cookie by itself, so it counts only for our own pages.
    pub fn token(&self) -> Answered<Token> {
        let cookies = self.headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut cookies = cookies.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        let cookie = cookies.find(|(name, _)| *name == COOKIE).filter(|_| !self.is_cross_site());
        let token =
            Some(self.header(TOKEN_HEADER)).filter(|token| !token.is_empty()).or(cookie.map(|(_, token)| token));
        let missing = || Problem::new(StatusCode::UNAUTHORIZED, "log in first, and send X-Auth-Token");
        token.map(|token| token.to_owned().into()).ok_or_else(missing)
    }

    /// Ask before acting: nothing may run whose answer cannot be given.
    pub fn format(&self) -> Answered<Format> {
        let refusal = || Problem::new(StatusCode::NOT_ACCEPTABLE, "answers are application/json or application/x-yaml");
        Format::accepted(self.header(header::ACCEPT)).ok_or_else(refusal)
    }

    /// The master's first reply, and the way to any more.
    pub async fn ask(&self, ask: Ask) -> Answered<(Reply, Exchange)> {
        Ok(self.ask_plainly(ask).await??)
    }

    pub async fn ask_plainly(&self, ask: Ask) -> Answered<Result<(Reply, Exchange), Refusal>> {
        let request = local::Request::Api { request: Box::new(api::Request { from: self.from, ask }) };
        Ok(match self.api.master.ask(request).await.map_err(Problem::no_master)? {
            (Reply::Api { answer: Answer::Refused { refusal } }, _) => Err(refusal),
            answered => Ok(answered),
        })
    }
}
