/* OUTPUT.checkpoint says how far an unfinished run has come, and what run it is. It only saves
 * time: without it, the rows that the output holds are computed again and compared. So a failure to
 * write it is no failure of the run, and nothing waits for the disk. */
#ifndef CLI_CHECKPOINT_H
#define CLI_CHECKPOINT_H

#include <limits.h>

#include "destination.h"
#include "digest.h"
#include "identity.h"

typedef struct {
    uint64_t rows, bad_rows; /* of the input, which are finished */
    uint64_t bytes;          /* of the output, which hold them */
} bookmark;

/* `{0}` is one that keeps nothing. */
typedef struct {
    char path[PATH_MAX]; /* empty if there is none */
    FILE *file;          /* opened at the first save */
    identity run;
    bookmark reached;
    digest output; /* of the first `reached.bytes` */
} checkpoint;

void checkpoint_start(checkpoint *point, const arguments *given, const shapwise_model *model,
                      const destination *to);

/* Sets `reached` from the file, if it is there and fits the output. Refuses another run's. */
shapwise_status checkpoint_load(checkpoint *point, const destination *to, shapwise_error *error);

/* Notes that the output so far holds these rows. */
void checkpoint_save(checkpoint *point, const destination *to, uint64_t rows, uint64_t bad_rows);

/* Removes the file, if the output is complete. */
void checkpoint_close(checkpoint *point, bool complete);

#endif
