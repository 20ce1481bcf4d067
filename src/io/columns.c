#include "io/columns.h"

#include <string.h>

sw_names sw_columns_index(const sw_signature *signature, sw_arena *arena)
{
    const char **names = sw_arena_alloc(arena, signature->n_columns, sizeof *names);

    for (size_t i = 0; names && i < signature->n_columns; i++)
        names[i] = signature->columns[i].name;
    return sw_names_index(names, signature->n_columns, arena);
}

typedef struct {
    size_t n_missing;
    const char **missing;
    const char *doubled;
} mismatch;

/* A column that one of the model's names has exactly is not another's loose match. */
static mismatch match_by_name(const sw_signature *signature, const sw_names *table,
                              size_t *positions, sw_arena *arena)
{
    const sw_names own = sw_columns_index(signature, arena);
    bool *taken = sw_arena_alloc(arena, table->count, sizeof *taken);
    mismatch found = {.missing = sw_arena_alloc(arena, signature->n_columns, sizeof(const char *))};

    for (size_t c = 0; !arena->failed && c < signature->n_columns; c++) {
        const char *name = signature->columns[c].name;
        const sw_match match = sw_names_find(table, sw_span_of(name), arena);

        if (!match.count || taken[match.position] ||
            (!match.exact &&
             sw_names_find_exact(&own, sw_span_of(table->names[match.position])).count)) {
            found.missing[found.n_missing++] = name;
            continue;
        }
        if (match.count > 1)
            found.doubled = name;
        taken[match.position] = true;
        positions[c] = match.position;
    }
    return found;
}

static bool is_unnamed(const char *name)
{
    return sw_span_trim(sw_span_of(name)).size == 0 || strcmp(name, "Unnamed: 0") == 0;
}

static bool match_by_position(const sw_signature *signature, const sw_names *table,
                              const bool *spare, size_t *positions)
{
    const bool all = table->count == signature->n_columns;
    size_t count = 0;

    for (size_t i = 0; i < table->count; i++) {
        const bool at_edge = i == 0 || i + 1 == table->count;

        if (!all && ((spare && spare[i]) || (at_edge && is_unnamed(table->names[i]))))
            continue;
        if (count == signature->n_columns)
            return false;
        positions[count++] = i;
    }
    return count == signature->n_columns;
}

shapwise_status sw_columns_find(const sw_signature *signature, const sw_names *table,
                                const bool *spare, size_t *positions, shapwise_error *error)
{
    sw_arena arena = {0};
    const mismatch found = match_by_name(signature, table, positions, &arena);
    shapwise_status status = SHAPWISE_OK;

    if (arena.failed)
        status = sw_no_memory(error);
    else if (found.doubled)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "several columns are named \"%s\"; rename all but one", found.doubled);
    else if (found.n_missing && !signature->unnamed)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "the model's column%s %s %s missing; add or rename %s (the table has %s)",
                         found.n_missing > 1 ? "s" : "",
                         sw_names_list(found.missing, found.n_missing, &arena),
                         found.n_missing > 1 ? "are" : "is", found.n_missing > 1 ? "them" : "it",
                         sw_names_list(table->names, table->count, &arena));
    else if (found.n_missing && table->count == signature->n_columns && table->count > 1 &&
             is_unnamed(table->names[0]) && !is_unnamed(table->names[1]))
        status = sw_fail(error, SHAPWISE_INVALID,
                         "the model has %zu columns, and the table has %zu beside an unnamed "
                         "index; add the missing one, or name the first if it is no index",
                         signature->n_columns, table->count - 1);
    else if (found.n_missing && !match_by_position(signature, table, spare, positions))
        status =
            sw_fail(error, SHAPWISE_INVALID,
                    "the model has %zu columns without names, and the table has %zu; give just "
                    "the model's, in its order, or name the others in --keep",
                    signature->n_columns, table->count);
    sw_arena_free(&arena);
    return status;
}
