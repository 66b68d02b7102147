//! The execution functions of `file`.

mod edit;
pub(super) mod entries;
mod find;
mod look;
mod manage;
mod names;
mod owners;
mod read;
mod sed;
mod write;

use brine_data::{Map, map};
use brine_system::process::Output;

use super::{backup, patch, paths, selinux};
use crate::Function;
use crate::families::order::in_order;

pub(super) const ALL: &[Function] = &[
    backup::LIST_BACKUPS,
    backup::RESTORE_BACKUP,
    backup::DELETE_BACKUP,
    patch::PATCH_FILE,
    edit::REPLACE,
    edit::LINE,
    edit::BLOCKREPLACE,
    edit::COMMENT,
    edit::UNCOMMENT,
    edit::COMMENT_LINE,
    entries::MKDIR,
    entries::MAKEDIRS,
    entries::MAKEDIRS_PERMS,
    entries::TOUCH,
    entries::MKNOD,
    entries::LINK,
    entries::SYMLINK,
    entries::RENAME,
    entries::RELOCATE,
    entries::COPY,
    entries::REMOVE,
    entries::RMDIR,
    find::FIND,
    look::FILE_EXISTS,
    look::DIRECTORY_EXISTS,
    look::PATH_EXISTS_GLOB,
    look::IS_LINK,
    look::IS_HARDLINK,
    look::IS_CHRDEV,
    look::IS_BLKDEV,
    look::IS_FIFO,
    look::GET_DEVMM,
    look::ACCESS,
    look::STATS,
    look::LSTAT,
    look::STATVFS,
    look::READLINK,
    look::READDIR,
    look::DISKUSAGE,
    names::BASENAME,
    names::DIRNAME,
    names::JOIN,
    names::NORMPATH,
    names::PARDIR,
    owners::GET_USER,
    owners::GET_UID,
    owners::GET_GROUP,
    owners::GET_GID,
    owners::GET_MODE,
    owners::UID_TO_USER,
    owners::GID_TO_GROUP,
    owners::USER_TO_UID,
    owners::GROUP_TO_GID,
    owners::SET_MODE,
    owners::CHOWN,
    owners::LCHOWN,
    owners::CHGRP,
    owners::LSATTR,
    owners::CHATTR,
    read::READ,
    read::SEEK_READ,
    read::SEARCH,
    read::CONTAINS,
    read::CONTAINS_GLOB,
    read::CONTAINS_REGEX,
    read::GREP,
    read::GET_HASH,
    read::GET_SUM,
    read::CHECK_HASH,
    read::GET_SOURCE_SUM,
    read::EXTRACT_HASH,
    read::GET_DIFF,
    read::SOURCE_LIST,
    read::APPLY_TEMPLATE_ON_CONTENTS,
    manage::CHECK_PERMS,
    in_order!(manage::GET_MANAGED, ".. gnupghome ignore_ordering ignore_whitespace ignore_comment_characters"),
    in_order!(
        manage::MANAGE_FILE,
        ".. gnupghome ignore_ordering ignore_whitespace ignore_comment_characters new_file_diff sig_backend"
    ),
    sed::SED,
    sed::SED_CONTAINS,
    selinux::GET_SELINUX_CONTEXT,
    selinux::SET_SELINUX_CONTEXT,
    selinux::RESTORECON,
    write::WRITE,
    write::APPEND,
    write::PREPEND,
    write::SEEK_WRITE,
    write::TRUNCATE,
];

/// What a program did, in the shape of `cmd.run_all`.
pub(crate) fn report(output: &Output) -> Map {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    map! { "pid" => output.pid, "retcode" => output.code, "stdout" => text(&output.stdout), "stderr" => text(&output.stderr) }
}
