/* A node of a forest, as trees/forest.h keeps it and the prediction kernel reads it. */
#ifndef SW_KERNELS_TREES_NODE_H
#define SW_KERNELS_TREES_NODE_H

#include <stdint.h>

typedef enum { SW_NODE_LEAF = 0, SW_NODE_NUMBER = 1, SW_NODE_SET = 2 } sw_node_kind;

typedef struct {
    union {
        int32_t threshold; /* a number split: see sw_goes_right */
        uint32_t set;      /* a set split: where its words start in `sets` */
        uint32_t value;    /* a leaf: where its values start in `values` */
    };
    uint32_t column;       /* 0 for a leaf */
    uint32_t left;         /* in `nodes`; the right child is the next. A leaf points to itself */
    uint16_t kind;         /* sw_node_kind */
    uint16_t missing_left; /* 0 or 1 */
} sw_node;

#endif
