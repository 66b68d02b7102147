use brine_data::yaml;
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::*;
use crate::fleet::automation::Source;

const HOUR: i64 = 3600;

/// A daemon in New York, whose clocks skip 2:00 on 2026-03-08 and repeat 1:00 on 2026-11-01.
struct Daemon {
    timetable: Timetable,
    now: Now,
}

fn parsed(text: &str) -> (Vec<Entry>, Vec<Problem>) {
    let entries = Map::from_value(yaml::parse("test", text).unwrap()).unwrap().into_iter();
    let listed = entries.map(|(name, value)| Listed { name: name.to_string(), value, source: Source::Unsaved });
    read(&listed.collect::<Vec<_>>(), &map! { "tea" => "Friday 4pm" })
}

impl Daemon {
    fn new(start: &str, options: &str) -> Daemon {
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        let calendar = start.parse::<DateTime>().unwrap().to_zoned_datetime(zone).unwrap();
        let mut daemon = Daemon { timetable: Timetable::default(), now: Now { steady: Duration::ZERO, calendar } };
        daemon.load(options);
        daemon
    }

    fn load(&mut self, options: &str) {
        let (entries, problems) = parsed(&format!("job: {{function: test.ping, {options}}}"));
        assert_eq!(problems, []);
        self.timetable.load(entries, &self.now);
    }

    fn set_clock(&mut self, seconds: i64) {
        self.now.calendar = self.now.calendar.checked_add(SignedDuration::from_secs(seconds)).unwrap();
    }

    fn suspend(&mut self, seconds: i64) {
        self.set_clock(seconds);
        self.now.steady += Duration::from_secs(seconds as u64);
    }

    /// The local times of the runs within so many seconds.
    fn runs(&mut self, seconds: i64) -> Vec<String> {
        let (end, mut runs) = (self.now.steady + Duration::from_secs(seconds as u64), Vec::new());
        while self.now.steady < end {
            let time = self.now.calendar.strftime("%d %H:%M:%S").to_string();
            runs.extend(self.timetable.due(&self.now).iter().map(|_| time.trim_end_matches(":00").to_owned()));
            let pause = self.timetable.pause(&self.now).unwrap_or(Duration::MAX).min(end - self.now.steady);
            assert!(!pause.is_zero(), "it spins at {time}");
            self.suspend(pause.as_secs() as i64);
        }
        runs
    }
}

#[test]
fn each_kind_of_time_is_kept() {
    // The 5th is a Monday.
    let runs = |options, hours| Daemon::new("2026-01-05T12:10", options).runs(hours * HOUR);
    assert_eq!(runs("hours: 1, minutes: 30", 4), ["05 12:10", "05 13:40", "05 15:10"]);
    assert_eq!(runs("hours: 3, run_on_start: false", 4), ["05 15:10"]);
    assert_eq!(runs("cron: '15 */6 * * *'", 12), ["05 12:15", "05 18:15"]);
    assert_eq!(runs("cron: '15 13 * * * 20'", 12), ["05 13:15:20"]);
    assert_eq!(runs("cron: '@daily', run_on_start: true", 13), ["05 12:10", "06 00"]);
    assert_eq!(runs("when: '5:30pm'", 48), ["05 17:30", "06 17:30"]);
    assert_eq!(runs("when: [Monday 9:30 AM, tea, 'Jan 6th, 2026 1:05 UTC']", 170), ["05 20:05", "09 16", "12 09:30"]);
    assert_eq!(runs("once: '2026-01-05T14:01:02'", 48), ["05 14:01:02"]);
    assert_eq!(runs("once: '06.01.26 3h', once_fmt: '%d.%m.%y %Hh'", 48), ["06 03"]);
    assert!(runs("once: '2026-01-05T12:09:00'", 48).is_empty());
    assert!(runs("seconds: 1, enabled: false", 48).is_empty());
}

#[test]
fn limits_hold_runs_back() {
    let runs = |limit| Daemon::new("2026-01-05T20:30", &format!("hours: 2, {limit}")).runs(7 * HOUR);
    assert_eq!(runs("range: {start: 10pm, end: 1am}"), ["05 22:30", "06 00:30"]);
    assert_eq!(runs("range: {start: 10pm, end: 1am, invert: true}"), ["05 20:30", "06 02:30"]);
    assert_eq!(runs("range: {start: '2026-01-05 22:30', end: '1/6/2026 12:30am'}"), ["05 22:30", "06 00:30"]);
    assert_eq!(runs("after: 2026-01-05 23:00, until: '2026-01-06T02:00'"), ["06 00:30"]);
    assert_eq!(runs("until: 10pm"), ["05 20:30", "06 00:30", "06 02:30"]);
    assert_eq!(
        runs("skip_during_range: {start: 10pm, end: 1am}, run_after_skip_range: true"),
        ["05 20:30", "06 01:00:01", "06 02:30"]
    );
    assert_eq!(
        runs("skip_explicit: [{time: '2026-01-05T22:30:00'}], run_explicit: [{time: '2026-01-05T23:10:00'}]"),
        ["05 20:30", "05 23:10", "06 00:30", "06 02:30"]
    );
}

