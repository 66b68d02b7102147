//! Salt's order of positional arguments, for functions that share their declarations with others.

use brine_data::args::{Param, ParamKind};
use brine_data::{Args, ErrorKind, Result, error};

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

/// `args` with a name for each that had a position.
pub(super) fn by_name(args: Args, params: Vec<Param>, names: &str) -> Result<Args> {
    let mut params = arranged(params, names);
    params.retain(|param| param.kind != ParamKind::Extra);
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
