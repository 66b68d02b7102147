//! `brine api`, the wheel, and the master's metrics.

mod connections;
mod http;
mod rights;

use std::io::{Read, Write};
use std::net::TcpStream;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use self::http::{Answer, request};
use crate::support::{Fleet, Host, PATIENCE, Running, eventually, free_port};

/// Each password is `secret`, as openssl and crypt(3) hash it.
const PASSWORDS: &str = "\
admin:$6$rocksalt$A1loXNNkwf46Ha6/VgDcDCBmOft6LhWtDVv3aH/n//HFR9i9pbwT//9nP/VjC5X4Mg/f8PxseibpjxrShsepr1
ann:$apr1$seasalt$K0NSkNFGBKZ0T2htk/WxG/
bob:$2y$04$abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW
cat:$apr1$seasalt$K0NSkNFGBKZ0T2htk/WxG/
dan:$apr1$seasalt$K0NSkNFGBKZ0T2htk/WxG/
nobody:$apr1$seasalt$K0NSkNFGBKZ0T2htk/WxG/
plain:secret
";
const CHANGED: &str = "admin:$5$finesalt$IyxNneQl8tq.kNjyZls0S5kN4kUcQQPwbmx0i/xBFa7";

const CONFIG: &str = "
netapi_enable_clients: [local, local_async, local_batch, local_subset, runner, runner_async, wheel]
external_auth:
  file:
    ^filename: $ROOT/passwords
    admin: ['.*', '@runner', '@wheel']
    ann: [{'web*': [test.ping, {cmd.run: {args: ['touch \\S+']}}]}, {'@wheel': [key.list_all]}]
    bob: ['@events', '@jobs']
    cat: ['@jobs']
    dan: [test.ping]
    plain: ['.*']
";

pub struct Site {
    api: Running,
    pub fleet: Fleet,
    port: u16,
}

impl Site {
    /// `options` go into the `rest_cherrypy` block.
    pub fn start(minions: &[&str], options: &str, config: &str) -> Site {
        let port = free_port();
        let block = format!("rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True, {options}}}");
        let mut fleet = Fleet::with_master(&format!("auto_accept: {}{CONFIG}{block}\n{config}", !minions.is_empty()));
        fleet.master.write("passwords", PASSWORDS).write("web/index.html", "<p>app").write("web/static/a b.js", "1;");
        minions.iter().for_each(|id| fleet.add_minion(id, ""));
        let mut api = Running::start(&mut fleet.master.command("api", &[]));
        eventually("the API to listen", || {
            assert!(!api.has_ended(), "the API ended: {}", api.stderr());
            TcpStream::connect(("127.0.0.1", port)).ok()
        });
        fleet.wait_for(minions);
        Site { api, fleet, port }
    }

    pub fn try_login(&self, user: &str, password: &str) -> Answer {
        self.post("/login", "", json!({"username": user, "password": password, "eauth": "file"}))
    }

    #[track_caller]
    pub fn login(&self, user: &str) -> String {
        self.try_login(user, "secret").json()["return"][0]["token"].as_str().unwrap().to_owned()
    }

    pub fn get(&self, path: &str, token: &str) -> Answer {
        request(self.port, &format!("GET {path}"), &[("X-Auth-Token", token)], "")
    }

    pub fn post(&self, path: &str, token: &str, body: Value) -> Answer {
        let headers = [("X-Auth-Token", token), ("Content-Type", "application/json")];
        request(self.port, &format!("POST {path}"), &headers, &body.to_string())
    }

    #[track_caller]
    pub fn run(&self, token: &str, command: Value) -> Value {
        self.post("/", token, command).json()["return"][0].take()
    }

    #[track_caller]
    pub fn wheel(&self, token: &str, function: &str, kwarg: Value) -> Value {
        let mut data = self.run(token, json!({"client": "wheel", "fun": function, "kwarg": kwarg}))["data"].take();
        assert_eq!(data["success"], true, "{data}");
        data["return"].take()
    }

