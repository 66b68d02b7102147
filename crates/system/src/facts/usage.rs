//! The kernel's counters, under the names that Salt's `status` functions give them.

use brine_data::{Context, Map, Result, Value, error, map};

use super::pairs;

/// The unit of times in `/proc`, which is fixed whatever the kernel's own tick.
pub const TICKS_PER_SECOND: f64 = 100.0;

pub const CPU_STATES: [&str; 10] =
    ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal", "guest", "guest_nice"];

#[rustfmt::skip]
const DISK_COLUMNS: [&str; 14] = [
    "major", "minor", "device", "reads_issued", "reads_merged", "sectors_read", "ms_spent_reading", "writes_completed",
    "writes_merged", "sectors_written", "ms_spent_writing", "io_in_progress", "ms_spent_in_io", "weighted_ms_spent_in_io",
];

#[rustfmt::skip]
const INTERFACE_COLUMNS: [&str; 17] = [
    "iface", "rx_bytes", "rx_packets", "rx_errs", "rx_drop", "rx_fifo", "rx_frame", "rx_compressed", "rx_multicast",
    "tx_bytes", "tx_packets", "tx_errs", "tx_drop", "tx_fifo", "tx_colls", "tx_carrier", "tx_compressed",
];

#[cfg(windows)]
pub fn page_size() -> u64 {
    4096
}

#[cfg(unix)]
pub fn page_size() -> u64 {
    use nix::unistd::{SysconfVar, sysconf};
    sysconf(SysconfVar::PAGE_SIZE).ok().flatten().map_or(4096, |size| size.unsigned_abs())
}

pub fn kernel_version() -> Result<String> {
    Ok(read("version")?.trim().to_owned())
}

/// In seconds.
pub fn uptime() -> Result<f64> {
    numbers(&read("uptime")?).next().ok_or_else(|| error!("/proc/uptime is empty"))
}

/// In seconds since 1970.
pub fn boot_time() -> Result<i64> {
    cpu_counters()?.get("btime").and_then(Value::as_i64).ok_or_else(|| error!("/proc/stat lacks the boot time"))
}

pub fn load_averages() -> Result<Map> {
    Ok(["1-min", "5-min", "15-min"].into_iter().zip(numbers(&read("loadavg")?)).collect())
}

/// Seconds in each of [`CPU_STATES`]: for all processors together, and then for each.
pub fn cpu_times() -> Result<Vec<Vec<f64>>> {
    let seconds = |line| numbers(line).map(|ticks| ticks / TICKS_PER_SECOND).collect();
    Ok(read("stat")?.lines().filter(|line| line.starts_with("cpu")).map(seconds).collect())
}

pub fn cpu_counters() -> Result<Map> {
    let mut counters = Map::new();
    for (name, rest) in read("stat")?.lines().filter_map(|line| line.split_once(' ')) {
        let mut values = rest.split_whitespace().map(number);
        let value = match name {
            "cpu" => Map::from_iter(CPU_STATES.into_iter().take(8).zip(values)).into(),
            "intr" => map! { "total" => values.next(), "irqs" => Value::from_iter(values) }.into(),
            "softirq" => map! { "total" => values.next(), "softirqs" => Value::from_iter(values) }.into(),
            _ => values.next().unwrap_or_default(),
        };
        counters.insert(name, value);
    }
    Ok(counters)
}

/// Of the last processor.
pub fn cpu_description() -> Result<Map> {
    let value = |name, text: &str| if name == "flags" { text.split_whitespace().collect() } else { Value::from(text) };
    Ok(pairs(&read("cpuinfo")?, ':').map(|(name, text)| (name, value(name, text))).collect())
}

/// Each figure's name, amount and unit.
pub fn memory() -> Result<Vec<(String, u64, Option<String>)>> {
    let figure = |(name, text): (&str, &str)| {
        let mut words = text.split_whitespace();
        Some((name.to_owned(), words.next()?.parse().ok()?, words.next().map(String::from)))
    };
    Ok(pairs(&read("meminfo")?, ':').filter_map(figure).collect())
}

pub fn paging() -> Result<Map> {
    Ok(pairs(&read("vmstat")?, ' ').map(|(name, count)| (name, number(count))).collect())
}

pub fn disks() -> Result<Map> {
    Ok(table(read("diskstats")?.lines(), &DISK_COLUMNS, "device"))
}

pub fn interfaces() -> Result<Map> {
    let text = read("net/dev")?.replace(':', " ");
    Ok(table(text.lines().skip(2), &INTERFACE_COLUMNS, "iface"))
}

pub fn protocols() -> Result<Map> {
    let text = read("net/netstat")?;
    let lines: Vec<_> = pairs(&text, ':').collect();
    let counters = |names: &str, values: &str| -> Map {
        names.split_whitespace().zip(values.split_whitespace().map(number)).collect()
    };
    Ok(lines
        .as_chunks()
        .0
        .iter()
        .map(|[(protocol, names), (_, values)]| (*protocol, counters(names, values)))
        .collect())
}

/// A mounted file system.
pub struct Mounted {
    pub device: String,
    pub path: String,
    pub kind: String,
    pub options: String,
    /// Whether its kind needs a device, unlike `proc` or `tmpfs`.
    pub physical: bool,
}

pub fn mounted() -> Result<Vec<Mounted>> {
    let kinds = read("filesystems")?;
    let is_physical = |kind: &str| kind == "zfs" || kinds.lines().any(|line| line.strip_prefix('\t') == Some(kind));
    let entry = |line: &str| {
        let mut fields = line.split(' ').map(unescape);
        let (device, path, kind, options) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
        Some(Mounted { physical: is_physical(&kind), device, path, kind, options })
    };
    Ok(read("self/mounts")?.lines().filter_map(entry).collect())
}

fn unescape(field: &str) -> String {
    field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

fn table<'a>(lines: impl Iterator<Item = &'a str>, columns: &[&str], key: &str) -> Map {
    let row = |line: &str| {
        let cell = |(column, word): (&&str, &str)| {
            (column.to_string(), if *column == key { word.into() } else { number(word) })
        };
        let cells: Map = columns.iter().zip(line.split_whitespace()).map(cell).collect();
        Some((cells.get(key)?.clone(), cells))
    };
    lines.filter_map(row).collect()
}

fn read(name: &str) -> Result<String> {
    let bytes = std::fs::read(format!("/proc/{name}")).context(|| format!("cannot read /proc/{name}"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn numbers(text: &str) -> impl Iterator<Item = f64> {
    text.split_whitespace().filter_map(|word| word.parse().ok())
}

fn number(word: &str) -> Value {
    word.parse().map_or_else(|_| word.into(), Value::Int)
}
