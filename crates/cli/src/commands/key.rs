//! `brine key`: the minions' keys on the master.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_config::Role;
use brine_data::{Map, Result, Value, error, glob, map};
use brine_master::keys::{KeyState, Keys, MinionId, PublicKey};
use brine_wire::KeyPair;

use crate::console;
use crate::exit::{Ending, Exit, Stop};
use crate::flags::{self, LogLevelFlag, OutputFlags, SetupFlags};
use crate::invocation::{Invocation, Refused};
use crate::output::{Hints, Printer};

const OWN_KEY: &str = "master.pub";
const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);

const REFUSED: &[Refused] = &[
    flags::NO_EXTERNAL_AUTH,
    (&["-u", "--user"], "run the command as that user"),
    (&["--keysize"], "keys are Ed25519, which has one size"),
    (&["--preserve-minions"], "a minion's cached grains go with its key"),
    (&["--gen-signature", "--priv", "--pub", "--signature-path", "--auto-create"], "pin the master with master_finger"),
];

/// List, accept, reject and delete minions' keys
///
/// A GLOB matches minion ids, and may be several globs with commas between.
#[derive(clap::Parser)]
#[command(mut_arg("log_level", |flag| flag.short(None)))]
pub(super) struct KeyFlags {
    /// List the keys that are accepted, unaccepted (pre), rejected or denied, or all
    #[arg(short, long, value_name = "WHICH", group = "action", value_parser = states_named)]
    list: Option<&'static [KeyState]>,
    /// List all keys, which is the default
    #[arg(short = 'L', long, group = "action")]
    list_all: bool,
    /// Accept the matching unaccepted keys
    #[arg(short, long, value_name = "GLOB", group = "action")]
    accept: Option<String>,
    /// Accept all unaccepted keys
    #[arg(short = 'A', long, group = "action")]
    accept_all: bool,
    /// Reject the matching unaccepted keys
    #[arg(short, long, value_name = "GLOB", group = "action")]
    reject: Option<String>,
    /// Reject all unaccepted keys
    #[arg(short = 'R', long, group = "action")]
    reject_all: bool,
    /// Delete the matching keys
    #[arg(short, long, value_name = "GLOB", group = "action")]
    delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long, group = "action")]
    delete_all: bool,
    /// Show the matching public keys
    #[arg(short, long, value_name = "GLOB", group = "action")]
    print: Option<String>,
    /// Show all public keys
    #[arg(short = 'P', long, group = "action")]
    print_all: bool,
    /// Show the fingerprints of the matching keys; the master's own is master.pub
    #[arg(short, long, value_name = "GLOB", group = "action")]
    finger: Option<String>,
    /// Show all fingerprints
    #[arg(short = 'F', long, group = "action")]
    finger_all: bool,
    /// `salt-key -F master` is a common way to write `-F`.
    #[arg(hide = true)]
    word: Option<String>,
    /// Make a key pair, NAME.pem and NAME.pub, for a new minion or for --set-master-key, and show its fingerprint
    #[arg(long, value_name = "NAME", group = "action")]
    gen_keys: Option<MinionId>,
    /// Where to put that pair
    #[arg(long, value_name = "DIR", default_value = ".")]
    gen_keys_dir: PathBuf,
    /// Make this private key the master's own, from its next start
    #[arg(long, value_name = "FILE", group = "action")]
    set_master_key: Option<PathBuf>,
    /// Print a token that gets one new minion with a matching id accepted
    #[arg(long, value_name = "GLOB", group = "action", num_args = 0..=1, default_missing_value = "*")]
    gen_token: Option<String>,
    /// How long that token lasts, such as 15m [default: 1h]
    #[arg(long, value_name = "SPAN", value_parser = flags::span, requires = "gen_token")]
    ttl: Option<Duration>,
    /// Withdraw all tokens that have not been used
    #[arg(long, group = "action")]
    revoke_tokens: bool,
    /// Also reject keys that were accepted
    #[arg(long)]
    include_accepted: bool,
    /// Also accept keys that were rejected
    #[arg(long)]
    include_rejected: bool,
    /// Also accept or reject keys that were denied
    #[arg(long)]
    include_denied: bool,
    /// Both --include-accepted and --include-rejected
    #[arg(long)]
    include_all: bool,
    /// Don't ask before changing keys
    #[arg(short, long)]
    yes: bool,
    /// Don't report changes
    #[arg(short, long)]
    quiet: bool,
    /// There is no fleet-wide key to rotate.
    #[arg(long, hide = true)]
    rotate_aes_key: Option<String>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    setup: SetupFlags,
    #[command(flatten)]
    log: LogLevelFlag,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Accept,
    Reject,
    Delete,
}

