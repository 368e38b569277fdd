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
    caseless TEXT COLLATE NOCASE NULL,
    moment DATETIME NULL,
    raw BLOB NULL,
    loose  NULL,
    mostly INTEGER NULL,
    broken TEXT NULL);
INSERT INTO sample VALUES (1, 0, -1, 0, 0, FALSE, 'a', 'a', 'a', '1969-12-31', 'a', '2024-11-03 09:00:00.2501', x'00', 1.0, 1.5, CAST(x'610062'AS`TEXT`));
INSERT INTO sample VALUES (2, 7, 0, 0.1, 0.2, TRUE, 'A', 'A', 'A', '2024-02-29', 'A', '2024-11-03 09:00:00.250101', x'0000', 1.5, 2, CAST(x'61ff'AS`TEXT`));
INSERT INTO sample VALUES (3, -3, 1, 0.10000000000000000001, 0.3, FALSE, 'a ', 'a ', 'a ', '9999-12-31', 'a ', '2024-11-03 09:00:00.2509', x'0001', 2, 'a', 'b');
INSERT INTO sample VALUES (4, 0, 9007199254740992, 0.10000000000000000002, 0.30000000000000004, TRUE, 'á', 'á', 'á', '1000-01-01', 'á', '2024-11-03 23:59:59.999999', x'27', '1', '1x', 'a');
INSERT INTO sample VALUES (5, 7, 9007199254740993, 12345678901234567890.5, 0.3000000000000001, FALSE, 'ab', 'ab', 'ab', '1969-12-31', 'ab', '2024-11-03 01:30:00', x'5c', '2', x'31', CAST(x'610062'AS`TEXT`));
INSERT INTO sample VALUES (6, -3, 9223372036854775807, -1.5, 1e-300, TRUE, 'k_x', 'k_x', 'k_x', '2024-02-29', 'k_x', '2024-11-03 05:30:00', x'61', 'a', 1, CAST(x'61ff'AS`TEXT`));
INSERT INTO sample VALUES (7, 0, -9223372036854775807, 0, 1e22, FALSE, 'Kz', 'Kz', 'Kz', '9999-12-31', 'Kz', '2024-11-03 06:30:00', x'6100', '', 1.5, 'b');
INSERT INTO sample VALUES (8, 7, -1, 0.1, -1e308, TRUE, 'ka', 'ka', 'ka', '1000-01-01', 'ka', '2024-11-03T01:30:00Z', x'80', x'31', 2, 'a');
INSERT INTO sample VALUES (9, -3, 0, 0.10000000000000000001, 0, FALSE, 'ß', 'ß', 'ß', '1969-12-31', 'ß', '2024-11-03 00:00:00', x'ff', x'', 'a', CAST(x'610062'AS`TEXT`));
INSERT INTO sample VALUES (10, 0, 1, 0.10000000000000000002, 0.2, TRUE, 'ss', 'ss', 'ss', '2024-02-29', 'ss', '2024-11-03 09:00:00.2501', x'', 9e999, '1x', CAST(x'61ff'AS`TEXT`));
INSERT INTO sample VALUES (11, 7, 9007199254740992, 12345678901234567890.5, 0.3, FALSE, 'it''s', 'it''s', 'it''s', '9999-12-31', 'it''s', '2024-11-03 09:00:00.250101', x'00', -9e999, x'31', 'b');
INSERT INTO sample VALUES (12, -3, 9007199254740993, -1.5, 0.30000000000000004, TRUE, '中文', '中文', '中文', '1000-01-01', '中文', '2024-11-03 09:00:00.2509', x'0000', 9007199254740993, 1, 'a');
INSERT INTO sample VALUES (13, 0, 9223372036854775807, 0, 0.3000000000000001, FALSE, '😀', '😀', '😀', '1969-12-31', '😀', '2024-11-03 23:59:59.999999', x'0001', 1, 1.5, CAST(x'610062'AS`TEXT`));
INSERT INTO sample VALUES (14, 7, -9223372036854775807, 0.1, 1e-300, TRUE, '10', '10', '10', '2024-02-29', '10', '2024-11-03 01:30:00', x'27', 1.0, 2, CAST(x'61ff'AS`TEXT`));
INSERT INTO sample VALUES (15, -3, -1, 0.10000000000000000001, 1e22, FALSE, '9', '9', '9', '9999-12-31', '9', '2024-11-03 05:30:00', x'5c', 1.5, 'a', 'b');
INSERT INTO sample VALUES (16, 0, 0, 0.10000000000000000002, -1e308, TRUE, '', '', '', '1000-01-01', '', '2024-11-03 06:30:00', x'61', 2, '1x', 'a');
INSERT INTO sample VALUES (17, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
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
