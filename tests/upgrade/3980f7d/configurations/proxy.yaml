# A login proxy names the caller.
listen: 127.0.0.1:0
database: ${DATABASE_URL}
cursor_keys: ["${CURSOR_KEY}"]
auth:
  header: X-User
  trusted_proxies: [127.0.0.1, "::1"]
openfga: {model_file: "${MODEL_PATH}", tuples_file: "${TUPLES_PATH}"}
lists:
  - {name: documents, path: "/projects/{project}/documents", from: document, key: id,
     where: "project_id = :project", fields: [id, title],
     permission: {type: document, relation: viewer}}
