//! Salt's routes.

use axum::body::Body;
use axum::extract::Path;
use axum::http::header::{ALLOW, CONTENT_DISPOSITION, CONTENT_TYPE, COOKIE, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{Method, Request, StatusCode};
use axum::response::{AppendHeaders, IntoResponse};
use axum::routing::{get, post};
use axum::{Extension, Router};
use brine_data::{Context, FromValue, Map, Value, map};
use brine_engine::Return;
use brine_wire::local::Reply;
use brine_wire::local::api::{Answer, Ask, Credentials};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::front::{self, TOKEN_HEADER, Visit};
use super::response::{Answered, Problem};
use super::{body, events, lowstate, orders};

/// The routes that `enable_sessions: False` takes away.
pub const WITH_SESSIONS: [&str; 4] = ["/login", "/logout", "/minions", "/jobs"];

type Visiting = Extension<Visit>;
type Named = Option<Path<String>>;

pub fn all() -> Router {
    Router::new()
        .route("/", get(welcome).post(run_in_session))
        .route("/index", get(welcome).post(run_in_session))
        .route("/run", get(welcome).post(run))
        .route("/login", get(invite).post(log_in))
        .route("/logout", post(log_out))
        .route("/token", get(welcome).post(tokens))
        .route("/minions", get(minions).post(start_jobs))
        .route("/minions/{id}", get(minions))
        .route("/jobs", get(jobs))
        .route("/jobs/{jid}", get(job))
        .route("/keys", get(keys).post(make_key))
        .route("/keys/{id}", get(keys))
        .route("/events", get(events::stream))
        .route("/stats", get(stats))
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .fallback(async || Problem::not_found())
}

async fn chunks(visit: &Visit, body: Body) -> Answered<Vec<Map>> {
    Ok(lowstate::chunks(body::read(visit, body).await?.value)?)
}

async fn only_chunk(visit: &Visit, body: Body) -> Answered<Map> {
    let [chunk] =
        <[Map; 1]>::try_from(chunks(visit, body).await?).map_err(|_| Problem::invalid("expected one mapping"))?;
    Ok(chunk)
}

fn session(visit: &Visit) -> Answered<Credentials> {
    visit.token().map(Credentials::Token)
}

fn value_of(result: Return, otherwise: StatusCode) -> Answered<Value> {
    if result.success { Ok(result.value) } else { Err(Problem::new(otherwise, result.value)) }
}

async fn welcome(Extension(visit): Visiting) -> Answered {
    Ok(visit.format()?.answer(map! { "return" => "Welcome", "clients" => lowstate::CLIENTS.to_vec() }))
}

async fn run_in_session(Extension(visit): Visiting, body: Body) -> Answered {
    let (session, format) = (session(&visit)?, visit.format()?);
    Ok(format.returning(orders::run_all(&visit, chunks(&visit, body).await?, Some(session)).await?))
}

async fn run(Extension(visit): Visiting, body: Body) -> Answered {
    let format = visit.format()?;
    Ok(format.returning(orders::run_all(&visit, chunks(&visit, body).await?, None).await?))
}

async fn invite(Extension(visit): Visiting) -> Answered {
    let body = visit.format()?.answer(map! { "status" => (), "return" => "Please log in" });
    Ok(([(WWW_AUTHENTICATE, "Session")], body).into_response())
}

/// A new token, with the user's name under `user_key`.
async fn new_token(visit: &Visit, mut chunk: Map, user_key: &str) -> Answered<(String, Map)> {
    let missing = || Problem::new(StatusCode::UNAUTHORIZED, "give username, password and eauth");
    let password = lowstate::take_password(&mut chunk).ok_or_else(missing)?;
    let seconds = Option::<f64>::from_value(chunk.remove("token_expire").unwrap_or_default())?;
    let mut fields = map! { user_key => &password.user, "eauth" => &password.eauth };
    let (Reply::Api { answer: Answer::LoggedIn { token, start, expire, rights } }, _) =
        visit.ask(Ask::LogIn { password, seconds }).await?
    else {
        return Err(Problem::unexpected());
    };
    fields.extend(map! { "token" => token.reveal(), "start" => start, "expire" => expire, "perms" => rights });
    Ok((token.reveal().to_owned(), fields))
}

async fn log_in(Extension(visit): Visiting, body: Body) -> Answered {
    let format = visit.format()?;
    let (token, fields) = new_token(&visit, only_chunk(&visit, body).await?, "user").await?;
    Ok((cookie(&visit, &token), [(TOKEN_HEADER, token)], format.returning(vec![fields])).into_response())
}

async fn log_out(Extension(visit): Visiting) -> Answered {
    let (token, format) = (visit.token()?, visit.format()?);
    visit.ask(Ask::LogOut { token }).await?;
    Ok((cookie(&visit, "; Max-Age=0"), format.returning("Your token has been cleared")).into_response())
}

/// Another site's page must not log a browser in as somebody else.
fn cookie(visit: &Visit, value: &str) -> AppendHeaders<Option<(axum::http::HeaderName, String)>> {
    let options = &visit.api.options;
    let secure = if options.disable_ssl && visit.header("x-forwarded-proto") != "https" { "" } else { "; Secure" };
    let line = format!("{}={value}; Path=/; HttpOnly; SameSite=Strict{secure}", front::COOKIE);
    AppendHeaders((!visit.is_cross_site()).then_some((SET_COOKIE, line)))
}

async fn tokens(Extension(visit): Visiting, body: Body) -> Answered {
    let (format, mut tokens) = (visit.format()?, Vec::new());
    for chunk in chunks(&visit, body).await? {
        tokens.push(new_token(&visit, chunk, "name").await?.1);
    }
    Ok(format.answer(tokens))
}

async fn minions(Extension(visit): Visiting, id: Named) -> Answered {
    let (session, format) = (session(&visit)?, visit.format()?);
    let chunk =
        map! { "client" => "local", "tgt" => id.as_ref().map_or("*", |id| id.as_str()), "fun" => "grains.items" };
    Ok(format.returning(orders::run_all(&visit, vec![chunk], Some(session)).await?))
}

async fn start_jobs(Extension(visit): Visiting, body: Body) -> Answered {
    let (session, format) = (session(&visit)?, visit.format()?);
    let mut chunks = chunks(&visit, body).await?;
    chunks.iter_mut().for_each(|chunk| drop(chunk.insert("client", "local_async")));
    let started = orders::run_all(&visit, chunks, Some(session)).await?;
    let jids = started.iter().filter_map(|job| job.get("jid"));
    let links: Value = jids.map(|jid| map! { "href" => format!("/jobs/{jid}") }).collect();
    let body = format.answer(map! { "return" => started, "_links" => map! { "jobs" => links } });
    Ok((StatusCode::ACCEPTED, body).into_response())
}

async fn jobs(Extension(visit): Visiting) -> Answered {
    let (session, format) = (session(&visit)?, visit.format()?);
    let listed = orders::call(&visit, &session, map! { "client" => "runner", "fun" => "jobs.list_jobs" }).await?;
    Ok(format.returning(vec![value_of(listed, StatusCode::INTERNAL_SERVER_ERROR)?]))
}

async fn job(Extension(visit): Visiting, Path(jid): Path<String>) -> Answered {
    let (session, format) = (session(&visit)?, visit.format()?);
    let chunk = map! { "client" => "runner", "fun" => "jobs.list_job", "jid" => jid };
    let info = value_of(orders::call(&visit, &session, chunk).await?, StatusCode::NOT_FOUND)?;
    let results = info.get("Result").and_then(Value::as_map).into_iter().flatten();
    let returns: Map = results.map(|(minion, result)| (minion, result.get("return").cloned())).collect();
    Ok(format.answer(map! { "info" => vec![info], "return" => vec![returns] }))
}

async fn keys(Extension(visit): Visiting, id: Named) -> Answered {
    let (session, format) = (session(&visit)?, visit.format()?);
    let chunk = match id {
        Some(Path(id)) => map! { "client" => "wheel", "fun" => "key.finger", "match" => id },
        None => map! { "client" => "wheel", "fun" => "key.list_all" },
    };
    Ok(format.returning(value_of(orders::call(&visit, &session, chunk).await?, StatusCode::INTERNAL_SERVER_ERROR)?))
}

/// Accepts a new key for the minion `mid`, and gives the pair as a tar file.
async fn make_key(Extension(visit): Visiting, body: Body) -> Answered {
    let mut chunk = only_chunk(&visit, body).await?;
    let credentials = lowstate::take_credentials(&mut chunk).map_or_else(|| session(&visit), Ok)?;
    let id = chunk.remove("mid").or(chunk.remove("id_")).ok_or_else(|| Problem::invalid("'mid' is missing"))?;
    chunk.extend(map! { "client" => "wheel", "fun" => "key.gen_accept", "id_" => &id });
    let pair = value_of(orders::call(&visit, &credentials, chunk).await?, StatusCode::BAD_REQUEST)?;
    let mut archive = tar::Builder::new(Vec::new());
    for (name, half) in [("minion.pub", "pub"), ("minion.pem", "priv")] {
        let taken = || Problem::new(StatusCode::CONFLICT, format!("'{id}' has a key; force=true replaces it"));
        let (text, mut header) = (pair.get(half).and_then(Value::as_str).ok_or_else(taken)?, tar::Header::new_ustar());
        header.set_size(text.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(crate::bus::seconds_now().unsigned_abs());
        archive.append_data(&mut header, name, text.as_bytes()).context(|| "cannot pack the keys")?;
    }
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let saved_as = format!("attachment; filename=\"saltkeys-{}.tar\"", utf8_percent_encode(&id.to_string(), ESCAPED));
    let headers = [(CONTENT_TYPE, "application/x-tar".to_owned()), (CONTENT_DISPOSITION, saved_as)];
    Ok((headers, archive.into_inner().context(|| "cannot pack the keys")?).into_response())
}

/// Empty, as Salt's is without `collect_stats`. The master's `/metrics` has the figures.
async fn stats(Extension(visit): Visiting) -> Answered {
    if !visit.api.options.stats_disable_auth {
        visit.ask(Ask::Verify { token: visit.token()? }).await?;
    }
    Ok(visit.format()?.answer(Map::new()))
}

/// `rest` is the path after `webhook_url`.
pub async fn hook(visit: &Visit, rest: &str, request: Request<Body>) -> Answered {
    if request.method() != Method::POST {
        return Ok(([(ALLOW, "POST")], Problem::wrong_method()).into_response());
    }
    let (token, format) = (visit.token().ok(), visit.format()?);
    // Being able to reach the port is all that an open hook asks, and any page can borrow that from a browser.
    if token.is_none() && visit.is_cross_site() && !visit.is_invited() {
        return Err(Problem::new(StatusCode::FORBIDDEN, "the page that sent this is not in cors_origin"));
    }
    let steps = rest.split('/').filter(|step| !step.is_empty());
    let steps = steps.map(|step| percent_decode_str(step).decode_utf8_lossy().into_owned()).collect();
    let body::Posted { text, value } = body::read(visit, request.into_body()).await?;
    let post = if value.is_truthy() { value } else { Map::new().into() };
    let data = map! { "body" => text, "post" => post, "headers" => headers_to_show(visit) };
    visit.ask(Ask::Hook { token, steps, data }).await?;
    Ok(format.answer(map! { "success" => true }))
}

/// Spelt as reactors expect them, such as `X-Github-Event`. The sender's token is not for listeners.
fn headers_to_show(visit: &Visit) -> Map {
    let capitalised = |word: &str| {
        let (first, rest) = word.split_at(word.len().min(1));
        first.to_ascii_uppercase() + rest
    };
    let mut shown = Map::new();
    for name in visit.headers.keys().filter(|name| **name != COOKIE && *name != TOKEN_HEADER) {
        let lines = visit.headers.get_all(name).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let name = name.as_str().split('-').map(capitalised).collect::<Vec<_>>().join("-");
        shown.insert(name, lines.collect::<Vec<_>>().join(", "));
    }
    shown.insert("Remote-Addr", visit.from.to_string());
    shown
}
