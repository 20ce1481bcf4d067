#include "transformer/top_k.h"

#include <stdbool.h>

static bool is_worse(const float *scores, uint32_t a, uint32_t b)
{
    return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
}

/* Puts `index` in place of heap[at], in a heap that has its worst on top. */
static void sift_down(const float *scores, uint32_t *heap, size_t size, size_t at, uint32_t index)
{
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size && is_worse(scores, heap[child + 1], heap[child]))
            child++;
        if (!is_worse(scores, heap[child], index))
            break;
        heap[at] = heap[child];
    }
    heap[at] = index;
}

void sw_top_k(const float *scores, size_t count, size_t k, uint32_t *best)
{
    for (size_t i = k; i-- > 0;)
        sift_down(scores, best, k, i, (uint32_t)i);
    for (size_t i = k; i < count; i++)
        if (scores[i] > scores[best[0]])
            sift_down(scores, best, k, 0, (uint32_t)i);
    for (size_t size = k - 1; size > 0; size--) {
        const uint32_t worst = best[0];

        sift_down(scores, best, size, 0, best[size]);
        best[size] = worst;
    }
}
