//! Privileges on objects, and membership of roles.

use std::collections::BTreeSet;

use brine_data::{Arguments, Map, Result, Value, bail};

use super::server::{Login, Server, StateLogin, Work};
use super::sql::{Row, identifier, literal};
use crate::families::cmd::CommaList;
use crate::families::user::succeeded;
use crate::{Plan, Reader, Writer, function, state};

/// A type of object, and where the catalogue keeps its privileges.
struct Kind {
    name: &'static str,
    /// Its letter for `acldefault`.
    letter: char,
    privileges: &'static [&'static str],
    /// Gives each object's `name`, schema (`space`), `target` as `GRANT` wants it, `owner` and `acl`.
    objects: &'static str,
}

const KINDS: &[Kind] = &[
    Kind {
        name: "table",
        letter: 'r',
        privileges: &["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"],
        objects: "SELECT relname, relnamespace, oid::regclass::text, relowner, relacl FROM pg_class
                  WHERE relkind IN ('r', 'p', 'v', 'm', 'f')",
    },
    Kind {
        name: "sequence",
        letter: 's',
        privileges: &["SELECT", "UPDATE", "USAGE"],
        objects: "SELECT relname, relnamespace, oid::regclass::text, relowner, relacl FROM pg_class WHERE relkind = 'S'",
    },
    Kind {
        name: "function",
        letter: 'f',
        privileges: &["EXECUTE"],
        objects: "SELECT proname || '(' || replace(oidvectortypes(proargtypes), ', ', ',') || ')', pronamespace,
                    oid::regprocedure::text, proowner, proacl FROM pg_proc WHERE prokind <> 'p'",
    },
    Kind {
        name: "schema",
        letter: 'n',
        privileges: &["USAGE", "CREATE"],
        objects: "SELECT nspname, 0, quote_ident(nspname), nspowner, nspacl FROM pg_namespace",
    },
    Kind {
        name: "database",
        letter: 'd',
        privileges: &["CREATE", "TEMPORARY", "CONNECT"],
        objects: "SELECT datname, 0, quote_ident(datname), datdba, datacl FROM pg_database",
    },
    Kind {
        name: "tablespace",
        letter: 't',
        privileges: &["CREATE"],
        objects: "SELECT spcname, 0, quote_ident(spcname), spcowner, spcacl FROM pg_tablespace",
    },
    Kind {
        name: "language",
        letter: 'l',
        privileges: &["USAGE"],
        objects: "SELECT lanname, 0, quote_ident(lanname), lanowner, lanacl FROM pg_language",
    },
];

const GRANTEE: &str = "CASE a.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(a.grantee) END";

#[derive(Arguments)]
struct Request {
    /// The role, or `public`.
    name: String,
    /// For tables, sequences and functions, `ALL` means all in the schema.
    object_name: String,
    /// `table`, `sequence`, `function`, `schema`, `database`, `tablespace`, `language`, or `group` for membership.
    object_type: String,
    /// Such as `SELECT` or `ALL`. A group takes none.
    privileges: CommaList,
}

#[derive(Arguments)]
struct Schema {
    /// The schema of a table, sequence or function.
    #[arg(default = "public")]
    prepend: String,
}

/// A checked [`Request`].
struct Grant {
    role: String,
    object: String,
    schema: String,
    /// `None` for a group.
    kind: Option<&'static Kind>,
    /// Empty for all.
    privileges: Vec<&'static str>,
}

/// Grants privileges to a role.
#[state]
fn present(
    job: &Reader,
    #[arg(flatten)] request: Request,
    /// The role may pass them on.
    #[arg(default)]
    grant_option: bool,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: StateLogin,
) -> Result<Plan> {
    let grant = request.checked(schema)?;
    let decide = |rows: Vec<Row>| {
        Ok(grant.granting(&rows, grant_option).map(|sql| Work::new("granted", vec![sql], &grant.role, "Present")))
    };
    login.server(job)?.plan(job, &grant.subject(), |server| grant.standing(server), decide)
}

