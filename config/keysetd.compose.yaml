# Adds keysetd to BiSheng's compose project. Copy this file beside its docker-compose.yml:
#
#     docker compose -f docker-compose.yml -f keysetd.compose.yaml up -d keysetd
#
# Compose accepts this file, but it has never been run on a Docker engine.

services:
  keysetd:
    image: keysetd # from `docker build -t keysetd .`
    pull_policy: never
    # bisheng-env.py prints this file. Its KEYSETD_OPENFGA_DATASTORE names the database `openfga`
    # of the mysql service, from which keysetd reads the tuples.
    env_file: keysetd.env
    # No port is published: nginx reaches keysetd:8080 on the project's network. Nor does it depend
    # on any service, since it waits for MySQL and OpenFGA by itself.
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local # which rotates: there is a line for every request
