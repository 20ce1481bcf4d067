/* Ranking by size, and the option "top-pairs". */
#include "core/method.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { PAIRS_AT_ONCE = 1 << 21, SPARE_RANKS = 1024 };

static int strongest_first(const void *left, const void *right)
{
    const sw_ranked *a = left, *b = right;

    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return a->number < b->number ? -1 : a->number > b->number;
}

static const void *pick(sw_arena *arena, const void *items, size_t size, const sw_ranked *ranks,
                        size_t count)
{
    char *picked = items ? sw_arena_alloc(arena, count, size) : NULL;

    for (size_t i = 0; picked && i < count; i++)
        memcpy(picked + i * size, (const char *)items + ranks[i].number * size, size);
    return picked;
}

/* Whenever the ranks fill up, all but the best go. */
const sw_ranked *sw_rank_by_size(const double *values, size_t count, size_t top, sw_arena *arena)
{
    const size_t capacity = 2 * top + SPARE_RANKS;
    sw_ranked *ranks = sw_arena_alloc(arena, sw_min_size(count, capacity), sizeof *ranks);
    double weakest = -1;
    size_t used = 0;

    if (!ranks)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (fabs(values[i]) <= weakest)
            continue;
        ranks[used++] = (sw_ranked){isnan(values[i]) ? INFINITY : fabs(values[i]), i};
        if (used == capacity) {
            qsort(ranks, used, sizeof *ranks, strongest_first);
            used = top;
            weakest = ranks[top - 1].size;
        }
    }
    qsort(ranks, used, sizeof *ranks, strongest_first);
    return ranks;
}

static void keep_top(shapwise_record *record, size_t wanted, sw_arena *arena)
{
    const size_t count = sw_min_size(wanted, record->n_pairs);
    sw_arena scratch = {0};
    const sw_ranked *ranks = sw_rank_by_size(record->pair_values, record->n_pairs, count, &scratch);

    arena->failed |= !ranks;
    if (!ranks)
        return;
    record->n_pairs = count;
    record->pair_from = pick(arena, record->pair_from, sizeof(uint32_t), ranks, count);
    record->pair_to = pick(arena, record->pair_to, sizeof(uint32_t), ranks, count);
    record->pair_values = pick(arena, record->pair_values, sizeof(double), ranks, count);
    record->pair_low = pick(arena, record->pair_low, sizeof(double), ranks, count);
    record->pair_high = pick(arena, record->pair_high, sizeof(double), ranks, count);
    sw_arena_free(&scratch);
}

void sw_keep_top_pairs(shapwise_results *results, size_t count)
{
    for (size_t i = 0; i < results->count && !results->arena.failed; i++)
        if (results->records[i].n_pairs)
            keep_top(&results->records[i], count, &results->arena);
}

/* Copies what a table's record points to, but for its pairs. All rows have the same `names`. */
static void copy_members(shapwise_record *record, const char *const *names, sw_arena *arena)
{
    const size_t n = record->n_features;
    const double **numbers[] = {&record->values, &record->se, &record->low, &record->high,
                                &record->data};
    const shapwise_value **objects[] = {&record->interval_details, &record->method, &record->keep,
                                        &record->details};

    for (size_t i = 0; i < SW_LENGTH(numbers); i++)
        *numbers[i] = sw_arena_copy(arena, *numbers[i], n, sizeof(double));
    for (size_t i = 0; i < SW_LENGTH(objects); i++)
        *objects[i] = sw_value_copy(*objects[i], arena);
    record->error = sw_arena_strdup(arena, record->error);
    record->output = sw_arena_strdup(arena, record->output);
    record->names = record->names ? names : NULL;
    record->labels = sw_arena_strings(arena, record->labels, n);
    record->feature_details = sw_values_copy(record->feature_details, n, arena);
    record->notes = sw_arena_strings(arena, record->notes, record->n_notes);
}

static shapwise_status run_in_slices(const sw_method *method, const void *state,
                                     const sw_call *call, size_t count, size_t step,
                                     shapwise_results *results, shapwise_error *error)
{
    const shapwise_rows *all = call->rows;
    const char *const *names = NULL;
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; status == SHAPWISE_OK && first < all->count; first += step) {
        const shapwise_rows rows = {.count = sw_min_size(step, all->count - first),
                                    .items = all->items + first,
                                    .n_columns = all->n_columns,
                                    .cells = all->cells + first * all->n_columns};
        shapwise_results *part = sw_results_create();
        sw_call slice = *call;

        slice.rows = &rows;
        if (slice.targets.predicted)
            slice.targets.predicted += first;
        slice.work = sw_work_part(&call->work, first / step, sw_pieces(all->count, step));
        status = part ? method->run(state, &slice, part, error) : sw_no_memory(error);
        if (status == SHAPWISE_OK && part->arena.failed)
            status = sw_no_memory(error);
        for (size_t i = 0; status == SHAPWISE_OK && i < part->count; i++) {
            shapwise_record *record = sw_results_add(results, part->records[i].kind, NULL);

            if (!record)
                break;
            *record = part->records[i];
            if (!names)
                names = sw_arena_strings(&results->arena, record->names, record->n_features);
            copy_members(record, names, &results->arena);
            keep_top(record, count, &results->arena);
        }
        shapwise_results_free(part);
    }
    return status;
}

shapwise_status sw_run_for_top_pairs(const sw_method *method, const void *state,
                                     const sw_call *call, size_t count, shapwise_results *results,
                                     shapwise_error *error)
{
    const size_t n = call->rows->n_columns, a_row = n * n / 2 * call->targets.count;

    if (call->task == SHAPWISE_INTERACTIONS && a_row > PAIRS_AT_ONCE / call->rows->count)
        return run_in_slices(method, state, call, count, sw_max_size(PAIRS_AT_ONCE / a_row, 1),
                             results, error);

    const shapwise_status status = method->run(state, call, results, error);

    if (status == SHAPWISE_OK)
        sw_keep_top_pairs(results, count);
    return status;
}
