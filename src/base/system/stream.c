/* The part of files.h that is the same on every system. */
#include <errno.h>

#include "base/system/files.h"

FILE *sw_open_stream(const char *path, unsigned how)
{
    const char *mode = how & SW_OPEN_APPEND ? "a+b" : how & SW_OPEN_WRITE ? "r+b" : "rb";
    const int descriptor = sw_open(path, how | SW_OPEN_READ);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, mode);

    if (descriptor >= 0 && !file) {
        const int reason = errno;

        (void)sw_close_descriptor(descriptor);
        errno = reason;
    }
    return file;
}
