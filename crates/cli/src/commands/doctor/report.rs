//! What the doctor has found, and showing it.

use brine_config::Role;
use brine_data::{Error, Result, Value, json, map};

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Fine,
    Warning,
    Problem,
}

struct Finding {
    topic: &'static str,
    status: Status,
    message: String,
    fix: Option<String>,
}

#[derive(Default)]
pub struct Findings(Vec<Finding>);

impl Findings {
    pub fn fine(&mut self, topic: &'static str, message: impl Into<String>) {
        self.0.push(Finding { topic, status: Status::Fine, message: message.into(), fix: None });
    }

    pub fn warning(&mut self, topic: &'static str, error: Error) {
        self.add(topic, Status::Warning, &error);
    }

    pub fn problem(&mut self, topic: &'static str, error: Error) {
        self.add(topic, Status::Problem, &error);
    }

    /// The result of a step that later checks depend on. Only its failure is a finding.
    pub fn pass<T>(&mut self, topic: &'static str, step: Result<T>) -> Option<T> {
        step.map_err(|error| self.problem(topic, error)).ok()
    }

    pub fn check(&mut self, topic: &'static str, outcome: Result<String>) {
        self.pass(topic, outcome).into_iter().for_each(|message| self.fine(topic, message));
    }

    fn add(&mut self, topic: &'static str, status: Status, error: &Error) {
        let place = error.location();
        let message = place.map_or_else(|| error.message().to_owned(), |place| format!("{place}: {}", error.message()));
        let fix = error.hint().map(str::to_owned).or_else(|| match place {
            Some(_) => Some("correct that line".to_owned()),
            None => message.contains("Permission denied").then(|| "run this as root".to_owned()),
        });
        self.0.push(Finding { topic, status, message, fix });
    }
}

pub struct Report(pub Vec<(Role, Findings)>);

impl Report {
    pub fn has_problems(&self) -> bool {
        self.count(Status::Problem) > 0
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (role, findings) in &self.0 {
            text += &format!("{}\n", role.name());
            for Finding { topic, status, message, fix } in &findings.0 {
                text += &format!("  {:<9}{topic:<13}{message}\n", status.word());
                text.extend(fix.iter().map(|fix| format!("{:24}fix: {fix}\n", "")));
            }
            text += "\n";
        }
        text + &format!("Problems: {}. Warnings: {}.", self.count(Status::Problem), self.count(Status::Warning))
    }

    pub fn json(&self) -> String {
        let describe = |role: Role, Finding { topic, status, message, fix }: &Finding| {
            map! {
                "daemon" => role.name(),
                "check" => *topic,
                "status" => status.word(),
                "message" => message,
                "fix" => fix.clone(),
            }
        };
        let all: Value = self.findings().map(|(role, finding)| describe(role, finding)).collect();
        json::write(&all, json::Style { indent: Some(4), sort_keys: false, ascii_only: true })
    }

    fn findings(&self) -> impl Iterator<Item = (Role, &Finding)> {
        self.0.iter().flat_map(|(role, findings)| findings.0.iter().map(|finding| (*role, finding)))
    }

    fn count(&self, status: Status) -> usize {
        self.findings().filter(|(_, finding)| finding.status == status).count()
    }
}

impl Status {
    fn word(self) -> &'static str {
        match self {
            Status::Fine => "ok",
            Status::Warning => "warning",
            Status::Problem => "problem",
        }
    }
}
