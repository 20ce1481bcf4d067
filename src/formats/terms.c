#include "formats/terms.h"

#include <string.h>

#include "formats/names.h"

/* A name's key, in which a hyphen or an apostrophe between characters is a gap too. */
static const char *key_of(sw_span text, sw_arena *arena)
{
    static const char *const joints[] = {"-", "'", "\u2010", "\u2019"};
    const char *name = sw_name_key(text, arena);
    sw_buffer key = {0};

    for (const char *at = name; *at;) {
        size_t size = 0;

        for (size_t i = 0; at > name && i < SW_LENGTH(joints); i++)
            if (strncmp(at, joints[i], strlen(joints[i])) == 0 && at[strlen(joints[i])])
                size = strlen(joints[i]);
        sw_buffer_add(&key, size ? "_" : at, 1);
        at += size ? size : 1;
    }
    name = sw_buffer_move(&key, arena);
    return name ? name : "";
}

/* False if the text has no key, or one that is taken. */
static bool add_key(sw_terms *terms, size_t term, sw_span text, sw_arena *arena)
{
    const char *key = key_of(text, arena);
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
    const char *key = key_of(sw_span_of(text), scratch);

    return sw_map_get(&terms->numbers, key, strlen(key));
}

enum { WRITTEN, NORMALISED, N_SPELLINGS };

/* A word may hold a term twice, and under both spellings. */
static void add_mention(sw_mention mention, sw_buffer *found)
{
    for (size_t at = found->size; at >= sizeof mention; at -= sizeof mention) {
        sw_mention known;

        memcpy(&known, found->bytes + at - sizeof known, sizeof known);
        if (known.first != mention.first || known.count != mention.count)
            break;
        if (known.name == mention.name)
            return;
    }
    sw_buffer_add(found, &mention, sizeof mention);
}

/* Looks up each stretch between gaps of a run's key that reaches into its first `head` bytes and
 * its last `tail`, which are its outer words. */
static void find_stretches(const sw_terms *terms, const char *key, size_t head, size_t tail,
                           sw_mention run, sw_buffer *found)
{
    const size_t size = strlen(key);

    for (size_t start = 0; start < sw_min_size(head, size); start++) {
        if (start && key[start - 1] != '_')
            continue;
        for (size_t end = start + 1; end <= sw_min_size(size, start + terms->longest); end++) {
            const bool fits = end + tail > size && (end == size || key[end] == '_');
            const int32_t term = fits ? sw_map_get(&terms->numbers, key + start, end - start) : -1;

            if (term >= 0)
                add_mention((sw_mention){terms->names[term], run.first, run.count}, found);
        }
    }
}

/* Adds the mentions that start at the word `first`. */
static void find_from(const sw_terms *terms, const shapwise_record *record, size_t first,
                      sw_buffer *found)
{
    sw_buffer runs[N_SPELLINGS] = {{0}};
    sw_arena scratch = {0};
    size_t heads[N_SPELLINGS] = {0}, shortest = 0;

    for (size_t i = first; i < record->n_features && shortest < terms->longest; i++) {
        const char *name = record->names[i];
        const char *const spellings[] = {
            name, sw_get_string(sw_feature_details(record, i), "spelling", name)};
        const bool touches =
            i == first || (record->start && record->start[i] == record->end[i - 1]);

        if (record->side && record->side[i] != record->side[first])
            break;
        shortest = SIZE_MAX;
        for (size_t k = 0; k < N_SPELLINGS; k++) {
            sw_buffer_add(&runs[k], " ", !touches);
            sw_buffer_add_text(&runs[k], spellings[k]);

            const char *key = key_of(sw_span_of(sw_buffer_text(&runs[k])), &scratch);
            const size_t tail = strlen(key_of(sw_span_of(spellings[k]), &scratch));

            heads[k] = i == first ? tail : heads[k];
            if (heads[k]) /* "_" has no key */
                shortest = sw_min_size(shortest, strlen(key) - sw_min_size(heads[k], strlen(key)));
            find_stretches(terms, key, heads[k], tail, (sw_mention){NULL, first, i + 1 - first},
                           found);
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
