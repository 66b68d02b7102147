//! Which entries are due. It is handed the time, and never reads a clock.
//!
//! Intervals and splay go by the steady clock. The other times go by the calendar, which may jump.

use std::time::Duration;

use brine_data::Args;
use croner::JobType;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::{Entry, Splay, Task, Trigger, When};

/// A clock that is set by more than this was wrong: what it passes over is not made up for, nor is what it goes
/// back over held back.
const LARGEST_ADJUSTMENT: Duration = Duration::from_secs(3 * 3600);
/// Nothing tells a sleeper that the clock has been set, or that the host has been suspended.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MINUTE: SignedDuration = SignedDuration::from_secs(60);
const SECOND: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone)]
pub struct Now {
    pub steady: Duration,
    pub calendar: ZonedDateTime,
}

impl Now {
    pub fn read() -> Now {
        Now { steady: brine_system::daemon::steady_time(), calendar: ZonedDateTime::now() }
    }

    fn on_calendar(&self, steady: Duration) -> Option<Timestamp> {
        let (now, span) = (self.calendar.timestamp(), steady.abs_diff(self.steady));
        if steady < self.steady { now.checked_sub(span).ok() } else { now.checked_add(span).ok() }
    }
}

#[derive(Default)]
pub struct Timetable {
    timers: Vec<Timer>,
    last_look: Option<Duration>,
    chance: fastrand::Rng,
}

pub struct Status {
    pub next: Option<Timestamp>,
    pub last_run: Option<Timestamp>,
    pub skip_reason: Option<&'static str>,
}

struct Timer {
    entry: Entry,
    /// Where the present interval began.
    last_tick: Duration,
    /// The calendar has been dealt with up to here.
    handled: Timestamp,
    /// When a run that has come due will start.
    starts: Option<Duration>,
    /// A run waits for the end of `skip_during_range`.
    held_back: bool,
    last_run: Option<Timestamp>,
    skip_reason: Option<&'static str>,
}

impl Timetable {
    /// An entry that was there before keeps its rhythm, even if it has changed.
    pub fn load(&mut self, entries: Vec<Entry>, now: &Now) {
        let mut earlier = std::mem::take(&mut self.timers);
        for entry in entries {
            let known = earlier.iter().position(|timer| timer.entry.key == entry.key);
            self.timers.push(match known.map(|index| earlier.swap_remove(index)) {
                Some(timer) if timer.entry.enabled && entry.enabled && timer.entry.trigger == entry.trigger => {
                    Timer { entry, ..timer }
                }
                Some(timer) => {
                    let ticking = timer.entry.enabled && matches!(timer.entry.trigger, Trigger::Every(_));
                    let last_tick = if ticking { timer.last_tick } else { now.steady };
                    Timer { last_tick, last_run: timer.last_run, ..Timer::new(entry, now) }
                }
                None => Timer { starts: entry.run_on_start.then_some(now.steady), ..Timer::new(entry, now) },
            });
        }
    }

    /// However many of an entry's times have passed since the last look, it is due once.
    pub fn due(&mut self, now: &Now) -> Vec<Task> {
        let asleep = self.last_look.replace(now.steady).map_or(Duration::ZERO, |last| now.steady.saturating_sub(last));
        let oldest = now.calendar.timestamp().checked_sub(LARGEST_ADJUSTMENT.saturating_add(asleep));
        let oldest = oldest.unwrap_or(Timestamp::MIN);
        let enabled = self.timers.iter_mut().filter(|timer| timer.entry.enabled);
        let due = enabled.filter_map(|timer| timer.look(now, oldest, &mut self.chance));
        due.map(|task| task.stamped(&now.calendar)).collect()
    }

    /// How long to wait before the next look. `None` if nothing will ever be due.
    pub fn pause(&self, now: &Now) -> Option<Duration> {
        let next = self.timers.iter().filter_map(|timer| timer.next(now)).min()?;
        Some(Duration::try_from(next.duration_since(now.calendar.timestamp())).unwrap_or_default().min(LONGEST_PAUSE))
    }

    /// For a run outside the entry's times.
    pub fn task(&mut self, key: &str, now: &Now) -> Option<Task> {
        let timer = self.timers.iter_mut().find(|timer| timer.entry.key == key)?;
        timer.last_run = Some(now.calendar.timestamp());
        Some(timer.entry.task.clone().stamped(&now.calendar))
    }

    pub fn status(&self, key: &str, now: &Now) -> Option<Status> {
        let timer = self.timers.iter().find(|timer| timer.entry.key == key)?;
        let skip_reason = if timer.entry.enabled { timer.skip_reason } else { Some("disabled") };
        Some(Status { next: timer.next(now), last_run: timer.last_run, skip_reason })
    }
}

impl Timer {
    fn new(entry: Entry, now: &Now) -> Timer {
        let (last_tick, handled) = (now.steady, now.calendar.timestamp());
        Timer { entry, last_tick, handled, starts: None, held_back: false, last_run: None, skip_reason: None }
    }

