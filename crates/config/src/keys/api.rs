//! The HTTP API, its users, and the master's metrics.

use super::Kind::*;
use super::{Key, master};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    master("rest_cherrypy", Mapping, "Where and how `brine api` listens. Without it there is no API."),
    master("netapi_enable_clients", List, "The clients that the API offers, such as `local` and `runner`."),
    master("rest_timeout", Seconds(300), "How long the API waits for a runner or a wheel function."),
    master("external_auth", Mapping, "Who may log in to the API through `pam` or `file`, and what they may run."),
    master("permissive_acl", Flag(false), "Give the rights of `'*'` in `external_auth` also to users who are named there."),
    master("auth.pam.service", Text("login"), "The PAM service that checks passwords and accounts."),
    master("token_expire", Seconds(43_200), "How long a login lasts."),
    master("token_expire_user_override", Any, "Who may ask for a longer login: `True`, or lists of users by kind of login."),
    master("max_failed_logins", Count(10), "How many wrong passwords a minute one address may try for one user."),
    master("api_logfile", Path("/var/log/<name>/api"), "The log file of `brine api`."),
    master("api_pidfile", Path("/var/run/<name>-api.pid"), "Where `brine api` writes its process id."),
    master("metrics_port", Port(0), "The port of the master's `/metrics` and `/health`. With 0 there are none."),
    master("metrics_interface", Text("127.0.0.1"), "The address of `/metrics` and `/health`."),
];
