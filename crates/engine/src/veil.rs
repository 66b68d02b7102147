//! What may be shown and stored of a job that has to do with a secret result.

use brine_data::{Args, Value};
use brine_modules::fleet::conductor::Secrecy;

use crate::secrets::{MASK, Secrets};
use crate::{Call, Return};

pub struct Veil {
    secrets: Secrets,
    hides_result: bool,
    hides_all: bool,
}

impl Veil {
    pub fn new(secrecy: &Secrecy) -> Veil {
        let secrets = Secrets::default();
        secrecy.texts.iter().for_each(|text| secrets.add_result(&text.into()));
        Veil { secrets, hides_result: secrecy.result, hides_all: false }
    }

    /// For a job whose secrets are no longer known. It leaves only how the job went.
    pub fn without_secrets() -> Veil {
        Veil { secrets: Secrets::default(), hides_result: true, hides_all: true }
    }

    /// The part of `secrecy` that goes to minions with `calls`. A secret that is not in them stays on the master.
    pub fn for_minions(secrecy: &Secrecy, calls: &[Call]) -> Secrecy {
        let is_passed_on = |text: &&String| {
            let alone = Veil::new(&Secrecy { texts: vec![(*text).clone()], result: false });
            alone.calls(calls) != calls
        };
        Secrecy { texts: secrecy.texts.iter().filter(is_passed_on).cloned().collect(), result: secrecy.result }
    }

    pub fn calls(&self, calls: &[Call]) -> Vec<Call> {
        calls.iter().map(|call| self.call(call)).collect()
    }

    pub fn call(&self, Call { function, args }: &Call) -> Call {
        let (mut positional, mut named) = (args.positional.clone(), args.named.clone());
        positional.iter_mut().chain(named.values_mut()).for_each(|value| self.secrets.redact(value));
        Call { function: function.clone(), args: Args { positional, named } }
    }

    pub fn value(&self, mut value: Value) -> Value {
        self.secrets.redact(&mut value);
        value
    }

    /// An error is no result, and its message stays.
    pub fn returned(&self, mut returned: Return) -> Return {
        if self.hides_all {
            return Return { value: MASK.into(), outputter: None, warnings: Vec::new(), ..returned };
        } else if self.hides_result && returned.success {
            match (&mut returned.value, returned.outputter.as_deref()) {
                (Value::Map(states), Some("highstate"))
                    if states.values().all(|state| state.get("result").is_some()) =>
                {
                    states.values_mut().filter_map(Value::as_map_mut).for_each(Secrecy::hide_state);
                }
                (value, _) => (*value, returned.outputter) = (MASK.into(), None),
            }
        }
        self.secrets.redact(&mut returned.value);
        for warning in &mut returned.warnings {
            let mut text = Value::from(std::mem::take(warning));
            self.secrets.redact(&mut text);
            *warning = text.to_string();
        }
        returned
    }
}
