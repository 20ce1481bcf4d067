/* shapwise: Shapley explanations with error bars, for text models and tree ensembles.
 *
 *     shapwise_error error;
 *     shapwise_model *model = NULL;
 *     shapwise_explainer *explainer = NULL;
 *     shapwise_rows *rows = NULL;
 *     shapwise_results *results = NULL;
 *
 *     if (shapwise_model_load("path/or/hub-name", NULL, &model, &error) ||
 *         shapwise_explainer_create(model, NULL, NULL, &explainer, &error) ||
 *         shapwise_rows_create(&rows, &error) ||
 *         shapwise_rows_add_text(rows, "plot is fun but confusing", NULL, &error) ||
 *         shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, &results, &error))
 *         fprintf(stderr, "%s\n", error.message);
 *     else
 *         printf("%g\n", shapwise_results_get(results, 0)->values[0]);
 *
 * Conventions
 * - Strings are UTF-8. Arguments are borrowed for the call, unless a comment says otherwise.
 * - Outputs come last, and are unchanged on failure. `error` and `options` may always be NULL.
 * - Each `*_free` accepts NULL, and objects may be freed in any order, but for borrowed ones.
 * - Threads may share models and explainers, and also options, rows and results while nobody
 *   changes them. A reader, a writer or a file serves one thread at a time.
 * - Callbacks run only on the thread that made the call. They must return, not jump or throw.
 * - Enums and structs may gain members, so expect statuses and record kinds that you do not know,
 *   and fill structs by name. There is no binary interface: compile again for each version.
 */
#ifndef SHAPWISE_H
#define SHAPWISE_H

#include <stddef.h>
#include <stdint.h>

#define SHAPWISE_VERSION "0.1.0"

#ifndef SHAPWISE_API /* the library's build defines it, to export */
#define SHAPWISE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shapwise_options shapwise_options;
typedef struct shapwise_model shapwise_model;
typedef struct shapwise_rows shapwise_rows;
typedef struct shapwise_reader shapwise_reader;
typedef struct shapwise_explainer shapwise_explainer;
typedef struct shapwise_results shapwise_results;
typedef struct shapwise_writer shapwise_writer;
typedef struct shapwise_reasons shapwise_reasons;
typedef struct shapwise_file shapwise_file;
typedef struct shapwise_value shapwise_value;

/* ---- Errors ---- */

typedef enum {
    SHAPWISE_OK = 0,
    SHAPWISE_USAGE = 1,   /* a wrong option or argument */
    SHAPWISE_INVALID = 2, /* a damaged or unsuitable model, file or row */
    SHAPWISE_NO_MEMORY = 3,
    SHAPWISE_IO = 4,        /* the file system or the network failed */
    SHAPWISE_CANCELLED = 5, /* the progress callback asked to stop */
    SHAPWISE_CALLBACK = 6   /* the caller's own function failed */
} shapwise_status;

/* One line that names the cause and the remedy. It may quote the user's text. */
typedef struct {
    char message[1024];
} shapwise_error;

/* Messages, notes and bad rows' reasons name options as the command does: `--top-pairs 5`. This
 * turns them into keyword arguments, `top_pairs=5`. What stands in double quotes stays as it is. */
SHAPWISE_API void shapwise_error_respell(shapwise_error *error);

/* The version of the library that is running. */
SHAPWISE_API const char *shapwise_version(void);

/* ---- Options ---- */

/* Where an option applies, as bits. */
enum {
    SHAPWISE_FOR_LOAD = 1 << 0,
    SHAPWISE_FOR_READ = 1 << 1,
    SHAPWISE_FOR_EXPLAIN = 1 << 2,
    SHAPWISE_FOR_INTERACTIONS = 1 << 3,
    SHAPWISE_FOR_DIAGNOSE = 1 << 4,
    SHAPWISE_FOR_EVALUATE = 1 << 5,
    SHAPWISE_FOR_TRAIN = 1 << 6,
    SHAPWISE_FOR_WRITE = 1 << 7,
    SHAPWISE_FOR_PREDICT = 1 << 8,
    SHAPWISE_FOR_REPORT = 1 << 9,
    SHAPWISE_TEXTS_ONLY = 1 << 16,
    SHAPWISE_TABLES_ONLY = 1 << 17
};