    fn fire(&self, tag: &str) {
        self.fleet.runner(&["event.send", tag]);
    }
}

pub fn local(tgt: &str, fun: &str, arg: Value) -> Value {
    json!({"client": "local", "tgt": tgt, "fun": fun, "arg": arg})
}

#[test]
fn the_clients_answer_in_salts_shapes() {
    let site = Site::start(&["web1", "db1"], "", "timeout: 60");
    let admin = site.login("admin");
    assert_eq!(site.run(&admin, local("*", "test.ping", json!([]))), json!({"web1": true, "db1": true}));
    assert_eq!(site.run(&admin, local("none*", "test.ping", json!([]))), json!({}));
    let given = site.run(&admin, local("db1", "test.arg", json!(["007", 7, "n=1"])));
    assert_eq!((&given["db1"]["args"], &given["db1"]["kwargs"]["n"]), (&json!(["007", 7]), &json!(1)));
    let both = json!({"client": "local", "tgt": "db1", "fun": ["test.ping", "test.echo"], "arg": [[], ["hi"]]});
    assert_eq!(site.run(&admin, both), json!({"db1": {"test.ping": true, "test.echo": "hi"}}));
    let full = json!({"client": "local", "tgt": "db1", "fun": "cmd.run", "arg": "exit 3", "full_return": true});
    assert_eq!(site.run(&admin, full)["db1"]["retcode"], 3);

    let batch = site.post("/", &admin, json!([{"client": "local_batch", "tgt": "*", "fun": "test.ping", "batch": 1}]));
    assert_eq!(batch.json()["return"], json!([{"db1": true}, {"web1": true}]));
    let subset = site.run(&admin, json!({"client": "local_subset", "tgt": "*", "fun": "test.ping", "subset": 1}));
    assert_eq!(subset.as_object().unwrap().len(), 1);

    let started = site.post("/minions", &admin, json!({"tgt": "web1", "fun": "test.echo", "arg": ["later"]}));
    assert_eq!(started.status, 202);
    let link = started.json()["_links"]["jobs"][0]["href"].as_str().unwrap().to_owned();
    let job =
        eventually("the return", || Some(site.get(&link, &admin).json()).filter(|job| job["return"][0] != json!({})));
    assert_eq!((&job["return"], &job["info"][0]["User"]), (&json!([{"web1": "later"}]), &json!("admin")));
    assert!(site.get("/jobs", &admin).json()["return"][0].get(&link["/jobs/".len()..]).is_some());
    assert_eq!(site.get("/jobs/20200101000000000000", &admin).status, 404);
    assert_eq!(site.get("/minions/db1/", &admin).json()["return"][0]["db1"]["id"], "db1");

    let runner = json!({"client": "runner_async", "fun": "test.arg", "arg": [1], "colour": "red"});
    let mut events = site.get("/events?tag=salt/run/*/ret", &admin);
    let (started, ended) = (site.run(&admin, runner), events.event().unwrap().1);
    assert_eq!(ended["data"]["jid"], started["jid"]);
    assert_eq!(ended["data"]["return"], json!({"args": [1], "kwargs": {"colour": "red"}}));
    let stored = site.run(&admin, json!({"client": "runner", "fun": "jobs.lookup_jid", "jid": started["jid"]}));
    assert!(stored.to_string().contains("red"), "{stored}");
    assert_eq!(site.wheel(&admin, "minions.connected", json!({})), json!(["db1", "web1"]));
    let pillar = json!({"client": "runner", "fun": "cache.pillar", "tgt": "db1"});
    assert_eq!(site.run(&admin, pillar), json!({"db1": {}}));

    let form = "client=local&tgt=db1&fun=test.echo&arg=a+b&username=admin&password=secret&eauth=file";
    let headers = [("Content-Type", "application/x-www-form-urlencoded"), ("Accept", "application/x-yaml")];
    assert_eq!(request(site.port, "POST /run", &headers, form).text(), "return:\n- db1: a b\n");
    let yaml = format!("- {{client: runner, fun: test.arg, token: '{admin}'}}");
    let answer = request(site.port, "POST /run", &[("Content-Type", "application/x-yaml")], &yaml);
    assert_eq!(answer.json()["return"], json!([{"args": [], "kwargs": {}}]));
}

