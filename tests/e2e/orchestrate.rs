//! `run state.orchestrate`, its steps, and results that pass between hosts.

use std::path::{Path, PathBuf};

use brine_client::{Args, Client, Update};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::registered::{assert_says, by_id};
use crate::state_runs::digest;
use crate::support::{Fleet, Gate, Listener, eventually};

/// The steps of an orchestration, and its exit status.
#[track_caller]
fn orchestrate(fleet: &Fleet, words: &[&str]) -> (Value, i32) {
    let run = fleet.master.run("run", &[&["--out=json", "state.orchestrate"], words].concat());
    let returned = run.json();
    assert_eq!((&returned["outputter"], &returned["retcode"]), (&json!("highstate"), &json!(run.code)), "{run}");
    (only(&returned["data"]).clone(), run.code)
}

#[track_caller]
fn only(by_host: &Value) -> &Value {
    by_host.as_object().and_then(|hosts| hosts.values().next()).unwrap_or_else(|| panic!("{by_host}"))
}

fn start(fleet: &Fleet, words: &[&str]) -> String {
    let said = fleet.master.run("run", &[&["--async"], words].concat()).success().stdout;
    said.split_whitespace().last().unwrap().to_owned()
}

fn stored_return(fleet: &Fleet, jid: &str) -> Value {
    let look = || fleet.runner(&["jobs.lookup_jid", jid]).as_object()?.values().next().cloned();
    eventually("the stored return", look)
}

pub fn files_with(folder: &Path, text: &str) -> Vec<PathBuf> {
    let holds = |path: &Path| std::fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text));
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_file() && holds(&path) { vec![path] } else { files_with(&path, text) }).collect()
}

/// The example trees, with each minion's `out` as its host.
fn example_fleet(ids: &[&str]) -> Fleet {
    let trees = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let mut fleet = Fleet::with_master("auto_accept: True\nlog_level: debug");
    for tree in ["states", "pillar"] {
        std::fs::remove_dir(fleet.master.path(tree)).unwrap();
        std::os::unix::fs::symlink(trees.join(tree), fleet.master.path(tree)).unwrap();
    }
    for id in ids {
        fleet.add_minion(id, "grains: {demo_root: $ROOT/out}\nlog_level: debug\nstate_events: True");
    }
    fleet.wait_for(ids);
    fleet
}

