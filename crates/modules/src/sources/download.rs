//! Downloads, kept under `cachedir`. A kept copy is used only if its checksum fits or its server confirms it.

use std::collections::HashSet;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use brine_cache::Digest;
use brine_data::{Context, Result, bail, error};
use brine_system::private::{self, Durability};
use parking_lot::Mutex;

use super::http::{self, Request, Response};
use super::{Checksum, Source};
use crate::Reader;

/// The first line of the record beside each download.
const RECORD_VERSION: &str = "brine download 1";

#[derive(Clone, Debug, Default)]
pub(crate) struct Fetching {
    pub checksum: Option<Checksum>,
    /// Accept any certificate.
    pub insecure_tls: bool,
}

/// The addresses whose copies this job has already fetched or had confirmed.
#[derive(Default)]
struct Current(Mutex<HashSet<String>>);

pub(crate) struct Download<'a> {
    url: &'a str,
    folder: PathBuf,
    /// Keeps the remote file's name, which tools such as dpkg go by.
    pub path: PathBuf,
}

/// What the server said of the copy, so that it can be asked whether that is still current.
struct Record {
    digest: String,
    etag: String,
    last_modified: String,
}

impl<'a> Download<'a> {
    pub fn of(job: &Reader, url: &'a str) -> Download<'a> {
        job.untracked("a download");
        let folder = job.config().cache_dir().join("downloads").join(Digest::of(url.as_bytes()).to_string());
        let name = Source::Remote(url.to_owned()).file_name().replace(['/', '\0'], "_");
        let name = if name.is_empty() || name.starts_with('.') || name.len() > 200 { "download" } else { &name };
        Download { url, path: folder.join(name), folder }
    }

    /// Whether there is a copy that fits `checksum`, or without one is undamaged. The server is not asked.
    pub fn is_kept(&self, checksum: Option<&Checksum>) -> bool {
        match checksum {
            Some(checksum) => checksum.matches(&self.path).unwrap_or(false),
            None => self.record().is_some(),
        }
    }

    pub fn is_offered(&self, job: &Reader, fetching: &Fetching) -> Result<bool> {
        Ok(self.request("HEAD", fetching).send(job).is_ok_and(|response| response.status < 400))
    }

    pub fn fetch(self, job: &Reader, fetching: &Fetching) -> Result<PathBuf> {
        match &fetching.checksum {
            Some(checksum) if self.is_kept(Some(checksum)) => {}
            Some(checksum) => self.store(self.request("GET", fetching).send(job)?, Some(checksum))?,
            None => self.refresh(job, fetching)?,
        }
        Ok(self.path)
    }

    pub fn discard(&self) -> Result<()> {
        match std::fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            outcome => outcome.context(|| format!("cannot remove {}", self.folder.display())),
        }
    }

    fn refresh(&self, job: &Reader, fetching: &Fetching) -> Result<()> {
        let (current, record) = (job.host().note::<Current>(), self.record());
        if record.is_some() && current.0.lock().contains(self.url) {
            return Ok(());
        }
        let mut request = self.request("GET", fetching);
        match &record {
            Some(Record { etag, .. }) if !etag.is_empty() => request.header("If-None-Match", etag),
            Some(Record { last_modified: time, .. }) if !time.is_empty() => request.header("If-Modified-Since", time),
            _ => {}
        }
        let response = request.send(job)?;
        if response.status != 304 || record.is_none() {
            self.store(response, None)?;
        }
        current.0.lock().insert(self.url.to_owned());
        Ok(())
    }

    fn request(&self, method: &str, fetching: &Fetching) -> Request {
        Request { insecure_tls: fetching.insecure_tls, ..Request::new(method, self.url) }
    }

    fn store(&self, mut response: Response, checksum: Option<&Checksum>) -> Result<()> {
        let shown = http::shown(self.url);
        if !(200..300).contains(&response.status) {
            bail!("cannot download {shown}: {}", response.status_line());
        }
        self.make_room()?;
        let failed = || format!("cannot download {shown}");
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder).context(failed)?;
        let body = BufReader::with_capacity(128 * 1024, &mut response.body);
        let digest = Digest::copying(body, draft.as_file_mut()).context(failed)?;
        if let Some(checksum) = checksum {
            checksum.verify(draft.path(), &shown)?;
        }
        draft.persist(&self.path).map_err(|cause| error!("{}: {cause}", failed()))?;
        // A time says nothing of a second change within the same second.
        let settled = response.header("last-modified").filter(|time| Some(*time) != response.header("date"));
        let (etag, time) = (response.header("etag").unwrap_or_default(), settled.unwrap_or_default());
        let record = format!("{RECORD_VERSION}\n{digest}\n{etag}\n{time}\n");
        private::write(&self.record_path(), record.as_bytes(), Durability::Cached)
    }

    /// Whatever damage has put in the way is cleared.
    fn make_room(&self) -> Result<()> {
        let downloads = self.folder.parent().unwrap_or(&self.folder);
        for folder in [downloads, &self.folder] {
            if !folder.is_dir() {
                let _ = std::fs::remove_file(folder);
            }
            private::create_dir(folder)?;
        }
        for file in [&self.path, &self.record_path()].into_iter().filter(|file| file.is_dir()) {
            let _ = std::fs::remove_dir_all(file);
        }
        Ok(())
    }

    fn record_path(&self) -> PathBuf {
        self.folder.join(".record")
    }

    /// `None` unless both the record and the copy are whole.
    fn record(&self) -> Option<Record> {
        let text = std::fs::read_to_string(self.record_path()).ok()?;
        let [RECORD_VERSION, digest, etag, last_modified] = text.lines().collect::<Vec<_>>()[..] else { return None };
        let record = Record { digest: digest.into(), etag: etag.into(), last_modified: last_modified.into() };
        (digest_of(&self.path)? == record.digest).then_some(record)
    }
}

fn digest_of(path: &Path) -> Option<String> {
    Some(Digest::of_reader(std::fs::File::open(path).ok()?).ok()?.to_string())
}
