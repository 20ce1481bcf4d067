/* The runner, which owns what makes any architecture fast. It cuts a call's sequences into batches
 * without padding, and takes each through the network on one thread. The first layer starts from
 * the token cache, and the last is finished only for the rows that the head reads. */
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "transformer/heads/head.h"

/* A larger batch reads the weights less often. Many threads share a total, which bounds their
 * memory. */
enum { MOST_BATCH_ROWS = 480, FEWEST_BATCH_ROWS = 72, TOTAL_ROWS = 5760, MOST_SEQUENCES = 96 };

/* Beyond this, attention is too large a part to leave to one thread. */
enum { MOST_SHARED_ROWS = 256 };

enum { MAX_SEEN = 1 << 15, MAX_CACHED = 2048, SEEN_ONCE = MAX_CACHED, TASK_ROWS = 24 };

/* The first layer's input, queries, keys and values depend on one token alone. So they are computed
 * once for the tokens that recur in a call, up to a fixed number. */
typedef struct {
    size_t n_cached;
    sw_map rows; /* of the cached tokens; SEEN_ONCE for the others that were seen */
    sw_encoder_token tokens[MAX_CACHED];
    sw_projections projections; /* the inputs follow, as a fourth matrix */
} token_cache;

/* One thread's memory, which grows to its largest batch. */
typedef struct {
    float *floats;
    size_t n_floats;
} scratch;

