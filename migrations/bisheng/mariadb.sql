CREATE INDEX keysetd_file_status ON knowledgefile
    (knowledge_id, file_level_path, file_type, status, tenant_id);

-- The short prefix leaves room in the key for BiSheng to widen file_name to 700 characters.
CREATE INDEX keysetd_file_name_asc ON knowledgefile
    (knowledge_id, file_level_path(63), file_name, update_time DESC, id DESC);
CREATE INDEX keysetd_file_name_desc ON knowledgefile
    (knowledge_id, file_level_path(63), file_name, update_time, id);

-- Only with --with-columns: once a table has an indexed virtual column, MariaDB can no longer
-- add or drop its other columns instantly.
ALTER TABLE knowledgefile ADD COLUMN keysetd_ext_rank SMALLINT AS {ext_rank} VIRTUAL INVISIBLE;
CREATE INDEX keysetd_file_type_asc ON knowledgefile
    (knowledge_id, file_level_path, file_type, keysetd_ext_rank, update_time DESC, id DESC,
     user_id, status, tenant_id);
CREATE INDEX keysetd_file_type_desc ON knowledgefile
    (knowledge_id, file_level_path, file_type, keysetd_ext_rank, update_time, id,
     user_id, status, tenant_id);
