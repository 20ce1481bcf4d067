/* The similarity of two texts, each embedded alone. A pair's tokens are the first text's sequence
 * followed by the second's, and each has its side as its mark. */
#include <math.h>
#include <string.h>

#include "text/scorer.h"
#include "text/tasks/embedding.h"

/* Sums in so many lanes become vector code, and have the same order everywhere. */
enum { LANES = 8 };

static inline double sum_terms(double (*term)(double, double), const double *first,
                               const double *second, size_t width)
{
    double sums[LANES] = {0}, sum = 0;
    size_t j = 0;

    for (; j + LANES <= width; j += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += term(first[j + lane], second[j + lane]);
    for (; j < width; j++)
        sum += term(first[j], second[j]);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static double product(double a, double b)
{
    return a * b;
}

static double squared_gap(double a, double b)
{
    return (a - b) * (a - b);
}

static double gap(double a, double b)
{
    return fabs(a - b);
}

static double dot(const double *first, const double *second, size_t width)
{
    return sum_terms(product, first, second, width);
}

/* A distance is negated, so that a higher score is a greater similarity. */
static double euclidean(const double *first, const double *second, size_t width)
{
    return -sqrt(sum_terms(squared_gap, first, second, width));
}

static double manhattan(const double *first, const double *second, size_t width)
{
    return -sum_terms(gap, first, second, width);
}

static const struct {
    const char *name;
    sw_towers towers;
} measures[] = {{"cosine", {.normalizes = true, .compare = dot}},
                {"dot", {.compare = dot}},
                {"euclidean", {.compare = euclidean}},
                {"manhattan", {.compare = manhattan}}};

static shapwise_status encode(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    const char *const texts[2] = {text, pair};
    sw_tokens sides[2];

    if (!pair)
        return sw_fail(error, SHAPWISE_INVALID,
                       "a similarity is of two texts; give a second one, or --head to score the "
                       "embedding of one");
    for (uint8_t side = 0; side < 2; side++) {
        const shapwise_status status =
            sw_embedder_encode(self->inner, self->towers->prompts[side], texts[side], side, arena,
                               &sides[side], error);

        if (status != SHAPWISE_OK)
            return status;
    }

    const size_t count = sides[0].count + sides[1].count;
    sw_token *items = sw_arena_alloc(arena, count, sizeof *items);

    if (!items)
        return sw_no_memory(error);
    memcpy(items, sides[0].items, sides[0].count * sizeof *items);
    memcpy(items + sides[0].count, sides[1].items, sides[1].count * sizeof *items);
    *tokens = (sw_tokens){.count = count,
                          .items = items,
                          .truncated_at = {sides[0].truncated_at[0], sides[1].truncated_at[1]},
                          .read_from = {sides[0].read_from[0], sides[1].read_from[1]}};
    return SHAPWISE_OK;
}

/* A side's positions count from its first token. Where there are gaps, that is an inserted one. */
static void take_side(const sw_sequences *sequences, uint8_t side, sw_token_batch *batch)
{
    for (size_t s = 0; s < sequences->count; s++) {
        uint16_t first = 0;

        for (size_t i = sequences->starts[s]; i < sequences->starts[s + 1]; i++) {
            sw_encoder_token token = sequences->tokens[i];

            if (token.mark != side)
                continue;
            first = batch->length ? first : token.position;
            token.position -= first;
            sw_token_batch_put(batch, token);
        }
        sw_token_batch_close(batch);
    }
}

shapwise_status sw_towers_embed(const sw_classifier *self, const sw_sequences *sequences,
                                uint8_t side, const sw_work *work, double *vectors,
                                shapwise_error *error)
{
    const size_t width = self->inner->n_outputs;
    sw_scorer scorer = sw_scorer_make(self->inner); /* so that what recurs is embedded once */
    sw_token_batch batch = {0};

    take_side(sequences, side, &batch);

    const shapwise_status status = sw_scorer_score(&scorer, &batch, work, vectors, error);

    for (size_t s = 0; status == SHAPWISE_OK && self->towers->normalizes && s < batch.count; s++)
        sw_unit_length(vectors + s * width, width);
    sw_token_batch_free(&batch);
    sw_memo_forget(&scorer.memo);
    return status;
}

/* A row's own state. Its sequences lack the held side. */
typedef struct {
    uint8_t side;
    double *vector;
} held_side;

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const held_side *held = self->state;
    const size_t count = sequences->count, width = self->inner->n_outputs, n_sides = held ? 1 : 2;
    double *vectors = sw_calloc(n_sides * count, width * sizeof *vectors);
    shapwise_status status = vectors ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t k = 0; status == SHAPWISE_OK && k < n_sides; k++) {
        const sw_work part = sw_work_part(work, k, n_sides);

        status = sw_towers_embed(self, sequences, held ? !held->side : (uint8_t)k, &part,
                                 vectors + k * count * width, error);
    }
    for (size_t s = 0; status == SHAPWISE_OK && s < count; s++)
        raw[s] = self->towers->compare(vectors + s * width,
                                       held ? held->vector : vectors + (count + s) * width, width);
    sw_free(vectors);
    return status;
}

