/* A sentence-transformers checkpoint as an embedder, and prompts for any embedder. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "text/model.h"
#include "text/tasks/embedding.h"

enum { SEQUENCES_A_TASK = 16 };

typedef struct {
    const sw_embedding_modules *modules;
    sw_pooling poolings[2]; /* by side */
    size_t widest;          /* of the steps' inputs and outputs */
} embedder;

void sw_unit_length(double *vector, size_t count)
{
    double square = 0;

    for (size_t j = 0; j < count; j++)
        square += vector[j] * vector[j];

    const double length = fmax(sqrt(square), 1e-12); /* torch's floor */

    for (size_t j = 0; j < count; j++)
        vector[j] /= length;
}

static void apply_dense(const sw_embedding_step *step, const double *x, double *y)
{
    for (size_t i = 0; i < step->n_out; i++) {
        const float *weights = step->weights + i * step->n_in;
        double sum = step->bias ? step->bias[i] : 0;

        for (size_t j = 0; j < step->n_in; j++)
            sum += weights[j] * x[j];
        y[i] = step->activation(sum);
    }
}

typedef struct {
    const embedder *own;
    size_t count;
    const float *pooled;
    double *embeddings;
} finishing;

static shapwise_status finish_some(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const finishing *job = context;
    const sw_embedding_modules *modules = job->own->modules;
    const size_t n_pooled = modules->pooling.n_modes * modules->width, widest = job->own->widest;
    const size_t end = sw_min_size((task + 1) * SEQUENCES_A_TASK, job->count);
    double *vector = sw_calloc(2 * widest, sizeof *vector);

    (void)lane;
    if (!vector)
        return sw_no_memory(error);
    for (size_t s = task * SEQUENCES_A_TASK; s < end; s++) {
        for (size_t j = 0; j < n_pooled; j++)
            vector[j] = job->pooled[s * n_pooled + j];
        for (size_t k = 0; k < modules->n_steps; k++) {
            const sw_embedding_step *step = &modules->steps[k];

            if (step->weights)
                apply_dense(step, memcpy(vector + widest, vector, step->n_in * sizeof *vector),
                            vector);
            else
                sw_unit_length(vector, step->n_in);
        }
        memcpy(job->embeddings + s * modules->n_kept, vector, modules->n_kept * sizeof *vector);
    }
    sw_free(vector);
    return SHAPWISE_OK;
}

/* The sequences of one call are all of one side. */
static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const embedder *own = self->state;
    const sw_pooling *pooling = &own->poolings[sequences->tokens[sequences->starts[0]].mark];
    const sw_work after = sw_work_slice(work, 1, 1);
    float *pooled =
        sw_calloc(sequences->count, pooling->n_modes * own->modules->width * sizeof *pooled);
    finishing job = {own, sequences->count, pooled, raw};
    shapwise_status status =
        pooled ? sw_encoder_embed(sw_native_encoder(self), sequences, pooling, work, pooled, error)
               : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        status = sw_pool_run_light(&after, sw_pieces(job.count, SEQUENCES_A_TASK), finish_some,
                                   &job, error);
    sw_free(pooled);
    return status;
}

static const sw_classifier_kind kind = {sw_inner_encode, sw_inner_decode, sw_inner_spell, score,
                                        sw_inner_cost};

/* sentence-transformers counts the tokens of the prompt alone, less a closing special one. */
static shapwise_status measure_prompt(const sw_classifier *native, const char *prompt,
                                      size_t *length, shapwise_error *error)
{
    sw_arena arena = {0};
    sw_tokens tokens;
    const shapwise_status status =
        native->kind->encode(native, prompt, NULL, &arena, &tokens, error);

    if (status == SHAPWISE_OK)
        *length = tokens.count -
                  sw_tokenizer_is_special(native->tokenizer, tokens.items[tokens.count - 1].id);
    sw_arena_free(&arena);
    return status;
}

/* A folder's id covers the modules' files too. */
static shapwise_status identify(shapwise_model *model, const char *modules, shapwise_error *error)
{
    const char *both = sw_arena_printf(&model->arena, "%s%s", model->id, modules);
    char *id = sw_arena_alloc(&model->arena, SW_DIGEST_SIZE, 1);

    model->id = id;
    return both && id ? sw_digest(both, strlen(both), id, error) : sw_no_memory(error);
}

shapwise_status sw_embedder_wrap(const sw_task_source *source, const sw_embedding_modules *modules,
                                 shapwise_error *error)
{
    shapwise_model *model = source->model;
    sw_classifier *native = model->state;
    const sw_encoder_facts *facts = sw_encoder_describe(native->encoder);
    embedder *own = sw_arena_alloc(&model->arena, 1, sizeof *own);
    shapwise_status status = SHAPWISE_OK;

    if (!own)
        return sw_no_memory(error);
    if (modules->width != facts->width)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s pools states of %zu numbers, but its transformer gives %zu; save the "
                       "model again",
                       model->name, modules->width, facts->width);
    if (modules->lowers)
        sw_tokenizer_lower_first(native->tokenizer);
    if (modules->max_tokens && !source->options->max_length)
        native->max_tokens = sw_min_size(modules->max_tokens, facts->max_tokens);
    if (native->in_f32)
        ((sw_classifier *)native->in_f32)->max_tokens = native->max_tokens;
    *own = (embedder){
        modules, {modules->pooling, modules->pooling}, modules->pooling.n_modes * modules->width};
    for (size_t k = 0; k < modules->n_steps; k++)
        own->widest = sw_max_size(own->widest, modules->steps[k].n_out);
    for (size_t side = 0; status == SHAPWISE_OK && side < 2; side++)
        if (!modules->pools_prompt && *modules->prompts[side])
            status = measure_prompt(native, modules->prompts[side],
                                    &own->poolings[side].first_position, error);
    sw_classifier_wrap(native, &(sw_wrapper){&kind, own, .n_outputs = modules->n_kept},
                       &model->arena);
    return status || source->files->commit ? status : identify(model, modules->digest, error);
}

static size_t after(size_t offset, size_t n_prompt)
{
    return offset - sw_min_size(offset, n_prompt);
}

shapwise_status sw_embedder_encode(const sw_classifier *self, const char *prompt, const char *text,
                                   uint8_t side, sw_arena *arena, sw_tokens *tokens,
                                   shapwise_error *error)
{
    const size_t n_prompt = sw_utf8_count(prompt, strlen(prompt));
    const char *whole = sw_arena_printf(arena, "%s%s", prompt, text);
    const shapwise_status status =
        whole ? self->kind->encode(self, whole, NULL, arena, tokens, error) : sw_no_memory(error);

    if (status != SHAPWISE_OK)
        return status;
    for (sw_token *token = tokens->items; token < tokens->items + tokens->count; token++) {
        token->inserted |= n_prompt && token->end <= n_prompt;
        token->side = token->mark = side;
        token->start = after(token->start, n_prompt);
        token->end = after(token->end, n_prompt);
    }

    const sw_tokens alone = *tokens;

    *tokens = (sw_tokens){alone.count, alone.items, .truncated_at = {-1, -1}};
    tokens->read_from[side] = after(alone.read_from[0], n_prompt);
    if (alone.truncated_at[0] >= 0)
        tokens->truncated_at[side] = (int64_t)after((size_t)alone.truncated_at[0], n_prompt);
    return SHAPWISE_OK;
}
