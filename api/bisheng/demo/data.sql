-- The demo's data, for a fresh SQLite file that holds the tables of migrations/bisheng/tables.sql.
--
-- The same every time: what looks random is a hash of the row's number. Four users matter:
--
--   1 admin   has the admin role and sees everything
--   2 alice   sees about half of each list: through her department, her group and her uploads
--   3 bob     sees about 1% of each, through grants made to him alone
--   4 carol   owns the space and some of the rest, and is in alice's group
--
-- The table demo_tuple stands in for OpenFGA's store.

-- For each number, four unrelated hashes of it.
CREATE TEMP TABLE dice (n INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c INTEGER, d INTEGER);
WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 53000),
    spread(n, x) AS (SELECT n, n * 2654435761 % 2147483647 FROM counter)
INSERT INTO dice
SELECT n, x * x % 1000000007, x * x % 998244353, x * x % 1000000009, x * x % 754974721 FROM spread;

CREATE TEMP TABLE topic (n INTEGER PRIMARY KEY, word TEXT, chinese TEXT);
INSERT INTO topic VALUES
    (0, 'Billing', '账单'), (1, 'Compliance', '合规'), (2, 'Customer support', '客服'),
    (3, 'Design', '设计'), (4, 'Finance', '财务'), (5, 'Hiring', '招聘'),
    (6, 'Infrastructure', '基础设施'), (7, 'Legal', '法务'), (8, 'Logistics', '物流'),
    (9, 'Marketing', '市场'), (10, 'Onboarding', '入职'), (11, 'Pricing', '定价'),
    (12, 'Procurement', '采购'), (13, 'Product', '产品'), (14, 'Quality', '质量'),
    (15, 'Research', '研发'), (16, 'Sales', '销售'), (17, 'Security', '安全'),
    (18, 'Training', '培训'), (19, 'Travel', '差旅');

CREATE TEMP TABLE noun (kind TEXT, n INTEGER, word TEXT, chinese TEXT, PRIMARY KEY (kind, n));
INSERT INTO noun VALUES
    ('library', 0, 'handbook', '手册'), ('library', 1, 'policies', '制度'),
    ('library', 2, 'FAQ', '常见问题'), ('library', 3, 'archive', '档案'),
    ('library', 4, 'playbook', '指南'),
    ('app', 0, 'assistant', '助手'), ('app', 1, 'reviewer', '审核'),
    ('app', 2, 'summariser', '摘要'), ('app', 3, 'helpdesk', '问答'),
    ('app', 4, 'translator', '翻译'),
    ('file', 0, 'report', '报告'), ('file', 1, 'plan', '计划'), ('file', 2, 'minutes', '纪要'),
    ('file', 3, 'budget', '预算'), ('file', 4, 'review', '总结');

-- A title, an owner and two times for each number and kind of thing. A fifth are in Chinese.
CREATE TEMP VIEW thing AS
SELECT dice.*, noun.kind, topic.word AS topic,
    iif(d % 5 = 0, topic.chinese || noun.chinese, topic.word || ' ' || noun.word) AS title,
    4 + b / 100 % 8 AS owner,
    datetime(1704067200 + c % 31536000, 'unixepoch') AS created,
    datetime(1735689600 + d % 31536000, 'unixepoch') AS updated
FROM dice CROSS JOIN topic ON topic.n = b % 20 CROSS JOIN noun ON noun.n = b / 20 % 5;

-- People. Users 4 to 11 own everything but the files that alice uploaded.

INSERT INTO tenant (id, tenant_code, tenant_name, root_dept_id) VALUES (1, 'default', 'Demo', 1);

INSERT INTO "user" (user_id, user_name, password, "delete")
SELECT key + 1, value, '', 0
FROM json_each('["admin", "alice", "bob", "carol", "dmitri", "erin", "farid", "grace",
                 "王芳", "李伟", "陈静"]');

