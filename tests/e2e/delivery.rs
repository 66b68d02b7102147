//! Every target of a job is accounted for, whatever happens to the daemons.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::{Fleet, Gate, Listener, Running, eventually};

#[track_caller]
fn ends_as(fleet: &Fleet, jid: &str, minion: &str) -> String {
    eventually("the job to end", || {
        let outcome = fleet.runner(&["jobs.list_job", jid])["Outcomes"][minion].as_str().unwrap().to_owned();
        Some(outcome).filter(|outcome| outcome != "open")
    })
}

#[test]
fn a_return_outlives_a_crash_of_both_daemons() {
    let (mut fleet, gate) = (Fleet::start(&["web1"]), Gate::new());
    let jid = fleet.submit(&["web1", "cmd.run", &gate.command()]);
    gate.entered();
    fleet.stop("master", Signal::SIGKILL);
    fleet.stop("web1", Signal::SIGKILL);
    gate.open();
    gate.left();
    fleet.launch("master");
    fleet.launch("web1");
    fleet.master.run("run", &["-t", "60", "jobs.attach", &jid]).success().mentioning("through");
    assert_eq!(fleet.runner(&["jobs.lookup_jid", &jid]), json!({"web1": "through"}));
    assert_eq!(gate.runs().len(), 1);
    let journal = fleet.minions["web1"].path("var/lib/brine/minion/jobs");
    eventually("the journal to empty", || journal.read_dir().unwrap().next().is_none().then_some(()));
}

#[test]
fn a_job_and_a_call_both_return_across_a_restart_of_the_minion() {
    let (mut fleet, remote, local) = (Fleet::start(&["web1"]), Gate::new(), Gate::new());
    let job = Running::start(&mut fleet.master.command("exec", &["-t", "60", "web1", "cmd.run", &remote.command()]));
    let call = Running::start(&mut fleet.minions["web1"].command("call", &["cmd.run", &local.command()]));
    remote.entered();
    local.entered();
    fleet.stop("web1", Signal::SIGTERM).success();
    fleet.launch("web1");
    assert_eq!(fleet.returned(&["web1", "saltutil.is_running", "cmd.*"])["web1"].as_array().unwrap().len(), 2);
    remote.open();
    local.open();
    job.finish().success().mentioning("through");
    call.finish().success().mentioning("through");
}

#[test]
fn a_job_whose_worker_dies_is_interrupted() {
    let (fleet, gate) = (Fleet::start(&["web1"]), Gate::new());
    let jid = fleet.submit(&["web1", "cmd.run", &gate.command()]);
    gate.entered();
    let worker =
        eventually("the job to be active", || fleet.runner(&["jobs.active"])[&jid]["Running"][0]["web1"].as_i64());
    kill(Pid::from_raw(worker as i32), Signal::SIGKILL).unwrap();
    fleet.master.run("run", &["jobs.attach", &jid]).failure().mentioning("interrupted");
    assert_eq!(fleet.runner(&["jobs.exit_success", &jid]), json!({"web1": false}));
}

#[test]
fn killing_a_job_ends_all_that_it_started() {
    let (fleet, gate) = (Fleet::start(&["web1"]), Gate::new());
    let jid = fleet.submit(&["web1", "cmd.run", &format!("setsid {} & wait", gate.command())]);
    gate.entered();
    assert_eq!(fleet.returned(&["web1", "saltutil.find_job", &jid])["web1"]["fun"], "cmd.run");
    fleet.exec(&["-t", "60", "web1", "saltutil.kill_job", &jid]).success().mentioning("Signal 9 sent");
    gate.left();
    assert_eq!(ends_as(&fleet, &jid, "web1"), "killed");
    assert_eq!(fleet.returned(&["web1", "saltutil.kill_job", &jid]), json!({"web1": ""}));
}

#[test]
fn interrupting_a_call_ends_its_worker() {
    let (fleet, gate) = (Fleet::start(&["web1"]), Gate::new());
    let call = Running::start(&mut fleet.minions["web1"].command("call", &["cmd.run", &gate.command()]));
    gate.entered();
    call.signal(Signal::SIGTERM);
    gate.left();
}

#[test]
fn a_job_for_an_absent_minion_expires_unless_it_is_held() {
    let mut fleet = Fleet::start(&["web1"]);
    fleet.stop("web1", Signal::SIGTERM);
    eventually("the master to notice", || (fleet.runner(&["manage.not_present"]) == json!(["web1"])).then_some(()));
    let (expiring, held) = (Gate::new(), Gate::new());
    expiring.open();
    held.open();
    let outcome = fleet.exec(&["-t", "1", "web1", "cmd.run", &expiring.command()]).failure();
    outcome.mentioning("did not run").mentioning("out of contact for");
    fleet.exec(&["-t", "0", "--ttl", "2h", "web1", "cmd.run", &held.command()]).failure().mentioning("is held for it");
    fleet.stop("master", Signal::SIGKILL);
    fleet.launch("master");
    fleet.launch("web1");
    held.entered();
    fleet.wait_for(&["web1"]);
    assert_eq!(expiring.runs().len(), 0);
}

