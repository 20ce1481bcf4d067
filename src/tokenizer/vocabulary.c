/* Pieces of text and their ids, in a hash table. */
#include <string.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "tokenizer/parts.h"

struct sw_map_slot {
    const void *key; /* NULL while the slot is free */
    uint32_t size;
    int32_t value;
};

bool sw_map_create(sw_map *map, size_t count, sw_arena *arena)
{
    size_t n_slots = 2;

    while (n_slots < 2 * count)
        n_slots *= 2;
    *map = (sw_map){sw_arena_alloc(arena, n_slots, sizeof *map->slots), n_slots - 1};
    return map->slots != NULL;
}

static sw_map_slot *find_slot(const sw_map *map, const void *key, size_t size)
{
    for (size_t at = (size_t)sw_hash(0, key, size);; at++) {
        sw_map_slot *slot = &map->slots[at & map->mask];

        if (!slot->key || (slot->size == size && memcmp(slot->key, key, size) == 0))
            return slot;
    }
}

void sw_map_set(sw_map *map, const void *key, size_t size, int32_t value)
{
    *find_slot(map, key, size) = (sw_map_slot){key, (uint32_t)size, value};
}

int32_t sw_map_get(const sw_map *map, const void *key, size_t size)
{
    const sw_map_slot *slot = find_slot(map, key, size);

    return slot->key ? slot->value : -1;
}

static bool make_room(sw_tokenizer_loader *loader, size_t size, size_t n_pieces)
{
    sw_vocabulary *vocabulary = &loader->tokenizer->vocabulary;

    if (n_pieces == 0 || n_pieces > SW_MAX_VOCABULARY)
        return sw_damaged(loader, "its vocabulary is empty, or far too large");
    vocabulary->size = size;
    vocabulary->pieces = sw_arena_alloc(loader->arena, size, sizeof *vocabulary->pieces);
    if (!vocabulary->pieces || !sw_map_create(&vocabulary->ids, n_pieces, loader->arena))
        return sw_out_of_memory(loader);
    return true;
}

static bool add_piece(sw_tokenizer_loader *loader, const char *piece, size_t size, size_t id)
{
    sw_vocabulary *vocabulary = &loader->tokenizer->vocabulary;

    if (size > SW_MAX_PIECE_SIZE || sw_utf8_valid_size(piece, size) < size)
        return sw_damaged(loader, "a piece of its vocabulary is not UTF-8, or is far too long");

    char *copy = sw_arena_alloc(loader->arena, size + 1, 1);

    if (!copy)
        return sw_out_of_memory(loader);
    vocabulary->pieces[id] = memcpy(copy, piece, size);
    vocabulary->longest = sw_max_size(vocabulary->longest, size);
    sw_map_set(&vocabulary->ids, copy, size, (int32_t)id);
    return true;
}

static bool read_object(sw_tokenizer_loader *loader, json_object *vocab)
{
    const size_t count = (size_t)json_object_object_length(vocab);
    const int64_t end = (int64_t)sw_min_size(count + SW_MAX_UNUSED_IDS, SW_MAX_VOCABULARY);
    size_t size = 0;

    for (sw_json_member at = {0}; sw_json_each(vocab, &at);) {
        const int64_t id = json_object_get_int64(at.value);

        if (!json_object_is_type(at.value, json_type_int) || id < 0 || id >= end)
            return sw_damaged(loader, "its vocabulary holds a wrong id");
        size = sw_max_size(size, (size_t)id + 1);
    }
    if (!make_room(loader, size, count))
        return false;
    for (sw_json_member at = {0}; sw_json_each(vocab, &at);)
        if (!add_piece(loader, at.key, strlen(at.key), (size_t)json_object_get_int64(at.value)))
            return false;
    return true;
}

static bool read_list(sw_tokenizer_loader *loader, json_object *vocab)
{
    const size_t size = sw_json_length(vocab);

    if (!make_room(loader, size, size))
        return false;
    for (size_t id = 0; id < size; id++) {
        json_object *entry = json_object_array_get_idx(vocab, id);
        json_object *piece =
            sw_json_length(entry) == 2 ? json_object_array_get_idx(entry, 0) : NULL;

        if (!json_object_is_type(piece, json_type_string) ||
            !sw_json_is_number(json_object_array_get_idx(entry, 1)))
            return sw_damaged(loader, "an entry of its vocabulary is not a piece and a score");
        if (!add_piece(loader, json_object_get_string(piece),
                       (size_t)json_object_get_string_len(piece), id))
            return false;
    }
    return true;
}

bool sw_vocabulary_read(sw_tokenizer_loader *loader)
{
    return json_object_is_type(loader->vocab, json_type_object) ? read_object(loader, loader->vocab)
                                                                : read_list(loader, loader->vocab);
}

int32_t sw_vocabulary_find(const sw_vocabulary *vocabulary, const char *piece)
{
    return piece ? sw_map_get(&vocabulary->ids, piece, strlen(piece)) : -1;
}
