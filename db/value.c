#include "db/value.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const ks_boolean_spelling ks_stored_booleans[] = {
    {"1", "0"},        {"t", "f"}, {"true", "false"}, {"T", "F"}, {"True", "False"},
    {"TRUE", "FALSE"}, {0},
};

bool ks_stored_boolean_parse(const char *text, bool *truth)
{
    for (const ks_boolean_spelling *each = ks_stored_booleans; each->yes; each++) {
        *truth = g_str_equal(text, each->yes);
        if (*truth || g_str_equal(text, each->no))
            return true;
    }
    return false;
}

int64_t ks_value_int(const ks_value *value)
{
    return strtoll(value->text, NULL, 10);
}

bool ks_value_identical(const ks_value *a, const ks_value *b)
{
    return ks_value_is_null(a) == ks_value_is_null(b) && a->length == b->length &&
           memcmp(a->text, b->text, a->length) == 0;
}

bool ks_value_is_well_formed(const ks_value *value)
{
    if (value->type == KS_INT)
        return g_ascii_string_to_signed(value->text, 10, INT64_MIN, INT64_MAX, NULL, NULL);
    return value->type != KS_UUID || g_uuid_string_is_valid(value->text);
}

size_t ks_format_real(char out[KS_SCALAR_SIZE], double number, ks_type type)
{
    if (isnan(number))
        return g_strlcpy(out, "NaN", KS_SCALAR_SIZE);
    if (isinf(number))
        return g_strlcpy(out, number > 0 ? "Infinity" : "-Infinity", KS_SCALAR_SIZE);

    for (int digits = type == KS_FLOAT ? FLT_DIG : DBL_DIG;; digits++) {
        int length = g_snprintf(out, KS_SCALAR_SIZE, "%.*g", digits, number);
        double read_back = type == KS_FLOAT ? strtof(out, NULL) : strtod(out, NULL);
        if (read_back == number || digits == DBL_DECIMAL_DIG)
            return (size_t)length;
    }
}

/* This is FNV-1a. GLib's hashes have only 32 bits, and a collision would hide a schema change. */
uint64_t ks_hash_add(uint64_t hash, const void *bytes, size_t length)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t ks_hash_add_values(uint64_t hash, const ks_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = ks_hash_add(hash, values[i].text, values[i].length + 1);
    return hash;
}
