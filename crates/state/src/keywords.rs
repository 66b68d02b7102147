//! The arguments that belong to the state language and not to any one state.

/// The requisites that order states. When a state that is waited for is pulled forward, later variants outweigh
/// earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Requisite {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

impl Requisite {
    /// In the order in which a state's requisites are linked, which the order of the run depends on.
    pub const ALL: [Requisite; 10] = [
        Requisite::Require,
        Requisite::RequireAny,
        Requisite::Watch,
        Requisite::WatchAny,
        Requisite::Prereq,
        Requisite::Onfail,
        Requisite::OnfailAny,
        Requisite::OnfailAll,
        Requisite::Onchanges,
        Requisite::OnchangesAny,
    ];

    pub fn keyword(self) -> &'static str {
        match self {
            Requisite::Onfail => "onfail",
            Requisite::OnfailAny => "onfail_any",
            Requisite::OnfailAll => "onfail_all",
            Requisite::Require => "require",
            Requisite::RequireAny => "require_any",
            Requisite::Onchanges => "onchanges",
            Requisite::OnchangesAny => "onchanges_any",
            Requisite::Watch => "watch",
            Requisite::WatchAny => "watch_any",
            Requisite::Prereq => "prereq",
        }
    }
}

/// Whether `key` lists states that this one depends on or listens to.
pub(crate) fn is_requisite(key: &str) -> bool {
    key == "listen" || Requisite::ALL.iter().any(|requisite| requisite.keyword() == key)
}

/// The requisite that an `_in` form gives to its targets. `listen_in` orders nothing, and is not among them.
pub(crate) fn inverse(key: &str) -> Option<&str> {
    key.strip_suffix("_in").filter(|base| matches!(*base, "require" | "watch" | "onchanges" | "onfail" | "prereq"))
}

/// Whether the value of `key` is a list of other states.
pub(crate) fn refers_to_states(key: &str) -> bool {
    is_requisite(key) || OTHER_REFERENCES.contains(&key)
}

#[rustfmt::skip]
const GLOBAL: [&str; 24] = [
    "aggregate", "check_cmd", "cmd_opts_exclude", "creates", "failhard", "fire_event", "force_reload_modules", "fun",
    "no_log", "onfail_stop", "onlyif", "order", "parallel", "register", "reload_grains", "reload_modules",
    "reload_pillar", "retry", "runas", "runas_password", "saltenv", "sfun", "umask", "unless",
];

const OTHER_REFERENCES: [&str; 9] =
    ["require_in", "watch_in", "onchanges_in", "onfail_in", "prereq_in", "listen", "listen_in", "use", "use_in"];

/// Whether `key` is the runner's business. A state is given such an argument only if it declares it.
pub fn is_global_argument(key: &str) -> bool {
    key.starts_with("__") || key == "state" || GLOBAL.contains(&key) || refers_to_states(key)
}

/// The arguments that any state may be written with.
pub fn global_arguments() -> impl Iterator<Item = &'static str> {
    GLOBAL.into_iter().chain(OTHER_REFERENCES).chain(Requisite::ALL.map(Requisite::keyword)).chain(["names"])
}
