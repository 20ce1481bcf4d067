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

/* results[count] = strips[count][depth] * lines[depth] * factors, in the first `n_vectors`. */
SW_INLINE void multiply_strips(const float *strips, size_t count, const float *lines, size_t depth,
                               const vec *factors, int n_vectors, float *results)
{
    for (size_t done = 0; done < count; done += STRIP, results += STRIP * QUERY_TILE) {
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

SW_INLINE void attend_in_lanes(const sw_attention *job, attention_memory memory, int n_vectors)
{
    vec factors[QUERY_VECTORS] = {vec_of(job->scale), vec_of(job->scale)};

    multiply_strips(memory.keys, job->n_keys, memory.channels, job->width, factors, n_vectors,
                    memory.scores);
    for (int v = 0; v < n_vectors; v++)
        factors[v] = weigh(memory.scores + v * SW_LANES, job->n_keys);
    multiply_strips(memory.values, job->width, memory.scores, job->n_keys, factors, n_vectors,
                    memory.channels);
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
        float *queries = job->queries.data + first * stride;

        if (count < QUERY_TILE)
            memset(memory.channels, 0, width * QUERY_TILE * sizeof *scratch);
        transpose(queries, stride, count, width, memory.channels, QUERY_TILE);
        if (count > SW_LANES)
            attend_in_lanes(job, memory, QUERY_VECTORS);
        else
            attend_in_lanes(job, memory, 1);
        transpose(memory.channels, QUERY_TILE, width, count, queries, stride);
    }
}

#endif
