//! Getting a file from the master piece by piece, in constant memory.

use std::io::Write;
use std::sync::mpsc;
use std::thread;

use brine_data::{Context, Result};

use crate::FileInfo;
use crate::digest::Hashing;
use crate::files::superseded;

/// What is asked for at a time. A piece of this size stays in the processor's cache, and the allocator reuses it.
pub(crate) const PIECE: u64 = 256 << 10;

/// How many pieces are asked for at once, so that the master, the link and the disk all work at the same time.
const LANES: u64 = 6;

/// Gives the bytes at an offset. A master may send more than [`PIECE`], but always as much until the file ends.
pub(crate) type Pieces<'a> = &'a (dyn Fn(u64) -> Result<Vec<u8>> + Sync);

/// Fails as superseded unless `sink` has got exactly the contents that `info` describes.
pub(crate) fn download(name: &str, info: FileInfo, piece: Pieces<'_>, sink: impl Write) -> Result<()> {
    let mut sink = Hashing::new(sink);
    let mut keep = |bytes: &[u8]| sink.write_all(bytes).context(|| format!("cannot store {name}"));
    let first = if info.size > 0 { piece(0)? } else { Vec::new() };
    keep(&first)?;
    if !first.is_empty() {
        let stride = first.len() as u64;
        let later = info.size.div_ceil(stride) - 1;
        in_order(
            later,
            |index| piece((index + 1) * stride),
            |bytes| match bytes.is_empty() {
                true => Err(superseded(name)),
                false => keep(&bytes),
            },
        )?;
    }
    if sink.finish() == info.digest { Ok(()) } else { Err(superseded(name)) }
}

/// Fetches `count` items on several threads, and hands them to `take` on this one.
fn in_order(
    count: u64,
    fetch: impl Fn(u64) -> Result<Vec<u8>> + Sync,
    mut take: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let mut lanes = Vec::new();
        for lane in 0..LANES.min(count) {
            let ((sender, receiver), fetch) = (mpsc::sync_channel(0), &fetch);
            let work = move || (lane..count).step_by(LANES as usize).all(|index| sender.send(fetch(index)).is_ok());
            thread::Builder::new().spawn_scoped(scope, work).context(|| "cannot start a thread")?;
            lanes.push(receiver);
        }
        (0..count)
            .zip(lanes.iter().cycle())
            .try_for_each(|(_, lane)| take(lane.recv().context(|| "a download broke off")??))
    })
}

#[cfg(test)]
mod tests {
    use brine_data::{ErrorKind, bail};

    use super::*;
    use crate::Digest;

    fn fetch(described: &[u8], served: &[u8], stride: usize) -> Result<Vec<u8>> {
        let (info, mut got) =
            (FileInfo { digest: Digest::of(described), size: described.len() as u64, mode: 0 }, Vec::new());
        let piece = |offset: u64| Ok(served.iter().skip(offset as usize).take(stride).copied().collect());
        download("file", info, &piece, &mut got).map(|()| got)
    }

    #[test]
    fn pieces_of_any_size_come_together_in_order() {
        let contents: Vec<u8> = (0..=255).collect();
        for (size, stride) in
            [0, 1, 7, 8, 9, 56, 57, 256].into_iter().flat_map(|size| [(size, 1), (size, 8), (size, 999)])
        {
            assert_eq!(fetch(&contents[..size], &contents[..size], stride).unwrap(), &contents[..size]);
        }
    }

    #[test]
    fn a_file_that_changes_or_a_link_that_fails_ends_the_download() {
        for served in [&[][..], &[1; 50], &[2; 100], &[1; 104]] {
            assert_eq!(fetch(&[1; 100], served, 8).unwrap_err().kind(), ErrorKind::Superseded);
        }
        let piece = |offset| if offset == 40 { bail!("the link is down") } else { Ok(vec![0; 4]) };
        let info = FileInfo { digest: Digest::of(&[0; 400]), size: 400, mode: 0 };
        assert_eq!(download("file", info, &piece, Vec::new()).unwrap_err().message(), "the link is down");
    }
}
