# BiSheng's lists. Set the variables below rather than editing this file; any of them may instead
# be kept in a file, named by the same variable with _FILE added.

listen: ${KEYSETD_LISTEN:-127.0.0.1:8080}
admin_listen: ${KEYSETD_ADMIN_LISTEN:-}
log_caller: ${KEYSETD_LOG_CALLER:-plain}
database: ${KEYSETD_DATABASE_URL}
cursor_keys: ["${KEYSETD_CURSOR_KEY:-}", "${KEYSETD_OLD_CURSOR_KEY:-}"]
cors_origins: ["${KEYSETD_CORS_ORIGIN:-}"]

auth:
  jwt:
    secret: ${KEYSETD_JWT_SECRET}
    issuer: ${KEYSETD_JWT_ISSUER:-bisheng}
    allow_weak_secret: ${KEYSETD_ALLOW_WEAK_JWT_SECRET:-false}

# Give either the URL or the two files. With the URL, also give the datastore: a read-only URL of
# OpenFGA's own database. Without it, a large store on MySQL takes minutes to load.
openfga:
  url: ${KEYSETD_OPENFGA_URL:-}
  datastore: ${KEYSETD_OPENFGA_DATASTORE:-}
  store: ${KEYSETD_OPENFGA_STORE:-bisheng}
  model: ${KEYSETD_OPENFGA_MODEL:-}
  api_key: ${KEYSETD_OPENFGA_API_KEY:-}
  max_staleness: ${KEYSETD_MAX_STALENESS:-0s}
  model_file: ${KEYSETD_MODEL_FILE:-}
  tuples_file: ${KEYSETD_TUPLES_FILE:-}

bisheng:
  alembic_version: ${KEYSETD_ALEMBIC_VERSION:-}
  hold_per_user: ${KEYSETD_HOLD_PER_USER:-30ms}
  redis_url: ${KEYSETD_REDIS_URL:-}
  admin_scope_ttl: ${KEYSETD_ADMIN_SCOPE_TTL:-4h}
  minio:
    host: ${KEYSETD_MINIO_HOST:-minio:9000}
    access_key: ${KEYSETD_MINIO_ACCESS_KEY:-}
    secret_key: ${KEYSETD_MINIO_SECRET_KEY:-}
    bucket: ${KEYSETD_MINIO_BUCKET:-bisheng}
    region: ${KEYSETD_MINIO_REGION:-us-east-1}
