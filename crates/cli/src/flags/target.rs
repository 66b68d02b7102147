//! Saying which minions are meant.

use brine_client::Target;
use brine_data::Value;

#[derive(clap::Args)]
#[command(next_help_heading = "Targeting (the default is a glob on the minion id)")]
pub struct TargetFlags {
    /// The target is a regular expression on the id
    #[arg(short = 'E', long, group = "matcher")]
    pcre: bool,
    /// The target is a list of ids, with commas between
    #[arg(short = 'L', long, group = "matcher")]
    list: bool,
    /// The target is GRAIN:GLOB
    #[arg(short = 'G', long, group = "matcher")]
    grain: bool,
    /// The target is GRAIN:REGEX
    #[arg(short = 'P', long, group = "matcher")]
    grain_pcre: bool,
    /// The target is PILLAR_KEY:GLOB
    #[arg(short = 'I', long, group = "matcher")]
    pillar: bool,
    /// The target is PILLAR_KEY:REGEX
    #[arg(short = 'J', long, group = "matcher")]
    pillar_pcre: bool,
    /// The target is an address or a subnet
    #[arg(short = 'S', long, group = "matcher")]
    ipcidr: bool,
    /// The target is the name of a nodegroup
    #[arg(short = 'N', long, group = "matcher")]
    nodegroup: bool,
    /// The target combines others, as in 'G@os:Debian and not web*'
    #[arg(long, group = "matcher")]
    compound: bool,
    /// What separates the keys of a grain or pillar target, instead of a colon
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<String>,
}

impl TargetFlags {
    pub fn target(&self, expression: &str) -> Target {
        let kinds = [
            (self.pcre, "pcre"),
            (self.list, "list"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
            (self.nodegroup, "nodegroup"),
            (self.compound, "compound"),
        ];
        let kind = kinds.into_iter().find_map(|(chosen, kind)| chosen.then_some(kind)).unwrap_or("glob");
        let ids = expression.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|id| !id.is_empty());
        let mut target = Target::new(kind, if self.list { ids.collect() } else { Value::from(expression) });
        target.delimiter.clone_from(&self.delimiter);
        target
    }
}
