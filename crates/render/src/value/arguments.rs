//! The arguments of a call inside a template, and binding them to a signature as Python would.

use brine_data::{Result, bail, error};

use super::{Python, Value, print};

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl Arguments {
    /// `labels` says how the last of `values` are passed, as in `name,*,**`.
    pub fn gather(labels: &str, mut positional: Vec<Value>) -> Result<Arguments> {
        if labels.is_empty() {
            return Ok(Arguments { positional, named: Vec::new() });
        }
        let labelled = positional.split_off(positional.len().saturating_sub(labels.split(',').count()));
        let mut arguments = Arguments { positional, named: Vec::new() };
        for (label, value) in labels.split(',').zip(labelled) {
            match label {
                "*" => arguments.positional.extend(value.items()?),
                "**" => {
                    for (name, value) in value.dict()?.pairs() {
                        arguments.name(print::string(&name)?.into_owned(), value)?;
                    }
                }
                name => arguments.name(name.to_owned(), value)?,
            }
        }
        Ok(arguments)
    }

    fn name(&mut self, name: String, value: Value) -> Result<()> {
        // Looking only at the first few keeps a large `**mapping`, whose own keys differ anyway, linear.
        if self.named.iter().take(64).any(|(given, _)| *given == name) {
            bail!("the argument '{name}' is given twice");
        }
        self.named.push((name, value));
        Ok(())
    }

    pub fn take_named(&mut self, name: &str) -> Option<Value> {
        let index = self.named.iter().position(|(given, _)| given == name)?;
        Some(self.named.remove(index).1)
    }

    /// Takes the first positional argument, and leaves the others for someone else.
    pub fn shift(&mut self, name: &str) -> Result<Value> {
        if self.positional.is_empty() {
            bail!("the argument '{name}' is missing");
        }
        Ok(self.positional.remove(0))
    }

    pub fn bind<const R: usize, const O: usize>(
        mut self,
        required: [&str; R],
        optional: [&str; O],
    ) -> Result<([Value; R], [Option<Value>; O])> {
        let given = self.positional.len();
        if given > R + O {
            bail!("too many arguments: {given} given, at most {} taken", R + O);
        }
        let mut positional = std::mem::take(&mut self.positional).into_iter();
        let mut claim = |name: &str| positional.next().or_else(|| self.take_named(name));
        let (first, rest) = (required.map(&mut claim), optional.map(&mut claim));
        if let Some((name, _)) = self.named.first() {
            let known = required.into_iter().chain(optional);
            return Err(match known.clone().any(|known| known == name) {
                true => error!("the argument '{name}' is given twice, by position and by name"),
                false => error!("unknown argument '{name}'").suggesting(name, known),
            });
        }
        match first.iter().zip(required).find(|(value, _)| value.is_none()) {
            Some((_, name)) => bail!("the argument '{name}' is missing"),
            None => Ok((first.map(Option::unwrap_or_default), rest)),
        }
    }

    pub fn none(self) -> Result<()> {
        self.bind([], []).map(|_| ())
    }

    pub fn one(self, name: &str) -> Result<Value> {
        self.bind([name], []).map(|([value], [])| value)
    }

    pub fn optional<const O: usize>(self, names: [&str; O]) -> Result<[Option<Value>; O]> {
        self.bind([], names).map(|([], values)| values)
    }

    /// For a function that takes any number of arguments, but none by name.
    pub fn only_positional(self) -> Result<Vec<Value>> {
        match self.named.first() {
            Some((name, _)) => bail!("unknown argument '{name}'"),
            None => Ok(self.positional),
        }
    }
}

/// Reading an argument that may have been left out. `None` in a template counts as leaving it out.
pub trait Optional {
    fn given(&self) -> Option<&Value>;

    fn flag_or(&self, default: bool) -> Result<bool>;

    fn flag(&self) -> Result<bool> {
        self.flag_or(false)
    }

    fn whole_or(&self, default: i64) -> Result<i64> {
        self.given().map_or(Ok(default), Python::whole)
    }

    fn maybe_text(&self) -> Result<Option<&str>> {
        self.given().map(Python::text).transpose()
    }
}

impl Optional for Option<Value> {
    fn given(&self) -> Option<&Value> {
        self.as_ref().filter(|value| !value.is_none())
    }

    fn flag_or(&self, default: bool) -> Result<bool> {
        self.as_ref().map_or(Ok(default), Python::truth)
    }
}
