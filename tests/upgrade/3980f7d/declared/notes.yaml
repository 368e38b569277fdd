listen: 127.0.0.1:0
database: ${DATABASE_URL}
cursor_keys: ['${CURSOR_KEY}']
auth:
  jwt: {secret: '${JWT_SECRET}'}
lists:
- name: notes
  path: /projects/{project}/notes
  from: note
  where: project_id = :project AND org = :claims.org
  key: id
  fields: [id]
  sorts:
    title: [lower(title)]
    mixed: [score desc nulls last, made]
  filters:
    ids: id IN (:ids)
    since: made >= :since
    q: {contains: title}
  permission: public