typedef struct {
    const char *name;     /* the command's flag, without its dashes */
    const char *argument; /* a placeholder such as "N"; NULL for a switch */
    const char *help;
    uint32_t uses;                        /* SHAPWISE_FOR_* and SHAPWISE_*_ONLY bits */
    const char *(*choice)(size_t number); /* NULL, or lists the values, ending with NULL */
} shapwise_option_info;

/* Lists the options, in no fixed order, ending with NULL. The entries are static. */
SHAPWISE_API const shapwise_option_info *shapwise_option_at(size_t number);

SHAPWISE_API shapwise_status shapwise_options_create(shapwise_options **options,
                                                     shapwise_error *error);
SHAPWISE_API void shapwise_options_free(shapwise_options *options);

/* Sets an option as the command spells it: ("budget", "500"). `_` may stand for `-` in the name.
 * A switch takes "true" or "false". Repeating "target", "keep" or "missing" adds a value. */
SHAPWISE_API shapwise_status shapwise_options_set(shapwise_options *options, const char *name,
                                                  const char *value, shapwise_error *error);

/* Called often during long work, with the share of a stage that is finished (0 to 1). `stage` is
 * for display, and lives until you return. Return non-zero to cancel. */
typedef int (*shapwise_progress_fn)(void *context, const char *stage, double fraction);

/* `context` must outlive each object made with these options. */
SHAPWISE_API void shapwise_options_set_progress(shapwise_options *options,
                                                shapwise_progress_fn progress, void *context);

/* ---- Values: the parts of a record that have no fixed shape ----
 * These functions accept NULL, and a value of any type. */

typedef enum {
    SHAPWISE_TYPE_NULL = 0,
    SHAPWISE_TYPE_BOOL = 1,
    SHAPWISE_TYPE_NUMBER = 2,
    SHAPWISE_TYPE_STRING = 3,
    SHAPWISE_TYPE_LIST = 4,
    SHAPWISE_TYPE_OBJECT = 5
} shapwise_type;

SHAPWISE_API shapwise_type shapwise_value_type(const shapwise_value *value);

/* A number, or a bool as 0 or 1; else NaN. */
SHAPWISE_API double shapwise_value_number(const shapwise_value *value);

/* A string, or a number's exact digits; else NULL. `size` may be NULL. */
SHAPWISE_API const char *shapwise_value_text(const shapwise_value *value, size_t *size);

/* NULL if there is no such member. */
SHAPWISE_API const shapwise_value *shapwise_value_get(const shapwise_value *object,
                                                      const char *key);

typedef struct {
    const char *key; /* NULL for a list's item */
    const shapwise_value *value;
} shapwise_member;

/* Steps through an object or a list, in order:
 * for (shapwise_member at = {0}; shapwise_value_next(value, &at);) */
SHAPWISE_API int shapwise_value_next(const shapwise_value *value, shapwise_member *member);

/* A value is these bytes and no more. Within one process, a copy of them is the same value. */
SHAPWISE_API size_t shapwise_value_size(const shapwise_value *value);

/* Writes it as JSON, as snprintf would, and returns the whole length; 0 if memory ran out. */
SHAPWISE_API size_t shapwise_value_json(const shapwise_value *value, char *text, size_t size);

/* ---- Results ---- */

typedef enum {
    SHAPWISE_RECORD_ERROR = 0,       /* a bad row: `index`, `error` and `keep` */
    SHAPWISE_RECORD_EXPLANATION = 1, /* one row and one output; with pairs, if asked for */
    SHAPWISE_RECORD_PREDICTION = 2,  /* one row: `names` are the outputs, `values` their scores */
    SHAPWISE_RECORD_DIAGNOSIS = 3,   /* one row's words, their stand-ins in `feature_details` */
    SHAPWISE_RECORD_EVALUATION = 4,  /* one line of metrics, in `details` */
    SHAPWISE_RECORD_DESCRIPTION = 5  /* facts about the library or a model, in `details` */
} shapwise_record_kind;

