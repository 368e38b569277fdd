-- The demo's document store. Only the times of expiry differ from one run to the next: what looks
-- random is a hash of the row's number.
--
--   alice   sees about half: her teams' folders, her own documents and a few single shares
--   admin   is a viewer of the folder that holds all the others
--   bob     sees only the archive, which holds the oldest documents
--   carol   has only single shares, and one of them expires every ten seconds

CREATE TABLE document (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    folder TEXT NOT NULL,
    status TEXT NOT NULL,
    owner TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TEMP TABLE team_folder (n INTEGER PRIMARY KEY, name TEXT, parent TEXT, team TEXT);
INSERT INTO team_folder VALUES
    (0, 'engineering', 'company', 'engineering'), (1, 'runbooks', 'engineering', NULL),
    (2, 'product', 'company', 'product'), (3, 'research', 'product', NULL),
    (4, 'sales', 'company', 'sales'), (5, 'contracts', 'sales', 'legal'),
    (6, 'finance', 'company', 'finance'), (7, 'legal', 'company', 'legal'),
    (8, 'archive', 'company', 'auditors');

CREATE TEMP TABLE subject (n INTEGER PRIMARY KEY, word TEXT);
INSERT INTO subject
SELECT key, value FROM json_each('["Billing", "Checkout", "Data retention", "Hiring", "Invoicing",
    "Mobile app", "Onboarding", "Partner portal", "Payroll", "Pricing", "Privacy", "Reporting",
    "Search", "Security", "Shipping", "Support", "Warehouse"]');

CREATE TEMP TABLE genre (n INTEGER PRIMARY KEY, word TEXT);
INSERT INTO genre
SELECT key, value FROM json_each('["audit", "budget", "checklist", "forecast", "guide", "notes",
    "plan", "proposal", "review", "roadmap", "survey"]');

CREATE TEMP TABLE author (n INTEGER PRIMARY KEY, name TEXT);
INSERT INTO author
SELECT key, value FROM json_each('["alice", "dmitri", "erin", "farid", "grace", "hana", "ines",
    "jonas", "kofi", "lena", "mateo", "noor", "omar", "priya", "ravi", "sofia", "yuki"]');

-- A higher id is newer. The first 1,000 documents are in the archive.
WITH RECURSIVE counter(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM counter WHERE id < 50000),
    spread(id, x) AS (SELECT id, id * 2654435761 % 2147483647 FROM counter),
    hashed(id, a, b) AS (SELECT id, x * x % 1000000007, x * x % 998244353 FROM spread)
INSERT INTO document
SELECT id, subject.word || ' ' || genre.word || ' ' || (1 + b / 1000 % 999), team_folder.name,
    iif(b % 10 < 6, 'published', iif(b % 10 < 9, 'draft', 'review')), author.name,
    datetime(1609459200 + id * 3150 + b % 3000, 'unixepoch')
FROM hashed
CROSS JOIN team_folder ON team_folder.n = iif(id <= 1000, 8, a % 8)
CROSS JOIN subject ON subject.n = a / 8 % 17
CROSS JOIN genre ON genre.n = a / 136 % 11
CROSS JOIN author ON author.n = a / 1496 % 17;

-- These are the indexes that `keysetd check` asks for.
CREATE INDEX document_recent ON document (updated_at, id);
CREATE INDEX document_recent_by_folder ON document (folder, updated_at, id);
CREATE INDEX document_recent_by_owner ON document (owner, updated_at, id);
CREATE INDEX document_recent_by_status ON document (status, updated_at, id);
CREATE INDEX document_title ON document (title, id);
CREATE INDEX document_title_by_folder ON document (folder, title, id);
CREATE INDEX document_title_by_owner ON document (owner, title, id);
CREATE INDEX document_title_by_status ON document (status, title, id);

-- No tuple says which folder a document is in, or who owns it. Its row does.
INSERT INTO demo_tuple ("user", relation, object)
SELECT 'team_folder:' || parent, 'parent', 'team_folder:' || name FROM team_folder
UNION ALL
SELECT 'team:' || team || '#member', 'viewer', 'team_folder:' || name FROM team_folder
WHERE team IS NOT NULL
UNION ALL
SELECT 'user:alice', 'shared_with', 'document:' || id FROM document WHERE id % 500 = 497
UNION ALL
VALUES ('user:alice', 'member', 'team:engineering'), ('user:alice', 'member', 'team:product'),
    ('user:bob', 'member', 'team:auditors'), ('user:admin', 'viewer', 'team_folder:company');

-- Carol's newest document expires first, so the top of her list changes. Ten shares never expire.
INSERT INTO demo_tuple
SELECT 'user:carol', 'shared_with', 'document:' || id,
    iif(id > 1000, json_object('name', 'unexpired', 'context', json_object('expires',
        strftime('%Y-%m-%dT%H:%M:%SZ', 'now', ((50000 - id) / 10) || ' seconds'))), NULL)
FROM document WHERE id % 100 = 0;