#[test]
fn a_batch_stops_at_its_failure_budget() {
    let fleet = Fleet::start(&["a", "b", "c"]);
    let mut events = Listener::new(&fleet, &["salt/batch/*/complete"]);
    let jid = fleet.submit(&["-b", "1", "--max-failures", "1", "*", "cmd.run", "false"]);
    assert_eq!(events.next().data.get("state").unwrap().get("failed"), Some(&2.into()));
    let job = fleet.runner(&["jobs.list_job", &jid]);
    assert_eq!(job["Outcomes"], json!({"a": "returned", "b": "returned", "c": "expired"}));
}

#[test]
fn a_batch_carries_on_after_a_crash_of_the_master() {
    let (mut fleet, gate) = (Fleet::start(&["a", "b"]), Gate::new());
    let jid = fleet.submit(&["-b", "1", "*", "cmd.run", &gate.command()]);
    gate.entered();
    fleet.stop("master", Signal::SIGKILL);
    fleet.launch("master");
    assert_eq!(gate.runs().len(), 1);
    gate.open();
    assert_eq!([ends_as(&fleet, &jid, "a"), ends_as(&fleet, &jid, "b")], ["returned", "returned"]);
    assert_eq!(gate.runs().len(), 2);
}

#[test]
fn a_large_return_arrives_whole_and_one_past_the_limit_fails_alone() {
    let mut fleet = Fleet::with_master("auto_accept: True\nmax_return_size: 3000000");
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);
    let mut events = Listener::new(&fleet, &["salt/job/*/ret/web1"]);
    let filler = |bytes: usize| format!("head -c {bytes} /dev/zero | tr '\\0' x");
    assert!(fleet.returned(&["web1", "cmd.run", &filler(2_000_000)])["web1"] == "x".repeat(2_000_000));
    assert_eq!(events.next().data.get("return"), Some(&"VALUE_TRIMMED".into()));
    fleet.exec(&["-t", "60", "web1", "cmd.run", &filler(4_000_000)]).failure().mentioning("max_return_size");
    assert_eq!(fleet.returned(&["web1", "test.echo", "still here"]), json!({"web1": "still here"}));
}

#[test]
fn jobs_can_be_searched_and_moved_to_another_master() {
    let (from, to) = (Fleet::start(&["web1"]), Fleet::start(&[]));
    let jid = from.submit(&["web*", "test.echo", "kept"]);
    ends_as(&from, &jid, "web1");
    let archive = from.master.path("out/jobs").display().to_string();
    from.runner(&["jobs.export", &archive]);
    from.master.run("run", &["jobs.export", &archive]).failure().mentioning("cannot create");
    to.runner(&["jobs.import", &archive]);
    assert_eq!(to.runner(&["jobs.lookup_jid", &jid]), json!({"web1": "kept"}));
    assert_eq!(to.runner(&["jobs.last_run", "function=test.e*"])[&jid]["Result"]["web1"]["return"], "kept");
    assert_eq!(to.runner(&["jobs.list_jobs_filter", "1"])[0]["JID"], jid);
    assert_eq!(
        to.runner(&["jobs.list_jobs", "search_target=web[*]", "start_time=2015, Mar 16 19:00"])[&jid]["Arguments"],
        json!(["kept"])
    );
    assert_eq!(to.runner(&["jobs.list_jobs", "end_time=2015-03-16T19:00"]), json!({}));
}

#[test]
fn a_batch_and_a_held_job_can_be_stopped_for_good() {
    let (mut fleet, gate, held) = (Fleet::start(&["a", "b"]), Gate::new(), Gate::new());
    let jid = fleet.submit(&["-b", "1", "*", "cmd.run", &gate.command()]);
    gate.entered();
    assert_eq!(fleet.runner(&["batch.status", &jid])["pending"], 1);
    assert_eq!(fleet.runner(&["batch.stop", &jid, "kill=True"]), true);
    assert_eq!([ends_as(&fleet, &jid, "a"), ends_as(&fleet, &jid, "b")], ["killed", "expired"]);
    assert_eq!(fleet.runner(&["batch.stop", &jid]), false);
    assert_eq!(fleet.runner(&["batch.list_active"]), json!([]));

    fleet.stop("a", Signal::SIGTERM);
    let jid = fleet.submit(&["--ttl", "1h", "a", "cmd.run", &held.command()]);
    let restart = |fleet: &mut Fleet| {
        fleet.stop("master", Signal::SIGKILL);
        fleet.launch("master");
    };
    restart(&mut fleet);
    fleet.runner(&["jobs.stop", &jid]);
    restart(&mut fleet);
    fleet.launch("a");
    assert_eq!(ends_as(&fleet, &jid, "a"), "expired");
    assert_eq!((gate.runs().len(), held.runs().len()), (1, 0));
}
