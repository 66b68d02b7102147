//! The one HTTP client. It verifies certificates against the system's authorities unless told otherwise.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use brine_data::args::OneOrMany;
use brine_data::{Context, Result, bail, error};
use brine_system::{WINDOWS, portable};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig};
use ureq::{Agent, Proxy, ProxyProtocol};

use crate::Reader;

/// Where Debian, Red Hat, SUSE and Alpine keep their authorities.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// What people leave unescaped in an address and HTTP does not allow.
const UNSAFE_IN_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
pub(crate) const MOST_REDIRECTS: u32 = 10;
/// A server that sends nothing for this long is given up.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub method: String,
    /// May hold `user:password@`.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    /// Accept any certificate.
    pub insecure_tls: bool,
    /// A file of authorities in place of the system's.
    pub ca_bundle: Option<PathBuf>,
    /// PEM files that hold a client certificate and its key.
    pub identity: Vec<PathBuf>,
    /// For the whole exchange, in place of `http_request_timeout`.
    pub timeout: Option<Duration>,
    /// Gives a redirect as the answer, and does not follow it.
    pub stay: bool,
}

pub(crate) struct Response {
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Box<dyn Read + Send>,
}

impl Request {
    pub fn new(method: &str, url: &str) -> Request {
        Request { method: method.to_ascii_uppercase(), url: url.to_owned(), ..Request::default() }
    }

    pub fn header(&mut self, name: &str, value: &str) {
        self.headers.push((name.to_owned(), value.to_owned()));
    }

    pub fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name))
    }

    pub fn log_in(&mut self, user: &str, password: &str) {
        let credentials = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        self.header("Authorization", &format!("Basic {credentials}"));
    }

    /// Any answer is a success here, whatever its status. Redirects are followed, without the credentials.
    pub fn send(mut self, job: &Reader) -> Result<Response> {
        job.untracked("an HTTP request");
        let (url, login) = split_login(&self.url);
        if let Some(login) = login.filter(|_| !self.has_header("authorization")) {
            let (user, password) = login.split_once(':').unwrap_or((&login, ""));
            let [user, password] = [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy());
            self.log_in(&user, &password);
        }
        let failed = || format!("cannot reach {}", shown(&self.url));
        let agent = self.agent(job)?;
        let escaped = utf8_percent_encode(&url, UNSAFE_IN_URL).to_string();
        let mut request = ureq::http::Request::builder().method(self.method.as_str()).uri(escaped);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let response = match self.body.as_deref() {
            None if !matches!(self.method.as_str(), "POST" | "PUT" | "PATCH") => {
                agent.run(request.body(()).context(failed)?)
            }
            body => agent.run(request.body(body.unwrap_or_default()).context(failed)?),
        };
        let (head, body) = response.context(failed)?.into_parts();
        let text = |value: &ureq::http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let headers = head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
        Ok(Response { status: head.status.as_u16(), headers, body: Box::new(body.into_reader()) })
    }

    fn agent(&self, job: &Reader) -> Result<Agent> {
        let config = job.config();
        let seconds = |key: &str, default: u64| -> Result<Option<Duration>> {
            Ok(Some(config.get::<Option<Duration>>(key)?.unwrap_or(Duration::from_secs(default))))
        };
        let builder = Agent::config_builder()
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_redirects(if self.stay { 0 } else { MOST_REDIRECTS })
            .user_agent(concat!("brine/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .timeout_connect(seconds("http_connect_timeout", 20)?)
            .timeout_global(self.timeout.or(seconds("http_request_timeout", 3600)?))
            .timeout_per_read(Some(LONGEST_SILENCE))
            .proxy(proxy(job)?)
            .tls_config(self.tls(job)?);
        Ok(builder.build().new_agent())
    }

    /// Also for plain addresses, which may redirect to secure ones.
    fn tls(&self, job: &Reader) -> Result<TlsConfig> {
        let verify = !self.insecure_tls && job.config().get::<Option<bool>>("verify_ssl")?.unwrap_or(true);
        let named = self.ca_bundle.clone().or(job.config().get("ca_bundle")?);
        let named = named.or_else(|| std::env::var_os("SSL_CERT_FILE").map(PathBuf::from));
        // On Windows any user could make a folder `\etc`.
        let usual = || SYSTEM_BUNDLES.iter().map(PathBuf::from).find(|bundle| !WINDOWS && bundle.exists());
        let bundle = named.or_else(usual);
        let authorities = match bundle {
            Some(bundle) if verify => certificates(&bundle)?,
            None if verify && WINDOWS => {
                portable::stored_authorities().iter().map(|der| Certificate::from_der(der).to_owned()).collect()
            }
            None if verify && self.url.starts_with("https") => {
                return Err(error!("this host has no CA certificates").with_hint("install ca-certificates"));
            }
            _ => Vec::new(),
        };
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is the one provider that brine links"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        Ok(TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(RootCerts::Specific(Arc::new(authorities)))
            .client_cert(identity(&self.identity)?)
            .disable_verification(!verify)
            .build())
    }
}

