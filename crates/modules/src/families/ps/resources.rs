//! Processors, memory, disks and traffic, in the shapes of Python's psutil.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_data::{Context, Map, Result, Value, error, map};
use brine_system::facts::usage::{self, CPU_STATES};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::families::disk::Capacity;
use crate::families::system::strftime;
use crate::{Module, function};

#[rustfmt::skip]
pub(super) const MODULE: Module = Module {
    name: "ps",
    functions: &[
        NUM_CPUS, CPU_TIMES, CPU_PERCENT, BOOT_TIME, VIRTUAL_MEMORY, SWAP_MEMORY, TOTAL_PHYSICAL_MEMORY, DISK_PARTITIONS,
        DISK_USAGE, DISK_PARTITION_USAGE, DISK_IO_COUNTERS, NETWORK_IO_COUNTERS,
    ],
    states: &[],
};

/// The number of processors.
#[function]
fn num_cpus() -> Result<usize> {
    Ok(usage::cpu_times()?.len().saturating_sub(1))
}

/// The seconds that the processors have spent in each state, together or as a list.
#[function]
fn cpu_times(#[arg(default)] per_cpu: bool) -> Result<Value> {
    let named = usage::cpu_times()?.into_iter().map(|times| Map::from_iter(CPU_STATES.into_iter().zip(times)).into());
    Ok(together_or_each(named, per_cpu))
}

/// How busy the processors are over `interval` seconds, together or as a list.
#[function]
fn cpu_percent(
    /// By default 0.1.
    #[arg(default = Duration::from_millis(100))]
    interval: Duration,
    #[arg(default)] per_cpu: bool,
) -> Result<Value> {
    let before = usage::cpu_times()?;
    std::thread::sleep(interval);
    let busy = |(before, after): (Vec<f64>, Vec<f64>)| {
        // The time of guests, which comes last, is counted under `user` and `nice` as well.
        let spent = || CPU_STATES.iter().zip(after.iter().zip(&before).map(|(now, then)| now - then)).take(8);
        let working = spent().filter(|(state, _)| !["idle", "iowait"].contains(state));
        percent(working.map(|(_, seconds)| seconds).sum(), spent().map(|(_, seconds)| seconds).sum()).into()
    };
    Ok(together_or_each(before.into_iter().zip(usage::cpu_times()?).map(busy), per_cpu))
}

/// When the host started: in seconds since 1970, or in a `strftime` format.
#[function]
fn boot_time(time_format: Option<String>) -> Result<Value> {
    let seconds = usage::boot_time()?;
    let Some(format) = time_format else { return Ok(seconds.into()) };
    let time = Timestamp::from_second(seconds).context(|| "the boot time")?;
    strftime(&time.to_zoned_datetime(TimeZone::system()), &format).map(Value::from)
}

/// The use of memory, in bytes.
#[function]
fn virtual_memory() -> Result<Map> {
    let bytes = memory()?;
    let (total, available) = (bytes("MemTotal"), bytes("MemAvailable"));
    let used = total.saturating_sub(available);
    Ok(map! {
        "total" => total,
        "available" => available,
        "percent" => percent(used as f64, total as f64),
        "used" => used,
        "free" => bytes("MemFree"),
        "active" => bytes("Active"),
        "inactive" => bytes("Inactive"),
        "buffers" => bytes("Buffers"),
        "cached" => bytes("Cached") + bytes("SReclaimable"),
        "shared" => bytes("Shmem"),
        "slab" => bytes("Slab"),
    })
}

/// The use of swap space, in bytes.
#[function]
fn swap_memory() -> Result<Map> {
    let (bytes, paging) = (memory()?, usage::paging()?);
    let (total, free) = (bytes("SwapTotal"), bytes("SwapFree"));
    let used = total.saturating_sub(free);
    let moved = |counter| count(paging.get(counter)) * usage::page_size();
    Ok(map! {
        "total" => total,
        "used" => used,
        "free" => free,
        "percent" => percent(used as f64, total as f64),
        "sin" => moved("pswpin"),
        "sout" => moved("pswpout"),
    })
}

