#include "io/names.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/buffer.h"
#include "base/memory.h"

enum { MOST_LISTED = 8 };

static void add_spaced(sw_buffer *key, sw_span name)
{
    bool gap = false;

    for (size_t i = 0; i < name.size; i++) {
        if (strchr(" \t\r\n_", name.bytes[i])) {
            gap = true;
            continue;
        }
        if (gap && key->size)
            sw_buffer_add_char(key, '_');
        sw_buffer_add_char(key, name.bytes[i]);
        gap = false;
    }
}

const char *sw_name_key(sw_span name, sw_arena *arena)
{
    utf8proc_uint8_t *folded = NULL;
    sw_buffer key = {0};

    name = sw_span_trim(name);

    const utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)name.bytes, (utf8proc_ssize_t)name.size, &folded,
                     UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);

    arena->failed |= size == UTF8PROC_ERROR_NOMEM;
    add_spaced(&key, size < 0 ? name : (sw_span){(const char *)folded, (size_t)size});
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

/* The first entry that compares with `key` as `least` or more. */
static size_t find_bound(const sw_name_entry *entries, size_t count, sw_span key, int least)
{
    size_t low = 0;

    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const int order = strncmp(entries[middle].key, key.bytes, key.size);

        if ((order ? order : !sw_span_equals(key, entries[middle].key)) < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static sw_match search(const sw_name_entry *entries, size_t count, sw_span key)
{
    const size_t first = find_bound(entries, count, key, 0);

    if (first == count || !sw_span_equals(key, entries[first].key))
        return (sw_match){0};

    const bool alone = first + 1 == count || !sw_span_equals(key, entries[first + 1].key);

    return (sw_match){.count = alone ? 1 : find_bound(entries, count, key, 1) - first,
                      .position = entries[first].position};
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