/* One line of a result file. A pointer is NULL where the record has no such field. */
typedef struct {
    shapwise_record_kind kind;
    int additive;   /* whether `base` plus all values equals `prediction` */
    uint64_t index; /* the row's number in its input, from 0 */
    const char *error;
    const char *text, *text_pair;
    int64_t truncated_at, pair_truncated_at; /* where reading stopped, in code points, or -1 */
    const char *output, *scale;
    double prediction, base;

    size_t n_features; /* the length of the arrays in this group */
    const char *const *names;
    const double *values, *se, *low, *high;
    const uint8_t *reversed;     /* "bounds" only: whether the ends were swapped to sort them */
    const uint64_t *start, *end; /* texts: offsets in code points */
    const uint8_t *side;         /* text pairs: 1 for a word of `text_pair` */
    const double *data;          /* tables: the cell, or its category code; NaN where missing */
    const char *const *labels;   /* tables: a category's label; NULL entries for numbers */
    const shapwise_value *const *feature_details; /* further members; entries may be NULL */

    size_t n_pairs; /* the length of the arrays in this group */
    const uint32_t *pair_from, *pair_to;
    const double *pair_values, *pair_low, *pair_high;
    const shapwise_value *const *pair_details; /* as `feature_details` */

    const char *interval; /* "sampling", "ensemble", "bounds" or "learned" */
    double level;
    const shapwise_value *interval_details; /* an object of further members of "interval" */

    size_t n_notes;
    const char *const *notes;      /* warnings for the reader, each a sentence */
    const shapwise_value *method;  /* an object: all that is needed to repeat the run */
    const shapwise_value *keep;    /* an object: the input columns that "keep" names */
    const shapwise_value *details; /* an object of further members of the line */
} shapwise_record;

/* Records are in input order; one row's outputs are neighbours. */
SHAPWISE_API size_t shapwise_results_count(const shapwise_results *results);

/* The record lives as long as `results`. NULL past the end. */
SHAPWISE_API const shapwise_record *shapwise_results_get(const shapwise_results *results,
                                                         size_t number);

/* Reads JSON Lines from a file ("-" is standard input) or from memory. Another tool's
 * {"text", "words", "scores"} lines become explanations too. */
SHAPWISE_API shapwise_status shapwise_results_load(const char *path,
                                                   const shapwise_options *options,
                                                   shapwise_results **results,
                                                   shapwise_error *error);
SHAPWISE_API shapwise_status shapwise_results_parse(const char *bytes, size_t size,
                                                    const shapwise_options *options,
                                                    shapwise_results **results,
                                                    shapwise_error *error);

/* Takes the next records of a file, which live until it returns. A failure stops the reading. */
typedef shapwise_status (*shapwise_batch_fn)(void *context, const shapwise_results *batch,
                                             shapwise_error *error);

/* Reads as shapwise_results_load does, but in batches, so that memory stays flat. */
SHAPWISE_API shapwise_status shapwise_results_stream(const char *path,
                                                     const shapwise_options *options,
                                                     shapwise_batch_fn take, void *context,
                                                     shapwise_error *error);

/* Makes results of records that the caller has stored, whole and unchanged. What they point to is
 * borrowed, and must outlive the results. */
SHAPWISE_API shapwise_status shapwise_results_borrow(const shapwise_record *records, size_t count,
                                                     shapwise_results **results,
                                                     shapwise_error *error);

/* As shapwise_error_respell, for the records' `error` and `notes`. Call it before sharing them. */
SHAPWISE_API shapwise_status shapwise_results_respell(shapwise_results *results,
                                                      shapwise_error *error);
SHAPWISE_API void shapwise_results_free(shapwise_results *results);

/* Takes the next piece of output. Return non-zero on failure. */
typedef int (*shapwise_sink_fn)(void *context, const char *bytes, size_t size);

/* Writes results as the option "format" says (default "jsonl"). `context` must outlive it. */
SHAPWISE_API shapwise_status shapwise_writer_create(const shapwise_options *options,
                                                    shapwise_sink_fn sink, void *context,
                                                    shapwise_writer **writer,
                                                    shapwise_error *error);

/* The same for the lines of "jsonl" as values: the sink gets whole objects, one after another. */
SHAPWISE_API shapwise_status shapwise_writer_create_values(const shapwise_options *options,
                                                           shapwise_sink_fn sink, void *context,
                                                           shapwise_writer **writer,
                                                           shapwise_error *error);

/* Writes `count` records, starting at `first`. */
SHAPWISE_API shapwise_status shapwise_writer_write(shapwise_writer *writer,
                                                   const shapwise_results *results, size_t first,
                                                   size_t count, shapwise_error *error);

/* Makes the output a comparison of two sets of records: call it before each set. The writer must
 * have the option "summary". */
SHAPWISE_API shapwise_status shapwise_writer_compare(shapwise_writer *writer,
                                                     shapwise_error *error);

