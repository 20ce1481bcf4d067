/* The one way to write a file. A whole file is written as a draft, which takes its place at the
 * end; a stream is written where it lies. */
#include <errno.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/system/replace.h"

struct shapwise_file {
    shapwise_file_mode mode;
    char name[SW_PATH_SIZE];  /* as the caller spelt it */
    char place[SW_PATH_SIZE]; /* with its links followed; empty for a pipe, a device or stdout */
    char format[64];
    int target; /* a descriptor, or -1 */
    sw_draft draft;
    sw_name_lock name_lock; /* a file that is not there yet cannot be locked */
    bool guarded, locked, begun;
    shapwise_status status; /* of the first failure */
    shapwise_error failure;
};

/* These helpers return false after a failure, which the file remembers. */
static bool fail(shapwise_file *file, const char *verb)
{
    if (file->status == SHAPWISE_OK)
        file->status = sw_fail_io(&file->failure, verb, file->name);
    return false;
}

static bool refuse_second_run(shapwise_file *file)
{
    file->status = sw_fail(&file->failure, SHAPWISE_IO,
                           "another run is writing %s; wait for it, or choose another", file->name);
    return false;
}

static bool is_no_input(shapwise_file *file)
{
    if (!file->guarded || file->target < 0 ||
        !sw_file_was_read(sw_facts_of_descriptor(file->target)) ||
        sw_file_has_format(file->place, file->format))
        return true;
    file->status = sw_fail(&file->failure, SHAPWISE_USAGE,
                           "writing %s would overwrite a file that this run reads; choose another "
                           "output, or remove the file first",
                           file->name);
    return false;
}

static bool lock_target(shapwise_file *file)
{
    if (!file->guarded || file->locked)
        return true;
    file->locked = sw_lock(file->target);
    return file->locked || refuse_second_run(file);
}

static bool lock_name(shapwise_file *file, const char *folder)
{
    return !file->guarded || sw_lock_name(&file->name_lock, folder, file->place) ||
           refuse_second_run(file);
}

static bool claim(shapwise_file *file, const char *path)
{
    char folder[SW_PATH_SIZE];
    const sw_file_facts old = path ? sw_facts_of_path(path) : (sw_file_facts){0};
    const bool exists = old.kind != SW_NOTHING;

    if (path && !exists && errno != ENOENT)
        return fail(file, "write");
    if (!path || sw_same_file(old, sw_facts_of_descriptor(SW_STDOUT))) {
        file->target = sw_duplicate(SW_STDOUT);
        return file->target >= 0 ? is_no_input(file) : fail(file, "write");
    }
    if (exists && old.kind != SW_FOLDER && (old.kind != SW_REGULAR_FILE || old.n_names == 0))
        return true; /* opened at the first write, since a pipe waits for its reader */
    if (!sw_find_place(path, folder, file->place))
        return fail(file, "write");
    if (exists) {
        errno = EACCES; /* for root too */
        file->target = old.read_only ? -1 : sw_open(file->place, SW_OPEN_WRITE);
        if (file->target < 0)
            return fail(file, "write");
    }
    if (!is_no_input(file) || !lock_name(file, folder) || (exists && !lock_target(file)))
        return false;
    return (file->mode == SHAPWISE_FILE_WHOLE ? sw_draft_open(&file->draft, folder, exists)
                                              : exists || sw_may_create_in(folder)) ||
           fail(file, "create a file in the folder of");
}

static shapwise_status status_of(const shapwise_file *file, shapwise_error *error)
{
    if (error && file->status != SHAPWISE_OK)
        *error = file->failure;
    return file->status;
}

static shapwise_status create(const char *path, shapwise_file_mode mode, const char *format,
                              bool guarded, shapwise_file **file, shapwise_error *error)
{
    shapwise_file *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    made->mode = mode;
    made->guarded = guarded;
    made->target = made->draft.descriptor = -1;
    (void)snprintf(made->name, sizeof made->name, "%s", path ? path : "the standard output");
    (void)snprintf(made->format, sizeof made->format, "%s", format ? format : "");
    claim(made, path);

    const shapwise_status status = status_of(made, error);

    if (status == SHAPWISE_OK)
        *file = made;
    else
        shapwise_file_free(made);
    return status;
}

shapwise_status shapwise_file_open(const char *path, shapwise_file_mode mode, const char *format,
                                   shapwise_file **file, shapwise_error *error)
{
    if (!file || (unsigned)mode > SHAPWISE_FILE_APPEND)
        return sw_fail(error, SHAPWISE_USAGE, "file must not be NULL, and mode must be known");
    return create(path, mode, format, true, file, error);
}

