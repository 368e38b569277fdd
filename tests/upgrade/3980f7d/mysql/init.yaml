listen: 127.0.0.1:8080
database: "${DATABASE_URL}"
cursor_keys: ["c0cc115ecc813298cddecd1747f2c8cd36d9c37d20af1d9e2cb330b3bf8ddf6d"]  # a secret
auth: none  # or {jwt: {secret: "${JWT_SECRET}"}}
lists:
  - name: note
    path: /note
    from: note
    key: [id]
    fields:
      - id
      - project_id
      - org
      - title
      - score
      - made
      - body
      # - password_hash  (it looks secret)
    sorts:
      id: [id]
      made: [made desc]
    filters:
      id: "id IN (:id)"
      made_from: "made >= :made_from"
      made_before: "made < :made_before"
    permission: public  # or, with openfga, {type: note, relation: viewer}
