//! Databases.

use brine_data::{Arguments, Map, Result, bail};
use brine_system::Foreseen;

use super::server::{Batch, Login, Server, StateLogin, Work};
use super::sql::{self, Row, clause, identifier, literal};
use crate::families::user::{Given, succeeded};
use crate::{Plan, Reader, Writer, function, state};

const LISTING: &str = r#"
    SELECT datname AS "Name", pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
      datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
    FROM pg_database d JOIN pg_tablespace t ON t.oid = d.dattablespace"#;

/// The schemas, tables, views, free-standing sequences and functions that belong to the users of a database.
const OWNED_OBJECTS: &str = "
    WITH spaces AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')
    SELECT 'SCHEMA ' || quote_ident(nspname) AS object FROM spaces
    UNION ALL
    SELECT 'TABLE ' || c.oid::regclass FROM pg_class c JOIN spaces s ON s.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') OR relkind = 'S' AND NOT EXISTS
      (SELECT 1 FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'i'))
    UNION ALL
    SELECT 'ROUTINE ' || p.oid::regprocedure FROM pg_proc p JOIN spaces s ON s.oid = pronamespace";

#[derive(Arguments)]
struct Properties {
    tablespace: Given<String>,
    /// It cannot change later, nor can `lc_collate` and `lc_ctype`.
    encoding: Given<String>,
    lc_collate: Given<String>,
    lc_ctype: Given<String>,
    owner: Given<String>,
    /// The database that a new one is a copy of.
    template: Given<String>,
}

/// Makes sure that a database exists.
#[state]
fn present(
    job: &Reader,
    name: String,
    #[arg(flatten)] properties: Properties,
    /// When the owner changes, so does that of the schemas, tables, sequences and functions in the database.
    #[arg(default)]
    owner_recurse: bool,
    #[arg(flatten)] login: StateLogin,
) -> Result<Plan> {
    let server = login.server(job)?;
    let decide = |found: Option<Row>| {
        let Some(found) = found else {
            return Ok(Some(Work::new("created", properties.creation(&name), &name, "Present")));
        };
        properties.check_fixed(&server, &found)?;
        let owner = properties.owner.0.as_deref().filter(|owner| *owner != found.text("Owner"));
        let tablespace = properties.tablespace.0.as_deref().filter(|space| *space != found.text("Tablespace"));
        let batches = alteration(&name, owner, owner_recurse, tablespace);
        Ok((!batches.is_empty()).then(|| Work::in_batches("altered", batches, &name, "Parameters changed")))
    };
    let plan = server.plan(job, &format!("Database {name}"), |server| server.row(&finding(&name)), decide)?;
    Ok(plan.foreseeing(Foreseen::Database(name)))
}

/// Removes a database, and ends the sessions that use it.
#[state]
fn absent(job: &Reader, name: String, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    login.server(job)?.plan_removal(job, "Database", &name, &finding(&name), dropping(&name))
}

/// All databases with their properties.
#[function]
fn db_list(job: &Reader, #[arg(flatten)] login: Login) -> Result<Map> {
    Ok(sql::keyed(login.server(job)?.rows(LISTING)?, "Name"))
}

/// Whether a database exists. It is `False` too while there is no server to ask.
#[function]
fn db_exists(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(super::is_found(job, login.server(job).and_then(|server| server.row(&finding(&name)))))
}

/// Creates a database.
#[function]
fn db_create(
    job: &Writer,
    name: String,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] properties: Properties,
) -> Result<bool> {
    Ok(succeeded(job, login.server(job)?.execute(job, &properties.creation(&name))))
}

/// Changes a database's tablespace or owner.
#[function]
fn db_alter(
    job: &Writer,
    name: String,
    #[arg(flatten)] login: Login,
    tablespace: Given<String>,
    owner: Given<String>,
    /// Gives the schemas, tables, sequences and functions in it to the owner too.
    #[arg(default)]
    owner_recurse: bool,
) -> Result<bool> {
    let batches = alteration(&name, owner.0.as_deref(), owner_recurse, tablespace.0.as_deref());
    Ok(succeeded(job, login.server(job)?.execute_batches(job, &batches)))
}

