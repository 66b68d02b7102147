//! One request, and its answer in Salt's shape.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Arguments, Context, FromValue, Map, Result, Value, bail, error, json, map, yaml};
use brine_system::fs::{self, Attributes};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::cookies::Cookies;
use crate::families::file::encoding::text_or_bytes;
use crate::sources::http::{Request, Response, shown};
use crate::{Purpose, Reader, RenderRequest, Writer, function};

/// An answer is held in memory and sent to the master. Larger ones are for `cp.get_url`.
const LARGEST_BODY: u64 = 256 << 20;
const ESCAPED_IN_FORMS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Arguments)]
pub(super) struct Query {
    #[arg(default = "GET")]
    method: String,
    /// A mapping to add to the address as its query.
    params: Option<Value>,
    #[arg(flatten)]
    payload: Payload,
    #[arg(flatten)]
    connection: Connection,
    #[arg(flatten)]
    pub report: Report,
    /// The address to ask in a dry run, which otherwise asks none.
    pub test_url: Option<String>,
    /// The seconds between attempts, where there are several.
    #[arg(default = 1.0)]
    request_interval: f64,
    #[arg(flatten)]
    cookies: Cookies,
    _stream: Unsupported,
    _handle: Unsupported,
    _opts: Unsupported,
    _backend: NoEffect,
    _hide_fields: NoEffect,
    _node: NoEffect,
    _port: NoEffect,
}

#[derive(Arguments)]
struct Payload {
    /// The body: text, or a mapping to send as a form.
    data: Option<Value>,
    /// A file on this host with the body.
    data_file: Option<PathBuf>,
    /// Render that file, with `data_renderer` or else as Jinja and YAML.
    #[arg(default)]
    data_render: bool,
    data_renderer: Option<String>,
    #[arg(default)]
    header_dict: Map,
    /// Lines such as `Accept: text/plain`.
    header_list: OneOrMany<String>,
    /// A file on this host with such lines.
    header_file: Option<PathBuf>,
    #[arg(default)]
    header_render: bool,
    header_renderer: Option<String>,
    /// Variables for rendering those files.
    #[arg(default)]
    template_dict: Map,
    /// The `User-Agent`.
    agent: Option<String>,
    /// Send the body as the field `formdata_fieldname` of a multipart form.
    #[arg(default)]
    formdata: bool,
    formdata_fieldname: Option<String>,
    /// Makes that field a file of this name.
    formdata_filename: Option<String>,
}

#[derive(Arguments)]
struct Connection {
    username: Option<String>,
    password: Option<String>,
    /// The two as a list.
    auth: Option<Vec<String>>,
    #[arg(default = true)]
    verify_ssl: bool,
    /// A file of authorities in place of the system's.
    ca_bundle: Option<PathBuf>,
    /// A PEM file with a client certificate and its key, or a list of the two files.
    cert: OneOrMany<PathBuf>,
    /// In seconds, in place of `http_request_timeout`.
    timeout: Option<Duration>,
}

#[derive(Arguments)]
pub(super) struct Report {
    /// Give the parsed body as `dict`.
    #[arg(default)]
    decode: bool,
    /// `json`, `yaml`, `plain`, or `auto` to go by the `Content-Type`.
    #[arg(default = "auto")]
    decode_type: String,
    /// Give the status code.
    #[arg(default)]
    pub status: bool,
    /// Give the headers.
    #[arg(default)]
    headers: bool,
    /// Give the body as `text` too.
    #[arg(default)]
    pub text: bool,
    /// If false, a status of 400 or more is an answer like any other.
    #[arg(default = true)]
    raise_error: bool,
    /// If false, the body is given as bytes.
    #[arg(default = true)]
    decode_body: bool,
    /// A file to save the body in, as is `decode_out`.
    text_out: Option<PathBuf>,
    decode_out: Option<PathBuf>,
    /// A file to save the headers in.
    headers_out: Option<PathBuf>,
}

/// Sends an HTTP request and gives the `body` of the answer, or an `error`.
#[function(lenient)]
fn query(
    job: &Writer,
    url: String,
    #[arg(flatten)] query: Query,
    /// Ask only `test_url`, if there is one.
    #[arg(default)]
    test: bool,
) -> Result<Map> {
    match (test, &query.test_url) {
        (false, _) => query.ask(job, &url),
        (true, Some(url)) => Ok(query.ask(job, url)?.into_iter().chain(map! { "test" => true }).collect()),
        (true, None) => Ok(Map::new()),
    }
}

