/* BiSheng's relation models and bindings: models, a tab, bindings, and again for a later state. */
#include "api/bisheng/access/rules.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_auto(GStrv) parts = g_strsplit(text, "\t", 8);
    ks_rules *latest = NULL;
    for (char **part = parts; part[0] && part[1]; part += 2) {
        g_autoptr(GError) error = NULL;
        ks_rules *rules = ks_rules_parse(part[0], part[1], latest, &error);
        g_assert_true(!rules != !error);
        for (guint i = 0; rules && i < rules->current.all->len; i++) {
            const ks_binding *each = rules->current.all->pdata[i];
            g_assert_nonnull(ks_bindings_on(&rules->current, each->resource, each->resource_id));
        }
        ks_rules_unref(latest);
        latest = rules;
    }
    ks_rules_unref(latest);
    return 0;
}
