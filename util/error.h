/* Defines an error domain as G_DEFINE_QUARK does, but without its data race. */
#pragma once

#include <glib.h>

#define KS_DEFINE_QUARK(name)                                                                      \
    GQuark name##_quark(void)                                                                      \
    {                                                                                              \
        static _Atomic GQuark quark;                                                               \
        if (!quark)                                                                                \
            quark = g_quark_from_static_string(#name);                                             \
        return quark;                                                                              \
    }
