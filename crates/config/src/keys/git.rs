//! States and pillar from git.

use super::Kind::*;
use super::{Key, both};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("gitfs_remotes", List, "The repositories of the `gitfs` backend, each with any options of its own."),
    both("gitfs_base", Text("master"), "The branch of the environment `base`."),
    both("gitfs_root", OptionalText, "The folder in a repository that is served."),
    both("gitfs_mountpoint", OptionalText, "The `salt://` path under which a repository appears."),
    both("gitfs_ref_types", Words(&["branch", "tag", "sha"]), "The kinds of ref that are environments."),
    both("gitfs_disable_saltenv_mapping", Flag(false), "Serve only `base` and the environments of `gitfs_saltenv`."),
    both("gitfs_saltenv", List, "The `ref`, `root` and `mountpoint` of single environments."),
    both("gitfs_saltenv_whitelist", List, "Names, globs or regular expressions of the only environments to serve."),
    both("gitfs_saltenv_blacklist", List, "Names, globs or regular expressions of environments not to serve."),
    both("gitfs_fallback", OptionalText, "The branch for environments that have none."),
    both("gitfs_update_interval", Seconds(0), "How long one fetch serves. With 0, every job sees what was pushed before it."),
    both("gitfs_user", OptionalText, "The user for HTTPS."),
    both("gitfs_password", OptionalText, "The password for HTTPS."),
    both("gitfs_insecure_auth", Flag(false), "Send the password over plain HTTP too."),
    both("gitfs_privkey", OptionalText, "The private key for SSH."),
    both("gitfs_passphrase", OptionalText, "Refused: use a key without one, or an SSH agent."),
    both("gitfs_ssl_verify", Flag(true), "Check the server's certificate."),
    both("gitfs_proxy", OptionalText, "The proxy for HTTP and HTTPS."),
    both("git_pillar_branch", Text("master"), "The branch of a `git` external pillar that names none."),
    both("git_pillar_base", Text("master"), "The branch of the pillar environment `base`."),
    both("git_pillar_env", OptionalText, "The pillar environment of every remote. Unset, it is named after the branch."),
    both("git_pillar_root", OptionalText, "The folder in a repository that holds the top file."),
    both("git_pillar_fallback", OptionalText, "The branch to use if the one asked for is missing."),
    both("git_pillar_includes", Flag(true), "Let remotes of one environment use each other's files."),
    both("git_pillar_update_interval", Seconds(0), "As `gitfs_update_interval`."),
    both("git_pillar_user", OptionalText, "As `gitfs_user`."),
    both("git_pillar_password", OptionalText, "As `gitfs_password`."),
    both("git_pillar_insecure_auth", Flag(false), "As `gitfs_insecure_auth`."),
    both("git_pillar_privkey", OptionalText, "As `gitfs_privkey`."),
    both("git_pillar_passphrase", OptionalText, "As `gitfs_passphrase`."),
    both("git_pillar_ssl_verify", Flag(true), "As `gitfs_ssl_verify`."),
    both("git_pillar_proxy", OptionalText, "As `gitfs_proxy`."),
    both("git_fetch_timeout", Seconds(60), "How long a fetch may take before the last good commits are served."),
];