#[test]
fn a_target_that_does_not_return_is_never_left_out_and_has_a_failing_status() {
    let mut site = Site::start(&["web1"], "", "timeout: 1");
    let admin = site.login("admin");
    site.fleet.stop("web1", Signal::SIGKILL);
    let mut ping = json!({"client": "local", "tgt": ["web1", "typo"], "tgt_type": "list", "fun": "test.ping"});
    assert_eq!(site.run(&admin, ping.clone()), json!({"web1": false, "typo": false}));
    ping["full_return"] = json!(true);
    let returns = site.run(&admin, ping);
    for full in [&returns["web1"], &returns["typo"]] {
        assert_eq!((&full["retcode"], &full["out"]), (&json!(1), &json!("no_return")));
        assert!(full["ret"].as_str().unwrap().starts_with("Minion did not return"));
    }
}

#[test]
fn salts_lesser_routes_and_bodies_are_answered() {
    let site = Site::start(&[], "", "");
    for path in ["/index", "/run", "/token"] {
        assert_eq!(site.get(path, "").json()["return"], "Welcome");
    }
    let logins = ["ann", "bob"].map(|user| json!({"username": user, "password": "secret", "eauth": "file"}));
    let tokens = site.post("/token", "", json!(logins)).json();
    assert_eq!((&tokens[0]["name"], &tokens[1]["name"]), (&json!("ann"), &json!("bob")));
    assert_eq!(site.post("/", tokens[1]["token"].as_str().unwrap(), json!([])).json(), json!({"return": []}));
}

#[test]
fn a_runner_of_the_tree_can_be_called() {
    let site = Site::start(&[], "", "");
    site.fleet.master.write("states/_runners/shop.py", "def price(item):\n    return {item: 3}");
    let (admin, command) = (site.login("admin"), |fun| json!({"client": "runner", "fun": fun, "item": "tea"}));
    assert_eq!(site.run(&admin, command("shop.price")), json!({"tea": 3}));
    assert_eq!(site.post("/", &admin, command("shop.prize")).status, 400);
}

#[test]
fn a_listener_that_has_had_no_event_yet_can_resume() {
    let site = Site::start(&[], "", "");
    let bob = site.login("bob");
    let (mut rare, mut salts) = (site.get("/events?tag=shop/*", &bob), site.get("/events", &bob));
    let (start, nothing) = rare.message().unwrap();
    site.fire("other/one");
    let (later, still_nothing) = rare.message().unwrap();
    assert!(later > start && nothing.is_none() && still_nothing.is_none());
    assert!(salts.message().unwrap().1.is_some());
    drop(rare);
    site.fire("shop/one");
    let mut resumed = site.get(&format!("/events?tag=shop/*&after={start}"), &bob);
    assert_eq!(resumed.event().unwrap().1["tag"], "shop/one");
}

