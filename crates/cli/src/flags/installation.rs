//! Choosing a configuration, for the commands that have no name of Salt's to choose by.

use std::path::PathBuf;

use brine_config::{Config, Flavor, Origin, Role};
use brine_data::{Map, Result};

#[derive(clap::Args)]
pub struct InstallationFlags {
    /// The folder that holds the configuration files
    #[arg(short, long, value_name = "DIR")]
    config_dir: Option<PathBuf>,
    /// Use the folders of salt-master and salt-minion, such as /etc/salt
    #[arg(long)]
    salt: bool,
}

impl InstallationFlags {
    pub fn flavor(&self) -> Flavor {
        if self.salt { Flavor::Salt } else { Flavor::Brine }
    }

    pub fn dir(&self) -> PathBuf {
        self.config_dir.clone().unwrap_or_else(|| self.flavor().default_dir())
    }

    /// The service that reads this configuration, if it is the host's usual one.
    pub fn service(&self, role: Role) -> Option<String> {
        let flavor = self.flavor();
        (self.dir() == flavor.usual_dir()).then(|| format!("{}-{}", flavor.name(), role.name()))
    }

    pub fn load(&self, role: Role, overrides: Map) -> Result<Config> {
        Config::load(Origin { role, flavor: self.flavor(), dir: self.dir(), overrides })
    }
}
