#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interrupt.h"
#include "message.h"

destination destination_at(const char *path)
{
    return (destination){.path = path && strcmp(path, "-") != 0 ? path : NULL, .descriptor = -1};
}

bool destination_can_be_continued(const destination *to)
{
    struct stat facts;

    return to->path && (stat(to->path, &facts) != 0 || S_ISREG(facts.st_mode));
}

static void fail_to_write(destination *to)
{
    to->status = fail(&to->failure, SHAPWISE_IO, "cannot write %s: %s; %s",
                      to->path ? to->path : "the output", strerror(errno),
                      to->descriptor < 0 ? "check the path" : "check the free space");
}

static void fail_to_match(destination *to)
{
    to->status = fail(&to->failure, SHAPWISE_INVALID,
                      "%s is not what this run writes, after byte %" PRIu64 ": it was edited, or "
                      "has other options, model or input; drop --resume to overwrite it",
                      to->path, to->position);
}

static void open_file(destination *to, bool keep)
{
    struct stat facts;

    to->regular = destination_can_be_continued(to);
    to->descriptor = !to->path ? STDOUT_FILENO
                               : open(to->path, (to->regular ? O_RDWR : O_WRONLY) | O_CREAT, 0666);
    if (to->descriptor < 0)
        fail_to_write(to);
    if (to->descriptor < 0 || !to->regular)
        return;

    /* A file system without locks fails in another way, and goes unguarded. */
    if (flock(to->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        to->status = fail(&to->failure, SHAPWISE_IO,
                          "another run is writing %s; wait for it, or choose another", to->path);
    else if (keep ? fstat(to->descriptor, &facts) != 0 : ftruncate(to->descriptor, 0) != 0)
        fail_to_write(to);
    else if (keep)
        to->kept = (uint64_t)facts.st_size;
}

shapwise_status destination_continue(destination *to, shapwise_error *error)
{
    if (access(to->path, F_OK) == 0)
        open_file(to, true);
    return destination_status(to, SHAPWISE_OK, error);
}

/* Returns how many of the bytes the file holds already. */
static size_t compare_with_kept(destination *to, const char *bytes, size_t size)
{
    char piece[1 << 14];
    size_t done = 0;

    while (to->status == SHAPWISE_OK && done < size && to->position < to->kept) {
        const size_t wanted = size - done < sizeof piece ? size - done : sizeof piece;
        const ssize_t got = pread(to->descriptor, piece, wanted, (off_t)to->position);

        if (got <= 0 || memcmp(piece, bytes + done, (size_t)got) != 0) {
            fail_to_match(to);
        } else {
            done += (size_t)got;
            to->position += (uint64_t)got;
        }
    }
    return done;
}

static void append(destination *to, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = to->regular ? pwrite(to->descriptor, bytes + done, size - done,
                                                     (off_t)(to->position + done))
                                            : write(to->descriptor, bytes + done, size - done);

        if (written < 0 && errno != EINTR) {
            fail_to_write(to);
            if (to->regular) /* no torn line stays */
                (void)!ftruncate(to->descriptor, (off_t)to->position);
            return;
        }
        done += written < 0 ? 0 : (size_t)written;
    }
    to->position += size;
}

int destination_write(void *context, const char *bytes, size_t size)
{
    destination *to = context;

    if (to->status == SHAPWISE_OK && to->descriptor < 0)
        open_file(to, false);

    const size_t known = compare_with_kept(to, bytes, size);

    interrupt_defer(to->regular); /* a pipe may never take the rest */
    if (to->status == SHAPWISE_OK)
        append(to, bytes + known, size - known);
    interrupt_defer(false);
    return to->status != SHAPWISE_OK;
}

shapwise_status destination_status(const destination *to, shapwise_status status,
                                   shapwise_error *error)
{
    if (to->status == SHAPWISE_OK)
        return status;
    *error = to->failure;
    return to->status;
}

shapwise_status destination_close(destination *to, shapwise_status status, shapwise_error *error)
{
    /* No rows still make a file. */
    if (status == SHAPWISE_OK && destination_write(to, "", 0) == 0 && to->position < to->kept)
        fail_to_match(to);
    if (to->path && to->descriptor >= 0 && close(to->descriptor) != 0 && to->status == SHAPWISE_OK)
        fail_to_write(to);
    return destination_status(to, status, error);
}
