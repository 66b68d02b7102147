//! Reading and changing INI files.

use std::path::Path;

use brine_data::{Arguments, Map, Result, Value};

use super::document::Document;
use crate::families::file::edit::{Backup, Edit, TextFile};
use crate::families::file::encoding::Encoding;
use crate::families::file::paths;
use crate::{Reader, Writer, function};

#[derive(Arguments)]
pub(super) struct Syntax {
    /// What stands between a key and its value.
    #[arg(default = "=")]
    pub separator: String,
    /// By default UTF-8.
    pub encoding: Option<Encoding>,
}

/// A file that does not exist counts as empty.
pub(super) struct IniFile {
    file: TextFile,
    pub document: Document,
}

impl IniFile {
    pub fn read(path: &Path, syntax: &Syntax) -> Result<IniFile> {
        let file = TextFile::read(path, syntax.encoding)?.unwrap_or_else(|| TextFile::empty(path, syntax.encoding));
        Ok(IniFile { document: Document::parse(&file.text, &syntax.separator), file })
    }

    pub fn edit(&self, no_spaces: bool) -> Result<Option<Edit>> {
        self.file.edited(&self.document.render(no_spaces))
    }

    fn write(&self, job: &Writer, no_spaces: bool) -> Result<()> {
        self.edit(no_spaces)?.map_or(Ok(()), |edit| edit.write(job, &Backup::default()))
    }
}

fn open(job: &Reader, name: &str, syntax: &Syntax) -> Result<IniFile> {
    IniFile::read(&paths::expand(job, name)?, syntax)
}

/// All sections and options of a file.
#[function]
fn get_ini(job: &Reader, file_name: String, #[arg(flatten)] syntax: Syntax) -> Result<Map> {
    Ok(open(job, &file_name, &syntax)?.document.to_map())
}

/// The options of one section.
#[function]
fn get_section(job: &Reader, file_name: String, section: String, #[arg(flatten)] syntax: Syntax) -> Result<Map> {
    Ok(open(job, &file_name, &syntax)?.document.section(Some(&section)).map(|found| found.to_map()).unwrap_or_default())
}

/// The value of an option, or None. A `section` of None stands for the lines before the first heading.
#[function]
fn get_option(
    job: &Reader,
    file_name: String,
    section: Option<String>,
    option: String,
    #[arg(flatten)] syntax: Syntax,
) -> Result<Option<Value>> {
    let mut file = open(job, &file_name, &syntax)?;
    let section = file.document.section(section.as_deref().filter(|name| !name.is_empty()));
    Ok(section.and_then(|section| section.to_map().remove(option.as_str())))
}

/// Sets options, given as a mapping of sections, and says what each was before and is after.
#[function]
fn set_option(
    job: &Writer,
    file_name: String,
    #[arg(default)] sections: Map,
    #[arg(flatten)] syntax: Syntax,
    /// Write no spaces around the separator.
    #[arg(default)]
    no_spaces: bool,
) -> Result<Map> {
    let mut file = open(job, &file_name, &syntax)?;
    let changes = file.document.update(&sections)?;
    if !changes.is_empty() {
        file.write(job, no_spaces)?;
    }
    Ok(changes)
}

/// Removes an option and gives the value that it had, or None.
#[function]
fn remove_option(
    job: &Writer,
    file_name: String,
    section: Option<String>,
    option: String,
    #[arg(flatten)] syntax: Syntax,
) -> Result<Option<Value>> {
    let mut file = open(job, &file_name, &syntax)?;
    let section = file.document.section(section.as_deref().filter(|name| !name.is_empty()));
    let old = section.and_then(|section| section.remove(&option));
    if old.is_some() {
        file.write(job, false)?;
    }
    Ok(old)
}

/// Removes a section and gives the options that it had, or None.
#[function]
fn remove_section(
    job: &Writer,
    file_name: String,
    section: String,
    #[arg(flatten)] syntax: Syntax,
) -> Result<Option<Map>> {
    let mut file = open(job, &file_name, &syntax)?;
    let old = file.document.remove_section(&section);
    if old.is_some() {
        file.write(job, false)?;
    }
    Ok(old)
}
