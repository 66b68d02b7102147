//! From a rule's named options to the words of a command line.
//!
//! Matches come in the order in which Salt writes them. To the kernel, another order is another rule, and a host that
//! Salt has set up would get each rule twice.

use brine_data::{Map, Result, Value, bail};

use crate::families::cmd::split_words;

/// The options of targets, which must follow `--jump`.
const TARGET_OPTIONS: &str = "
    add-set addr and-mark and-mask and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask del-set
    delude dst-pfx ecn-tcp-remove exist expevents gateway hash-init hashmode helper hl-dec hl-inc hl-set
    hmark-dport-mask hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask hmark-rnd hmark-spi-mask
    hmark-sport-mask hmark-src-prefix hmark-tuple honeypot label led-always-blink led-delay led-trigger-id
    local-node log-ip-options log-level log-prefix log-tcp-options log-tcp-sequence log-uid map-set mask mss new
    nflog-group nflog-prefix nflog-range nflog-threshold nfmask nodst notrack on-ip on-port or-mark or-mask or-tos
    persistent prefix queue-balance queue-bypass queue-cpu-fanout queue-num random random-fully rateest-ewmalog
    rateest-interval rateest-name reject-with reset restore restore-mark reuse sack-perm save-mark selctx
    set-class set-dscp set-dscp-class set-mac set-mark set-mss set-tos set-xmark shift src-pfx static
    strip-options tarpit timeout timestamp tname to to-destination to-port to-ports to-source total-nodes
    tproxy-mark ttl ttl-dec ttl-inc ttl-set type ulog-cprange ulog-nlgroup ulog-prefix ulog-qthreshold wscale
    xor-mark xor-tos zone zone-orig zone-reply";

pub(super) fn words(options: Map) -> Result<Vec<String>> {
    let mut rule = Builder { options, words: Vec::new() };
    rule.options.retain(|key, _| !key.as_str().is_some_and(|key| key.starts_with("__")));
    rule.take("if", "-i")?;
    rule.take("of", "-o")?;
    // To the `policy` match, `proto` is an option of its own.
    if rule.options.get("match").and_then(Value::as_str) != Some("policy") {
        rule.rename("proto", "protocol");
    }
    rule.take("protocol", "-p")?;
    rule.matches()?;
    rule.take("proto", "--proto")?;
    for set in rule.options.remove("match-set").iter().flat_map(items) {
        rule.words.extend(["-m", "set"].map(String::from));
        rule.add("--match-set", set)?;
    }
    rule.take_with_match("state", "connstate", "--state")?;
    rule.take("dport", "--dport")?;
    rule.take("sport", "--sport")?;
    rule.take_with_match("multiport", "dports", "--dports")?;
    rule.take_with_match("multiport", "sports", "--sports")?;
    if let Some(comment) = rule.options.remove("comment") {
        rule.load("comment");
        rule.words.extend(["--comment".to_owned(), one_word(&comment.to_string())]);
    }
    // Without a value, `set` is the flag of the `recent` match.
    if rule.options.get("set").is_some_and(|set| set.is_truthy() && set.as_bool().is_none()) {
        rule.take("set", "--match-set")?;
    }
    rule.rename("target", "jump");
    rule.rename("j", "jump");
    rule.finish()
}

/// For people to read, and for a shell to split again.
pub(super) fn spelt(words: &[String]) -> String {
    let spell = |word: &String| {
        let is_plain = !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "\"'\\".contains(c));
        if is_plain { word.clone() } else { format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"")) }
    };
    words.iter().map(spell).collect::<Vec<_>>().join(" ")
}

struct Builder {
    /// Those that are not among the words yet.
    options: Map,
    words: Vec<String>,
}

