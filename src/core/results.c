#include "core/results.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

shapwise_results *sw_results_create(void)
{
    return sw_calloc(1, sizeof(shapwise_results));
}

size_t shapwise_results_count(const shapwise_results *results)
{
    return results ? results->count : 0;
}

const shapwise_record *shapwise_results_get(const shapwise_results *results, size_t number)
{
    return number < shapwise_results_count(results) ? &results->records[number] : NULL;
}

void shapwise_results_free(shapwise_results *results)
{
    if (!results)
        return;
    sw_arena_free(&results->arena);
    sw_free(results->records);
    sw_free(results);
}

bool sw_results_reserve(shapwise_results *results, size_t count)
{
    shapwise_record *grown =
        sw_grow(results->records, &results->capacity, results->count + count, sizeof *grown);

    results->arena.failed |= !grown;
    results->records = grown ? grown : results->records;
    return grown != NULL;
}

shapwise_results sw_results_lend(const shapwise_results *results, size_t first)
{
    return (shapwise_results){.capacity = results->capacity - results->count - first,
                              .records = results->records + results->count + first};
}

void sw_results_take_back(shapwise_results *results, shapwise_results *part)
{
    if (part->records != results->records + results->count)
        memmove(results->records + results->count, part->records,
                part->count * sizeof *part->records);
    results->count += part->count;
    sw_arena_adopt(&results->arena, &part->arena);
}

static void append(shapwise_results *results, const shapwise_record *records, size_t count)
{
    if (!sw_results_reserve(results, count) || count == 0)
        return;
    memcpy(results->records + results->count, records, count * sizeof *records);
    results->count += count;
}

shapwise_status shapwise_results_borrow(const shapwise_record *records, size_t count,
                                        shapwise_results **results, shapwise_error *error)
{
    if ((count && !records) || !results)
        return sw_fail(error, SHAPWISE_USAGE, "records and results must not be NULL");

    shapwise_results *made = sw_results_create();

    if (made)
        append(made, records, count);
    return sw_results_hand_over(made, SHAPWISE_OK, results, error);
}

shapwise_record *sw_results_add(shapwise_results *results, shapwise_record_kind kind,
                                const sw_row *row)
{
    static const shapwise_record blank = {
        .truncated_at = -1, .pair_truncated_at = -1, .prediction = NAN, .base = NAN};

    if (!sw_results_reserve(results, 1))
        return NULL;

    shapwise_record *record = memcpy(&results->records[results->count++], &blank, sizeof blank);

    record->kind = kind;
    if (row) {
        record->index = row->index;
        record->keep = row->keep ? sw_value_copy(row->keep, &results->arena) : NULL;
        record->text = sw_arena_strdup(&results->arena, row->text);
        record->text_pair = sw_arena_strdup(&results->arena, row->text_pair);
    }
    return record;
}

void sw_results_add_error(shapwise_results *results, const sw_row *row, const char *message)
{
    shapwise_record *record = sw_results_add(results, SHAPWISE_RECORD_ERROR, row);

    if (record)
        record->error = sw_arena_strdup(&results->arena, message);
}

void sw_results_add_note(shapwise_results *results, shapwise_record *record, const char *note)
{
    const char **notes = sw_arena_alloc(&results->arena, record->n_notes + 1, sizeof *notes);

    if (!notes)
        return;
    for (size_t i = 0; i < record->n_notes; i++)
        notes[i] = record->notes[i];
    notes[record->n_notes++] = sw_arena_strdup(&results->arena, note);
    record->notes = notes;
}

void sw_results_adopt(shapwise_results *results, shapwise_results *part)
{
    append(results, part->records, part->count);
    sw_arena_adopt(&results->arena, &part->arena);
    sw_free(part->records);
    *part = (shapwise_results){0};
}

shapwise_status sw_results_hand_over(shapwise_results *results, shapwise_status status,
                                     shapwise_results **out, shapwise_error *error)
{
    if (status == SHAPWISE_OK && (!results || results->arena.failed))
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK)
        *out = results;
    else
        shapwise_results_free(results);
    return status;
}