type Selection = Vec<(KeyState, Vec<MinionId>)>;

pub fn run(invocation: &Invocation) -> Ending {
    let flags: KeyFlags = invocation.parse(REFUSED)?;
    if let Some(word) = flags.word.as_ref().filter(|_| !flags.finger_all) {
        let error = error!("'{word}' belongs to no option");
        return Err(Stop::Usage(error.with_hint("-a, -r and -d take one quoted glob; -A, -R and -D mean all keys")));
    }
    if let Some(name) = &flags.gen_keys {
        let pair = KeyPair::load_or_create(&flags.gen_keys_dir, name.as_str())?;
        if !flags.quiet {
            console::print(format_args!("{name}.pub: {}", pair.public().fingerprint()))?;
        }
        return Ok(Exit::SUCCESS);
    }
    let config = flags.setup.load(invocation, Role::Master, Map::new())?;
    flags.setup.start_log(&config, flags.log.log_level.as_deref())?;
    // Read first, since the owner of the keys may have no right to the file.
    let new_own = flags.set_master_key.as_deref().map(private_key).transpose()?;
    brine_system::owner::become_owner_of(&brine_wire::key_folder(config.pki_dir()))?;
    let command = KeyCommand { keys: Keys::new(&config), printer: flags.output.printer(&config)?, flags: &flags };
    if let Some(ids) = &flags.gen_token {
        console::print(command.keys.issue_token(ids, flags.ttl.unwrap_or(TOKEN_LIFETIME))?.reveal())?;
        Ok(Exit::SUCCESS)
    } else if let Some(pair) = &new_own {
        command.set_own(pair)
    } else if flags.revoke_tokens {
        command.say(&format!("Tokens withdrawn: {}", command.keys.revoke_tokens()?))?;
        Ok(Exit::SUCCESS)
    } else if let Some(globs) = chosen(&flags.accept, flags.accept_all) {
        command.change(Change::Accept, globs)
    } else if let Some(globs) = chosen(&flags.reject, flags.reject_all) {
        command.change(Change::Reject, globs)
    } else if let Some(globs) = chosen(&flags.delete, flags.delete_all) {
        command.change(Change::Delete, globs)
    } else if let Some(globs) = chosen(&flags.print, flags.print_all) {
        command.describe(globs, PublicKey::to_pem, globs == OWN_KEY)
    } else if let Some(globs) = chosen(&flags.finger, flags.finger_all) {
        command.describe(globs, PublicKey::fingerprint, matches(globs, OWN_KEY))
    } else {
        command.list(&command.select(flags.list.unwrap_or(&KeyState::ALL), "*")?)?;
        Ok(Exit::SUCCESS)
    }
}

struct KeyCommand<'a> {
    keys: Keys,
    printer: Printer,
    flags: &'a KeyFlags,
}

