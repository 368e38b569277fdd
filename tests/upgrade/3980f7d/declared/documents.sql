CREATE TABLE author (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL);
CREATE TABLE document (id INT PRIMARY KEY, project_id INT NOT NULL, org INT NOT NULL,
    author_id INT, title VARCHAR(40), price INT NOT NULL);
CREATE TABLE tag (document_id INT NOT NULL, word VARCHAR(20) NOT NULL);
INSERT INTO author VALUES (1, 'ann'), (2, 'bob');
INSERT INTO document VALUES (1, 7, 1, 1, 'Plan A', 1), (2, 7, 1, 1, 'plan b', 2),
    (3, 7, 1, 2, 'Plan C', 3), (4, 7, 1, 1, 'Plan D', 4), (5, 7, 1, 1, 'Plan E', 5),
    (6, 7, 1, 1, 'Plan F', 6), (7, 8, 1, 1, 'Plan G', 1), (8, 7, 2, NULL, NULL, 1);
INSERT INTO tag VALUES (1, 'draft'), (1, 'red'), (1, 'blue'), (5, 'green');
