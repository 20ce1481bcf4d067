/* DeBERTa-v2 and v3 (He et al., 2021): BERT with disentangled attention. Each bucket of distances
 * has an embedding. A score also has the query's product with that embedding's key, and the key's
 * with its query. Those keys and queries depend on no text, so they are made once, at loading.
 *
 * Buckets are numbered 0, -1, 1, -2 and so on. Those that a batch needs then come first. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "transformer/arch/arch.h"

/* Whose product with the distances: the queries' or the keys'. */
enum { BY_QUERY, BY_KEY, TERMS };

enum { MAX_SPAN = 1 << 14 };

typedef struct {
    bool absolute, relative, has_term[TERMS], shares_weights, normalizes;
    int span;                /* buckets in each direction */
    int farthest;            /* the distance that the last stands for, or 0 if each has its own */
    float scale;             /* of all three products */
    const uint16_t *buckets; /* points at distance 0 */
    sw_linear *tables;       /* [n_layers][TERMS][n_heads], from a head's row to scaled scores */
} distances;

/* A list of words, or one string with bars between them. */
static bool lists(const sw_loader *loader, const char *key, const char *word)
{
    const char *text = json_object_get_string(sw_json_get(loader->config, key));

    for (; text && *text; text++)
        if (strncasecmp(text, word, strlen(word)) == 0)
            return true;
    return false;
}

/* Here -1 stands for none. */
static int optional_size(sw_loader *loader, const char *key)
{
    return sw_json_get_integer(loader->config, key, 0) < 0
               ? 0
               : (int)sw_load_size(loader, key, 0, MAX_SPAN);
}

static void refuse_unless(sw_loader *loader, const char *key, size_t plain)
{
    if (sw_json_get_integer(loader->config, key, (int64_t)plain) != (int64_t)plain)
        sw_load_unsupported(loader, "setting", key);
}

static void configure(sw_loader *loader)
{
    sw_network *network = loader->network;
    const int n_buckets = optional_size(loader, "position_buckets");
    const int stated = optional_size(loader, "max_relative_positions");
    const int farthest = stated ? stated : (int)network->facts.max_tokens;
    distances *own = sw_load_alloc(loader, 1, sizeof *own);

    if (!own)
        return;
    network->mechanism = own;
    refuse_unless(loader, "conv_kernel_size", 0);
    refuse_unless(loader, "embedding_size", network->facts.width);
    refuse_unless(loader, "attention_head_size", network->head_width);
    *own = (distances){
        .absolute = sw_load_flag(loader, "position_biased_input", true),
        .relative = sw_load_flag(loader, "relative_attention", false),
        .has_term = {lists(loader, "pos_att_type", "c2p"), lists(loader, "pos_att_type", "p2c")},
        .shares_weights = sw_load_flag(loader, "share_att_key", false),
        .normalizes = lists(loader, "norm_rel_ebd", "layer_norm"),
        .span = n_buckets ? n_buckets : farthest,
        .farthest = n_buckets ? farthest : 0};
    own->scale = 1 / sqrtf((float)network->head_width *
                           (float)(1 + own->has_term[BY_QUERY] + own->has_term[BY_KEY]));
    if (own->span > MAX_SPAN || n_buckets == 1 || (n_buckets && farthest - 1 <= n_buckets / 2))
        sw_load_bad_setting(loader, "position_buckets");
}

/* The nearer half of the buckets have one distance each, and the others grow geometrically. In f32
 * and in transformers' order, which decides the edges. */
static uint16_t bucket_of(const distances *own, int distance)
{
    const int half = own->span / 2;
    float size = (float)abs(distance);

    if (own->farthest && size > (float)half) {
        const float whole = logf((float)(own->farthest - 1) / (float)half);

        size = ceilf(logf(size / (float)half) / whole * (float)(half - 1)) + (float)half;
    }
    return (uint16_t)(distance < 0 ? 2 * fminf(size, (float)own->span) - 1
                                   : 2 * fminf(size, (float)own->span - 1));
}