/* Writes what had to wait for the last record: a summary, a table, a page. */
SHAPWISE_API shapwise_status shapwise_writer_finish(shapwise_writer *writer, shapwise_error *error);
SHAPWISE_API void shapwise_writer_free(shapwise_writer *writer);

/* ---- Reason codes: a writer gives them in the rows' place, if "reasons" is set ---- */

/* A doubt is 1 or 0, or -1 if the values are sampled and have no intervals. */
typedef struct {
    size_t feature;      /* its position in the record */
    const char *wording; /* or NULL */
    int could_swap;      /* whether noise could change its rank or its sign */
} shapwise_reason;

typedef struct {
    size_t count; /* a feature whose value is 0, or of the other sign, is no reason */
    const shapwise_reason *items; /* the strongest first */
    const char *by;               /* "magnitude", "positive" or "negative" */
    int could_change;             /* whether noise could change the reasons or their order */
} shapwise_reason_list;

/* Takes the options "reasons", "reasons-by" and "wording". It serves one thread at a time. */
SHAPWISE_API shapwise_status shapwise_reasons_create(const shapwise_options *options,
                                                     shapwise_reasons **reasons,
                                                     shapwise_error *error);

/* For an explanation, or a bad row, which has none. The list lives until the next call. */
SHAPWISE_API shapwise_status shapwise_reasons_choose(shapwise_reasons *reasons,
                                                     const shapwise_record *record,
                                                     shapwise_reason_list *list,
                                                     shapwise_error *error);

/* The wording as it was read: an object of strings, or NULL. It lives as long as `reasons`. */
SHAPWISE_API const shapwise_value *shapwise_reasons_wording(const shapwise_reasons *reasons);
SHAPWISE_API void shapwise_reasons_free(shapwise_reasons *reasons);

/* ---- Files ---- */

typedef enum {
    SHAPWISE_FILE_WHOLE = 0,  /* the old file stays as it is, until shapwise_file_finish */
    SHAPWISE_FILE_STREAM = 1, /* the first write empties it, and each write is there at once */
    SHAPWISE_FILE_APPEND = 2  /* the same, after what it holds */
} shapwise_file_mode;

/* Claims `path` for writing, against other runs; NULL is standard output. Permissions, owner and
 * links are kept, and a pipe or a device is written to. A file that the library has read in this
 * process is refused, unless it is of the `format` that is to be written: "shapwise/1",
 * "shapwise-explainer" or NULL. */
SHAPWISE_API shapwise_status shapwise_file_open(const char *path, shapwise_file_mode mode,
                                                const char *format, shapwise_file **file,
                                                shapwise_error *error);

/* Counts a file that the caller reads by itself among those that shapwise_file_open refuses. */
SHAPWISE_API void shapwise_file_remember(const char *path);

/* A shapwise_sink_fn, whose context is the file. A regular file takes all of the bytes or none.
 * With no bytes, it only checks again that the file is no input. */
SHAPWISE_API int shapwise_file_write(void *file, const char *bytes, size_t size);

/* Completes the file. After a failed write, it only gives the reason. */
SHAPWISE_API shapwise_status shapwise_file_finish(shapwise_file *file, shapwise_error *error);
SHAPWISE_API void shapwise_file_free(shapwise_file *file);

/* ---- Models ---- */

/* Loads a hub name, a checkpoint's folder or a tree model's file, recognised by content. */
SHAPWISE_API shapwise_status shapwise_model_load(const char *name, const shapwise_options *options,
                                                 shapwise_model **model, shapwise_error *error);

/* One file of a model on the hub, which is to be put in huggingface_hub's cache. */
typedef struct {
    const char *endpoint, *cache, *model, *revision, *file;
    int hurry; /* the cache can serve, so a busy hub is not worth waiting for */

    /* The hub's answer: HTTP's status, and the headers X-Repo-Commit and X-Error-Code. */
    int status;
    char commit[41], refusal[32];
} shapwise_download;

/* Succeeds if the file is cached afterwards, or if the hub refused it. `error` is never NULL. */
typedef shapwise_status (*shapwise_download_fn)(shapwise_download *job, shapwise_error *error);

/* A build without libcurl downloads through this function; any other ignores it. It serves the
 * whole process, so set it before any thread loads a model. */
SHAPWISE_API void shapwise_set_downloader(shapwise_download_fn download);

