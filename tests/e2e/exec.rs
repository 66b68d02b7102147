//! `brine exec` against a real master and minions.

use insta::assert_snapshot;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Fleet, Host, Running, eventually};

#[test]
fn every_matcher_picks_its_minions() {
    let mut fleet = Fleet::with_master("auto_accept: True\nnodegroups: {canaries: 'L@web2,db1'}");
    fleet.master.write("pillar/top.sls", "base: {'web*': [web]}").write("pillar/web.sls", "app: {tier: front}");
    for (id, role) in [("web1", "web"), ("web2", "web"), ("db1", "db")] {
        fleet.add_minion(id, &format!("grains: {{role: {role}, place: {{'a:b': {id}}}}}"));
    }
    fleet.wait_for(&["web1", "web2", "db1"]);
    let cases: [(&[&str], &[&str]); 11] = [
        (&["web*"], &["web1", "web2"]),
        (&["-L", "db1,web2"], &["db1", "web2"]),
        (&["-E", r"(db|web)1"], &["db1", "web1"]),
        (&["-G", "role:d*"], &["db1"]),
        (&["-G", "--delimiter=|", "place|a:b|web1"], &["web1"]),
        (&["-P", "role:w.b"], &["web1", "web2"]),
        (&["-I", "app:tier:front"], &["web1", "web2"]),
        (&["-J", "app:tier:fr.+"], &["web1", "web2"]),
        (&["-S", "127.0.0.0/8"], &["db1", "web1", "web2"]),
        (&["-N", "canaries"], &["db1", "web2"]),
        (&["-C", "G@role:web and not web1"], &["web2"]),
    ];
    for (target, expected) in cases {
        let returned = fleet.returned(&[target, &["test.ping"]].concat());
        assert_eq!(Vec::from_iter(returned.as_object().unwrap().keys()), expected, "{target:?}");
    }
    assert_eq!(fleet.returned(&["--subset=2", "*", "test.ping"]).as_object().unwrap().len(), 2);
    assert_eq!(fleet.exec(&["--preview-target", "web*"]).success().stdout, "- web1\n- web2\n");
}