typedef struct {
    const sw_network *network;
    const distances *own;
    const float *embeddings;       /* [2 * span][width] */
    const sw_linear_layer *layers; /* [n_layers][TERMS], which project them */
} tabulation;

static shapwise_status tabulate(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const tabulation *job = context;
    const size_t width = job->network->facts.width, part = job->network->head_width;
    const size_t n_buckets = 2 * (size_t)job->own->span, n_heads = job->network->n_heads;

    (void)lane;
    if (!job->own->has_term[task % TERMS])
        return SHAPWISE_OK;

    float *projected = sw_aligned_alloc(n_buckets, (width + part) * sizeof *projected);

    if (!projected)
        return sw_no_memory(error);

    float *weights = projected + n_buckets * width;
    const sw_linear_pass pass = {n_buckets, job->embeddings, width, .y = {projected, width}};
    const shapwise_status status =
        sw_linear_layer_run(&job->layers[task], true, pass, &(sw_work){.threads = 1}, error);

    for (size_t head = 0; head < n_heads && status == SHAPWISE_OK; head++) {
        for (size_t bucket = 0; bucket < n_buckets; bucket++)
            for (size_t i = 0; i < part; i++)
                weights[bucket * part + i] =
                    projected[bucket * width + head * part + i] * job->own->scale;
        sw_linear_pack(&job->own->tables[task * n_heads + head], 0, n_buckets, weights, NULL);
    }
    sw_free(projected);
    return status;
}

static const float *load_embeddings(sw_loader *loader, const distances *own)
{
    const sw_network *network = loader->network;
    const size_t width = network->facts.width, span = (size_t)own->span;
    const sw_stored_tensor stored =
        sw_load_require(loader, "encoder.rel_embeddings", "weight", 2 * span, width);
    const sw_norm norm = own->normalizes ? sw_load_norm(loader, "encoder.LayerNorm") : (sw_norm){0};
    float *embeddings = sw_load_alloc(loader, 2 * span, width * sizeof *embeddings);

    for (size_t bucket = 0; bucket < 2 * span && loader->status == SHAPWISE_OK; bucket++) {
        const size_t row = bucket % 2 ? span - (bucket + 1) / 2 : span + bucket / 2;
        float *embedding = embeddings + bucket * width;

        loader->status = sw_safetensors_read_floats(stored.file, stored.tensor, row * width, width,
                                                    embedding, loader->error);
        if (own->normalizes)
            network->kernels->layer_norm(embedding, width, norm.gain, norm.bias, network->epsilon);
    }
    return embeddings;
}

/* The layers that make the distances' keys, for the queries, and their queries, for the keys. */
static const sw_linear_layer *find_projections(sw_loader *loader, const distances *own)
{
    static const char *const names[] = {"attention.self.pos_key_proj",
                                        "attention.self.pos_query_proj"};
    const sw_network *network = loader->network;
    const size_t count = network->facts.n_layers * TERMS;
    sw_linear_layer *layers = sw_load_alloc(loader, count, sizeof *layers);

    for (size_t i = 0; layers && i < count; i++) {
        const sw_layer *layer = &network->layers[i / TERMS];

        layers[i] = i % TERMS == BY_QUERY ? layer->key : layer->query;
        if (!own->shares_weights && own->has_term[i % TERMS])
            sw_load_find_linear(loader, sw_in_layer(network, i / TERMS, names[i % TERMS]).text,
                                &layers[i]);
    }
    return layers;
}

