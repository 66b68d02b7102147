//! The `rest_cherrypy` block.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_data::args::{NoEffect, OneOrMany, Strictness, bind};
use brine_data::{Args, Arguments, Context, Map, Result, bail, error};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use super::server::Limits;
use crate::access::Networks;

/// Those of CherryPy's own tuning and logging, and those that the master reads.
const NOT_OURS: [&str; 10] = [
    "api_acl",
    "collect_stats",
    "debug",
    "expire_responses",
    "log_access_file",
    "log_error_file",
    "queue_size",
    "socket_queue_size",
    "thread_pool",
    "websockets",
];

#[derive(Arguments)]
pub struct Options {
    pub port: u16,
    #[arg(default = "0.0.0.0")]
    pub host: String,
    #[arg(default = false)]
    pub disable_ssl: bool,
    ssl_crt: Option<PathBuf>,
    ssl_key: Option<PathBuf>,
    ssl_chain: Option<PathBuf>,
    #[arg(default = "/")]
    pub root_prefix: String,
    #[arg(default = "/hook")]
    pub webhook_url: String,
    _webhook_disable_auth: NoEffect,
    #[arg(default = false)]
    pub stats_disable_auth: bool,
    #[arg(default = true)]
    pub enable_sessions: bool,
    pub app: Option<PathBuf>,
    #[arg(default = "/app")]
    pub app_path: String,
    #[arg(rename = "static")]
    pub static_folder: Option<PathBuf>,
    #[arg(default = "/static")]
    pub static_path: String,
    pub favicon: Option<PathBuf>,
    pub authorized_ips: Option<Networks>,
    pub cors_origin: OneOrMany<String>,
    #[arg(default = 1_048_576)]
    pub max_request_body_size: usize,
    #[arg(default = 6000)]
    pub max_requests_per_minute: usize,
    #[arg(default = 1024)]
    max_connections: usize,
    #[arg(default = 30)]
    request_timeout: u64,
    /// Not in the block: it is put there from the top of the file.
    pub rest_timeout: Duration,
}

impl Options {
    pub fn new(config: &Config) -> Result<Options> {
        let mut block: Map = config.get("rest_cherrypy")?;
        if block.is_empty() {
            let error = error!("the master's configuration has no rest_cherrypy block, so there is no API to serve");
            return Err(error.with_hint("it needs at least port, ssl_crt and ssl_key"));
        }
        for name in NOT_OURS {
            if block.remove(name).is_some_and(|value| value.is_truthy()) && name != "api_acl" {
                tracing::warn!("brine ignores '{name}' in rest_cherrypy");
            }
        }
        block.retain(|name, value| name.as_str() != Some("authorized_ips") || value.is_truthy());
        block.entry("rest_timeout").or_insert(config.get("rest_timeout")?);
        let bound = bind(Args::named(block), Strictness::Refuse, &drop).and_then(Options::checked);
        bound.map_err(|error| error.within("rest_cherrypy"))
    }

    fn checked(mut self) -> Result<Options> {
        for path in [&mut self.root_prefix, &mut self.webhook_url, &mut self.app_path, &mut self.static_path] {
            *path = format!("/{}", path.trim_matches('/')).trim_end_matches('/').to_owned();
        }
        if self.request_timeout == 0 || self.request_timeout > 86_400 || self.max_connections == 0 {
            bail!("request_timeout must be from 1 to 86400 seconds, and max_connections at least 1");
        } else if self.webhook_url.is_empty() {
            bail!("webhook_url cannot be /");
        }
        let missing = [&self.app, &self.static_folder, &self.favicon].into_iter().flatten().find(|path| !path.exists());
        match missing {
            Some(missing) => bail!("{} does not exist", missing.display()),
            None => Ok(self),
        }
    }

    pub fn limits(&self) -> Limits {
        Limits { connections: self.max_connections, patience: Duration::from_secs(self.request_timeout) }
    }

    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is the one provider that brine links")]
    pub fn tls(&self) -> Result<Option<TlsAcceptor>> {
        if self.disable_ssl {
            return Ok(None);
        }
        let (Some(certificate), Some(key)) = (&self.ssl_crt, &self.ssl_key) else {
            let error = error!("rest_cherrypy needs ssl_crt and ssl_key");
            return Err(error.with_hint("behind a proxy that has the certificate, set disable_ssl: True"));
        };
        let mut chain = certificates(certificate)?;
        chain.extend(self.ssl_chain.as_deref().map(certificates).transpose()?.unwrap_or_default());
        let secret =
            PrivateKeyDer::from_pem_file(key).context(|| format!("cannot read a key from {}", key.display()))?;
        let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret))
            .context(|| format!("cannot use {} with {}", certificate.display(), key.display()))?;
        Ok(Some(TlsAcceptor::from(Arc::new(config))))
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    read.context(|| format!("cannot read certificates from {}", path.display()))
}
