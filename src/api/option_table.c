#include "api/option_table.h"

#include <math.h>

#include "core/scale.h"
#include "estimators/estimate.h"
#include "text/baselines/baseline.h"

#define CHOICES(function, ...)                                                                     \
    static const char *function(size_t number)                                                     \
    {                                                                                              \
        static const char *const values[] = {__VA_ARGS__};                                         \
        return number < SW_LENGTH(values) ? values[number] : NULL;                                 \
    }

CHOICES(activations, "auto", "softmax", "sigmoid", "none")
CHOICES(precisions, "auto", "f32", "bf16", "int8")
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
CHOICES(formats, "pretty", "jsonl", "csv", "html")

enum {
    LOAD = SHAPWISE_FOR_LOAD,
    READ = SHAPWISE_FOR_READ,
    PAIRS = SHAPWISE_FOR_INTERACTIONS,
    VALUES = SHAPWISE_FOR_EXPLAIN | PAIRS,
    GAMES = VALUES | SHAPWISE_FOR_DIAGNOSE,
    EVALUATE = SHAPWISE_FOR_EVALUATE,
    TRAIN = SHAPWISE_FOR_TRAIN,
    WRITE = SHAPWISE_FOR_WRITE,
    TEXTS = SHAPWISE_TEXTS_ONLY,
    TABLES = SHAPWISE_TABLES_ONLY
};

#define AT(kind, field) .type = SW_OPTION_##kind, .offset = offsetof(shapwise_options, field)

/* clang-format off */
static const sw_option table[] = {
    {{"model-name", "NAME", "What results call the model (default: as it was given)",
      LOAD, NULL}, AT(TEXT, model_name)},
    {{"revision", "NAME", "A hub model's branch, tag or commit (default main)",
      LOAD | TEXTS, NULL}, AT(TEXT, revision)},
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

    {{"input-format", "NAME", "The input's format, where its content leaves it in doubt",
      READ, input_formats}, AT(TEXT, input_format)},
    {{"encoding", "NAME", "The input's encoding, such as windows-1252 (default UTF-8)",
      READ, NULL}, AT(TEXT, encoding)},
    {{"header", "ANSWER", "Whether a table starts with its columns' names, where that is in doubt",
      READ, answers}, AT(TEXT, header)},
    {{"text-column", "NAME", "The column of texts (default: text, or the only text column)",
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
    {{"interval", "KIND", "What the error bars measure",
      VALUES, intervals}, AT(TEXT, interval)},
    {{"level", "X", "The intervals' level (default 0.95)",
      GAMES | TRAIN, NULL}, AT(NUMBER, level), .most = 1},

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

    {{"background", "FILE", "Rows that stand in for absent cells (default: path-dependent)",
      VALUES | TABLES, NULL}, AT(TEXT, background)},
    {{"groups", "FILE", "JSON {name: [columns]}; each group is one player",
      VALUES | TABLES, NULL}, AT(TEXT, groups)},
    {{"prediction-interval", "KIND", "An ensemble's bounds: a t-interval, or its members' range",
      SHAPWISE_FOR_EXPLAIN | TRAIN | TABLES, prediction_intervals}, AT(TEXT, prediction_interval)},

    {{"index", "NAME", "The interaction index",
      PAIRS, indices}, AT(TEXT, index)},
    {{"top-pairs", "N", "Keep only the N strongest pairs",
      PAIRS, NULL}, AT(COUNT, top_pairs), .least = 1, .most = 1e12},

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
      SHAPWISE_FOR_EXPLAIN | SHAPWISE_FOR_REPORT, NULL}, AT(SWITCH, summary)},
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

const sw_option *sw_option_find(const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(table); i++)
        if (is_spelling_of(name, table[i].info.name))
            return &table[i];
    return NULL;
}
