/* Every option: its name, its help and where its value goes; setting one; and spelling one in a
 * message. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "core/results.h"
#include "estimators/estimate.h"
#include "formats/lines.h"
#include "text/baselines/baseline.h"

typedef enum {
    OPTION_SWITCH,   /* bool */
    OPTION_COUNT,    /* uint64_t, from `least` to `most` */
    OPTION_NUMBER,   /* double, strictly between `least` and `most` */
    OPTION_TEXT,     /* const char *: any text, or one of the choices */
    OPTION_REPEATED, /* sw_strings: each use adds its value */
    OPTION_LIST      /* sw_strings: each use adds its comma-separated values */
} option_type;

typedef struct {
    shapwise_option_info info;
    option_type type;
    size_t offset; /* in shapwise_options */
    double least, most;
} option_entry;

#define CHOICES(function, ...)                                                                     \
    static const char *function(size_t number)                                                     \
    {                                                                                              \
        static const char *const values[] = {__VA_ARGS__};                                         \
        return number < SW_LENGTH(values) ? values[number] : NULL;                                 \
    }

CHOICES(activations, "auto", "softmax", "sigmoid", "none")
CHOICES(precisions, "auto", "f32", "bf16", "int8")
CHOICES(tasks, "auto", "classification", "similarity", "reranking", "zero-shot", "entities",
        "answers", "generation")
CHOICES(aggregations, "simple", "first", "average", "max")
CHOICES(sides, "auto", "none", "first", "second")
CHOICES(joins, "none", "mean", "max")
CHOICES(iterations, "best", "all")
CHOICES(input_formats, "auto", "text", "csv", "tsv", "jsonl")
CHOICES(decimal_marks, "auto", "point", "comma")
CHOICES(answers, "auto", "yes", "no")
CHOICES(intervals, "auto", "none", "sampling", "ensemble", "bounds", "learned")
CHOICES(reweightings, "none", "entropy", "greedy", "prior")
CHOICES(units, "auto", "word", "token", "sentence")
CHOICES(prediction_intervals, "t", "range")
CHOICES(indices, "shapley", "asymmetric")
CHOICES(removals, "pad", "delete", "mask", "random")
CHOICES(presets, "default", "paper")
CHOICES(formats, "pretty", "jsonl", "csv", "html", "parquet", "arrow")
CHOICES(layouts, "wide", "long")
CHOICES(rankings, "magnitude", "positive", "negative")

enum {
    LOAD = SHAPWISE_FOR_LOAD,
    READ = SHAPWISE_FOR_READ,
    PAIRS = SHAPWISE_FOR_INTERACTIONS,
    VALUES = SHAPWISE_FOR_EXPLAIN | PAIRS,
    GAMES = VALUES | SHAPWISE_FOR_DIAGNOSE,
    EVALUATE = SHAPWISE_FOR_EVALUATE,
    TRAIN = SHAPWISE_FOR_TRAIN,
    WRITE = SHAPWISE_FOR_WRITE,
    SUMMARY = SHAPWISE_FOR_EXPLAIN | SHAPWISE_FOR_REPORT,
    TEXTS = SHAPWISE_TEXTS_ONLY,
    TABLES = SHAPWISE_TABLES_ONLY
};

#define AT(kind, field) .type = OPTION_##kind, .offset = offsetof(shapwise_options, field)