typedef struct {
    const sw_encoder *encoder;
    const sw_sequences *sequences;
    const sw_readout *readout;
    sw_encoder_token *tokens; /* from the first sequence's on, as the architecture numbers them */
    int32_t *positions;       /* theirs, as the caller does */
    token_cache cache;
    size_t *cuts;   /* batch i is sequences cuts[i] up to cuts[i + 1] */
    sw_work shared; /* the threads of a call that is one batch */
    scratch *lanes;
    sw_arena arena;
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

static bool places_are_in_order(const sw_sequences *sequences, const sw_readout *readout)
{
    for (size_t i = 1; i < readout->n_places; i++)
        if (readout->places[i] <= readout->places[i - 1])
            return false;
    return sequences->count > 0 && readout->places[0] >= sequences->starts[0] &&
           readout->places[readout->n_places - 1] < sequences->starts[sequences->count];
}

static sw_batch empty_batch(const sw_encoder *encoder, shapwise_error *error)
{
    return (sw_batch){encoder->network, encoder->facts.precision == SW_PRECISION_F32,
                      .work = {.threads = 1}, .error = error};
}

/* The token's query; NULL unless it is cached. */
static const float *find_cached(const token_cache *cache, sw_encoder_token token, size_t width)
{
    const int32_t row = cache->n_cached ? sw_map_get(&cache->rows, &token, sizeof token) : -1;

    return row < 0 || row == SEEN_ONCE ? NULL : cache->projections.queries + (size_t)row * width;
}

static shapwise_status project_cached(void *context, size_t task, size_t lane,
                                      shapwise_error *error)
{
    const call *job = context;
    const token_cache *cache = &job->cache;
    const sw_network *network = job->encoder->network;
    const sw_transformer_block *block = network->architecture->block;
    const size_t width = network->facts.width, first = task * TASK_ROWS;
    const size_t n_rows = sw_min_size(cache->n_cached - first, TASK_ROWS);
    const sw_projections part = {cache->projections.queries + first * width,
                                 cache->projections.gap};
    float *states = part.queries + 3 * part.gap;
    sw_batch batch = empty_batch(job->encoder, error);

    (void)lane;
    for (size_t row = 0; row < n_rows; row++)
        block->embed(&batch, cache->tokens[first + row], states + row * width);
    block->project(&batch, &network->layers[0], states, n_rows, part);
    return batch.status;
}

static shapwise_status fill_cache(call *job, size_t n_tokens, const sw_work *work,
                                  shapwise_error *error)
{
    token_cache *cache = &job->cache;

    if (!sw_map_create(&cache->rows, sw_min_size(n_tokens, MAX_SEEN), &job->arena))
        return sw_no_memory(error);
    for (size_t i = 0, n_seen = 0; i < n_tokens && cache->n_cached < MAX_CACHED; i++) {
        const sw_encoder_token *token = &job->tokens[i];
        const int32_t row = sw_map_get(&cache->rows, token, sizeof *token);

        if (row < 0 && n_seen++ < MAX_SEEN) {
            sw_map_set(&cache->rows, token, sizeof *token, SEEN_ONCE);
        } else if (row == SEEN_ONCE) {
            sw_map_set(&cache->rows, token, sizeof *token, (int32_t)cache->n_cached);
            cache->tokens[cache->n_cached++] = *token;
        }
    }
    cache->projections.gap = cache->n_cached * job->encoder->facts.width;
    cache->projections.queries = sw_aligned_alloc(4 * cache->projections.gap, sizeof(float));
    if (!cache->projections.queries)
        return sw_no_memory(error);
    return sw_pool_run(work, sw_pieces(cache->n_cached, TASK_ROWS), project_cached, job, error);
}

/* Projects the rows that the cache lacks, side by side, and then spreads them out from the end. */
static void start_first_layer(const token_cache *cache, sw_batch *batch, sw_projections projections)
{
    const sw_network *network = batch->network;
    const sw_transformer_block *block = network->architecture->block;
    const size_t width = network->facts.width, size = width * sizeof(float);
    size_t n_missing = 0;

    for (size_t row = 0; row < batch->n_rows; row++)
        if (!find_cached(cache, batch->tokens[row], width))
            block->embed(batch, batch->tokens[row], batch->narrow + n_missing++ * width);
    block->project(batch, &network->layers[0], batch->narrow, n_missing, projections);
    for (size_t row = batch->n_rows; row-- > 0 && batch->status == SHAPWISE_OK;) {
        const float *cached = find_cached(cache, batch->tokens[row], width);
        const float *from = cached ? cached : projections.queries + --n_missing * width;
        const size_t gap = cached ? cache->projections.gap : projections.gap;

        for (size_t part = 0; part < 3; part++)
            memmove(projections.queries + part * projections.gap + row * width, from + part * gap,
                    size);
        memcpy(batch->states + row * width,
               cached ? cached + 3 * gap : batch->narrow + n_missing * width, size);
    }
}

/* As the f32 fallback may. That costs as much as some fifty rows. */
static bool reads_checkpoint(const sw_encoder *encoder)
{
    return encoder->facts.precision == SW_PRECISION_F32 &&
           !encoder->network->layers[0].expand.panels;
}

/* Every batch reads all the weights, so it is worth cutting no finer than this. */
static size_t fewest_rows(const sw_encoder *encoder, size_t n_rows, size_t n_lanes)
{
    return sw_min_size(sw_pieces(n_rows, n_lanes),
                       reads_checkpoint(encoder) ? SIZE_MAX : FEWEST_BATCH_ROWS);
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
        const size_t last = sw_min_size(first + MOST_SEQUENCES, count);

        end = first + 1;
        while (end < last && starts[end] - starts[first] < wanted &&
               starts[end + 1] - starts[first] <= most)
            end++;
        cuts[++n_batches] = end;
    }
    return n_batches;
}

