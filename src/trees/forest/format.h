/* The names in our own safetensors files. docs/tree-models.md defines the format, and every
 * version that was ever written must stay readable. */
#ifndef SW_TREES_FOREST_FORMAT_H
#define SW_TREES_FOREST_FORMAT_H

#include "formats/safetensors.h"
#include "trees/forest/forest.h"

#define SW_FOREST_FORMAT "shapwise-forest"
#define SW_FOREST_FORMAT_VERSION "1"

enum { SW_FLAG_MISSING_LEFT = 1, SW_FLAG_SET = 2 };

typedef enum {
    SW_PART_BASE,
    SW_PART_TREE_NODES,
    SW_PART_TREE_SCORE,
    SW_PART_TREE_WIDTH,
    SW_PART_NODE_LEFT,
    SW_PART_NODE_RIGHT,
    SW_PART_NODE_COLUMN,
    SW_PART_NODE_FLAGS,
    SW_PART_NODE_THRESHOLD,
    SW_PART_NODE_COVER,
    SW_PART_LEAF_VALUES,
    SW_PART_SET_SIZES,
    SW_PART_SET_MEMBERS,
    SW_PART_MISSING_MARKER,
    SW_PART_COUNT
} sw_forest_part;

/* A tensor of one dimension. */
typedef struct {
    const char *name;
    sw_dtype dtype;
} sw_part_format;

extern const sw_part_format sw_forest_parts[SW_PART_COUNT];

/* By sw_link and by sw_code_rounding; each list ends with NULL. */
extern const char *const sw_link_names[];
extern const char *const sw_rounding_names[];

/* Appends the whole file to `bytes`. */
shapwise_status sw_forest_write(const sw_forest *forest, sw_buffer *bytes, shapwise_error *error);

#endif