/* clang-format off */
static const option_entry table[] = {
    {{"model-name", "NAME", "What results call the model (default: as it was given)",
      LOAD, NULL}, AT(TEXT, model_name)},
    {{"revision", "NAME", "A hub model's branch, tag or commit (default main)",
      LOAD | TEXTS, NULL}, AT(TEXT, revision)},
    {{"task", "NAME", "What the model is asked (default: what its checkpoint is for)",
      LOAD | TEXTS, tasks}, AT(TEXT, task)},
    {{"label", "TEXT", "A class for zero-shot classification; repeatable",
      LOAD | TEXTS, NULL}, AT(REPEATED, labels)},
    {{"template", "TEXT", "The zero-shot hypothesis, with {} for the label",
      LOAD | TEXTS, NULL}, AT(TEXT, hypothesis)},
    {{"multi-label", NULL, "Score each zero-shot label by itself",
      LOAD | TEXTS, NULL}, AT(SWITCH, multi_label)},
    {{"aggregation", "NAME", "How tokens' tags make entities, as in transformers (default simple)",
      LOAD | TEXTS, aggregations}, AT(TEXT, aggregation)},
    {{"prompt", "TEXT", "What an embedding model reads before the text, or its name for that",
      LOAD | TEXTS, NULL}, AT(TEXT, prompt)},
    {{"pair-prompt", "TEXT", "The same for the second text",
      LOAD | TEXTS, NULL}, AT(TEXT, pair_prompt)},
    {{"head", "FILE", "A saved table model that scores the embeddings",
      LOAD | TEXTS, NULL}, AT(TEXT, head)},
    {{"windows", "JOIN", "Read a long text in overlapping windows, and join their scores",
      LOAD | TEXTS, joins}, AT(TEXT, windows)},
    {{"overlap", "N", "The tokens that neighbouring windows share (default: a quarter)",
      LOAD | TEXTS, NULL}, AT(COUNT, overlap), .least = 0, .most = 1e9},
    {{"max-length", "N", "Cut texts to N tokens (default: the model's limit)",
      LOAD | TEXTS, NULL}, AT(COUNT, max_length), .least = 3, .most = 1e9},
    {{"activation", "NAME", "The output function, where the model's config is wrong",
      LOAD | TEXTS, activations}, AT(TEXT, activation)},
    {{"precision", "NAME", "The encoder's arithmetic (auto: int8 where sampling errs more)",
      LOAD | TEXTS, precisions}, AT(TEXT, precision)},
    {{"iterations", "WHICH", "The trees to use, of an XGBoost model that stopped early (default best)",
      LOAD | TABLES, iterations}, AT(TEXT, iterations)},
    {{"category-columns", "COLUMNS", "A LightGBM file's columns of dtype category, if it is in doubt",
      LOAD | TABLES, NULL}, AT(LIST, category_columns)},
    {{"offset", "COLUMNS", "The column that a boosted model adds to each raw score, such as its base_margin",
      LOAD | TABLES, NULL}, AT(LIST, offsets)},

    {{"input-format", "NAME", "The input's format, where its content leaves it in doubt",
      READ, input_formats}, AT(TEXT, input_format)},
    {{"encoding", "NAME", "The input's encoding, such as windows-1252 (default UTF-8)",
      READ, NULL}, AT(TEXT, encoding)},
    {{"header", "ANSWER", "Whether a table starts with its columns' names, where that is in doubt",
      READ, answers}, AT(TEXT, header)},
    {{"text-column", "NAME", "The column of texts (default text)",
      READ | TEXTS, NULL}, AT(TEXT, text_column)},
    {{"pair-column", "NAME", "The column of second texts (default text_pair)",
      READ | TEXTS, NULL}, AT(TEXT, pair_column)},
    {{"keep", "COLUMNS", "Input columns, such as an id, to copy into each result",
      READ, NULL}, AT(LIST, keep)},
    {{"missing", "TEXT", "A further marker for a missing cell (XGBoost's files lack theirs); repeatable",
      READ | TABLES, NULL}, AT(REPEATED, missing)},
    {{"decimal", "MARK", "The decimal mark, where the input leaves it in doubt",
      READ | TABLES, decimal_marks}, AT(TEXT, decimal)},

    {{"target", "OUTPUT", "What to explain: predicted, all, or a label; repeatable",
      GAMES, NULL}, AT(REPEATED, targets)},
    {{"scale", "NAME", "The scale of the values (trees default to the one that is exact)",
      VALUES | SHAPWISE_FOR_PREDICT, sw_scale_choice}, AT(TEXT, scale)},
    {{"estimator", "NAME", "How to compute the values; auto enumerates when that fits",
      VALUES, sw_estimator_choice}, AT(TEXT, estimator)},
    {{"budget", "N", "Score at most N coalitions a row",
      GAMES, NULL}, AT(COUNT, budget), .least = 1, .most = 1e12},
    {{"tolerance", "X", "Stop once every interval's half-width is below X",
      VALUES, NULL}, AT(NUMBER, tolerance), .most = INFINITY},
    {{"settle", "K", "Stop once the order of the K strongest features is settled",
      VALUES, NULL}, AT(COUNT, settle), .least = 1, .most = 1000},
    {{"interval", "KIND", "What the error bars measure",
      VALUES, intervals}, AT(TEXT, interval)},
    {{"level", "X", "The intervals' level (default 0.95)",
      GAMES | SUMMARY | TRAIN, NULL}, AT(NUMBER, level), .most = 1},

    {{"baseline", "NAME", "What stands in for an absent word",
      GAMES | TEXTS, sw_baseline_choice}, AT(TEXT, baseline)},
    {{"corpus", "FILE", "The donor texts of the random baseline",
      GAMES | EVALUATE | TEXTS, NULL}, AT(TEXT, corpus)},
    {{"language-model", "MODEL", "What fills the conditional baseline (default: the base model)",
      GAMES | TEXTS, NULL}, AT(TEXT, language_model)},
    {{"samples", "M", "Draw M donors, fills or background rows for each feature",
      GAMES | EVALUATE, NULL}, AT(COUNT, samples), .least = 2, .most = 1e9},
    {{"candidates", "K", "Choose each stand-in among K candidates",
      GAMES | TEXTS, NULL}, AT(COUNT, candidates), .least = 1, .most = 1e4},
    {{"reweight", "NAME", "Favour stand-ins that say little about the class",
      GAMES | TEXTS, reweightings}, AT(TEXT, reweight)},
    {{"unit", "NAME", "The players; auto takes words, or longer spans of a long text",
      GAMES | TEXTS, units}, AT(TEXT, unit)},
    {{"hold", "SIDE", "The text of a pair that stays present (default: by the task)",
      GAMES | TEXTS, sides}, AT(TEXT, hold)},
    {{"span", "TEXT", "The entity or answer to explain (default: what the model finds)",
      GAMES | SHAPWISE_FOR_PREDICT | TEXTS, NULL}, AT(TEXT, span)},

    {{"background", "FILE", "Rows that stand in for absent cells (default: path-dependent)",
      VALUES | TABLES, NULL}, AT(TEXT, background)},
    {{"background-weights", "COLUMN", "The background's column of weights: 2 counts a row twice",
      VALUES | TABLES, NULL}, AT(TEXT, background_weights)},
    {{"groups", "FILE", "JSON {name: [columns]}; each group is one player",
      VALUES | TABLES, NULL}, AT(TEXT, groups)},
    {{"prediction-interval", "KIND", "An ensemble's bounds: a t-interval, or its members' range",
      SHAPWISE_FOR_EXPLAIN | TRAIN | TABLES, prediction_intervals}, AT(TEXT, prediction_interval)},

    {{"index", "NAME", "The interaction index",
      PAIRS, indices}, AT(TEXT, index)},
    {{"top-pairs", "N", "Keep only the N strongest pairs",
      PAIRS, NULL}, AT(COUNT, top_pairs), .least = 1, .most = 1e12},

    {{"audit", NULL, "Fix the output, and give each text only the few calls that means need",
      SHAPWISE_FOR_EXPLAIN, NULL}, AT(SWITCH, audit)},
    {{"term", "TEXT", "A word or phrase to audit, in place of all words; repeatable",
      SUMMARY | TEXTS, NULL}, AT(REPEATED, terms)},
    {{"terms", "FILE", "The same from a file, one on each line",
      SUMMARY | TEXTS, NULL}, AT(REPEATED, terms)},
    {{"by", "COLUMNS", "Give each value of these columns a summary of its own",
      SUMMARY, NULL}, AT(LIST, by)},
    {{"truth", "COLUMN", "The true labels, which part right predictions from wrong ones",
      SUMMARY | PAIRS, NULL}, AT(TEXT, truth)},
    {{"loss", NULL, "Explain each row's loss against --truth; an audit gives SAGE values, negated",
      VALUES | TABLES, NULL}, AT(SWITCH, loss)},
    {{"drift", NULL, "Compare one model's means, whose changes add up to that of its mean prediction",
      SHAPWISE_FOR_REPORT | TABLES, NULL}, AT(SWITCH, drift)},
    {{"fdr", "X", "The false-discovery rate among what a summary flags (default 0.05)",
      SUMMARY, NULL}, AT(NUMBER, fdr), .most = 1},
    {{"margin", "X", "Flag only what exceeds X (default: the average feature's size; for a change, 0)",
      SUMMARY, NULL}, AT(NUMBER, margin), .most = INFINITY},

    {{"top", "PERCENTS", "The shares of top words to test (default 10,20,30,40,50)",
      EVALUATE, NULL}, AT(LIST, top)},
    {{"remove", "KINDS", "How words are removed",
      EVALUATE, removals}, AT(LIST, remove)},
    {{"reference", "FILE", "Word ratings to compare the rankings with",
      EVALUATE, NULL}, AT(TEXT, reference)},
    {{"per-row", NULL, "Give each text's metrics, not their means",
      EVALUATE, NULL}, AT(SWITCH, per_row)},
    {{"ceiling", NULL, "Search for the best words too (the default; --no-ceiling is much faster)",
      EVALUATE, NULL}, AT(SWITCH, ceiling)},

    {{"preset", "NAME", "The networks and their schedule",
      TRAIN, presets}, AT(TEXT, preset)},
    {{"epochs", "N", "Train each network for at most N epochs",
      TRAIN, NULL}, AT(COUNT, epochs), .least = 1, .most = 1e6},
    {{"batch-size", "N", "Rows in each training step",
      TRAIN, NULL}, AT(COUNT, batch_size), .least = 1, .most = 1e6},
    {{"learning-rate", "X", "The first learning rate",
      TRAIN, NULL}, AT(NUMBER, learning_rate), .most = INFINITY},
    {{"resume", NULL, "Continue from the checkpoint of an interrupted run",
      TRAIN, NULL}, AT(SWITCH, resume)},

    {{"format", "NAME", "The output's format (default: by extension; pretty on a terminal)",
      WRITE, formats}, AT(TEXT, format)},
    {{"summary", NULL, "Write each feature's mean over the rows, in place of the rows",
      SUMMARY, NULL}, AT(SWITCH, summary)},
    {{"reasons", "K", "Write each row's K strongest features, one line a row, in place of all",
      SUMMARY, NULL}, AT(COUNT, reasons), .least = 1, .most = 1e6},
    {{"reasons-by", "SIGN", "Rank them by size (the default), or take those for or against the output",
      SUMMARY, rankings}, AT(TEXT, reasons_by)},
    {{"wording", "FILE", "A text for each reason: columns feature and wording, or JSON {name: text}",
      SUMMARY | TABLES, NULL}, AT(TEXT, wording)},
    {{"layout", "NAME", "For Parquet and Arrow: a line for each row (tables' default) or feature",
      SUMMARY, layouts}, AT(TEXT, layout)},
    {{"color", NULL, "Colour pretty output (default: on a terminal, unless NO_COLOR is set)",
      WRITE, NULL}, AT(SWITCH, color)},
    {{"width", "N", "The columns of pretty output (default: the terminal's)",
      WRITE, NULL}, AT(COUNT, width), .least = 20, .most = 1e4},

    {{"seed", "N", "The random seed (default 0)",
      GAMES | SHAPWISE_FOR_PREDICT | EVALUATE | TRAIN, NULL}, AT(COUNT, seed), .most = 0x1p64},
    {{"threads", "N", "Use N threads (default: all usable cores)",
      LOAD, NULL}, AT(COUNT, threads), .least = 1, .most = 4096},
};
/* clang-format on */