static const sw_classifier_kind kind = {encode, sw_inner_decode, sw_inner_spell, score,
                                        sw_inner_cost};

/* A held side is embedded once, in f32, and its tokens leave the game. */
static shapwise_status pose(sw_question *question, const char *span, const sw_work *work,
                            sw_arena *arena, shapwise_error *error)
{
    (void)span;
    if (question->held == SW_HOLD_NONE)
        return SHAPWISE_OK;

    sw_classifier *own = sw_arena_copy(arena, question->classifier, 1, sizeof *own);
    sw_classifier *full = sw_arena_copy(arena, question->classifier->in_f32, 1, sizeof *full);
    held_side *held = sw_arena_alloc(arena, 1, sizeof *held);
    double *vector = sw_arena_alloc(arena, question->classifier->inner->n_outputs, sizeof *vector);
    sw_tokens *tokens = &question->tokens;
    sw_token_batch batch = {0};
    size_t kept = 0;

    if (arena->failed)
        return sw_no_memory(error);
    *held = (held_side){question->held == SW_HOLD_SECOND, vector};
    own->state = held;
    own->in_f32 = full;
    if (full)
        full->state = held;
    question->classifier = own;
    sw_token_batch_add_text(&batch, tokens);
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->items[i].mark != held->side)
            tokens->items[kept++] = tokens->items[i];
    tokens->count = kept;

    const sw_sequences whole = sw_token_batch_view(&batch);
    const shapwise_status status =
        batch.tokens.failed
            ? sw_no_memory(error)
            : sw_towers_embed(sw_classifier_in_f32(own), &whole, held->side, work, vector, error);

    sw_token_batch_free(&batch);
    return status;
}

/* Until `adapt`, the classifier's state is the checkpoint's modules. */
static shapwise_status prepare(const sw_task_source *source, shapwise_error *error)
{
    sw_classifier *classifier = source->model->state;
    sw_embedding_modules *modules = sw_arena_alloc(&source->model->arena, 1, sizeof *modules);

    classifier->state = modules;
    return modules ? sw_embedding_modules_read(source, modules, error) : sw_no_memory(error);
}

static void wrap(shapwise_model *model, size_t measure, const char *const prompts[2])
{
    static const char *const keys[2] = {"prompt", "pair_prompt"};
    sw_classifier *classifier = model->state;
    sw_towers towers = measures[measure].towers;
    sw_builder settings = {0};

    sw_put_string(&settings, "measure", measures[measure].name);
    sw_put_count(&settings, "dimensions", classifier->n_outputs);
    for (size_t side = 0; side < 2; side++) {
        towers.prompts[side] = sw_arena_strdup(&model->arena, prompts[side] ? prompts[side] : "");
        if (prompts[side] && *prompts[side])
            sw_put_string(&settings, keys[side], prompts[side]);
    }
    sw_classifier_wrap(
        classifier,
        &(sw_wrapper){&kind, .settings = sw_build(&settings, &model->arena), .n_outputs = 1},
        &model->arena);
    classifier->towers = sw_arena_copy(&model->arena, &towers, 1, sizeof towers);
    if (classifier->in_f32)
        ((sw_classifier *)classifier->in_f32)->towers = classifier->towers;
    model->signature = (sw_signature){.n_outputs = 1, .outputs = &measures[measure].name};
}

static shapwise_status adapt(const sw_task_source *source, shapwise_error *error)
{
    const shapwise_options *options = source->options;
    const sw_classifier *classifier = source->model->state;
    const sw_embedding_modules *modules = source->files ? classifier->state : NULL;
    const char *name = modules ? modules->measure : source->measure;
    const char *const given[2] = {options->prompt, options->pair_prompt};
    size_t measure = 0;

    while (name && measure < SW_LENGTH(measures) && strcmp(name, measures[measure].name) != 0)
        measure++;
    if (measure == SW_LENGTH(measures))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s measures similarity by \"%.80s\"; use cosine, dot, euclidean or "
                       "manhattan",
                       source->model->name, name);
    if (classifier->link != SW_LINK_IDENTITY)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s gives embeddings, which take no --activation; leave it out",
                       source->model->name);

    const shapwise_status status = modules ? sw_embedder_wrap(source, modules, error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK)
        wrap(source->model, measure, modules ? modules->prompts : given);
    return status;
}

/* Two empty texts have a cosine of 1, which makes a useless base. */
const sw_task sw_task_similarity = {.name = "similarity",
                                    .head = SW_HEAD_EMBEDDING,
                                    .hold = SW_HOLD_FIRST,
                                    .prepare = prepare,
                                    .adapt = adapt,
                                    .pose = pose};
