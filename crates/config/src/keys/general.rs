//! Identity, folders and includes.

use super::Kind::*;
use super::{Key, both, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("id", OptionalText, "The host's name in targets and events. Unset, a minion reads the file `minion_id`, or else takes its fully qualified name."),
    minion("minion_id_caching", Flag(true), "Keep an id derived from the host's name in the file `minion_id`."),
    minion("minion_id_lowercase", Flag(false), "Put a derived id in lower case."),
    minion("minion_id_remove_domain", Any, "Drop this domain from a derived id, or any domain if `True`."),
    minion("append_domain", OptionalText, "Add this domain to a derived id."),
    both("default_include", Text("<role>.d/*.conf"), "The drop-in files that are read after the main file."),
    both("include", List, "More files or globs to read, relative to the file that names them."),
    both("root_dir", Text("/"), "Every key of type path is placed beneath this folder."),
    both("pki_dir", Path("/etc/<name>/pki/<role>"), "Where keys are kept."),
    both("cachedir", Path("/var/cache/<name>/<role>"), "Where copies are kept. It may be deleted at any time."),
    both("state_dir", Path("/var/lib/brine/<role>"), "Where journals, the job store and locks are kept."),
    both("sock_dir", Path("/var/run/<name>/<role>"), "Where the local sockets are."),
    both("pidfile", Path("/var/run/<name>-<role>.pid"), "Where the daemon writes its process id."),
    both("umask", Umask("022"), "The umask of every job, whatever that of the caller."),
    minion("job_locale", Text("C.UTF-8"), "The `LANG` of every job, whatever that of the caller."),
    minion("job_cwd", Text("/"), "The working folder of every job, whatever that of the caller."),
];