const shapwise_option_info *shapwise_option_at(size_t number)
{
    return number < SW_LENGTH(table) ? &table[number].info : NULL;
}

static bool is_spelling_of(const char *given, const char *name)
{
    while (*name && (*given == *name || (*given == '_' && *name == '-'))) {
        given++;
        name++;
    }
    return !*given && !*name;
}

static const option_entry *find_option(const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(table); i++)
        if (is_spelling_of(name, table[i].info.name))
            return &table[i];
    return NULL;
}

/* ---- Setting ---- */

shapwise_status shapwise_options_create(shapwise_options **options, shapwise_error *error)
{
    if (!options)
        return sw_fail(error, SHAPWISE_USAGE, "options must not be NULL");

    shapwise_options *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    *made = *sw_default_options(NULL);
    *options = made;
    return SHAPWISE_OK;
}

void shapwise_options_free(shapwise_options *options)
{
    if (options)
        sw_arena_free(&options->arena);
    sw_free(options);
}

void shapwise_options_set_progress(shapwise_options *options, shapwise_progress_fn progress,
                                   void *context)
{
    if (options) {
        options->progress = progress;
        options->progress_context = context;
    }
}

/* Never changes the old array, so that a failed setting can be undone. */
static void append(sw_arena *arena, sw_strings *list, const char *item)
{
    const char **items = sw_arena_alloc(arena, list->count + 1, sizeof *items);

    if (!items)
        return;
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count++] = item;
    list->items = items;
}