#[test]
fn a_bad_or_unauthorised_request_runs_nothing() {
    let site = Site::start(&["web1", "db1"], "max_request_body_size: 2000", "timeout: 60");
    let (admin, ann, bob) = (site.login("admin"), site.login("ann"), site.login("bob"));
    let mark = site.fleet.master.path("out/ran");
    let touch = |tgt: &str| local(tgt, "cmd.run", json!([format!("touch {}", mark.display())]));
    let with = |name: &str, value: Value| {
        let mut command = touch("web1");
        command[name] = value;
        command
    };
    let jobs = site.fleet.runner(&["jobs.list_jobs"]);
    for (token, body, status) in [
        ("", touch("web1"), 401),
        ("0123abcd", touch("web1"), 401),
        ("../../passwords", touch("web1"), 401),
        (&bob, touch("web1"), 401),
        (&ann, touch("*"), 401),
        (&ann, touch("none*"), 401),
        (&ann, with("arg", json!(["touch a; id"])), 401),
        (&ann, with("fun", json!("cmd.shell")), 401),
        (&ann, json!([touch("web1"), touch("db1")]), 401),
        (&ann, json!({"client": "local", "tgt": "web1 or I@a:b", "tgt_type": "compound", "fun": "test.ping"}), 401),
        (&ann, json!({"client": "runner", "fun": "jobs.list_jobs"}), 401),
        (&ann, json!({"client": "wheel", "fun": "key.delete", "match": "*"}), 401),
        (&bob, json!({"client": "runner", "fun": "config.get", "key": "external_auth"}), 401),
        (&admin, json!([touch("web1"), {"client": "wheel_async", "fun": "key.list_all"}]), 400),
        (&admin, json!([touch("web1"), 7]), 400),
        (&admin, json!({}), 400),
        ("0123abcd", json!([]), 401),
        (&admin, with("client", json!("ssh")), 400),
        (&admin, with("tgt_type", json!("hunch")), 400),
        (&admin, with("timeout", json!(-1)), 400),
        (&admin, with("ret", json!("mysql")), 400),
        (&admin, with("tset", json!(true)), 400),
        (&admin, json!({"client": "runner", "fun": "no.such"}), 400),
        (&admin, json!({"client": "runner_async", "fun": "no.such"}), 400),
        (&admin, json!([touch("web1"), {"client": "runner", "fun": "no.such"}]), 400),
        (&admin, json!({"client": "wheel", "fun": "file_roots.write"}), 400),
        (&admin, with("kwarg", json!({"stdin": "x".repeat(2000)})), 413),
    ] {
        assert_eq!(site.post("/", token, body.clone()).status, status, "{body}");
    }
    assert_eq!(site.post("/run", &admin, touch("web1")).status, 401);
    let good = touch("web1").to_string();
    for (line, header, body, status) in [
        ("POST /", ("Content-Type", "application/json"), "[{", 400),
        ("POST /", ("Content-Type", "application/xml"), &good, 415),
        ("POST /", ("Accept", "image/png"), &good, 406),
        ("PUT /", ("Accept", "*/*"), &good, 405),
        ("POST /nowhere", ("Accept", "*/*"), &good, 404),
    ] {
        let answer = request(site.port, line, &[("X-Auth-Token", &admin), header], body);
        assert_eq!((answer.status, answer.header("Content-Type").as_deref()), (status, Some("application/json")));
    }
    let cookie = format!("theme=dark; session_id={ann}");
    let from_page = |header| request(site.port, "POST /", &[("Cookie", &cookie), ("Host", "api"), header], &good);
    for header in [("Origin", "http://other"), ("Origin", "null"), ("Sec-Fetch-Site", "same-site")] {
        let answer = from_page(header);
        assert_eq!((answer.status, answer.header("Access-Control-Allow-Origin")), (401, None));
    }
    assert_eq!(site.fleet.runner(&["jobs.list_jobs"]), jobs);
    assert!(!mark.exists());

    assert_eq!(from_page(("Origin", "http://api")).json()["return"], json!([{"web1": ""}]));
    assert!(mark.exists());
    assert_eq!(site.get("/keys", &ann).json()["return"]["minions"], json!(["db1", "web1"]));
    assert_eq!(site.get("/jobs", &bob).status, 200);
}