INSERT INTO role (id, role_name, role_type) VALUES (1, 'Admin', 'global'), (2, 'Member', 'global');
INSERT INTO userrole (user_id, role_id) SELECT user_id, iif(user_id = 1, 1, 2) FROM "user";
INSERT INTO user_tenant (user_id, tenant_id, is_default, is_active)
SELECT user_id, 1, 1, 1 FROM "user";

INSERT INTO department (id, dept_id, name, parent_id, path) VALUES
    (1, 'company', 'Company', NULL, '/1/'),
    (2, 'engineering', 'Engineering', 1, '/1/2/'),
    (3, 'contractors', 'Contractors', 1, '/1/3/');
INSERT INTO user_department (user_id, department_id)
SELECT user_id, CASE user_id WHEN 2 THEN 2 WHEN 3 THEN 3 ELSE 1 END FROM "user";

INSERT INTO "group" (id, group_name) VALUES (1, 'Reviewers');
INSERT INTO usergroup (user_id, group_id, is_group_admin) VALUES (2, 1, 0), (4, 1, 0);

-- Knowledge: space 1 and 2,000 knowledge bases, a tenth of them questions and answers.

INSERT INTO knowledge (id, user_id, name, type, description, state, is_released, auth_type,
                       create_time, update_time)
VALUES (1, 4, 'Company drive', 3, 'Everyone''s documents', 1, 0, 'PRIVATE',
        '2024-01-01 09:00:00', '2024-01-01 09:00:00');

INSERT INTO knowledge (id, user_id, name, type, description, model, collection_name, index_name,
                       state, is_released, auth_type, create_time, update_time)
SELECT n, owner, title || ' ' || n, n % 10 = 0, 'Kept by the ' || lower(topic) || ' team', '1',
    'collection_' || n, 'index_' || n, 1, 0, 'PRIVATE', created, updated
FROM thing WHERE kind = 'library' AND n BETWEEN 2 AND 2001;

-- Apps: 3,500 workflows, with up to three versions each, and 1,500 assistants.

CREATE TEMP TABLE app AS
SELECT *, printf('%08x%08x%08x%08x', d, c, b, a) AS id,
    iif(n <= 3500, 'workflow', 'assistant') AS type
FROM thing WHERE kind = 'app' AND n <= 5000;

INSERT INTO flow (id, name, user_id, description, status, flow_type, create_time, update_time)
SELECT id, title || ' ' || n, owner, 'Automates ' || lower(topic) || ' work', 1 + (c % 4 > 0), 10,
    created, updated
FROM app WHERE type = 'workflow';

INSERT INTO flowversion (flow_id, name, user_id, flow_type, is_current, is_delete, create_time,
                         update_time)
SELECT id, 'v' || (version.n - 1), owner, 10, version.n = 1 + c % 3, 0, created, updated
FROM app CROSS JOIN (SELECT n FROM dice WHERE n <= 3) AS version
WHERE type = 'workflow' AND version.n <= 1 + c % 3;

INSERT INTO assistant (id, name, user_id, "desc", status, logo, model_name, temperature, max_token,
                       is_delete, create_time, update_time)
SELECT id, title || ' ' || n, owner, 'Answers questions about ' || lower(topic), 1 + (c % 4 > 0),
    '', '1', 0.5, 32000, 0, created, updated
FROM app WHERE type = 'assistant';

-- Space 1. Folders 1-20 are at its root, 21-60 inside those, and 61-100 inside 21-60. Files
-- 101-51,000 are at the root, and 2,000 more are spread over the folders.

INSERT INTO knowledgefile (id, knowledge_id, user_id, file_name, file_type, level,
                           file_level_path, status, create_time, update_time)
SELECT n, 1, owner,
    CASE WHEN n <= 20 THEN (SELECT word FROM topic WHERE topic.n = thing.n - 1)
         WHEN n <= 60 THEN iif(n <= 40, '2024', '2025')
         ELSE 'Drafts' END,
    0, (n > 20) + (n > 60),
    iif(n > 20, '/' || (1 + (n - 1) % 20), '') || iif(n > 60, '/' || (n - 40), ''),
    2, created, updated
