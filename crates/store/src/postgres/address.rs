//! The URL in `store`. No message here quotes it, since it may hold a password.

use std::path::PathBuf;

use brine_data::{Context, Result, bail, error};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use super::tls::{Check, Security};

pub(super) struct Address {
    pub config: Config,
    pub security: Security,
    password_file: Option<PathBuf>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Address> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            bail!("'store' must be 'embedded' or a URL such as postgres://USER:PASSWORD@HOST/DATABASE");
        }
        // As for tokio-postgres, the user and the password are all that precedes the first '@'.
        let (login, rest) = url.split_at(url.find('@').unwrap_or(0));
        if rest.get(1..).is_some_and(|rest| rest.contains('@')) {
            bail!("the URL in 'store' has more than one '@': write any other as %40");
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut security, mut mode, mut others) = (Security::default(), "prefer", Vec::new());
        let mut password_file = None;
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let path = |text| Some(PathBuf::from(&*percent_decode_str(text).decode_utf8_lossy()));
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => security.authorities = path(value),
                Some(("sslcert", value)) => security.certificate = path(value),
                Some(("sslkey", value)) => security.key = path(value),
                Some(("password_file", value)) => password_file = path(value),
                _ => others.push(parameter),
            }
        }
        let mut config: Config = format!("{login}{place}?{}", others.join("&")).parse().map_err(|cause| {
            let cause = std::error::Error::source(&cause).map(ToString::to_string);
            // This names a setting that tokio-postgres knows, where other causes may quote a part of the password.
            let named = cause.filter(|cause| cause.starts_with("invalid value for option"));
            error!("the URL in 'store' cannot be read: {}", named.as_deref().unwrap_or("it has an unknown part"))
        })?;
        let with_roots = if security.authorities.is_some() { Check::Authority } else { Check::Nothing };
        let (wanted, check) = match mode {
            "disable" => (SslMode::Disable, Check::Nothing),
            "prefer" => (SslMode::Prefer, with_roots),
            "require" => (SslMode::Require, with_roots),
            "verify-ca" => (SslMode::Require, Check::Authority),
            "verify-full" => (SslMode::Require, Check::AuthorityAndName),
            _ => bail!("sslmode in 'store' must be disable, prefer, require, verify-ca or verify-full"),
        };
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            bail!("the URL in 'store' names no host");
        }
        if password_file.is_some() && config.get_password().is_some() {
            bail!("the URL in 'store' has both a password and a password_file");
        }
        config.ssl_mode(wanted);
        if config.get_application_name().is_none() {
            config.application_name("brine");
        }
        Ok(Address { config, security: Security { check, ..security }, password_file })
    }

    /// The file is read for each connection, so that the password can change under a running master.
    pub fn with_password(&self) -> Result<Config> {
        let mut config = self.config.clone();
        if let Some(path) = &self.password_file {
            let text = std::fs::read_to_string(path).context(|| format!("cannot read {}", path.display()))?;
            config.password(text.trim_end_matches(['\r', '\n']));
        }
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tls_settings_are_taken_out_and_the_rest_is_kept() {
        let url = "postgres://me:a?b%40@one:1,two:2/fleet?sslmode=verify-full&sslrootcert=/a%20b&connect_timeout=3";
        let Address { config, security, .. } = Address::parse(url).unwrap();
        assert_eq!((config.get_password(), config.get_ports()), (Some(&b"a?b@"[..]), &[1, 2][..]));
        assert_eq!((config.get_ssl_mode(), config.get_dbname()), (SslMode::Require, Some("fleet")));
        assert_eq!((security.check, security.authorities), (Check::AuthorityAndName, Some("/a b".into())));
    }

    #[test]
    fn no_damage_to_a_url_makes_an_error_quote_its_password() {
        let (mut random, mut refused) = (fastrand::Rng::with_seed(9), 0);
        for _ in 0..20_000 {
            let mut url: Vec<char> = "postgres://me:xyzzyplugh@db:5432/fleet?sslmode=require&port=1".chars().collect();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..url.len());
                match random.choice(Vec::from_iter("@?&=:/%,[é ".chars())).filter(|_| random.bool()) {
                    Some(letter) => url.insert(at, letter),
                    None => drop(url.remove(at)),
                }
            }
            if let Err(error) = Address::parse(&String::from_iter(url)) {
                assert!(!["xyz", "ugh"].iter().any(|part| error.to_string().contains(part)), "{error}");
                refused += 1;
            }
        }
        assert!(refused > 1000);
    }
}
