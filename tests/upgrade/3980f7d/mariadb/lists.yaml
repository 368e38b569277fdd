listen: 127.0.0.1:0
database: ${DATABASE_URL}
cursor_keys: ['${CURSOR_KEY}']
auth:
  jwt: {secret: '${JWT_SECRET}'}
openfga: {model_file: '${MODEL_PATH}', tuples_file: '${TUPLES_PATH}'}
scan_budget: ${SCAN_BUDGET:-}
lists:
- name: samples
  from: sample
  key: id
  fields: &id001 [id]
  permission: public
  sorts:
    small: [small]
    big: [big]
    exact: [exact]
    wide: [wide]
    flag: [flag]
    word: [word]
    padded: [padded]
    prose: [prose]
    born: [born]
    huge: [huge]
    narrow: [narrow]
    clock: [clock]
    moment: [moment]
    instant: [instant]
    rounded: [rounded]
    vintage: [vintage]
    bits: [bits]
    raw: [raw]
    cased: [cased]
    latin: [latin]
    stage: [stage]
    choices: [choices]
    uid: [uid]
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
- name: merged
  from: [note, old_note]
  key: id
  fields: *id001
  permission: public
  sorts:
    score: [score]
- name: pairs
  from: note
  key: [title, id]
  fields: *id001
  permission: public
- name: long
  from: note
  key: id
  fields: *id001
  permission: public
  where: id <= 3
  sorts:
    body: [body]
- name: guarded
  from: note
  key: id
  fields: *id001
  permission: {object: 'row:{id}', relation: viewer}
