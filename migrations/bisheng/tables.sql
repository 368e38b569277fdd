-- BiSheng's tables, for running keysetd without BiSheng: `keysetd migrate up --create-tables`.
--
-- Every column is here, read or not, because BiSheng adopts a table that exists as it finds it.
-- One text serves every database. The runner requotes the `reserved` names and spells out the
-- words in braces:
--
--   serial    an integer primary key that accepts explicit values, and numbers itself except on DM8
--   time      a timestamp in whole seconds, without a zone
--   touched   "set on every UPDATE", where the database has such a clause
--   json      a JSON document
--   text      text of any length
--   flag      0 or 1
--   options   what follows the column list
--
-- A UNIQUE that ends in `id` constrains nothing. It is the one portable way to declare an index
-- inside CREATE TABLE, which keeps each table a single statement that cannot be left half done.

-- Who the callers are.

CREATE TABLE tenant (
    id {serial},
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
    quota_config {json},
    storage_config {json},
    create_user INTEGER,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (tenant_code)
){options};

CREATE TABLE `user` (
    user_id {serial},
    user_name VARCHAR(255) NOT NULL,
    email VARCHAR(255),
    phone_number VARCHAR(255),
    dept_id VARCHAR(255),
    remark VARCHAR(255),
    avatar VARCHAR(255),
    source VARCHAR(32) NOT NULL DEFAULT 'local',
    external_id VARCHAR(255),
    `delete` INTEGER NOT NULL,
    disable_source VARCHAR(32),
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    password VARCHAR(255) NOT NULL,
    password_update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    token_version INTEGER NOT NULL DEFAULT 0
){options};

CREATE TABLE role (
    id {serial},
    role_name VARCHAR(255) NOT NULL,
    role_type VARCHAR(16) NOT NULL DEFAULT 'tenant',
    department_id INTEGER,
    quota_config {json},
    remark VARCHAR(255),
    group_id INTEGER,
    knowledge_space_file_limit INTEGER,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_user INTEGER,
    department_scope_key INTEGER
){options};

CREATE TABLE userrole (
    id {serial},
    user_id INTEGER NOT NULL,
    role_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (user_id, id)
){options};

CREATE TABLE user_tenant (
    id {serial},
    user_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL,
    is_default INTEGER NOT NULL DEFAULT 0,
    status VARCHAR(16) NOT NULL DEFAULT 'active',
    is_active INTEGER,
    last_access_time {time},
    join_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (user_id, id)
){options};

CREATE TABLE department (
    id {serial},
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
    default_role_ids {json},
    concurrent_session_limit INTEGER NOT NULL DEFAULT 0,
    create_user INTEGER,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (dept_id),
    UNIQUE (path, id)
){options};

CREATE TABLE user_department (
    id {serial},
    user_id INTEGER NOT NULL,
    department_id INTEGER NOT NULL,
    is_primary SMALLINT NOT NULL DEFAULT 1,
    source VARCHAR(32) NOT NULL DEFAULT 'local',
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (user_id, department_id)
){options};

CREATE TABLE `group` (
    id {serial},
    group_name VARCHAR(255) NOT NULL,
    remark VARCHAR(255),
    visibility VARCHAR(16) NOT NULL DEFAULT 'public',
    create_user INTEGER,
    update_user INTEGER,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    tenant_id INTEGER NOT NULL DEFAULT 1,
    UNIQUE (tenant_id, group_name)
){options};

CREATE TABLE usergroup (
    id {serial},
    user_id INTEGER NOT NULL,
    group_id INTEGER NOT NULL,
    is_group_admin {flag} NOT NULL,
    remark VARCHAR(255),
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (user_id, id)
){options};

-- Relation models and their bindings are two rows of this table.

CREATE TABLE config (
    id {serial},
    `key` VARCHAR(255) NOT NULL,
    `comment` VARCHAR(255),
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    -- This column is last, so that SQLite need not read megabytes of it to get to update_time.
    value {text},
    UNIQUE (`key`)
){options};

-- Knowledge bases, spaces and their files.

CREATE TABLE knowledge (
    id {serial},
    user_id INTEGER,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    name VARCHAR(200) NOT NULL,
    type INTEGER NOT NULL,
    description VARCHAR(255),
    model VARCHAR(255),
    collection_name VARCHAR(255),
    index_name VARCHAR(255),
    state INTEGER,
    is_released {flag} NOT NULL,
    auth_type VARCHAR(16) NOT NULL,
    is_shared {flag} NOT NULL DEFAULT 0,
    auto_tag_enabled {flag} NOT NULL DEFAULT 0,
    auto_tag_library_id INTEGER,
    metadata_fields {json},
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (user_id, id)
){options};

