//! `locale`: the locales that the host has, and its default one.

use brine_data::{Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::settings::locales::{self, Locale};

use crate::{Module, Plan, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "locale",
    functions: &[LIST_AVAIL, AVAIL, GET_LOCALE, SET_LOCALE, GEN_LOCALE],
    states: &[SYSTEM, PRESENT],
}];

/// The locales that can be used.
#[function]
fn list_avail() -> Result<Vec<String>> {
    locales::available()
}

/// Whether the locale can be used.
#[function]
fn avail(locale: String) -> Result<bool> {
    Locale::parse(&locale).map_or(Ok(false), |locale| locale.is_available())
}

/// The host's default locale, or empty text.
#[function]
fn get_locale() -> Result<String> {
    locales::default()
}

/// Sets the host's default locale, for new logins and from the next boot.
#[function]
fn set_locale(job: &Writer, locale: String) -> Result<bool> {
    Locale::parse(&locale)?.make_default(job.permit()).map(|()| true)
}

/// Generates a locale and says whether that worked. With `verbose`, returns the tool's status and output.
#[function]
fn gen_locale(job: &Writer, locale: String, #[arg(default)] verbose: bool) -> Result<Value> {
    let output = Locale::parse(&locale)?.generate(job.permit())?;
    if !verbose {
        return Ok(output.succeeded().into());
    }
    let text = |stream: &[u8]| String::from_utf8_lossy(stream).trim_end().to_owned();
    let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
    Ok(map! { "pid" => output.pid, "retcode" => output.code, "stdout" => stdout, "stderr" => stderr }.into())
}

/// Ensures that the host's default locale is `name`.
#[state]
fn system(name: String) -> Result<Plan> {
    if Locale::parse(&name)?.is_default()? {
        return Ok(Plan::unchanged(format!("The default locale is already {name}")));
    }
    Ok(Plan::change(format!("Would set the default locale to {name}"), Map::new(), move |job| {
        Locale::parse(&name)?.make_default(job.permit())?;
        Ok(Outcome::changed(format!("Set the default locale to {name}"), map! { "locale" => name }))
    }))
}

/// Ensures that the locale `name` can be used, generating it if need be.
#[state]
fn present(name: String) -> Result<Plan> {
    if Locale::parse(&name)?.is_available()? {
        return Ok(Plan::unchanged(format!("The locale {name} is already present")));
    }
    Ok(Plan::change(format!("Would generate the locale {name}"), Map::new(), move |job| {
        let locale = Locale::parse(&name)?;
        // The tools' status cannot be trusted either way: one fails on warnings, the other ignores failures.
        let output = locale.generate(job.permit())?;
        if !locale.is_available()? {
            bail!("{} did not generate {name}: {}", output.program, output.complaint());
        }
        Ok(Outcome::changed(format!("Generated the locale {name}"), map! { "locale" => name }))
    }))
}
