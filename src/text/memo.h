/* Answers already computed, found by a 128-bit hash of their question. Start from
 * `sw_memo memo = {.value_size = ..., .max_bytes = ...}`. */
#ifndef SW_TEXT_MEMO_H
#define SW_TEXT_MEMO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t words[2];
} sw_memo_key;

typedef struct {
    size_t value_size, max_bytes;

    size_t count, key_capacity, value_capacity;
    sw_memo_key *keys;
    char *values;
    size_t n_slots;  /* a power of two, or 0 */
    uint32_t *slots; /* an entry's number plus one, or 0 */
} sw_memo;

sw_memo_key sw_memo_hash(const void *bytes, size_t size);

/* Makes room for `count` more entries, forgetting all others first if they would pass
 * `max_bytes`. False if memory ran out. */
bool sw_memo_reserve(sw_memo *memo, size_t count);

/* The number of the key's entry. An unknown key takes reserved room: it gets the next number, and
 * the caller must fill in its value or else call sw_memo_forget. */
size_t sw_memo_entry(sw_memo *memo, sw_memo_key key, bool *is_new);

/* Values lie one after another, in the order of their entries. */
static inline void *sw_memo_value(const sw_memo *memo, size_t entry)
{
    return memo->values + entry * memo->value_size;
}

/* Leaves the memo empty and usable. */
void sw_memo_forget(sw_memo *memo);

#endif