/* Loads a tree model from a file's bytes. `name` labels it in results and messages. */
SHAPWISE_API shapwise_status shapwise_model_parse(const char *name, const void *bytes, size_t size,
                                                  const shapwise_options *options,
                                                  shapwise_model **model, shapwise_error *error);

/* Saves a tree model as one safetensors file, which shapwise_model_load reads. */
SHAPWISE_API shapwise_status shapwise_model_save(const shapwise_model *model, const char *path,
                                                 shapwise_error *error);

/* The mean of models that have the same inputs and outputs. Of `options`, it uses "model-name". */
SHAPWISE_API shapwise_status shapwise_model_ensemble(const shapwise_model *const *members,
                                                     size_t n_members,
                                                     const shapwise_options *options,
                                                     shapwise_model **model, shapwise_error *error);

/* Whether each row belongs to just one of a model's outputs. */
typedef enum {
    SHAPWISE_OUTPUTS_BY_LINK = 0, /* it does under a softmax, or if the scores are probabilities */
    SHAPWISE_OUTPUTS_EXCLUSIVE = 1, /* it does: they are rival classes, even as margins */
    SHAPWISE_OUTPUTS_SEPARATE = 2   /* it does not: they are labels or targets that go together */
} shapwise_relation;

/* Fills `scores` for cells[n_rows][n_columns]. Return non-zero on failure. */
typedef int (*shapwise_predict_fn)(void *context, const double *cells, size_t n_rows,
                                   double *scores);

/* A table model that the caller computes. Zero selects a field's default. */
typedef struct {
    uint64_t size; /* sizeof(shapwise_table_function), set by the caller */
    const char *name;
    size_t n_columns;
    const char *const *columns; /* NULL for "x0", "x1", ... */
    const size_t *n_labels;     /* NULL, or [n_columns]: above 0 where cells are category codes */
    const char *const *const *labels; /* [n_columns][code], for those columns */
    size_t n_outputs;
    const char *const *outputs; /* NULL for "0", "1", ... */
    size_t n_members;           /* above 1, scores are [row][member][output], else [row][output] */
    uint64_t probabilities;     /* non-zero if the scores are a classifier's probabilities */
    shapwise_predict_fn predict;
    void *context; /* must outlive the model and its explainers */

    const uint8_t *unused; /* NULL, or [n_columns]: 1 for a column that the function never reads */
    shapwise_relation relation;

    /* NULL, or a model that this one replaces: the scores are that one's raw scores, and it gives
     * the outputs and the default scale. `reason` says why, in the results' "method". */
    const shapwise_model *replaces;
    const char *reason;
} shapwise_table_function;

SHAPWISE_API shapwise_status shapwise_model_from_table_function(
    const shapwise_table_function *function, shapwise_model **model, shapwise_error *error);

/* A token of the caller's tokenizer. */
typedef struct {
    int64_t id, type;   /* from 0, up to INT32_MAX and 255 */
    int64_t side;       /* 0, or 1 in the pair's second text, or -1 for [CLS] and its like */
    int64_t start, end; /* in code points of its side's text */
    int64_t unknown;    /* non-zero where the text is outside the vocabulary; it starts as zero */
} shapwise_token;

/* A text model that the caller tokenises and computes. Its functions return non-zero on failure.
 * Zero selects a field's default. */
