/* Which rows are averaged together. */
#include <json-c/linkhash.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "core/truth.h"
#include "report/report.h"

enum { MOST_GROUPS = 1000 }; /* of one family: more would be a summary for each row */

static const char *const rules[] = {"baseline",           "background", "corpus",
                                    "language_model_id",  "reweight",   "candidates",
                                    "prediction_interval"};

const char *sw_other_rule(const shapwise_value *a, const shapwise_value *b)
{
    for (size_t i = 0; i < SW_LENGTH(rules); i++)
        if (!sw_values_equal(sw_get(a, rules[i]), sw_get(b, rules[i])))
            return rules[i];
    return NULL;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? sw_hash(hash, text, strlen(text)) : sw_mix(hash + 1);
}

/* A hash of the model, of what stands in for absent features, and of the kind of value. */
static uint64_t family_key(const sw_summary_group *group)
{
    const shapwise_record *like = &group->like;
    const shapwise_value *method = like->method;

    /* A function has no id, so its name must do. */
    const char *const texts[] = {
        sw_get_string(method, "model_id", sw_get_string(method, "model", "")),
        sw_get_string(method, "activation", NULL),
        like->output,
        like->scale,
        like->interval,
        group->unit};
    const double numbers[] = {like->interval && !isnan(like->level) ? like->level : 0,
                              like->additive != 0, group->rough, group->partial, group->second};
    uint64_t key = sw_hash(0, numbers, sizeof numbers);

    for (size_t i = 0; i < SW_LENGTH(texts); i++)
        key = hash_text(key, texts[i]);
    for (size_t i = 0; i < SW_LENGTH(rules); i++) {
        const shapwise_value *value = sw_get(method, rules[i]);

        key = sw_hash(key, value ? (const void *)value : "", shapwise_value_size(value));
    }
    return key;
}

bool sw_is_partial(const shapwise_record *record, bool of_terms)
{
    const char *unit = sw_report_unit(record->text != NULL, record->method);

    if (of_terms && strcmp(unit, "word") != 0 && strcmp(unit, "token") != 0)
        return true;
    for (size_t i = 0; record->text && record->feature_details && i < record->n_features; i++) {
        const char *own = sw_get_string(record->feature_details[i], "unit", unit);

        if (strcmp(own, unit) != 0 && strcmp(own, "rest") != 0)
            return true;
    }
    return false;
}

/* ---- Right or wrong ---- */

static void note_label(sw_summary *summary, const char *label)
{
    sw_labels_seen *seen = &summary->seen;

    for (size_t i = 0; i < SW_LENGTH(seen->labels); i++) {
        if (!seen->labels[i])
            seen->labels[i] = sw_arena_strdup(&summary->arena, label);
        if (!seen->labels[i] || sw_same_label(seen->labels[i], label))
            return;
    }
    seen->many = true;
}

/* Without the model, an output above one half is the predicted class. Below that, the other class
 * is, if there are only two. */
static sw_verdict judge(sw_summary *summary, const shapwise_record *record)
{
    const char *label = sw_kept_label(record->keep, summary->truth);
    const bool odds = sw_chosen(record->scale, "log-odds");

    if (sw_chosen(sw_get_string(record->details, "truth", NULL), summary->truth))
        return sw_get_flag(record->details, "correct") ? SW_RIGHT : SW_WRONG;
    if (!label)
        return SW_UNJUDGED;

    const bool is_true = record->output && sw_same_label(record->output, label);
    const bool is_predicted = record->prediction > (odds ? 0 : 0.5);

    if (!odds && !sw_chosen(record->scale, "probability"))
        sw_summary_refuse(summary, "these results hold no probability, so they do not show which "
                                   "predictions are right; give --truth to an audit");
    note_label(summary, label);
    summary->seen.named |= is_true;
    summary->seen.doubtful |= !is_predicted;
    return is_true == is_predicted ? SW_RIGHT : SW_WRONG;
}

void sw_summary_check_labels(sw_summary *summary)
{
    const sw_labels_seen *seen = &summary->seen;

    if (seen->labels[0] && !seen->named)
        sw_summary_refuse(summary,
                          "no true label, such as \"%s\", is the name of an explained output; give "
                          "--truth to an audit, which asks the model",
                          seen->labels[0]);
    if (seen->many && seen->doubtful)
        sw_summary_refuse(summary, "among more than two classes, these results do not show which "
                                   "was predicted; give --truth to an audit, which asks the model");
}

/* ---- The columns that the options name ---- */

