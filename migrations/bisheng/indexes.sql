-- The indexes that are the same on every database; each dialect's own file has the rest.
-- The columns after `id` let a scan for a caller who sees little stay within the index.
-- The runner makes each statement an online one, and works out its reverse for `down`.

CREATE INDEX keysetd_knowledge_updated ON knowledge (tenant_id, type, update_time, id, user_id);
CREATE INDEX keysetd_knowledge_created ON knowledge (tenant_id, type, create_time, id, user_id);

CREATE INDEX keysetd_flow_updated ON flow (tenant_id, flow_type, update_time, id, user_id);
CREATE INDEX keysetd_assistant_updated ON assistant (tenant_id, is_delete, update_time, id, user_id);

-- Look-ups that BiSheng has no index for: a caller's own assistants, and their place in a space.
CREATE INDEX keysetd_assistant_user ON assistant (user_id);
CREATE INDEX keysetd_member_user ON space_channel_member (business_id, user_id);

-- A folder's orders. Those that end in "newest first" both ways need an index for each way.
CREATE INDEX keysetd_file_updated ON knowledgefile
    (knowledge_id, file_level_path, update_time, id,
     user_id, file_type, status, tenant_id);
CREATE INDEX keysetd_file_size_asc ON knowledgefile
    (knowledge_id, file_level_path, file_size, update_time DESC, id DESC,
     user_id, file_type, status, tenant_id);
CREATE INDEX keysetd_file_size_desc ON knowledgefile
    (knowledge_id, file_level_path, file_size, update_time, id,
     user_id, file_type, status, tenant_id);
