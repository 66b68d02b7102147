//! The schedules of minions and of the master, startup states, and the mine's timer.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Fleet, Host, Listener, eventually};

fn with_minion(config: &str) -> Fleet {
    let mut fleet = Fleet::start(&[]);
    fleet.add_minion("web1", config);
    fleet.wait_for(&["web1"]);
    fleet
}

fn lines(host: &Host, file: &str) -> usize {
    std::fs::read_to_string(host.path(file)).unwrap_or_default().lines().count()
}

#[track_caller]
fn grows(host: &Host, file: &str, by: usize) {
    let wanted = lines(host, file) + by;
    eventually(&format!("{wanted} lines in {file}"), || (lines(host, file) >= wanted).then_some(()));
}

#[track_caller]
fn logs(fleet: &Fleet, daemon: &str, text: &str) {
    eventually(&format!("'{text}' in the log"), || fleet.daemon(daemon).stderr().contains(text).then_some(()));
}

#[test]
fn a_job_runs_with_its_name_and_metadata_beside_broken_ones() {
    let mut fleet = Fleet::start(&[]);
    let mut events = Listener::new(&fleet, &["salt/job/*/ret/web1"]);
    fleet.add_minion(
        "web1",
        "
        schedule:
          broken: {function: test.ping, cron: '61 * * * *'}
          quiet: {function: cmd.run, args: ['echo >>$ROOT/out/quiet'], seconds: 1, return_job: False}
          echo: {function: test.echo, args: [hello], cron: '* * * * * *', metadata: {team: web}}
        ",
    );
    for _ in 0..2 {
        let data = serde_json::to_value(events.next().data).unwrap();
        assert_eq!([&data["schedule"], &data["return"], &data["metadata"]["team"]], ["echo", "hello", "web"]);
        assert_eq!(fleet.runner(&["jobs.list_job", data["jid"].as_str().unwrap()])["Schedule"], "echo");
    }
    let minion = &fleet.minions["web1"];
    eventually("the quiet job", || (lines(minion, "out/quiet") > 0).then_some(()));
    let line = minion.read("etc/minion").lines().position(|line| line.contains("broken")).unwrap() + 1;
    logs(&fleet, "web1", &format!("etc/minion:{line}"));
    minion.call(&["schedule.list"]).success().mentioning("'broken' does not run").mentioning("not a cron line");
}