#[test]
fn splay_delays_each_run_within_its_bounds() {
    let runs = Daemon::new("2026-01-05T12:30", "cron: '0 * * * *', splay: {start: 61, end: 119}").runs(48 * HOUR);
    assert_eq!(runs.len(), 48);
    assert!(runs.iter().all(|run| &run[6..8] == "01") && runs.iter().any(|run| run[9..] != runs[0][9..]));
    let runs = Daemon::new("2026-01-05T12:30", "seconds: 50, splay: {start: 10, end: 10}").runs(121);
    assert_eq!(runs, ["05 12:30", "05 12:31", "05 12:32"]);
}

#[test]
fn summer_time_neither_loses_a_run_nor_doubles_one() {
    for options in ["cron: '30 2 * * *'", "when: '2:30am'", "cron: '30 1 * * *'", "when: '1:30am'"] {
        for start in ["2026-03-07T12:00", "2026-10-31T12:00"] {
            assert_eq!(Daemon::new(start, options).runs(48 * HOUR).len(), 2, "{options} from {start}");
        }
    }
    for start in ["2026-03-08T00:05", "2026-11-01T00:05"] {
        assert_eq!(Daemon::new(start, "cron: '*/30 * * * *'").runs(4 * HOUR).len(), 8, "{start}");
    }
}

#[test]
fn a_clock_that_is_set_causes_no_storm_and_no_miss() {
    let after_jump = |options, jump| {
        let mut daemon = Daemon::new("2026-01-05T11:50", options);
        daemon.runs(HOUR / 2 + 1);
        daemon.set_clock(jump);
        daemon.runs(HOUR).len()
    };
    for jump in [-1000 * HOUR, -HOUR, HOUR, 1000 * HOUR] {
        assert_eq!(after_jump("minutes: 10", jump), 6);
        assert!((6..=7).contains(&after_jump("cron: '*/10 * * * *'", jump)), "{jump}");
    }
    assert_eq!(after_jump("cron: '0 12 * * *'", -HOUR), 0);
    assert_eq!(after_jump("cron: '0 13 * * *'", 2 * HOUR), 1);
    assert_eq!(after_jump("cron: '0 13 * * *'", -48 * HOUR), 1);
    assert_eq!(after_jump("once: '2026-01-06T00:00:00'", 1000 * HOUR), 0);
}

#[test]
fn a_host_that_slept_catches_up_once() {
    for options in ["cron: '0 13 * * *'", "hours: 5"] {
        let mut daemon = Daemon::new("2026-01-05T11:50", options);
        daemon.runs(60);
        daemon.suspend(200 * HOUR);
        assert_eq!(daemon.runs(HOUR).len(), 1, "{options}");
    }
}

#[test]
fn an_edit_keeps_the_rhythm() {
    let mut daemon = Daemon::new("2026-01-05T12:10", "hours: 1");
    assert_eq!(daemon.runs(600), ["05 12:10"]);
    daemon.load("hours: 2, args: [changed]");
    assert_eq!(daemon.runs(2 * HOUR), ["05 14:10"]);
}

#[test]
fn a_broken_entry_says_why_and_spares_the_others() {
    for (options, complaint) in [
        ("cron: '61 * * * *'", "not a cron line"),
        ("cron: '0 0 30 2 *'", "fits no day"),
        ("when: 25pm", "'25pm' is not a time"),
        ("seconds: soon", "seconds"),
        ("seconds: 1, cron: '* * * * *'", "only one of"),
        ("once: 5pm", "whole date"),
        ("seconds: 1, returner: mysql", "returner"),
        ("seconds: 1, splay: {start: 9, end: 2}", "less than"),
    ] {
        let (entries, problems) = parsed(&format!("{{bad: {{function: f, {options}}}, good: {{fun: f, days: 1}}}}"));
        assert_eq!((entries.len(), problems.len()), (1, 1), "{options}");
        assert!(problems[0].error.to_string().contains(complaint), "{}", problems[0].error);
    }
}

#[test]
fn no_jumble_of_words_makes_a_panic_or_a_time_in_the_past() {
    let words =
        ["5", "29", "2028", "9999", "-1", "12:30", "pm", "am", "feb", "Friday", "/", "-", ":", " ", "é", "Z", "*"];
    let (mut chance, now) = (fastrand::Rng::with_seed(7), Daemon::new("2026-01-05T12:10", "days: 1").now.calendar);
    for _ in 0..20_000 {
        let text: String = (0..chance.usize(1..7)).map(|_| words[chance.usize(..words.len())]).collect();
        if let Ok(when) = When::parse(&text) {
            let next = when.next_after(now.timestamp(), now.time_zone());
            assert!(next.map_or(!when.recurs(), |next| next > now.timestamp()), "{text}");
        }
    }
}
