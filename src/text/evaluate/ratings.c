#include "text/evaluate/ratings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tokenizer/characters.h"

static bool explains_text(const shapwise_record *record)
{
    return record->kind == SHAPWISE_RECORD_EXPLANATION && record->text;
}

static int compare_offsets(const shapwise_record *a, const shapwise_record *b, const char *key)
{
    const double first = sw_get_number(sw_get(a->details, "span"), key, -1);
    const double second = sw_get_number(sw_get(b->details, "span"), key, -1);

    return (first > second) - (first < second);
}

/* Each explained span of a text counts as a text. */
static int compare_texts(const shapwise_record *a, const shapwise_record *b)
{
    int order = strcmp(a->text, b->text);

    if (!order)
        order = strcmp(a->text_pair ? a->text_pair : "", b->text_pair ? b->text_pair : "");
    if (!order)
        order = compare_offsets(a, b, "start");
    return order ? order : compare_offsets(a, b, "end");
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
                       "%s holds no explanation of a text; give the results of explaining "
                       "texts, or lines with \"text\", \"words\" and \"scores\"",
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

static bool precedes(sw_extent a, sw_extent b)
{
    return a.side < b.side || (a.side == b.side && a.end <= b.start);
}

static sw_extent extent_of(const sw_player *player)
{
    return (sw_extent){player->start, player->end, player->side};
}

static sw_ratings make_room(size_t count, sw_arena *arena)
{
    return (sw_ratings){.extents = sw_arena_alloc(arena, count, sizeof(sw_extent)),
                        .scores = sw_arena_alloc(arena, count, sizeof(double))};
}

static shapwise_status find_words(const shapwise_record *record, sw_arena *arena,
                                  sw_ratings *ratings, shapwise_error *error)
{
    const char **words = sw_arena_alloc(arena, record->n_features, sizeof *words);
    sw_row row = {.text = record->text, .text_pair = record->text_pair, .words = words};
    sw_players found = {0};

    if (!words)
        return sw_no_memory(error);
    for (size_t i = 0; i < record->n_features; i++) {
        const size_t size = strlen(record->names[i]);

        if (sw_skip_spaces(record->names[i], 0, size) < size) {
            words[row.n_words] = record->names[i];
            ratings->scores[row.n_words++] = record->values[i];
        }
    }

    const shapwise_status status = sw_players_find(&row, NULL, SW_UNIT_GIVEN, arena, &found, error);

    for (; status == SHAPWISE_OK && ratings->count < found.count; ratings->count++)
        ratings->extents[ratings->count] = extent_of(&found.items[ratings->count]);
    return status;
}

static bool holds(sw_extent outer, const sw_player *word)
{
    return outer.side == word->side && word->start < outer.end;
}

/* A long text's features mix words with sentences, which have a "unit". So that its top share is a
 * share of the words, each word of such a feature gets an equal part of its score. */
static shapwise_status share_among_words(const shapwise_record *record, const bool *is_long,
                                         sw_arena *arena, sw_ratings *ratings,
                                         shapwise_error *error)
{
    const sw_row row = {.text = record->text, .text_pair = record->text_pair};
    const sw_ratings given = *ratings;
    sw_players words;
    const shapwise_status status = sw_players_find(&row, NULL, SW_UNIT_WORD, arena, &words, error);

    if (status != SHAPWISE_OK)
        return status;
    *ratings = make_room(given.count + words.count, arena);
    for (size_t i = 0, first = 0, end; !arena->failed && i < given.count; i++, first = end) {
        const sw_extent whole = given.extents[i];

        while (first < words.count && precedes(extent_of(&words.items[first]), whole))
            first++;
        for (end = first; is_long[i] && end < words.count && holds(whole, &words.items[end]);)
            end++;
        if (end == first) {
            ratings->extents[ratings->count] = whole;
            ratings->scores[ratings->count++] = given.scores[i];
        }
        for (size_t k = first; k < end; k++) {
            ratings->extents[ratings->count] =
                (sw_extent){sw_max_size(words.items[k].start, whole.start),
                            sw_min_size(words.items[k].end, whole.end), whole.side};
            ratings->scores[ratings->count++] = given.scores[i] / (double)(end - first);
        }
    }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status take_offsets(const shapwise_record *record, sw_arena *arena,
                                    sw_ratings *ratings, shapwise_error *error)
{
    bool *is_long = sw_arena_alloc(arena, record->n_features, sizeof *is_long), mixed = false;

    if (!is_long)
        return sw_no_memory(error);
    for (size_t i = 0; i < record->n_features; i++) {
        const sw_extent extent = {(size_t)record->start[i], (size_t)record->end[i],
                                  record->side && record->side[i]};

        if (extent.start >= extent.end)
            continue;
        if (ratings->count > 0 && !precedes(ratings->extents[ratings->count - 1], extent))
            return sw_fail(error, SHAPWISE_INVALID,
                           "\"%s\" overlaps or precedes the word before it; list the words in the "
                           "order of the text",
                           record->names[i]);
        is_long[ratings->count] = sw_get(sw_feature_details(record, i), "unit") != NULL;
        mixed |= is_long[ratings->count];
        ratings->extents[ratings->count] = extent;
        ratings->scores[ratings->count++] = record->values[i];
    }
    return mixed ? share_among_words(record, is_long, arena, ratings, error) : SHAPWISE_OK;
}

shapwise_status sw_ratings_read(const shapwise_record *record, sw_arena *arena, sw_ratings *ratings,
                                shapwise_error *error)
{
    *ratings = make_room(record->n_features, arena);
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < record->n_features; i++)
        if (!isfinite(record->values[i]))
            return sw_fail(error, SHAPWISE_INVALID, "\"%s\" has no score; give every word a number",
                           record->names[i]);
    return record->start ? take_offsets(record, arena, ratings, error)
                         : find_words(record, arena, ratings, error);
}

sw_ratings sw_ratings_for_players(const sw_ratings *ratings, const sw_players *players,
                                  sw_arena *arena)
{
    sw_ratings made = make_room(players->count, arena);

    for (size_t next = 0; !arena->failed && made.count < players->count; made.count++) {
        const sw_extent player = made.extents[made.count] = extent_of(&players->items[made.count]);

        for (; next < ratings->count && !precedes(player, ratings->extents[next]); next++)
            if (!precedes(ratings->extents[next], player))
                made.scores[made.count] += ratings->scores[next];
    }
    return made;
}

/* Takes the side's next stretch, if it overlaps `word`, which then grows to hold it. */
static bool absorb(const sw_ratings *side, size_t *next, sw_extent *word, double *sum)
{
    if (*next == side->count || precedes(*word, side->extents[*next]))
        return false;
    word->end = sw_max_size(word->end, side->extents[*next].end);
    *sum += side->scores[(*next)++];
    return true;
}

sw_aligned_ratings sw_ratings_align(const sw_ratings *ratings, const sw_ratings *reference,
                                    sw_arena *arena)
{
    sw_aligned_ratings aligned = {.scores = sw_arena_alloc(arena, ratings->count, sizeof(double)),
                                  .reference =
                                      sw_arena_alloc(arena, ratings->count, sizeof(double))};

    for (size_t i = 0, k = 0; !arena->failed && i < ratings->count && k < reference->count;) {
        sw_extent word = ratings->extents[i];
        const size_t first = k;
        double score = 0, rated = 0;

        if (precedes(reference->extents[k], word)) {
            k++;
            continue;
        }
        while (absorb(ratings, &i, &word, &score) || absorb(reference, &k, &word, &rated))
            ;
        if (k > first) {
            aligned.scores[aligned.count] = score;
            aligned.reference[aligned.count++] = rated / (double)(k - first);
        }
    }
    return aligned;
}
