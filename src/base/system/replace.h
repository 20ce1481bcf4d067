/* Locks and drafts, from which base/file_write.c makes safe replacement. None of them outlasts a
 * killed process, but for a draft where the system has no nameless files. Failures are as in
 * files.h. */
#ifndef SW_BASE_SYSTEM_REPLACE_H
#define SW_BASE_SYSTEM_REPLACE_H

#include "base/system/files.h"

/* As sw_path_resolve, but the file itself may be absent. Also gives its folder. */
bool sw_find_place(const char *path, char folder[SW_PATH_SIZE], char place[SW_PATH_SIZE]);
bool sw_may_create_in(const char *folder);

/* ---- Locks, which fail only if another holds them: a file system may have none ---- */

/* Take it once. Readers are not kept out. Closing may not be enough to release it. */
bool sw_lock(int descriptor);
void sw_unlock(int descriptor);

/* What Python's filelock takes, on a file that serves nothing else. Closing releases it. */
bool sw_lock_as_filelock(int descriptor);

/* A lock on a place where there may be no file yet. Start from `{0}`. */
typedef struct {
    bool open;
    intptr_t holder;
} sw_name_lock;

/* Call sw_unlock_name afterwards, also on failure. */
bool sw_lock_name(sw_name_lock *lock, const char *folder, const char *place);
void sw_unlock_name(sw_name_lock *lock);

/* ---- Drafts ---- */

/* A file that is to take another's place. Start from `{.descriptor = -1}`. */
typedef struct {
    int descriptor;
    char name[SW_PATH_SIZE]; /* empty while it has none */
} sw_draft;

/* A `secret` one is for its owner alone, until it has the permissions of the file it replaces. */
bool sw_draft_open(sw_draft *draft, const char *folder, bool secret);

/* Puts the draft at `place`, with the owner and permissions of `old`, the descriptor of what is
 * there or -1. With EBUSY, that file cannot be replaced but only written, and the draft is still
 * open. */
bool sw_draft_commit(sw_draft *draft, const char *place, int old);

/* Removes it, unless it was committed. */
void sw_draft_close(sw_draft *draft);

#endif
