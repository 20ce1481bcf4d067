/* A build without libcurl has the Python package download for it. One helper serves the whole run,
 * since Python is slow to start; python/shapwise/_download.py is the other end. */
#include <stdlib.h>
#include <string.h>

#include "command.h"

static struct {
    char script[SW_PATH_SIZE];
    bool quiet, started;
    FILE *requests, *answers;
} helper;

/* One line, cut to fit. */
static bool read_field(char *field, size_t size)
{
    size_t length = 0;
    int byte;

    while ((byte = fgetc(helper.answers)) != EOF && byte != '\n')
        if (length + 1 < size)
            field[length++] = (char)byte;
    field[length] = '\0';
    return byte != EOF;
}

static shapwise_status download(shapwise_download *wanted, shapwise_error *error)
{
    const char *const words[] = {helper.script, wanted->endpoint, wanted->cache,
                                 helper.quiet ? "1" : "0", NULL};
    char status[8];

    progress_clear();
    helper.started = helper.started || sw_start_helper(words, &helper.requests, &helper.answers);
    if (helper.started &&
        fprintf(helper.requests, "%s %s %s %d\n", wanted->model, wanted->revision, wanted->file,
                wanted->hurry) > 0 &&
        fflush(helper.requests) == 0 && read_field(status, sizeof status) &&
        read_field(wanted->commit, sizeof wanted->commit) &&
        read_field(wanted->refusal, sizeof wanted->refusal) &&
        read_field(error->message, sizeof error->message)) {
        wanted->status = (int)strtol(status, NULL, 10);
        return *error->message ? SHAPWISE_IO : SHAPWISE_OK;
    }
    if (sw_interrupted())
        return fail(error, SHAPWISE_CANCELLED, "cancelled");
    return fail(error, SHAPWISE_IO,
                "this shapwise was built without libcurl, and pip's shapwise-download does not "
                "answer beside it; fetch the model with `hf download`, or give a folder that holds "
                "it");
}

void download_through_python(const arguments *given)
{
    helper.quiet = flag_value(given, FLAG_QUIET) != NULL;
    find_script(given, "shapwise-download", helper.script);
    shapwise_set_downloader(download);
}
