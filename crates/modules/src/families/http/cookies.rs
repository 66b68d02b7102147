//! Cookies, kept between requests in the files of Python's `http.cookiejar`.

use std::path::{Path, PathBuf};

use brine_data::{Arguments, Map, Result, Value, bail};
use brine_system::fs::{self, Attributes};
use brine_system::private;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use ureq::http::Uri;

use crate::sources::http::{MOST_REDIRECTS, Request, Response, shown};
use crate::{Reader, Writer};

/// Beyond this the oldest are dropped.
const MOST_COOKIES: usize = 1000;
const LARGEST_COOKIE: usize = 4096;
const LWP_TIME: &str = "%Y-%m-%d %H:%M:%SZ";

#[derive(Arguments)]
pub(super) struct Cookies {
    /// Sends the cookies of the jar, and keeps there those that have an expiry. A mapping is sent as cookies too.
    cookies: Option<Value>,
    /// By default `cookies.txt` in `cachedir`.
    cookie_jar: Option<PathBuf>,
    /// `lwp` or `mozilla`.
    #[arg(default = "lwp")]
    cookie_format: String,
    /// Sends the cookies of the session's jar, and keeps all there.
    #[arg(default)]
    persist_session: bool,
    /// By default `cookies.session` in `cachedir`.
    session_cookie_jar: Option<PathBuf>,
}

#[derive(Clone, Default)]
struct Cookie {
    name: String,
    value: String,
    /// With a leading dot if it covers the hosts below it.
    domain: String,
    path: String,
    secure: bool,
    expires: Option<Timestamp>,
}

#[derive(Default)]
struct Jar(Vec<Cookie>);

impl Cookies {
    /// Redirects are followed here, because a login sets its cookie on one.
    pub fn send(&self, job: &Writer, request: Request) -> Result<Response> {
        let lasting = self.cookies.as_ref().is_some_and(Value::is_truthy).then(|| place(job, &self.cookie_jar, "txt"));
        let session = self.persist_session.then(|| place(job, &self.session_cookie_jar, "session"));
        let (lasting, session) = (lasting.transpose()?, session.transpose()?);
        if lasting.is_none() && session.is_none() {
            return request.send(job);
        }
        let mut jar = Jar::default();
        lasting.iter().chain(&session).try_for_each(|file| jar.load(file))?;
        let host = parse(&request.url)?.host().unwrap_or_default().to_ascii_lowercase();
        let given = self.cookies.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        let response = jar.follow(job, request, (&host, &given))?;
        if let Some(file) = session {
            jar.save(job, &file, false)?;
        }
        jar.0.retain(|cookie| cookie.expires.is_some());
        lasting.iter().try_for_each(|file| jar.save(job, file, self.cookie_format == "mozilla"))?;
        Ok(response)
    }
}

fn place(job: &Reader, named: &Option<PathBuf>, ending: &str) -> Result<PathBuf> {
    let folder = job.config().cache_dir();
    named.clone().map_or_else(|| private::create_dir(folder).map(|()| folder.join(format!("cookies.{ending}"))), Ok)
}

fn parse(url: &str) -> Result<Uri> {
    url.replace(' ', "%20").parse().or_else(|_| bail!("{} is not an address", shown(url)))
}

impl Jar {
    /// `given` are further cookies for one host.
    fn follow(&mut self, job: &Reader, mut request: Request, given: (&str, &Map)) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            let (uri, mut hop) = (parse(&request.url)?, Request { stay: true, ..request.clone() });
            let is_given_host = uri.host().is_some_and(|host| host.eq_ignore_ascii_case(given.0));
            let stored = self.0.iter().filter(|cookie| cookie.is_for(&uri));
            let pairs: Vec<String> = (stored.map(|cookie| format!("{}={}", cookie.name, cookie.value)))
                .chain(given.1.iter().filter(|_| is_given_host).map(|(name, value)| format!("{name}={value}")))
                .collect();
            if !pairs.is_empty() {
                hop.header("Cookie", &pairs.join("; "));
            }
            let response = hop.send(job)?;
            let offered = response.headers.iter().filter(|(name, _)| name == "set-cookie");
            offered.filter_map(|(_, line)| Cookie::offered(line, &uri)).for_each(|cookie| self.put(cookie));
            let location = response.header("location").filter(|_| matches!(response.status, 301..=303 | 307 | 308));
            let Some(location) = location else { return Ok(response) };
            request.url = resolve(&uri, location);
            request.headers.retain(|(name, _)| !["authorization", "cookie"].contains(&&*name.to_ascii_lowercase()));
            if response.status <= 303 && request.method != "HEAD" {
                (request.method, request.body) = ("GET".to_owned(), None);
            }
        }
        bail!("{} is reached after too many redirects", shown(&request.url))
    }

    fn put(&mut self, cookie: Cookie) {
        self.0.retain(|old| (&old.name, &old.domain, &old.path) != (&cookie.name, &cookie.domain, &cookie.path));
        self.0.extend(Some(cookie).filter(|cookie| cookie.expires.is_none_or(|time| time > Timestamp::now())));
        self.0.drain(..self.0.len().saturating_sub(MOST_COOKIES));
    }

    fn load(&mut self, file: &Path) -> Result<()> {
        let text = fs::read_if_exists(file)?.unwrap_or_default();
        String::from_utf8_lossy(&text).lines().filter_map(Cookie::stored).for_each(|cookie| self.put(cookie));
        Ok(())
    }

    fn save(&self, job: &Writer, file: &Path, mozilla: bool) -> Result<()> {
        let heading = if mozilla { "# Netscape HTTP Cookie File\n" } else { "#LWP-Cookies-2.0\n" };
        let lines: String = self.0.iter().map(if mozilla { Cookie::mozilla_line } else { Cookie::lwp_line }).collect();
        let private = Attributes { mode: Some(0o600), ..Attributes::default() };
        fs::replace(job.permit(), file, [heading, &lines].concat().as_bytes(), private)
    }
}

