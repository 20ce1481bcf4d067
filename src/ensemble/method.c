/* Shapley values are linear, so the mean of the members' values explains the members' mean. They
 * are explained one after another, into running sums, so memory does not grow with their number. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/stats.h"
#include "ensemble/ensemble.h"
#include "estimators/estimate.h"
#include "tabular/used_players.h"

typedef struct {
    const sw_method *method;
    void *state;
} member_explainer;

typedef struct {
    sw_arena arena;
    const shapwise_model *model;
    size_t n_members;
    const char *interval; /* "ensemble", "sampling" or NULL */
    double level, t;
    sw_table_players players;        /* none for texts */
    shapwise_options member_options; /* a view of the explainer's, but for the interval */
    member_explainer members[];
} ensemble_explainer;

static bool applies(const sw_setup *setup)
{
    return sw_ensemble_of(setup->model) != NULL;
}

static void free_explainer(void *state)
{
    ensemble_explainer *explainer = state;

    for (size_t m = 0; m < explainer->n_members; m++)
        if (explainer->members[m].state)
            explainer->members[m].method->free(explainer->members[m].state);
    sw_arena_free(&explainer->arena);
    sw_free(explainer);
}

static shapwise_status prepare(const sw_setup *setup, void **state, shapwise_error *error)
{
    const sw_ensemble *members = sw_ensemble_of(setup->model);
    const char *interval = setup->options->interval;
    ensemble_explainer *made = sw_calloc(1, sizeof *made + members->count * sizeof *made->members);
    shapwise_status status = SHAPWISE_OK;

    if (!made)
        return sw_no_memory(error);
    made->model = setup->model;
    made->n_members = members->count;
    made->interval = sw_chosen(interval, "none")       ? NULL
                     : sw_chosen(interval, "sampling") ? "sampling"
                                                       : "ensemble";
    made->level = setup->options->level;
    made->t = sw_t_critical(made->level, (double)members->count - 1);
    made->member_options = *setup->options;
    if (sw_chosen(interval, "ensemble"))
        made->member_options.interval = NULL;
    for (size_t m = 0; m < members->count && status == SHAPWISE_OK; m++) {
        const sw_setup own = {.model = members->models[m],
                              .options = &made->member_options,
                              .stand_ins = setup->stand_ins,
                              .method_for = setup->method_for,
                              .is_member = true};

        made->members[m].method = setup->method_for(&own);
        status = made->members[m].method->prepare(&own, &made->members[m].state, error);
    }
    if (status == SHAPWISE_OK && setup->model->signature.n_columns)
        status = sw_table_players_read(&setup->model->signature, setup->options->groups,
                                       &made->arena, &made->players, error);
    if (status == SHAPWISE_OK && made->players.signature)
        sw_find_used_players(&made->players, &made->arena);
    if (status == SHAPWISE_OK && made->arena.failed)
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK)
        *state = made;
    else
        free_explainer(made);
    return status;
}

/* Every member must explain the output that the ensemble predicts, not its own. */
static shapwise_status impose_predicted(const shapwise_model *model, sw_call *call,
                                        sw_arena *scratch, shapwise_error *error)
{
    const size_t n_rows = call->rows->count, n = model->signature.n_outputs;
    const sw_work work = sw_work_slice(&call->work, 0, 0);
    bool needed = false;

    for (size_t i = 0; i < call->targets.count; i++)
        needed |= call->targets.outputs[i] == SW_PREDICTED;
    if (!needed || call->targets.predicted)
        return SHAPWISE_OK;

    double *raw = sw_arena_alloc(scratch, n_rows, n * sizeof *raw);
    sw_outcome *outcomes = sw_arena_alloc(scratch, n_rows, sizeof *outcomes);
    size_t *predicted = sw_arena_alloc(scratch, n_rows, sizeof *predicted);

    if (scratch->failed)
        return sw_no_memory(error);

    const shapwise_status status =
        sw_model_score(model, call->rows, &work, raw, outcomes, scratch, error);

    for (size_t row = 0; row < n_rows; row++)
        predicted[row] = sw_top_output(raw + row * n, n);
    call->targets.predicted = predicted;
    return status;
}