#[test]
fn a_token_outlives_a_restart_but_not_its_rights_its_password_or_its_time() {
    let mut site = Site::start(&[], "", "max_failed_logins: 3");
    let first = site.try_login("admin", "secret");
    let (admin, cookie) = (first.header("X-Auth-Token").unwrap(), first.header("Set-Cookie").unwrap());
    assert!(cookie.contains(&admin) && cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict"), "{cookie}");
    assert_eq!(first.json()["return"][0]["perms"], json!([".*", "@runner", "@wheel"]));
    for (user, password) in
        [("admin", "wrong"), ("admin", ""), ("eve", "secret"), ("nobody", "secret"), ("plain", "secret")]
    {
        assert_eq!(site.try_login(user, password).status, 401, "{user}");
    }
    let (ann, bob) = (site.login("ann"), site.login("bob"));
    let tries: Vec<u16> = ["a", "b", "c", "secret"].map(|password| site.try_login("bob", password).status).into();
    assert_eq!(tries, [401, 401, 401, 429]);

    site.fleet.stop("master", Signal::SIGKILL);
    assert_eq!(site.get("/keys", &admin).status, 503);
    site.fleet.launch("master");
    assert_eq!(site.get("/keys", &admin).status, 200);
    for file in std::fs::read_dir(site.fleet.master.path("var/lib/brine/master/api_tokens")).unwrap().flatten() {
        let stored =
            format!("{:?} {}", file.file_name(), String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()));
        assert!(!stored.contains(&admin));
    }

    let brief = json!({"username": "ann", "password": "secret", "eauth": "file", "token_expire": 0.2});
    let brief = site.post("/login", "", brief).header("X-Auth-Token").unwrap();
    eventually("the token to expire", || (site.get("/keys", &brief).status == 401).then_some(()));
    assert_eq!(site.post("/logout", &ann, json!({})).status, 200);
    assert_eq!(site.get("/keys", &ann).status, 401);
    let ann = site.login("ann");
    assert_eq!(site.fleet.runner(&["auth.log_out", "ann"]), 2);
    assert_eq!(site.get("/keys", &ann).status, 401);

    assert_eq!(site.get("/jobs", &bob).status, 200);
    let config = site.fleet.master.read("etc/master").replace(", '@jobs'", "");
    site.fleet.master.write("etc/master", &config);
    site.fleet.daemon("master").signal(Signal::SIGHUP);
    eventually("the right to go", || (site.get("/jobs", &bob).status == 401).then_some(()));
    site.fleet.master.write("passwords", CHANGED);
    assert_eq!((site.get("/keys", &admin).status, site.get("/stats", &bob).status), (401, 401));
    assert_eq!(site.try_login("admin", "changed").status, 200);
    assert!(!site.fleet.master.read("var/log/brine/audit").contains("secret"));
}

#[test]
fn events_are_filtered_numbered_resumed_and_only_for_those_with_the_right() {
    let mut site = Site::start(&[], "", "");
    let (ann, bob) = (site.login("ann"), site.login("bob"));
    assert_eq!(site.get("/events", "").status, 401);
    assert_eq!(site.get("/events", &site.login("dan")).status, 403);
    assert_eq!(site.get(&format!("/events?token={bob}"), "").status, 400);

    let mut live = site.get("/events?tag=shop/*&tag=salt/netapi/*", &bob);
    site.fire("other/one");
    site.fire("shop/one");
    let (first, event) = live.event().unwrap();
    assert_eq!(event["tag"], "shop/one");
    assert_eq!(site.post("/hook/ci/done", "", json!({})).status, 401);
    assert_eq!(site.post("/hook/a%0Ab", &ann, json!({})).status, 400);
    assert_eq!(site.post("/hook/ci/done", &ann, json!({"build": 7})).json(), json!({"success": true}));
    let hook = live.event().unwrap().1;
    assert_eq!((&hook["tag"], &hook["data"]["post"]), (&json!("salt/netapi/hook/ci/done"), &json!({"build": 7})));
    assert_eq!(hook["data"]["headers"]["Content-Type"], "application/json");
    assert!(!hook.to_string().contains(&ann));

    site.fleet.stop("master", Signal::SIGTERM);
    site.fleet.launch("master");
    site.fire("shop/two");
    assert_eq!(live.event().unwrap().1["tag"], "shop/two");
    let resume = |id: u64| {
        request(site.port, "GET /events?tag=shop/*", &[("X-Auth-Token", &bob), ("Last-Event-ID", &id.to_string())], "")
    };
    assert_eq!(resume(first).event().unwrap().1["tag"], "shop/two");
    let gap = resume((1 << 53) - 1).event().unwrap().1;
    assert_eq!((&gap["tag"], &gap["data"]["reason"]), (&json!("brine/gap"), &json!("unknown")));

    site.post("/logout", &bob, json!({}));
    assert_eq!(live.event(), None);
}

