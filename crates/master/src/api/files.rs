//! A web application's own files: `app`, `static` and `favicon`. They are open to anybody.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use axum::body::Body;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures_util::stream;
use percent_encoding::percent_decode_str;
use tokio::task::block_in_place;

use super::front::{Visit, below};
use super::response::{Answered, Problem};

const PIECE: u64 = 64 << 10;

/// `None` if the path is the API's. A browser that asks for a page gets the application at any such path.
pub fn find(visit: &Visit, path: &str) -> Option<Answered<PathBuf>> {
    let options = &visit.api.options;
    if let Some(icon) = options.favicon.as_ref().filter(|_| path == "/favicon.ico") {
        return Some(Ok(icon.clone()));
    }
    if let Some((folder, rest)) = options.static_folder.as_ref().zip(below(path, &options.static_path)) {
        let file = block_in_place(|| within(folder, rest));
        if file.is_some() || !options.static_path.is_empty() {
            return Some(file.ok_or_else(Problem::not_found));
        }
    }
    let is_app = !options.app_path.is_empty() && below(path, &options.app_path).is_some();
    options.app.clone().filter(|_| is_app || visit.header(ACCEPT).contains("text/html")).map(Ok)
}

/// Never a hidden file, such as one under `.git`, nor one that a link leads out of the folder to.
fn within(folder: &Path, encoded: &str) -> Option<PathBuf> {
    let relative = percent_decode_str(encoded.trim_start_matches('/')).decode_utf8().ok()?;
    let is_plain = |step| matches!(step, Component::Normal(name) if !name.to_string_lossy().starts_with('.'));
    if !Path::new(&*relative).components().all(is_plain) {
        return None;
    }
    let folder = folder.canonicalize().ok()?;
    folder.join(&*relative).canonicalize().ok().filter(|file| file.starts_with(&folder) && file.is_file())
}

pub async fn send(path: PathBuf) -> Answered {
    let file = block_in_place(|| File::open(&path)).map_err(|_| Problem::not_found())?;
    let pieces = stream::try_unfold(file, |file| async move {
        let mut piece = Vec::new();
        block_in_place(|| (&file).take(PIECE).read_to_end(&mut piece))?;
        io::Result::Ok((!piece.is_empty()).then_some((piece, file)))
    });
    Ok(([(CONTENT_TYPE, media_type(&path))], Body::from_stream(pieces)).into_response())
}

fn media_type(path: &Path) -> &'static str {
    match path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase().as_str() {
        "html" | "htm" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "txt" | "md" => "text/plain; charset=utf-8",
        "json" | "map" => "application/json",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "ico" => "image/x-icon",
        "woff" => "font/woff",
        "woff2" => "font/woff2",
        "ttf" => "font/ttf",
        _ => "application/octet-stream",
    }
}