static bool holds(const sw_strings *list, const char *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], item) == 0)
            return true;
    return false;
}

static bool is_choice(const option_entry *option, sw_span word)
{
    for (size_t i = 0; option->info.choice && option->info.choice(i); i++)
        if (sw_span_equals(word, option->info.choice(i)))
            return true;
    return false;
}

static shapwise_status refuse(const option_entry *option, const char *value, shapwise_error *error)
{
    sw_buffer remedy = {0};

    if (option->type == OPTION_SWITCH)
        sw_buffer_add_text(&remedy, "give true or false");
    else if (option->type == OPTION_COUNT)
        sw_buffer_printf(&remedy, "give a whole number from %.0f to %.0f", option->least,
                         fmin(option->most, 1e19));
    else if (option->type == OPTION_NUMBER && isinf(option->most))
        sw_buffer_printf(&remedy, "give a number above %.0f", option->least);
    else if (option->type == OPTION_NUMBER)
        sw_buffer_printf(&remedy, "give a number between %.0f and %.0f", option->least,
                         option->most);
    for (size_t i = 0; option->info.choice && option->info.choice(i); i++)
        sw_buffer_printf(&remedy, "%s%s", i ? ", " : "choose from: ", option->info.choice(i));
    sw_error_set(error, "--%s cannot be \"%s\"; %s", option->info.name, value,
                 sw_buffer_text(&remedy));
    sw_buffer_free(&remedy);
    return SHAPWISE_USAGE;
}

