/* A hash table of fixed size, from bytes to numbers. */
#ifndef SW_BASE_MAP_H
#define SW_BASE_MAP_H

#include "base/memory.h"

typedef struct sw_map_slot sw_map_slot;

/* It borrows its keys. */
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

#endif
