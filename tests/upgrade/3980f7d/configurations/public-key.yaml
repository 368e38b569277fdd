# A fixed public key, read through a NAME_FILE variable, and a public list.
listen: 127.0.0.1:0
database: ${DATABASE_URL}
cursor_keys: ["${CURSOR_KEY}"]
auth:
  jwt: {public_key: "${JWT_KEY}", algorithm: ES256, audience: documents}
lists:
  - {name: documents, path: "/projects/{project}/documents", from: document, key: id,
     where: "project_id = :project", fields: [id, title],
     permission: public}
