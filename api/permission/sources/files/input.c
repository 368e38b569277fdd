#include "api/permission/sources/files/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define BOM "\xef\xbb\xbf"
#define WHITE_SPACE " \t\r\n"

static bool starts_with(ks_slice text, const char *prefix)
{
    return strncmp(text.start, prefix, strlen(prefix)) == 0;
}

static bool skip_bom(ks_input *input)
{
    if (!starts_with(ks_input_window(input), BOM))
        return false;
    ks_input_skip(input, strlen(BOM));
    input->position.column--;
    return true;
}

ks_input *ks_input_open(const char *path, GError **error)
{
    g_autoptr(ks_input) input = g_new0(ks_input, 1);
    input->position = ks_position_start(path);
    input->start = input->end = input->buffer;
    input->file = fopen(path, "re");
    struct stat status;
    if (input->file && fstat(fileno(input->file), &status) == 0) {
        input->size = status.st_size;
        skip_bom(input);
    } else {
        input->failure = errno;
    }
    if (!ks_input_check(input, error))
        return NULL;
    ks_slice text = ks_input_window(input);
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff") ||
        memchr(text.start, '\0', MIN(text.length, 2))) {
        ks_fail_at(input->position, error, "the file is UTF-16 or UTF-32; save it as UTF-8");
        return NULL;
    }
    return g_steal_pointer(&input);
}

ks_input *ks_input_open_named(const json_t *name, ks_position position, GError **error)
{
    if (json_string_length(name) == 0) {
        ks_fail_at(position, error, "expected the name of a file");
        return NULL;
    }
    const char *relative = json_string_value(name), *slash = strrchr(position.file, '/');
    int folder_length = slash && !g_path_is_absolute(relative) ? slash + 1 - position.file : 0;
    if (g_str_has_prefix(relative, "./"))
        relative += 1 + strspn(relative + 1, "/");
    g_autofree char *path = g_strdup_printf("%.*s%s", folder_length, position.file, relative);
    /* A file that was written on Windows may separate folders with backslashes. */
    g_strdelimit(path + folder_length, "\\", '/');
    ks_input *input = ks_input_open(path, error);
    if (!input)
        ks_position_prefix(position, error);
    return input;
}

void ks_input_close(ks_input *input)
{
    g_clear_pointer(&input->file, fclose);
    g_free(input);
}

ks_slice ks_input_window(ks_input *input)
{
    size_t length = input->end - input->start;
    if (length < KS_INPUT_WINDOW && !input->failure && !feof(input->file)) {
        input->start = memmove(input->buffer, input->start, length);
        length += fread(input->start + length, 1, sizeof input->buffer - 1 - length, input->file);
        input->failure = ferror(input->file) ? errno : 0;
        input->end = input->start + length;
        *input->end = '\0';
    }
    return (ks_slice){input->start, length};
}

void ks_input_skip(ks_input *input, size_t length)
{
    g_assert(length <= (size_t)(input->end - input->start));
    ks_position_advance(&input->position, input->start, length);
    input->start += length;
    input->consumed += length;
}

int ks_input_skip_space(ks_input *input)
{
    for (;;) {
        ks_slice text = ks_input_window(input);
        size_t length = strspn(text.start, WHITE_SPACE);
        ks_input_skip(input, length);
        if (length == 0 && !skip_bom(input))
            return text.length ? (unsigned char)*text.start : EOF;
    }
}

const char *ks_input_first_text(ks_input *input)
{
    const char *text = ks_input_window(input).start;
    return text + strspn(text, WHITE_SPACE);
}

bool ks_input_has_suffix(const ks_input *input, const char *suffix)
{
    const char *dot = strrchr(input->position.file, '.');
    return dot && g_ascii_strcasecmp(dot, suffix) == 0;
}

bool ks_input_check(const ks_input *input, GError **error)
{
    return !input->failure || ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, "%s: %s",
                                                 input->position.file, g_strerror(input->failure));
}