#[test]
fn a_wrong_target_function_or_argument_is_named() {
    let fleet = Fleet::start(&["web1"]);
    let cases: [&[&str]; 8] = [
        &["db*", "test.ping"],
        &["-E", "web(", "test.ping"],
        &["-C", "web1 and", "test.ping"],
        &["-N", "nobody", "test.ping"],
        &["-L", "web1,typo", "--static", "test.ping"],
        &["web1", "test.pnig"],
        &["web1", "test.echo"],
        &["web1", "state.apply", "nothing"],
    ];
    let shown = cases.map(|words| format!("$ {}\n{}", words.join(" "), fleet.exec(words).failure()));
    assert_snapshot!(shown.join("\n"), @r"
    $ db* test.ping
    exit 2
    -- stderr --
    error: no minion matches 'db*', so nothing was run
      hint: only minions with accepted keys can be targeted; 'key -L' lists them

    $ -E web( test.ping
    exit 1
    -- stderr --
    error: invalid target 'web(': invalid regular expression 'web(': a '(' is never closed

    $ -C web1 and test.ping
    exit 1
    -- stderr --
    error: invalid target 'web1 and': it ends where a term should follow

    $ -N nobody test.ping
    exit 1
    -- stderr --
    error: invalid target 'nobody': there is no nodegroup 'nobody'

    $ -L web1,typo --static test.ping
    exit 1
    typo:
        Minion did not return: no key with this id is accepted
    web1:
        True
    -- stderr --
    error: of 2 minions, 1 did not return (typo)

    $ web1 test.pnig
    exit 1
    web1:
        there is no function 'test.pnig'
          hint: did you mean 'test.ping'?
    -- stderr --
    error: web1 failed

    $ web1 test.echo
    exit 1
    web1:
        test.echo: the argument 'text' is missing
    -- stderr --
    error: web1 failed

    $ web1 state.apply nothing
    exit 1
    web1:
        Data failed to compile:
    ----------
        there is no SLS 'nothing' in the environment 'base'
          hint: neither nothing.sls nor nothing/init.sls exists
    -- stderr --
    error: web1 failed
    ");
}

#[test]
fn a_failure_on_one_minion_fails_the_command() {
    let fleet = Fleet::start(&["web1", "web2"]);
    fleet.master.write(
        "states/site.sls",
        "
        check:
          test.configurable_test_state:
            - result: {{ grains['id'] == 'web1' }}
            - changes: False
            - comment: checked
        ",
    );
    assert_snapshot!(fleet.exec(&["--static", "--summary", "*", "state.apply", "site"]), @r"
    exit 1
    web1:
    ----------
              ID: check
        Function: test.configurable_test_state
          Result: True
         Comment: checked
         Started: [TIME]
        Duration: [DURATION]
         Changes:

    Summary for web1
    ------------
    Succeeded: 1
    Failed:    0
    ------------
    Total states run:     1
    Total run time: [DURATION]
    web2:
    ----------
              ID: check
        Function: test.configurable_test_state
          Result: False
         Comment: checked
         Started: [TIME]
        Duration: [DURATION]
         Changes:

    Summary for web2
    ------------
    Succeeded: 0
    Failed:    1
    ------------
    Total states run:     1
    Total run time: [DURATION]


    -------------------------------------------
    Summary
    -------------------------------------------
    # of minions targeted: 2
    # of minions returned: 2
    # of minions that did not return: 0
    # of minions with errors: 1
    -------------------------------------------
    -- stderr --
    error: of 2 minions, 1 failed (web2)
    ");
    for manner in ["--out=json", "--out=quiet", "--batch=1", "--hide-timeout"] {
        assert_eq!(fleet.exec(&[manner, "*", "state.apply", "site"]).code, 1, "{manner}");
    }
    assert_eq!(fleet.exec(&["*", "cmd.run", "exit 3"]).code, 1);
}

#[test]
fn several_functions_share_a_job() {
    let fleet = Fleet::start(&["web1"]);
    let returned = fleet.returned(&["web1", "test.ping,test.echo", ",", "a,b"]);
    assert_eq!(returned, json!({"web1": {"test.ping": true, "test.echo": "a,b"}}));
    fleet.exec(&["web1", "cmd.run,test.ping", "exit 1", ","]).failure();
}

#[test]
fn a_minion_that_is_away_is_reported_after_the_timeout() {
    let mut fleet = Fleet::start(&["web1", "web2"]);
    fleet.stop("web2", Signal::SIGTERM).success();
    let outcome = fleet.exec(&["-t", "1", "--static", "*", "test.ping"]).failure();
    assert!(outcome.stdout.starts_with("web1:\n    True\nweb2:\n    Minion did not return"), "{outcome}");
    assert_eq!(outcome.stderr, "error: of 2 minions, 1 did not return (web2)\n");
    let hidden = fleet.exec(&["-t", "1", "--static", "--hide-timeout", "--out=json", "*", "test.ping"]).failure();
    assert_eq!(hidden.json(), json!({"web1": true}));
}

#[test]
fn returns_are_shown_as_they_arrive_and_ctrl_c_only_detaches() {
    let fleet = Fleet::start(&["fast", "slow"]);
    let wait = "[ {{ grains.id }} = fast ] || until [ -e $ROOT/out/go ]; do sleep 0.05; done; echo done";
    let command = Running::start(&mut fleet.master.command("exec", &["*", "cmd.run", wait, "template=jinja"]));
    eventually("the first return", || (command.stdout() == "fast:\n    done\n").then_some(()));
    command.signal(Signal::SIGINT);
    let detached = command.finish();
    assert_snapshot!(detached, @r"
    exit 130
    fast:
        done
    -- stderr --

    Detached. Job [JID] carries on; to stop it:
      brine run jobs.stop [JID] kill=True
    To follow it again:
      brine run jobs.attach [JID]
    ");

    fleet.master.write("out/go", "");
    let jid = detached.stderr.split_whitespace().last().unwrap();
    fleet.master.run("run", &["jobs.attach", jid]).success().mentioning("slow:\n    done");
}

#[test]
fn an_asynchronous_job_is_found_by_its_id() {
    let fleet = Fleet::start(&["web1"]);
    let started = fleet.exec(&["--async", "web1", "test.echo", "later"]).success();
    let jid = started.stdout.trim().strip_prefix("Executed command with job ID: ").unwrap();
    let look_up = || fleet.master.run("run", &["--out=json", "jobs.lookup_jid", jid]).json();
    eventually("the return", || (look_up() == json!({"web1": "later"})).then_some(()));
}

#[test]
fn batches_run_in_turn_and_failhard_stops_them() {
    let fleet = Fleet::start(&["a", "b", "c"]);
    let alone = "mkdir $ROOT/out/busy && sleep 0.1 && rmdir $ROOT/out/busy";
    assert_eq!(fleet.returned(&["-b", "1", "*", "cmd.run", alone]).as_object().unwrap().len(), 3);
    fleet.exec(&["-b", "1", "--failhard", "*", "cmd.run", "echo ran >>$ROOT/out/log; false"]).failure();
    assert_eq!(fleet.master.read("out/log"), "ran\n");
}

#[test]
fn without_a_master_the_message_says_what_to_check() {
    let mut fleet = Fleet::start(&[]);
    let taken = Host::new();
    taken.write(
        "etc/master",
        &format!("root_dir: $ROOT\nsock_dir: run\ninterface: 127.0.0.1\nret_port: {}", fleet.port),
    );
    let port = fleet.port.to_string();
    assert_snapshot!(taken.run("master", &[]).to_string().replace(&port, "[PORT]"), @r"
    exit 1
    -- stderr --
    error: cannot listen on 127.0.0.1:[PORT]: Address already in use (os error 98)
      hint: another program, perhaps Salt's master, has the port; stop it or change ret_port
    ");

    fleet.stop("master", Signal::SIGTERM).success();
    assert_snapshot!(fleet.exec(&["*", "test.ping"]), @r"
    exit 1
    -- stderr --
    error: cannot reach the master at [ROOT]/run/master_bus.ipc: No such file or directory (os error 2)
      hint: check that the master is running, and that this command reads the same configuration (-c)
    ");
    taken.write("etc/minion", &format!("root_dir: $ROOT\nid: web1\nmaster: 127.0.0.1\nmaster_port: {port}"));
    assert_snapshot!(taken.call(&["-t", "1", "state.apply"]).to_string().replace(&port, "[PORT]"), @r"
    exit 1
    -- stderr --
    error: cannot reach the master at 127.0.0.1:[PORT]: Connection refused (os error 111)
      hint: check that it is running, that 'master' and 'master_port' are right, and that no firewall is between
    ");
}
