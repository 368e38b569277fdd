lists:
  - name: documents
    from: document
    key: id
    fields: [id, title, folder, status, owner, updated_at]
    sorts:
      recent: [updated_at desc]
      title: [title asc]
    filters:
      search: {contains: [title]}
      status: status IN (:status)
      folder: folder IN (:folder)
    count: {limit: 50000, by: [status, folder]}
    export: true
    item: true
    permission:
      type: document
      relation: viewer
      user: "user:{claims.username}"
      row_relations:
        parent: "team_folder:{folder}"
        owner: "user:{owner}"
      context: {now: "{now}"}
