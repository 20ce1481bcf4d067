#include "text/audit.h"

#include <math.h>

#include "base/random.h"
#include "estimators/rough.h"

shapwise_status sw_audit_prepare(const shapwise_options *options, const sw_classifier *classifier,
                                 sw_arena *arena, sw_terms *terms, shapwise_error *error)
{
    const char *refused = options->estimator                         ? "--estimator"
                          : options->tolerance > 0                   ? "--tolerance"
                          : options->settle                          ? "--settle"
                          : sw_chosen(options->interval, "sampling") ? "--interval sampling"
                          : sw_chosen(options->reweight, "entropy")  ? "--reweight entropy"
                          : classifier->in_f32 && !classifier->auto_precision ? "--precision"
                                                                              : NULL;

    if (refused)
        return sw_fail(error, SHAPWISE_USAGE,
                       "an audit takes plain walks in f32, since only their errors average out; "
                       "leave out %s, and for more walks give --budget",
                       refused);

    const shapwise_status status = sw_terms_read(&options->terms, arena, terms, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < terms->count; i++) {
        sw_buffer spelling = {0};

        classifier->kind->spell(classifier, terms->names[i], &spelling);
        sw_terms_respell(terms, i, sw_buffer_text(&spelling), arena);
        arena->failed |= spelling.failed;
        sw_buffer_free(&spelling);
    }
    return arena->failed ? sw_no_memory(error) : status;
}

static sw_estimate unscored(const sw_request *request, sw_arena *arena)
{
    sw_target_estimate *targets = sw_arena_alloc(arena, request->n_targets, sizeof *targets);

    for (size_t t = 0; targets && t < request->n_targets; t++)
        targets[t] =
            (sw_target_estimate){.output = request->outputs[t], .base = NAN, .prediction = NAN};
    return (sw_estimate){.n_targets = request->n_targets,
                         .targets = targets,
                         .scale = request->scale,
                         .estimator = "walks"};
}

static size_t choose_sample(const bool *wanted, size_t n_players, uint64_t seed)
{
    sw_random random = {sw_mix(seed)};
    size_t chosen = SW_NO_PLAYER, seen = 0;

    for (size_t i = 0; i < n_players; i++)
        if (!wanted[i] && sw_random_below(&random, ++seen) == 0)
            chosen = i;
    return chosen;
}

shapwise_status sw_audit_text(const sw_terms *terms, const shapwise_record *words,
                              const sw_game *game, const sw_request *request, sw_arena *arena,
                              sw_audit *audit, shapwise_error *error)
{
    *audit = (sw_audit){.of_terms = terms->count > 0,
                        .wanted = sw_arena_alloc(arena, game->n_players, sizeof(bool))};
    if (audit->of_terms)
        audit->mentions = sw_terms_find(terms, words, arena);
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < game->n_players; i++)
        audit->wanted[i] = !audit->of_terms;
    for (size_t m = 0; m < audit->mentions.count; m++)
        for (size_t i = 0; i < audit->mentions.items[m].count; i++)
            audit->wanted[audit->mentions.items[m].first + i] = true;
    if (audit->of_terms && !audit->mentions.count && request->outputs[0] != SW_TOP_OUTPUT) {
        audit->estimate = unscored(request, arena);
        return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
    }

    bool *valued = sw_arena_copy(arena, audit->wanted, game->n_players, sizeof *valued);

    if (!valued)
        return sw_no_memory(error);
    audit->sample = choose_sample(audit->wanted, game->n_players, request->seed);
    if (audit->sample != SW_NO_PLAYER)
        valued[audit->sample] = true;
    return sw_estimate_roughly(game, request, valued, arena, &audit->estimate, error);
}

/* Each mention's `first` counts only the words that stay. */
static void put_mentions(const sw_audit *audit, sw_arena *arena, shapwise_record *record)
{
    sw_builder details = {0};
    size_t word = 0, kept = 0;

    sw_put_members(&details, record->details);
    sw_open_list(&details, "terms");
    for (size_t m = 0; m < audit->mentions.count; m++) {
        const sw_mention *mention = &audit->mentions.items[m];

        while (word < mention->first)
            kept += audit->wanted[word++];
        sw_open_object(&details, NULL);
        sw_put_string(&details, "name", mention->name);
        sw_put_count(&details, "first", kept);
        sw_put_count(&details, "count", mention->count);
        sw_close(&details);
    }
    sw_close(&details);
    record->details = sw_build(&details, arena);
}

/* The values add up, so the rest's sum needs no calls. It stands, empty, after the last word. */
static void keep_wanted(const sw_audit *audit, sw_arena *arena, shapwise_record *record)
{
    const size_t n = record->n_features;
    const char **names = sw_arena_alloc(arena, n, sizeof *names);
    double *values = sw_arena_alloc(arena, n, sizeof *values);
    uint64_t *start = sw_arena_alloc(arena, n, sizeof *start);
    uint64_t *end = sw_arena_alloc(arena, n, sizeof *end);
    uint8_t *side = record->side ? sw_arena_alloc(arena, n, sizeof *side) : NULL;
    const shapwise_value **details = sw_arena_alloc(arena, n, sizeof *details);
    double rest = record->prediction - record->base;
    size_t count = 0;

    if (arena->failed)
        return;
    for (size_t i = 0; i < n; i++) {
        if (!audit->wanted[i])
            continue;
        names[count] = record->names[i];
        rest -= values[count] = record->values[i];
        start[count] = record->start[i];
        end[count] = record->end[i];
        if (side)
            side[count] = record->side[i];
        details[count++] = sw_feature_details(record, i);
    }
    if (count < n) {
        sw_builder marks = {0};

        sw_put_string(&marks, "unit", "rest");
        sw_put_count(&marks, "words", n - count);
        sw_put_number(&marks, "sample", record->values[audit->sample]);
        names[count] = "(the rest of the text)";
        values[count] = rest;
        start[count] = end[count] = record->end[n - 1];
        if (side)
            side[count] = record->side[n - 1];
        details[count++] = sw_build(&marks, arena);
    }
    record->n_features = count;
    record->names = names;
    record->values = values;
    record->start = start;
    record->end = end;
    record->side = side;
    record->feature_details = details;
}

void sw_audit_to_record(const sw_audit *audit, size_t target, shapwise_results *results,
                        shapwise_record *record)
{
    sw_estimate_to_record(&audit->estimate, target, results, record);
    if (!audit->of_terms || results->arena.failed)
        return;
    put_mentions(audit, &results->arena, record);
    keep_wanted(audit, &results->arena, record);
}