/// Revokes those of the privileges that a role has.
#[state]
fn absent(
    job: &Reader,
    #[arg(flatten)] request: Request,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: StateLogin,
) -> Result<Plan> {
    let grant = request.checked(schema)?;
    let decide =
        |rows: Vec<Row>| Ok(grant.revoking(&rows).map(|sql| Work::new("revoked", vec![sql], &grant.role, "Absent")));
    login.server(job)?.plan(job, &grant.subject(), |server| grant.standing(server), decide)
}

/// Who has which privileges on an object, and whether they may pass them on.
#[function]
fn privileges_list(
    job: &Reader,
    name: String,
    object_type: String,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Result<Map> {
    let server = login.server(job)?;
    let Some(kind) = kind_named(&object_type)? else {
        let rows = server.rows(&members(&name))?;
        return Ok(rows.iter().map(|row| (row.text("role"), row.flag("admin_option"))).collect());
    };
    let objects = kind.selection(&name, &schema.prepend);
    let mut listed = Map::new();
    for row in server.rows(&format!("SELECT {GRANTEE} AS role, a.* FROM ({objects}) o, aclexplode(o.acl) a"))? {
        if let Value::Map(held) = listed.entry(row.text("role")).or_insert(Map::new().into()) {
            held.insert(row.text("privilege_type"), row.flag("is_grantable"));
        }
    }
    Ok(listed)
}

/// Whether a role has all of the privileges.
#[function]
fn has_privileges(
    job: &Reader,
    #[arg(flatten)] request: Request,
    #[arg(default)] grant_option: bool,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Result<bool> {
    let grant = request.checked(schema)?;
    Ok(grant.granting(&grant.standing(&login.server(job)?)?, grant_option).is_none())
}

/// Grants privileges. It is `False` if the role has them already.
#[function]
fn privileges_grant(
    job: &Writer,
    #[arg(flatten)] request: Request,
    #[arg(default)] grant_option: bool,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Result<bool> {
    let (grant, server) = (request.checked(schema)?, login.server(job)?);
    let statement = grant.granting(&grant.standing(&server)?, grant_option);
    Ok(statement.is_some_and(|statement| succeeded(job, server.execute(job, &[statement]))))
}

/// Revokes privileges. It is `False` if the role has none of them.
#[function]
fn privileges_revoke(
    job: &Writer,
    #[arg(flatten)] request: Request,
    #[arg(flatten)] schema: Schema,
    #[arg(flatten)] login: Login,
) -> Result<bool> {
    let (grant, server) = (request.checked(schema)?, login.server(job)?);
    let statement = grant.revoking(&grant.standing(&server)?);
    Ok(statement.is_some_and(|statement| succeeded(job, server.execute(job, &[statement]))))
}

impl Request {
    fn checked(self, schema: Schema) -> Result<Grant> {
        let kind = kind_named(&self.object_type)?;
        let asked: Vec<String> = self
            .privileges
            .0
            .iter()
            .flat_map(|words| words.split(','))
            .map(|word| word.trim().to_uppercase())
            .collect();
        let mut privileges = Vec::new();
        match kind {
            None if !asked.is_empty() => bail!("the object type group takes no privileges"),
            Some(kind) if asked.is_empty() => {
                bail!("a {} needs privileges: ALL, {}", kind.name, kind.privileges.join(", "))
            }
            Some(kind) if !asked.iter().any(|word| word == "ALL") => {
                for word in asked {
                    let Some(known) = kind.privileges.iter().find(|known| **known == word) else {
                        bail!("a {} has no privilege {word}, only ALL, {}", kind.name, kind.privileges.join(", "));
                    };
                    privileges.push(*known);
                }
            }
            _ => {}
        }
        Ok(Grant { role: self.name, object: self.object_name, schema: schema.prepend, kind, privileges })
    }
}

impl Kind {
    fn is_in_schema(&self) -> bool {
        matches!(self.name, "table" | "sequence" | "function")
    }

    fn means_all(&self, object: &str) -> bool {
        self.is_in_schema() && object.eq_ignore_ascii_case("ALL")
    }

    fn selection(&self, object: &str, schema: &str) -> String {
        let mut conditions = Vec::new();
        if self.is_in_schema() {
            conditions.push(format!("space = (SELECT oid FROM pg_namespace WHERE nspname = {})", literal(schema)));
        }
        match self.name {
            _ if self.means_all(object) => {}
            "function" => conditions
                .push(format!("{} IN (name, target, split_part(name, '(', 1))", literal(&object.replace(", ", ",")))),
            _ => conditions.push(format!("name = {}", literal(object))),
        }
        format!(
            "SELECT * FROM ({}) o (name, space, target, owner, acl) WHERE {}",
            self.objects,
            conditions.join(" AND ")
        )
    }
}

impl Grant {
    fn subject(&self) -> String {
        format!("The access of {} to {}", self.role, self.object)
    }

    /// A row for each object and privilege: whether it is `held` and `grantable`, and whether the role `owns` the object.
    fn standing(&self, server: &Server) -> Result<Vec<Row>> {
        let role = literal(&self.role);
        let Some(kind) = self.kind else {
            return server.rows(&format!(
                "SELECT count(*) > 0 AS held, bool_or(admin_option) AS grantable FROM ({}) m WHERE role = {role}",
                members(&self.object)
            ));
        };
        // Which privileges make up ALL depends on the server's version. An owner starts with them.
        let defaults = format!("acldefault('{}', o.owner)", kind.letter);
        let wanted = match self.privileges.as_slice() {
            [] => format!("SELECT DISTINCT privilege_type FROM aclexplode({defaults})"),
            some => format!("SELECT unnest(ARRAY['{}'])", some.join("', '")),
        };
        server.rows(&format!(
            "SELECT target, pg_get_userbyid(owner) = {role} AS owns, held, grantable
             FROM ({}) o, LATERAL ({wanted}) w (privilege), LATERAL (
               SELECT count(*) > 0 AS held, bool_or(is_grantable) AS grantable
               FROM aclexplode(coalesce(o.acl, {defaults})) a
               WHERE a.privilege_type = w.privilege AND {GRANTEE} = {role}
             ) found",
            kind.selection(&self.object, &self.schema)
        ))
    }

    fn granting(&self, standing: &[Row], passable: bool) -> Option<String> {
        let is_met = |row: &&Row| row.flag("held") && (!passable || row.flag("grantable") || row.flag("owns"));
        let unmet: Vec<&Row> = standing.iter().filter(|row| !is_met(row)).collect();
        // A missing object is left for the server to name: in a dry run an earlier state may yet make it.
        let is_missing = standing.is_empty() && !self.kind.is_some_and(|kind| kind.means_all(&self.object));
        let option = match self.kind {
            _ if !passable => "",
            Some(_) => " WITH GRANT OPTION",
            None => " WITH ADMIN OPTION",
        };
        (is_missing || !unmet.is_empty())
            .then(|| format!("GRANT {} TO {}{option}", self.what(&unmet), identifier(&self.role)))
    }

    fn revoking(&self, standing: &[Row]) -> Option<String> {
        let held: Vec<&Row> = standing.iter().filter(|row| row.flag("held")).collect();
        (!held.is_empty()).then(|| format!("REVOKE {} FROM {}", self.what(&held), identifier(&self.role)))
    }

    fn what(&self, rows: &[&Row]) -> String {
        let Some(kind) = self.kind else { return identifier(&self.object) };
        let targets = BTreeSet::from_iter(rows.iter().map(|row| row.text("target")));
        let targets = match targets.is_empty() {
            true if kind.is_in_schema() => format!("{}.{}", identifier(&self.schema), identifier(&self.object)),
            true => identifier(&self.object),
            false => Vec::from_iter(targets).join(", "),
        };
        let privileges = if self.privileges.is_empty() { "ALL".to_owned() } else { self.privileges.join(", ") };
        format!("{privileges} ON {} {targets}", kind.name)
    }
}

/// `None` for a group.
fn kind_named(name: &str) -> Result<Option<&'static Kind>> {
    let kind = KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name));
    if kind.is_none() && !name.eq_ignore_ascii_case("group") {
        bail!("object_type must be group, {}", KINDS.iter().map(|kind| kind.name).collect::<Vec<_>>().join(", "));
    }
    Ok(kind)
}

fn members(group: &str) -> String {
    format!(
        "SELECT pg_get_userbyid(member) AS role, admin_option FROM pg_auth_members WHERE pg_get_userbyid(roleid) = {}",
        literal(group)
    )
}