FROM thing WHERE kind = 'file' AND n <= 100;

CREATE TEMP TABLE extension (n INTEGER PRIMARY KEY, suffix TEXT);
INSERT INTO extension
SELECT key, value FROM json_each('["pdf", "pdf", "pdf", "PDF", "docx", "docx", "doc", "xlsx",
    "xlsx", "csv", "pptx", "jpg", "png", "md", "md", "txt", "html", "zip", "json"]');

CREATE TEMP TABLE folder (id INTEGER PRIMARY KEY, level INTEGER, prefix TEXT);
INSERT INTO folder SELECT id, level, file_level_path || '/' || id FROM knowledgefile;

INSERT INTO knowledgefile (id, knowledge_id, user_id, user_name, file_name, file_type, file_source,
                           level, file_level_path, file_size, status, object_name, user_metadata,
                           create_time, update_time)
SELECT thing.n, 1, user_id, user_name, title || ' ' || thing.n || '.' || suffix, 1, 'upload',
    coalesce(folder.level + 1, 0), coalesce(folder.prefix, ''),
    iif(c % 97 = 0, NULL, (1024 + c % 1024) << (a / 100 % 14)),
    CASE d / 5 % 100 WHEN 0 THEN 3 WHEN 1 THEN 6 WHEN 2 THEN 7 ELSE 2 END,
    'original/' || thing.n || '.' || suffix, '{}', created, updated
FROM thing
CROSS JOIN extension ON extension.n = c / 1024 % 19
CROSS JOIN "user" ON user_id = iif(thing.n <= 51000 AND a % 100 >= 52, 2, owner)
LEFT JOIN folder ON thing.n > 51000 AND folder.id = 1 + a % 100
WHERE kind = 'file' AND thing.n > 100;

-- Alice's newest uploads, which the demo processes over and over. Only their status changes.
INSERT INTO knowledgefile (id, knowledge_id, user_id, user_name, file_name, file_type, file_source,
                           level, file_level_path, file_size, status, object_name, user_metadata,
                           create_time, update_time)
SELECT 53001 + key, 1, 2, 'alice', value, 1, 'upload', 0, '', 734003 * (2 + key * key), 1,
    'original/' || (53001 + key) || '.pdf', '{}', '2026-01-05 09:00:00', '2026-01-05 09:00:00'
FROM json_each('["Supplier contracts.pdf", "Incident review.pdf", "Board pack.pdf",
                 "Annual report.pdf"]');

-- Every 200th file is a second version of the one before it, which it hides.
INSERT INTO knowledge_document_version (document_id, knowledge_file_id, version_no, is_primary)
SELECT (n + 1) / 200, n, 1 + (n % 200 = 0), n % 200 = 0
FROM dice WHERE n <= 50000 AND n % 200 IN (0, 199);

-- Tags: one on half of the apps and on a tenth of the files.

INSERT INTO tag (id, name, business_type, user_id)
SELECT key + 1, value, iif(key < 4, 'application', 'knowledge_space'), 1
FROM json_each('["Featured", "Beta", "Internal", "常用", "Approved", "Draft", "机密"]');

INSERT INTO taglink (tag_id, resource_id, resource_type, user_id)
SELECT 1 + d / 10 % 4, id, iif(type = 'workflow', 5, 3), 1 FROM app WHERE d % 2 = 0
UNION ALL
SELECT 5 + d / 10 % 3, n, 8, 1 FROM dice WHERE n > 100 AND n % 10 = 0;

-- Grants. Each becomes a tuple and, if it names a relation model, a binding too.

CREATE TEMP TABLE share (type TEXT, id TEXT, subject_type TEXT, subject_id INTEGER, relation TEXT,
                         model TEXT);

CREATE TEMP TABLE resource AS
SELECT 'knowledge_library' AS type, id, user_id AS owner, a % 100 AS roll
FROM knowledge JOIN dice ON n = id WHERE knowledge.type <> 3
UNION ALL
SELECT type, id, owner, a % 100 FROM app;

