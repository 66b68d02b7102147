//! Salt's "lowstate": commands as mappings, each with a `client` and that client's arguments.

use std::time::Duration;

use brine_data::args::{NoEffect, OneOrMany, Strictness, Unsupported, bind, parse_list, split_named};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value, bail, error};
use brine_wire::local::api::{Action, Credentials, Password};
use brine_wire::local::{Batch, FunctionCall, Job, Target};

pub const CLIENTS: [&str; 8] =
    ["local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"];
const MOST_COMMANDS: usize = 1000;

pub struct Command {
    pub client: String,
    pub action: Action,
    pub full_return: bool,
    /// How long to wait for a runner or a wheel function.
    pub patience: Option<Duration>,
}

#[derive(Arguments)]
struct Local {
    tgt: Value,
    fun: OneOrMany<String>,
    arg: OneOrMany<Value>,
    kwarg: Option<Map>,
    tgt_type: Option<String>,
    /// The older name of `tgt_type`.
    expr_form: Option<String>,
    delimiter: Option<String>,
    timeout: Option<Duration>,
    ttl: Option<Duration>,
    batch: Option<String>,
    batch_wait: Option<Duration>,
    #[arg(default = false)]
    failhard: bool,
    subset: Option<usize>,
    /// The older name of `subset`.
    sub: Option<usize>,
    #[arg(default = false)]
    full_return: bool,
    _ret: Unsupported,
    _jid: Unsupported,
    _raw: Unsupported,
    _metadata: Unsupported,
    _gather_job_timeout: NoEffect,
    _expect_minions: NoEffect,
}

#[derive(Arguments)]
struct OnMaster {
    fun: String,
    arg: OneOrMany<Value>,
    kwarg: Option<Map>,
    timeout: Option<Duration>,
    #[arg(default = false)]
    full_return: bool,
    #[arg(extra)]
    named: Map,
}

pub fn chunks(body: Value) -> Result<Vec<Map>> {
    let is_list = body.as_list().is_some();
    let chunks = OneOrMany::<Map>::from_value(body).map_err(|error| error.within("the body"))?.0;
    if chunks.is_empty() && !is_list || chunks.len() > MOST_COMMANDS {
        bail!("the body must be a mapping, or a list of up to {MOST_COMMANDS} mappings");
    }
    Ok(chunks)
}

/// Removes the credentials, so that none can end up among a function's arguments. Without `eauth`, a `username` or
/// a `password` is such an argument.
pub fn take_credentials(chunk: &mut Map) -> Option<Credentials> {
    let token = chunk.remove("token").and_then(|token| String::from_value(token).ok());
    let password = take_password(chunk).map(Credentials::Password);
    token.map(|token| Credentials::Token(token.into())).or(password)
}

pub fn take_password(chunk: &mut Map) -> Option<Password> {
    let mut take = |name: &str| chunk.remove(name).and_then(|value| String::from_value(value).ok());
    let (eauth, user, secret) = (take("eauth")?, take("username"), take("password"));
    Some(Password { eauth, user: user?, secret: secret?.into() })
}

impl Command {
    pub fn new(mut chunk: Map) -> Result<Command> {
        let client = chunk.remove("client").map(|name| name.to_string()).unwrap_or_default();
        if !CLIENTS.contains(&client.as_str()) {
            bail!("'client' must be one of {}", CLIENTS.join(", "));
        }
        if client.starts_with("local") {
            let local: Local = bind(Args::named(chunk), Strictness::Refuse, &drop)?;
            let full_return = local.full_return;
            return Ok(Command { action: Action::Job(local.into_job(&client)?), client, full_return, patience: None });
        }
        let OnMaster { fun, arg, kwarg, timeout, full_return, named } =
            bind(Args::named(chunk), Strictness::Refuse, &drop)?;
        let mut args = parse_list(arg.0);
        args.named.extend(named.into_iter().chain(kwarg.unwrap_or_default()));
        let call = FunctionCall::new(&fun, args);
        let action = if client.starts_with("runner") { Action::Runner(call) } else { Action::Wheel(call) };
        Ok(Command { client, action, full_return, patience: timeout })
    }
}

