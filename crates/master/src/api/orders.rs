//! Having the master carry out commands, and giving the results Salt's shapes.

use axum::http::StatusCode;
use brine_client::Exchange;
use brine_data::{Map, Value, map};
use brine_engine::Return;
use brine_wire::local::api::{Action, Answer, Ask, Credentials, Order};
use brine_wire::local::{FunctionCall, Published, Reply, Update};
use brine_wire::time::{calendar_micros, stamp};
use brine_wire::{Jid, Outcome};

use super::front::Visit;
use super::lowstate::{self, Command};
use super::response::{Answered, Problem};

/// None of them runs unless all are well formed and allowed. `session` goes before any credentials in them.
pub async fn run_all(visit: &Visit, chunks: Vec<Map>, session: Option<Credentials>) -> Answered<Vec<Value>> {
    // No command will have the session looked at.
    if let ([], Some(Credentials::Token(token))) = (&chunks[..], &session) {
        visit.ask(Ask::Verify { token: token.clone() }).await?;
    }
    let mut commands = Vec::new();
    for mut chunk in chunks {
        let credentials = session.clone().or(lowstate::take_credentials(&mut chunk));
        let missing = || Problem::new(StatusCode::UNAUTHORIZED, "give token, or username, password and eauth");
        commands.push((credentials.ok_or_else(missing)?, Command::new(chunk)?));
    }
    // The first is looked at when it is run, which is before any other.
    for (credentials, command) in commands.iter().skip(1) {
        visit.ask(Ask::Vet { order: order(credentials, command) }).await?;
    }
    let mut results = Vec::new();
    for (credentials, command) in &commands {
        results.extend(run(visit, credentials, command).await?);
    }
    Ok(results)
}

/// For the routes that stand for one runner or wheel function.
pub async fn call(visit: &Visit, credentials: &Credentials, chunk: Map) -> Answered<Return> {
    let command = Command::new(chunk)?;
    match wait_for(visit, credentials, &command).await? {
        (Reply::Api { answer: Answer::Ran { result, .. } }, _) => Ok(result),
        _ => Err(Problem::unexpected()),
    }
}

fn order(credentials: &Credentials, Command { client, action, .. }: &Command) -> Order {
    let detach = client.ends_with("_async");
    Order { credentials: credentials.clone(), client: client.clone(), action: action.clone(), detach }
}

async fn wait_for(visit: &Visit, credentials: &Credentials, command: &Command) -> Answered<(Reply, Exchange)> {
    let asking = visit.ask(Ask::Run { order: order(credentials, command) });
    let late = |_| Problem::new(StatusCode::GATEWAY_TIMEOUT, "there is no answer yet, and the command carries on");
    tokio::time::timeout(command.patience.unwrap_or(visit.api.options.rest_timeout), asking).await.map_err(late)?
}

/// One result, but for a batch, which has one for each minion.
async fn run(visit: &Visit, credentials: &Credentials, command: &Command) -> Answered<Vec<Value>> {
    let (reply, exchange) = wait_for(visit, credentials, command).await?;
    let result = match (reply, &command.action, command.client.as_str()) {
        (Reply::Done, _, "local_batch") => return Ok(Vec::new()),
        (Reply::Done, ..) => Map::new(),
        (Reply::Published(job), _, "local_async") => {
            map! { "jid" => &job.jid, "minions" => job.minions.iter().collect::<Value>() }
        }
        (Reply::Published(job), _, "local_batch") => {
            let returns = returns(job, exchange, false).await?;
            return Ok(returns.into_iter().map(|one| Map::from_iter([one]).into()).collect());
        }
        (Reply::Published(job), ..) => returns(job, exchange, command.full_return).await?,
        (Reply::Api { answer: Answer::Started { jid } }, action, _) => {
            let area = if matches!(action, Action::Wheel(_)) { "wheel" } else { "run" };
            map! { "tag" => format!("salt/{area}/{jid}"), "jid" => &jid }
        }
        (Reply::Api { answer: Answer::Ran { jid, user, result } }, Action::Wheel(call), _) => {
            let (tag, mut data) = (format!("salt/wheel/{jid}"), record("wheel", call, jid, user, result));
            data.insert("tag", &tag);
            map! { "tag" => tag, "data" => data }
        }
        (Reply::Api { answer: Answer::Ran { jid, user, result } }, Action::Runner(call), _) => {
            if !command.full_return {
                return Ok(vec![result.value]);
            }
            let mut data = record("runner", call, jid, user, result);
            data.insert(
                "fun_args",
                call.arg
                    .iter()
                    .cloned()
                    .chain((!call.kwarg.is_empty()).then(|| call.kwarg.clone().into()))
                    .collect::<Value>(),
            );
            map! { "tag" => format!("salt/run/{jid}/ret"), "data" => data }
        }
        _ => return Err(Problem::unexpected()),
    };
    Ok(vec![result.into()])
}

fn record(kind: &str, call: &FunctionCall, jid: Jid, user: String, result: Return) -> Map {
    map! {
        "fun" => format!("{kind}.{}", call.fun),
        "jid" => &jid,
        "user" => user,
        "_stamp" => stamp(calendar_micros()),
        "success" => result.success && result.retcode == 0,
        "retcode" => result.retcode,
        "return" => result.value,
    }
}

/// By minion, in the order of their coming. None that the target names is left out.
async fn returns(job: Published, mut exchange: Exchange, in_full: bool) -> Answered<Map> {
    let lost = |_| {
        let message = format!("the master went away; job {} carries on, and /jobs/{0} will have its returns", job.jid);
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, message)
    };
    // Without the rest, a sentence would pass for a return that is true. With it, clients go by the status.
    let no_return = |reason: &str| -> Value {
        let sentence = format!("Minion did not return: {reason}");
        if in_full { map! { "ret" => sentence, "retcode" => 1, "out" => "no_return" }.into() } else { false.into() }
    };
    let mut returns: Map = job.missing.iter().map(|id| (id, no_return("no key with this id is accepted"))).collect();
    while let Reply::Update { update } = exchange.next().await.map_err(lost)? {
        match update {
            Update::Silent { minion, reason } | Update::Ended { minion, outcome: Outcome::Expired { reason } } => {
                returns.insert(&minion, no_return(&reason));
            }
            Update::Ended { minion, outcome } if in_full => {
                let Return { value, retcode, outputter, .. } = outcome.into_return();
                let mut full = map! { "ret" => value, "retcode" => retcode, "jid" => &job.jid };
                full.extend(outputter.map(|outputter| ("out", outputter)));
                returns.insert(&minion, full);
            }
            Update::Ended { minion, outcome } => drop(returns.insert(&minion, outcome.into_return().value)),
            _ => {}
        }
    }
    Ok(returns)
}