/// The size of memory, in bytes.
#[function]
fn total_physical_memory() -> Result<u64> {
    Ok(memory()?("MemTotal"))
}

/// The file systems that are mounted from devices, or `all` of them.
#[function]
fn disk_partitions(#[arg(default)] all: bool) -> Result<Vec<Map>> {
    let entry = |mounted: usage::Mounted| {
        map! { "device" => mounted.device, "mountpoint" => mounted.path, "fstype" => mounted.kind, "opts" => mounted.options }
    };
    Ok(usage::mounted()?.into_iter().filter(|mounted| all || mounted.physical).map(entry).collect())
}

/// The use of the file system that a path is on, in bytes.
#[function]
fn disk_usage(path: PathBuf) -> Result<Map> {
    let Capacity { total, used, available } = Capacity::of(&path)?;
    let share = percent(used as f64, used as f64 + available as f64);
    Ok(map! { "total" => total, "used" => used, "free" => available, "percent" => share })
}

/// `disk_partitions`, each with its `disk_usage`.
#[function]
fn disk_partition_usage(#[arg(default)] all: bool) -> Result<Vec<Map>> {
    let mut partitions = disk_partitions(all)?;
    for partition in &mut partitions {
        let path = partition.get("mountpoint").map(Value::to_string).unwrap_or_default();
        partition.extend(disk_usage(path.into()).unwrap_or_default());
    }
    Ok(partitions)
}

/// Reads and writes of all disks together, or of one device.
#[function]
fn disk_io_counters(device: Option<String>) -> Result<Map> {
    const SECTOR: u64 = 512;
    let mut disks = usage::disks()?;
    // A partition's traffic is counted for its disk too.
    disks.retain(|name, _| device.is_some() || Path::new("/sys/block").join(name.to_string()).exists());
    let total = totals(disks, device)?;
    Ok(map! {
        "read_count" => total("reads_issued"),
        "write_count" => total("writes_completed"),
        "read_bytes" => total("sectors_read") * SECTOR,
        "write_bytes" => total("sectors_written") * SECTOR,
        "read_time" => total("ms_spent_reading"),
        "write_time" => total("ms_spent_writing"),
        "read_merged_count" => total("reads_merged"),
        "write_merged_count" => total("writes_merged"),
        "busy_time" => total("ms_spent_in_io"),
    })
}

/// The traffic of all interfaces together, or of one.
#[function]
fn network_io_counters(interface: Option<String>) -> Result<Map> {
    let total = totals(usage::interfaces()?, interface)?;
    Ok(map! {
        "bytes_sent" => total("tx_bytes"),
        "bytes_recv" => total("rx_bytes"),
        "packets_sent" => total("tx_packets"),
        "packets_recv" => total("rx_packets"),
        "errin" => total("rx_errs"),
        "errout" => total("tx_errs"),
        "dropin" => total("rx_drop"),
        "dropout" => total("tx_drop"),
    })
}

/// Sums a column over all `rows`, or over the `only` one.
fn totals(mut rows: Map, only: Option<String>) -> Result<impl Fn(&str) -> u64> {
    if let Some(name) = only {
        rows = map! { &name => rows.remove(&name).ok_or_else(|| error!("there is no device '{name}'"))? };
    }
    Ok(move |column: &str| rows.values().map(|row| count(row.get(column))).sum())
}

fn count(value: Option<&Value>) -> u64 {
    value.and_then(Value::as_i64).map_or(0, i64::unsigned_abs)
}

/// Gives the bytes of a figure in the kernel's account of memory.
fn memory() -> Result<impl Fn(&str) -> u64> {
    let figures = usage::memory()?;
    Ok(move |wanted: &str| figures.iter().find(|(name, ..)| name == wanted).map_or(0, |(_, amount, _)| amount * 1024))
}

/// The first of `values` is that of all processors together.
fn together_or_each(mut values: impl Iterator<Item = Value>, each: bool) -> Value {
    let together = values.next().unwrap_or_default();
    if each { values.collect() } else { together }
}

/// To one decimal place.
fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole * 1000.0).round() / 10.0 } else { 0.0 }
}
