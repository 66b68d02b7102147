//! Making, growing and erasing file systems.

use brine_data::Result;
use brine_system::process::{Command, operand};

use crate::families::user::succeeded;
use crate::{Module, Writer, function};

pub(super) const MODULE: Module = Module { name: "disk", functions: &[FORMAT, RESIZE2FS, WIPE], states: &[] };

/// Makes a file system on a device.
#[function]
fn format(
    job: &Writer,
    device: String,
    #[arg(default = "ext4")] fs_type: String,
    /// ext: the bytes of space for each inode. xfs: the size of an inode.
    inode_size: Option<u64>,
    /// ext: whether the kernel is left to fill the inode tables.
    lazy_itable_init: Option<bool>,
    /// FAT: 12, 16 or 32.
    fat: Option<u32>,
    /// ext and xfs: overwrites a file system that is there.
    #[arg(default)]
    force: bool,
) -> Result<bool> {
    let mkfs = Command::new("mkfs").args(["-t", operand("type of file system", &fs_type)?]);
    let mkfs = match fs_type.as_str() {
        ext if ext.starts_with("ext") => (mkfs.option("-i", inode_size.map(|size| size.to_string())))
            .option("-E", lazy_itable_init.map(|lazy| format!("lazy_itable_init={}", u8::from(lazy))))
            .arg_if(force, "-F"),
        "xfs" => mkfs.option("-i", inode_size.map(|size| format!("size={size}"))).arg_if(force, "-f"),
        other => mkfs.option("-F", fat.filter(|_| other.ends_with("fat")).map(|bits| bits.to_string())),
    };
    run_on(job, mkfs, &device)
}

/// Grows an ext file system to the size of its device.
#[function]
fn resize2fs(job: &Writer, device: String) -> Result<bool> {
    run_on(job, Command::new("resize2fs"), &device)
}

/// Erases the signatures of file systems and partition tables from a device.
#[function]
fn wipe(job: &Writer, device: String) -> Result<bool> {
    run_on(job, Command::new("wipefs").arg("--all"), &device)
}

fn run_on(job: &Writer, command: Command, device: &str) -> Result<bool> {
    Ok(succeeded(job, command.arg(operand("device", device)?).run(job.permit())?.success().map(drop)))
}
