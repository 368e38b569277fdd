/* Declares the table of the `openfga` section, for the file that defines it and for the loader. */
#pragma once

#include "config/openfga.h"
#include "config/reader.h"

extern const ks_section ks_openfga_section;
