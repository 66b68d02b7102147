//! Finding the configuration and starting the log.

use std::path::PathBuf;

use brine_config::keys::LOG_LEVELS;
use brine_config::{Config, Origin, Role};
use brine_data::{Context, Map, Result, bail};
use clap::builder::PossibleValuesParser;

use crate::invocation::Invocation;
use crate::logging::{self, Log};

#[derive(clap::Args)]
#[command(next_help_heading = "Configuration and logging")]
pub struct SetupFlags {
    /// The folder that holds the configuration files
    #[arg(short, long, value_name = "DIR")]
    config_dir: Option<PathBuf>,
    /// Also log to this file
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// The least severe messages to write to the log file
    #[arg(long, value_name = "LEVEL", value_parser = PossibleValuesParser::new(LOG_LEVELS), hide_possible_values = true)]
    log_file_level: Option<String>,
}

/// Apart from the others because `key` has another use for `-l`.
#[derive(clap::Args)]
#[command(next_help_heading = "Configuration and logging")]
pub struct LogLevelFlag {
    /// The least severe messages to show: quiet, error, warning, info, debug or trace
    #[arg(short, long, value_name = "LEVEL", value_parser = PossibleValuesParser::new(LOG_LEVELS), hide_possible_values = true)]
    pub log_level: Option<String>,
}

impl SetupFlags {
    pub fn load(&self, invocation: &Invocation, role: Role, overrides: Map) -> Result<Config> {
        if let Some(dir) = self.config_dir.as_ref().filter(|dir| !dir.is_dir()) {
            bail!("the configuration folder {} does not exist", dir.display());
        }
        let dir = self.config_dir.clone().unwrap_or_else(|| invocation.flavor.default_dir());
        Config::load(Origin { role, flavor: invocation.flavor, dir, overrides })
    }

    /// A command writes a log file only when asked to.
    pub fn start_log(&self, config: &Config, level: Option<&str>) -> Result<()> {
        self.start_log_in(config, level, self.absolute_log_file()?)
    }

    pub fn start_daemon_log(&self, config: &Config, file_key: &str, level: Option<&str>) -> Result<()> {
        self.start_log_in(config, level, self.absolute_log_file()?.or(config.get(file_key)?))
    }

    fn absolute_log_file(&self) -> Result<Option<PathBuf>> {
        self.log_file.as_ref().map(std::path::absolute).transpose().context(|| "cannot use --log-file")
    }

    fn start_log_in(&self, config: &Config, level: Option<&str>, file: Option<PathBuf>) -> Result<()> {
        let console = logging::level(level.unwrap_or(&config.get::<String>("log_level")?));
        let file_level = self.log_file_level.clone().or(config.get("log_level_logfile")?);
        let file_level = file_level.map_or(console, |name| logging::level(&name));
        Log { console, file: file.map(|path| (path, file_level)), relay: None }.start();
        Ok(())
    }
}
