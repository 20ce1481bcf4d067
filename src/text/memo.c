#include "text/memo.h"

#include "base/hash.h"
#include "base/memory.h"

sw_memo_key sw_memo_hash(const void *bytes, size_t size)
{
    return (sw_memo_key){
        {sw_hash(0x243F6A8885A308D3U, bytes, size), sw_hash(0x13198A2E03707344U, bytes, size)}};
}

/* The slot that holds the key, or the free one where it belongs. */
static uint32_t *find_slot(const sw_memo *memo, sw_memo_key key)
{
    for (size_t at = (size_t)key.words[0];; at++) {
        uint32_t *slot = &memo->slots[at & (memo->n_slots - 1)];

        if (!*slot)
            return slot;

        const sw_memo_key *held = &memo->keys[*slot - 1];

        if (held->words[0] == key.words[0] && held->words[1] == key.words[1])
            return slot;
    }
}

/* Keeps at least half of the slots free. */
static bool reserve_slots(sw_memo *memo, size_t n_entries)
{
    size_t n_slots = sw_max_size(memo->n_slots, 1);

    while (n_slots < 2 * n_entries)
        n_slots *= 2;
    if (n_slots == memo->n_slots)
        return true;

    uint32_t *slots = sw_calloc(n_slots, sizeof *slots);

    if (!slots)
        return false;
    sw_free(memo->slots);
    memo->slots = slots;
    memo->n_slots = n_slots;
    for (size_t i = 0; i < memo->count; i++)
        *find_slot(memo, memo->keys[i]) = (uint32_t)i + 1;
    return true;
}

bool sw_memo_reserve(sw_memo *memo, size_t count)
{
    const size_t entry_size = sizeof *memo->keys + memo->value_size + 2 * sizeof *memo->slots;

    if (memo->count + count > memo->max_bytes / entry_size)
        sw_memo_forget(memo);

    const size_t needed = sw_max_size(memo->count + count, 1);
    sw_memo_key *keys = sw_grow(memo->keys, &memo->key_capacity, needed, sizeof *keys);

    if (!keys)
        return false;
    memo->keys = keys;

    char *values = sw_grow(memo->values, &memo->value_capacity, needed, memo->value_size);

    if (!values)
        return false;
    memo->values = values;
    return reserve_slots(memo, needed);
}

size_t sw_memo_entry(sw_memo *memo, sw_memo_key key, bool *is_new)
{
    uint32_t *slot = find_slot(memo, key);

    *is_new = !*slot;
    if (*is_new) {
        memo->keys[memo->count++] = key;
        *slot = (uint32_t)memo->count;
    }
    return *slot - 1;
}

void sw_memo_forget(sw_memo *memo)
{
    sw_free(memo->keys);
    sw_free(memo->values);
    sw_free(memo->slots);
    *memo = (sw_memo){.value_size = memo->value_size, .max_bytes = memo->max_bytes};
}