/// Repeats `http.query` until it gives no error or `wait_for` seconds have passed.
#[function(lenient)]
fn wait_for_successful_query(
    job: &Writer,
    url: String,
    #[arg(default = 300.0)] wait_for: f64,
    #[arg(flatten)] query: Query,
) -> Result<Map> {
    query.ask_until(job, &url, wait_for, |answer| Ok(!answer.contains_key("error")))
}

impl Query {
    /// The first answer that is `good`, or the last one within `seconds`.
    pub fn ask_until(&self, job: &Writer, url: &str, seconds: f64, good: impl Fn(&Map) -> Result<bool>) -> Result<Map> {
        let span = |seconds: f64| Duration::from_value(seconds.into());
        let (start, patience, pause) = (Instant::now(), span(seconds)?, span(self.request_interval)?);
        loop {
            let answer = self.ask(job, url)?;
            if good(&answer)? || start.elapsed() >= patience {
                return Ok(answer);
            }
            std::thread::sleep(pause.min(patience.saturating_sub(start.elapsed())));
        }
    }

    pub fn ask(&self, job: &Writer, url: &str) -> Result<Map> {
        let (response, body) = match self.exchange(job, self.request(job, url)?) {
            Ok(answered) => answered,
            Err(error) => {
                let status = self.report.status.then_some(("status".into(), 0.into()));
                return Ok(status.into_iter().chain(map! { "error" => error.message() }).collect());
            }
        };
        if response.status < 400 || !self.report.raise_error {
            self.report.save(job, &response, &body)?;
        }
        self.report.describe(&response, body)
    }

    fn exchange(&self, job: &Writer, request: Request) -> Result<(Response, Vec<u8>)> {
        let address = shown(&request.url);
        let (mut response, mut body) = (self.cookies.send(job, request)?, Vec::new());
        let read = (&mut response.body).take(LARGEST_BODY + 1).read_to_end(&mut body);
        if read.context(|| format!("cannot read the answer of {address}"))? as u64 > LARGEST_BODY {
            bail!("the answer of {address} is larger than {} MiB", LARGEST_BODY >> 20);
        }
        Ok((response, body))
    }

    fn request(&self, job: &Reader, url: &str) -> Result<Request> {
        let mut request = Request::new(&self.method, url);
        if let Some(params) = self.params.as_ref().filter(|params| params.is_truthy()) {
            request.url.extend([if url.contains('?') { "&" } else { "?" }, &as_form(params)]);
        }
        self.payload.fill(job, &mut request)?;
        let Connection { username, password, auth, verify_ssl, ca_bundle, cert, timeout } = &self.connection;
        match (auth.as_deref(), username) {
            (Some([user, password]), _) => request.log_in(user, password),
            (Some(_), _) => bail!("'auth' is a list of a user and a password"),
            (None, Some(user)) => request.log_in(user, password.as_deref().unwrap_or_default()),
            (None, None) => {}
        }
        let (ca_bundle, identity) = (ca_bundle.clone(), cert.0.clone());
        Ok(Request { insecure_tls: !verify_ssl, ca_bundle, identity, timeout: *timeout, ..request })
    }
}

fn as_form(data: &Value) -> String {
    let escape =
        |value: &Value| utf8_percent_encode(&value.to_string(), ESCAPED_IN_FORMS).to_string().replace("%20", "+");
    let Some(fields) = data.as_map() else { return data.to_string() };
    fields.iter().map(|(name, value)| format!("{}={}", escape(name), escape(value))).collect::<Vec<_>>().join("&")
}

