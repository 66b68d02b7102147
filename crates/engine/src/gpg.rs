//! Decrypting the PGP messages of the `gpg` renderer.

use std::path::PathBuf;

use brine_config::Config;
use brine_data::{Result, error};
use brine_system::process::{Command, which};

pub(crate) fn decrypt(config: &Config, message: &str) -> Result<String> {
    let program =
        which("gpg").ok_or_else(|| error!("the gpg renderer needs the gpg program").with_hint("install GnuPG"))?;
    let keys = key_folder(config)?;
    // Messages are often stored on one line, with their line ends written out.
    let command = Command::new(program).arg("--homedir").arg(&keys).stdin(message.replace("\\n", "\n"));
    let decrypted = command.args(["--batch", "--no-tty", "--quiet", "--decrypt"]).query()?.success();
    decrypted.map_err(|error| {
        error.within("cannot decrypt a PGP message").with_hint(format!("its private key must be in {}", keys.display()))
    })
}

/// Changes whenever a private key is added or removed, so that nothing decrypted outlives its key.
pub(crate) fn key_stamp(config: &Config) -> Result<String> {
    let folder = key_folder(config)?;
    let modified = |name| folder.join(name).metadata().and_then(|metadata| metadata.modified()).ok();
    Ok(format!("{folder:?} {:?}", ["private-keys-v1.d", "pubring.kbx", "secring.gpg"].map(modified)))
}

fn key_folder(config: &Config) -> Result<PathBuf> {
    Ok(config.get::<Option<PathBuf>>("gpg_keydir")?.unwrap_or_else(|| config.origin().dir.join("gpgkeys")))
}