fn resolve(base: &Uri, location: &str) -> String {
    let scheme = base.scheme_str().unwrap_or("http");
    let origin = format!("{scheme}://{}", base.authority().map_or("", |authority| authority.as_str()));
    match location {
        _ if location.split(['/', '?']).next().is_some_and(|start| start.ends_with(':')) => location.to_owned(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{origin}{location}"),
        _ if location.starts_with('?') => format!("{origin}{}{location}", base.path()),
        _ => format!("{origin}{}/{location}", folder_of(base)),
    }
}

fn folder_of(uri: &Uri) -> &str {
    uri.path().rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The `name=value` parts of a line, between semicolons.
fn parts(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.split(';')
        .map(|part| part.split_once('=').unwrap_or((part, "")))
        .map(|(name, value)| (name.trim(), value.trim()))
}

fn utc(format: &str, text: &str) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(DateTime::strptime(format, text).ok()?).ok()
}

impl Cookie {
    /// From a `Set-Cookie` header. `None` if the server may not set it.
    fn offered(line: &str, from: &Uri) -> Option<Cookie> {
        let (mut parts, host) = (parts(line), from.host()?.to_ascii_lowercase());
        let (name, value) = parts.next().filter(|(name, _)| !name.is_empty())?;
        let (name, value, path) = (name.to_owned(), value.to_owned(), folder_of(from).max("/").to_owned());
        let (mut cookie, mut lifetime) =
            (Cookie { name, value, domain: host.clone(), path, ..Cookie::default() }, None);
        for (key, value) in parts {
            match key.to_ascii_lowercase().as_str() {
                "domain" if value.contains('.') && host.parse::<std::net::IpAddr>().is_err() => {
                    cookie.domain = format!(".{}", value.trim_start_matches('.').to_ascii_lowercase());
                }
                "path" if value.starts_with('/') => cookie.path = value.to_owned(),
                "secure" => cookie.secure = true,
                "max-age" => lifetime = value.parse().ok().map(SignedDuration::from_secs),
                "expires" => {
                    cookie.expires = utc("%d %b %Y %H:%M:%S GMT", &value.rsplit(", ").next()?.replace('-', " "))
                }
                _ => {}
            }
        }
        cookie.expires = lifetime.and_then(|span| Timestamp::now().checked_add(span).ok()).or(cookie.expires);
        let is_whole_zone = cookie.domain.strip_prefix('.').is_some_and(|zone| !zone.contains('.'));
        let is_plain = line.len() <= LARGEST_COOKIE && !line.contains(char::is_control);
        (is_plain && !is_whole_zone && cookie.covers(&host)).then_some(cookie)
    }

    /// From a line of either kind of jar.
    fn stored(line: &str) -> Option<Cookie> {
        let Some(line) = line.strip_prefix("Set-Cookie3:") else {
            let fields = Vec::from_iter(line.trim_start_matches("#HttpOnly_").split('\t').map(String::from));
            let [domain, _, path, secure, time, name, value] = <[String; 7]>::try_from(fields).ok()?;
            let expires =
                time.parse().ok().filter(|time| *time != 0).and_then(|time| Timestamp::from_second(time).ok());
            return Some(Cookie { name, value, domain, path, secure: secure == "TRUE", expires });
        };
        let mut parts = parts(line).map(|(key, value)| (key, unquoted(value)));
        let (name, value) = parts.next()?;
        let mut cookie = Cookie { name: name.to_owned(), value, ..Cookie::default() };
        for (key, value) in parts {
            match key {
                "domain" => cookie.domain = value,
                "path" => cookie.path = value,
                "secure" => cookie.secure = true,
                "expires" => cookie.expires = utc(LWP_TIME, &value),
                _ => {}
            }
        }
        Some(cookie)
    }

    fn lwp_line(&self) -> String {
        let [value, path, domain] = [&self.value, &self.path, &self.domain].map(|text| quoted(text));
        let secure = if self.secure { "; secure" } else { "" };
        let end = self.expires.map_or("discard".into(), |time| format!("expires=\"{}\"", time.strftime(LWP_TIME)));
        format!("Set-Cookie3: {}={value}; path={path}; domain={domain}{secure}; {end}; version=0\n", self.name)
    }

    fn mozilla_line(&self) -> String {
        let Cookie { name, value, domain, path, .. } = self;
        let [is_zone, secure] = [domain.starts_with('.'), self.secure].map(|flag| if flag { "TRUE" } else { "FALSE" });
        let expires = self.expires.map_or(0, |time| time.as_second());
        format!("{domain}\t{is_zone}\t{path}\t{secure}\t{expires}\t{name}\t{value}\n")
    }

    fn covers(&self, host: &str) -> bool {
        host == self.domain.trim_start_matches('.') || self.domain.starts_with('.') && host.ends_with(&self.domain)
    }

    fn is_for(&self, uri: &Uri) -> bool {
        let below = uri.path().strip_prefix(self.path.trim_end_matches('/'));
        self.covers(&uri.host().unwrap_or_default().to_ascii_lowercase())
            && below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
            && (!self.secure || uri.scheme_str() == Some("https"))
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

fn unquoted(text: &str) -> String {
    let inner = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.map_or(text.to_owned(), |inner| inner.replace("\\\"", "\"").replace(r"\\", "\\"))
}
