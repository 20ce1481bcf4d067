/* Pieces of text and their ids. */
#include <string.h>

#include "base/utf8.h"
#include "tokenizer/parts.h"

static bool add_piece(sw_tokenizer_loader *loader, const char *piece, size_t size, size_t id)
{
    sw_vocabulary *vocabulary = &loader->tokenizer->vocabulary;

    if (size > SW_MAX_PIECE_SIZE || sw_utf8_valid_size(piece, size) < size)
        return sw_damaged(loader, "a piece of its vocabulary is not UTF-8, or is far too long");

    char *copy = sw_arena_alloc(loader->arena, size + 1, 1);

    if (!copy)
        return sw_out_of_memory(loader);
    vocabulary->pieces[id] = memcpy(copy, piece, size);
    vocabulary->size = sw_max_size(vocabulary->size, id + 1);
    vocabulary->longest = sw_max_size(vocabulary->longest, size);
    sw_map_set(&vocabulary->ids, copy, size, (int32_t)id);
    return true;
}

bool sw_vocabulary_read(sw_tokenizer_loader *loader)
{
    sw_vocabulary *vocabulary = &loader->tokenizer->vocabulary;
    const size_t n_listed = sw_json_length(loader->vocab), count = sw_count_entries(loader->vocab);
    const size_t n_ids = sw_min_size(count + SW_MAX_UNUSED_IDS, SW_MAX_VOCABULARY);

    if (count == 0 || count > SW_MAX_VOCABULARY)
        return sw_damaged(loader, "its vocabulary is empty, or far too large");
    vocabulary->pieces = sw_arena_alloc(loader->arena, n_ids, sizeof *vocabulary->pieces);
    if (!vocabulary->pieces || !sw_map_create(&vocabulary->ids, count, loader->arena))
        return sw_out_of_memory(loader);
    for (sw_json_member at = {0}; sw_json_each(loader->vocab, &at);) {
        const size_t id = (size_t)json_object_get_int64(at.value);

        if (!json_object_is_type(at.value, json_type_int) || id >= n_ids)
            return sw_damaged(loader, "its vocabulary holds a wrong id");
        if (!add_piece(loader, at.key, strlen(at.key), id))
            return false;
    }
    for (size_t id = 0; id < n_listed; id++) {
        json_object *entry = json_object_array_get_idx(loader->vocab, id);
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

int32_t sw_vocabulary_find(const sw_vocabulary *vocabulary, const char *piece)
{
    return piece ? sw_map_get(&vocabulary->ids, piece, strlen(piece)) : -1;
}