typedef struct {
    uint64_t size;         /* sizeof(shapwise_text_function), set by the caller */
    const char *name, *id; /* for the results' "model" and "model_id" */
    const char *route;     /* for their "route"; "function" by default */
    const char *precision; /* for their "precision" */
    size_t n_outputs;
    const char *const *outputs;
    const char *activation; /* "softmax", "sigmoid", "none", or "applied" for probabilities */
    size_t max_tokens;      /* at most 65,536 */
    int64_t mask_id;        /* negative if there is none */
    uint64_t hides_tokens;  /* non-zero if `score` honours gaps in the positions, as "pad" needs */
    double operations_per_token; /* a guess, which caps the default budget */

    /* Fills at most `max_tokens` tokens, and their count. For a text that was cut, sets
     * truncated_at[side], which starts as -1, to where reading stopped. `pair` may be NULL. */
    int (*encode)(void *context, const char *text, const char *pair, shapwise_token *tokens,
                  size_t *count, int64_t truncated_at[2]);

    /* Fills scores[count][n_outputs]. tokens[i] is an id, a position and a type; sequence s runs
     * from starts[s] to starts[s + 1]. */
    int (*score)(void *context, const int64_t (*tokens)[3], const int64_t *starts, size_t count,
                 double *scores);

    /* Writes the ids' text, for display, in at most `size` bytes with its NUL. */
    int (*decode)(void *context, const int64_t *ids, size_t count, char *text, size_t size);
    void *context; /* must outlive the model and its explainers */

    /* NULL, or writes a word as the tokenizer normalises it, like `decode`. */
    int (*spell)(void *context, const char *word, char *text, size_t size);
    shapwise_relation relation;
    uint64_t cuts_start; /* non-zero if a long text loses its start: `truncated_at` is its end */
    const char *reason;  /* why this route replaces the usual one, for the results' "method" */

    /* What the model is for, as the option "task" spells it; "classification" by default. For
     * "entities" and "answers", `score` fills scores[token][n_outputs] for all the tokens given:
     * the logits of the tags, or those of an answer's start and end. */
    const char *task;
    const shapwise_options *options; /* NULL, or those of loading, such as "task" and "label" */

    /* NULL, or "cosine", "dot", "euclidean" or "manhattan". Then `score` gives one text's
     * embedding, n_outputs long, and the model gives a pair's similarity. `encode` gets each text
     * alone, the other being NULL, and a token has its side as its type. */
    const char *measure;
} shapwise_text_function;

SHAPWISE_API shapwise_status shapwise_model_from_text_function(
    const shapwise_text_function *function, shapwise_model **model, shapwise_error *error);

/* One row's query and response, with some versions of its context. */
typedef struct {
    size_t n_contexts, n_spans;
    const char *const *contexts;
    const char *query, *response;
    const uint64_t (*spans)[2]; /* where each output starts and ends in the response; code points */
} shapwise_prompts;

/* A language model that the caller runs. A row's text is the context, its words are the sources,
 * and shapwise_rows_set_response gives the rest. */
typedef struct {
    size_t size; /* sizeof(shapwise_language_function) */

    /* For the results' "method" alone. Each may be NULL. */
    const char *name, *id, *route, *precision, *prompt_template, *chat_template;

    /* Fills scores[n_contexts][n_spans] with log-probabilities. Return non-zero on failure. */
    int (*score)(void *context, const shapwise_prompts *prompts, double *scores);
    void *context; /* must outlive the model and its explainers */
} shapwise_language_function;

SHAPWISE_API shapwise_status shapwise_model_from_language_function(
    const shapwise_language_function *function, shapwise_model **model, shapwise_error *error);

/* A text model that gives the embeddings of `encoder`, whose task is similarity, to a table model.
 * It keeps both alive. */
SHAPWISE_API shapwise_status shapwise_model_with_head(const shapwise_model *encoder,
                                                      const shapwise_model *head,
                                                      shapwise_model **model,
                                                      shapwise_error *error);

/* Fills the tokens that one text model reads, and their count. `pair` may be NULL. A `room` of the
 * model's "max_length" is always enough. */
SHAPWISE_API shapwise_status shapwise_model_tokenize(const shapwise_model *model, const char *text,
                                                     const char *pair, size_t room,
                                                     shapwise_token *tokens, size_t *count,
                                                     shapwise_error *error);

/* Learns an Interval FastSHAP explainer of `model` from `rows`, and saves it at `path`. */
SHAPWISE_API shapwise_status shapwise_model_train(const shapwise_model *model,
                                                  const shapwise_rows *rows,
                                                  const shapwise_options *options, const char *path,
                                                  shapwise_error *error);

/* Loads a trained explainer as a model: its surrogate. `original` may be NULL; otherwise it must
 * be the model that was imitated, and results also hold its prediction. */
SHAPWISE_API shapwise_status shapwise_model_load_trained(const char *path,
                                                         const shapwise_model *original,
                                                         shapwise_model **model,
                                                         shapwise_error *error);

/* One description record: the library's version, kernels and threads and, unless `model` is
 * NULL, its outputs, columns and limits. */
SHAPWISE_API shapwise_status shapwise_model_describe(const shapwise_model *model,
                                                     const shapwise_options *options,
                                                     shapwise_results **results,
                                                     shapwise_error *error);

/* The number of columns of a table model; 0 for a text model. */
SHAPWISE_API size_t shapwise_model_column_count(const shapwise_model *model);

/* For each of the model's columns, finds its position among a table's `names`. */
SHAPWISE_API shapwise_status shapwise_model_find_columns(const shapwise_model *model,
                                                         const char *const *names, size_t n_names,
                                                         size_t *positions, shapwise_error *error);

