/* Attention, for each vector width. It takes a tile of queries at a time, one in each lane, so that
 * softmax needs no sums across lanes, and memory grows only linearly with the number of keys. */
#ifndef SW_KERNELS_DENSE_ATTENTION_H
#define SW_KERNELS_DENSE_ATTENTION_H

#include "base/memory.h"
#include "kernels/dense/dense.h"
#include "kernels/vector.h"

/* A strip of keys is scored at once, and then a strip of queries sums a span of the values. Keys
 * and values are read where they lie. */
enum {
    KEY_STRIP = SW_ATTENTION_STRIP,
    QUERY_STRIP = 4,
    QUERY_VECTORS = 2,
    QUERY_TILE = QUERY_VECTORS * SW_LANES,
    SPAN_VECTORS = 2,
    SPAN = SPAN_VECTORS * SW_LANES
};

_Static_assert((int)QUERY_TILE <= SW_MOST_QUERY_TILE, "sw_attention_scratch leaves too little");

/* Some queries, and the run of keys that holds all those that they see. Their channels, and their
 * scores, are lines of QUERY_TILE floats. */
typedef struct {
    size_t first_query, n_queries;
    size_t first_key, n_keys;
} query_tile;

/* Rows lie too far apart for the processor to fetch them ahead by itself. */
SW_INLINE void fetch_rows(sw_strided rows, size_t count, size_t width)
{
    for (size_t row = 0; row < count; row++)
        for (size_t i = 0; i < width; i += SW_ALIGNMENT / sizeof(float))
            __builtin_prefetch(rows.data + row * rows.stride + i, 0, 2);
}

/* In the first `n_vectors` of each line. The last key fills its strip. */
SW_INLINE void score_keys(const sw_attention *job, query_tile tile, const float *channels,
                          int n_vectors, float *scores)
{
    for (size_t done = 0; done < tile.n_keys; done += KEY_STRIP, scores += KEY_STRIP * QUERY_TILE) {
        const float *keys[KEY_STRIP];
        vec sums[KEY_STRIP][QUERY_VECTORS];

        SW_UNROLLED
        for (size_t r = 0; r < KEY_STRIP; r++) {
            keys[r] = job->keys.data +
                      (tile.first_key + sw_min_size(done + r, tile.n_keys - 1)) * job->keys.stride;
            sums[r][0] = sums[r][1] = vec_of(0);
        }
        for (size_t i = 0; i < job->width; i++) {
            SW_UNROLLED
            for (int r = 0; r < KEY_STRIP; r++)
                SW_UNROLLED
            for (int v = 0; v < n_vectors; v++)
                sums[r][v] = vec_accumulate(
                    keys[r][i], vec_load(channels + i * QUERY_TILE + v * SW_LANES), sums[r][v]);
        }
        SW_UNROLLED
        for (int r = 0; r < KEY_STRIP; r++)
            SW_UNROLLED
        for (int v = 0; v < n_vectors; v++)
            vec_store(scores + r * QUERY_TILE + v * SW_LANES, sums[r][v] * job->scale);
    }
}

/* Replaces `count` channels of a strip of queries, from `query` on, by their sums of the values. */
SW_INLINE void sum_values(const sw_attention *job, query_tile tile, const float *weights,
                          const float *shares, size_t query, size_t channel, size_t count)
{
    const float *value = job->values.data + tile.first_key * job->values.stride + channel;
    float *result = job->queries.data + (tile.first_query + query) * job->queries.stride + channel;
    vec sums[QUERY_STRIP][SPAN_VECTORS];

    SW_UNROLLED
    for (int r = 0; r < QUERY_STRIP; r++)
        sums[r][0] = sums[r][1] = vec_of(0);
    for (size_t key = 0; key < tile.n_keys; key++) {
        SW_UNROLLED
        for (size_t v = 0; v < SPAN_VECTORS; v++) {
            const size_t at = sw_min_size(v * SW_LANES, count);
            const vec own = vec_load_some(value + key * job->values.stride + at, count - at, 0);

            SW_UNROLLED
            for (int r = 0; r < QUERY_STRIP; r++)
                sums[r][v] = vec_accumulate(weights[key * QUERY_TILE + query + r], own, sums[r][v]);
        }
    }
    SW_UNROLLED
    for (size_t r = 0; r < QUERY_STRIP; r++)
        SW_UNROLLED
    for (size_t v = 0; v < SPAN_VECTORS; v++)
        if (query + r < tile.n_queries && v * SW_LANES < count)
            vec_store_some(result + r * job->queries.stride + v * SW_LANES, count - v * SW_LANES,
                           sums[r][v] * shares[query + r]);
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

static void attend_tile(const sw_attention *job, query_tile tile, float *channels, float *scores)
{
    const size_t width = job->width, stride = job->queries.stride;
    float shares[QUERY_TILE];

    if (tile.n_queries < QUERY_TILE)
        memset(channels, 0, width * QUERY_TILE * sizeof *channels);
    transpose(job->queries.data + tile.first_query * stride, stride, tile.n_queries, width,
              channels, QUERY_TILE);
    if (tile.n_queries > SW_LANES)
        score_keys(job, tile, channels, QUERY_VECTORS, scores);
    else
        score_keys(job, tile, channels, 1, scores);
    score_distances(job, tile, scores);
    for (size_t lane = 0; lane < tile.n_queries; lane += SW_LANES)
        vec_store(shares + lane, weigh(scores + lane, tile.n_keys));
    for (size_t channel = 0; channel < width; channel += SPAN) {
        for (size_t query = 0; query < tile.n_queries; query += QUERY_STRIP) {
            if (width - channel >= SPAN)
                sum_values(job, tile, scores, shares, query, channel, SPAN);
            else
                sum_values(job, tile, scores, shares, query, channel, width - channel);
        }
    }
}

static void attend(const sw_attention *job, float *scratch)
{
    fetch_rows(job->queries, job->n_queries, job->width);
    fetch_rows(job->keys, job->n_keys, job->width);
    fetch_rows(job->values, job->n_keys, job->width);
    for (size_t first = 0; first < job->n_queries; first += QUERY_TILE)
        attend_tile(job, find_keys(job, first, sw_min_size(job->n_queries - first, QUERY_TILE)),
                    scratch, scratch + job->width * QUERY_TILE);
}

#endif