/// Gives a database, and the schemas, tables, sequences and functions in it, to a role.
#[function]
fn owner_to(job: &Writer, dbname: String, ownername: String, #[arg(flatten)] login: Login) -> Result<bool> {
    login.server(job)?.execute_batches(job, &alteration(&dbname, Some(&ownername), true, None)).map(|()| true)
}

/// Removes a database, and ends the sessions that use it.
#[function]
fn db_remove(job: &Writer, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    login.server(job)?.execute(job, &dropping(&name)).map(|()| true)
}

impl Properties {
    fn creation(&self, name: &str) -> Vec<String> {
        let clauses = [
            clause("TABLESPACE", &self.tablespace.0, identifier),
            clause("OWNER", &self.owner.0, identifier),
            clause("TEMPLATE", &self.template.0, identifier),
            clause("ENCODING", &self.encoding.0, literal),
            clause("LC_COLLATE", &self.lc_collate.0, literal),
            clause("LC_CTYPE", &self.lc_ctype.0, literal),
        ];
        vec![format!("CREATE DATABASE {}{}", identifier(name), clauses.concat())]
    }

    fn check_fixed(&self, server: &Server, found: &Row) -> Result<()> {
        let mut encoding = self.encoding.0.clone();
        // An encoding has several spellings, which the server knows.
        if let Some(spelling) = encoding.as_ref().filter(|spelling| *spelling != found.text("Encoding")) {
            let query = format!("SELECT pg_encoding_to_char(pg_char_to_encoding({})) AS name", literal(spelling));
            if server.row(&query)?.is_some_and(|row| row.text("name") == found.text("Encoding")) {
                encoding = None;
            }
        }
        let fixed = [
            ("encoding", "Encoding", &encoding),
            ("lc_collate", "Collate", &self.lc_collate.0),
            ("lc_ctype", "Ctype", &self.lc_ctype.0),
        ];
        for (argument, column, wanted) in fixed {
            if let Some(wanted) = wanted.as_ref().filter(|wanted| *wanted != found.text(column)) {
                bail!("the database's {argument} is {}, and cannot be changed to {wanted}", found.text(column));
            }
        }
        Ok(())
    }
}

fn finding(name: &str) -> String {
    format!("{LISTING} WHERE datname = {}", literal(name))
}

/// A database cannot be moved from within, and what is in it can only be changed from there.
fn alteration(name: &str, owner: Option<&str>, recurse: bool, tablespace: Option<&str>) -> Vec<Batch> {
    let alter = |what: &str, to: &str| format!("ALTER DATABASE {} {what} {}", identifier(name), identifier(to));
    let mut batches = Vec::new();
    if let Some(owner) = owner.filter(|_| recurse) {
        let each = format!("'ALTER ' || item.object || ' OWNER TO ' || quote_ident({})", literal(owner));
        let body = format!("DECLARE item record; BEGIN FOR item IN {OWNED_OBJECTS} LOOP EXECUTE {each}; END LOOP; END");
        batches.push(Batch { database: Some(name.to_owned()), statements: vec![format!("DO {}", literal(&body))] });
    }
    let changes = [owner.map(|owner| alter("OWNER TO", owner)), tablespace.map(|space| alter("SET TABLESPACE", space))];
    batches
        .extend(changes.into_iter().flatten().map(|statement| Batch { database: None, statements: vec![statement] }));
    batches
}

fn dropping(name: &str) -> Vec<String> {
    vec![
        format!("REVOKE CONNECT ON DATABASE {} FROM PUBLIC", identifier(name)),
        format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {} AND pid <> pg_backend_pid()",
            literal(name)
        ),
        format!("DROP DATABASE {}", identifier(name)),
    ]
}
