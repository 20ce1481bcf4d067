/* Attention, for each vector width. It takes a tile of queries at a time, one in each lane, so that
 * softmax needs no sums across lanes, and memory grows only linearly with the number of keys. */
#ifndef SW_KERNELS_DENSE_ATTENTION_H
#define SW_KERNELS_DENSE_ATTENTION_H

#include "base/memory.h"
#include "kernels/dense/dense.h"
#include "kernels/vector.h"

enum { STRIP = SW_ATTENTION_STRIP, QUERY_VECTORS = 2, QUERY_TILE = QUERY_VECTORS * SW_LANES };

_Static_assert((int)QUERY_TILE <= SW_MOST_QUERY_TILE, "sw_attention_scratch leaves too little");

/* Keys and values are strips of STRIP keys or channels, each stored as [depth][STRIP]. The others
 * are lines of QUERY_TILE floats. */
typedef struct {
    float *channels; /* the queries, and then the results */
    float *scores, *keys, *values;
} attention_memory;

/* Some queries, and the run of keys that holds all those that they see. */
typedef struct {
    size_t first_query, n_queries;
    size_t first_key, n_keys; /* the first starts a strip */
} query_tile;

static inline size_t whole_strips(size_t count)
{
    return sw_pieces(count, STRIP) * STRIP;
}

/* Rows lie too far apart for the processor to fetch them ahead by itself. */
SW_INLINE void fetch_rows(sw_strided rows, size_t count, size_t width)
{
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < width; i += SW_ALIGNMENT / sizeof(float))
            __builtin_prefetch(rows.data + row * rows.stride + i, 0, 2);
}

static void pack_keys(const sw_attention *job, float *strips)
{
    for (size_t key = 0; key < job->n_keys; key += STRIP, strips += STRIP * job->width) {
        const size_t count = sw_min_size(job->n_keys - key, STRIP);

        if (count < STRIP)
            memset(strips, 0, STRIP * job->width * sizeof *strips);
        transpose(job->keys.data + key * job->keys.stride, job->keys.stride, count, job->width,
                  strips, STRIP);
    }
}

static void pack_values(const sw_attention *job, float *strips)
{
    const size_t n_keys = job->n_keys, rest = job->width % STRIP, whole = job->width - rest;

    if (rest)
        memset(strips + whole * n_keys, 0, STRIP * n_keys * sizeof *strips);
    for (size_t key = 0; key < n_keys; key++, strips += STRIP) {
        const float *value = job->values.data + key * job->values.stride;

        for (size_t channel = 0; channel < whole; channel += STRIP)
            memcpy(strips + channel * n_keys, value + channel, STRIP * sizeof *value);
        if (rest)
            memcpy(strips + whole * n_keys, value + whole, rest * sizeof *value);
    }
}

/* results[count] = matrix[count][depth] * lines[depth] * factors, in the first `n_vectors`. The
 * matrix's strips may be longer than `depth`. */
SW_INLINE void multiply_strips(const float *matrix, size_t length, size_t count, const float *lines,
                               size_t depth, const vec *factors, int n_vectors, float *results)
{
    for (size_t done = 0; done < count; done += STRIP, results += STRIP * QUERY_TILE) {
        const float *strips = matrix + done * length;
        vec sums[STRIP][QUERY_VECTORS] = {0};

        for (size_t i = 0; i < depth; i++, strips += STRIP) {
            SW_UNROLLED
            for (int r = 0; r < STRIP; r++)
                SW_UNROLLED
            for (int v = 0; v < n_vectors; v++)
                sums[r][v] = vec_accumulate(
                    vec_of(strips[r]), vec_load(lines + i * QUERY_TILE + v * SW_LANES), sums[r][v]);
        }
        SW_UNROLLED
        for (int r = 0; r < STRIP; r++)
            SW_UNROLLED
        for (int v = 0; v < n_vectors; v++)
            vec_store(results + r * QUERY_TILE + v * SW_LANES, sums[r][v] * factors[v]);
    }
}

/* Turns a vector of each line of scores into weights, and returns what makes them sum to 1. */
static vec weigh(float *scores, size_t n_keys)
{
    vec highest = vec_of(-INFINITY), sum = {0};

    for (size_t key = 0; key < n_keys; key++)
        highest = vec_max(vec_load(scores + key * QUERY_TILE), highest);
    for (size_t key = 0; key < n_keys; key++) {
        const vec weight = vec_exp(vec_load(scores + key * QUERY_TILE) - highest);

        sum += weight;
        vec_store(scores + key * QUERY_TILE, weight);
    }
    return 1.0F / sum;
}

