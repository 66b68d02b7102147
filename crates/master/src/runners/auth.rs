//! `auth`: ending logins to the HTTP API.

use brine_data::{Arguments, Result, Value};

use super::{Run, Runner, runner};

pub(super) const RUNNERS: &[Runner] = &[
    runner!("auth.del_token", del_token, "Withdraws a token of the HTTP API. False if there is no such token."),
    runner!("auth.log_out", log_out, "Withdraws all of a user's tokens, and counts them."),
];

#[derive(Arguments)]
struct Which {
    token: String,
}

#[derive(Arguments)]
struct Whose {
    name: String,
}

fn del_token(run: &Run, Which { token }: Which) -> Result<Value> {
    run.settings.logins.withdraw(&token.into()).map(Value::from)
}

fn log_out(run: &Run, Whose { name }: Whose) -> Result<Value> {
    run.settings.logins.withdraw_all_of(&name).map(Value::from)
}
