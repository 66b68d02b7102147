//! What `brine api` asks of the master for its visitors. It is private to the two: other programs use HTTP.

use std::net::IpAddr;

use brine_data::{Map, Value};
use brine_engine::Return;
use serde::{Deserialize, Serialize};

use super::{FunctionCall, Job, Listen};
use crate::{Jid, Token};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    #[serde(with = "address")]
    pub from: IpAddr,
    pub ask: Ask,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    LogIn {
        password: Password,
        seconds: Option<f64>,
    },
    LogOut {
        token: Token,
    },
    /// Whether the token is good.
    Verify {
        token: Token,
    },
    /// Whether the order would be carried out. Nothing is run.
    Vet {
        order: Order,
    },
    /// A job is answered as `publish` is, or with `Done` alone if no minion matches.
    Run {
        order: Order,
    },
    /// It is answered as `listen` is, until the token is no longer good.
    Listen {
        token: Token,
        listen: Listen,
    },
    /// Fires an event under `salt/netapi/hook`.
    Hook {
        token: Option<Token>,
        steps: Vec<String>,
        data: Map,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Password {
    pub eauth: String,
    pub user: String,
    pub secret: Token,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Credentials {
    Token(Token),
    Password(Password),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub credentials: Credentials,
    /// Its name in `netapi_enable_clients`.
    pub client: String,
    pub action: Action,
    /// Asks for the job's id alone.
    pub detach: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Job(Job),
    Runner(FunctionCall),
    Wheel(FunctionCall),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// Times are in seconds since 1970, and `rights` are as `external_auth` has them.
    LoggedIn {
        token: Token,
        start: f64,
        expire: f64,
        rights: Vec<Value>,
    },
    Started {
        jid: Jid,
    },
    Ran {
        jid: Jid,
        user: String,
        result: Return,
    },
    Refused {
        refusal: Refusal,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub ground: Ground,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ground {
    Invalid,
    TooLarge,
    /// The visitor has not shown who they are.
    Stranger,
    Forbidden,
    TooMany,
    /// The master cannot use its database.
    Outage,
    /// The fault is the master's.
    Failed,
}

impl Refusal {
    /// Without the cause, which is not for strangers.
    pub fn outage() -> Refusal {
        Ground::Outage.because("the database is away; try again later")
    }
}

impl Ground {
    pub fn because(self, message: impl ToString) -> Refusal {
        Refusal { ground: self, message: message.to_string() }
    }
}

/// As text. Serde's own form depends on the format, and does not survive a tagged enum.
mod address {
    use std::net::IpAddr;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(address: &IpAddr, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&address.to_string())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IpAddr, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
