//! The figures, as a table and as JSON, with a straight line through those that grow with the fleet.

use std::time::Duration;

use brine_data::{Map, Value, json, map};

/// The size of fleet that the lines are extended to.
const GOAL: f64 = 100_000.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    Linear,
    None,
}

#[derive(Default)]
pub struct Figures(Vec<(String, f64, Growth)>);

#[derive(Default)]
pub struct Report {
    pub sizes: Vec<(usize, Figures)>,
    pub idle_minion: Figures,
}

struct Row<'a> {
    name: &'a str,
    /// One for each size.
    measured: Vec<Option<f64>>,
    /// The slope for 1,000 minions, and the value at the goal.
    line: Option<(f64, f64)>,
}

impl Figures {
    pub fn add(&mut self, name: &str, value: f64, growth: Growth) {
        self.0.push((name.to_owned(), value, growth));
    }

    pub fn time(&mut self, name: &str, span: Duration, growth: Growth) {
        self.add(&format!("{name} (ms)"), span.as_secs_f64() * 1000.0, growth);
    }

    pub fn delays(&mut self, name: &str, delays: Vec<Duration>) {
        let Some(worst) = delays.iter().max().copied() else { return };
        self.time(&format!("{name}, median"), median(delays), Growth::None);
        self.time(&format!("{name}, worst"), worst, Growth::None);
    }

    fn get(&self, wanted: &str) -> Option<f64> {
        self.0.iter().find(|(name, ..)| name == wanted).map(|(_, value, _)| *value)
    }
}

impl Report {
    pub fn table(&self) -> String {
        let cell = |value: Option<f64>| match value {
            Some(value) => format!("{value:>11.*}", usize::from(value.abs() < 100.0)),
            None => format!("{:>11}", ""),
        };
        let sizes: String = self.sizes.iter().map(|(size, _)| format!("{size:>11}")).collect();
        let mut lines = vec![format!("{:52}{sizes}{:>11}{:>11}", "minions", "per 1000", format!("at {GOAL}"))];
        for Row { name, measured, line } in self.rows() {
            let cells: String = measured.into_iter().chain(<[_; 2]>::from(line.unzip())).map(cell).collect();
            lines.push(format!("{name:52}{}", cells.trim_end()));
        }
        lines.extend(self.idle_minion.0.iter().map(|(name, value, _)| format!("{name:52}{}", cell(Some(*value)))));
        lines.join("\n") + "\nThe last two columns are not measured: they are a straight line through the others.\n"
    }

    pub fn json(&self) -> String {
        let rounded = |value: f64| (value * 100.0).round() / 100.0;
        let row = |Row { name, measured, line }: Row| {
            let measured: Value = measured.into_iter().map(|value| Value::from(value.map(rounded))).collect();
            let mut fields = map! { "measured" => measured };
            if let Some((slope, at_goal)) = line {
                fields.extend(map! { "per_1000" => rounded(slope), "extrapolated_to_100000" => rounded(at_goal) });
            }
            (name.to_owned(), fields)
        };
        let figures: Map = self.rows().into_iter().map(row).collect();
        let idle: Map = self.idle_minion.0.iter().map(|(name, value, _)| (name, rounded(*value))).collect();
        let sizes: Value = self.sizes.iter().map(|(size, _)| *size).collect();
        let whole = map! { "sizes" => sizes, "figures" => figures, "idle_minion" => idle };
        json::write(&whole.into(), json::Style { indent: None, sort_keys: false, ascii_only: true })
    }

    fn rows(&self) -> Vec<Row<'_>> {
        let fullest = self.sizes.iter().map(|(_, figures)| &figures.0).max_by_key(|figures| figures.len());
        let rows = fullest.into_iter().flatten().map(|(name, _, growth)| {
            let measured: Vec<_> = self.sizes.iter().map(|(_, figures)| figures.get(name)).collect();
            let points = self.sizes.iter().zip(&measured).filter_map(|((size, _), y)| Some((*size as f64, (*y)?)));
            let line = fit(&points.collect::<Vec<_>>()).filter(|_| *growth == Growth::Linear);
            Row { name, measured, line: line.map(|(slope, start)| (slope * 1000.0, start + slope * GOAL)) }
        });
        rows.collect()
    }
}

/// The slope and intercept by least squares. `None` without two different sizes.
fn fit(points: &[(f64, f64)]) -> Option<(f64, f64)> {
    let mean = |of: fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
    let (mean_x, mean_y) = (mean(|point| point.0), mean(|point| point.1));
    let spread: f64 = points.iter().map(|(x, _)| (x - mean_x).powi(2)).sum();
    let slope = points.iter().map(|(x, y)| (x - mean_x) * (y - mean_y)).sum::<f64>() / spread;
    (spread > 0.0).then_some((slope, mean_y - slope * mean_x))
}

pub fn median(mut spans: Vec<Duration>) -> Duration {
    spans.sort();
    spans.get(spans.len() / 2).copied().unwrap_or_default()
}
