//! The totals beneath a state run.

use super::highstate::StateStyle;
use super::page::{Color, Page};
use super::state::State;

const LONGEST_LABEL: &str = "Succeeded: ";

pub fn write(page: &mut Page, host: &str, states: &[State<'_>], style: &StateStyle) {
    let count = |wanted: &dyn Fn(&State<'_>) -> bool| states.iter().filter(|state| wanted(state)).count();
    let [done, failed, undone] = [Some(true), Some(false), None].map(|result| count(&|state| state.result() == result));
    let warned = count(&|state| state.warnings().is_some());
    let digits = if states.is_empty() { 0 } else { done.max(failed).max(undone).max(warned).to_string().len() };
    let width = LONGEST_LABEL.len() + digits;
    let rule = "-".repeat(width);
    let total = |label: &str, figure: String| format!("{label}: {figure:>0$}", width - label.len() - 2);
    let failure_color = if failed > 0 { Color::Red } else { Color::Cyan };

    page.line(0, Color::Cyan, &format!("\nSummary for {host}\n{rule}"));
    page.painted(Color::Green, &total("Succeeded", (done + undone).to_string()));
    write_change_counts(page, undone, count(&|state| state.changed()));
    page.line(0, failure_color, &total("Failed", failed.to_string()));
    if style.show_percentages && !states.is_empty() {
        let share = |part: usize| format!("{:?}", (part as f64 / states.len() as f64 * 10_000.0).round() / 100.0);
        page.line(0, Color::Green, &total("Success %", share(done + undone)));
        page.line(0, failure_color, &total("Failure %", share(failed)));
    }
    if warned > 0 {
        page.line(0, Color::LightRed, &total("Warnings", warned.to_string()));
    }
    page.line(0, Color::Cyan, &format!("{rule}\nTotal states run: {:>1$}", states.len(), width - 7));
    if style.show_times {
        let (time, unit) = run_time(states);
        page.line(0, Color::Cyan, &format!("Total run time: {time:>0$.3} {unit}", width - 5));
    }
}

fn write_change_counts(page: &mut Page, undone: usize, changed: usize) {
    let counts = [("unchanged", undone, Color::LightYellow), ("changed", changed, Color::Green)];
    for (place, (label, count, color)) in counts.into_iter().filter(|(_, count, _)| *count > 0).enumerate() {
        page.plain(if place == 0 { " (" } else { ", " });
        page.painted(color, &format!("{label}={count}"));
    }
    page.plain(if undone + changed > 0 { ")\n" } else { "\n" });
}

/// Of the states that ran side by side, only the longest counts.
fn run_time(states: &[State<'_>]) -> (f64, &'static str) {
    let (mut serial, mut parallel) = (0.0, 0.0);
    for state in states {
        if state.field("__parallel__").is_truthy() {
            parallel = state.milliseconds().max(parallel);
        } else {
            serial += state.milliseconds();
        }
    }
    let milliseconds = serial + parallel;
    if milliseconds > 999.0 { (milliseconds / 1000.0, "s") } else { (milliseconds, "ms") }
}