/* The cell that stands for a category's label. An unseen label gets what the model's own library
 * makes of it. Fails if the column has no labels. */
SHAPWISE_API shapwise_status shapwise_model_encode_label(const shapwise_model *model, size_t column,
                                                         const char *label, double *cell,
                                                         shapwise_error *error);

/* Hears of texts[position]: a label that the model has not seen (`status` is SHAPWISE_OK), or a
 * bad cell (SHAPWISE_INVALID). `message` lives until you return. */
typedef void (*shapwise_remark_fn)(void *context, size_t position, shapwise_status status,
                                   const char *message);

/* Fills cells[count] from the texts of one column, just as a file's are read: each is a number, a
 * missing cell or a category's code. A bad cell is NaN, and no failure; without `remark` it is
 * one. Of `options`, it uses "missing" and "decimal". */
SHAPWISE_API shapwise_status shapwise_model_read_cells(const shapwise_model *model, size_t column,
                                                       const char *const *texts, size_t count,
                                                       const shapwise_options *options,
                                                       shapwise_remark_fn remark, void *context,
                                                       double *cells, shapwise_error *error);
SHAPWISE_API void shapwise_model_free(shapwise_model *model);

/* ---- Rows ---- */

/* A batch of texts, or of table rows. Everything added is copied. */
SHAPWISE_API shapwise_status shapwise_rows_create(shapwise_rows **rows, shapwise_error *error);

/* `text_pair` is NULL or empty for a single text. Invalid UTF-8 makes a bad row, not a failure. */
SHAPWISE_API shapwise_status shapwise_rows_add_text(shapwise_rows *rows, const char *text,
                                                    const char *text_pair, shapwise_error *error);

/* Adds cells[n_rows][n_columns], in the model's column order. NaN is a missing cell. */
SHAPWISE_API shapwise_status shapwise_rows_add_cells(shapwise_rows *rows, const double *cells,
                                                     size_t n_rows, size_t n_columns,
                                                     shapwise_error *error);

/* Gives a text its own players: words or phrases, as they stand in it and then in its pair. */
SHAPWISE_API shapwise_status shapwise_rows_set_words(shapwise_rows *rows, size_t row,
                                                     const char *const *words, size_t n_words,
                                                     shapwise_error *error);

/* Names the entity or answer to explain: by its text, or if that is NULL by its offsets in code
 * points. An answer stands in the pair's second text. */
SHAPWISE_API shapwise_status shapwise_rows_set_span(shapwise_rows *rows, size_t row,
                                                    const char *text, uint64_t start, uint64_t end,
                                                    shapwise_error *error);

/* Gives a language model's row its query and the response to explain. A span stands in that. */
SHAPWISE_API shapwise_status shapwise_rows_set_response(shapwise_rows *rows, size_t row,
                                                        const char *query, const char *response,
                                                        shapwise_error *error);

/* Names what a cell stands for, where the model has no label for it: an unseen category. */
SHAPWISE_API shapwise_status shapwise_rows_set_label(shapwise_rows *rows, size_t row, size_t column,
                                                     const char *label, shapwise_error *error);

/* Weighs a row of a background: 2 counts it twice. Any finite weight from 0 will do; it starts
 * as 1. */
SHAPWISE_API shapwise_status shapwise_rows_set_weight(shapwise_rows *rows, size_t row,
                                                      double weight, shapwise_error *error);

/* Gives a row a JSON object, which its results carry as `keep`. */
SHAPWISE_API shapwise_status shapwise_rows_set_keep(shapwise_rows *rows, size_t row,
                                                    const char *json, shapwise_error *error);

/* Makes a row bad: it keeps its place, and its result is an error record with `message`. */
SHAPWISE_API shapwise_status shapwise_rows_set_error(shapwise_rows *rows, size_t row,
                                                     const char *message, shapwise_error *error);

/* Numbers the rows from `first`, for a batch from the middle of a longer input. */
SHAPWISE_API void shapwise_rows_renumber(shapwise_rows *rows, uint64_t first);
SHAPWISE_API size_t shapwise_rows_count(const shapwise_rows *rows);

/* What a table row holds. It lives until the batch changes. */
typedef struct {
    size_t n_columns;
    const double *cells;
    const char *const *labels; /* NULL, or by column: as from shapwise_rows_set_label, or NULL */
    const char *error;         /* why the row is bad, or NULL */
} shapwise_table_row;

