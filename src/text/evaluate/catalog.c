#include "text/evaluate/catalog.h"

#include <stdlib.h>
#include <string.h>

static bool explains_text(const shapwise_record *record)
{
    return record->kind == SHAPWISE_RECORD_EXPLANATION && record->text;
}

static int compare_texts(const shapwise_record *a, const shapwise_record *b)
{
    const int order = strcmp(a->text, b->text);

    return order ? order
                 : strcmp(a->text_pair ? a->text_pair : "", b->text_pair ? b->text_pair : "");
}

static int compare_entries(const void *a, const void *b)
{
    const shapwise_record *first = *(const shapwise_record *const *)a;
    const shapwise_record *second = *(const shapwise_record *const *)b;
    const int order = compare_texts(first, second);

    return order ? order : (first > second) - (first < second);
}

shapwise_status sw_catalog_make(const char *name, const shapwise_results *results, sw_arena *arena,
                                sw_catalog *catalog, shapwise_error *error)
{
    const shapwise_record **items = sw_arena_alloc(arena, results->count, sizeof *items);
    size_t count = 0;

    if (!items)
        return sw_no_memory(error);
    for (size_t i = 0; i < results->count; i++)
        if (explains_text(&results->records[i]))
            items[count++] = &results->records[i];
    if (count == 0 && results->count > 0 && results->records[0].error)
        return sw_fail(error, SHAPWISE_INVALID, "%s: %s", name, results->records[0].error);
    if (count == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s holds no explanation of a text; give the JSON Lines of `shapwise "
                       "explain`, or lines with \"text\", \"words\" and \"scores\"",
                       name);
    qsort((void *)items, count, sizeof *items, compare_entries);
    *catalog = (sw_catalog){name, results, {count, items}, 1};
    for (size_t i = 1; i < count; i++)
        catalog->n_texts += compare_texts(items[i - 1], items[i]) != 0;
    return SHAPWISE_OK;
}

/* The first place whose text compares with the record's as `least` or more. */
static size_t find_bound(sw_explanations all, const shapwise_record *record, int least)
{
    size_t low = 0, high = all.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (compare_texts(all.items[middle], record) < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sw_explanations sw_catalog_find(const sw_catalog *catalog, const shapwise_record *record)
{
    if (!explains_text(record))
        return (sw_explanations){0};

    const size_t first = find_bound(catalog->by_text, record, 0);

    return (sw_explanations){find_bound(catalog->by_text, record, 1) - first,
                             catalog->by_text.items + first};
}