fn certificates(bundle: &Path) -> Result<Vec<Certificate<'static>>> {
    let pem = std::fs::read(bundle).context(|| format!("cannot read the certificates in {}", bundle.display()))?;
    let certificate = |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
    Ok(ureq::tls::parse_pem(&pem).filter_map(certificate).collect())
}

fn identity(files: &[PathBuf]) -> Result<Option<ClientCert>> {
    let Some((chain, key)) = files.first().zip(files.last()) else { return Ok(None) };
    let unreadable = || format!("cannot read the client key in {}", key.display());
    let key = PrivateKey::from_pem(&std::fs::read(key).context(unreadable)?).context(unreadable)?;
    Ok(Some(ClientCert::new_with_certs(&certificates(chain)?, key)))
}

/// Only the configured proxy: one from the caller's environment would make a local run differ from a remote one.
fn proxy(job: &Reader) -> Result<Option<Proxy>> {
    let text = |key: &str| job.config().get::<Option<String>>(key).map(|text| text.filter(|text| !text.is_empty()));
    let Some(host) = text("proxy_host")? else { return Ok(None) };
    let Some(port) = job.config().get::<Option<u16>>("proxy_port")?.filter(|port| *port != 0) else {
        bail!("proxy_host is set, but proxy_port is not");
    };
    let mut proxy = Proxy::builder(ProxyProtocol::Http).host(host.trim_start_matches("http://")).port(port);
    if let Some(user) = text("proxy_username")? {
        proxy = proxy.username(&user).password(&text("proxy_password")?.unwrap_or_default());
    }
    for exempt in job.config().get::<OneOrMany<String>>("no_proxy")?.0 {
        proxy = proxy.no_proxy(&exempt);
    }
    proxy.build().map(Some).context(|| "cannot use proxy_host")
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// Such as `HTTP 404: Not Found`.
    pub fn status_line(&self) -> String {
        let reason = ureq::http::StatusCode::from_u16(self.status).ok().and_then(|code| code.canonical_reason());
        format!("HTTP {}: {}", self.status, reason.unwrap_or("Unknown"))
    }
}

/// The address without its `user:password@`, and that part.
fn split_login(url: &str) -> (String, Option<String>) {
    let Some((scheme, rest)) = url.split_once("://") else { return (url.to_owned(), None) };
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    match authority.rsplit_once('@') {
        Some((login, host)) => (format!("{scheme}://{host}{path}"), Some(login.to_owned())),
        None => (url.to_owned(), None),
    }
}

/// An address for messages: the login and the query, where tokens travel, are left out.
pub(crate) fn shown(url: &str) -> String {
    let (url, _) = split_login(url);
    url.split_once('?').map_or(url.clone(), |(path, _)| format!("{path}?..."))
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_in_an_address_are_not_shown() {
        assert_eq!(super::shown("https://me:p@ss@example.org/a@b?token=1"), "https://example.org/a@b?...");
    }
}
