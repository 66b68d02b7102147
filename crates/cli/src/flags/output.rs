//! Choosing how results are shown.

use std::fs::OpenOptions;
use std::io;
use std::path::PathBuf;

use brine_config::Config;
use brine_data::{Context, Result, Value};
use clap::builder::BoolishValueParser;

use crate::console;
use crate::output::{Detail, Format, Indent, Palette, Printer, StateStyle, Style};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The outputter
    #[arg(long = "out", alias = "output", value_name = "NAME")]
    format: Option<Format>,
    /// Spaces for each level of JSON or YAML; a negative number puts all on one line
    #[arg(long, alias = "output-indent", value_name = "N", allow_negative_numbers = true)]
    out_indent: Option<i8>,
    /// Write the output to this file
    #[arg(long, alias = "output-file", value_name = "FILE")]
    out_file: Option<PathBuf>,
    /// Add to the output file instead of replacing it
    #[arg(long, alias = "output-file-append")]
    out_file_append: bool,
    /// Never use colour
    #[arg(long, alias = "no-colour")]
    no_color: bool,
    /// Use colour even if the output is not a terminal
    #[arg(long, alias = "force-colour")]
    force_color: bool,
    /// How much to show of each state
    #[arg(long, alias = "state_output", value_name = "MODE", ignore_case = true)]
    state_output: Option<Detail>,
    /// Whether to show states that succeeded without changes
    #[arg(long, alias = "state_verbose", value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    state_verbose: Option<bool>,
    /// Show only the states that changed something or failed
    #[arg(long)]
    output_diff: bool,
}

impl OutputFlags {
    /// Opens the output file now, so that a wrong path is found before anything runs.
    pub fn printer(&self, config: &Config) -> Result<Printer> {
        let file = self.out_file.as_ref().map(|path| {
            let mut options = OpenOptions::new();
            options.create(true).write(true).append(self.out_file_append).truncate(!self.out_file_append);
            options.open(path).context(|| format!("cannot write {}", path.display()))
        });
        let style =
            Style { palette: self.palette(config)?, indent: self.indent(config)?, states: self.states(config)? };
        Ok(Printer { format: self.format.or(config.get("output")?), style, file: file.transpose()? })
    }

    fn palette(&self, config: &Config) -> Result<Palette> {
        let fitting = self.out_file.is_none() && console::wants_color(&io::stdout()) && config.get("color")?;
        Ok(if self.force_color || fitting && !self.no_color { Palette::Colored } else { Palette::Plain })
    }

    fn indent(&self, config: &Config) -> Result<Indent> {
        let spaces = match self.out_indent {
            Some(spaces) => Some(spaces.into()),
            None if config.get::<Value>("output_indent")?.as_str() == Some("pretty") => return Ok(Indent::Pretty),
            None => config.get::<Option<i32>>("output_indent")?,
        };
        Ok(spaces.map_or(Indent::Usual, |spaces| usize::try_from(spaces).map_or(Indent::OneLine, Indent::Spaces)))
    }

    fn states(&self, config: &Config) -> Result<StateStyle> {
        let verbose = self.state_verbose.unwrap_or(config.get("state_verbose")?);
        Ok(StateStyle {
            detail: self.state_output.unwrap_or(config.get("state_output")?),
            show_clean: verbose && !self.output_diff && !config.get::<bool>("state_output_diff")?,
            show_times: config.get("state_output_profile")?,
            show_percentages: config.get("state_output_pct")?,
            terse_results: results(config, "state_output_terse")?,
            hidden_results: results(config, "state_output_exclude")?,
        })
    }
}

fn results(config: &Config, key: &str) -> Result<Vec<String>> {
    let listed: Vec<Value> = config.get(key)?;
    Ok(listed.iter().flat_map(|item| item.to_string().split(',').map(str::to_owned).collect::<Vec<_>>()).collect())
}
