//! How a repository is reached.

use std::time::Duration;

use brine_data::{Context, Result, base64};
use brine_system::process::Command;

/// Has no `Debug`, since it holds a password.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Access {
    pub url: String,
    /// A user and a password, for HTTP.
    pub login: Option<(String, String)>,
    pub private_key: Option<String>,
    pub verify_tls: bool,
    pub proxy: Option<String>,
    /// How long one fetch serves. With zero, every job that reads the tree gets a fetch of its own time.
    pub interval: Duration,
    pub timeout: Duration,
}

impl Access {
    /// The URL without any user or password in it.
    pub fn shown_url(&self) -> String {
        self.without_credentials(&self.url)
    }

    pub(super) fn without_credentials(&self, text: &str) -> String {
        let authority = self.url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        match authority.and_then(|authority| authority.rsplit_once('@')) {
            Some((credentials, _)) => text.replace(&format!("{credentials}@"), ""),
            None => text.to_owned(),
        }
    }

    /// Gives `git` the URL as the remote `origin`, and the credentials. They go through the environment, because
    /// any user can read a command line.
    pub(super) fn configure(&self, mut git: Command) -> Result<Command> {
        let mut settings = vec![("remote.origin.url", self.url.clone()), ("gc.autoDetach", "false".to_owned())];
        if let Some((user, password)) = &self.login {
            let token = base64::encode(format!("{user}:{password}").as_bytes());
            settings.push(("http.extraHeader", format!("Authorization: Basic {token}")));
            // A redirect would carry the header to another host.
            settings.push(("http.followRedirects", "false".to_owned()));
        }
        settings.extend((!self.verify_tls).then(|| ("http.sslVerify", "false".to_owned())));
        settings.extend(self.proxy.clone().map(|proxy| ("http.proxy", proxy)));
        git = git.env("GIT_CONFIG_COUNT", settings.len().to_string()).env("GIT_TERMINAL_PROMPT", "0");
        for (number, (key, value)) in settings.into_iter().enumerate() {
            git = git.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        if let Some(key) = &self.private_key {
            let words = ["ssh", "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-i", key];
            git = git.env("GIT_SSH_COMMAND", shlex::try_join(words).context(|| "privkey is not a usable path")?);
        }
        Ok(git.timeout(self.timeout))
    }
}
