#include "formats/terms.h"

#include <string.h>

#include "formats/names.h"

/* False if the text has no key, or one that is taken. */
static bool add_key(sw_terms *terms, size_t term, sw_span text, sw_arena *arena)
{
    const char *key = sw_name_key(text, arena);
    const size_t size = strlen(key);

    if (size == 0 || sw_map_get(&terms->numbers, key, size) >= 0)
        return false;
    sw_map_set(&terms->numbers, key, size, (int32_t)term);
    terms->longest = sw_max_size(terms->longest, size);
    return true;
}

static size_t count_lines(const sw_strings *texts)
{
    size_t count = texts->count;

    for (size_t i = 0; i < texts->count; i++)
        for (const char *at = texts->items[i]; *at; at++)
            count += *at == '\n';
    return count;
}

shapwise_status sw_terms_read(const sw_strings *texts, sw_arena *arena, sw_terms *terms,
                              shapwise_error *error)
{
    const size_t most = count_lines(texts);

    *terms = (sw_terms){0};
    if (most == 0)
        return SHAPWISE_OK;
    terms->names = sw_arena_alloc(arena, most, sizeof *terms->names);
    if (!terms->names || !sw_map_create(&terms->numbers, 2 * most, arena))
        return sw_no_memory(error);
    for (size_t i = 0; i < texts->count; i++) {
        for (const char *at = texts->items[i]; *at; at += *at == '\n') {
            const size_t size = strcspn(at, "\n");
            const sw_span term = sw_span_trim((sw_span){at, size});

            if (sw_utf8_valid_size(at, size) < size)
                return sw_fail(error, SHAPWISE_USAGE,
                               "a term is not valid UTF-8; save the list in that encoding");
            if (!sw_span_opens(term, "# ") && add_key(terms, terms->count, term, arena))
                terms->names[terms->count++] = sw_arena_strndup(arena, term.bytes, term.size);
            at += size;
        }
    }
    if (arena->failed)
        return sw_no_memory(error);
    return terms->count ? SHAPWISE_OK
                        : sw_fail(error, SHAPWISE_USAGE,
                                  "the list of terms is empty; give a word or phrase on each line");
}

void sw_terms_respell(sw_terms *terms, size_t term, const char *spelling, sw_arena *arena)
{
    add_key(terms, term, sw_span_of(spelling), arena);
}

int32_t sw_terms_number(const sw_terms *terms, const char *text, sw_arena *scratch)
{
    const char *key = sw_name_key(sw_span_of(text), scratch);

    return sw_map_get(&terms->numbers, key, strlen(key));
}

enum { WRITTEN, NORMALISED, N_SPELLINGS };

/* Adds the mentions that start at the word `first`. */
static void find_from(const sw_terms *terms, const shapwise_record *record, size_t first,
                      sw_buffer *found)
{
    sw_buffer runs[N_SPELLINGS] = {{0}};
    sw_arena scratch = {0};
    size_t shortest = 0;

    for (size_t i = first; i < record->n_features && shortest < terms->longest; i++) {
        const char *name = record->names[i];
        const bool touches =
            i == first || (record->start && record->start[i] == record->end[i - 1]);
        int32_t term = -1;

        if (record->side && record->side[i] != record->side[first])
            break;
        shortest = SIZE_MAX;
        for (size_t k = 0; k < N_SPELLINGS; k++) {
            sw_buffer_add(&runs[k], " ", !touches);
            sw_buffer_add_text(&runs[k], k == WRITTEN ? name
                                                      : sw_get_string(sw_feature_details(record, i),
                                                                      "spelling", name));

            const char *key = sw_name_key(sw_span_of(sw_buffer_text(&runs[k])), &scratch);

            shortest = sw_min_size(shortest, strlen(key));
            term = term < 0 ? sw_map_get(&terms->numbers, key, strlen(key)) : term;
        }
        if (!*sw_name_key(sw_span_of(name), &scratch)) { /* such as "_", which no key holds */
            if (i == first)
                break;
        } else if (term >= 0) {
            sw_buffer_add(found, &(sw_mention){terms->names[term], first, i + 1 - first},
                          sizeof(sw_mention));
        }
    }
    found->failed |= scratch.failed || runs[WRITTEN].failed || runs[NORMALISED].failed;
    sw_buffer_free(&runs[WRITTEN]);
    sw_buffer_free(&runs[NORMALISED]);
    sw_arena_free(&scratch);
}

sw_mentions sw_terms_find(const sw_terms *terms, const shapwise_record *record, sw_arena *arena)
{
    sw_buffer found = {0};

    for (size_t i = 0; i < record->n_features; i++)
        find_from(terms, record, i, &found);

    sw_mention *items = sw_arena_copy(arena, found.bytes, found.size, 1);
    const size_t count = items ? found.size / sizeof *items : 0;

    arena->failed |= found.failed;
    sw_buffer_free(&found);
    return (sw_mentions){count, items};
}
