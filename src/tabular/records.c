/* A table row's names, cells and labels, as its records show them. */
#include "tabular/records.h"

#include <math.h>

#include "base/hash.h"
#include "core/results.h"

static const double *copy_data(const sw_table_players *players, const shapwise_rows *rows,
                               sw_arena *arena)
{
    const size_t n_players = players->groups.n_players;
    bool as_given = n_players == rows->n_columns && rows->count > 0;

    for (size_t player = 0; player < n_players; player++)
        as_given &= players->columns[player] == player;
    if (as_given)
        return sw_arena_copy(arena, rows->cells, rows->count, n_players * sizeof *rows->cells);

    double *data = sw_arena_alloc(arena, rows->count, n_players * sizeof *data);

    for (size_t row = 0; data && row < rows->count; row++) {
        const double *cells = rows->cells + row * rows->n_columns;

        for (size_t player = 0; player < n_players; player++) {
            const size_t column = players->columns[player];

            data[row * n_players + player] = column == SW_GROUP ? NAN : cells[column];
        }
    }
    return data;
}

/* Fills one player's entry in each row of labels[rows][n_players]. Rows share a label's copy. */
static void label_player(const sw_table_players *players, size_t player, const shapwise_rows *rows,
                         sw_arena *arena, const char **labels)
{
    const size_t at = players->columns[player];
    const sw_column *column = &players->signature->columns[at];
    const char **copies = sw_arena_alloc(arena, column->n_labels, sizeof *copies);

    for (size_t row = 0; copies && row < rows->count; row++) {
        const char *const *unseen = rows->items[row].labels;
        const double cell = rows->cells[row * rows->n_columns + at];
        const char **label = &labels[row * players->groups.n_players + player];

        if (unseen && unseen[at]) {
            *label = sw_arena_strdup(arena, unseen[at]);
        } else if (cell >= 0 && cell < (double)column->n_labels && cell == floor(cell)) {
            const size_t code = (size_t)cell;

            if (!copies[code])
                copies[code] = sw_arena_strdup(arena, column->labels[code]);
            *label = copies[code];
        }
    }
}

static bool has_labels(const sw_signature *signature, const shapwise_rows *rows, size_t column)
{
    bool found = signature->columns[column].n_labels > 0;

    for (size_t row = 0; !found && row < rows->count; row++)
        found = rows->items[row].labels && rows->items[row].labels[column];
    return found;
}

static const char *const *copy_labels(const sw_table_players *players, const shapwise_rows *rows,
                                      sw_arena *arena)
{
    const size_t n_players = players->groups.n_players;
    const char **labels = NULL;

    for (size_t player = 0; player < n_players; player++) {
        const size_t column = players->columns[player];

        if (column == SW_GROUP || !has_labels(players->signature, rows, column))
            continue;
        if (!labels && !(labels = sw_arena_alloc(arena, rows->count, n_players * sizeof *labels)))
            break;
        label_player(players, player, rows, arena, labels);
    }
    return labels;
}

shapwise_status sw_table_records_begin(const sw_table_players *players, const shapwise_rows *rows,
                                       const shapwise_value *method, shapwise_results *results,
                                       sw_table_records *records, shapwise_error *error)
{
    const sw_signature *signature = players->signature;
    sw_arena *arena = &results->arena;

    *records = (sw_table_records){.players = players, .rows = rows, .results = results};
    records->names = sw_arena_strings(arena, players->names, players->groups.n_players);
    records->details = sw_values_copy(players->details, players->groups.n_players, arena);
    records->outputs = sw_arena_strings(arena, signature->outputs, signature->n_outputs);
    records->method = sw_value_copy(method, arena);
    records->data = copy_data(players, rows, arena);
    records->labels = copy_labels(players, rows, arena);
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_record *sw_table_records_add(const sw_table_records *records, size_t row, size_t output)
{
    const size_t n_players = records->players->groups.n_players;
    shapwise_record *record =
        sw_results_add(records->results, SHAPWISE_RECORD_EXPLANATION, &records->rows->items[row]);

    if (!record)
        return NULL;
    record->additive = true;
    record->output = records->outputs[output];
    record->n_features = n_players;
    record->names = records->names;
    record->data = records->data + row * n_players;
    record->labels = records->labels ? records->labels + row * n_players : NULL;
    record->feature_details = records->details;
    record->method = records->method;
    sw_note_unseen(records->players->signature, records->rows, row, records->results, record);
    return record;
}

uint64_t sw_table_row_seed(uint64_t seed, const double *cells, size_t n_columns)
{
    for (size_t column = 0; column < n_columns; column++) {
        const double cell = isnan(cells[column]) ? NAN : cells[column] + 0.0;

        seed = sw_hash(seed, &cell, sizeof cell);
    }
    return seed;
}

static shapwise_status digest_weights(const shapwise_rows *rows, char digest[SW_DIGEST_SIZE],
                                      shapwise_error *error)
{
    double *weights = sw_calloc(rows->count, sizeof *weights);

    for (size_t row = 0; weights && row < rows->count; row++)
        weights[row] = rows->items[row].weight;

    const shapwise_status status =
        weights ? sw_digest(weights, rows->count * sizeof *weights, digest, error)
                : sw_no_memory(error);

    sw_free(weights);
    return status;
}

shapwise_status sw_method_put_background(sw_builder *object, const shapwise_rows *background,
                                         shapwise_error *error)
{
    const size_t size = background->count * background->n_columns * sizeof *background->cells;
    char digest[SW_DIGEST_SIZE], weights[SW_DIGEST_SIZE];
    shapwise_status status;

    if ((status = sw_digest(background->cells, size, digest, error)) ||
        (background->weighted && (status = digest_weights(background, weights, error))))
        return status;
    sw_open_object(object, "background");
    sw_put_count(object, "rows", background->count);
    sw_put_string(object, "hash", digest);
    if (background->weighted)
        sw_put_string(object, "weights", weights);
    sw_close(object);
    return SHAPWISE_OK;
}
