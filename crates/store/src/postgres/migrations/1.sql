-- Values of the type bytea are MessagePack, as in the embedded store. Job ids are microseconds since 1970.

CREATE TABLE jobs (
    jid bigint PRIMARY KEY,
    job bytea NOT NULL,
    open boolean NOT NULL DEFAULT true,
    -- With all its outcomes.
    size bigint NOT NULL,
    touched timestamptz NOT NULL DEFAULT clock_timestamp()
) WITH (fillfactor = 80);
CREATE INDEX ON jobs (jid) WHERE open;

CREATE TABLE releases (jid bigint NOT NULL, release bytea NOT NULL);
CREATE INDEX ON releases (jid);

CREATE TABLE outcomes (
    jid bigint,
    minion text COLLATE "C",
    outcome bytea,
    large bigint,
    PRIMARY KEY (jid, minion)
);
CREATE INDEX ON outcomes (large) WHERE large IS NOT NULL;

CREATE TABLE large_outcomes (
    id bigserial PRIMARY KEY,
    outcome bytea NOT NULL,
    stored timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- The targets of open jobs that have said that they started.
CREATE TABLE started (jid bigint, minion text COLLATE "C", pid bigint NOT NULL, PRIMARY KEY (jid, minion));

-- Secret arguments (with no minion) and results on their way between masters. They stay out of the write-ahead log.
CREATE UNLOGGED TABLE secrets (
    jid bigint,
    minion text COLLATE "C",
    secret bytea NOT NULL,
    stored timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (jid, minion)
);

-- The last turn, the last event, and the bytes of all events so far.
CREATE TABLE head (turn bigint NOT NULL, event bigint NOT NULL, reach bigint NOT NULL);
INSERT INTO head VALUES (0, extract(epoch FROM clock_timestamp()) * 1000000, 0);

CREATE TABLE turns (
    turn bigint PRIMARY KEY,
    run integer NOT NULL,
    event bigint NOT NULL,
    notes bytea NOT NULL,
    taken timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- A row holds the events from `first` to `last`.
CREATE TABLE events (
    last bigint PRIMARY KEY,
    first bigint NOT NULL,
    size bigint NOT NULL,
    reach bigint NOT NULL,
    entries bytea NOT NULL,
    stored timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- These are written while other masters wait, which is no time for compressing.
ALTER TABLE outcomes ALTER outcome SET STORAGE EXTERNAL;
ALTER TABLE turns ALTER notes SET STORAGE EXTERNAL;
ALTER TABLE events ALTER entries SET STORAGE EXTERNAL;

-- A run is one session of one master.
CREATE SEQUENCE runs AS integer CYCLE;
CREATE TABLE masters (
    run integer PRIMARY KEY,
    name text NOT NULL,
    version text NOT NULL,
    lane integer NOT NULL,
    states text,
    pillar text,
    runners bigint[] NOT NULL DEFAULT '{}'
);

-- Each minion's newest connection. Without a run it has ended.
CREATE SEQUENCE sessions;
CREATE TABLE contacts (
    minion text COLLATE "C" PRIMARY KEY,
    session bigint NOT NULL,
    run integer,
    address text NOT NULL,
    version bytea NOT NULL
);

-- How far the reactor has come, and who last ran each entry of the schedule.
CREATE TABLE claims (
    duty text PRIMARY KEY,
    mark bigint NOT NULL,
    made timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- A row of `keys` or `grains` has the version at which it last changed, and no value if it was removed.
CREATE TABLE versions (subject text PRIMARY KEY, version bigint NOT NULL);
INSERT INTO versions VALUES ('keys', 0), ('grains', 0);

CREATE TABLE keys (drawer text, name text COLLATE "C", value bytea, version bigint NOT NULL, PRIMARY KEY (drawer, name));
CREATE INDEX ON keys (version);

CREATE TABLE grains (minion text COLLATE "C" PRIMARY KEY, grains bytea, version bigint NOT NULL);
CREATE INDEX ON grains (version);

CREATE TABLE mine (
    minion text COLLATE "C",
    -- A name may be too long for an index.
    name_digest bytea,
    name bytea NOT NULL,
    value bytea NOT NULL,
    readers bytea NOT NULL,
    configured boolean NOT NULL,
    PRIMARY KEY (minion, name_digest)
);
CREATE INDEX ON mine (name_digest);

CREATE TABLE logins (digest text PRIMARY KEY, login bytea NOT NULL);

-- For whoever has restored a backup. What it holds as still to come may have happened since.
CREATE PROCEDURE after_restore() LANGUAGE sql SET search_path = brine AS $$
    UPDATE jobs SET open = false WHERE open;
    DELETE FROM started;
    DELETE FROM secrets;
    UPDATE head SET event = greatest(event + 1, extract(epoch FROM clock_timestamp()) * 1000000);
    DELETE FROM claims;
    DELETE FROM keys WHERE drawer = 'tokens';
    DELETE FROM logins;
$$;
