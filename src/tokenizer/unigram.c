/* The unigram language model (Kudo, 2018): the likeliest cut of a word, by Viterbi's method. */
#include <math.h>
#include <string.h>

#include "tokenizer/parts.h"

/* How far below the rarest piece an unknown character scores, as in SentencePiece. */
static const double UNKNOWN_PENALTY = 10;

typedef struct {
    const sw_vocabulary *vocabulary;
    double *scores; /* log-probabilities, by id */
    double unknown_score;
    int32_t unknown;
} unigram;

/* The best path to a byte of the word ends in this piece. */
typedef struct {
    double score;
    size_t start, end; /* `end` is set later, at the pieces' starts */
    int32_t id;        /* -1 while no path is known */
} step;

static bool load(sw_tokenizer_loader *loader, const json_object *settings)
{
    const sw_vocabulary *vocabulary = &loader->tokenizer->vocabulary;
    const int64_t unknown = sw_json_get_integer(settings, "unk_id", -1);

    if (sw_json_get_bool(settings, "byte_fallback", false))
        return sw_unsupported(loader, "setting", "byte_fallback");
    if (unknown < 0 || (size_t)unknown >= sw_json_length(loader->vocab))
        return sw_damaged(loader, "it lacks the scores or the unknown token of a Unigram model");

    unigram *model = sw_arena_alloc(loader->arena, 1, sizeof *model);
    double *scores = sw_arena_alloc(loader->arena, vocabulary->size, sizeof *scores);
    double lowest = INFINITY;

    if (!model || !scores)
        return sw_out_of_memory(loader);
    for (size_t id = 0; id < vocabulary->size; id++) {
        const json_object *entry = json_object_array_get_idx(loader->vocab, id);

        scores[id] = json_object_get_double(json_object_array_get_idx(entry, 1));
        if (!isfinite(scores[id]))
            return sw_damaged(loader, "a piece's score is not a number");
        lowest = fmin(lowest, scores[id]);
    }
    *model = (unigram){vocabulary, scores, lowest - UNKNOWN_PENALTY, (int32_t)unknown};
    loader->tokenizer->state = model;
    return true;
}

static void consider(step *steps, size_t start, size_t end, int32_t id, double score)
{
    score += steps[start].score;
    if (steps[end].id < 0 || score > steps[end].score)
        steps[end] = (step){.score = score, .start = start, .id = id};
}

/* Extends the best path to `start` by each piece that stands there. Gives the next start. */
static size_t step_from(const unigram *model, sw_slice word, size_t start, step *steps)
{
    const size_t limit = sw_min_size(word.size, start + model->vocabulary->longest);
    size_t end = start, next = 0;

    do {
        sw_char_next(word.bytes, &end);

        const int32_t id = sw_map_get(&model->vocabulary->ids, word.bytes + start, end - start);

        if (id >= 0)
            consider(steps, start, end, id, model->scores[id]);
        else if (!next)
            consider(steps, start, end, model->unknown, model->unknown_score);
        next = next ? next : end;
    } while (end < limit);
    return next;
}

static void encode(const void *state, sw_slice word, sw_token_list *tokens)
{
    const unigram *model = state;
    step *steps = sw_calloc(word.size + 1, sizeof *steps);

    tokens->failed |= !steps;
    if (!steps)
        return;
    for (size_t at = 0; at <= word.size; at++)
        steps[at] = (step){.id = -1};
    for (size_t start = 0; start < word.size;)
        start = step_from(model, word, start, steps);
    for (size_t end = word.size, start; end > 0; end = start) {
        start = steps[end].start;
        while (steps[end].id == model->unknown && steps[start].id == model->unknown)
            start = steps[start].start; /* neighbouring unknown characters are one token */
        steps[start].end = end;
    }
    for (size_t start = 0; start < word.size; start = steps[start].end)
        sw_token_list_add(tokens, steps[steps[start].end].id, word, start, steps[start].end);
    sw_free(steps);
}

static void decode(const void *state, const char *piece, sw_buffer *text)
{
    (void)state;
    for (const char *mark; (mark = strstr(piece, SW_METASPACE));
         piece = mark + strlen(SW_METASPACE)) {
        sw_buffer_add(text, piece, (size_t)(mark - piece));
        sw_buffer_add_char(text, ' ');
    }
    sw_buffer_add_text(text, piece);
}

const sw_subword_model sw_unigram = {
    "Unigram", {"<unk>", "</s>", "<pad>", "<s>", "<mask>"}, load, encode, decode};