/* Stores one value, which lives in the options' arena. False if the option cannot take it. */
static bool parse(shapwise_options *options, const option_entry *option, const char *value)
{
    void *field = (char *)options + option->offset;
    uint64_t *count = field;
    double *number = field;

    switch (option->type) {
    case OPTION_SWITCH:
        *(bool *)field = strcmp(value, "true") == 0;
        return *(bool *)field || strcmp(value, "false") == 0;
    case OPTION_COUNT:
        errno = 0;
        *count = strtoull(value, NULL, 10);
        return *value && !value[strspn(value, "0123456789")] && !errno &&
               (double)*count >= option->least && (double)*count <= option->most;
    case OPTION_NUMBER:
        return sw_number_parse(value, strlen(value), number) && *number > option->least &&
               *number < option->most;
    case OPTION_TEXT:
        *(const char **)field = option->info.choice && strcmp(value, "auto") == 0 ? NULL : value;
        break;
    default:
        if (option->type == OPTION_REPEATED || !holds(field, value))
            append(&options->arena, field, value);
    }
    return !option->info.choice || is_choice(option, sw_span_of(value));
}

/* The file is read now, and so only once, as a pipe must be. */
static shapwise_status set_terms(shapwise_options *options, const char *path, shapwise_error *error)
{
    sw_buffer lines = {0};
    shapwise_status status = sw_lines_read_file(path, &lines, error);

    if (status == SHAPWISE_OK)
        status = shapwise_options_set(options, "term", sw_buffer_text(&lines), error);
    sw_buffer_free(&lines);
    return status;
}

shapwise_status shapwise_options_set(shapwise_options *options, const char *name, const char *value,
                                     shapwise_error *error)
{
    if (!options || !name || !value)
        return sw_fail(error, SHAPWISE_USAGE, "options, name and value must not be NULL");

    const option_entry *option = find_option(name);

    if (!option)
        return sw_fail(error, SHAPWISE_USAGE,
                       "there is no option \"%s\"; see the list of options in the reference", name);
    if (strcmp(option->info.name, "terms") == 0)
        return set_terms(options, value, error);

    shapwise_options changed = *options;
    const char *rest = value;
    shapwise_status status = SHAPWISE_OK;

    do {
        const size_t size = strcspn(rest, option->type == OPTION_LIST ? "," : "");
        const char *item = sw_arena_strndup(&changed.arena, rest, size);

        if (item && !parse(&changed, option, item))
            status = refuse(option, item, error);
        rest += size;
    } while (status == SHAPWISE_OK && *rest++);
    append(&changed.arena, &changed.given, option->info.name);
    append(&changed.arena, &changed.given, sw_arena_strdup(&changed.arena, value));
    if (option->info.uses & TEXTS && !changed.for_texts)
        changed.for_texts = option->info.name;
    if (option->info.uses & TABLES && !changed.for_tables)
        changed.for_tables = option->info.name;
    if (changed.arena.failed)
        status = sw_no_memory(error);
    changed.arena.failed = false;
    if (status == SHAPWISE_OK)
        *options = changed;
    else
        options->arena = changed.arena;
    return status;
}

