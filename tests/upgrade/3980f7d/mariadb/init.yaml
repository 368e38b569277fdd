listen: 127.0.0.1:8080
database: "${DATABASE_URL}"
cursor_keys: ["52c8dc7676e15cb5ebdc9e1a08ffb2b9edd75e83c875abdd594d3e61fd18d15e"]  # a secret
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
