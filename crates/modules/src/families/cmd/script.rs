//! Running a script from the tree or the web, or a piece of code.

use std::path::Path;

use brine_data::args::OneOrMany;
use brine_data::{Arguments, Context, Error, Map, Result, Value, error, map};
use brine_system::WINDOWS;
use brine_system::process::Script;

use super::launch::{Finished, Launch, Line};
use super::{split_words, windows};
use crate::{Writer, function, sources};

#[derive(Arguments)]
pub(super) struct TemplateData {
    /// Variables for the template.
    defaults: Option<Map>,
    /// Variables for the template, which win over `defaults`.
    context: Option<Map>,
    /// Further variables for the template.
    #[arg(extra)]
    kwargs: Map,
}

pub(super) enum Attempt {
    Ran(Finished),
    Unavailable(Error),
}

/// Fetches a script, runs it and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function]
fn script(
    job: &Writer,
    /// A `salt://`, HTTP(S) or local path.
    source: String,
    /// The script's arguments, as a line or a list.
    args: Option<Line>,
    #[arg(flatten)] launch: Launch,
    #[arg(flatten)] data: TemplateData,
) -> Result<Map> {
    Ok(match attempt(job, &source, args, &launch, data)? {
        Attempt::Ran(finished) => finished.into(),
        Attempt::Unavailable(cause) => {
            job.warn(cause);
            job.set_retcode(1);
            unavailable()
        }
    })
}

/// Fetches a script, renders it with Jinja unless `template` says otherwise, runs it and returns its exit status.
#[function]
fn script_retcode(
    job: &Writer,
    source: String,
    args: Option<Line>,
    #[arg(flatten)] mut launch: Launch,
    #[arg(flatten)] data: TemplateData,
) -> Result<Option<Value>> {
    launch.template.get_or_insert_with(|| "jinja".to_owned());
    Ok(script(job, source, args, launch, data)?.remove("retcode"))
}

/// Runs `code` with the interpreter `lang` and returns its standard output.
#[function(lenient)]
fn exec_code(
    job: &Writer,
    lang: String,
    code: String,
    #[arg(flatten)] launch: Launch,
    args: OneOrMany<String>,
) -> Result<Option<Value>> {
    Ok(exec_code_all(job, lang, code, launch, args)?.remove("stdout"))
}

/// Runs `code` with the interpreter `lang` and returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function(lenient)]
fn exec_code_all(
    job: &Writer,
    lang: String,
    code: String,
    #[arg(flatten)] launch: Launch,
    args: OneOrMany<String>,
) -> Result<Map> {
    let file = Script::new(code.as_bytes(), windows::suffix_for(&lang), None, launch.user(job).as_deref())?;
    let start = [lang.clone(), file.path().to_string_lossy().into_owned()];
    let line = Line::Words(start.into_iter().chain(args.0.clone()).collect());
    let in_background = launch.bg;
    let ran = if WINDOWS {
        line.checked(job)?;
        launch.run_command(job, windows::for_code(&lang, file.path()).args(args.0))?
    } else {
        launch.run(job, line)?
    };
    if in_background {
        file.keep();
    }
    Ok(ran.into())
}

/// What Salt returns for a script that cannot be fetched.
pub(super) fn unavailable() -> Map {
    map! { "pid" => 0, "retcode" => 1, "stdout" => "", "stderr" => "", "cache_error" => true }
}

pub(super) fn attempt(
    job: &Writer,
    source: &str,
    args: Option<Line>,
    launch: &Launch,
    data: TemplateData,
) -> Result<Attempt> {
    let split = match &args {
        Some(Line::Text(line)) if WINDOWS => Vec::from_iter((!line.is_empty()).then(|| line.clone())),
        Some(Line::Text(line)) => split_words(line)?,
        Some(Line::Words(words)) => words.clone(),
        None => Vec::new(),
    };
    let suffix = if WINDOWS { windows::script_suffix(job, launch, &suffix(source))? } else { suffix(source) };
    let fetched = match sources::fetch(job, source, launch.saltenv.clone()) {
        Ok(path) => path,
        Err(cause) if cause.kind() == brine_data::ErrorKind::Superseded => return Err(cause),
        Err(cause) => return Ok(Attempt::Unavailable(cause)),
    };
    let contents = match launch.template.as_deref().filter(|engine| !engine.is_empty()) {
        Some(engine) => {
            let variables = [Some(data.kwargs), data.defaults, data.context].into_iter().flatten().flatten().collect();
            sources::render(&launch.for_template(job), source, launch.saltenv.clone(), engine, &variables)?
        }
        None => {
            data.kwargs.keys().for_each(|name| job.warn(error!("unknown argument '{name}'")));
            std::fs::read(&fetched).context(|| format!("cannot read {source}"))?
        }
    };

    // The file goes into `cwd`, which is the way round a temporary folder that is mounted `noexec`.
    let file = Script::new(&contents, &suffix, launch.folder()?.as_deref(), launch.user(job).as_deref())?;
    let mut words: Vec<String> = std::iter::once(file.path().to_string_lossy().into_owned()).chain(split).collect();
    Line::Words(words.clone()).checked(job)?;
    let ran = if WINDOWS {
        launch.run_command(job, windows::for_script(job, launch, file.path(), args)?)?
    } else {
        if !contents.starts_with(b"#!") && !contents.starts_with(b"\x7fELF") {
            words.insert(0, launch.shell(job)?);
        }
        launch.run_words(job, &words)?
    };
    if launch.bg {
        file.keep();
    }
    Ok(Attempt::Ran(ran))
}

/// Some interpreters go by a file's extension.
fn suffix(source: &str) -> String {
    let path = Path::new(source.split('?').next().unwrap_or(source));
    path.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default()
}