/* All zero past the end. */
SHAPWISE_API shapwise_table_row shapwise_rows_get(const shapwise_rows *rows, size_t row);

/* Makes a batch of `count` rows from `first`, with their numbers. `rows` must outlive it. */
SHAPWISE_API shapwise_status shapwise_rows_borrow(const shapwise_rows *rows, size_t first,
                                                  size_t count, shapwise_rows **part,
                                                  shapwise_error *error);
SHAPWISE_API void shapwise_rows_free(shapwise_rows *rows);

/* Streams the rows that `model` takes from text lines, CSV, TSV or JSON Lines. "-" is standard
 * input. */
SHAPWISE_API shapwise_status shapwise_reader_open(const shapwise_model *model, const char *path,
                                                  const shapwise_options *options,
                                                  shapwise_reader **reader, shapwise_error *error);

/* Makes a batch of up to `max_rows` rows, bad ones included, which the caller frees. It is empty at
 * the end of the input. After a failure, every later call fails too. */
SHAPWISE_API shapwise_status shapwise_reader_next(shapwise_reader *reader, size_t max_rows,
                                                  shapwise_rows **rows, shapwise_error *error);

/* Starts to read the next batch on another of the options' threads, if the input is a table in a
 * regular file. The next call of shapwise_reader_next must ask for at least as many rows, and gives
 * what it would have given anyway. Do not fork before it. */
SHAPWISE_API void shapwise_reader_prefetch(shapwise_reader *reader, size_t max_rows);

/* The share of the input that has been read, or -1 if its size is unknown. */
SHAPWISE_API double shapwise_reader_fraction(const shapwise_reader *reader);
SHAPWISE_API void shapwise_reader_free(shapwise_reader *reader);

/* ---- Explaining ---- */

typedef enum {
    SHAPWISE_EXPLAIN = 0,
    SHAPWISE_INTERACTIONS = 1,
    SHAPWISE_DIAGNOSE = 2
} shapwise_task;

/* A prediction record for each row, or an error record for a bad one. */
SHAPWISE_API shapwise_status shapwise_predict(const shapwise_model *model,
                                              const shapwise_rows *rows,
                                              const shapwise_options *options,
                                              shapwise_results **results, shapwise_error *error);

/* `stand_ins` is a table model's background, or a text model's corpus. If it is NULL, the option
 * "background" or "corpus" may name a file. */
SHAPWISE_API shapwise_status shapwise_explainer_create(const shapwise_model *model,
                                                       const shapwise_rows *stand_ins,
                                                       const shapwise_options *options,
                                                       shapwise_explainer **explainer,
                                                       shapwise_error *error);

/* A bad row becomes an error record, and the other rows go on. */
SHAPWISE_API shapwise_status shapwise_explainer_run(const shapwise_explainer *explainer,
                                                    shapwise_task task, const shapwise_rows *rows,
                                                    shapwise_results **results,
                                                    shapwise_error *error);

/* For a caller who stores results as they come: the fewest rows a run that waste no time. */
SHAPWISE_API size_t shapwise_explainer_batch_size(const shapwise_explainer *explainer);
SHAPWISE_API void shapwise_explainer_free(shapwise_explainer *explainer);

/* Scores how faithful each set of text explanations is to `model`. `names` label the sets.
 * `corpus` may be NULL, as for shapwise_explainer_create. */
SHAPWISE_API shapwise_status shapwise_evaluate(const shapwise_model *model,
                                               const shapwise_results *const *sets,
                                               const char *const *names, size_t n_sets,
                                               const shapwise_rows *corpus,
                                               const shapwise_options *options,
                                               shapwise_results **scores, shapwise_error *error);

/* Fills scores[count][n_outputs] for masks[count][n_players], where 1 is a player who is present.
 * Return non-zero on failure. */
typedef int (*shapwise_game_fn)(void *context, const uint8_t *masks, size_t count, double *scores);

/* Explains each output of the caller's own game. `task` is SHAPWISE_EXPLAIN or
 * SHAPWISE_INTERACTIONS. */
SHAPWISE_API shapwise_status shapwise_shapley(shapwise_game_fn game, void *context,
                                              size_t n_players, size_t n_outputs,
                                              shapwise_task task, const shapwise_options *options,
                                              shapwise_results **results, shapwise_error *error);

#ifdef __cplusplus
}
#endif

#endif