#[test]
fn functions_change_the_schedule_and_save_only_their_changes() {
    let mut fleet = with_minion("schedule: {own: {function: test.ping, cron: '0 3 * * *'}}");
    let minion = &fleet.minions["web1"];
    minion.write("etc/minion.d/_schedule.conf", "schedule: {__mine_interval: {function: mine.update, minutes: 60}}");
    let tick = ["schedule.add", "tick", "function=cmd.run", "job_args=['echo >>$ROOT/out/ticks']", "days=1"];
    assert_eq!(minion.returned(&tick)["changes"], json!({"tick": "added"}));
    eventually("the first run", || (lines(minion, "out/ticks") == 1).then_some(()));
    minion.call(&tick).failure().mentioning("already exists");
    minion.call(&["schedule.add", "bad", "function=test.ping", "when=never"]).failure().mentioning("is not a time");
    eventually("a second run", || (minion.call(&["schedule.run_job", "tick"]).code == 0).then_some(()));
    eventually("its line", || (lines(minion, "out/ticks") == 2).then_some(()));
    assert!(!minion.read("etc/minion.d/_schedule.conf").contains("own"));

    let next = || minion.returned(&["schedule.show_next_fire_time", "own"])["next_fire_time"].take();
    assert!(next().as_str().unwrap().ends_with(":00:00"));
    let usual = next();
    minion.call(&["schedule.postpone_job", "own", usual.as_str().unwrap(), "2999-01-01T00:00:00"]).success();
    minion.call(&["schedule.skip_job", "own", "soon"]).failure().mentioning("not a time of the form");
    minion.call(&["schedule.disable_job", "own"]).success();
    assert_eq!(next(), json!(null));
    minion.call(&["schedule.add", "fleeting", "function=test.ping", "days=1", "persist=False"]).success();
    let names = |minion: &Host| {
        let listed = minion.returned(&["schedule.list", "return_yaml=False", "show_disabled=False"]);
        listed.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(names(minion), ["fleeting", "tick"].map(String::from).into());

    fleet.stop("web1", Signal::SIGTERM).success();
    fleet.launch("web1");
    let minion = &fleet.minions["web1"];
    eventually("a run at the start", || (lines(minion, "out/ticks") == 3).then_some(()));
    assert_eq!(names(minion), ["tick"].map(String::from).into());
    minion.call(&["schedule.purge"]).success();
    assert_eq!(minion.returned(&["schedule.list", "return_yaml=False"]), json!({}));
}

#[test]
fn a_job_that_is_enabled_again_follows_its_file_and_can_move_to_a_peer() {
    let mut fleet = Fleet::with_master("auto_accept: True\npeer: {web1: [schedule.add]}");
    fleet.add_minion("web1", "schedule: {own: {function: test.echo, args: [one], cron: '0 3 * * *'}}");
    fleet.add_minion("web2", "");
    fleet.wait_for(&["web1", "web2"]);
    let minion = &fleet.minions["web1"];
    minion.call(&["schedule.disable_job", "own"]).success();
    minion.call(&["schedule.enable_job", "own"]).success();
    minion.write("etc/minion", &minion.read("etc/minion").replace("[one]", "[two]"));
    minion.call(&["schedule.move", "own", "web2"]).success();
    let listed = fleet.returned(&["*", "schedule.list", "return_yaml=False"]);
    assert_eq!((&listed["web1"], &listed["web2"]["own"]["args"]), (&json!({}), &json!(["two"])));
}

#[test]
fn maxrunning_holds_across_a_restart() {
    let mut fleet = with_minion(
        "
        schedule:
          slow:
            function: cmd.run
            args: ['echo >>$ROOT/out/slow; while [ -d $ROOT/out ] && [ ! -e $ROOT/out/go ]; do sleep 0.1; done']
            seconds: 1
            maxrunning: 2
          clock: {function: cmd.run, args: ['echo >>$ROOT/out/clock'], seconds: 1}
        ",
    );
    eventually("two runs", || (lines(&fleet.minions["web1"], "out/slow") == 2).then_some(()));
    fleet.stop("web1", Signal::SIGTERM);
    fleet.launch("web1");
    let minion = &fleet.minions["web1"];
    grows(minion, "out/clock", 3);
    assert_eq!(lines(minion, "out/slow"), 2);
    minion.write("out/go", "");
    grows(minion, "out/slow", 1);
}

#[test]
fn a_schedule_from_the_pillar_arrives_by_itself_and_outlasts_the_master() {
    let mut fleet = with_minion("request_channel_timeout: 1");
    let out = fleet.minions["web1"].path("out/applied");
    fleet.master.write("states/mark.sls", &format!("'echo {{{{ pillar.word }}}} >>{}': cmd.run", out.display()));
    fleet.master.write(
        "pillar/jobs.sls",
        "
        word: kept
        schedule:
          converge: {function: state.apply, args: [mark], seconds: 1}
          broken: {function: test.ping, when: someday}
        ",
    );
    fleet.master.write("pillar/top.sls", "base: {'*': [jobs]}");
    grows(&fleet.minions["web1"], "out/applied", 2);
    logs(&fleet, "web1", "jobs.sls:4");

    fleet.stop("master", Signal::SIGTERM).success();
    grows(&fleet.minions["web1"], "out/applied", 2);
    fleet.stop("web1", Signal::SIGTERM);
    fleet.launch("web1");
    grows(&fleet.minions["web1"], "out/applied", 2);
    assert!(fleet.minions["web1"].read("out/applied").lines().all(|line| line == "kept"));

    let runs = lines(&fleet.minions["web1"], "out/applied");
    fleet.master.write("pillar/jobs.sls", "word: kept");
    fleet.launch("master");
    eventually("the returns", || {
        let jobs = fleet.runner(&["jobs.list_jobs", "search_function=state.apply"]);
        (jobs.as_object().unwrap().len() >= runs).then_some(())
    });
    assert_eq!(fleet.returned(&["web1", "schedule.list", "return_yaml=False"]), json!({"web1": {}}));
}

#[test]
fn a_minion_with_nothing_to_do_costs_no_pillar() {
    let mut fleet = Fleet::start(&[]);
    fleet.master.write("pillar/top.sls", "base: {'*': [site]}").write("pillar/site.sls", "site: north");
    let mut events = Listener::new(&fleet, &["minion/refresh/*", "salt/job/*/ret/*"]);
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);
    fleet.returned(&["web1", "test.echo", "last"]);
    while {
        let event = events.next();
        assert!(event.tag.starts_with("salt/job/"), "{}", event.tag);
        event.data.get("return") != Some(&"last".into())
    } {}
}