impl Local {
    fn into_job(self, client: &str) -> Result<Job> {
        let mut target = Target::new(self.tgt_type.or(self.expr_form).as_deref().unwrap_or("glob"), self.tgt);
        target.delimiter = self.delimiter;
        let mut job = Job::new(target, "", Args::default());
        job.calls = calls(&self.fun.0, self.arg.0, self.kwarg.unwrap_or_default())?;
        job.timeout = self.timeout.map(|span| span.as_secs_f64());
        job.ttl = self.ttl.map(|span| span.as_secs_f64());
        job.subset = self.subset.or(self.sub).or((client == "local_subset").then_some(3));
        if job.subset == Some(0) {
            bail!("'subset' must be at least 1");
        }
        match self.batch.as_deref().or((client == "local_batch").then_some("10%")) {
            Some(size) => {
                let mut batch: Batch = size.parse()?;
                batch.wait = self.batch_wait.unwrap_or_default().as_secs_f64();
                batch.max_failures = self.failhard.then_some(0);
                job.batch = Some(batch);
            }
            None if self.failhard || self.batch_wait.is_some_and(|wait| !wait.is_zero()) => {
                bail!("'failhard' and 'batch_wait' need a batch");
            }
            None => {}
        }
        Ok(job)
    }
}

/// With several functions, `arg` has a list for each.
fn calls(functions: &[String], arg: Vec<Value>, kwarg: Map) -> Result<Vec<FunctionCall>> {
    if functions.is_empty() || functions.iter().any(String::is_empty) {
        bail!("the argument 'fun' is missing");
    } else if let [function] = functions {
        let mut args = arguments(arg);
        args.named.extend(kwarg);
        return Ok(vec![FunctionCall::new(function, args)]);
    }
    let misfit = || error!("with several functions, 'arg' must have a list for each, and 'kwarg' cannot be used");
    let mut lists: Vec<Vec<Value>> = Vec::from_value(arg.into()).map_err(|_| misfit())?;
    if !kwarg.is_empty() || !lists.is_empty() && lists.len() != functions.len() {
        return Err(misfit());
    }
    lists.resize(functions.len(), Vec::new());
    Ok(functions.iter().zip(lists).map(|(function, list)| FunctionCall::new(function, arguments(list))).collect())
}

/// As on the command line, `name=value` is a named argument. Other text stays text: the sender had types to choose from.
fn arguments(items: Vec<Value>) -> Args {
    let mut args = Args::default();
    for item in items {
        if item.as_str().is_some_and(|word| split_named(word).is_none()) {
            args.positional.push(item);
        } else {
            let Args { positional, named } = parse_list([item]);
            args.positional.extend(positional);
            args.named.extend(named);
        }
    }
    args
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_mapping_is_a_command_or_an_error_and_never_passes_a_password_on() {
        let names = ["client", "tgt", "fun", "arg", "kwarg", "batch", "subset", "timeout", "token", "full_return"];
        let words = ["local", "local_batch", "runner", "wheel_async", "*", "a=b", "[[1], [2]]", "[a.b, c.d]", "{a: 1}"];
        let oddities = ["-1", "0", "1e400", "None", "''", "50%", "[]", "{__kwarg__: true, x: 1}"];
        let values: Vec<Value> =
            words.iter().chain(&oddities).map(|word| brine_data::args::parse_value(word)).collect();
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..20_000 {
            let mut chunk = brine_data::map! { "eauth" => "pam", "username" => "ann", "password" => "hunter2" };
            for (at, name) in names.into_iter().enumerate() {
                if random.usize(..at.max(2) - 1) == 0 {
                    chunk.insert(name, values[random.usize(..values.len())].clone());
                }
            }
            assert!(take_credentials(&mut chunk).is_some());
            if let Ok(command) = Command::new(chunk) {
                accepted += 1;
                assert!(!format!("{:?}", command.action).contains("hunter2"));
            }
        }
        assert!(accepted > 100, "{accepted}");
    }
}
