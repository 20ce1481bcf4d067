/* The C interface of release 0.1, as a compiled program depends on it. There is nothing to run: a
 * changed constant, layout or signature fails to compile. */
#include <shapwise.h>

#define CONSTANT(name, value) _Static_assert((name) == (value), #name " has changed")

CONSTANT(SHAPWISE_OK, 0);
CONSTANT(SHAPWISE_USAGE, 1);
CONSTANT(SHAPWISE_INVALID, 2);
CONSTANT(SHAPWISE_NO_MEMORY, 3);
CONSTANT(SHAPWISE_IO, 4);
CONSTANT(SHAPWISE_CANCELLED, 5);
CONSTANT(SHAPWISE_CALLBACK, 6);
CONSTANT(SHAPWISE_FOR_LOAD, 1 << 0);
CONSTANT(SHAPWISE_FOR_READ, 1 << 1);
CONSTANT(SHAPWISE_FOR_EXPLAIN, 1 << 2);
CONSTANT(SHAPWISE_FOR_INTERACTIONS, 1 << 3);
CONSTANT(SHAPWISE_FOR_DIAGNOSE, 1 << 4);
CONSTANT(SHAPWISE_FOR_EVALUATE, 1 << 5);
CONSTANT(SHAPWISE_FOR_TRAIN, 1 << 6);
CONSTANT(SHAPWISE_FOR_WRITE, 1 << 7);
CONSTANT(SHAPWISE_FOR_PREDICT, 1 << 8);
CONSTANT(SHAPWISE_FOR_REPORT, 1 << 9);
CONSTANT(SHAPWISE_TEXTS_ONLY, 1 << 16);
CONSTANT(SHAPWISE_TABLES_ONLY, 1 << 17);
CONSTANT(SHAPWISE_RECORD_ERROR, 0);
CONSTANT(SHAPWISE_RECORD_EXPLANATION, 1);
CONSTANT(SHAPWISE_RECORD_PREDICTION, 2);
CONSTANT(SHAPWISE_RECORD_DIAGNOSIS, 3);
CONSTANT(SHAPWISE_RECORD_EVALUATION, 4);
CONSTANT(SHAPWISE_RECORD_DESCRIPTION, 5);
CONSTANT(SHAPWISE_EXPLAIN, 0);
CONSTANT(SHAPWISE_INTERACTIONS, 1);
CONSTANT(SHAPWISE_DIAGNOSE, 2);

