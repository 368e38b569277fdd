listen: 127.0.0.1:8080
database: "${DATABASE_URL}"
cursor_keys: ["939aef519777cc475a34bf04f44a03654a74d683c7dab06e57e24f086dea0889"]  # a secret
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
