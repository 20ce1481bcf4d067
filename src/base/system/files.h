/* Files and folders, as the system has them. Paths are UTF-8, and bytes are never translated. A
 * failure gives false, -1 or NULL, and leaves its reason in errno. */
#ifndef SW_BASE_SYSTEM_FILES_H
#define SW_BASE_SYSTEM_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { SW_PATH_SIZE = 4096 };
enum { SW_STDIN, SW_STDOUT, SW_STDERR }; /* descriptors */

/* Whether errno's code says that a disk, a quota or a file is full. */
bool sw_means_full(int code);

/* ---- What is there ---- */

typedef enum { SW_NOTHING, SW_REGULAR_FILE, SW_FOLDER, SW_LINK, SW_PIPE, SW_DEVICE } sw_file_kind;

typedef struct {
    sw_file_kind kind;                /* SW_NOTHING after a failure */
    bool read_only;                   /* for everyone */
    uint64_t volume, number, n_names; /* the number is 0 if the system gives none */
    uint64_t size, modified;          /* the time is only for comparing */
} sw_file_facts;

sw_file_facts sw_facts_of_path(const char *path);
sw_file_facts sw_facts_of_descriptor(int descriptor);

/* Of a link itself, rather than what it leads to. */
sw_file_facts sw_facts_of_name(const char *path);

static inline bool sw_same_file(sw_file_facts a, sw_file_facts b)
{
    return a.number && a.volume == b.volume && a.number == b.number;
}

/* ---- Paths ---- */

/* What follows the last separator. */
const char *sw_path_leaf(const char *path);

/* The absolute path of something that exists, with its links followed. */
bool sw_path_resolve(const char *path, char resolved[SW_PATH_SIZE]);

bool sw_remove(const char *path);
bool sw_rename(const char *from, const char *to);
bool sw_make_folder(const char *path);

/* A symbolic link. Windows makes none, since that takes a privilege. */
bool sw_make_link(const char *target, const char *path);

/* Visits each name in the folder but "." and "..", in no fixed order. */
bool sw_list_folder(const char *path, void (*visit)(void *context, const char *name),
                    void *context);

/* ---- Open files ---- */

enum {
    SW_OPEN_READ = 1 << 0,
    SW_OPEN_WRITE = 1 << 1,
    SW_OPEN_CREATE = 1 << 2,
    SW_OPEN_EMPTY = 1 << 3,
    SW_OPEN_APPEND = 1 << 4
};

/* No other program inherits the descriptor, and it never takes the place of a closed standard
 * stream, where messages would go. The file may be renamed or removed while it is open. */
int sw_open(const char *path, unsigned how);
int sw_duplicate(int descriptor);
bool sw_close_descriptor(int descriptor);

/* The same as a stream, for reading and perhaps more. */
FILE *sw_open_stream(const char *path, unsigned how);
FILE *sw_standard_input(void);

/* Returns how many bytes it read: fewer only at the end. It leaves the position alone. */
int64_t sw_read_at(int descriptor, void *bytes, size_t size, uint64_t offset);

/* Writes all of the bytes. */
bool sw_write(int descriptor, const void *bytes, size_t size);

/* Returns the new position. `whence` is as for fseek. */
int64_t sw_seek(int descriptor, int64_t offset, int whence);
bool sw_resize(int descriptor, uint64_t size);

/* Waits until what was written is on the disk. */
bool sw_flush(int descriptor);

#endif
