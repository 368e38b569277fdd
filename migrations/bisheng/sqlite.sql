CREATE INDEX keysetd_file_status ON knowledgefile
    (knowledge_id, file_level_path, file_type, status, tenant_id);

CREATE INDEX keysetd_file_name_asc ON knowledgefile
    (knowledge_id, file_level_path, file_name, update_time DESC, id DESC);
CREATE INDEX keysetd_file_name_desc ON knowledgefile
    (knowledge_id, file_level_path, file_name, update_time, id);

CREATE INDEX keysetd_file_type_asc ON knowledgefile
    (knowledge_id, file_level_path, file_type, {ext_rank}, update_time DESC, id DESC,
     user_id, status, tenant_id);
CREATE INDEX keysetd_file_type_desc ON knowledgefile
    (knowledge_id, file_level_path, file_type, {ext_rank}, update_time, id,
     user_id, status, tenant_id);
