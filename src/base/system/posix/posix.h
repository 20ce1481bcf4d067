/* What the parts of the POSIX layer share. */
#ifndef SW_BASE_SYSTEM_POSIX_POSIX_H
#define SW_BASE_SYSTEM_POSIX_POSIX_H

#include <sys/types.h>

/* sw_open, with open's own flags. */
int sw_posix_open(const char *path, int flags, mode_t permissions);

#endif
