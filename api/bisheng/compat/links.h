/*
 * Writes links to objects in BiSheng's MinIO. They are presigned with AWS Signature V4, and have no
 * host. A signer never changes once it is made.
 */
#pragma once

#include <time.h>

#include "api/bisheng/settings.h"

typedef struct ks_signer ks_signer;

/* `minio` must outlive the signer. Free it with g_free(). */
ks_signer *ks_signer_new(const ks_minio_config *minio, time_t now);

/* Appends the link, which needs no escaping in JSON. Without keys it is only the path. */
void ks_signer_write(const ks_signer *signer, const char *object, GString *out);
