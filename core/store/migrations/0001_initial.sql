-- No foreign keys: DuckDB refuses many updates to a referenced row. Times are UTC.

CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);

-- Shared by all projects.

CREATE TABLE articles (
    id TEXT PRIMARY KEY,
    pmid TEXT,
    doi TEXT,
    title_key TEXT NOT NULL,
    title TEXT NOT NULL,
    journal TEXT NOT NULL,
    year INTEGER,
    abstract TEXT NOT NULL,
    details TEXT NOT NULL,       -- JSON: headings, authors, MeSH and the like
    kinds TEXT NOT NULL,         -- space-separated: review, preprint, ...
    checked_at TIMESTAMP,        -- when PubMed last answered about it
    revision BIGINT NOT NULL     -- changes when anything that a model reads does
);

-- Records that turned out to be another article. Other tables keep the id that they were written with.
CREATE TABLE aliases (alias TEXT PRIMARY KEY, id TEXT NOT NULL);

-- One row per link in one article's list: its references, or the articles that it is cited by.
CREATE TABLE citations (id TEXT NOT NULL, direction TEXT NOT NULL, other TEXT NOT NULL, source TEXT NOT NULL);

CREATE TABLE citation_lists (
    id TEXT NOT NULL,
    direction TEXT NOT NULL,
    source TEXT NOT NULL,
    total INTEGER,               -- before any cap; NULL where the source does not know
    checked_at TIMESTAMP NOT NULL
);

CREATE TABLE openalex_works (work TEXT PRIMARY KEY, pmid TEXT);

CREATE TABLE encoder_vectors (checkpoint TEXT NOT NULL, id TEXT NOT NULL, revision BIGINT NOT NULL, vector BLOB NOT NULL);

CREATE TABLE sectioned_abstracts (digest TEXT PRIMARY KEY, sentences TEXT NOT NULL);

-- Each project's own.

CREATE TABLE projects (id TEXT PRIMARY KEY, name TEXT NOT NULL, settings TEXT NOT NULL, created_at TIMESTAMP NOT NULL);

CREATE TABLE sources (
    id BIGINT PRIMARY KEY,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    identity TEXT NOT NULL,      -- the query, or a digest of the file
    repeats INTEGER NOT NULL,    -- records that the source itself held more than once
    withdrawn BOOLEAN NOT NULL,
    updated_at TIMESTAMP NOT NULL
);

CREATE TABLE members (source BIGINT NOT NULL, id TEXT NOT NULL, joined_after_offer BIGINT NOT NULL);

-- Append-only.
CREATE TABLE labels (
    position BIGINT NOT NULL,
    project TEXT NOT NULL,
    event TEXT NOT NULL,
    call TEXT NOT NULL,          -- shared by the events of one call
    id TEXT NOT NULL,
    action TEXT NOT NULL,        -- decide, settle, propose, import or undo
    label TEXT,
    reviewer TEXT NOT NULL,
    reason TEXT NOT NULL,
    note TEXT NOT NULL,
    replaces TEXT NOT NULL,      -- space-separated events that this one supersedes or undoes
    made_at TIMESTAMP NOT NULL
);

CREATE TABLE offers (project TEXT NOT NULL, position BIGINT NOT NULL, batch BIGINT NOT NULL, id TEXT NOT NULL);

CREATE TABLE runs (
    project TEXT NOT NULL,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    role TEXT NOT NULL,          -- ranking, trained or contest
    fingerprint TEXT NOT NULL,
    label_position BIGINT NOT NULL,  -- the label history up to here is what it learnt from
    details TEXT NOT NULL,       -- JSON: settings, metrics, calibration, loss history
    created_at TIMESTAMP NOT NULL
);

CREATE TABLE run_outputs (
    project TEXT NOT NULL,
    version INTEGER NOT NULL,
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    logit DOUBLE NOT NULL
);

-- Articles that a model flagged while they were still unlabelled.
CREATE TABLE flags (project TEXT NOT NULL, version INTEGER NOT NULL, id TEXT NOT NULL);

CREATE TABLE test_sides (project TEXT NOT NULL, id TEXT NOT NULL, is_test BOOLEAN NOT NULL);
