//! Reading what Ansible reports of a run.

use brine_data::{Map, Value, map};

/// What one task did on one host.
pub(super) struct TaskResult<'a> {
    pub play: String,
    pub task: String,
    pub host: String,
    pub data: &'a Value,
}

pub(super) fn plays(report: &Value) -> &[Value] {
    items(report, "plays")
}

pub(super) fn name_of(entry: &Value, kind: &str) -> String {
    entry.get(kind).and_then(|heading| heading.get("name")).map(Value::to_string).unwrap_or_default()
}

/// In the order in which they ran.
pub(super) fn all(report: &Value) -> Vec<TaskResult<'_>> {
    let mut results = Vec::new();
    for play in plays(report) {
        for task in items(play, "tasks") {
            for (host, data) in task.get("hosts").and_then(Value::as_map).into_iter().flat_map(Map::iter) {
                let (play, task) = (name_of(play, "play"), name_of(task, "task"));
                results.push(TaskResult { play, task, host: host.to_string(), data });
            }
        }
    }
    results
}

/// By play, task and host. A task whose name is taken gets a number, so that none hides another.
pub(super) fn changes(results: &[TaskResult]) -> Map {
    let mut changes = Map::new();
    for TaskResult { play, task, host, data } in results {
        let Some(change) = change(data) else { continue };
        let Value::Map(tasks) = changes.entry(play).or_insert(Map::new().into()) else { continue };
        let mut names = std::iter::once(task.clone()).chain((2..).map(|number| format!("{task} #{number}")));
        let free = names.find(|name| tasks.get(name.as_str()).and_then(|hosts| hosts.get(host)).is_none());
        if let Value::Map(hosts) = tasks.entry(free).or_insert(Map::new().into()) {
            hosts.insert(host, change);
        }
    }
    changes
}

/// What a task changed or would change. For a loop it is a list, with an entry for each item that did.
pub(super) fn change(data: &Value) -> Option<Value> {
    if is(data, "never_changes") {
        return None;
    }
    let of_item = |item: &Value| Some(map! { "item" => label(item), "changes" => change(item)? });
    let by_item: Vec<Map> = loop_items(data).filter_map(of_item).collect();
    if !by_item.is_empty() {
        return Some(by_item.into());
    } else if is_unchecked(data) {
        return Some(map! { "msg" => "Ansible cannot check this task, so it would run" }.into());
    } else if !is(data, "changed") {
        return None;
    }
    let told = ["diff", "changes"].into_iter().find_map(|key| data.get(key).filter(|told| told.is_truthy()));
    let details = ["changed", "msg", "cmd", "rc", "stdout", "stderr", "results"];
    let detail = |key| Some((key, data.get(key).filter(|value| value.is_truthy())?));
    Some(told.cloned().unwrap_or_else(|| details.into_iter().filter_map(detail).collect::<Map>().into()))
}

pub(super) fn has_failed(data: &Value) -> bool {
    is(data, "failed") || is(data, "unreachable")
}

pub(super) fn is(data: &Value, flag: &str) -> bool {
    data.get(flag).is_some_and(Value::is_truthy)
}

/// Why a task failed: for a loop, a line for each item that did.
pub(super) fn complaint(data: &Value) -> String {
    let failed = loop_items(data).filter(|item| has_failed(item));
    let by_item: String = failed.map(|item| format!("\n  {}: {}", label(item), complaint(item))).collect();
    let said = ["msg", "stderr", "module_stderr", "censored"].map(|key| data.get(key).filter(|said| said.is_truthy()));
    said.into_iter().flatten().map(Value::to_string).collect::<Vec<_>>().join(" ") + &by_item
}

/// Check mode passes over commands, and over modules that do not support it. Any other skip comes with its reason.
fn is_unchecked(data: &Value) -> bool {
    let has_reason = ["skip_reason", "skipped_reason", "results", "censored"].iter().any(|key| data.get(key).is_some());
    let blames_check_mode = |said: &Value| said.to_string().to_lowercase().contains("check mode");
    is(data, "skipped") && !has_reason && data.get("msg").is_none_or(blames_check_mode)
}

/// Some modules have `results` of their own, which are no loop's.
fn loop_items(data: &Value) -> impl Iterator<Item = &Value> {
    items(data, "results").iter().filter(|item| item.get("ansible_loop_var").is_some())
}

fn label(item: &Value) -> Value {
    let variable = item.get("ansible_loop_var").and_then(Value::as_str);
    item.get("item_label").or_else(|| item.get(variable?)).cloned().unwrap_or_default()
}

fn items<'a>(holder: &'a Value, key: &str) -> &'a [Value] {
    holder.get(key).and_then(Value::as_list).unwrap_or_default()
}
