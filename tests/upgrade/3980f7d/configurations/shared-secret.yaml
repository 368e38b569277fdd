# Every setting of the server and of a list, with a shared JWT secret and permissions from files.
listen: 127.0.0.1:0
database: ${DATABASE_URL}
cursor_keys: ["${CURSOR_KEY}", "${UNSET:-}", "${UNSET:-a second key of at least 32 characters}"]
pool_size: 3
timeout: 1m
client_timeout: 45
max_connections: 100
scan_budget: 5000
log_requests: false
page: true
cors_origins: https://app.example.com
auth:
  jwt:
    secret: ${JWT_SECRET}
    algorithm: HS256
    issuer: https://id.example.com/
    audience: documents
    cookie: session
    leeway: 500ms
    allow_weak_secret: true
  claims: {org: "https://example.com/org"}
openfga:
  model_file: ${MODEL_PATH}
  tuples_file: ${TUPLES_PATH}
lists:
  - name: documents
    path: /projects/{project}/documents
    description: A project's documents.
    from: document d LEFT JOIN author a ON a.id = d.author_id
    where: d.project_id = :project AND d.org = :claims.org
    key: d.id
    fields:
      - d.id
      - a.name AS author
      - double_price: d.price * 2
    sorts:
      title: [lower(d.title) desc nulls last]
      oldest: [d.id]
    filters:
      ids: {where: "d.id IN (:ids)", required: true}
      q: {contains: [d.title]}
      mine: a.name = :sub
      budget: d.price * 2 <= :budget
    types: {budget: decimal}
    details:
      tags: {from: tag, match: document_id, value: word}
      labels:
        from: tag
        match: document_id
        parent: d.id
        where: word <> 'draft'
        fields: [word]
        order: word desc
    permission:
      object: "document:{d.id}"
      relation: viewer
      user: "user:{sub}"
      include: [editor]
      entry: {object: "project:{project}", relation: viewer}
      context: {now: "{now}"}
    page_size: 2
    max_page_size: 50