INSERT INTO share SELECT type, id, 'user', owner, 'owner', NULL FROM resource;

-- A plain viewer may not use an app, so these viewers are bound to a model that may. The last
-- rule's tuples pass an OpenFGA Check for alice, but their binding shows her nothing.
WITH rule(low, high, subject_type, subject_id, relation, model) AS (VALUES
    (0, 29, 'department', 2, 'viewer', 'can_use'),
    (30, 44, 'user_group', 1, 'editor', NULL),
    (45, 49, 'user', 2, 'manager', 'manager'),
    (50, 50, 'user', 3, 'viewer', 'can_use'),
    (51, 55, 'department', 2, 'viewer', 'no_access'))
INSERT INTO share
SELECT type, id, subject_type, subject_id, relation, model
FROM resource JOIN rule ON roll BETWEEN low AND high;

-- Alice and bob may enter the space. In it they see their own files, and the folders and files
-- that are opened to them. A folder passes its grant down, until a nearer one says otherwise.
INSERT INTO share VALUES
    ('knowledge_space', 1, 'user', 4, 'owner', NULL),
    ('knowledge_space', 1, 'department', 2, 'viewer', 'enter_only'),
    ('knowledge_space', 1, 'user', 3, 'viewer', 'enter_only'),
    ('folder', 1, 'user', 3, 'viewer', 'viewer'),
    ('folder', 21, 'department', 2, 'viewer', 'no_access');

INSERT INTO share
SELECT 'folder', n, 'department', 2, 'viewer', 'viewer' FROM dice WHERE n <= 20 AND n % 2 = 1
UNION ALL
SELECT 'knowledge_file', n, iif(a % 100 = 0, 'user', 'user_group'), iif(a % 100 = 0, 3, 1),
    'viewer', 'viewer'
FROM dice WHERE n BETWEEN 101 AND 51000 AND a % 100 < 3;

INSERT INTO demo_tuple ("user", relation, object)
SELECT subject_type || ':' || subject_id || iif(subject_type = 'user', '', '#member'), relation,
    type || ':' || id
FROM share
UNION ALL
SELECT 'user:' || user_id, 'member', 'department:' || department_id FROM user_department
UNION ALL
SELECT 'user:' || user_id, 'member', 'user_group:' || group_id FROM usergroup
UNION ALL
SELECT iif(level = 0, 'knowledge_space:1', 'folder:' || iif(level = 1, 1 + (id - 1) % 20, id - 40)),
    'parent', 'folder:' || id
FROM folder
UNION ALL
VALUES ('user:1', 'super_admin', 'system:global');

WITH model(id, relation, is_system, permissions) AS (VALUES
    ('owner', 'owner', 1, '[]'),
    ('manager', 'manager', 1, '[]'),
    ('editor', 'editor', 1, '[]'),
    ('viewer', 'viewer', 1, '[]'),
    ('can_use', 'viewer', 0, '["view_kb", "use_kb", "view_app", "use_app"]'),
    ('enter_only', 'viewer', 0, '["view_space"]'),
    ('no_access', 'viewer', 0, '[]'))
INSERT INTO config ("key", value, update_time)
SELECT 'permission_relation_models_v1',
    json_group_array(json_object(
        'id', id, 'name', id, 'relation', relation, 'permissions', json(permissions),
        'permissions_explicit', json(iif(is_system, 'false', 'true')),
        'is_system', json(iif(is_system, 'true', 'false')))),
    '2026-01-01 00:00:00'
FROM model;

INSERT INTO config ("key", value, update_time)
SELECT 'permission_relation_model_bindings_v1',
    json_group_array(json_object(
        'resource_type', type, 'resource_id', id, 'subject_type', subject_type,
        'subject_id', subject_id, 'relation', relation, 'model_id', model)),
    '2026-01-01 00:00:00'
FROM share WHERE model IS NOT NULL;