/* Points the batch's arrays into the thread's memory. */
static bool make_room(const sw_readout *readout, scratch *memory, sw_batch *batch)
{
    const sw_network *network = batch->network;
    const size_t width = network->facts.width;
    const size_t row = sw_max_size(3 * width, network->inner_width) + network->room;
    const bool folds = network->n_whole_layers < network->facts.n_layers;
    const size_t folded = folds ? batch->count * (1 + network->n_heads) * width : 0;
    const size_t narrow = sw_whole_lines(batch->n_rows * width);
    const size_t wide =
        sw_whole_lines(sw_max_size(batch->n_rows * row, sw_max_size(folded, readout->scratch)));
    size_t longest = 0;

    for (size_t s = 0; s < batch->count; s++)
        longest = sw_max_size(longest, batch->starts[s + 1] - batch->starts[s]);

    const size_t total =
        2 * narrow + wide + sw_attention_scratch(longest, folds ? width : network->head_width);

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

/* The last layer's attention for the first tokens alone, whose states are in `narrow`. It never
 * forms keys or values. With q the first token's query in one head, and x a token's state, the
 * score q . (K x + b) is (K' q) . x plus a constant, which softmax ignores. And since the attention
 * weights w sum to 1, sum w (V x + c) is V (sum w x) + c. So K and V are applied once for each
 * sequence, not once for each token. */
static void attend_folded(sw_batch *batch, const sw_layer *layer)
{
    const sw_network *network = batch->network;
    const size_t width = network->facts.width, part = network->head_width;
    const size_t count = batch->count, stride = network->n_heads * width;
    float *queries = batch->wide, *folded = queries + count * width; /* [count][n_heads][width] */

    sw_apply_linear(batch, &layer->query, SW_ACTIVATION_NONE, batch->narrow, count, queries);
    for (size_t head = 0; head < network->n_heads; head++)
        sw_run_linear(batch, &layer->head_keys[head],
                      (sw_linear_pass){count, queries + head * part, width,
                                       .y = {folded + head * width, stride}});
    for (size_t s = 0; s < count && batch->status == SHAPWISE_OK; s++) {
        const sw_strided states = {batch->states + (batch->starts[s] - batch->starts[0]) * width,
                                   width};
        const sw_attention attention = {.n_queries = network->n_heads,
                                        .n_keys = batch->starts[s + 1] - batch->starts[s],
                                        .width = width,
                                        .queries = {folded + s * stride, width},
                                        .keys = states,
                                        .values = states,
                                        .scale = 1 / sqrtf((float)part)};

        network->kernels->attend(&attention, batch->attention);
    }
    for (size_t head = 0; head < network->n_heads; head++)
        sw_run_linear(batch, &layer->head_values[head],
                      (sw_linear_pass){count, folded + head * width, stride,
                                       .y = {queries + head * part, width}});
}

/* Leaves the last layer's input in `states`, and its attention's results in `wide` if it is whole.
 */
static void run_whole_layers(const call *job, sw_batch *batch)
{
    const sw_network *network = batch->network;
    const sw_transformer_block *block = network->architecture->block;
    const size_t width = network->facts.width;
    const sw_projections projections = {batch->wide, batch->n_rows * width};

    for (size_t row = 0; row < batch->n_rows && network->n_whole_layers == 0; row++)
        block->embed(batch, batch->tokens[row], batch->states + row * width);
    for (size_t i = 0; i < network->n_whole_layers && batch->status == SHAPWISE_OK; i++) {
        batch->status = sw_work_report(&batch->work, 0, batch->error); /* notices a cancellation */
        if (i == 0)
            start_first_layer(&job->cache, batch, projections);
        else
            block->project(batch, &network->layers[i], batch->states, batch->n_rows, projections);
        block->attend(batch, i, projections);
        if (i + 1 < network->facts.n_layers)
            block->finish(batch, &network->layers[i], batch->states, batch->narrow, batch->n_rows);
    }
}

static size_t places_before(const sw_readout *readout, size_t token)
{
    size_t low = 0, high = readout->n_places;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (readout->places[middle] < token)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void finish_network(sw_batch *batch, float *states, float *spare, size_t n_rows)
{
    const sw_network *network = batch->network;

    network->architecture->block->finish(batch, &network->layers[network->facts.n_layers - 1],
                                         states, spare, n_rows);
    if (network->final_norm.width)
        sw_normalize(batch, &network->final_norm, states, n_rows);
}

/* Leaves the places' final states in `narrow`. */
static void finish_places(sw_batch *batch, const size_t *places, size_t count)
{
    const sw_network *network = batch->network;
    const sw_layer *layer = &network->layers[network->facts.n_layers - 1];
    const size_t width = network->facts.width, size = width * sizeof(float);

    for (size_t i = 0; i < count; i++) {
        const size_t row = places[i] - batch->starts[0];

        memcpy(batch->narrow + i * width, batch->states + row * width, size);
        if (!layer->head_keys)
            memmove(batch->wide + i * width, batch->wide + row * width, size);
    }
    if (layer->head_keys)
        attend_folded(batch, layer);
    finish_network(batch, batch->narrow, batch->states, count);
}

/* Leaves the mean of each sequence's final states in `narrow`. */
static void finish_means(sw_batch *batch)
{
    const size_t width = batch->network->facts.width;
    const float *state = batch->states;

    finish_network(batch, batch->states, batch->narrow, batch->n_rows);
    for (size_t s = 0; s < batch->count; s++) {
        const size_t n_tokens = batch->starts[s + 1] - batch->starts[s];
        float *mean = memset(batch->narrow + s * width, 0, width * sizeof *mean);

        for (size_t row = 0; row < n_tokens; row++, state += width)
            for (size_t i = 0; i < width; i++)
                mean[i] += state[i];
        for (size_t i = 0; i < width; i++)
            mean[i] /= (float)n_tokens;
    }
}

static void run_last_layer(const sw_readout *readout, sw_batch *batch)
{
    const size_t first = places_before(readout, batch->starts[0]);
    const size_t count = places_before(readout, batch->starts[batch->count]) - first;

    if (batch->network->averages)
        finish_means(batch);
    else
        finish_places(batch, readout->places + first, count);
    if (batch->status == SHAPWISE_OK)
        readout->score(batch, first, count, readout->context);
}

static shapwise_status run_batch(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const call *job = context;
    sw_batch batch = empty_batch(job->encoder, error);

    batch.work = job->shared;
    batch.count = job->cuts[task + 1] - job->cuts[task];
    batch.starts = job->sequences->starts + job->cuts[task];
    batch.n_rows = batch.starts[batch.count] - batch.starts[0];
    batch.tokens = job->tokens + (batch.starts[0] - job->sequences->starts[0]);
    batch.positions = job->positions + (batch.tokens - job->tokens);
    if (!make_room(job->readout, &job->lanes[lane], &batch))
        return sw_no_memory(error);
    run_whole_layers(job, &batch);
    if (batch.status == SHAPWISE_OK)
        run_last_layer(job->readout, &batch);
    return batch.status;
}

/* What the embeddings ignore is cleared, so that the cache finds a word wherever it stands. */
static void number_tokens(call *job, size_t n_tokens)
{
    const sw_network *network = job->encoder->network;
    const size_t *starts = job->sequences->starts;

    for (size_t i = 0; i < n_tokens; i++) {
        job->positions[i] = job->tokens[i].position;
        if (!network->positions)
            job->tokens[i].position = 0;
        if (!network->types)
            job->tokens[i].type = 0;
    }
    for (size_t s = 0; s < job->sequences->count && network->architecture->number_positions; s++)
        network->architecture->number_positions(network, job->tokens + (starts[s] - starts[0]),
                                                starts[s + 1] - starts[s]);
}

/* Each thread takes a share of the weights, rather than all of them for a share of the rows. */
static shapwise_status run_as_one_batch(call *job, const sw_work *work, shapwise_error *error)
{
    job->cuts[1] = job->sequences->count;
    job->shared = sw_work_slice(work, 0, 0);

    const shapwise_status status = run_batch(job, 0, 0, error);

    return status ? status : sw_work_report(work, 1, error);
}

static shapwise_status run_call(call *job, size_t n_lanes, const sw_work *work,
                                shapwise_error *error)
{
    const sw_encoder *encoder = job->encoder;
    sw_network *network = encoder->network;
    const size_t *starts = job->sequences->starts, count = job->sequences->count;
    const size_t n_tokens = starts[count] - starts[0];
    const sw_work preparation = sw_work_slice(work, 0, 0);
    shapwise_status status = sw_linear_layers_begin_call(
        &network->linear_layers, encoder == &network->in_f32, &preparation, error);

    job->tokens = sw_arena_copy(&job->arena, job->sequences->tokens + starts[0], n_tokens,
                                sizeof *job->tokens);
    job->positions = sw_arena_alloc(&job->arena, n_tokens, sizeof *job->positions);
    job->cuts = sw_arena_alloc(&job->arena, count + 1, sizeof *job->cuts);
    job->lanes = sw_arena_alloc(&job->arena, n_lanes, sizeof *job->lanes);
    if (job->arena.failed)
        return sw_no_memory(error);
    number_tokens(job, n_tokens);
    if (status == SHAPWISE_OK && reads_checkpoint(encoder) && n_tokens <= MOST_SHARED_ROWS &&
        count <= MOST_SEQUENCES && sw_pool_lanes(work, 2) > 1)
        return run_as_one_batch(job, work, error);
    if (status == SHAPWISE_OK && count > 1 && network->n_whole_layers > 0)
        status = fill_cache(job, n_tokens, &preparation, error);
    return status ? status
                  : sw_pool_run(work, cut_batches(encoder, job->sequences, n_lanes, job->cuts),
                                run_batch, job, error);
}

shapwise_status sw_encoder_run(const sw_encoder *encoder, const sw_sequences *sequences,
                               const sw_readout *readout, const sw_work *work,
                               shapwise_error *error)
{
    const size_t count = sequences->count, n_lanes = sw_pool_lanes(work, count);

    if (readout->head != encoder->network->head)
        return sw_fail(error, SHAPWISE_USAGE, "this model was not loaded as a %s",
                       readout->head->name);
    if (readout->n_places == 0)
        return SHAPWISE_OK;
    if (check_sequences(&encoder->facts, sequences, error) != SHAPWISE_OK)
        return SHAPWISE_INVALID;
    if (!places_are_in_order(sequences, readout))
        return sw_fail(error, SHAPWISE_USAGE, "places must increase, and lie in the sequences");

    call job = {
        .encoder = encoder, .sequences = sequences, .readout = readout, .shared = {.threads = 1}};
    const shapwise_status status = run_call(&job, n_lanes, work, error);

    for (size_t i = 0; job.lanes && i < n_lanes; i++)
        sw_free(job.lanes[i].floats);
    sw_free(job.cache.projections.queries);
    sw_arena_free(&job.arena);

    /* Last, so that it covers every read, and explains any failure that a change has caused. */
    shapwise_status unchanged = SHAPWISE_OK;

    for (size_t i = 0; i < encoder->facts.n_weight_files && unchanged == SHAPWISE_OK; i++)
        unchanged = sw_safetensors_check_unchanged(encoder->network->files[i], error);
    return unchanged == SHAPWISE_OK ? status : unchanged;
}

double sw_encoder_cost(const sw_encoder *encoder, size_t n_tokens)
{
    const sw_network *network = encoder->network;
    const double n = (double)n_tokens, width = (double)network->facts.width;
    const double projections = 3 * width * width, n_whole = (double)network->n_whole_layers;
    const double inner = (double)(2 * network->inner_width + network->layers[0].gate.n_out);
    const double finish = width * width + width * inner;
    const double body =
        n_whole * n * (projections + finish + 2 * n * width) - (n_whole > 0 ? n * projections : 0);
    const double head = (double)network->head_cost;

    if (network->n_whole_layers < network->facts.n_layers)
        return 2 * (body + projections + finish + 2 * n * width * (double)network->n_heads + head);

    if (network->averages)
        return 2 * (body + head);

    const double n_read = network->head->reads_first_token ? 1 : n / 2;

    return 2 * (body - (n - n_read) * finish + n_read * head);
}
