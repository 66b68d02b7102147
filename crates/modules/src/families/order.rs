//! Salt's order of positional arguments, for functions that share their declarations with others.

use brine_data::args::{Param, ParamKind};
use brine_data::{Args, ErrorKind, Result, Value, error};

/// A function whose arguments come in the order of `names`, and then the rest as declared. A leading `..` stands for
/// all that are declared before the first name. `on_host` may give another order, as for another package manager.
macro_rules! in_order {
    ($function:expr, $names:literal) => {
        in_order!($function, $names, on_host = |_| Ok(None))
    };
    ($function:expr, $names:literal, on_host = $on_host:expr) => {{
        const PLAIN: $crate::Function = $function;
        const ON_HOST: fn(&$crate::Reader) -> ::brine_data::Result<Option<&'static str>> = $on_host;
        $crate::Function {
            declared: $crate::Declared {
                params: || $crate::families::order::arranged((PLAIN.declared.params)(), $names),
                ..PLAIN.declared
            },
            run: |job, args| {
                let names = ON_HOST(job)?.unwrap_or($names);
                (PLAIN.run)(job, $crate::families::order::by_name(args, (PLAIN.declared.params)(), names)?)
            },
            ..PLAIN
        }
    }};
}
pub(super) use in_order;

pub(super) fn arranged(mut params: Vec<Param>, names: &str) -> Vec<Param> {
    let mut names = names.split_whitespace().peekable();
    let anchor = names.next_if_eq(&"..").and_then(|_| names.peek().copied());
    let kept = params.iter().position(|param| Some(param.name) == anchor).unwrap_or(0);
    let names: Vec<&str> = names.collect();
    params[kept..].sort_by_key(|param| names.iter().position(|name| *name == param.name).unwrap_or(usize::MAX));
    params
}

/// `args` with a name for each that had a position. The declared order is promised to callers too, and counts where
/// the values fit only that, as in `pkg.install NAME 1.2`.
pub(super) fn by_name(args: Args, mut declared: Vec<Param>, names: &str) -> Result<Args> {
    if args.positional.is_empty() {
        return Ok(args);
    }
    declared.retain(|param| param.kind != ParamKind::Extra);
    let all_fit = |params: &[Param]| params.iter().zip(&args.positional).all(|(param, value)| fits(param, value));
    let salts = arranged(declared.clone(), names);
    let params = if !all_fit(&salts) && all_fit(&declared) { declared } else { salts };
    let (given, most, mut named) = (args.positional.len(), params.len(), args.named);
    if given > most {
        return Err(error!("too many arguments: {given} given, at most {most} taken").of_kind(ErrorKind::Usage));
    }
    for (Param { name, .. }, value) in params.into_iter().zip(args.positional) {
        if named.insert(name, value).is_some() {
            let twice = error!("the argument '{name}' is given twice, by position and by name");
            return Err(twice.of_kind(ErrorKind::Usage));
        }
    }
    Ok(Args::named(named))
}

/// Whether someone could have meant `value` for `param`. Binding is no guide: it takes any text for a flag.
fn fits(param: &Param, value: &Value) -> bool {
    const FLAG_WORDS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "1", "0"];
    let is_flag = || FLAG_WORDS.iter().any(|word| value.to_string().eq_ignore_ascii_case(word));
    match (param.name, value) {
        (_, Value::Null) => true,
        (_, Value::Str(text)) if text.is_empty() || text == "None" => true,
        _ if matches!(param.kind, ParamKind::Optional("True" | "False")) => is_flag(),
        ("dist_upgrade" | "python_shell" | "createdb", _) => is_flag(),
        ("name" | "root" | "env", Value::Bool(_)) => false,
        ("cache_valid_time", Value::Str(text)) => text.parse::<f64>().is_ok(),
        // What begins as a version does is no package.
        ("pkgs", Value::Int(_) | Value::Float(_)) => false,
        ("pkgs", Value::Str(text)) => !text.starts_with(|first: char| first.is_ascii_digit() || "<>=".contains(first)),
        ("bin_env", Value::Str(text)) => !text.contains("://"),
        ("cwd", Value::Str(text)) => text.starts_with(['/', '~']) || std::path::Path::new(text).is_absolute(),
        _ => true,
    }
}
