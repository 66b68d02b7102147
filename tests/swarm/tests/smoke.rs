//! The benchmark runs, and passes its own checks. It needs the `brine` that `cargo test --workspace` builds.

use std::process::Command;

#[test]
fn every_part_runs_on_a_small_swarm_in_several_processes() {
    let arguments = ["--sizes", "12,30", "--per-process", "20", "--runs", "1", "--hasty"];
    let output = Command::new(env!("CARGO_BIN_EXE_brine-swarm")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let report = brine_data::json::parse("report", printed.trim_end().lines().last().unwrap()).unwrap();
    for name in ["bare echo (ms)", "100 KB from each (ms)", "pillar target, warm (ms)", "restart: all are back (ms)"] {
        let figure = report.get("figures").unwrap().get(name).unwrap();
        assert_eq!(figure.get("measured").unwrap().as_list().unwrap().len(), 2, "{name}");
        assert!(figure.get("extrapolated_to_100000").is_some(), "{name}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_part_runs_on_three_masters() {
    let arguments = ["--masters", "3", "--sizes", "30", "--per-process", "20", "--runs", "1", "--hasty"];
    let output = Command::new(env!("CARGO_BIN_EXE_brine-swarm")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    for name in ["connect: most on one master", "ping: database CPU", "failover: all are back"] {
        assert!(printed.contains(name), "{printed}");
    }
}
