#include "checkpoint.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first line has one length, so that it is replaced in place, even on a full disk. */
#define TITLE "shapwise-checkpoint"
#define NUMBER " %016" PRIx64

enum { ROWS, BAD_ROWS, BYTES, HASH, N_NUMBERS, FIRST_LINE_SIZE = sizeof TITLE + N_NUMBERS * 17 };

void checkpoint_start(checkpoint *point, const arguments *given, const shapwise_model *model,
                      const destination *to)
{
    char real[PATH_MAX];

    /* Beside the file itself, and not beside a link such as /dev/stdout. */
    const char *path = access(to->path, F_OK) == 0 ? realpath(to->path, real) : to->path;

    identity_find(given, model, &point->run);
    if (!path || snprintf(point->path, PATH_MAX, "%s.checkpoint", path) >= PATH_MAX)
        point->path[0] = '\0';
}

/* The output's hash, mixed with the counts so that damage to them shows too. */
static uint64_t seal(checkpoint *point, bookmark mark)
{
    return digest_value(&point->output) ^ mark.rows ^ mark.bad_rows << 32;
}

/* Fills `text` with the file, and `numbers` from its first line. */
static bool read_file(const char *path, char *text, size_t size, uint64_t numbers[N_NUMBERS])
{
    FILE *file = fopen(path, "rb");

    if (!file)
        return false;
    text[fread(text, 1, size - 1, file)] = '\0';
    (void)fclose(file);
    if (strncmp(text, TITLE, strlen(TITLE)) != 0)
        return false;

    char *at = text + strlen(TITLE);

    for (size_t i = 0; i < N_NUMBERS; i++)
        numbers[i] = strtoull(at, &at, 16);
    return at == text + FIRST_LINE_SIZE - 1 && *at == '\n';
}

shapwise_status checkpoint_load(checkpoint *point, const destination *to, shapwise_error *error)
{
    char text[FIRST_LINE_SIZE + sizeof point->run.text];
    uint64_t numbers[N_NUMBERS];

    if (!to->kept || !point->run.known || !read_file(point->path, text, sizeof text, numbers))
        return SHAPWISE_OK;

    const shapwise_status status =
        identity_compare(&point->run, text + FIRST_LINE_SIZE, to->path, error);
    const bookmark mark = {numbers[ROWS], numbers[BAD_ROWS], numbers[BYTES]};

    if (status != SHAPWISE_OK)
        return status;
    digest_add_file(&point->output, to->descriptor, 0, mark.bytes);
    if (seal(point, mark) == numbers[HASH] && !point->output.failed)
        point->reached = mark;
    else
        digest_free(&point->output);
    return SHAPWISE_OK;
}

void checkpoint_save(checkpoint *point, const destination *to, uint64_t rows, uint64_t bad_rows)
{
    /* CSV holds bad rows back until a good one gives it a header. And an earlier run's checkpoint
     * stays until all of its output has been found to be this run's. */
    if (!point->run.known || !point->path[0] || to->position == 0 || to->position < to->kept)
        return;
    digest_add_file(&point->output, to->descriptor, point->reached.bytes, to->position);
    point->reached = (bookmark){rows, bad_rows, to->position};

    const uint64_t hash = seal(point, point->reached);

    if (!point->file)
        point->file = fopen(point->path, "wb");
    if (point->file && !point->output.failed && fseek(point->file, 0, SEEK_SET) == 0) {
        (void)fprintf(point->file, TITLE NUMBER NUMBER NUMBER NUMBER "\n%s", rows, bad_rows,
                      to->position, hash, point->run.text);
        (void)fflush(point->file);
    }
}

void checkpoint_close(checkpoint *point, bool complete)
{
    if (point->file)
        (void)fclose(point->file);
    if (complete && point->path[0])
        (void)unlink(point->path);
    digest_free(&point->output);
}
