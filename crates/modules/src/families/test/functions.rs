//! The execution functions of `test`.

use std::time::{Duration, Instant};

use brine_data::chance::Chance;
use brine_data::{Args, Error, Map, Result, Value, bail, digest, error, map, python};
use brine_render::Table;

use crate::families::config;
use crate::grains::SALT_VERSION;
use crate::{Caller, Function, Reader, Writer, function};

pub(super) const ALL: &[Function] = &[
    PING,
    ECHO,
    TRUE,
    FALSE,
    SLEEP,
    RAND_SLEEP,
    VERSION,
    VERSIONS_INFORMATION,
    VERSIONS_REPORT,
    ARG,
    ARG_CLEAN,
    ARG_REPR,
    ARG_TYPE,
    KWARG,
    CONF_TEST,
    GET_OPTS,
    OPTS_PKG,
    ATTR_CALL,
    CROSS_TEST,
    TRY,
    FIB,
    COLLATZ,
    OUTPUTTER,
    RETCODE,
    RANDOM_HASH,
    EXCEPTION,
    RAISE_EXCEPTION,
    ASSERTION,
];

/// Answers `True`, to show that the minion is there.
#[function(tracked)]
fn ping() -> Result<bool> {
    Ok(true)
}

/// Returns `text` as it arrived.
#[function(tracked)]
fn echo(text: Value) -> Result<Value> {
    Ok(text)
}

/// Returns `True`.
#[function(tracked)]
fn true_() -> Result<bool> {
    Ok(true)
}

/// Returns `False`.
#[function(tracked)]
fn false_() -> Result<bool> {
    Ok(false)
}

/// Waits for `length` seconds.
#[function]
fn sleep(length: Duration) -> Result<bool> {
    std::thread::sleep(length);
    Ok(true)
}

/// Waits for a random number of seconds, up to `max`.
#[function]
fn rand_sleep(#[arg(default = 60)] max: u64) -> Result<bool> {
    sleep(Duration::from_secs(fastrand::u64(..=max)))
}

/// The version of Salt that this minion behaves as. `test.versions_report` has brine's own.
#[function(tracked)]
fn version() -> Result<&'static str> {
    Ok(SALT_VERSION)
}

/// The versions of brine, of the Salt that it behaves as, and of the system.
#[function(tracked)]
fn versions_information(job: &Reader) -> Result<Map> {
    let grain = |name| job.grain::<Value>(name);
    let distribution = format!("{} {}", grain("os")?, grain("osrelease")?);
    Ok(map! {
        "Salt Version" => map! { "Salt" => SALT_VERSION, "brine" => env!("CARGO_PKG_VERSION") },
        "System Versions" => map! {
            "dist" => distribution,
            "machine" => grain("cpuarch")?,
            "release" => grain("kernelrelease")?,
            "system" => grain("kernel")?,
        },
    })
}

/// `test.versions_information` as text.
#[function(tracked, alias = "versions")]
fn versions_report(job: &Reader) -> Result<String> {
    let section = |(title, versions): (Value, Value)| {
        let rows = versions.as_map().into_iter().flatten().map(|(name, version)| format!("\n{name:>10}: {version}"));
        format!("{title}:{}", rows.collect::<String>())
    };
    Ok(versions_information(job)?.into_iter().map(section).collect::<Vec<_>>().join("\n\n"))
}

/// Returns its arguments as they were understood, with the job's `__pub_` details among the named ones.
#[function]
fn arg(job: &Reader, #[arg(rest)] args: Vec<Value>, #[arg(extra)] kwargs: Map) -> Result<Map> {
    arg_clean(args, kwarg(job, kwargs)?)
}

/// Returns its arguments as they were understood.
#[function(tracked)]
fn arg_clean(#[arg(rest)] args: Vec<Value>, #[arg(extra)] kwargs: Map) -> Result<Map> {
    Ok(map! { "args" => args, "kwargs" => kwargs })
}

/// Returns its arguments as Python would write them.
#[function(tracked)]
fn arg_repr(#[arg(rest)] args: Vec<Value>, #[arg(extra)] kwargs: Map) -> Result<Map> {
    let items: Vec<String> = args.iter().map(python::repr).collect();
    let tuple = format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" });
    Ok(map! { "args" => tuple, "kwargs" => python::repr(&kwargs.into()) })
}

/// Returns the Python type of each argument.
#[function(tracked)]
fn arg_type(#[arg(rest)] args: Vec<Value>, #[arg(extra)] kwargs: Map) -> Result<Map> {
    let class = |value: &Value| Value::from(format!("<class '{}'>", python::type_name(value)));
    arg_clean(args.iter().map(class).collect(), kwargs.iter().map(|(name, value)| (name, class(value))).collect())
}

/// Returns its named arguments, with the job's `__pub_` details.
#[function]
fn kwarg(job: &Reader, #[arg(extra)] mut kwargs: Map) -> Result<Map> {
    if job.scope().caller == Caller::User {
        let info = job.info();
        kwargs.extend(map! {
            "__pub_fun" => &info.function,
            "__pub_pid" => std::process::id(),
            "__pub_jid" => &info.jid,
            "__pub_tgt" => &info.target,
        });
    }
    Ok(kwargs)
}