/* Until now, a failed run has left the old file alone. */
static bool begin(shapwise_file *file)
{
    if (file->begun || file->draft.descriptor >= 0)
        return true;
    if (!is_no_input(file))
        return false;
    file->begun = true;
    if (file->target < 0) {
        file->target = file->place[0] ? sw_open(file->place, SW_OPEN_WRITE | SW_OPEN_CREATE)
                                      : sw_open(file->name, SW_OPEN_WRITE | SW_OPEN_EMPTY);
        if (file->target < 0)
            return fail(file, "write");
    }
    if (!file->place[0])
        return true;
    return lock_target(file) &&
           (((file->mode == SHAPWISE_FILE_APPEND || sw_resize(file->target, 0)) &&
             sw_seek(file->target, 0, SEEK_END) >= 0) ||
            fail(file, "write"));
}

int shapwise_file_write(void *context, const char *bytes, size_t size)
{
    shapwise_file *file = context;

    if (!file || file->status != SHAPWISE_OK)
        return 1;
    if (size == 0)
        return !file->begun && !is_no_input(file);
    if (!begin(file))
        return 1;

    const int descriptor = file->draft.descriptor >= 0 ? file->draft.descriptor : file->target;
    const int64_t before = file->place[0] ? sw_seek(descriptor, 0, SEEK_CUR) : -1;

    if (sw_write(descriptor, bytes, size))
        return 0;
    fail(file, "write");
    if (before >= 0) /* no torn line stays */
        (void)sw_resize(descriptor, (uint64_t)before);
    return 1;
}

static bool copy_range(const shapwise_file *file, uint64_t from, uint64_t to)
{
    char piece[1 << 15];

    if (sw_seek(file->target, (int64_t)from, SEEK_SET) < 0)
        return false;
    for (int64_t got; from < to; from += (uint64_t)got) {
        got = sw_read_at(file->draft.descriptor, piece, sw_min_size(sizeof piece, to - from), from);
        if (got <= 0 || !sw_write(file->target, piece, (size_t)got))
            return false;
    }
    return true;
}

/* For a file that a new one cannot stand in for, such as one with hard links. The draft is whole by
 * now, and the part that needs more space goes first, so a full disk still leaves it as it was. */
static bool copy_draft(shapwise_file *file, uint64_t old_size)
{
    const sw_file_facts draft = sw_facts_of_descriptor(file->draft.descriptor);

    if (!draft.kind || !copy_range(file, old_size, draft.size)) {
        fail(file, "write");
        (void)sw_resize(file->target, old_size);
        return false;
    }
    return (copy_range(file, 0, draft.size < old_size ? draft.size : old_size) &&
            sw_resize(file->target, draft.size) && sw_flush(file->target)) ||
           fail(file, "write");
}

static bool put_draft_in_place(shapwise_file *file)
{
    if (!is_no_input(file) || !sw_flush(file->draft.descriptor))
        return fail(file, "write");
    if (file->target < 0)
        return sw_draft_commit(&file->draft, file->place, -1) || fail(file, "write");

    const sw_file_facts old = sw_facts_of_descriptor(file->target);

    if (!old.kind)
        return fail(file, "write");
    if (old.n_names > 1)
        return copy_draft(file, old.size);
    if (sw_draft_commit(&file->draft, file->place, file->target))
        return true;
    return errno == EBUSY ? copy_draft(file, old.size) : fail(file, "write");
}

shapwise_status shapwise_file_finish(shapwise_file *file, shapwise_error *error)
{
    if (!file)
        return sw_fail(error, SHAPWISE_USAGE, "file must not be NULL");
    if (file->status == SHAPWISE_OK && begin(file)) {
        if (file->draft.descriptor >= 0)
            put_draft_in_place(file);
        else if (file->place[0] && !sw_close_descriptor(sw_duplicate(file->target)))
            fail(file, "write"); /* a network tells only now */
    }

    const shapwise_status status = status_of(file, error);

    if (status == SHAPWISE_OK)
        file->status = sw_fail(&file->failure, SHAPWISE_USAGE, "%s is finished", file->name);
    return status;
}

void shapwise_file_free(shapwise_file *file)
{
    if (!file)
        return;
    sw_draft_close(&file->draft);
    if (file->locked)
        sw_unlock(file->target);
    if (file->target >= 0)
        (void)sw_close_descriptor(file->target);
    sw_unlock_name(&file->name_lock);
    sw_free(file);
}

static shapwise_status write_whole(const char *path, const char *format, bool guarded,
                                   const void *bytes, size_t size, shapwise_error *error)
{
    shapwise_file *file = NULL;
    shapwise_status status = create(path, SHAPWISE_FILE_WHOLE, format, guarded, &file, error);

    if (status == SHAPWISE_OK) {
        shapwise_file_write(file, bytes, size);
        status = shapwise_file_finish(file, error);
    }
    shapwise_file_free(file);
    return status;
}

shapwise_status sw_file_save(const char *path, const char *format, const void *bytes, size_t size,
                             shapwise_error *error)
{
    return write_whole(path, format, true, bytes, size, error);
}

shapwise_status sw_file_replace(const char *path, const void *bytes, size_t size,
                                shapwise_error *error)
{
    return write_whole(path, NULL, false, bytes, size, error);
}