impl Builder {
    fn matches(&mut self) -> Result<()> {
        let given = self.options.remove("match");
        let listed: Vec<String> = match &given {
            Some(Value::Str(text)) => text.split(',').map(String::from).collect(),
            other => other.iter().flat_map(items).map(Value::to_string).collect(),
        };
        for name in listed {
            self.words.push("-m".to_owned());
            self.words.extend(split_words(&name)?);
            if ["pknock", "quota2", "recent"].contains(&name.trim()) {
                self.take("name_", "--name")?;
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<String>> {
        let jump = self.options.remove("jump");
        let is_the_targets = |key: &str| TARGET_OPTIONS.split_whitespace().any(|option| option == key);
        let rest = std::mem::take(&mut self.options).into_iter().map(|(key, value)| (key.to_string(), value));
        let (late, early): (Vec<_>, Vec<_>) = rest.partition(|(key, _)| is_the_targets(key));
        for (key, value) in early {
            self.add(&format!("{}{key}", if key.len() == 1 { "-" } else { "--" }), &value)?;
        }
        if let Some(jump) = jump {
            self.words.push("--jump".to_owned());
            self.words.extend(split_words(&jump.to_string())?);
        }
        for (key, value) in late {
            match value.as_str().filter(|text| text.contains(char::is_whitespace)) {
                // These take a set and its directions.
                Some(text) if !key.ends_with("-set") => self.words.extend([format!("--{key}"), one_word(text)]),
                _ => self.add(&format!("--{key}"), &value)?,
            }
        }
        Ok(self.words)
    }

    fn rename(&mut self, old: &str, new: &str) {
        if let Some(value) = self.options.remove(old) {
            self.options.insert(new, value);
        }
    }

    fn take(&mut self, key: &str, flag: &str) -> Result<()> {
        self.options.remove(key).map_or(Ok(()), |value| self.add(flag, &value))
    }

    fn take_with_match(&mut self, name: &str, key: &str, flag: &str) -> Result<()> {
        if self.options.contains_key(key) {
            self.load(name);
        }
        self.take(key, flag)
    }

    fn load(&mut self, name: &str) {
        if !self.words.windows(2).any(|pair| pair == ["-m", name]) {
            self.words.extend(["-m", name].map(String::from));
        }
    }

    /// A value may be several words, as in `tcp-flags: SYN,ACK SYN`. A list is joined with commas.
    fn add(&mut self, flag: &str, value: &Value) -> Result<()> {
        let texts: Vec<String> = match value {
            Value::Null | Value::Bool(true) => Vec::new(),
            Value::Bool(false) | Value::Map(_) => bail!("{flag} cannot be given {}", value.kind()),
            given => items(given).iter().map(Value::to_string).collect(),
        };
        if texts.iter().any(|text| denied(text).is_some()) {
            self.words.push("!".to_owned());
        }
        let plain: Vec<&str> = texts.iter().map(|text| denied(text).unwrap_or(text).trim()).collect();
        self.words.push(flag.to_owned());
        self.words.extend(split_words(&plain.join(","))?);
        Ok(())
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

fn denied(text: &str) -> Option<&str> {
    text.strip_prefix('!').or_else(|| text.strip_prefix("not "))
}

/// Salt puts such text in double quotes and splits it again, which drops the quotes that it holds.
fn one_word(text: &str) -> String {
    match split_words(&format!("\"{text}\"")).as_deref() {
        Ok([word]) => word.clone(),
        _ => text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use brine_data::{FromValue, yaml};

    use super::*;

    #[test]
    fn options_come_in_salts_order() {
        let rules = [
            (
                "{jump: ACCEPT, dport: 22, connstate: NEW, proto: tcp}",
                "-p tcp -m state --state NEW --dport 22 --jump ACCEPT",
            ),
            ("{source: '! 10.0.0.1', if: not eth0, o: notify0}", "! -i eth0 ! --source 10.0.0.1 -o notify0"),
            ("{dports: ['!80', 443], protocol: tcp, match: multiport}", "-p tcp -m multiport ! --dports 80,443"),
            (
                "{log-prefix: 'a b', target: LOG, limit: 5/min, match: [limit]}",
                "-m limit --limit 5/min --jump LOG --log-prefix \"a b\"",
            ),
            ("{comment: 'x\" -j \"DROP', syn: null}", "-m comment --comment \"x\\\" -j \\\"DROP\" --syn"),
            ("{match: recent, name_: ssh, set: ''}", "-m recent --name ssh --set"),
            ("{match: policy, proto: esp, dir: in}", "-m policy --proto esp --dir in"),
            ("{match-set: [a src, '!b dst']}", "-m set --match-set a src -m set ! --match-set b dst"),
        ];
        for (options, expected) in rules {
            let options = Map::from_value(yaml::parse("rule", options).unwrap()).unwrap();
            assert_eq!(spelt(&words(options).unwrap()), expected);
        }
    }

    #[test]
    fn spelt_words_split_again() {
        let (mut random, letters) = (fastrand::Rng::with_seed(3), ['a', ' ', '"', '\'', '\\', '-', '\n']);
        for _ in 0..2000 {
            let mut word = || (0..random.usize(..5)).filter_map(|_| random.choice(letters)).collect::<String>();
            let words = [word(), word(), word()];
            assert_eq!(split_words(&spelt(&words)).unwrap(), words);
        }
    }
}
