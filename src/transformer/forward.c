#include "transformer/forward.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "transformer/layer.h"
#include "transformer/token_cache.h"
#include "transformer/twin.h"

/* A larger batch pads less, and reads the weights less often. Many threads share a total, which
 * bounds their memory. */
enum {
    MOST_BATCH_ROWS = 2 * SW_ONEDNN_MOST_ROWS,
    FEWEST_BATCH_ROWS = 3 * SW_ONEDNN_ROW_STEP,
    TOTAL_ROWS = 24 * SW_ONEDNN_MOST_ROWS
};

/* One thread's memory, which grows to its largest batch. */
typedef struct {
    float *floats;
    size_t n_floats;
    const float **cached; /* for each row: its first projections, or NULL */
    size_t cached_capacity;
} scratch;

typedef struct {
    const sw_encoder *encoder;
    const sw_sequences *sequences;
    const sw_head_pass *head;
    sw_token_cache cache;
    size_t *cuts; /* batch i is sequences cuts[i] up to cuts[i + 1] */
    scratch *lanes;
} call;

static shapwise_status check_token(const sw_encoder_facts *facts, sw_encoder_token token,
                                   shapwise_error *error)
{
    if (token.id >= facts->vocabulary_size)
        return sw_fail(error, SHAPWISE_INVALID,
                       "token id %u is beyond the model's vocabulary of %zu; use the tokenizer "
                       "that was saved with the model",
                       (unsigned)token.id, facts->vocabulary_size);
    if (token.position >= facts->max_tokens)
        return sw_fail(error, SHAPWISE_INVALID,
                       "position %u is beyond the model's %zu tokens; shorten the text",
                       (unsigned)token.position, facts->max_tokens);
    if (facts->n_types && token.type >= facts->n_types)
        return sw_fail(error, SHAPWISE_INVALID,
                       "token type %u is beyond the model's %zu; give it single texts, not pairs",
                       (unsigned)token.type, facts->n_types);
    return SHAPWISE_OK;
}

static shapwise_status check_sequences(const sw_encoder_facts *facts, const sw_sequences *sequences,
                                       shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t s = 0; s < sequences->count && status == SHAPWISE_OK; s++) {
        const size_t start = sequences->starts[s], end = sequences->starts[s + 1];

        if (end <= start || end - start > facts->max_tokens)
            return sw_fail(error, SHAPWISE_INVALID,
                           "a sequence has %zu tokens; give the model 1 to %zu", end - start,
                           facts->max_tokens);
        for (size_t i = start; i < end && status == SHAPWISE_OK; i++)
            status = check_token(facts, sequences->tokens[i], error);
    }
    return status;
}

shapwise_status sw_check_scores(const float *scores, size_t count, shapwise_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(scores[i]))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the model gives a score that is not finite; its weights are damaged, "
                           "so download or save it again");
    return SHAPWISE_OK;
}

/* Every batch reads all the weights, so it is worth cutting no finer than this. A twin may read
 * them from the checkpoint, which costs more than a thread's idling. */
static size_t fewest_rows(const sw_encoder *encoder, size_t n_rows, size_t n_lanes)
{
    const size_t worthwhile = encoder->layers[0].expand.packed ? FEWEST_BATCH_ROWS : SIZE_MAX;

    return sw_min_size(sw_pieces(n_rows, n_lanes), worthwhile);
}

/* oneDNN pads a batch to one of its sizes. */
static size_t unpadded_rows(size_t n_rows)
{
    const size_t unit = n_rows < SW_ONEDNN_MOST_ROWS ? FEWEST_BATCH_ROWS : SW_ONEDNN_MOST_ROWS;

    return sw_max_size(n_rows / unit, 1) * unit;
}

/* Batches shrink towards the end, so that the threads finish together. The cuts cannot change a
 * result, since no kernel lets one sequence's rows affect another's. Returns their number. */
