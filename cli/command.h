/* What the parts of the command share. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <stdio.h>

#include "base/system/console.h"
#include "base/system/process.h"
#include "shapwise.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define fail(error, status, ...)                                                                   \
    ((void)snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), status)

/* ---- arguments.c: the command line ---- */

/* The flags that belong to the command and not to the library. */
typedef enum {
    FLAG_MODEL,
    FLAG_EXPLAINER,
    FLAG_TEXT,
    FLAG_TEXT_PAIR,
    FLAG_INPUT,
    FLAG_OUTPUT,
    FLAG_RESUME,
    FLAG_QUIET,
    FLAG_COUNT
} flag;

typedef struct job job;
typedef shapwise_status run_fn(job *work, shapwise_error *error);

typedef struct {
    const char *name, *summary, *usage, *example;
    unsigned flags; /* a bit for each flag that it takes */
    uint32_t uses;  /* the library's options that it takes */
    run_fn *run;
    const shapwise_task *task; /* for run_stream; NULL to predict */
    unsigned needs;            /* the flags that must be given */
    bool many_inputs;
    bool audits,
        compares; /* it writes a summary: of an audit, or of the change between two inputs */
} command;

typedef struct {
    size_t count;
    const char **items;
} values;

typedef struct {
    const shapwise_option_info *option;
    const char *value;
} setting;

typedef struct {
    const char *program;    /* as it was called */
    const command *command; /* NULL if none was named */
    bool help;
    enum { PRINT_VERSION = 1, PRINT_MANUAL, PRINT_COMPLETION } print; /* in place of a command */
    values flags[FLAG_COUNT];
    size_t n_settings;
    setting *settings; /* the flags and the library's options, as given */
    shapwise_options *options;
} arguments;

extern const command commands[]; /* the last has no name */
extern const shapwise_option_info flags[FLAG_COUNT];

/* Lists the flags and options that a command takes, ending with NULL. */
const shapwise_option_info *option_of(const command *chosen, size_t number);
const shapwise_option_info *find_option(const command *chosen, const char *name);

/* Call arguments_free afterwards, also on failure. */
shapwise_status arguments_parse(int argc, char **argv, arguments *parsed, shapwise_error *error);
void arguments_free(arguments *parsed);

/* A flag's first value, or NULL. */
const char *flag_value(const arguments *given, flag which);

/* The last value that was given for one of the library's options, or NULL. */
const char *option_value(const arguments *given, const char *name);

/* Whether the option's value is of this kind: "FILE", "MODEL". */
bool option_takes(const shapwise_option_info *option, const char *placeholder);

/* ---- terminal.c: messages and the progress bar ---- */

/* Prints "shapwise: " and one line, with any control character made harmless. */
SW_PRINTF(1) void say(const char *format, ...);

/* Connects the bar and Ctrl-C to `options`. The bar shows only on a terminal. */
void progress_start(shapwise_options *options, bool quiet);

/* Says where the next call lies in the whole input: after `rows_done` rows, between two shares of
 * it. The shares are negative if the input's size is unknown. With no rows done, the clock starts.
 */
void progress_place(size_t rows_done, double from, double to);

/* Wipes the bar, before something else is written. */
void progress_clear(void);

/* The columns of the terminal at `descriptor`; 0 if it is not one. */
int terminal_width(int descriptor);

/* ---- output.c: where results go, and in which format ---- */

/* A running hash, to notice changes by. Start from `{0}`. */
typedef struct {
    uint64_t hash, word, size;
} digest;

typedef struct {
    const char *path;     /* NULL for standard output */
    const char *obstacle; /* why it could not be resumed, or NULL */
    shapwise_file *file;
    shapwise_writer *writer;
    digest written; /* of all the output so far */

    /* What an earlier run left is never written again. It is compared, so a resumed file cannot be
     * a mixture of two different runs. */
    FILE *earlier;
    uint64_t kept; /* its size */
    bool differs, failed;

    bool regular;      /* a named file, not a device or a pipe */
    bool shows_errors; /* whether the user already sees bad rows and notes in the output */
    bool quiet;
    size_t bad_rows, notes_said;
} output;

/* Claims `path`, which may be NULL. `fallback` is the format where nothing else names one, or NULL
 * to choose by whether the output is a terminal. `out` must not move afterwards, and needs
 * output_close also after a failure. */
shapwise_status output_open(output *out, const arguments *given, const char *path,
                            const char *fallback, shapwise_error *error);

/* Refuses an output that the library has read since, before the long work starts. */
shapwise_status output_check(output *out, shapwise_error *error);
shapwise_status output_write(void *context, const shapwise_results *results, shapwise_error *error);

/* Finishes the output if `status` is success, frees it, and returns the first failure. */
shapwise_status output_close(output *out, shapwise_status status, shapwise_error *error);

/* Refuses an output that the command line also names as an input. The library guards what it has
 * read; this guards what it will read later. */
shapwise_status check_is_no_argument(const arguments *given, const char *path,
                                     shapwise_error *error);

/* Whether `path` is a regular file, and not where standard output goes. */
bool can_be_read_back(const char *path);

/* ---- arrow.c and download.c: the Python package's scripts ---- */

/* Where pip would have put the script: beside this program. */
void find_script(const arguments *given, const char *name, char path[SW_PATH_SIZE]);

/* Gives the library a downloader, which only a build without libcurl uses. */
void download_through_python(const arguments *given);

/* If the run reads or writes Parquet or Arrow, and the Python package is installed beside this
 * program, that takes the process over. Otherwise it returns, and the library names the remedy. */
void arrow_hand_over(const arguments *given, const char *format);

/* ---- checkpoint.c: how far an unfinished run has come ---- */

void digest_add(digest *sum, const char *bytes, size_t size);

/* `{0}` is one that keeps nothing. */
typedef struct {
    char path[SW_PATH_SIZE]; /* empty if there is none */
    FILE *file;              /* opened at the first save */
    char run[4096]; /* for each thing that decides the output: its name, a tab and its hash */
    bool unknown;   /* something could not be hashed, such as a pipe */
    uint64_t rows, bad_rows; /* of the input, which are finished */
    digest written;          /* of the output, which holds them */
} checkpoint;

void checkpoint_start(checkpoint *point, const arguments *given, const shapwise_model *model,
                      const output *out);

/* Takes the counts from the file, if it is there and fits the output. Refuses another run's. */
shapwise_status checkpoint_load(checkpoint *point, const output *out, shapwise_error *error);

/* Notes that the output so far holds these rows. */
void checkpoint_save(checkpoint *point, const output *out, uint64_t rows);

/* Removes the file, if the output is complete. */
void checkpoint_close(checkpoint *point, bool complete);

/* ---- run.c: what each command does ---- */

/* Sets `bad_rows` to the number of rows that it could not serve. */
shapwise_status run_command(const arguments *given, size_t *bad_rows, shapwise_error *error);
run_fn run_stream, run_drift, run_evaluate, run_train, run_report, run_info;

#endif
