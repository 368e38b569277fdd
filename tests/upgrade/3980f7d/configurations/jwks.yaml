# Signing keys from an identity provider, and permissions from an OpenFGA server.
listen: 127.0.0.1:0
database: ${DATABASE_URL}
cursor_keys: ["${CURSOR_KEY}"]
auth:
  jwt:
    jwks_url: ${JWKS_URL}
    ca_file: ${CA_PATH}
    algorithm: ES256
    audience: documents
openfga:
  url: ${KEYSETD_OPENFGA_URL}
  store: ${KEYSETD_OPENFGA_STORE}
  model: ${KEYSETD_OPENFGA_MODEL}
  api_key: ${KEYSETD_OPENFGA_API_KEY}
  ca_file: ${CA_PATH}
  timeout: 30s
  max_staleness: 1s
  overlap: 10s
  reconcile_interval: 1h
  max_tuples: 100000
lists:
  - {name: documents, path: "/projects/{project}/documents", from: document, key: id,
     where: "project_id = :project", fields: [id, title],
     permission: {type: document, relation: viewer}}