/* ---- The mean of one row and target ---- */

/* Until the last member is in, `low` holds Welford's sum of squares, and `se` and `high` the means
 * of the members' sampling errors and half-widths. Pairs have no `se`. */
typedef struct {
    size_t count;
    double *values, *se, *low, *high;
} running_series;

typedef struct {
    shapwise_record record; /* the first member's, whose names and texts the mean keeps */
    const char *failure;    /* why the row has no mean */
    sw_moments prediction, base;
    running_series features, pairs;
    const shapwise_value **methods; /* by member */
} running_mean;

typedef struct {
    const ensemble_explainer *explainer;
    const sw_call *call;
    shapwise_results *results;
    sw_arena scratch;
    running_mean *means; /* [row][target] */
} averaging;

static running_series open_series(size_t count, bool with_se, sw_arena *arena)
{
    return (running_series){count, sw_arena_alloc(arena, count, sizeof(double)),
                            with_se ? sw_arena_alloc(arena, count, sizeof(double)) : NULL,
                            sw_arena_alloc(arena, count, sizeof(double)),
                            sw_arena_alloc(arena, count, sizeof(double))};
}

static void add_series(const running_series *sums, sw_series own, bool sampled, size_t member,
                       size_t n_members)
{
    for (size_t i = 0; i < sums->count; i++) {
        sw_moments moments = {(double)member, sums->values[i], sums->low[i]};

        sw_moments_add(&moments, own.values[i]);
        sums->values[i] = moments.mean;
        sums->low[i] = moments.squares;
        if (sampled && own.low)
            sums->high[i] += (own.high[i] - own.low[i]) / 2 / (double)n_members;
        if (sampled && own.se)
            sums->se[i] += own.se[i] / (double)n_members;
    }
}

/* The members share a seed, so their sampling errors may all lean one way and not show in their
 * spread. The mean of those errors bounds the mean's, and is added to it. */
static sw_series close_series(const ensemble_explainer *explainer, const running_series *sums)
{
    const bool with_spread = sw_chosen(explainer->interval, "ensemble");

    if (!explainer->interval)
        return (sw_series){.values = sums->values};
    for (size_t i = 0; i < sums->count; i++) {
        const sw_moments moments = {(double)explainer->n_members, sums->values[i], sums->low[i]};
        const double spread = with_spread ? sw_moments_se(&moments) : 0;
        const double half = hypot(explainer->t * spread, sums->high[i]);

        if (sums->se)
            sums->se[i] = hypot(spread, sums->se[i]);
        sums->low[i] = sums->values[i] - half;
        sums->high[i] = sums->values[i] + half;
    }
    return (sw_series){sums->values, sums->se, sums->low, sums->high};
}

/* Details hold for the mean only if they are the same for every member. Any member's note does. */
static void merge_remarks(const shapwise_record *own, shapwise_results *results,
                          shapwise_record *mean)
{
    if (!sw_values_equal(own->details, mean->details))
        mean->details = NULL;
    for (size_t i = 0; mean->feature_details && i < mean->n_features; i++)
        if (!sw_values_equal(mean->feature_details[i], sw_feature_details(own, i)))
            mean->feature_details = NULL;
    for (size_t i = 0; i < own->n_notes; i++) {
        bool known = false;

        for (size_t k = 0; k < mean->n_notes; k++)
            known |= sw_chosen(mean->notes[k], own->notes[i]);
        if (!known)
            sw_results_add_note(results, mean, own->notes[i]);
    }
}

