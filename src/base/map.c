#include "base/map.h"

#include <string.h>

#include "base/hash.h"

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