impl KeyCommand<'_> {
    fn select(&self, states: &[KeyState], globs: &str) -> Result<Selection> {
        let matching =
            |state| Ok((state, self.keys.list(state)?.into_iter().filter(|id| matches(globs, id.as_str())).collect()));
        states.iter().copied().map(matching).collect()
    }

    fn found(&self, states: &[KeyState], globs: &str) -> Result<Selection> {
        Ok(self.select(states, globs)?.into_iter().filter(|(_, ids)| !ids.is_empty()).collect())
    }

    fn list(&self, selection: &Selection) -> Result<()> {
        let lists =
            selection.iter().map(|(state, ids)| (state.folder(), ids.iter().map(MinionId::as_str).collect::<Value>()));
        self.printer.show(&lists.collect::<Map>().into(), Hints::suggesting("key"))
    }

    fn describe(&self, globs: &str, describe: fn(PublicKey) -> String, with_own: bool) -> Ending {
        let mut lists = Map::new();
        if with_own {
            lists.insert("local", map! { OWN_KEY => describe(self.keys.own()?) });
        }
        for (state, ids) in self.found(&KeyState::ALL, globs)? {
            let described = ids.iter().map(|id| Ok((id.as_str(), self.keys.get(state, id)?.map(describe))));
            lists.insert(state.folder(), described.collect::<Result<Map>>()?);
        }
        if lists.is_empty() && globs != "*" {
            return Err(error!("no key matches '{globs}'").into());
        }
        self.printer.show(&lists.into(), Hints::suggesting("key"))?;
        Ok(Exit::SUCCESS)
    }

    fn change(&self, change: Change, globs: &str) -> Ending {
        let selection = self.found(&self.eligible(change), globs)?;
        if selection.is_empty() {
            return self.nothing_to(change, globs);
        }
        if !(self.flags.quiet && self.flags.yes) {
            self.printer.remark(&format!("These keys will be {}:", change.done()))?;
            self.list(&selection)?;
        }
        if !self.flags.yes && !confirmed(change != Change::Delete)? {
            return Err(error!("no key was {}", change.done()).into());
        }
        for (state, id) in selection.iter().flat_map(|(state, ids)| ids.iter().map(|id| (*state, id))) {
            match change {
                Change::Accept => self.keys.accept(state, id),
                Change::Reject => self.keys.reject(state, id),
                Change::Delete => self.keys.delete(state, id),
            }?;
            self.say(&format!("Key for minion {id} {}.", change.done()))?;
        }
        Ok(Exit::SUCCESS)
    }

    fn set_own(&self, pair: &KeyPair) -> Ending {
        let fingerprint = pair.public().fingerprint();
        if !self.flags.yes {
            self.printer.remark(&format!("Only minions that trust {fingerprint} will be able to connect."))?;
            if !confirmed(false)? {
                return Err(error!("the master keeps its key").into());
            }
        }
        self.keys.set_own(pair)?;
        self.say(&format!("The master's key is {fingerprint} from its next start."))?;
        Ok(Exit::SUCCESS)
    }

    fn eligible(&self, change: Change) -> Vec<KeyState> {
        let flags = self.flags;
        let is_eligible = |state: &KeyState| match (change, state) {
            (Change::Delete, _) | (_, KeyState::Pending) => true,
            (_, KeyState::Denied) => flags.include_denied,
            (Change::Accept, KeyState::Rejected) => flags.include_rejected || flags.include_all,
            (Change::Reject, KeyState::Accepted) => flags.include_accepted || flags.include_all,
            _ => false,
        };
        KeyState::ALL.into_iter().filter(is_eligible).collect()
    }

    /// It is a failure only if the keys are not already as the command would leave them.
    fn nothing_to(&self, change: Change, globs: &str) -> Ending {
        let (goal, opposite, flag) = match change {
            Change::Accept => (KeyState::Accepted, KeyState::Rejected, "--include-rejected"),
            _ => (KeyState::Rejected, KeyState::Accepted, "--include-accepted"),
        };
        if change == Change::Delete || globs == "*" || !self.found(&[goal], globs)?.is_empty() {
            self.say(&format!("No key that matches '{globs}' is left to be {}.", change.done()))?;
            return Ok(Exit::SUCCESS);
        }
        let elsewhere = !self.found(&[opposite], globs)?.is_empty();
        let hint = if elsewhere {
            format!("add {flag}")
        } else {
            "check that the minion runs and can reach this master".into()
        };
        Err(Stop::Failed(error!("no unaccepted key matches '{globs}'").with_hint(hint)))
    }

    fn say(&self, sentence: &str) -> Result<()> {
        if self.flags.quiet { Ok(()) } else { self.printer.remark(sentence) }
    }
}

impl Change {
    fn done(self) -> &'static str {
        match self {
            Change::Accept => "accepted",
            Change::Reject => "rejected",
            Change::Delete => "deleted",
        }
    }
}

/// An empty line takes the usual answer, but input that has ended agrees to nothing.
fn confirmed(usually: bool) -> Result<bool> {
    console::prompt(if usually { "Proceed? [n/Y] " } else { "Proceed? [N/y] " });
    let Some(answer) = console::read_line()? else {
        console::note("(no answer; -y skips the question)");
        return Ok(false);
    };
    Ok(answer.trim().chars().next().map_or(usually, |first| matches!(first, 'y' | 'Y')))
}

fn private_key(path: &Path) -> Result<KeyPair> {
    let pair = KeyPair::read(path).and_then(|pair| pair.ok_or_else(|| error!("{} does not exist", path.display())));
    pair.map_err(|error| error.with_hint("give the NAME.pem that 'key --gen-keys NAME' makes"))
}

fn chosen(globs: &Option<String>, all: bool) -> Option<&str> {
    globs.as_deref().or(all.then_some("*"))
}

fn matches(globs: &str, id: &str) -> bool {
    globs.split(',').any(|pattern| pattern == id || glob::matches(pattern, id))
}

fn states_named(word: &str) -> Result<&'static [KeyState], &'static str> {
    KeyState::named(word).ok_or("expected accepted, unaccepted, pre, rejected, denied or all")
}