#[test]
fn the_wheel_manages_keys_and_shows_no_secret() {
    let mut site = Site::start(&[], "", "db_password: hunter2\nsaltgui_theme: dark");
    let admin = site.login("admin");
    let mut events = site.get("/events?tag=salt/wheel/*/ret", &admin);
    let pair = site.wheel(&admin, "key.gen_accept", json!({"id_": "seeded"}));
    let heard = events.event().unwrap().1;
    assert_eq!((&heard["data"]["return"]["pub"], &heard["data"]["user"]), (&pair["pub"], &json!("admin")));
    assert!(pair["priv"].to_string().contains("PRIVATE KEY") && !heard.to_string().contains("PRIVATE KEY"));
    assert_eq!(site.wheel(&admin, "key.print", json!({"match": "s*"})), json!({"minions": {"seeded": pair["pub"]}}));
    assert_eq!(site.post("/keys", &admin, json!({"mid": "seeded"})).status, 409);
    assert_eq!(site.post("/keys", &admin, json!({"mid": "../up"})).status, 400);

    // A minion that is given the pair is let in at once.
    let packed = site.post("/keys", &admin, json!({"mid": "web2"})).bytes();
    let folder = site.fleet.master.path("out/pki");
    tar::Archive::new(&packed[..]).unpack(folder.join("brine")).unwrap();
    site.fleet.add_minion("web2", &format!("pki_dir: ../../../../../..{}", folder.display()));
    site.fleet.add_minion("web1", "");
    site.fleet.wait_for(&["web2"]);
    let pending = || site.wheel(&admin, "key.list", json!({"match": "pre"}));
    eventually("the key", || (pending() == json!({"minions_pre": ["web1"]})).then_some(()));
    let change = |function, kwarg| site.wheel(&admin, function, kwarg);
    assert_eq!(
        change("key.reject", json!({"match": "web*"})),
        json!({"minions": ["web2"], "minions_rejected": ["web1"]})
    );
    assert_eq!(change("key.accept", json!({"match": "web1"})), json!({"minions_rejected": ["web1"]}));
    let listed = json!({"match": {"minions_rejected": ["web1"]}, "include_rejected": true});
    assert_eq!(change("key.accept_dict", listed), json!({"minions": ["web1"]}));
    let fingers = site.fleet.master.run("key", &["--out=json", "-f", "web1"]).success().json();
    assert_eq!(site.get("/keys/web1", &admin).json()["return"], fingers);
    assert_eq!(change("key.delete", json!({"match": "seeded,web2"})), json!({}));
    assert_eq!(change("key.list_all", json!({}))["minions"], json!(["web1"]));

    assert!(site.fleet.runner(&["doc.wheel", "key"])["key.accept"].is_string());
    let values = change("config.values", json!({}));
    assert_eq!((&values["saltgui_theme"], &values["auto_accept"]), (&json!("dark"), &json!(false)));
    assert!(!values.to_string().contains("hunter2") && values.get("external_auth").is_none());
}