static bool is_kept(sw_summary *summary, const shapwise_record *record, const char *column)
{
    if (!shapwise_value_get(record->keep, column))
        sw_summary_refuse(summary,
                          "the results have no kept column \"%s\" to group by; name it in --keep "
                          "when explaining",
                          column);
    return !*summary->refusal.message;
}

static const char *title_of(const sw_summary *summary, const shapwise_record *record,
                            sw_verdict verdict, sw_arena *arena)
{
    static const char *const verdicts[] = {"no true label", "right", "wrong"};
    sw_buffer title = {0};

    for (size_t i = 0; i < summary->by.count; i++) {
        const char *cell = sw_report_value(sw_get(record->keep, summary->by.items[i]), arena);

        sw_buffer_printf(&title, "%s%s %s", i ? " · " : "", summary->by.items[i],
                         *cell ? cell : "(empty)");
    }
    if (summary->truth && !sw_is_loss(record))
        sw_buffer_printf(&title, "%s%s", title.size ? " · " : "", verdicts[verdict]);
    return sw_buffer_move(&title, arena);
}

/* The method, without the count of calls, which is one row's. */
static const shapwise_value *shared_method(const shapwise_value *method, sw_arena *arena)
{
    sw_builder object = {0};

    sw_put_members_except(&object, method, (const char *[]){"calls"}, 1);
    return method ? sw_build(&object, arena) : NULL;
}

/* Gives a new group its own copy of what it borrows from its first record. */
static void settle(sw_summary *summary, sw_summary_group *group)
{
    sw_arena *arena = &summary->arena;
    const shapwise_record record = group->like;
    sw_builder by = {0};

    for (size_t i = 0; i < summary->by.count; i++)
        sw_put_value(&by, summary->by.items[i], sw_get(record.keep, summary->by.items[i]));
    group->by = summary->by.count ? sw_build(&by, arena) : NULL;
    group->title = sw_arena_strdup(arena, group->title);
    group->like = (shapwise_record){.text = record.text ? "" : NULL,
                                    .output = sw_arena_strdup(arena, record.output),
                                    .scale = sw_arena_strdup(arena, record.scale),
                                    .additive = record.additive,
                                    .interval = sw_arena_strdup(arena, record.interval),
                                    .level = record.level,
                                    .method = shared_method(record.method, arena),
                                    .details = sw_value_copy(record.details, arena)};
    group->numbers = lh_kchar_table_new(16, NULL);
    arena->failed |= !group->numbers;
}

static sw_summary_group *find_or_add(sw_summary *summary, sw_summary_group *wanted)
{
    size_t relatives = 0;

    wanted->number = wanted->family = summary->count;
    for (sw_summary_group *g = summary->groups; g && g < summary->groups + summary->count; g++) {
        if (g->key != wanted->key)
            continue;
        if (strcmp(g->title, wanted->title) == 0)
            return g;
        wanted->family = g->family;
        relatives++;
    }
    if (relatives == MOST_GROUPS) {
        sw_summary_refuse(summary, "--by gives more than %d groups; choose columns of few values",
                          MOST_GROUPS);
        return NULL;
    }

    sw_summary_group *groups =
        sw_grow(summary->groups, &summary->capacity, summary->count + 1, sizeof *groups);

    summary->arena.failed |= !groups;
    if (!groups)
        return NULL;
    summary->groups = groups;
    settle(summary, wanted);
    groups[summary->count++] = *wanted;
    return summary->arena.failed ? NULL : &groups[summary->count - 1];
}

sw_summary_group *sw_summary_find_group(sw_summary *summary, const shapwise_record *record,
                                        bool of_terms)
{
    sw_summary_group wanted = {
        .summary = summary,
        .like = *record,
        .unit = of_terms ? "term" : sw_report_unit(record->text != NULL, record->method),
        .rough = sw_chosen(sw_get_string(record->method, "estimator", NULL), "walks"),
        .partial = sw_is_partial(record, of_terms),
        .title = "",
        .second = summary->n_sets == 2};
    const bool judged = summary->truth && !sw_is_loss(record);
    sw_arena scratch = {0};

    wanted.by_mean = wanted.rough || sw_is_loss(record);
    for (size_t i = 0; i < summary->by.count; i++)
        if (!is_kept(summary, record, summary->by.items[i]))
            return NULL;
    if (judged && !is_kept(summary, record, summary->truth))
        return NULL;
    if (judged)
        wanted.verdict = judge(summary, record);
    if (judged || summary->by.count)
        wanted.title = title_of(summary, record, wanted.verdict, &scratch);
    wanted.key = family_key(&wanted);

    sw_summary_group *group = scratch.failed ? NULL : find_or_add(summary, &wanted);

    summary->arena.failed |= scratch.failed;
    sw_arena_free(&scratch);
    return group;
}