CREATE TABLE knowledgefile (
    id {serial},
    user_id INTEGER,
    user_name VARCHAR(255),
    knowledge_id INTEGER NOT NULL,
    thumbnails VARCHAR(255),
    file_name VARCHAR(500) NOT NULL,
    file_type INTEGER NOT NULL,
    file_source VARCHAR(255),
    `level` INTEGER,
    file_level_path VARCHAR(255),
    abstract {text},
    file_size INTEGER,
    md5 VARCHAR(255),
    parse_type VARCHAR(255),
    split_rule {text},
    preview_file_object_name VARCHAR(255),
    bbox_object_name VARCHAR(255),
    status INTEGER,
    object_name VARCHAR(255),
    user_metadata {json},
    remark VARCHAR(4096),
    file_encoding VARCHAR(64),
    simhash VARCHAR(16),
    similar_status INTEGER NOT NULL DEFAULT 0,
    updater_id INTEGER,
    updater_name VARCHAR(255),
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (knowledge_id, file_level_path, id),
    UNIQUE (user_id, id)
){options};

CREATE TABLE knowledge_document (
    id {serial},
    knowledge_id INTEGER NOT NULL,
    file_level_path VARCHAR(255),
    `level` INTEGER,
    primary_version_id INTEGER,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched}
){options};

CREATE TABLE knowledge_document_version (
    id {serial},
    document_id INTEGER NOT NULL,
    knowledge_file_id INTEGER NOT NULL,
    version_no INTEGER NOT NULL,
    is_primary {flag} NOT NULL,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (document_id, version_no),
    UNIQUE (knowledge_file_id, id)
){options};

CREATE TABLE space_channel_member (
    id {serial},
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
    grant_include_children {flag} NOT NULL DEFAULT 0,
    grant_model_id VARCHAR(64),
    grant_binding_key VARCHAR(255),
    is_pinned {flag} NOT NULL DEFAULT 0,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (business_id, id)
){options};

CREATE TABLE department_knowledge_space (
    id {serial},
    tenant_id INTEGER NOT NULL DEFAULT 1,
    department_id INTEGER NOT NULL,
    space_id INTEGER NOT NULL,
    created_by INTEGER NOT NULL,
    approval_enabled {flag} NOT NULL DEFAULT 1,
    sensitive_check_enabled {flag} NOT NULL DEFAULT 0,
    is_hidden {flag} NOT NULL DEFAULT 0,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (department_id),
    UNIQUE (space_id)
){options};

-- Apps: workflows and assistants.

CREATE TABLE flow (
    id VARCHAR(255) NOT NULL PRIMARY KEY,
    name VARCHAR(255) NOT NULL,
    user_id INTEGER,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    description VARCHAR(1000),
    logo VARCHAR(255),
    status INTEGER,
    flow_type INTEGER,
    is_shared {flag} NOT NULL DEFAULT 0,
    guide_word VARCHAR(1000),
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    data {json},
    UNIQUE (user_id, id)
){options};

CREATE TABLE flowversion (
    id {serial},
    flow_id VARCHAR(32) NOT NULL,
    name VARCHAR(255) NOT NULL,
    data {json},
    description VARCHAR(1000),
    user_id INTEGER,
    flow_type INTEGER,
    is_current INTEGER,
    is_delete INTEGER,
    original_version_id INTEGER,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (flow_id, id)
){options};

CREATE TABLE assistant (
    id VARCHAR(255) NOT NULL PRIMARY KEY,
    name VARCHAR(255) NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    logo VARCHAR(255) NOT NULL,
    `desc` {text},
    system_prompt {text},
    prompt {text},
    guide_word {text},
    guide_question {json},
    model_name VARCHAR(255) NOT NULL,
    temperature FLOAT NOT NULL,
    max_token INTEGER NOT NULL,
    status INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    is_delete INTEGER NOT NULL,
    is_shared {flag} NOT NULL DEFAULT 0,
    knowledge_auth {flag} NOT NULL DEFAULT 0,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched}
){options};

-- Tags, of apps and of files.

CREATE TABLE tag (
    id {serial},
    name VARCHAR(255),
    business_type VARCHAR(255) NOT NULL,
    business_id VARCHAR(36),
    user_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched}
){options};

CREATE TABLE taglink (
    id {serial},
    tag_id INTEGER NOT NULL,
    resource_id VARCHAR(255) NOT NULL,
    resource_type INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    tenant_id INTEGER NOT NULL DEFAULT 1,
    create_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP,
    update_time {time} NOT NULL DEFAULT CURRENT_TIMESTAMP {touched},
    UNIQUE (resource_id, resource_type, tag_id),
    UNIQUE (tag_id, id)
){options};
