/* A corpus: the donors of the random baseline, and the prior that stand-ins may be chosen by. */
#include "text/baselines/baseline.h"

enum { ROWS_A_REPORT = 1024, PRIOR_ROWS = 512 };

static int32_t *copy_ids(const sw_text *text, size_t first, size_t count, int32_t *ids)
{
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = text->tokens.items[first + i].id;
    return ids;
}

static void copy_words(const sw_text *text, sw_arena *arena, sw_donor *donor)
{
    const sw_players *words = &text->players;
    int32_t *ids = sw_arena_alloc(arena, text->tokens.count, sizeof *ids);
    uint32_t *starts = sw_arena_alloc(arena, words->count + 1, sizeof *starts);

    for (size_t i = 0; ids && starts && i < words->count; i++) {
        copy_ids(text, words->items[i].first_token, words->items[i].n_tokens, ids + starts[i]);
        starts[i + 1] = starts[i] + (uint32_t)words->items[i].n_tokens;
    }
    *donor = (sw_donor){.ids = ids, .word_starts = starts, .n_words = words->count};
}

static shapwise_status read_opening(const sw_classifier *classifier, const char *word,
                                    sw_arena *scratch, sw_arena *arena, sw_stand_in *opening,
                                    shapwise_error *error)
{
    const sw_row spaced = {.text = sw_arena_printf(scratch, " %s", word)};
    sw_text text;

    if (!spaced.text)
        return sw_no_memory(error);

    const shapwise_status status =
        sw_text_read(classifier, &spaced, SW_UNIT_WORD, scratch, &text, error);

    if (status == SHAPWISE_OK && text.players.count) {
        const sw_player *last = &text.players.items[text.players.count - 1];
        const size_t first = text.players.items[0].first_token;

        opening->count = last->first_token + last->n_tokens - first;
        opening->ids = copy_ids(&text, first, opening->count,
                                sw_arena_alloc(arena, opening->count, sizeof(int32_t)));
    }
    return status;
}

static shapwise_status add_donor(const sw_classifier *classifier, const char *words,
                                 sw_arena *arena, sw_donors *donors, shapwise_error *error)
{
    const sw_row row = {.text = words};
    sw_arena scratch = {0};
    sw_text text;
    shapwise_status status = sw_text_read(classifier, &row, SW_UNIT_WORD, &scratch, &text, error);

    if (status == SHAPWISE_OK && text.players.count) {
        sw_donor *donor = &donors->items[donors->count++];

        copy_words(&text, arena, donor);
        status = read_opening(classifier, text.players.items[0].name, &scratch, arena,
                              &donor->opening, error);
    }
    sw_arena_free(&scratch);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

static shapwise_status add_side(const sw_classifier *classifier, const shapwise_rows *rows,
                                size_t side, const sw_work *work, sw_arena *arena,
                                sw_donors *donors, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < rows->count; i++) {
        const char *words = side ? rows->items[i].text_pair : rows->items[i].text;

        if (words && !donors->items &&
            !(donors->items = sw_arena_alloc(arena, rows->count, sizeof(sw_donor))))
            return sw_no_memory(error);
        if (words)
            status = add_donor(classifier, words, arena, donors, error);
        if (status == SHAPWISE_INVALID)
            sw_error_prefix(error, "text %zu of the corpus", i + 1);
        if (status == SHAPWISE_OK && i % ROWS_A_REPORT == 0)
            status = sw_work_report(work, (double)i / (double)rows->count, error);
    }
    return status;
}

static shapwise_status identify(const shapwise_rows *rows, sw_arena *arena, sw_corpus *corpus,
                                shapwise_error *error)
{
    char digest[SW_DIGEST_SIZE] = "";
    sw_buffer lines = {0};
    sw_builder object = {0};

    for (const sw_row *row = rows->items; row < rows->items + rows->count; row++)
        sw_buffer_printf(&lines, "%s%s%s\n", row->text, row->text_pair ? "\t" : "",
                         row->text_pair ? row->text_pair : "");

    const shapwise_status status =
        lines.failed ? sw_no_memory(error)
                     : sw_digest(sw_buffer_text(&lines), lines.size, digest, error);

    sw_buffer_free(&lines);
    sw_put_count(&object, "rows", rows->count);
    sw_put_string(&object, "hash", digest);
    corpus->identity = sw_build(&object, arena);
    return corpus->identity ? status : sw_no_memory(error);
}

shapwise_status sw_corpus_read(const sw_classifier *classifier, const shapwise_rows *rows,
                               const sw_work *work, sw_arena *arena, const sw_corpus **corpus,
                               shapwise_error *error)
{
    sw_corpus *made = sw_arena_alloc(arena, 1, sizeof *made);
    shapwise_status status = made ? identify(rows, arena, made, error) : sw_no_memory(error);

    if (classifier->towers) /* it reads only pairs */
        classifier = classifier->inner;
    for (size_t side = 0; status == SHAPWISE_OK && side < 2; side++) {
        const sw_work part = sw_work_part(work, side, 2);

        status = add_side(classifier, rows, side, &part, arena, &made->sides[side], error);
    }
    if (status != SHAPWISE_OK)
        return status;
    if (made->sides[0].count == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the corpus has no words; give texts like those being explained");
    if (made->sides[1].count == 0)
        made->sides[1] = made->sides[0];
    *corpus = made;
    return SHAPWISE_OK;
}

shapwise_status sw_corpus_prior(const sw_classifier *classifier, const shapwise_rows *corpus,
                                const sw_work *work, double *prior, shapwise_error *error)
{
    const size_t count = sw_min_size(corpus->count, PRIOR_ROWS), k = classifier->n_outputs;
    sw_arena arena = {0};
    sw_row *rows = sw_arena_alloc(&arena, count, sizeof *rows);
    double *raw = sw_arena_alloc(&arena, count, k * sizeof *raw);
    sw_outcome *outcomes = sw_arena_alloc(&arena, count, sizeof *outcomes);

    for (size_t i = 0; rows && i < count; i++)
        rows[i] = corpus->items[i * corpus->count / count];

    shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : sw_text_predict(classifier, rows, count, work, raw, outcomes, &arena, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        if (outcomes[i].failure)
            status = sw_fail(error, SHAPWISE_INVALID, "text %zu of the corpus: %s",
                             i * corpus->count / count + 1, outcomes[i].failure);
        for (size_t j = 0; j < k; j++)
            prior[j] += sw_scale_score(classifier->link, SW_SCALE_PROBABILITY, raw + i * k, k, j) /
                        (double)count;
    }
    sw_arena_free(&arena);
    return status;
}