#[test]
fn the_states_settle_without_a_daemon() {
    let host = Host::new();
    let apply = |sls: &str| {
        host.write("states/jobs.sls", sls);
        let changes =
            || host.returned(&["state.apply", "jobs"]).as_object().unwrap().values().next().unwrap()["changes"].clone();
        let first = changes();
        assert_eq!(changes(), json!({}));
        first["nightly"].clone()
    };
    assert_eq!(apply("nightly: {schedule.present: [function: state.apply, when: '17:00', job_args: [web]]}"), "added");
    assert_eq!(apply("nightly: {schedule.present: [function: state.apply, hours: 2]}")["new"]["hours"], 2);
    assert_eq!(apply("nightly: schedule.disabled"), "disabled");
    assert_eq!(apply("nightly: schedule.enabled"), "enabled");
    assert_eq!(apply("nightly: schedule.absent"), "removed");
}

#[test]
fn startup_states_follow_a_start_event_with_grains() {
    let mut fleet = Fleet::start(&[]);
    fleet.master.write("states/boot.sls", "booted: test.succeed_without_changes");
    let mut events = Listener::new(&fleet, &["salt/minion/web1/start", "salt/job/*/ret/web1"]);
    fleet.add_minion("web1", "startup_states: sls\nsls_list: [boot]\ngrains: {rack: 7}\nstart_event_grains: [rack]");
    assert_eq!(serde_json::to_value(events.next().data).unwrap()["grains"], json!({"rack": 7}));
    let data = serde_json::to_value(events.next().data).unwrap();
    assert_eq!((&data["fun"], &data["retcode"]), (&json!("state.sls"), &json!(0)));
    assert!(data["return"].to_string().contains("booted"));
}

#[test]
fn the_mine_fills_and_empties_by_itself() {
    let fleet = with_minion("");
    let becomes = |wanted| {
        eventually("the mine", || {
            (fleet.returned(&["web1", "mine.get", "*", "test.ping"])["web1"] == wanted).then_some(())
        })
    };
    fleet.minions["web1"].write("etc/minion.d/mine.conf", "mine_functions: {test.ping: []}");
    becomes(json!({"web1": true}));
    fleet.minions["web1"].write("etc/minion.d/mine.conf", "");
    becomes(json!({}));
    fleet
        .master
        .write("pillar/mine.sls", "mine_functions: {test.ping: []}")
        .write("pillar/top.sls", "base: {'*': [mine]}");
    becomes(json!({"web1": true}));
}

#[test]
fn the_master_runs_runners_and_takes_up_a_new_schedule() {
    let fleet = Fleet::with_master(
        "schedule: {bad: {seconds: 1}, first: {function: event.send, args: [tick/one], seconds: 1}}",
    );
    Listener::new(&fleet, &["tick/one"]).next();
    logs(&fleet, "master", "'bad' does not run: it has no 'function'");
    let mut events = Listener::new(&fleet, &["tick/two"]);
    fleet
        .master
        .write("etc/master.d/more.conf", "schedule: {second: {function: event.send, args: [tick/two], days: 1}}");
    fleet.daemon("master").signal(Signal::SIGHUP);
    events.next();
}

#[test]
fn a_saved_schedule_that_was_cut_short_is_reported_and_stops_nothing_else() {
    let mut fleet = with_minion("schedule: {tick: {function: cmd.run, args: ['echo >>$ROOT/out/ticks'], seconds: 1}}");
    fleet.stop("web1", Signal::SIGTERM);
    fleet.minions["web1"].write("etc/minion.d/_schedule.conf", "schedule:\n  a: {function: test.ping, secon");
    fleet.launch("web1");
    logs(&fleet, "web1", "_schedule.conf:2");
    grows(&fleet.minions["web1"], "out/ticks", 2);
    fleet.minions["web1"].call(&["schedule.add", "b", "function=test.ping"]).failure().mentioning("_schedule.conf:2");
}

#[test]
fn a_scheduled_orchestration_that_fails_is_logged() {
    let fleet = Fleet::with_master("schedule: {roll: {function: state.orch, args: [absent], days: 1}}");
    logs(&fleet, "master", "'roll' ended with the status 1");
}