    fn look(&mut self, now: &Now, oldest: Timestamp, chance: &mut fastrand::Rng) -> Option<Task> {
        let (zone, moment) = (now.calendar.time_zone(), now.calendar.timestamp());
        self.follow_clock_back(moment);
        let since = self.handled.max(oldest);
        self.handled = self.handled.max(moment);
        let reached = |time: Option<Timestamp>| time.filter(|time| *time <= moment);
        let regular = match self.entry.trigger {
            Trigger::Every(interval) => self.tick(interval, now),
            _ => reached(self.on_calendar_after(since, zone)),
        };
        let left_skip_range = self.held_back && !self.is_in_skip_range(now);
        if left_skip_range || reached(earliest(&self.entry.extra_times, since, zone)).is_some() {
            (self.starts, self.held_back) = (Some(now.steady), false);
        }
        if let Some(time) = regular.filter(|_| self.starts.is_none()) {
            let skipped = earliest(&self.entry.skipped_times, time.checked_sub(SECOND).ok()?, zone);
            if skipped.is_some_and(|skipped| skipped <= time) {
                return self.skip("skip_explicit", true);
            }
            let delay = Duration::from_secs(self.entry.splay.clone().map_or(0, |Splay(range)| chance.u64(range)));
            (self.starts, self.last_tick) = (Some(now.steady + delay), self.last_tick + delay);
        }
        self.starts.take_if(|starts| *starts <= now.steady)?;
        self.start(now)
    }

    /// As in cron, a job for a fixed time is not repeated when the clock is set back a little, while one that runs
    /// all day goes by the new time.
    fn follow_clock_back(&mut self, moment: Timestamp) {
        let step = self.handled.duration_since(moment);
        let all_day =
            matches!(&self.entry.trigger, Trigger::Cron(cron) if cron.determine_job_type() != JobType::FixedTime);
        if step > MINUTE && (all_day || step.unsigned_abs() > LARGEST_ADJUSTMENT) {
            self.handled = moment;
        }
    }

    /// When the interval ended, if it has.
    fn tick(&mut self, interval: Duration, now: &Now) -> Option<Timestamp> {
        let end = self.last_tick + interval;
        let late = now.steady.checked_sub(end)?;
        self.last_tick = if late < interval / 2 { end } else { now.steady };
        now.on_calendar(end)
    }

    fn start(&mut self, now: &Now) -> Option<Task> {
        let (entry, calendar) = (&self.entry, &now.calendar);
        if entry.after.is_some_and(|after| !after.has_passed(calendar)) {
            self.skip("after_not_passed", false)
        } else if entry.until.is_some_and(|until| until.has_passed(calendar)) {
            self.skip("until_passed", false)
        } else if entry.range.is_some_and(|range| !range.contains(calendar)) {
            self.skip("not_in_range", true)
        } else if self.is_in_skip_range(now) {
            self.held_back = self.entry.run_after_skip_range;
            self.skip("in_skip_range", true)
        } else {
            (self.last_run, self.skip_reason) = (Some(calendar.timestamp()), None);
            (!self.entry.dry_run).then(|| self.entry.task.clone())
        }
    }

    fn skip(&mut self, reason: &'static str, has_stand_in: bool) -> Option<Task> {
        self.skip_reason = Some(reason);
        let function = self.entry.skip_function.clone().filter(|_| has_stand_in && !self.entry.dry_run)?;
        Some(Task { function, args: Args::default(), ..self.entry.task.clone() })
    }

    fn is_in_skip_range(&self, now: &Now) -> bool {
        self.entry.skip_during.is_some_and(|period| period.contains(&now.calendar))
    }

    fn next(&self, now: &Now) -> Option<Timestamp> {
        let zone = now.calendar.time_zone();
        let regular = match (self.starts, &self.entry.trigger) {
            _ if !self.entry.enabled => return None,
            (Some(starts), _) => now.on_calendar(starts),
            (None, Trigger::Every(interval)) => now.on_calendar(self.last_tick + *interval),
            (None, _) => self.on_calendar_after(self.handled, zone),
        };
        let released =
            self.entry.skip_during.filter(|_| self.held_back).and_then(|period| period.next_exit(&now.calendar));
        [regular, released, earliest(&self.entry.extra_times, self.handled, zone)].into_iter().flatten().min()
    }

    fn on_calendar_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match &self.entry.trigger {
            Trigger::Every(_) => None,
            Trigger::At(times) => earliest(times, after, zone),
            Trigger::Cron(cron) => {
                let second = Timestamp::from_second(after.as_second()).ok()?.to_zoned_datetime(zone.clone());
                cron.find_next_occurrence(&second, false).ok().map(|next| next.timestamp())
            }
        }
    }
}

fn earliest(times: &[When], after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    times.iter().filter_map(|time| time.next_after(after, zone)).min()
}