/* ---- Spelling: messages are written for the command, as in "use --scale raw" ---- */

static const char name_letters[] = "abcdefghijklmnopqrstuvwxyz-";

/* The word after an option is its value if it is one of its choices, or holds a digit. */
static bool is_value(const option_entry *option, sw_span word)
{
    if (strcspn(word.bytes, "0123456789") < word.size)
        return true;
    if (option && option->offset == offsetof(shapwise_options, targets))
        return sw_span_equals(word, "all") || sw_span_equals(word, "predicted");
    return option && is_choice(option, word);
}

/* Adds the flag at `text` as a keyword, with its value, and returns the bytes that it took. */
static size_t add_keyword(const char *text, sw_buffer *spelt)
{
    const size_t end = strspn(text, name_letters), start = spelt->size;
    const char *word = text + end + (text[end] == ' ');
    size_t size = word > text + end ? strcspn(word, " ;:") : 0;

    for (size_t i = 2; i < end; i++)
        sw_buffer_add(spelt, text[i] == '-' ? "_" : &text[i], 1);

    const option_entry *option = spelt->failed ? NULL : find_option(spelt->bytes + start);

    while (size && strchr(".,", word[size - 1]))
        size--;
    sw_buffer_add_char(spelt, '=');
    if (sw_span_equals((sw_span){word, size}, "FILE"))
        return (size_t)(word - text) + size;
    if (!is_value(option, (sw_span){word, size}))
        return end;
    sw_buffer_printf(spelt, strspn(word, "0123456789.") >= size ? "%.*s" : "\"%.*s\"", (int)size,
                     word);
    return (size_t)(word - text) + size;
}

/* A quotation is the user's own text, which may itself hold a quotation mark. */
static size_t quotation_size(const char *text)
{
    size_t later = 0;

    for (const char *at = text + 1; *at; at++)
        later += *at == '"';
    if (later == 0)
        return 1;
    return (size_t)((later % 2 ? strchr(text + 1, '"') : strrchr(text, '"')) - text) + 1;
}

static bool starts_flag(const char *text)
{
    const char *end = text + strspn(text, name_letters);

    end += *end && strchr(".,;:)", *end);
    return text[0] == '-' && text[1] == '-' && text[2] >= 'a' && text[2] <= 'z' &&
           (!*end || *end == ' ');
}

static const char *respell(const char *message, sw_arena *arena)
{
    sw_buffer spelt = {0};

    if (!message || !strstr(message, "--"))
        return message;
    for (const char *at = message; *at;) {
        const size_t size = *at == '"' ? quotation_size(at) : 1;

        if ((at == message || at[-1] == ' ' || at[-1] == '(') && starts_flag(at)) {
            at += add_keyword(at, &spelt);
        } else {
            sw_buffer_add(&spelt, at, size);
            at += size;
        }
    }
    return sw_buffer_move(&spelt, arena);
}

void shapwise_error_respell(shapwise_error *error)
{
    sw_arena scratch = {0};
    const char *spelt = error ? respell(error->message, &scratch) : NULL;

    if (spelt)
        sw_error_set(error, "%s", spelt);
    sw_arena_free(&scratch);
}

shapwise_status shapwise_results_respell(shapwise_results *results, shapwise_error *error)
{
    for (size_t i = 0; i < shapwise_results_count(results); i++) {
        shapwise_record *record = &results->records[i];
        sw_arena *arena = &results->arena;
        const char *reason = respell(record->error, arena);
        const char **notes = sw_arena_copy(arena, record->notes, record->n_notes, sizeof *notes);

        for (size_t k = 0; notes && k < record->n_notes; k++)
            notes[k] = respell(notes[k], arena);
        if (arena->failed)
            return sw_no_memory(error);
        record->error = reason;
        record->notes = notes;
    }
    return SHAPWISE_OK;
}
