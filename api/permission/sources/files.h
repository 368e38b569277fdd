/* A graph from a model file (the JSON of OpenFGA's API) and a JSON Lines file of tuples. */
#pragma once

#include "api/permission/index/graph.h"

/* Fails with INVALID, naming the file, the line and the cause. */
ks_graph *ks_graph_from_files(const char *model_file, const char *tuples_file, GError **error);