static query_tile find_keys(const sw_attention *job, size_t first_query, size_t n_queries)
{
    const int32_t *positions = job->positions, window = (int32_t)job->window;
    int32_t lowest = INT32_MAX, highest = 0;
    size_t first = 0, end = job->n_keys;

    if (!window)
        return (query_tile){first_query, n_queries, first, end};
    for (size_t query = first_query; query < first_query + n_queries; query++) {
        lowest = positions[query] < lowest ? positions[query] : lowest;
        highest = positions[query] > highest ? positions[query] : highest;
    }
    while (positions[first] <= lowest - window)
        first++;
    while (positions[end - 1] >= highest + window)
        end--;
    first -= first % STRIP;
    return (query_tile){first_query, n_queries, first, end - first};
}

static void hide_distant_keys(const sw_attention *job, query_tile tile, float *scores)
{
    float positions[QUERY_TILE];

    /* Spare lanes repeat a query, so that they too see some key. */
    for (size_t lane = 0; lane < QUERY_TILE; lane++)
        positions[lane] = (float)job->positions[tile.first_query + lane % tile.n_queries];
    for (size_t key = 0; key < tile.n_keys; key++, scores += QUERY_TILE) {
        for (size_t lane = 0; lane < tile.n_queries; lane += SW_LANES) {
            const vec distance =
                vec_abs(vec_load(positions + lane) - (float)job->positions[tile.first_key + key]);

            vec_store(scores + lane, vec_choose(distance < (float)job->window,
                                                vec_load(scores + lane), vec_of(-INFINITY)));
        }
    }
}

/* Adds rows[query * query_stride + key * key_stride + bucket] to each score. */
SW_INLINE void add_by_bucket(const sw_attention *job, query_tile tile, const float *rows,
                             size_t query_stride, size_t key_stride, float *scores)
{
    const int32_t *positions = job->positions + tile.first_query;

    for (size_t key = tile.first_key; key < tile.first_key + tile.n_keys; key++) {
        const uint16_t *buckets = job->relative.buckets - job->positions[key];
        const float *row = rows + tile.first_query * query_stride + key * key_stride;

        for (size_t lane = 0; lane < tile.n_queries; lane++, row += query_stride)
            scores[lane] += row[buckets[positions[lane]]];
        scores += QUERY_TILE;
    }
}

static void score_distances(const sw_attention *job, query_tile tile, float *scores)
{
    const sw_strided by_query = job->relative.by_query, by_key = job->relative.by_key;

    if (by_query.data)
        add_by_bucket(job, tile, by_query.data, by_query.stride, 0, scores);
    if (by_key.data)
        add_by_bucket(job, tile, by_key.data, 0, by_key.stride, scores);
    if (job->window)
        hide_distant_keys(job, tile, scores);
}

SW_INLINE void attend_in_lanes(const sw_attention *job, attention_memory memory, query_tile tile,
                               int n_vectors)
{
    const size_t width = job->width;
    vec factors[QUERY_VECTORS] = {vec_of(job->scale), vec_of(job->scale)};

    multiply_strips(memory.keys + tile.first_key * width, width, tile.n_keys, memory.channels,
                    width, factors, n_vectors, memory.scores);
    score_distances(job, tile, memory.scores);
    for (int v = 0; v < n_vectors; v++)
        factors[v] = weigh(memory.scores + v * SW_LANES, tile.n_keys);
    multiply_strips(memory.values + tile.first_key * STRIP, job->n_keys, width, memory.scores,
                    tile.n_keys, factors, n_vectors, memory.channels);
}

static void attend(const sw_attention *job, float *scratch)
{
    const size_t width = job->width, stride = job->queries.stride;
    attention_memory memory = {.channels = scratch};

    memory.scores = memory.channels + whole_strips(width) * QUERY_TILE;
    memory.keys = memory.scores + whole_strips(job->n_keys) * QUERY_TILE;
    memory.values = memory.keys + whole_strips(job->n_keys) * width;
    fetch_rows(job->keys, job->n_keys, width);
    fetch_rows(job->values, job->n_keys, width);
    fetch_rows(job->queries, job->n_queries, width);
    pack_keys(job, memory.keys);
    pack_values(job, memory.values);
    for (size_t first = 0; first < job->n_queries; first += QUERY_TILE) {
        const size_t count = sw_min_size(job->n_queries - first, QUERY_TILE);
        const query_tile tile = find_keys(job, first, count);
        float *queries = job->queries.data + first * stride;

        if (count < QUERY_TILE)
            memset(memory.channels, 0, width * QUERY_TILE * sizeof *scratch);
        transpose(queries, stride, count, width, memory.channels, QUERY_TILE);
        if (count > SW_LANES)
            attend_in_lanes(job, memory, tile, QUERY_VECTORS);
        else
            attend_in_lanes(job, memory, tile, 1);
        transpose(memory.channels, QUERY_TILE, width, count, queries, stride);
    }
}

#endif