#[test]
fn files_are_served_from_their_folder_alone() {
    let options = "app: $ROOT/web/index.html, static: $ROOT/web/static, root_prefix: /salt, webhook_disable_auth: True";
    let site = Site::start(&[], options, "");
    site.fleet.master.write("web/static/.env", "hidden");
    std::os::unix::fs::symlink("../../passwords", site.fleet.master.path("web/static/link")).unwrap();
    let script = site.get("/salt/static/a%20b.js", "");
    assert!(script.header("Content-Type").unwrap().starts_with("text/javascript"));
    assert_eq!(script.text(), "1;\n");
    assert_eq!(site.get("/salt/app/any/page", "").text(), "<p>app\n");
    assert_eq!(request(site.port, "GET /salt/", &[("Accept", "text/html,*/*;q=0.8")], "").text(), "<p>app\n");
    assert_eq!(site.get("/salt", "").json()["return"], "Welcome");
    for path in ["../../passwords", "%2e%2e/%2e%2e/passwords", "..%2findex.html", ".env", "link", "", "a%00"] {
        assert_eq!(site.get(&format!("/salt/static/{path}"), "").status, 404, "{path}");
    }
    assert_eq!(site.get("/login", "").status, 404);
    assert_eq!(site.post("/salt/hook", "", json!({})).status, 200);
    assert_eq!(request(site.port, "POST /salt/hook", &[("Origin", "http://other")], "{}").status, 403);
}

#[test]
fn slow_and_busy_clients_are_cut_off() {
    let site = Site::start(&[], "request_timeout: 2, max_requests_per_minute: 5", "");
    let stall = |start: &str| {
        let mut socket = TcpStream::connect(("127.0.0.1", site.port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(start.as_bytes()).unwrap();
        socket
    };
    let mut stalled = [stall(""), stall("GET / HT"), stall("POST /login HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")];
    let mut said = String::new();
    for socket in &mut stalled {
        socket.read_to_string(&mut said).unwrap();
    }
    assert!(said.contains(" 408 "), "{said}");
    let refused = (0..20).map(|_| site.get("/", "")).find(|answer| answer.status != 200).unwrap();
    assert_eq!((refused.status, refused.header("Retry-After").as_deref()), (429, Some("60")));
    site.api.signal(Signal::SIGTERM);
    site.api.finish().success();
}

#[test]
fn addresses_can_be_restricted() {
    let site = Site::start(&[], "api_acl: {users: {ann: [127.0.0.0/8], '*': [192.0.2.1]}}", "");
    assert_eq!((site.try_login("ann", "secret").status, site.try_login("admin", "secret").status), (200, 401));
    assert_eq!(Site::start(&[], "authorized_ips: [192.0.2.1]", "").get("/", "").status, 403);
}

#[test]
fn it_does_not_start_unless_it_is_configured_in_full() {
    for (config, complaint) in [
        ("", "rest_cherrypy"),
        ("rest_cherrypy: {port: 1}", "ssl_crt"),
        ("rest_cherrypy: {port: 1, authorised_ips: [192.0.2.1]}", "authorised_ips"),
        ("rest_cherrypy: {port: 1, ssl_crt: $ROOT/no.crt, ssl_key: $ROOT/no.key}", "no.crt"),
    ] {
        let host = Host::new();
        host.write("etc/master", &format!("root_dir: $ROOT\n{config}"));
        host.run("api", &[]).failure().mentioning(complaint);
    }
}

#[test]
fn the_master_reports_its_health_and_counts() {
    let port = free_port();
    let site = Site::start(&["web1"], "", &format!("metrics_port: {port}"));
    let figure = |name: &str| -> u64 {
        let page = request(port, "GET /metrics", &[], "").text();
        assert!(!page.contains("web1"));
        page.lines().find_map(|line| line.strip_prefix(&format!("brine_{name} "))).unwrap().parse().unwrap()
    };
    assert_eq!(request(port, "GET /health", &[], "").text(), "ok\n");
    assert_eq!((figure("minions_connected"), figure("keys{state=\"accepted\"}")), (1, 1));
    let before = (figure("jobs_published_total"), figure("returns_total{result=\"failed\"}"));
    site.fleet.exec(&["-t", "60", "web1", "cmd.run", "exit 1"]).failure();
    site.try_login("ann", "wrong");
    assert_eq!((figure("jobs_published_total"), figure("failed_logins_total")), (before.0 + 1, 1));
    eventually("the count", || (figure("returns_total{result=\"failed\"}") == before.1 + 1).then_some(()));
}