#[test]
fn steps_run_in_order_with_salts_shapes_and_a_dry_run_changes_nothing() {
    let fleet = Fleet::start(&["a", "b"]);
    fleet.master.write(
        "states/mark.sls",
        "mark: {file.managed: [name: '$ROOT/out/{{ grains.id }}', contents: {{ pillar.word }}]}",
    );
    let steps = "
        {% set up = salt.saltutil.runner('manage.up') %}
        apply:
          salt.state: [tgt: {{ up | json }}, tgt_type: list, sls: [mark], pillar: {word: {{ pillar.word }} }, require: [ask]]
        ask: {salt.function: [name: test.arg, tgt: '*', arg: ['1', n=2], kwarg: {m: 3}, batch: 50%]}
        runner: {salt.runner: [name: test.arg, arg: [1], x: {{ salt['salt.cmd']('test.echo', 'y') }}]}
        keys: {salt.wheel: [name: key.list, match: accepted]}
        both: {salt.parallel_runners: [runners: {manage.up: , two: [name: salt.execute, kwarg: {tgt: a, fun: test.ping}]}]}
        $ROOT/out/master: {file.managed: [contents: here]}
    ";
    fleet.master.write("states/o.sls", steps);
    let (dry, code) = orchestrate(&fleet, &["o", "pillar={word: hi}", "test=True"]);
    assert!(digest(&dry).starts_with("ask:null apply:null+ runner:null keys:null both:null") && code == 0, "{dry}");
    assert_eq!(fleet.master.path("out").read_dir().unwrap().count(), 0);

    let (steps, code) = orchestrate(&fleet, &["o", "pillar={word: hi}"]);
    assert_eq!(code, 0, "{steps}");
    let changes = |id| &by_id(&steps, id)["changes"];
    assert_eq!(changes("ask")["ret"]["b"]["args"], json!(["1"]));
    assert_eq!([&changes("ask")["ret"]["a"]["kwargs"]["n"], &changes("ask")["ret"]["a"]["kwargs"]["m"]], [2, 3]);
    assert_eq!(
        (&changes("apply")["out"], digest(&changes("apply")["ret"]["b"])),
        (&json!("highstate"), "mark:true+".into())
    );
    assert_eq!(changes("runner"), &json!({"return": {"args": [1], "kwargs": {"x": "y"}}}));
    assert_eq!(changes("keys"), &json!({"return": {"minions": ["a", "b"]}}));
    assert_eq!(changes("both"), &json!({"ret": {"manage.up": ["a", "b"], "two": {"a": true}}}));
    assert_eq!([fleet.master.read("out/a"), fleet.master.read("out/master")], ["hi\n", "here\n"]);
    let job = fleet.runner(&["jobs.list_job", by_id(&steps, "apply")["__jid__"].as_str().unwrap()]);
    assert_eq!(job["Function"], "state.sls");

    let shown = fleet.master.run("run", &["state.orch", "o", "pillar={word: again}"]).success();
    shown.mentioning("\n              Summary for b").mentioning("Function: salt.state").mentioning("+again");
    assert!(only(&fleet.runner(&["state.orchestrate_show_sls", "o", "pillar={word: x}"]))["keys"]["salt"].is_array());
    let single =
        fleet.runner(&["state.orchestrate_single", "salt.state", "one", "tgt=a", "sls=mark", "pillar={word: z}"]);
    assert_eq!((digest(only(&single)), fleet.master.read("out/a")), ("one:true+".into(), "z\n".into()));
    let high = fleet.runner(&["state.orchestrate_high", r#"{"test.ping": {"salt.function": [{"tgt": "b"}]}}"#]);
    assert_eq!(digest(only(&high)), "test.ping:true+");
}

#[test]
fn a_failed_or_silent_target_fails_its_step_unless_the_step_allows_it() {
    let mut fleet = Fleet::start(&["a", "b", "gone"]);
    fleet.stop("gone", Signal::SIGTERM);
    fleet.master.write("states/bad.sls", "x: {{ 'test.fail_without_changes' if grains.id == 'b' else 'test.nop' }}");
    let steps = "
        fails: {salt.state: [tgt: '[ab]', sls: bad]}
        held: {salt.function: [name: test.ping, tgt: a, require: [fails]]}
        allowed: {salt.state: [tgt: '[ab]', sls: bad, allow_fail: 1]}
        excused: {salt.state: [tgt: '[ab]', sls: bad, fail_minions: 'c, b']}
        unwritten: {salt.state: [tgt: a, sls: nothing]}
        silent: {salt.function: [name: test.ping, tgt: gone, timeout: 0.1]}
        optional: {salt.function: [name: test.ping, tgt: [a, keyless], tgt_type: list, expect_minions: False]}
        keyless: {salt.function: [name: test.ping, tgt: [a, keyless], tgt_type: list]}
        nobody: {salt.state: [tgt: z*, sls: bad]}
        status: {salt.function: [name: cmd.run, tgt: a, arg: [exit 3]]}
        judged: {salt.function: [name: test.echo, tgt: a, arg: [''], fail_function: test.echo]}
        runner: {salt.runner: [name: no.such]}
        ssh: {salt.function: [name: test.ping, tgt: a, ssh: True]}
    ";
    fleet.master.write("states/o.sls", steps);
    let (steps, code) = orchestrate(&fleet, &["o"]);
    let expected = "fails:false+ held:false allowed:true+ excused:true+ unwritten:false+ silent:false+ optional:true+ \
                    keyless:false+ nobody:false status:false+ judged:false+ runner:false+ ssh:false";
    assert_eq!((digest(&steps).as_str(), code), (expected, 1), "{steps:#}");
    assert_says(by_id(&steps, "fails"), &["Run failed on minions: b", "failed in: x"]);
    assert_says(by_id(&steps, "silent"), &["gone did not return"]);
    assert_says(by_id(&steps, "ssh"), &["'ssh'", "o.sls:13"]);

    fleet.master.write("states/o.sls", "a: test.nop\nb: {{ nothing.here }}");
    fleet.master.run("run", &["state.orch", "o"]).failure().mentioning("o.sls:2");
    fleet.master.write("states/o.sls", "again: {salt.runner: [name: state.orch, mods: o, parallel: True]}");
    fleet.master.run("run", &["state.orch", "o"]).failure().mentioning("runs itself");
    fleet.minions["a"]
        .call(&["state.single", "salt.function", "test.ping", "tgt=a"])
        .failure()
        .mentioning("only in an");
}

#[test]
fn results_pass_between_hosts_as_data() {
    let fleet = Fleet::start(&["a", "b"]);
    std::fs::write(fleet.master.path("out/odd"), "key=__result__(first:a)").unwrap();
    fleet.master.write("states/make.sls", "port: {cmd.run: [name: echo 80]}");
    fleet.master.write("states/take.sls", "$ROOT/out/taken: {file.managed: [contents: {{ pillar.text | json }}]}");
    let steps = "
        echo: {salt.function: [name: test.arg, tgt: __result__(up:1), arg: [__result__(first:*), n=__result__(made:a:port:stdout)]]}
        first: {salt.function: [name: file.read, tgt: a, arg: [$ROOT/out/odd], register: first]}
        made: {salt.state: [tgt: a, sls: make, register: made]}
        up: {salt.runner: [name: manage.up, register: up]}
        take: {salt.state: [tgt: b, sls: take, pillar: {text: __result__(first:a)}]}
        wrong: {salt.function: [name: test.echo, tgt: a, arg: [__result__(made:b:port)]]}
    ";
    fleet.master.write("states/o.sls", steps);
    let (steps, _) = orchestrate(&fleet, &["o"]);
    let echoed = &by_id(&steps, "echo")["changes"]["ret"]["b"];
    assert_eq!(
        (&echoed["args"], &echoed["kwargs"]["n"]),
        (&json!(["key=__result__(first:a)"]), &json!("80")),
        "{steps}"
    );
    assert_eq!(fleet.master.read("out/taken"), "key=__result__(first:a)\n");
    assert_says(by_id(&steps, "wrong"), &["'made' has no 'b'; it has: a"]);
}

#[test]
fn a_wait_sees_the_events_of_earlier_steps_once() {
    let fleet = Fleet::start(&["a", "b"]);
    let steps = "
        fire: {salt.function: [name: event.send, tgt: '*', arg: [app/ready, {port: 80}]]}
        first: {salt.wait_for_event: [name: app/*, id_list: [a, b], timeout: 60, register: ready]}
        port: {salt.runner: [name: test.arg, arg: [__result__(ready:b:data:port)]]}
        second: {salt.wait_for_event: [name: app/*, id_list: [a], timeout: 0.1]}
    ";
    fleet.master.write("states/o.sls", steps);
    let (steps, _) = orchestrate(&fleet, &["o"]);
    assert_eq!(digest(&steps), "fire:true+ first:true+ port:true+ second:false", "{steps}");
    assert_eq!(by_id(&steps, "port")["changes"]["return"]["args"], json!([80]));
}

#[test]
fn orchestrations_run_side_by_side_and_are_found_in_the_job_store() {
    let (mut fleet, gate) = (Fleet::start(&["a"]), Gate::new());
    let step = json!({"salt.function": [{"name": "cmd.run", "tgt": "a", "arg": [gate.command()]}]});
    fleet.master.write("states/slow.sls", &format!("held: {step}\nafter: test.nop"));
    fleet.master.write("states/quick.sls", "ping: {salt.function: [name: test.ping, tgt: a]}");
    fleet.master.write("states/endless.sls", "wait: {salt.wait_for_event: [name: never, id_list: [a]]}");
    let (slow, endless) = (start(&fleet, &["state.orch", "slow"]), start(&fleet, &["state.orch", "endless"]));
    gate.entered();
    assert_eq!(fleet.runner(&["jobs.lookup_jid", &slow]), json!({}));
    assert_eq!(fleet.runner(&["jobs.active"])[&slow]["Function"], "runner.state.orch");

    let mut seen = Vec::new();
    let watched = async {
        let started = Client::new(fleet.master.path("run")).start("state.orch", Args::positional(["quick"])).await?;
        let master = started.master().clone();
        let watch = |update| {
            if let Update::Progress { minion, key, .. } = update {
                seen.push((minion == master, key.contains("_|-ping_|-")));
            }
        };
        started.finish(watch).await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    assert_eq!(runtime.block_on(watched).unwrap().retcode, 0);
    assert_eq!(seen, [(false, true), (true, true)]);

    fleet.runner(&["state.soft_kill", &slow]);
    gate.open();
    let stored = stored_return(&fleet, &slow);
    assert_eq!((&stored["success"], digest(only(&stored["return"]["data"]))), (&json!(true), "held:true+".into()));
    assert_eq!(stored_return(&fleet, &start(&fleet, &["manage.up"]))["return"], json!(["a"]));
    assert_eq!(fleet.runner(&["jobs.list_jobs", "search_function=runner.*"]).as_object().unwrap().len(), 4);

    fleet.stop("master", Signal::SIGKILL);
    fleet.launch("master");
    assert_eq!(only(&fleet.runner(&["jobs.list_job", &endless])["Outcomes"]), "interrupted");
}

#[test]
fn the_example_join_token_reaches_the_workers_and_nothing_else() {
    let fleet = example_fleet(&["db1", "web1", "web2"]);
    fleet.minions["web1"].write("out/etc/cluster/token", "former-token\n");
    let mut listener = Listener::new(&fleet, &["*"]);
    let run = fleet.master.run("run", &["state.orchestrate", "cluster"]).success();
    assert!(!run.stdout.contains("cmd_|-token"), "{run}");
    let token = fleet.minions["db1"].read("out/etc/cluster/issued");
    assert_eq!(token.len(), 32);
    for worker in ["web1", "web2"] {
        assert_eq!(fleet.minions[worker].read("out/etc/cluster/token").trim(), token);
    }
    let mut shown = format!("{run}{}", fleet.daemon("master").stderr());
    loop {
        let event = listener.next();
        shown += &format!("{event:?}");
        if event.tag.starts_with("salt/run/") && event.tag.ends_with("/ret") {
            break;
        }
    }
    for jid in fleet.runner(&["jobs.list_jobs"]).as_object().unwrap().keys() {
        shown += &fleet.runner(&["jobs.list_job", jid]).to_string();
    }
    for (id, minion) in &fleet.minions {
        shown += &fleet.daemon(id).stderr();
        eventually("the journal to empty", || (files_with(minion.root(), &token).len() == 1).then_some(()));
    }
    assert!(!shown.contains(&token) && !shown.contains("former-token") && shown.contains("+**********"), "{shown}");
    assert_eq!(files_with(fleet.master.root(), &token), [] as [PathBuf; 0]);
}

#[test]
fn a_secret_is_hidden_in_functions_and_runners_and_no_mask_is_ever_run() {
    let (mut fleet, gate) = (Fleet::start(&["a", "b"]), Gate::new());
    let source = fleet.minions["a"].path("out/source");
    std::fs::write(&source, "hush-hush").unwrap();
    let command = json!(format!("{}; echo __result__(token:a) | tee -a $ROOT/out/used", gate.command()));
    let steps = format!(
        "
        make: {{salt.function: [name: file.read, tgt: a, arg: [{}], register: {{name: token, secret: True}}]}}
        runner: {{salt.runner: [name: test.arg, arg: [__result__(token:a)]]}}
        wheel: {{salt.wheel: [name: key.finger, arg: [__result__(token:a)]]}}
        use: {{salt.function: [name: cmd.run, tgt: '*', batch: 1, arg: [{command}]]}}
        ",
        source.display()
    );
    fleet.master.write("states/o.sls", &steps);
    start(&fleet, &["state.orch", "o"]);
    gate.entered();
    let (active, running) = (fleet.runner(&["jobs.active"]), fleet.returned(&["a", "saltutil.running"]));
    assert!(!format!("{active}{running}").contains("hush") && running.to_string().contains("*****"), "{running}");
    let jid = running["a"][0]["jid"].as_str().unwrap();

    fleet.stop("master", Signal::SIGKILL);
    fleet.launch("master");
    gate.open();
    let ended = json!({"a": "returned", "b": "expired"});
    eventually("the job to end", || (fleet.runner(&["jobs.list_job", jid])["Outcomes"] == ended).then_some(()));
    assert_eq!(fleet.master.read("out/used"), "hush-hush\n");
    assert_eq!(files_with(fleet.master.root(), "hush"), [fleet.master.path("out/used")]);
}

#[test]
fn the_example_rolling_restart_stops_when_its_budget_is_spent() {
    let fleet = example_fleet(&["web1", "web2", "web3"]);
    let restarted = || fleet.minions.values().map(|host| host.path("out/run/app/started").exists()).collect::<Vec<_>>();
    fleet.minions["web2"].write("out/run/app/broken", "");
    let (steps, code) = orchestrate(&fleet, &["rolling"]);
    assert_eq!((digest(&steps).as_str(), code, restarted()), ("restart:false+", 1, vec![true, true, false]), "{steps}");
    assert_says(by_id(&steps, "restart"), &["web2 failed in: healthy", "web3 did not return"]);
    let (steps, code) = orchestrate(&fleet, &["rolling", "pillar={budget: 1}"]);
    assert_eq!((digest(&steps).as_str(), code, restarted()), ("restart:true+ announce:true+", 0, vec![true; 3]));
}

#[test]
fn the_example_instances_each_report_their_own_result() {
    let fleet = example_fleet(&["web1"]);
    let restarts = |pillar: &str| {
        let run = fleet.returned(&["web1", "state.apply", "instances", pillar]);
        let ran = run["web1"].as_object().unwrap().values().filter(|state| state["changes"]["retcode"] == 0);
        let mut ids: Vec<String> =
            ran.filter(|state| state["__parallel__"] == true).map(|state| state["__id__"].to_string()).collect();
        ids.sort();
        ids.join(" ").replace('"', "")
    };
    assert_eq!(restarts("pillar={}"), "cache-pages cache-queue cache-sessions");
    assert_eq!(restarts("pillar={instances: {queue: {port: 1}}}"), "cache-queue");
    assert_eq!(fleet.minions["web1"].read("out/etc/cache/queue.running"), "port 1\n");
    fleet.master.run("check", &[]).success();
}

#[test]
fn a_host_without_a_master_is_its_own_target() {
    let host = crate::support::Host::new();
    host.write("states/o.sls", "step: {salt.state: [tgt: '*', sls: mark]}")
        .write("states/mark.sls", "touch $ROOT/out/x: cmd.run");
    assert_eq!(digest(&host.returned(&["state.orchestrate", "o", "test=True"])), "step:null+");
    assert!(!host.path("out/x").exists());
    assert_eq!(digest(&host.returned(&["state.orchestrate", "o"])), "step:true+");
    assert!(host.path("out/x").exists());
}

#[test]
fn a_secret_stays_out_of_targets_publications_and_the_events_of_runners() {
    let mut fleet = Fleet::with_master("auto_accept: True\naudit_log: $ROOT/audit\npeer: {a: [test.echo]}");
    fleet.add_minion("a", "");
    fleet.wait_for(&["a"]);
    fleet.master.write("out/source", "hush-hush").write(
        "states/o.sls",
        "
        make: {cmd.run: [name: cat $ROOT/out/source, register: {name: t, secret: True}]}
        event: {salt.runner: [name: event.send, tag: x/__result__(t:stdout), data: {t: __result__(t:stdout)}]}
        target: {salt.function: [name: test.ping, tgt: a or __result__(t:stdout), tgt_type: compound]}
        peer: {salt.function: [name: publish.publish, tgt: a, arg: [a, test.echo, __result__(t:stdout)]]}
        ",
    );
    let steps = orchestrate(&fleet, &["o"]).0;
    assert_eq!(digest(&steps), "make:true+ event:true+ target:true+ peer:false+");
    assert_says(by_id(&steps, "peer"), &["cannot be published"]);
    assert_eq!(files_with(fleet.master.root(), "hush"), [fleet.master.path("out/source")]);
}

#[test]
fn what_is_made_of_a_secret_passes_through_a_secret_step_and_a_mask_passes_nowhere() {
    let fleet = Fleet::start(&["a"]);
    fleet.master.write("out/source", "hush-hush");
    fleet.master.write("states/join.sls", "line: {cmd.run: [name: echo join {{ pillar.t }}]}");
    fleet.master.write("states/own.sls", "line: {cmd.run: [name: echo mine, register: {name: x, secret: True}]}");
    fleet.master.write(
        "states/o.sls",
        "
        make: {cmd.run: [name: cat $ROOT/out/source, register: {name: t, secret: True}]}
        closed: {salt.state: [tgt: a, sls: join, pillar: {t: __result__(t:stdout)}, register: {name: c, secret: True}]}
        open: {salt.state: [tgt: a, sls: join, pillar: {t: __result__(t:stdout)}, register: o]}
        own: {salt.state: [tgt: a, sls: own, register: m]}
        true_value: {file.managed: [name: $ROOT/out/used, contents: __result__(c:a:line:stdout)]}
        masked: {file.managed: [name: $ROOT/out/used, contents: __result__(o:a:line:stdout)]}
        masked_there: {file.managed: [name: $ROOT/out/used, contents: __result__(m:a:line:stdout)]}
        ",
    );
    let steps = orchestrate(&fleet, &["o"]).0;
    assert!(digest(&steps).ends_with("true_value:true+ masked:false masked_there:false"), "{steps}");
    assert_says(by_id(&steps, "masked"), &["holds a mask"]);
    assert_eq!(fleet.master.read("out/used"), "join hush-hush\n");
    assert!(!steps.to_string().contains("hush") && files_with(fleet.master.root(), "hush").len() == 2, "{steps}");
}

#[test]
fn the_runners_that_trees_call_between_their_steps_are_there() {
    let fleet = Fleet::start(&[]);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", server.local_addr().unwrap());
    std::thread::spawn(move || {
        use std::io::{BufRead, BufReader, Write};
        let (mut stream, _) = server.accept().unwrap();
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nseen").unwrap();
    });
    let steps = format!(
        "
        sync: {{salt.runner: [name: saltutil.sync_all]}}
        clear: {{salt.runner: [name: cache.clear_pillar, tgt: '*']}}
        nap: {{salt.runner: [name: test.sleep, s_time: 0, saltenv: base]}}
        tell: {{salt.runner: [name: http.query, url: '{url}']}}
        "
    );
    fleet.master.write("states/o.sls", &steps);
    let (steps, code) = orchestrate(&fleet, &["o"]);
    assert_eq!((code, &by_id(&steps, "tell")["changes"]["return"]["body"]), (0, &json!("seen")), "{steps}");
}
