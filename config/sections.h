/* The sections of the configuration that have files of their own. */
#pragma once

#include "config/reader.h"

extern const ks_section ks_list_section, ks_openfga_section, ks_bisheng_section;
