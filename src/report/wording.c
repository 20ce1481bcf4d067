/* What an explanation's numbers mean, in plain words. */
#include "report/report.h"

#include <math.h>
#include <string.h>

#include "core/truth.h"

typedef struct {
    const char *name, *words;
} phrase;

static const phrase scales[] = {
    {"probability", "the probability"},
    {"log-odds", "the log-odds, on which 0 is an even chance and +0.7 doubles the odds"},
    {"log-probability", "the probability's logarithm"},
    {"raw", "the model's raw score"},
    {NULL, "the prediction"}};

/* Each takes the level as a percentage. */
static const phrase intervals[] = {
    {"sampling", "Values are estimated by sampling: each interval holds the exact value with %g%% "
                 "confidence."},
    {"ensemble",
     "Each interval holds, with %g%% confidence, the value that endlessly many trees or "
     "models would give. It does not cover other training data."},
    {"bounds",
     "Each range joins the values for the prediction's lower and upper bound. It is not a "
     "confidence interval."},
    {"learned", "Values come from a trained explainer: on held-out rows, %g%% of such intervals "
                "held the value that it imitates."},
    {NULL, "Intervals are at the %g%% level."}};

static const phrase units[] = {{"token", "token"},
                               {"sentence", "sentence"},
                               {"span", "span"},
                               {"source", "source"},
                               {NULL, "word"}};

static const char *look_up(const phrase *phrases, const char *name)
{
    while (phrases->name && !sw_chosen(name, phrases->name))
        phrases++;
    return phrases->words;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void add_value(const shapwise_value *value, sw_buffer *text)
{
    const shapwise_type type = shapwise_value_type(value);
    size_t count = 0;

    if (type == SHAPWISE_TYPE_STRING)
        sw_buffer_add_text(text, shapwise_value_text(value, NULL));
    else if (type != SHAPWISE_TYPE_LIST && type != SHAPWISE_TYPE_NULL)
        sw_value_write(value, text);
    for (shapwise_member at = {0}; type == SHAPWISE_TYPE_LIST && shapwise_value_next(value, &at);) {
        sw_buffer_add_text(text, count++ ? ", " : "");
        add_value(at.value, text);
    }
}

const char *sw_report_value(const shapwise_value *value, sw_arena *arena)
{
    sw_buffer text = {0};

    add_value(value, &text);
    return or_empty(sw_buffer_move(&text, arena));
}

const char *sw_report_kept(const shapwise_record *record, sw_arena *arena)
{
    const shapwise_value *keep = record->keep;
    sw_buffer text = {0};

    for (shapwise_member at = {0}; shapwise_value_next(keep, &at);)
        sw_buffer_printf(&text, "%s%s %s", text.size ? " · " : "", at.key,
                         sw_report_value(at.value, arena));
    return or_empty(sw_buffer_move(&text, arena));
}

sw_word_reading sw_word_reading_of(const shapwise_record *record, size_t word)
{
    const shapwise_value *details = record->text ? sw_feature_details(record, word) : NULL;
    const char *spelling = sw_get_string(details, "spelling", "");

    return (sw_word_reading){*spelling ? spelling : record->names[word],
                             sw_get_flag(details, "unknown")};
}

const char *sw_report_unit(bool of_text, const shapwise_value *method)
{
    return of_text ? look_up(units, sw_get_string(method, "unit", NULL)) : "feature";
}

bool sw_is_directed(const shapwise_record *record)
{
    return sw_chosen(sw_get_string(record->method, "index", NULL), "asymmetric");
}

/* A long text carries its log-odds too, since a probability near 0 or 1 hides the differences. */
static bool shows_log_odds(const shapwise_record *record)
{
    return sw_get(record->details, "log_odds") && fabs(record->prediction - 0.5) > 0.45;
}

static bool is_exact(const shapwise_record *record)
{
    if (!sw_chosen(record->interval, "sampling") || !record->low || !record->n_features)
        return false;
    for (size_t i = 0; i < record->n_features; i++)
        if (record->low[i] != record->high[i])
            return false;
    return true;
}

static const char *describe_values(const shapwise_record *record, const sw_wording *wording,
                                   sw_arena *arena)
{
    /* In stored results, an amount may go by the name of the probability. */
    const bool response = sw_chosen(record->scale, "probability") &&
                          (record->prediction < 0 || record->prediction > 1);
    const char *surrogate =
        wording->surrogate ? " They explain a surrogate: a network that imitates the model." : "";

    if (!record->additive)
        return sw_arena_printf(
            arena,
            "These are ranking scores: they order the %ss, and do not add up to the prediction.%s",
            wording->unit, surrogate);
    if (sw_is_loss(record))
        return sw_arena_printf(arena,
                               "A value is how far a feature moves the %s: below 0, it helps the "
                               "model. The base and all values add up to the loss.",
                               sw_chosen(record->scale, SW_LOG_LOSS) ? "log loss"
                                                                     : "squared error");
    if (wording->log_odds)
        return sw_arena_printf(arena,
                               "The probability is near certainty, where it hides differences, so "
                               "these values are of %s. They add up, from their own base.",
                               look_up(scales, "log-odds"));
    return sw_arena_printf(
        arena,
        "A value is how far a %s moves %s. The base and all values add up to the prediction.%s",
        wording->unit, look_up(scales, response ? NULL : record->scale), surrogate);
}

static const char *describe_intervals(const shapwise_record *record, bool exact, sw_arena *arena)
{
    sw_buffer text = {0};

    if (exact)
        return "The values are exact: nothing was sampled.";
    if (!record->interval)
        return sw_chosen(sw_get_string(record->method, "estimator", NULL), "walks")
                   ? "These values come from an audit: right on average, but rough for one row."
                   : "";
    sw_buffer_printf(&text, look_up(intervals, record->interval), 100 * record->level);
    return or_empty(sw_buffer_move(&text, arena));
}

sw_wording sw_wording_of(const shapwise_record *record, sw_arena *arena)
{
    const shapwise_value *method = record->method;
    const shapwise_value *details = record->details;
    const char *explains =
        sw_get_string(details, "explains", sw_get_string(method, "explains", NULL));
    sw_wording wording = {.surrogate = sw_chosen(explains, "surrogate"),
                          .directed = sw_is_directed(record),
                          .exact = is_exact(record),
                          .log_odds = shows_log_odds(record),
                          .unit = sw_report_unit(record->text != NULL, method)};

    wording.values = or_empty(describe_values(record, &wording, arena));
    wording.intervals = describe_intervals(record, wording.exact, arena);
    wording.pairs = "";
    if (record->n_pairs)
        wording.pairs =
            wording.directed
                ? "A directed pair's value is how much the first changes the second's effect on "
                  "the log-probability."
                : "A pair's value is what the two do together, beyond their separate effects.";
    return wording;
}
