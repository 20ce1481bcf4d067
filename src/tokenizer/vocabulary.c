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

static shapwise_status make_room(sw_vocabulary *vocabulary, size_t size, size_t n_pieces,
                                 sw_arena *arena, shapwise_error *error)
{
    if (n_pieces == 0 || n_pieces > SW_MAX_VOCABULARY)
        return sw_damaged(error, "its vocabulary is empty, or far too large");
    vocabulary->size = size;
    vocabulary->pieces = sw_arena_alloc(arena, size, sizeof *vocabulary->pieces);
    if (!vocabulary->pieces || !sw_map_create(&vocabulary->ids, n_pieces, arena))
        return sw_no_memory(error);
    return SHAPWISE_OK;
}

static shapwise_status add_piece(sw_vocabulary *vocabulary, const char *piece, size_t size,
                                 size_t id, sw_arena *arena, shapwise_error *error)
{
    if (size > SW_MAX_PIECE_SIZE || sw_utf8_valid_size(piece, size) < size)
        return sw_damaged(error, "a piece of its vocabulary is not UTF-8, or is far too long");

    char *copy = sw_arena_alloc(arena, size + 1, 1);

    if (!copy)
        return sw_no_memory(error);
    vocabulary->pieces[id] = memcpy(copy, piece, size);
    vocabulary->longest = sw_max_size(vocabulary->longest, size);
    sw_map_set(&vocabulary->ids, copy, size, (int32_t)id);
    return SHAPWISE_OK;
}

static shapwise_status read_object(json_object *vocab, sw_arena *arena, sw_vocabulary *vocabulary,
                                   shapwise_error *error)
{
    const size_t count = (size_t)json_object_object_length(vocab);
    const int64_t end = (int64_t)sw_min_size(count + SW_MAX_UNUSED_IDS, SW_MAX_VOCABULARY);
    size_t size = 0;

    for (sw_json_member at = {0}; sw_json_each(vocab, &at);) {
        const int64_t id = json_object_get_int64(at.value);

        if (!json_object_is_type(at.value, json_type_int) || id < 0 || id >= end)
            return sw_damaged(error, "its vocabulary holds a wrong id");
        size = sw_max_size(size, (size_t)id + 1);
    }

    shapwise_status status = make_room(vocabulary, size, count, arena, error);

    for (sw_json_member at = {0}; status == SHAPWISE_OK && sw_json_each(vocab, &at);)
        status = add_piece(vocabulary, at.key, strlen(at.key),
                           (size_t)json_object_get_int64(at.value), arena, error);
    return status;
}

static shapwise_status read_list(json_object *vocab, sw_arena *arena, sw_vocabulary *vocabulary,
                                 shapwise_error *error)
{
    const size_t size = sw_json_length(vocab);
    shapwise_status status = make_room(vocabulary, size, size, arena, error);

    for (size_t id = 0; status == SHAPWISE_OK && id < size; id++) {
        json_object *entry = json_object_array_get_idx(vocab, id);
        json_object *piece =
            sw_json_length(entry) == 2 ? json_object_array_get_idx(entry, 0) : NULL;

        if (!json_object_is_type(piece, json_type_string) ||
            !sw_json_is_number(json_object_array_get_idx(entry, 1)))
            return sw_damaged(error, "an entry of its vocabulary is not a piece and a score");
        status = add_piece(vocabulary, json_object_get_string(piece),
                           (size_t)json_object_get_string_len(piece), id, arena, error);
    }
    return status;
}

shapwise_status sw_vocabulary_read(json_object *vocab, sw_arena *arena, sw_vocabulary *vocabulary,
                                   shapwise_error *error)
{
    return json_object_is_type(vocab, json_type_object)
               ? read_object(vocab, arena, vocabulary, error)
               : read_list(vocab, arena, vocabulary, error);
}

int32_t sw_vocabulary_find(const sw_vocabulary *vocabulary, const char *piece)
{
    return piece ? sw_map_get(&vocabulary->ids, piece, strlen(piece)) : -1;
}
