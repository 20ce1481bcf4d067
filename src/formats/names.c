#include "formats/names.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_LISTED = 8 };

const char *sw_name_key(sw_span name, sw_arena *arena)
{
    static const char gaps[] = " \t\r\n_";
    utf8proc_uint8_t *folded = NULL;
    sw_buffer key = {0};

    name = sw_span_trim(name);

    const utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)name.bytes, (utf8proc_ssize_t)name.size, &folded,
                     UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);

    arena->failed |= size == UTF8PROC_ERROR_NOMEM;
    if (size >= 0)
        name = (sw_span){(const char *)folded, (size_t)size};
    for (size_t i = 0; i < name.size; i++) {
        if (strchr(gaps, name.bytes[i]))
            continue;
        if (key.size && strchr(gaps, name.bytes[i - 1]))
            sw_buffer_add_char(&key, '_');
        sw_buffer_add_char(&key, name.bytes[i]);
    }
    free(folded);

    const char *text = sw_buffer_move(&key, arena);

    return text ? text : "";
}

static int by_key(const void *a, const void *b)
{
    const sw_name_entry *first = a, *second = b;
    const int order = strcmp(first->key, second->key);

    return order ? order : first->position < second->position ? -1 : 1;
}

sw_names sw_names_index(const char *const *names, size_t count, sw_arena *arena)
{
    sw_name_entry *exact = sw_arena_alloc(arena, count, sizeof *exact);
    sw_name_entry *loose = sw_arena_alloc(arena, count, sizeof *loose);

    if (arena->failed || count == 0)
        return (sw_names){0};
    for (size_t i = 0; i < count; i++) {
        exact[i] = (sw_name_entry){names[i], i};
        loose[i] = (sw_name_entry){sw_name_key(sw_span_of(names[i]), arena), i};
    }
    qsort(exact, count, sizeof *exact, by_key);
    qsort(loose, count, sizeof *loose, by_key);
    return (sw_names){count, names, exact, loose};
}

static sw_match search(const sw_name_entry *entries, size_t count, sw_span key)
{
    size_t low = 0, end;

    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (strncmp(entries[middle].key, key.bytes, key.size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (end = low; end < count && end < low + 2 && sw_span_equals(key, entries[end].key);)
        end++;
    return (sw_match){.count = end - low, .position = end > low ? entries[low].position : 0};
}

sw_match sw_names_find_exact(const sw_names *names, sw_span name)
{
    sw_match match = search(names->exact, names->count, name);

    match.exact = match.count > 0;
    return match;
}

sw_match sw_names_find(const sw_names *names, sw_span name, sw_arena *scratch)
{
    const sw_match match = sw_names_find_exact(names, name);

    return match.count ? match
                       : search(names->loose, names->count, sw_span_of(sw_name_key(name, scratch)));
}

const char *sw_names_list(const char *const *names, size_t count, sw_arena *arena)
{
    sw_buffer list = {0};

    for (size_t i = 0; i < sw_min_size(count, MOST_LISTED); i++)
        sw_buffer_printf(&list, "%s\"%.*s\"", i ? ", " : "", SW_QUOTED(sw_span_of(names[i])));
    if (count > MOST_LISTED)
        sw_buffer_printf(&list, " and %zu more", count - MOST_LISTED);

    const char *text = sw_buffer_move(&list, arena);

    return text && count ? text : "none";
}

/* ---- A model's columns among a table's ---- */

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
    const char *doubled, *missing_offset;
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
            found.missing_offset = signature->columns[c].offset ? name : found.missing_offset;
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

/* Offsets are the last columns, and have been found by name. */
static bool match_by_position(const sw_signature *signature, const sw_names *table,
                              const bool *spare, size_t *positions)
{
    const bool all = table->count == signature->n_columns;
    size_t count = 0, wanted = signature->n_columns;

    while (wanted > 0 && signature->columns[wanted - 1].offset)
        wanted--;
    for (size_t i = 0; i < table->count; i++) {
        const bool at_edge = i == 0 || i + 1 == table->count;
        bool skipped = !all && ((spare && spare[i]) || (at_edge && is_unnamed(table->names[i])));

        for (size_t c = wanted; c < signature->n_columns; c++)
            skipped |= positions[c] == i;
        if (skipped)
            continue;
        if (count == wanted)
            return false;
        positions[count++] = i;
    }
    return count == wanted;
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
    else if (found.missing_offset)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "there is no column \"%s\" for --offset; choose among %s",
                         found.missing_offset, sw_names_list(table->names, table->count, &arena));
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