static void load_distances(sw_loader *loader, distances *own)
{
    sw_network *network = loader->network;
    const size_t n_tasks = network->facts.n_layers * TERMS, n_heads = network->n_heads;
    const int reach = (int)network->facts.max_tokens;
    tabulation job = {network, own, load_embeddings(loader, own), find_projections(loader, own)};
    uint16_t *buckets = sw_load_alloc(loader, 2 * (size_t)reach, sizeof *buckets);
    sw_linear table = {network->f32_kernels, 2 * (size_t)own->span, .n_in = network->head_width};

    own->tables = sw_load_alloc(loader, n_tasks * n_heads, sizeof *own->tables);
    for (size_t i = 0; own->tables && i < n_tasks * n_heads; i++) {
        table.panels = sw_load_alloc(loader, sw_linear_size(&table), sizeof(float));
        own->tables[i] = table;
    }
    if (loader->status != SHAPWISE_OK)
        return;
    for (int distance = -reach; distance < reach; distance++)
        buckets[reach + distance] = bucket_of(own, distance);
    own->buckets = buckets + reach;
    network->room = TERMS * table.n_out;
    loader->status = sw_pool_run(&loader->work, n_tasks, tabulate, &job, loader->error);
}

static void load(sw_loader *loader)
{
    distances *own = loader->network->mechanism;

    sw_bert_load_embeddings(loader, own->absolute);
    sw_bert_load_layers(loader);
    if (own->relative)
        load_distances(loader, own);
}

/* Those of the distances that can occur, in whole panels. */
static size_t buckets_needed(const sw_batch *batch, const distances *own)
{
    const size_t panel = batch->network->f32_kernels->panel_width;
    int32_t reach = 0;

    for (size_t row = 0; row < batch->n_rows; row++)
        reach = batch->positions[row] > reach ? batch->positions[row] : reach;

    const size_t count = 1 + sw_max_size(own->buckets[reach], own->buckets[-reach]);

    return sw_min_size(sw_pieces(count, panel) * panel, 2 * (size_t)own->span);
}

static void attend(sw_batch *batch, size_t layer, sw_projections projections)
{
    const sw_network *network = batch->network;
    const distances *own = network->mechanism;
    const size_t n_buckets = own->relative ? buckets_needed(batch, own) : 0;
    float *scores = projections.queries + 3 * projections.gap;

    for (size_t head = 0; head < network->n_heads && batch->status == SHAPWISE_OK; head++) {
        sw_strided terms[TERMS] = {0};

        for (size_t term = 0; term < TERMS; term++) {
            if (!own->relative || !own->has_term[term])
                continue;

            const float *rows =
                projections.queries + term * projections.gap + head * network->head_width;
            const sw_linear *all = &own->tables[(layer * TERMS + term) * network->n_heads + head];
            const sw_linear_layer table = {n_buckets, all->n_in, .f32_kernels = all->kernels,
                                           .panels = all->panels};

            terms[term] = (sw_strided){scores + term * batch->n_rows * n_buckets, n_buckets};
            sw_run_linear(
                batch, &table,
                (sw_linear_pass){batch->n_rows, rows, network->facts.width, .y = terms[term]});
        }
        sw_attend_head(batch, projections, head,
                       (sw_attention){.scale = own->scale,
                                      .relative = {own->buckets, terms[BY_QUERY], terms[BY_KEY]}});
    }
}

static const sw_transformer_block block = {load,   sw_embed,       sw_project,
                                           attend, sw_bert_finish, false};

static const sw_layer_modules modules = {
    .layers = "encoder.layer",
    .query = "attention.self.query_proj",
    .key = "attention.self.key_proj",
    .value = "attention.self.value_proj",
    .output = "attention.output.dense",
    .attention_norm = "attention.output.LayerNorm",
    .expand = "intermediate.dense",
    .contract = "output.dense",
    .feed_forward_norm = "output.LayerNorm",
};

const sw_architecture sw_deberta = {
    .prefix = "deberta.",
    .keys = &sw_bert_keys,
    .defaults = &(const sw_config_defaults){1536, 24, 6144, 0, 512, 1e-7},
    .modules = &modules,
    .block = &block,
    .configure = configure,
    .classifier = {.transform = {"pooler.dense", .activation_key = "pooler_hidden_act",
                                 .activation = "gelu"},
                   .labels = "classifier"},
};