/// The value of `test.foo` in the configuration, grains or pillar.
#[function(tracked)]
fn conf_test(job: &Reader) -> Result<Value> {
    Ok(config::setting(job, "test.foo")?.unwrap_or_default())
}

/// The minion's configuration.
#[function(tracked)]
fn get_opts(job: &Reader) -> Result<Map> {
    job.table(Table::Options)
}

/// The minion's configuration, with its grains under `grains`.
#[function(tracked)]
fn opts_pkg(job: &Reader) -> Result<Map> {
    let mut options = job.table(Table::Options)?;
    options.insert("grains", job.table(Table::Grains)?);
    Ok(options)
}

/// The same as `grains.items`.
#[function(tracked)]
fn attr_call(job: &Reader) -> Result<Map> {
    job.table(Table::Grains)
}

/// Calls the function `func` with the list `args`.
#[function]
fn cross_test(job: &Writer, func: String, #[arg(default)] args: Vec<Value>) -> Result<Value> {
    job.dispatch(&func, Args::positional(args))
}

/// Calls the function `module`, and returns `None` if it fails.
#[function]
fn try_(
    job: &Writer,
    module: String,
    /// Return the error's message instead of `None`.
    #[arg(default)]
    return_try_exception: bool,
    #[arg(extra)] kwargs: Map,
) -> Result<Value> {
    let result = job.dispatch(&module, Args::named(kwargs));
    Ok(result.unwrap_or_else(|error| return_try_exception.then(|| error.to_string()).into()))
}

/// The Fibonacci number at position `num`, and the seconds it took. Past 128 bits it is given as text.
#[function]
fn fib(num: u32) -> Result<Vec<Value>> {
    const LARGEST: u32 = 100_000;
    if num > LARGEST {
        bail!("the position must be at most {LARGEST}");
    }
    let started = Instant::now();
    let digits = fibonacci(num);
    Ok(vec![digits.parse().map_or(Value::Str(digits), Value::Int), started.elapsed().as_secs_f64().into()])
}

/// Numbers are held as groups of 18 decimal digits, lowest first.
fn fibonacci(position: u32) -> String {
    const BASE: u64 = 10_u64.pow(18);
    let (mut current, mut next) = (vec![0], vec![1]);
    for _ in 0..position {
        current.resize(next.len(), 0);
        let mut carry = 0;
        for (group, addend) in current.iter_mut().zip(&next) {
            let sum = *group + addend + carry;
            (*group, carry) = (sum % BASE, sum / BASE);
        }
        current.extend((carry > 0).then_some(carry));
        std::mem::swap(&mut current, &mut next);
    }
    let highest = current.pop().unwrap_or_default().to_string();
    current.iter().rfold(highest, |digits, group| digits + &format!("{group:018}"))
}

/// The Collatz sequence from `start`, and the seconds it took.
#[function]
fn collatz(start: u32) -> Result<Vec<Value>> {
    if start == 0 {
        bail!("the sequence must start at 1 or more");
    }
    let started = Instant::now();
    let step = |number: &i128| Some(if number % 2 == 0 { number / 2 } else { number * 3 + 1 });
    let steps = std::iter::successors(Some(i128::from(start)), step).take_while(|number| *number != 1);
    Ok(vec![steps.collect(), started.elapsed().as_secs_f64().into()])
}

/// Returns `data`, for trying an outputter.
#[function(tracked)]
fn outputter(data: Value) -> Result<Value> {
    Ok(data)
}

/// Returns `True` with the return code `code`.
#[function]
fn retcode(job: &Reader, #[arg(default = 42)] code: i32) -> Result<bool> {
    job.set_retcode(code);
    Ok(true)
}

/// The digest of a random number up to `size`.
#[function(alias = "rand_str")]
fn random_hash(
    job: &Reader,
    #[arg(default = 9999999999)] size: u64,
    /// By default the `hash_type` option, or sha256.
    hash_type: Option<String>,
) -> Result<String> {
    let algorithm = if hash_type.is_some() { hash_type } else { job.option("hash_type")? };
    let number = Chance::System.between(0, size.into())?;
    digest::hex(algorithm.as_deref().unwrap_or("sha256"), number.to_string().as_bytes())
}

/// Fails with `message`.
#[function(tracked)]
fn exception(#[arg(default = "Test Exception")] message: String) -> Result<()> {
    Err(Error::new(message))
}

/// Fails with a message that names the exception `name`, as in `ValueError: too big`.
#[function(tracked)]
fn raise_exception(name: String, #[arg(rest)] args: Vec<Value>) -> Result<()> {
    Err(error!("{name}: {}", args.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")))
}

/// Fails unless `assertion` is true.
#[function(tracked)]
fn assertion(assertion: Value) -> Result<()> {
    if assertion.is_truthy() { Ok(()) } else { Err(error!("the assertion is false")) }
}
