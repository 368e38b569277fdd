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
    huge BIGINT UNSIGNED NULL,
    narrow FLOAT NULL,
    clock TIME(6) NULL,
    moment DATETIME(6) NULL,
    instant TIMESTAMP(6) NULL,
    rounded FLOAT(4, 1) NULL,
    vintage YEAR NULL,
    bits BIT(9) NULL,
    raw VARBINARY(8) NULL,
    cased VARCHAR(20) COLLATE utf8mb4_bin NULL,
    latin VARCHAR(20) CHARACTER SET latin1 NULL,
    stage ENUM ('new', 'active', 'it''s', 'done', '2') NULL,
    choices SET('z', 'a', 'm') NULL,
    modern VARCHAR(20) COLLATE utf8mb4_0900_ai_ci NULL);
INSERT INTO sample VALUES (1, 0, -1, 0, 0, FALSE, 'a', 'a', 'a', '1969-12-31', 9223372036854775807, 0, '09:00:00.2501', '2024-11-03 09:00:00.2501', '2024-11-03 09:00:00.2501', 0.1, 1901, 1, x'00', 'a', 'A', 'active', 'z', 'a');
INSERT INTO sample VALUES (2, 7, 0, 0.1, 0.2, TRUE, 'A', 'A', 'A', '2024-02-29', 9223372036854775808, 5.1, '09:00:00.250101', '2024-11-03 09:00:00.250101', '2024-11-03 09:00:00.250101', 5.1, 2024, 48, x'0000', 'A', 'å', 'it''s', 'a', 'A');
INSERT INTO sample VALUES (3, -3, 1, 0.10000000000000000001, 0.3, FALSE, 'a ', 'a ', 'a ', '9999-12-31', 18446744073709551614, 5.1000004, '09:00:00.2509', '2024-11-03 09:00:00.2509', '2024-11-03 09:00:00.2509', 5.2, 0, 256, x'0001', 'a ', 'z', 'done', 'z,m', 'a ');
INSERT INTO sample VALUES (4, 0, 9007199254740992, 0.10000000000000000002, 0.30000000000000004, TRUE, 'á', 'á', 'á', '1000-01-01', 18446744073709551615, 16777216, '23:59:59.999999', '2024-11-03 23:59:59.999999', '2024-11-03 23:59:59.999999', 99.9, 1901, 511, x'27', 'á', 'ü', '2', 'a,m', 'á');
INSERT INTO sample VALUES (5, 7, 9007199254740993, 12345678901234567890.5, 0.3000000000000001, FALSE, 'ab', 'ab', 'ab', '1969-12-31', 0, 1e-30, '-01:00:00', '2024-11-03 01:30:00', '2024-11-03 01:30:00', 0, 2024, 0, x'5c', 'ab', 'y', 'new', '', 'ab');
INSERT INTO sample VALUES (6, -3, 9223372036854775807, -1.5, 1e-300, TRUE, 'k_x', 'k_x', 'k_x', '2024-02-29', 9223372036854775807, 3.4e38, '-00:00:00.5', '2024-11-03 05:30:00', '2024-11-03 05:30:00', 0.1, 0, 1, x'61', 'k_x', 'a', 'active', 'z', 'k_x');
INSERT INTO sample VALUES (7, 0, -9223372036854775807, 0, 1e22, FALSE, 'Kz', 'Kz', 'Kz', '9999-12-31', 9223372036854775808, -0.1, '838:59:59', '2024-11-03 06:30:00', '2024-11-03 06:30:00', 5.1, 1901, 48, x'6100', 'Kz', 'A', 'it''s', 'a', 'Kz');
INSERT INTO sample VALUES (8, 7, -1, 0.1, -1e308, TRUE, 'ka', 'ka', 'ka', '1000-01-01', 18446744073709551614, 0, '00:00:00', '2024-11-03 00:00:00', '2024-11-03 00:00:00', 5.2, 2024, 256, x'80', 'ka', 'å', 'done', 'z,m', 'ka');
INSERT INTO sample VALUES (9, -3, 0, 0.10000000000000000001, 0, FALSE, 'ß', 'ß', 'ß', '1969-12-31', 18446744073709551615, 5.1, '09:00:00.2501', '2024-11-03 09:00:00.2501', '2024-11-03 09:00:00.2501', 99.9, 0, 511, x'ff', 'ß', 'z', '2', 'a,m', 'ß');
INSERT INTO sample VALUES (10, 0, 1, 0.10000000000000000002, 0.2, TRUE, 'ss', 'ss', 'ss', '2024-02-29', 0, 5.1000004, '09:00:00.250101', '2024-11-03 09:00:00.250101', '2024-11-03 09:00:00.250101', 0, 1901, 0, x'', 'ss', 'ü', 'new', '', 'ss');
INSERT INTO sample VALUES (11, 7, 9007199254740992, 12345678901234567890.5, 0.3, FALSE, 'it''s', 'it''s', 'it''s', '9999-12-31', 9223372036854775807, 16777216, '09:00:00.2509', '2024-11-03 09:00:00.2509', '2024-11-03 09:00:00.2509', 0.1, 2024, 1, x'00', 'it''s', 'y', 'active', 'z', 'it''s');
INSERT INTO sample VALUES (12, -3, 9007199254740993, -1.5, 0.30000000000000004, TRUE, '中文', '中文', '中文', '1000-01-01', 9223372036854775808, 1e-30, '23:59:59.999999', '2024-11-03 23:59:59.999999', '2024-11-03 23:59:59.999999', 5.1, 0, 48, x'0000', '中文', 'a', 'it''s', 'a', '中文');
INSERT INTO sample VALUES (13, 0, 9223372036854775807, 0, 0.3000000000000001, FALSE, '😀', '😀', '😀', '1969-12-31', 18446744073709551614, 3.4e38, '-01:00:00', '2024-11-03 01:30:00', '2024-11-03 01:30:00', 5.2, 1901, 256, x'0001', '😀', 'A', 'done', 'z,m', '😀');
INSERT INTO sample VALUES (14, 7, -9223372036854775807, 0.1, 1e-300, TRUE, '10', '10', '10', '2024-02-29', 18446744073709551615, -0.1, '-00:00:00.5', '2024-11-03 05:30:00', '2024-11-03 05:30:00', 99.9, 2024, 511, x'27', '10', 'å', '2', 'a,m', '10');
INSERT INTO sample VALUES (15, -3, -1, 0.10000000000000000001, 1e22, FALSE, '9', '9', '9', '9999-12-31', 0, 0, '838:59:59', '2024-11-03 06:30:00', '2024-11-03 06:30:00', 0, 0, 0, x'5c', '9', 'z', 'new', '', '9');
INSERT INTO sample VALUES (16, 0, 0, 0.10000000000000000002, -1e308, TRUE, '', '', '', '1000-01-01', 9223372036854775807, 5.1, '00:00:00', '2024-11-03 00:00:00', '2024-11-03 00:00:00', 0.1, 1901, 1, x'61', '', 'ü', 'active', 'z', '');
INSERT INTO sample VALUES (17, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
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
