listen: 127.0.0.1:8080
database: "${DATABASE_URL}"
cursor_keys: ["2bdd65e811eaadbd71fbeb1a082dd2f3d9d474fad30ff8e0ae515a653fc5479b"]  # a secret
auth: none  # or {jwt: {secret: "${JWT_SECRET}"}}
lists:
  - name: note
    path: /note
    from: "`note`"
    key: "`id`"  # a guess: it must be unique, and never NULL
    fields:
      - "`id`"
      - "`project_id`"
      - "`org`"
      - "`title`"
      - "`score`"
      - "`made`"
      - "`body`"
      # - "`password_hash`"  (it looks secret)
    permission: public  # or, with openfga, {type: note, relation: viewer}