/* A member keeps its offset and its type. */
#define MEMBER(type, name)                                                                         \
    _Static_assert(offsetof(shapwise_##type, name) == offsetof(old_##type, name) &&                \
                       __builtin_types_compatible_p(__typeof__(((shapwise_##type *)0)->name),      \
                                                    __typeof__(((old_##type *)0)->name)),          \
                   #type "." #name " has changed")

/* Callers allocate these, so they cannot even grow. */
#define FIXED(type)                                                                                \
    _Static_assert(sizeof(shapwise_##type) == sizeof(old_##type), #type " has grown")

/* A repeated declaration must agree with the header's. */
typedef int (*shapwise_progress_fn)(void *context, const char *stage, double fraction);
typedef int (*shapwise_sink_fn)(void *context, const char *bytes, size_t size);
typedef int (*shapwise_predict_fn)(void *context, const double *cells, size_t n_rows,
                                   double *scores);
typedef int (*shapwise_game_fn)(void *context, const uint8_t *masks, size_t count, double *scores);

typedef struct {
    char message[1024];
} old_error;

MEMBER(error, message);
FIXED(error);

typedef struct {
    const char *name;
    const char *argument;
    const char *help;
    uint32_t uses;
    const char *(*choice)(size_t number);
} old_option_info;

MEMBER(option_info, name);
MEMBER(option_info, argument);
MEMBER(option_info, help);
MEMBER(option_info, uses);
MEMBER(option_info, choice);

typedef struct {
    shapwise_record_kind kind;
    int additive;
    uint64_t index;
    const char *error;
    const char *text, *text_pair;
    int64_t truncated_at, pair_truncated_at;
    const char *output, *scale;
    double prediction, base;
    size_t n_features;
    const char *const *names;
    const double *values, *se, *low, *high;
    const uint8_t *reversed;
    const uint64_t *start, *end;
    const uint8_t *side;
    const double *data;
    const char *const *labels;
    const char *const *feature_details;
    size_t n_pairs;
    const uint32_t *pair_from, *pair_to;
    const double *pair_values, *pair_low, *pair_high;
    const char *const *pair_details;
    const char *interval;
    double level;
    const char *interval_details;
    size_t n_notes;
    const char *const *notes;
    const char *method;
    const char *keep;
    const char *details;
} old_record;

MEMBER(record, kind);
MEMBER(record, additive);
MEMBER(record, index);
MEMBER(record, error);
MEMBER(record, text);
MEMBER(record, text_pair);
MEMBER(record, truncated_at);
MEMBER(record, pair_truncated_at);
MEMBER(record, output);
MEMBER(record, scale);
MEMBER(record, prediction);
MEMBER(record, base);
MEMBER(record, n_features);
MEMBER(record, names);
MEMBER(record, values);
MEMBER(record, se);
MEMBER(record, low);
MEMBER(record, high);
MEMBER(record, reversed);
MEMBER(record, start);
MEMBER(record, end);
MEMBER(record, side);
MEMBER(record, data);
MEMBER(record, labels);
MEMBER(record, feature_details);
MEMBER(record, n_pairs);
MEMBER(record, pair_from);
MEMBER(record, pair_to);
MEMBER(record, pair_values);
MEMBER(record, pair_low);
MEMBER(record, pair_high);
MEMBER(record, pair_details);
MEMBER(record, interval);
MEMBER(record, level);
MEMBER(record, interval_details);
MEMBER(record, n_notes);
MEMBER(record, notes);
MEMBER(record, method);
MEMBER(record, keep);
MEMBER(record, details);

typedef struct {
    uint64_t size;
    const char *name;
    size_t n_columns;
    const char *const *columns;
    const size_t *n_labels;
    const char *const *const *labels;
    size_t n_outputs;
    const char *const *outputs;
    size_t n_members;
    uint64_t probabilities;
    shapwise_predict_fn predict;
    void *context;
} old_table_function;

MEMBER(table_function, size);
MEMBER(table_function, name);
MEMBER(table_function, n_columns);
MEMBER(table_function, columns);
MEMBER(table_function, n_labels);
MEMBER(table_function, labels);
MEMBER(table_function, n_outputs);
MEMBER(table_function, outputs);
MEMBER(table_function, n_members);
MEMBER(table_function, probabilities);
MEMBER(table_function, predict);
MEMBER(table_function, context);

typedef struct {
    int64_t id, type;
    int64_t side;
    int64_t start, end;
} old_token;

MEMBER(token, id);
MEMBER(token, type);
MEMBER(token, side);
MEMBER(token, start);
MEMBER(token, end);
FIXED(token);

typedef struct {
    uint64_t size;
    const char *name, *id;
    const char *route;
    const char *precision;
    size_t n_outputs;
    const char *const *outputs;
    const char *activation;
    size_t max_tokens;
    int64_t mask_id;
    uint64_t hides_tokens;
    double operations_per_token;
    int (*encode)(void *context, const char *text, const char *pair, shapwise_token *tokens,
                  size_t *count, int64_t truncated_at[2]);
    int (*score)(void *context, const int64_t (*tokens)[3], const int64_t *starts, size_t count,
                 double *scores);
    int (*decode)(void *context, const int64_t *ids, size_t count, char *text, size_t size);
    void *context;
} old_text_function;

MEMBER(text_function, size);
MEMBER(text_function, name);
MEMBER(text_function, id);
MEMBER(text_function, route);
MEMBER(text_function, precision);
MEMBER(text_function, n_outputs);
MEMBER(text_function, outputs);
MEMBER(text_function, activation);
MEMBER(text_function, max_tokens);
MEMBER(text_function, mask_id);
MEMBER(text_function, hides_tokens);
MEMBER(text_function, operations_per_token);
MEMBER(text_function, encode);
MEMBER(text_function, score);
MEMBER(text_function, decode);
MEMBER(text_function, context);

/* NOLINTBEGIN(readability-redundant-declaration) */
const char *shapwise_version(void);
const shapwise_option_info *shapwise_option_at(size_t);
shapwise_status shapwise_options_create(shapwise_options **, shapwise_error *);
void shapwise_options_free(shapwise_options *);
shapwise_status shapwise_options_set(shapwise_options *, const char *, const char *,
                                     shapwise_error *);
void shapwise_options_set_progress(shapwise_options *, shapwise_progress_fn, void *);
size_t shapwise_results_count(const shapwise_results *);
const shapwise_record *shapwise_results_get(const shapwise_results *, size_t);
shapwise_status shapwise_results_load(const char *, const shapwise_options *, shapwise_results **,
                                      shapwise_error *);
shapwise_status shapwise_results_parse(const char *, size_t, const shapwise_options *,
                                       shapwise_results **, shapwise_error *);
void shapwise_results_free(shapwise_results *);
shapwise_status shapwise_writer_create(const shapwise_options *, shapwise_sink_fn, void *,
                                       shapwise_writer **, shapwise_error *);
shapwise_status shapwise_writer_write(shapwise_writer *, const shapwise_results *, size_t, size_t,
                                      shapwise_error *);
shapwise_status shapwise_writer_finish(shapwise_writer *, shapwise_error *);
void shapwise_writer_free(shapwise_writer *);
shapwise_status shapwise_model_load(const char *, const shapwise_options *, shapwise_model **,
                                    shapwise_error *);
shapwise_status shapwise_model_parse(const char *, const void *, size_t, const shapwise_options *,
                                     shapwise_model **, shapwise_error *);
shapwise_status shapwise_model_save(const shapwise_model *, const char *, shapwise_error *);
shapwise_status shapwise_model_ensemble(const shapwise_model *const *, size_t,
                                        const shapwise_options *, shapwise_model **,
                                        shapwise_error *);
shapwise_status shapwise_model_from_table_function(const shapwise_table_function *,
                                                   shapwise_model **, shapwise_error *);
shapwise_status shapwise_model_from_text_function(const shapwise_text_function *, shapwise_model **,
                                                  shapwise_error *);
shapwise_status shapwise_model_train(const shapwise_model *, const shapwise_rows *,
                                     const shapwise_options *, const char *, shapwise_error *);
shapwise_status shapwise_model_load_trained(const char *, const shapwise_model *, shapwise_model **,
                                            shapwise_error *);
shapwise_status shapwise_model_describe(const shapwise_model *, const shapwise_options *,
                                        shapwise_results **, shapwise_error *);
size_t shapwise_model_column_count(const shapwise_model *);
shapwise_status shapwise_model_find_columns(const shapwise_model *, const char *const *, size_t,
                                            size_t *, shapwise_error *);
shapwise_status shapwise_model_encode_label(const shapwise_model *, size_t, const char *, double *,
                                            shapwise_error *);
void shapwise_model_free(shapwise_model *);
shapwise_status shapwise_rows_create(shapwise_rows **, shapwise_error *);
shapwise_status shapwise_rows_add_text(shapwise_rows *, const char *, const char *,
                                       shapwise_error *);
shapwise_status shapwise_rows_add_cells(shapwise_rows *, const double *, size_t, size_t,
                                        shapwise_error *);
shapwise_status shapwise_rows_set_words(shapwise_rows *, size_t, const char *const *, size_t,
                                        shapwise_error *);
shapwise_status shapwise_rows_set_label(shapwise_rows *, size_t, size_t, const char *,
                                        shapwise_error *);
shapwise_status shapwise_rows_set_keep(shapwise_rows *, size_t, const char *, shapwise_error *);
shapwise_status shapwise_rows_set_error(shapwise_rows *, size_t, const char *, shapwise_error *);
void shapwise_rows_renumber(shapwise_rows *, uint64_t);
size_t shapwise_rows_count(const shapwise_rows *);
void shapwise_rows_free(shapwise_rows *);
shapwise_status shapwise_reader_open(const shapwise_model *, const char *, const shapwise_options *,
                                     shapwise_reader **, shapwise_error *);
shapwise_status shapwise_reader_next(shapwise_reader *, size_t, shapwise_rows **, shapwise_error *);
double shapwise_reader_fraction(const shapwise_reader *);
void shapwise_reader_free(shapwise_reader *);
shapwise_status shapwise_predict(const shapwise_model *, const shapwise_rows *,
                                 const shapwise_options *, shapwise_results **, shapwise_error *);
shapwise_status shapwise_explainer_create(const shapwise_model *, const shapwise_rows *,
                                          const shapwise_options *, shapwise_explainer **,
                                          shapwise_error *);
shapwise_status shapwise_explainer_run(const shapwise_explainer *, shapwise_task,
                                       const shapwise_rows *, shapwise_results **,
                                       shapwise_error *);
size_t shapwise_explainer_batch_size(const shapwise_explainer *);
void shapwise_explainer_free(shapwise_explainer *);
shapwise_status shapwise_evaluate(const shapwise_model *, const shapwise_results *const *,
                                  const char *const *, size_t, const shapwise_rows *,
                                  const shapwise_options *, shapwise_results **, shapwise_error *);
shapwise_status shapwise_shapley(shapwise_game_fn, void *, size_t, size_t, shapwise_task,
                                 const shapwise_options *, shapwise_results **, shapwise_error *);
/* NOLINTEND(readability-redundant-declaration) */
