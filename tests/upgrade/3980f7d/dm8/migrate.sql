CREATE TABLE tenant (
    id INTEGER PRIMARY KEY,
    tenant_code VARCHAR(64) NOT NULL,
    tenant_name VARCHAR(128) NOT NULL,
    logo VARCHAR(512),
    root_dept_id INTEGER,
    status VARCHAR(16) NOT NULL DEFAULT 'active',
    parent_tenant_id INTEGER,
    share_default_to_children INTEGER NOT NULL DEFAULT 1,
    contact_name VARCHAR(64),
    contact_phone VARCHAR(32),
    contact_email VARCHAR(128),
    quota_config TEXT,
    storage_config TEXT,
    create_user INTEGER,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (tenant_code)
);
CREATE TABLE "user" (
    user_id INTEGER PRIMARY KEY,
    user_name VARCHAR(255) NOT NULL,
    email VARCHAR(255),
    phone_number VARCHAR(255),
    dept_id VARCHAR(255),
    remark VARCHAR(255),
    avatar VARCHAR(255),
    source VARCHAR(32) NOT NULL DEFAULT 'local',
    external_id VARCHAR(255),
    "delete" INTEGER NOT NULL,
    disable_source VARCHAR(32),
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    password VARCHAR(255) NOT NULL,
    password_update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    token_version INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE role (
    id INTEGER PRIMARY KEY,
    role_name VARCHAR(255) NOT NULL,
    role_type VARCHAR(16) NOT NULL DEFAULT 'tenant',
    department_id INTEGER,
    quota_config TEXT,
    remark VARCHAR(255),
    group_id INTEGER,
    knowledge_space_file_limit INTEGER,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_user INTEGER,
    department_scope_key INTEGER
);
CREATE TABLE userrole (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL,
    role_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (user_id, id)
);
CREATE TABLE user_tenant (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL,
    is_default INTEGER NOT NULL DEFAULT 0,
    status VARCHAR(16) NOT NULL DEFAULT 'active',
    is_active INTEGER,
    last_access_time TIMESTAMP(0),
    join_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (user_id, id)
);
CREATE TABLE department (
    id INTEGER PRIMARY KEY,
    dept_id VARCHAR(64) NOT NULL,
    name VARCHAR(128) NOT NULL,
    parent_id INTEGER,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    path VARCHAR(512) NOT NULL DEFAULT '',
    sort_order INTEGER NOT NULL DEFAULT 0,
    source VARCHAR(32) NOT NULL DEFAULT 'local',
    external_id VARCHAR(128),
    status VARCHAR(16) NOT NULL DEFAULT 'active',
    is_tenant_root INTEGER NOT NULL DEFAULT 0,
    mounted_tenant_id INTEGER,
    is_deleted SMALLINT NOT NULL DEFAULT 0,
    last_sync_ts BIGINT NOT NULL DEFAULT 0,
    default_role_ids TEXT,
    concurrent_session_limit INTEGER NOT NULL DEFAULT 0,
    create_user INTEGER,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (dept_id),
    UNIQUE (path, id)
);
CREATE TABLE user_department (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL,
    department_id INTEGER NOT NULL,
    is_primary SMALLINT NOT NULL DEFAULT 1,
    source VARCHAR(32) NOT NULL DEFAULT 'local',
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (user_id, department_id)
);
CREATE TABLE "group" (
    id INTEGER PRIMARY KEY,
    group_name VARCHAR(255) NOT NULL,
    remark VARCHAR(255),
    visibility VARCHAR(16) NOT NULL DEFAULT 'public',
    create_user INTEGER,
    update_user INTEGER,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    UNIQUE (tenant_id, group_name)
);
CREATE TABLE usergroup (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL,
    group_id INTEGER NOT NULL,
    is_group_admin SMALLINT NOT NULL,
    remark VARCHAR(255),
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (user_id, id)
);
CREATE TABLE config (
    id INTEGER PRIMARY KEY,
    "key" VARCHAR(255) NOT NULL,
    "comment" VARCHAR(255),
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    value TEXT,
    UNIQUE ("key")
);
CREATE TABLE knowledge (
    id INTEGER PRIMARY KEY,
    user_id INTEGER,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    name VARCHAR(200) NOT NULL,
    type INTEGER NOT NULL,
    description VARCHAR(255),
    model VARCHAR(255),
    collection_name VARCHAR(255),
    index_name VARCHAR(255),
    state INTEGER,
    is_released SMALLINT NOT NULL,
    auth_type VARCHAR(16) NOT NULL,
    is_shared SMALLINT NOT NULL DEFAULT 0,
    auto_tag_enabled SMALLINT NOT NULL DEFAULT 0,
    auto_tag_library_id INTEGER,
    metadata_fields TEXT,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (user_id, id)
);
CREATE TABLE knowledgefile (
    id INTEGER PRIMARY KEY,
    user_id INTEGER,
    user_name VARCHAR(255),
    knowledge_id INTEGER NOT NULL,
    thumbnails VARCHAR(255),
    file_name VARCHAR(500) NOT NULL,
    file_type INTEGER NOT NULL,
    file_source VARCHAR(255),
    "level" INTEGER,
    file_level_path VARCHAR(255),
    abstract TEXT,
    file_size INTEGER,
    md5 VARCHAR(255),
    parse_type VARCHAR(255),
    split_rule TEXT,
    preview_file_object_name VARCHAR(255),
    bbox_object_name VARCHAR(255),
    status INTEGER,
    object_name VARCHAR(255),
    user_metadata TEXT,
    remark VARCHAR(4096),
    file_encoding VARCHAR(64),
    simhash VARCHAR(16),
    similar_status INTEGER NOT NULL DEFAULT 0,
    updater_id INTEGER,
    updater_name VARCHAR(255),
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (knowledge_id, file_level_path, id),
    UNIQUE (user_id, id)
);
CREATE TABLE knowledge_document (
    id INTEGER PRIMARY KEY,
    knowledge_id INTEGER NOT NULL,
    file_level_path VARCHAR(255),
    "level" INTEGER,
    primary_version_id INTEGER,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP 
);
CREATE TABLE knowledge_document_version (
    id INTEGER PRIMARY KEY,
    document_id INTEGER NOT NULL,
    knowledge_file_id INTEGER NOT NULL,
    version_no INTEGER NOT NULL,
    is_primary SMALLINT NOT NULL,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (document_id, version_no),
    UNIQUE (knowledge_file_id, id)
);
CREATE TABLE space_channel_member (
    id INTEGER PRIMARY KEY,
    business_id VARCHAR(36) NOT NULL,
    business_type VARCHAR(16) NOT NULL,
    user_id INTEGER NOT NULL,
    user_role VARCHAR(16) NOT NULL,
    status VARCHAR(16) NOT NULL DEFAULT 'ACTIVE',
    membership_source VARCHAR(32) NOT NULL DEFAULT 'manual',
    department_admin_promoted_from_role VARCHAR(32),
    relation VARCHAR(32),
    grant_subject_type VARCHAR(32),
    grant_subject_id INTEGER,
    grant_relation VARCHAR(32),
    grant_include_children SMALLINT NOT NULL DEFAULT 0,
    grant_model_id VARCHAR(64),
    grant_binding_key VARCHAR(255),
    is_pinned SMALLINT NOT NULL DEFAULT 0,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (business_id, id)
);
CREATE TABLE department_knowledge_space (
    id INTEGER PRIMARY KEY,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    department_id INTEGER NOT NULL,
    space_id INTEGER NOT NULL,
    created_by INTEGER NOT NULL,
    approval_enabled SMALLINT NOT NULL DEFAULT 1,
    sensitive_check_enabled SMALLINT NOT NULL DEFAULT 0,
    is_hidden SMALLINT NOT NULL DEFAULT 0,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (department_id),
    UNIQUE (space_id)
);
CREATE TABLE flow (
    id VARCHAR(255) NOT NULL PRIMARY KEY,
    name VARCHAR(255) NOT NULL,
    user_id INTEGER,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    description VARCHAR(1000),
    logo VARCHAR(255),
    status INTEGER,
    flow_type INTEGER,
    is_shared SMALLINT NOT NULL DEFAULT 0,
    guide_word VARCHAR(1000),
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    data TEXT,
    UNIQUE (user_id, id)
);
CREATE TABLE flowversion (
    id INTEGER PRIMARY KEY,
    flow_id VARCHAR(32) NOT NULL,
    name VARCHAR(255) NOT NULL,
    data TEXT,
    description VARCHAR(1000),
    user_id INTEGER,
    flow_type INTEGER,
    is_current INTEGER,
    is_delete INTEGER,
    original_version_id INTEGER,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (flow_id, id)
);
CREATE TABLE assistant (
    id VARCHAR(255) NOT NULL PRIMARY KEY,
    name VARCHAR(255) NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    logo VARCHAR(255) NOT NULL,
    "desc" TEXT,
    system_prompt TEXT,
    prompt TEXT,
    guide_word TEXT,
    guide_question TEXT,
    model_name VARCHAR(255) NOT NULL,
    temperature FLOAT NOT NULL,
    max_token INTEGER NOT NULL,
    status INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    is_delete INTEGER NOT NULL,
    is_shared SMALLINT NOT NULL DEFAULT 0,
    knowledge_auth SMALLINT NOT NULL DEFAULT 0,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP 
);
CREATE TABLE tag (
    id INTEGER PRIMARY KEY,
    name VARCHAR(255),
    business_type VARCHAR(255) NOT NULL,
    business_id VARCHAR(36),
    user_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP 
);
CREATE TABLE taglink (
    id INTEGER PRIMARY KEY,
    tag_id INTEGER NOT NULL,
    resource_id VARCHAR(255) NOT NULL,
    resource_type INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time TIMESTAMP(0) NOT NULL DEFAULT CURRENT_TIMESTAMP ,
    UNIQUE (resource_id, resource_type, tag_id),
    UNIQUE (tag_id, id)
);
CREATE INDEX keysetd_knowledge_updated ON knowledge (tenant_id, type, update_time, id, user_id);
CREATE INDEX keysetd_knowledge_created ON knowledge (tenant_id, type, create_time, id, user_id);
CREATE INDEX keysetd_flow_updated ON flow (tenant_id, flow_type, update_time, id, user_id);
CREATE INDEX keysetd_assistant_updated ON assistant (tenant_id, is_delete, update_time, id, user_id);
CREATE INDEX keysetd_assistant_user ON assistant (user_id);
CREATE INDEX keysetd_member_user ON space_channel_member (business_id, user_id);
CREATE INDEX keysetd_file_updated ON knowledgefile
    (knowledge_id, file_level_path, update_time, id,
     user_id, file_type, status, tenant_id);
CREATE INDEX keysetd_file_size_asc ON knowledgefile
    (knowledge_id, file_level_path, file_size, update_time DESC, id DESC,
     user_id, file_type, status, tenant_id);
CREATE INDEX keysetd_file_size_desc ON knowledgefile
    (knowledge_id, file_level_path, file_size, update_time, id,
     user_id, file_type, status, tenant_id);
CREATE INDEX keysetd_file_status ON knowledgefile
    (knowledge_id, file_level_path, file_type, status, tenant_id);
CREATE INDEX keysetd_file_name_asc ON knowledgefile
    (knowledge_id, file_level_path, file_name, update_time DESC, id DESC);
CREATE INDEX keysetd_file_name_desc ON knowledgefile
    (knowledge_id, file_level_path, file_name, update_time, id);
CREATE INDEX keysetd_file_type_asc ON knowledgefile
    (knowledge_id, file_level_path, file_type, (CASE WHEN LOWER(file_name) LIKE '%.pdf' THEN 1 WHEN LOWER(file_name) LIKE '%.docx' THEN 2 WHEN LOWER(file_name) LIKE '%.doc' THEN 3 WHEN LOWER(file_name) LIKE '%.xlsx' THEN 4 WHEN LOWER(file_name) LIKE '%.xls' THEN 5 WHEN LOWER(file_name) LIKE '%.csv' THEN 6 WHEN LOWER(file_name) LIKE '%.pptx' THEN 7 WHEN LOWER(file_name) LIKE '%.ppt' THEN 8 WHEN LOWER(file_name) LIKE '%.jpg' THEN 9 WHEN LOWER(file_name) LIKE '%.jpeg' THEN 10 WHEN LOWER(file_name) LIKE '%.png' THEN 11 WHEN LOWER(file_name) LIKE '%.bmp' THEN 12 WHEN LOWER(file_name) LIKE '%.md' THEN 13 WHEN LOWER(file_name) LIKE '%.txt' THEN 14 WHEN LOWER(file_name) LIKE '%.html' THEN 15 WHEN LOWER(file_name) LIKE '%.ofd' THEN 16 ELSE 999 END), update_time DESC, id DESC);
CREATE INDEX keysetd_file_type_desc ON knowledgefile
    (knowledge_id, file_level_path, file_type, (CASE WHEN LOWER(file_name) LIKE '%.pdf' THEN 1 WHEN LOWER(file_name) LIKE '%.docx' THEN 2 WHEN LOWER(file_name) LIKE '%.doc' THEN 3 WHEN LOWER(file_name) LIKE '%.xlsx' THEN 4 WHEN LOWER(file_name) LIKE '%.xls' THEN 5 WHEN LOWER(file_name) LIKE '%.csv' THEN 6 WHEN LOWER(file_name) LIKE '%.pptx' THEN 7 WHEN LOWER(file_name) LIKE '%.ppt' THEN 8 WHEN LOWER(file_name) LIKE '%.jpg' THEN 9 WHEN LOWER(file_name) LIKE '%.jpeg' THEN 10 WHEN LOWER(file_name) LIKE '%.png' THEN 11 WHEN LOWER(file_name) LIKE '%.bmp' THEN 12 WHEN LOWER(file_name) LIKE '%.md' THEN 13 WHEN LOWER(file_name) LIKE '%.txt' THEN 14 WHEN LOWER(file_name) LIKE '%.html' THEN 15 WHEN LOWER(file_name) LIKE '%.ofd' THEN 16 ELSE 999 END), update_time, id);
