/* Pieces of text, and their ids. */
#ifndef SW_TOKENIZER_VOCABULARY_H
#define SW_TOKENIZER_VOCABULARY_H

#include "base/json_read.h"

enum { SW_MAX_VOCABULARY = 1 << 24, SW_MAX_PIECE_SIZE = 4096 };

/* Tables are as long as the largest id, so one number in a small file must not be able to set it.
 */
enum { SW_MAX_UNUSED_IDS = 1 << 16 };

typedef struct sw_map_slot sw_map_slot;

/* From bytes to numbers. It borrows its keys. */
typedef struct {
    sw_map_slot *slots;
    size_t mask;
} sw_map;

/* Makes room for `count` keys. False if memory ran out. */
bool sw_map_create(sw_map *map, size_t count, sw_arena *arena);

/* A repeated key takes the later value. */
void sw_map_set(sw_map *map, const void *key, size_t size, int32_t value);

/* -1 if the key is absent. */
int32_t sw_map_get(const sw_map *map, const void *key, size_t size);

typedef struct {
    size_t size;         /* one more than the largest id */
    const char **pieces; /* [size]; NULL where an id is unused */
    size_t longest;      /* in bytes */
    sw_map ids;
} sw_vocabulary;

/* Reads {piece: id}, or a list of [piece, score] in the order of the ids. */
shapwise_status sw_vocabulary_read(json_object *vocab, sw_arena *arena, sw_vocabulary *vocabulary,
                                   shapwise_error *error);

/* -1 if `piece` is NULL or unknown. */
int32_t sw_vocabulary_find(const sw_vocabulary *vocabulary, const char *piece);

#endif