impl Payload {
    fn fill(&self, job: &Reader, request: &mut Request) -> Result<()> {
        let (mut headers, mut lines) = (self.header_dict.clone(), self.header_list.0.clone());
        match self.header_file.as_ref().map(|file| self.load(job, file, self.header_render, &self.header_renderer)) {
            Some(Ok(Value::Map(rendered))) => headers.extend(rendered),
            Some(text) => lines.extend(text?.to_string().lines().map(String::from)),
            None => {}
        }
        headers.extend(
            lines.iter().filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim())),
        );
        headers.extend(self.agent.as_ref().map(|agent| ("User-Agent", agent)));
        headers.iter().for_each(|(name, value)| request.header(&name.to_string(), &value.to_string()));
        let data = match &self.data_file {
            Some(file) => Some(self.load(job, file, self.data_render, &self.data_renderer)?),
            None => self.data.clone(),
        };
        request.body =
            data.map(|data| if let Value::Bytes(bytes) = data { bytes } else { as_form(&data).into_bytes() });
        if self.formdata {
            self.wrap_in_form(request)?;
        }
        if request.method == "POST" && !request.has_header("content-type") {
            request.header("Content-Type", "application/x-www-form-urlencoded");
        }
        Ok(())
    }

    fn wrap_in_form(&self, request: &mut Request) -> Result<()> {
        let Some(field) = &self.formdata_fieldname else { bail!("'formdata' needs 'formdata_fieldname'") };
        let quoted = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        let file = self.formdata_filename.as_deref().map(|name| format!("; filename=\"{}\"", quoted(name)));
        let boundary = format!("{:032x}", fastrand::u128(..));
        let disposition = format!("form-data; name=\"{}\"{}", quoted(field), file.unwrap_or_default());
        let (start, end) =
            (format!("--{boundary}\r\nContent-Disposition: {disposition}\r\n\r\n"), format!("\r\n--{boundary}--\r\n"));
        request.body = Some([start.into_bytes(), request.body.take().unwrap_or_default(), end.into_bytes()].concat());
        request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        request.header("Content-Type", &format!("multipart/form-data; boundary={boundary}"));
        Ok(())
    }

    fn load(&self, job: &Reader, file: &Path, render: bool, renderer: &Option<String>) -> Result<Value> {
        let source = fs::read_if_exists(file)?.ok_or_else(|| error!("{} does not exist", file.display()))?;
        if !render {
            return Ok(text_or_bytes(source));
        }
        let (environment, path) = (job.environment(None)?, file.to_string_lossy());
        let purpose = Purpose::Pipe(renderer.as_deref().unwrap_or("jinja|yaml"));
        let variables = &self.template_dict;
        Ok(job
            .render(RenderRequest { environment: &environment, path: &path, source: &source, variables, purpose })?
            .value)
    }
}

impl Report {
    fn describe(&self, response: &Response, body: Vec<u8>) -> Result<Map> {
        let body = if self.decode_body { text_or_bytes(body) } else { Value::Bytes(body) };
        if response.status >= 400 && self.raise_error {
            return Ok(map! { "status" => response.status, "error" => response.status_line(), "body" => body });
        }
        let mut answer = map! { "body" => &body };
        answer.extend(self.status.then_some(("status", response.status)));
        answer.extend(self.headers.then(|| ("headers", headers_of(response))));
        let parsed = if self.decode { self.parse(response, &body)? } else { None };
        if self.text || self.decode && parsed.is_none() {
            answer.insert("text", body);
        }
        answer.extend(parsed.map(|parsed| ("dict", parsed)));
        Ok(answer)
    }

    /// `None` for plain text.
    fn parse(&self, response: &Response, body: &Value) -> Result<Option<Value>> {
        let announced = response.header("content-type").unwrap_or("json");
        let format = match self.decode_type.as_str() {
            "auto" => ["xml", "json", "yaml"].into_iter().find(|format| announced.contains(format)).unwrap_or("plain"),
            named => named,
        };
        match format {
            "json" => json::parse("the answer", &String::from_value(body.clone())?).map(Some),
            "yaml" => yaml::parse("the answer", &String::from_value(body.clone())?).map(Some),
            "plain" => Ok(None),
            other => bail!("brine decodes json, yaml and plain answers, not {other}"),
        }
    }

    fn save(&self, job: &Writer, response: &Response, body: &[u8]) -> Result<()> {
        for file in self.text_out.iter().chain(&self.decode_out) {
            fs::replace(job.permit(), file, body, Attributes::default())?;
        }
        let Some(file) = &self.headers_out else { return Ok(()) };
        let lines: String = headers_of(response).iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        fs::replace(job.permit(), file, lines.as_bytes(), Attributes::default())
    }
}

/// With names such as `Content-Type`, and the values of a repeated header joined by commas.
fn headers_of(response: &Response) -> Map {
    let capitalize =
        |word: &str| word.split_at_checked(1).map_or(word.into(), |(first, rest)| first.to_uppercase() + rest);
    let mut headers = Map::new();
    for (name, value) in &response.headers {
        let name = name.split('-').map(capitalize).collect::<Vec<String>>().join("-");
        let joined = headers.get(&name).map_or_else(|| value.clone(), |earlier| format!("{earlier},{value}"));
        headers.insert(name, joined);
    }
    headers
}
