#pragma once

#include "config/reader.h"

/* One entry of `lists`. */
extern const ks_section ks_list_section;
