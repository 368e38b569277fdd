#include "api/bisheng/provider.h"

#include "api/bisheng/bisheng.h"
#include "api/bisheng/compat/gbk.h"
#include "api/bisheng/demo/demo.h"
#include "api/bisheng/describe.h"
#include "api/bisheng/settings.h"
#include "migrations/bisheng/migrations.h"

const ks_provider ks_bisheng_provider = {
    .settings = &ks_bisheng_settings,
    .migrations = &ks_bisheng_migrations,
    .demo = &ks_bisheng_demo,
    .needs_tuple_index = true,
    .install = ks_gbk_install,
    .open = ks_bisheng_open,
    .inherit = ks_bisheng_inherit,
    .refresh = ks_bisheng_refresh,
    .ready = ks_bisheng_ready,
    .describe = ks_bisheng_describe,
    .check = ks_bisheng_check,
    .close = ks_bisheng_close,
};