static size_t cut_batches(const sw_encoder *encoder, const sw_sequences *sequences, size_t n_lanes,
                          size_t *cuts)
{
    const size_t *starts = sequences->starts, count = sequences->count;
    const size_t most = sw_min_size(TOTAL_ROWS / n_lanes, MOST_BATCH_ROWS);
    const size_t fewest = fewest_rows(encoder, starts[count] - starts[0], n_lanes);
    size_t n_batches = 0;

    for (size_t first = 0, end; first < count; first = end) {
        const size_t share = (starts[count] - starts[first]) / (2 * n_lanes - 1);
        const size_t wanted = sw_min_size(sw_max_size(share, fewest), most);
        const size_t allowed = encoder->facts.uses_onednn ? unpadded_rows(wanted) : most;
        const size_t last = sw_min_size(first + SW_BATCH_SEQUENCES, count);

        end = first + 1;
        while (end < last && starts[end] - starts[first] < wanted &&
               starts[end + 1] - starts[first] <= allowed)
            end++;
        cuts[++n_batches] = end;
    }
    return n_batches;
}

/* Points the batch's arrays into the thread's memory. */
static bool make_room(const sw_head_pass *head, scratch *memory, sw_batch *batch)
{
    const sw_encoder *encoder = batch->encoder;
    const size_t width = encoder->facts.width, n_rows = sw_onednn_room(batch->n_rows);
    size_t longest = 0;

    for (size_t s = 0; s < batch->count; s++)
        longest = sw_max_size(longest, batch->starts[s + 1] - batch->starts[s]);

    const size_t narrow = sw_whole_lines(n_rows * width);
    const size_t wide =
        sw_whole_lines(sw_max_size(n_rows * sw_max_size(3 * width, encoder->inner_width),
                                   head->wide_size(encoder, n_rows, batch->count)));
    const size_t total = 2 * narrow + wide + sw_attention_scratch(longest, width);
    const float **cached =
        sw_grow(memory->cached, &memory->cached_capacity, n_rows, sizeof *cached);

    if (!cached)
        return false;
    memory->cached = cached;
    if (total > memory->n_floats) {
        sw_free(memory->floats);
        memory->n_floats = total + total / 4; /* later batches are of about this size */
        memory->floats = sw_aligned_alloc(memory->n_floats, sizeof *memory->floats);
    }
    if (!memory->floats)
        return false;
    batch->states = memory->floats;
    batch->narrow = batch->states + narrow;
    batch->wide = batch->narrow + narrow;
    batch->attention = batch->wide + wide;
    return true;
}

static shapwise_status embed(const call *job, const sw_batch *batch, const float **cached,
                             shapwise_error *error)
{
    const sw_encoder *encoder = job->encoder;
    const size_t width = encoder->facts.width;
    size_t row = 0;
    shapwise_status status = SHAPWISE_OK;

    for (size_t s = 0; s < batch->count; s++) {
        size_t n_pads = 0;

        for (size_t i = batch->starts[s]; i < batch->starts[s + 1] && status == SHAPWISE_OK;
             i++, row++) {
            const sw_encoder_token token =
                sw_resolve_token(encoder, job->sequences->tokens[i], &n_pads);
            float *state = batch->states + row * width;

            cached[row] = sw_token_cache_find(&job->cache, token);
            if (cached[row])
                memcpy(state, cached[row] + SW_CACHED_INPUTS * job->cache.projections.gap,
                       width * sizeof *state);
            else
                status = sw_embed(encoder, token, state, error);
        }
    }
    return status;
}

/* Projects the rows that the cache lacks, side by side, and then spreads them out from the end. */
static shapwise_status project_first_layer(const call *job, const sw_batch *batch,
                                           const float **cached, sw_projections projections,
                                           shapwise_error *error)
{
    const size_t width = job->encoder->facts.width, size = width * sizeof(float);
    size_t n_missing = 0;

    for (size_t row = 0; row < batch->n_rows; row++)
        if (!cached[row])
            memcpy(batch->narrow + n_missing++ * width, batch->states + row * width, size);

    const shapwise_status status =
        sw_layer_project(&job->encoder->layers[0], batch->narrow, n_missing, projections, error);

    for (size_t row = batch->n_rows; row-- > 0 && status == SHAPWISE_OK;) {
        const float *from = cached[row] ? cached[row] : projections.queries + --n_missing * width;
        const size_t gap = cached[row] ? job->cache.projections.gap : projections.gap;

        for (size_t part = 0; part < 3; part++)
            memmove(projections.queries + part * projections.gap + row * width, from + part * gap,
                    size);
    }
    return status;
}

