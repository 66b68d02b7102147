//! From loose values to the types that functions declare.

use std::path::PathBuf;

use super::ParamKind;
use crate::{Error, Map, Result, Value, bail, error};

/// Messages name the kind of value that was found and never quote it: it may be a secret.
pub trait FromValue: Sized {
    /// How a parameter of this type, declared without a default, is listed.
    const PARAM_KIND: ParamKind = ParamKind::Required;

    fn from_value(value: Value) -> Result<Self>;

    /// The value of a parameter that was left out, for types that have one.
    fn when_absent() -> Option<Self> {
        None
    }
}

fn expected(wanted: &str, found: &Value) -> Error {
    error!("expected {wanted}, found {}", found.kind())
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Value> {
        Ok(value)
    }
}

/// Numbers and booleans count as text, because YAML has turned unquoted text into them.
impl FromValue for String {
    fn from_value(value: Value) -> Result<String> {
        match value {
            Value::Str(text) => Ok(text),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(value.to_string()),
            Value::Bytes(bytes) => String::from_utf8(bytes).map_err(|_| error!("expected text, found binary data")),
            other => Err(expected("text", &other)),
        }
    }
}

impl FromValue for PathBuf {
    fn from_value(value: Value) -> Result<PathBuf> {
        String::from_value(value).map(PathBuf::from)
    }
}

/// Python's truth rule, except that a quoted `'False'` means what it says.
impl FromValue for bool {
    fn from_value(value: Value) -> Result<bool> {
        const DENIALS: [&str; 5] = ["false", "no", "off", "none", "0"];
        let denied = value.as_str().is_some_and(|text| DENIALS.iter().any(|word| text.eq_ignore_ascii_case(word)));
        Ok(value.is_truthy() && !denied)
    }
}

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<f64> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.filter(|number| number.is_finite()).ok_or_else(|| expected("a number", &value))
    }
}

/// Given in seconds.
impl FromValue for std::time::Duration {
    fn from_value(value: Value) -> Result<Self> {
        Self::try_from_secs_f64(f64::from_value(value)?).map_err(|_| error!("expected a number of seconds, 0 or more"))
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl FromValue for $integer {
            fn from_value(value: Value) -> Result<$integer> {
                let number = match &value {
                    Value::Int(number) => Some(*number),
                    Value::Float(number) if number.fract() == 0.0 => Some(*number as i128),
                    Value::Str(text) => text.trim().parse().ok(),
                    _ => None,
                };
                let number = number.ok_or_else(|| expected("a whole number", &value))?;
                Self::try_from(number).map_err(|_| error!("expected a number from {} to {}", Self::MIN, Self::MAX))
            }
        }
    )*};
}
integers!(i32, i64, u16, u32, u64, usize);

impl FromValue for Map {
    fn from_value(value: Value) -> Result<Map> {
        match value {
            Value::Map(map) => Ok(map),
            other => Err(expected("a mapping", &other)),
        }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Vec<T>> {
        match value {
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            other => Err(expected("a list", &other)),
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Option<T>> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn when_absent() -> Option<Self> {
        Some(None)
    }
}

/// Binary data, or the UTF-8 of text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Binary(pub Vec<u8>);

impl FromValue for Binary {
    fn from_value(value: Value) -> Result<Binary> {
        match value {
            Value::Bytes(bytes) => Ok(Binary(bytes)),
            other => String::from_value(other).map(|text| Binary(text.into_bytes())),
        }
    }
}

/// A list, a single item, or nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T: FromValue> FromValue for OneOrMany<T> {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Null => Ok(OneOrMany(Vec::new())),
            Value::List(_) => Vec::from_value(value).map(OneOrMany),
            single => Ok(OneOrMany(vec![T::from_value(single)?])),
        }
    }

    fn when_absent() -> Option<Self> {
        Some(OneOrMany(Vec::new()))
    }
}

/// An argument that Salt honours and brine does not. Any value but an empty or false one is refused.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unsupported;

impl FromValue for Unsupported {
    const PARAM_KIND: ParamKind = ParamKind::Unsupported;

    fn from_value(value: Value) -> Result<Self> {
        if value.is_truthy() {
            bail!("brine does not support it");
        }
        Ok(Unsupported)
    }

    fn when_absent() -> Option<Self> {
        Some(Unsupported)
    }
}

/// An argument with nothing to act on here, such as one for Windows alone. The reference lists it as such.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoEffect;

impl FromValue for NoEffect {
    const PARAM_KIND: ParamKind = ParamKind::NoEffect;

    fn from_value(_: Value) -> Result<Self> {
        Ok(NoEffect)
    }

    fn when_absent() -> Option<Self> {
        Some(NoEffect)
    }
}