static void add_record(averaging *state, size_t member, const shapwise_record *own,
                       running_mean *mean)
{
    const size_t n_members = state->explainer->n_members;
    const bool sampled = sw_chosen(own->interval, "sampling");

    if (member == 0) {
        mean->record = *own;
        mean->features = open_series(own->n_features, true, &state->results->arena);
        mean->pairs = open_series(own->n_pairs, false, &state->results->arena);
        mean->methods = sw_arena_alloc(&state->scratch, n_members, sizeof *mean->methods);
    }
    if (state->scratch.failed || state->results->arena.failed)
        return;
    sw_moments_add(&mean->prediction, own->prediction);
    sw_moments_add(&mean->base, own->base);
    add_series(&mean->features, (sw_series){own->values, own->se, own->low, own->high}, sampled,
               member, n_members);
    add_series(&mean->pairs, (sw_series){own->pair_values, NULL, own->pair_low, own->pair_high},
               sampled, member, n_members);
    merge_remarks(own, state->results, &mean->record);

    /* Table rows mostly share their "method". */
    const shapwise_value *last =
        mean > state->means && mean[-1].methods ? mean[-1].methods[member] : NULL;

    mean->methods[member] =
        sw_values_equal(own->method, last) ? last : sw_value_copy(own->method, &state->scratch);
}

/* The settings, which the members share, then each member's own "method". */
static const shapwise_value *join_methods(const averaging *state, const running_mean *mean)
{
    static const char *const personal[] = {"version", "model", "model_id", "calls", "members"};
    const size_t n_members = state->explainer->n_members;
    sw_builder object = {0};

    if (mean > state->means && mean[-1].methods && !mean[-1].failure &&
        memcmp(mean->methods, mean[-1].methods, n_members * sizeof *mean->methods) == 0)
        return mean[-1].record.method;
    sw_method_open(&object, state->explainer->model);
    sw_put_members_except(&object, mean->methods[0], personal, SW_LENGTH(personal));
    sw_open_list(&object, "members");
    for (size_t m = 0; m < n_members; m++)
        sw_put_value(&object, NULL, mean->methods[m]);
    sw_close(&object);
    return sw_build(&object, &state->results->arena);
}

static void close_mean(const averaging *state, running_mean *mean)
{
    const sw_series features = close_series(state->explainer, &mean->features);
    const sw_series pairs = close_series(state->explainer, &mean->pairs);
    shapwise_record *record = &mean->record;

    record->prediction = mean->prediction.mean;
    record->base = mean->base.mean;
    record->values = features.values;
    record->se = features.se;
    record->low = features.low;
    record->high = features.high;
    if (record->pair_values) {
        record->pair_values = pairs.values;
        record->pair_low = pairs.low;
        record->pair_high = pairs.high;
    }
    record->reversed = NULL;
    record->interval = state->explainer->interval;
    record->level = state->explainer->level;
    record->interval_details = NULL;
    record->method = join_methods(state, mean);
}

/* ---- All rows ---- */

static bool same_items(const void *a, const void *b, size_t size)
{
    return a && b ? memcmp(a, b, size) == 0 : a == b;
}

static bool line_up(const shapwise_record *a, const shapwise_record *b)
{
    return a->n_features == b->n_features && a->n_pairs == b->n_pairs &&
           same_items(a->start, b->start, a->n_features * sizeof *a->start) &&
           same_items(a->end, b->end, a->n_features * sizeof *a->end);
}

/* An ensemble's raw values are its members', whatever its own link. */
static sw_link raw_link(const shapwise_model *model)
{
    while (sw_ensemble_of(model))
        model = sw_ensemble_of(model)->models[0];
    return model->signature.link;
}

static shapwise_status check_scales(const sw_ensemble *members, size_t m, const char *first,
                                    const char *own, shapwise_error *error)
{
    if (strcmp(first, own) != 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the models' own scales differ (%s and %s); choose one with --scale", first,
                       own);
    if (strcmp(own, sw_scale_name(SW_SCALE_RAW)) == 0 &&
        raw_link(members->models[0]) != raw_link(members->models[m]))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the raw scores of %s and %s are of different kinds, so they have no "
                       "mean; use --scale response",
                       members->models[0]->name, members->models[m]->name);
    return SHAPWISE_OK;
}

