/* Reading FlatBuffers by field number. Every place is checked. What is absent or out of bounds
 * reads as empty, and the latter also marks the reader as damaged, so many reads need one check. */
#ifndef SW_TREES_READERS_FLATBUFFER_H
#define SW_TREES_READERS_FLATBUFFER_H

#include "base/memory.h"
#include "base/utf8.h"

typedef struct {
    sw_arena *arena;
    size_t allowance; /* the items still to be copied: fields that share bytes can ask for any
                         number */
    bool damaged;
} sw_flat_reader;

typedef struct {
    sw_flat_reader *reader;
    sw_span buffer;
    size_t at; /* 0 if it is absent */
} sw_flat_table;

typedef enum {
    SW_FLAT_U8,
    SW_FLAT_U16,
    SW_FLAT_I32,
    SW_FLAT_U32,
    SW_FLAT_F32,
    SW_FLAT_F64
} sw_flat_type;

/* For buffers of `size` bytes in all. Copies go in `arena`. */
sw_flat_reader sw_flat_reader_make(size_t size, sw_arena *arena);
sw_flat_table sw_flat_root(sw_flat_reader *reader, sw_span buffer);
sw_flat_table sw_flat_child(sw_flat_table table, size_t field);

/* A vector of tables. An item past its end is absent. */
size_t sw_flat_count(sw_flat_table table, size_t field);
sw_flat_table sw_flat_item(sw_flat_table table, size_t field, size_t number);

double sw_flat_decode(const char *bytes, sw_flat_type type);
double sw_flat_number(sw_flat_table table, size_t field, sw_flat_type type, double fallback);

static inline int64_t sw_flat_integer(sw_flat_table table, size_t field, sw_flat_type type,
                                      int32_t fallback)
{
    return (int64_t)sw_flat_number(table, field, type, fallback);
}

/* Copies a vector of `count` structs, each of `width` numbers. */
const double *sw_flat_numbers(sw_flat_table table, size_t field, sw_flat_type type, size_t width,
                              size_t *count);

/* Never NULL. */
const char *sw_flat_string(sw_flat_table table, size_t field);

/* Borrowed from the buffer. */
sw_span sw_flat_bytes(sw_flat_table table, size_t field);

#endif
