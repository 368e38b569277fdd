#include "db/drivers/driver.h"

#include <errno.h>
#include <fcntl.h>

#include "util/error.h"

KS_DEFINE_QUARK(ks_db_error)

int ks_copy_socket(int socket, GError **error)
{
    int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_DOWN,
                    "the database's socket cannot be duplicated: %s", g_strerror(errno));
    return copy;
}

static char *put_digits(char *out, unsigned number, unsigned width, char after)
{
    for (unsigned i = width; i-- > 0; number /= 10)
        out[i] = (char)('0' + number % 10);
    out[width] = after;
    return out + width + 1;
}

size_t ks_format_time(char out[KS_SCALAR_SIZE], const ks_time_fields *time, ks_type type)
{
    char *end = out;
    if (type != KS_TIME) {
        end = put_digits(end, time->year, 4, '-');
        end = put_digits(end, time->month, 2, '-');
        end = put_digits(end, time->day, 2, ' ');
    }
    if (type != KS_DATE) {
        end = put_digits(end, time->hour, time->hour < 100 ? 2 : 3, ':');
        end = put_digits(end, time->minute, 2, ':');
        end = put_digits(end, time->second, 2, '.');
        if (time->fraction) {
            end = put_digits(end, time->fraction, time->digits, ' ');
            while (end[-2] == '0')
                end--;
        }
    }
    end[-1] = '\0';
    return end - 1 - out;
}
