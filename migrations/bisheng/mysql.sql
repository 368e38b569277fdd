CREATE INDEX keysetd_file_status ON knowledgefile
    (knowledge_id, file_level_path, file_type, status, tenant_id);

-- An index on file_name itself would nearly fill the key length, and BiSheng's next upgrade to
-- widen that column, or the path, would fail. A copy and a prefix stay the size they are.
ALTER TABLE knowledgefile ADD COLUMN keysetd_name VARCHAR(500) COLLATE {file_name_collation}
    AS (LEFT(file_name, 500)) VIRTUAL INVISIBLE;
CREATE INDEX keysetd_file_name_asc ON knowledgefile
    (knowledge_id, file_level_path(191), keysetd_name, update_time DESC, id DESC);
CREATE INDEX keysetd_file_name_desc ON knowledgefile
    (knowledge_id, file_level_path(191), keysetd_name, update_time, id);

ALTER TABLE knowledgefile ADD COLUMN keysetd_ext_rank SMALLINT AS {ext_rank} VIRTUAL INVISIBLE;
CREATE INDEX keysetd_file_type_asc ON knowledgefile
    (knowledge_id, file_level_path, file_type, keysetd_ext_rank, update_time DESC, id DESC,
     user_id, status, tenant_id);
CREATE INDEX keysetd_file_type_desc ON knowledgefile
    (knowledge_id, file_level_path, file_type, keysetd_ext_rank, update_time, id,
     user_id, status, tenant_id);
