CREATE TYPE stage AS ENUM ('new', 'active', 'it''s', 'done', '2');
CREATE TABLE sample (id INT PRIMARY KEY,
    small SMALLINT NULL,
    big BIGINT NULL,
    exact DECIMAL(45, 20) NULL,
    wide DOUBLE PRECISION NULL,
    flag BOOLEAN NULL,
    word VARCHAR(20) NULL,
    padded CHAR(6) NULL,
    prose TEXT NULL,
    born DATE NULL,
    narrow REAL NULL,
    clock TIME NULL,
    moment TIMESTAMP NULL,
    raw BYTEA NULL,
    uid UUID NULL,
    german TEXT COLLATE "de-x-icu" NULL,
    stage stage NULL,
    instant TIMESTAMPTZ NULL);
INSERT INTO sample VALUES (1, 0, -1, 0, 0, FALSE, 'a', 'a', 'a', '1969-12-31', 0, '09:00:00.2501', '2024-11-03 09:00:00.2501', '\x00', '0a000000-0000-4999-8000-000000000000', 'a', 'active', '2024-11-03 09:00:00.2501');
INSERT INTO sample VALUES (2, 7, 0, 0.1, 0.2, TRUE, 'A', 'A', 'A', '2024-02-29', 5.1, '09:00:00.250101', '2024-11-03 09:00:00.250101', '\x0000', '9c000000-0000-1000-8000-000000000009', 'A', 'it''s', '2024-11-03 09:00:00.250101');
INSERT INTO sample VALUES (3, -3, 1, 0.10000000000000000001, 0.3, FALSE, 'a ', 'a ', 'a ', '9999-12-31', 5.1000004, '09:00:00.2509', '2024-11-03 09:00:00.2509', '\x0001', '9c000000-0000-4999-8000-000000000009', 'a ', 'done', '2024-11-03 09:00:00.2509');
INSERT INTO sample VALUES (4, 0, 9007199254740992, 0.10000000000000000002, 0.30000000000000004, TRUE, 'á', 'á', 'á', '1000-01-01', 16777216, '23:59:59.999999', '2024-11-03 23:59:59.999999', '\x27', 'e1000000-0000-1000-8000-00000000000e', 'á', '2', '2024-11-03 23:59:59.999999');
INSERT INTO sample VALUES (5, 7, 9007199254740993, 12345678901234567890.5, 0.3000000000000001, FALSE, 'ab', 'ab', 'ab', '1969-12-31', 1e-30, '00:00:00', '2024-11-03 01:30:00', '\x5c', 'e1000000-0000-4999-8000-00000000000e', 'ab', 'new', '2024-11-03 01:30:00');
INSERT INTO sample VALUES (6, -3, 9223372036854775807, -1.5, 1e-300, TRUE, 'k_x', 'k_x', 'k_x', '2024-02-29', 3.4e38, '09:00:00.2501', '2024-11-03 05:30:00', '\x61', '0a000000-0000-1000-8000-000000000000', 'k_x', 'active', '2024-11-03 05:30:00');
INSERT INTO sample VALUES (7, 0, -9223372036854775807, 0, 1e22, FALSE, 'Kz', 'Kz', 'Kz', '9999-12-31', -0.1, '09:00:00.250101', '2024-11-03 06:30:00', '\x6100', '0a000000-0000-4999-8000-000000000000', 'Kz', 'it''s', '2024-11-03 06:30:00');
INSERT INTO sample VALUES (8, 7, -1, 0.1, -1e308, TRUE, 'ka', 'ka', 'ka', '1000-01-01', 0, '09:00:00.2509', '2024-11-03 00:00:00', '\x80', '9c000000-0000-1000-8000-000000000009', 'ka', 'done', '2024-11-03 01:30:00-04');
INSERT INTO sample VALUES (9, -3, 0, 0.10000000000000000001, 0, FALSE, 'ß', 'ß', 'ß', '1969-12-31', 5.1, '23:59:59.999999', '2024-11-03 09:00:00.2501', '\xff', '9c000000-0000-4999-8000-000000000009', 'ß', '2', '2024-11-03 01:30:00-05');
INSERT INTO sample VALUES (10, 0, 1, 0.10000000000000000002, 0.2, TRUE, 'ss', 'ss', 'ss', '2024-02-29', 5.1000004, '00:00:00', '2024-11-03 09:00:00.250101', '\x', 'e1000000-0000-1000-8000-00000000000e', 'ss', 'new', '2024-11-03 00:00:00');
INSERT INTO sample VALUES (11, 7, 9007199254740992, 12345678901234567890.5, 0.3, FALSE, 'it''s', 'it''s', 'it''s', '9999-12-31', 16777216, '09:00:00.2501', '2024-11-03 09:00:00.2509', '\x00', 'e1000000-0000-4999-8000-00000000000e', 'it''s', 'active', '2024-11-03 09:00:00.2501');
INSERT INTO sample VALUES (12, -3, 9007199254740993, -1.5, 0.30000000000000004, TRUE, '中文', '中文', '中文', '1000-01-01', 1e-30, '09:00:00.250101', '2024-11-03 23:59:59.999999', '\x0000', '0a000000-0000-1000-8000-000000000000', '中文', 'it''s', '2024-11-03 09:00:00.250101');
INSERT INTO sample VALUES (13, 0, 9223372036854775807, 0, 0.3000000000000001, FALSE, '😀', '😀', '😀', '1969-12-31', 3.4e38, '09:00:00.2509', '2024-11-03 01:30:00', '\x0001', '0a000000-0000-4999-8000-000000000000', '😀', 'done', '2024-11-03 09:00:00.2509');
INSERT INTO sample VALUES (14, 7, -9223372036854775807, 0.1, 1e-300, TRUE, '10', '10', '10', '2024-02-29', -0.1, '23:59:59.999999', '2024-11-03 05:30:00', '\x27', '9c000000-0000-1000-8000-000000000009', '10', '2', '2024-11-03 23:59:59.999999');
INSERT INTO sample VALUES (15, -3, -1, 0.10000000000000000001, 1e22, FALSE, '9', '9', '9', '9999-12-31', 0, '00:00:00', '2024-11-03 06:30:00', '\x5c', '9c000000-0000-4999-8000-000000000009', '9', 'new', '2024-11-03 01:30:00');
INSERT INTO sample VALUES (16, 0, 0, 0.10000000000000000002, -1e308, TRUE, '', '', '', '1000-01-01', 5.1, '09:00:00.2501', '2024-11-03 00:00:00', '\x61', 'e1000000-0000-1000-8000-00000000000e', '', 'active', '2024-11-03 05:30:00');
INSERT INTO sample VALUES (17, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE note (id INT PRIMARY KEY, project_id INT NOT NULL, org INT NOT NULL,
    title CHAR(40) NOT NULL, score INT, made DATE, body TEXT, password_hash VARCHAR(9));
CREATE INDEX note_made ON note (made);
CREATE TABLE old_note (id INT PRIMARY KEY, score INT);
INSERT INTO old_note VALUES (1, 2), (2, NULL), (3, 0), (4, 1);
INSERT INTO note VALUES (1, 7, 1, 'Note 1', 1, '2025-01-02', '1xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx', 'x');
INSERT INTO note VALUES (2, 7, 1, 'note 2', 2, '2025-01-03', '0xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx', 'x');
INSERT INTO note VALUES (3, 7, 1, 'Note 3', 3, '2025-01-01', '1xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx', 'x');
INSERT INTO note VALUES (4, 7, 1, 'note 4', NULL, '2025-01-02', NULL, 'x');
INSERT INTO note VALUES (5, 7, 1, 'Note 0', 1, '2025-01-03', NULL, 'x');
INSERT INTO note VALUES (6, 7, 1, 'note 1', 2, '2025-01-01', NULL, 'x');
INSERT INTO note VALUES (7, 7, 1, 'Note 2', 3, '2025-01-02', NULL, 'x');
INSERT INTO note VALUES (8, 7, 1, 'note 3', NULL, '2025-01-03', NULL, 'x');
INSERT INTO note VALUES (9, 7, 1, 'Note 4', 1, '2025-01-01', NULL, 'x');
INSERT INTO note VALUES (10, 7, 1, 'note 0', 2, '2025-01-02', NULL, 'x');
INSERT INTO note VALUES (11, 7, 1, 'Note 1', 3, '2025-01-03', NULL, 'x');
INSERT INTO note VALUES (12, 7, 1, 'note 2', NULL, '2025-01-01', NULL, 'x');
INSERT INTO note VALUES (13, 7, 1, 'Note 3', 1, '2025-01-02', NULL, 'x');
INSERT INTO note VALUES (14, 7, 1, 'note 4', 2, '2025-01-03', NULL, 'x');
INSERT INTO note VALUES (15, 7, 1, 'Note 0', 3, '2025-01-01', NULL, 'x');
INSERT INTO note VALUES (16, 7, 1, 'note 1', NULL, '2025-01-02', NULL, 'x');
INSERT INTO note VALUES (17, 7, 1, 'Note 2', 1, '2025-01-03', NULL, 'x');