static shapwise_status run_layer(const call *job, const sw_batch *batch, size_t number,
                                 const float **cached, shapwise_error *error)
{
    const sw_encoder *encoder = job->encoder;
    const sw_layer *layer = &encoder->layers[number];
    const size_t width = encoder->facts.width;
    sw_projections projections = {batch->wide, sw_onednn_room(batch->n_rows) * width};
    const shapwise_status status =
        number == 0 ? project_first_layer(job, batch, cached, projections, error)
                    : sw_layer_project(layer, batch->states, batch->n_rows, projections, error);

    for (size_t s = 0; s < batch->count && status == SHAPWISE_OK; s++) {
        const size_t n_tokens = batch->starts[s + 1] - batch->starts[s];

        sw_layer_attend(encoder, projections, n_tokens, batch->attention);
        projections.queries += n_tokens * width;
    }
    if (status != SHAPWISE_OK || number + 1 == encoder->facts.n_layers)
        return status;
    return sw_layer_finish(encoder, layer, batch->wide, batch->n_rows, batch->states, error);
}

static shapwise_status run_batch(void *context, size_t task, size_t lane, shapwise_error *error)
{
    static const sw_work unreported = {.threads = 1};
    const call *job = context;
    scratch *memory = &job->lanes[lane];
    sw_batch batch = {.encoder = job->encoder,
                      .first = job->cuts[task],
                      .count = job->cuts[task + 1] - job->cuts[task],
                      .starts = job->sequences->starts + job->cuts[task]};
    shapwise_status status = SHAPWISE_OK;

    batch.n_rows = batch.starts[batch.count] - batch.starts[0];
    if (!make_room(job->head, memory, &batch))
        return sw_no_memory(error);
    status = embed(job, &batch, memory->cached, error);
    for (size_t i = 0; i < sw_whole_layers(job->encoder) && status == SHAPWISE_OK; i++) {
        status = sw_work_report(&unreported, 0, error); /* notices a cancellation */
        if (status == SHAPWISE_OK)
            status = run_layer(job, &batch, i, memory->cached, error);
    }
    return status == SHAPWISE_OK ? job->head->finish(&batch, job->head->context, error) : status;
}

shapwise_status sw_forward(const sw_encoder *encoder, const sw_sequences *sequences,
                           const sw_head_pass *head, const sw_work *work, shapwise_error *error)
{
    shapwise_status status = check_sequences(&encoder->facts, sequences, error);

    if (status != SHAPWISE_OK || sequences->count == 0)
        return status;
    if ((status = sw_twin_begin_call(&encoder, error)) != SHAPWISE_OK)
        return status;

    const size_t n_lanes = sw_pool_lanes(work, sequences->count);
    const sw_work preparation = sw_work_slice(work, 0, 0);
    call job = {.encoder = encoder,
                .sequences = sequences,
                .head = head,
                .cuts = sw_calloc(sequences->count + 1, sizeof *job.cuts),
                .lanes = sw_calloc(n_lanes, sizeof *job.lanes)};

    status = job.cuts && job.lanes
                 ? sw_token_cache_fill(encoder, sequences, &preparation, &job.cache, error)
                 : sw_no_memory(error);
    if (status == SHAPWISE_OK)
        status = sw_pool_run(work, cut_batches(encoder, sequences, n_lanes, job.cuts), run_batch,
                             &job, error);
    for (size_t i = 0; job.lanes && i < n_lanes; i++) {
        sw_free(job.lanes[i].floats);
        sw_free(job.lanes[i].cached);
    }
    sw_token_cache_free(&job.cache);
    sw_free(job.lanes);
    sw_free(job.cuts);

    /* Last, so that it covers every read, and explains any failure that a change has caused. */
    const shapwise_status unchanged = sw_checkpoint_check_unchanged(&encoder->checkpoint, error);

    return unchanged == SHAPWISE_OK ? status : unchanged;
}

double sw_encoder_cost(const sw_encoder *encoder, size_t n_tokens)
{
    const double n = (double)n_tokens, width = (double)encoder->facts.width;
    const double square = width * width, n_whole = (double)sw_whole_layers(encoder);
    const double row = 4 * square + 2 * width * (double)encoder->inner_width;
    const double head = square + width * (double)encoder->decoder.form.n_out;
    const double cached = n_whole > 0 ? 3 * square * n : 0;
    const double body = n_whole * n * (row + 2 * n * width) - cached;

    if (encoder->head == SW_HEAD_LANGUAGE_MODEL)
        return 2 * (body + n / 2 * (head - (row - 3 * square)));
    return 2 * (body + row + 2 * n * width * (double)encoder->n_heads + head);
}