/* `own` has a record for each row and target, or one error for a row. */
static shapwise_status add_records(averaging *state, size_t member, const shapwise_record *own,
                                   shapwise_error *error)
{
    const size_t n_targets = state->call->targets.count;
    shapwise_status status = SHAPWISE_OK;

    for (size_t row = 0; row < state->call->rows->count && status == SHAPWISE_OK; row++) {
        running_mean *means = state->means + row * n_targets;
        const char *failure = means->failure;

        if (!failure && own->error)
            failure = sw_arena_strdup(&state->scratch, own->error);
        else if (!failure && member > 0 && !line_up(&means->record, own))
            failure =
                "the models split or cut this text differently; give the row its own words, or set "
                "--max-length";
        else if (!failure && member > 0)
            status = check_scales(sw_ensemble_of(state->explainer->model), member,
                                  means->record.scale, own->scale, error);
        for (size_t t = 0; t < n_targets; t++) {
            means[t].failure = failure;
            if (!failure && !own->error)
                add_record(state, member, own + t, means + t);
        }
        own += own->error ? 1 : n_targets;
    }
    return status;
}

static shapwise_status add_member(averaging *state, size_t member, sw_call call,
                                  shapwise_error *error)
{
    const member_explainer *own = &state->explainer->members[member];
    shapwise_results part = {0};

    call.work = sw_work_part(&call.work, member, state->explainer->n_members);

    shapwise_status status = own->method->run(own->state, &call, &part, error);

    if (status == SHAPWISE_OK && !part.arena.failed)
        status = add_records(state, member, part.records, error);
    if (status == SHAPWISE_OK &&
        (part.arena.failed || state->scratch.failed || state->results->arena.failed))
        status = sw_no_memory(error);
    if (member == 0)
        sw_arena_adopt(&state->results->arena, &part.arena);
    sw_arena_free(&part.arena);
    sw_free(part.records);
    return status;
}

static void put_means(const averaging *state)
{
    const sw_table_players *players = &state->explainer->players;
    const size_t n_targets = state->call->targets.count;
    const shapwise_value **details =
        sw_values_copy(players->details, players->groups.n_players, &state->results->arena);

    for (size_t i = 0; i < state->call->rows->count * n_targets; i++) {
        running_mean *mean = &state->means[i];
        shapwise_record *record =
            mean->failure ? NULL
                          : sw_results_add(state->results, SHAPWISE_RECORD_EXPLANATION, NULL);

        if (mean->failure && i % n_targets == 0)
            sw_results_add_error(state->results, &state->call->rows->items[i / n_targets],
                                 mean->failure);
        if (!record)
            continue;
        close_mean(state, mean);
        *record = mean->record;
        if (players->signature)
            record->feature_details = details;
    }
}

static shapwise_status run(const void *explainer, const sw_call *asked, shapwise_results *results,
                           shapwise_error *error)
{
    if (asked->task == SHAPWISE_DIAGNOSE)
        return sw_fail(error, SHAPWISE_USAGE, "a diagnosis is of one model; give a single --model");

    sw_call call = *asked;
    averaging state = {explainer, &call, .results = results};

    state.means =
        sw_arena_alloc(&state.scratch, call.rows->count, call.targets.count * sizeof *state.means);

    shapwise_status status =
        state.means ? impose_predicted(state.explainer->model, &call, &state.scratch, error)
                    : sw_no_memory(error);

    for (size_t m = 0; m < state.explainer->n_members && status == SHAPWISE_OK; m++)
        status = add_member(&state, m, call, error);
    if (status == SHAPWISE_OK)
        put_means(&state);
    sw_arena_free(&state.scratch);
    return status;
}

static size_t batch_size(const void *state, size_t threads)
{
    const ensemble_explainer *explainer = state;
    size_t least = SIZE_MAX;

    for (size_t m = 0; m < explainer->n_members; m++) {
        const member_explainer *member = &explainer->members[m];

        least = sw_min_size(least, member->method->batch_size(member->state, threads));
    }
    return least;
}

const sw_method sw_ensemble_method = {applies, prepare, run, free_explainer, batch_size};
