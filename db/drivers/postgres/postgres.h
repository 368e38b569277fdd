/* The driver for Postgres, through libpq. driver.h gives the rules of ownership and threads. */
#pragma once

#include "db/drivers/driver.h"

extern const ks_driver ks_postgres_driver;
