/* The files of the web page, built into the program. web/web.mk generates their definition. */
#pragma once

typedef struct {
    const char *path; /* It is served at its path in the source tree, such as /web/page/main.js. */
    const char *text;
} ks_web_file;

/* An empty entry ends the array. */
extern const ks_web_file ks_web_files[];
