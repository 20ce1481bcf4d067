/* Text whose every byte remembers which character of the original it came from, and the list of
 * tokens that is cut from it. After a failed allocation, `failed` is set and additions do nothing.
 */
#ifndef SW_TOKENIZER_TRACED_H
#define SW_TOKENIZER_TRACED_H

#include "base/memory.h"
#include "tokenizer/tokens.h"

/* Valid UTF-8 that somebody else owns. */
typedef struct {
    const char *bytes;
    const size_t *origins; /* [size]: code-point offsets, never falling */
    size_t size;
} sw_slice;

/* Start from `{0}`. */
typedef struct {
    sw_buffer text;
    size_t *origins;
    size_t capacity;
} sw_traced;

static inline sw_slice sw_slice_part(sw_slice slice, size_t from, size_t to)
{
    return (sw_slice){slice.bytes + from, slice.origins + from, to - from};
}

/* Adds valid UTF-8, all of one origin. */
void sw_traced_add(sw_traced *traced, const char *bytes, size_t size, size_t origin);
void sw_traced_add_char(sw_traced *traced, int32_t code, size_t origin);
void sw_traced_add_slice(sw_traced *traced, sw_slice slice);

/* Adds a text that is its own original. */
void sw_traced_add_original(sw_traced *traced, const char *text);

/* Valid until the next addition. Empty if `text.failed`. */
sw_slice sw_traced_slice(const sw_traced *traced);
void sw_traced_clear(sw_traced *traced);
void sw_traced_free(sw_traced *traced);

/* Start from `{.wanted = ...}`. */
typedef struct {
    size_t count, capacity;
    sw_token *items;
    size_t wanted; /* encoding may stop once there are more than this */
    bool failed;
    void *scratch;
    size_t scratch_size;
} sw_token_list;

/* Adds a token for the bytes `from` .. `to` of `slice`. Requires from < to. */
void sw_token_list_add(sw_token_list *list, int32_t id, sw_slice slice, size_t from, size_t to);

/* Memory for `count` items, not zeroed, valid until the next call. NULL on failure. */
void *sw_token_list_scratch(sw_token_list *list, size_t count, size_t size);

static inline bool sw_token_list_is_open(const sw_token_list *list)
{
    return !list->failed && list->count <= list->wanted;
}

void sw_token_list_free(sw_token_list *list);

#endif
