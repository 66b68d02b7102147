//! Salt's serializers by name, with the options of the Python libraries behind them.

use brine_data::args::{self, Arguments, NoEffect, Strictness, Unsupported};
use brine_data::json::{self, Separators};
use brine_data::yaml::{self, Flow, KeyOrder};
use brine_data::{Args, Arguments, Error, Map, Result, Value, bail, error, msgpack, text};

use super::{ini, toml};

/// Text, or for `msgpack` binary data. YAML and JSON come without a final newline.
pub(crate) fn serialize(serializer: &str, value: &Value, options: Map) -> Result<Value> {
    match serializer {
        "yaml" => write_yaml(value, bind(serializer, options)?).map(Value::Str),
        "json" => write_json(value, bind(serializer, options)?).map(Value::Str),
        "toml" => bind(serializer, options).and_then(|NoOptions {}| toml::write(value)).map(Value::Str),
        "configparser" => bind(serializer, options).and_then(|NoOptions {}| ini::write(value)).map(Value::Str),
        "msgpack" => bind(serializer, options).and_then(|NoOptions {}| msgpack::encode(value)).map(Value::Bytes),
        _ => Err(unknown(serializer)),
    }
}

pub(crate) fn deserialize(serializer: &str, bytes: &[u8]) -> Result<Value> {
    const NAME: &str = "<string>";
    match serializer {
        "yaml" => yaml::parse(NAME, &text::decode(NAME, bytes)?),
        "json" => json::parse(NAME, &text::decode(NAME, bytes)?),
        "toml" => toml::parse(&text::decode(NAME, bytes)?),
        "configparser" => ini::parse(&text::decode(NAME, bytes)?),
        "msgpack" => msgpack::decode(bytes),
        _ => Err(unknown(serializer)),
    }
}

fn unknown(serializer: &str) -> Error {
    error!("there is no serializer '{serializer}'").with_hint("use yaml, json, toml, configparser or msgpack")
}

fn bind<A: Arguments>(serializer: &str, options: Map) -> Result<A> {
    args::bind(Args::named(options), Strictness::Refuse, &drop)
        .map_err(|error| error.within(format_args!("options of the serializer '{serializer}'")))
}

#[derive(Arguments)]
struct NoOptions {}

#[derive(Arguments)]
struct YamlOptions {
    default_flow_style: Option<bool>,
    #[arg(default)]
    allow_unicode: bool,
    #[arg(default = true)]
    sort_keys: bool,
    indent: Option<usize>,
    width: Option<i64>,
    #[arg(default)]
    explicit_start: bool,
    _explicit_end: NoEffect,
    _default_style: Unsupported,
}

fn write_yaml(value: &Value, options: YamlOptions) -> Result<String> {
    let style = yaml::Style {
        flow: options.default_flow_style.map_or(Flow::Leaves, |flow| if flow { Flow::Always } else { Flow::Never }),
        keys: if options.sort_keys { KeyOrder::Sorted } else { KeyOrder::Kept },
        ascii_only: !options.allow_unicode,
        indent: options.indent,
        width: options.width.map(|width| usize::try_from(width).unwrap_or(usize::MAX)),
        explicit_start: options.explicit_start,
        explicit_end: false,
    };
    let text = yaml::write(value, style)?;
    Ok(text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).into())
}

#[derive(Arguments)]
struct JsonOptions {
    indent: Option<usize>,
    #[arg(default)]
    sort_keys: bool,
    #[arg(default)]
    ensure_ascii: bool,
    separators: Option<Vec<String>>,
}

fn write_json(value: &Value, options: JsonOptions) -> Result<String> {
    let style = json::Style { indent: options.indent, sort_keys: options.sort_keys, ascii_only: options.ensure_ascii };
    match options.separators.as_deref() {
        None => Ok(json::write(value, style)),
        Some([item, key]) => Ok(json::write_separated(value, style, Separators { item, key })),
        Some(_) => bail!("separators must be two: one for items and one for keys"),
    }
}
