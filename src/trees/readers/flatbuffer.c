/* A table starts with its distance from its vtable, which holds its own size, the table's, and each
 * field's place in the table. Any other reference is a distance forward. A vector or a string
 * starts with its length. See https://flatbuffers.dev/internals/ */
#include "trees/readers/flatbuffer.h"

#include <string.h>

static const size_t type_sizes[] = {[SW_FLAT_U8] = 1,  [SW_FLAT_U16] = 2, [SW_FLAT_I32] = 4,
                                    [SW_FLAT_U32] = 4, [SW_FLAT_F32] = 4, [SW_FLAT_F64] = 8};

double sw_flat_decode(const char *bytes, sw_flat_type type)
{
    union {
        int32_t integer;
        uint32_t natural;
        float single;
        double number;
    } item = {.number = 0};

    if (type == SW_FLAT_F64)
        memcpy(&item, bytes, 8);
    else if (type >= SW_FLAT_I32)
        memcpy(&item, bytes, 4);
    else
        memcpy(&item, bytes, type_sizes[type]);
    return type == SW_FLAT_F64   ? item.number
           : type == SW_FLAT_F32 ? (double)item.single
           : type == SW_FLAT_I32 ? (double)item.integer
                                 : (double)item.natural;
}

static bool holds(sw_flat_table table, size_t at, size_t size)
{
    const bool inside = at <= table.buffer.size && size <= table.buffer.size - at;

    table.reader->damaged |= !inside;
    return inside;
}

static double read_at(sw_flat_table table, size_t at, sw_flat_type type)
{
    return holds(table, at, type_sizes[type]) ? sw_flat_decode(table.buffer.bytes + at, type) : 0;
}

static size_t follow(sw_flat_table table, size_t at)
{
    return at + (size_t)read_at(table, at, SW_FLAT_U32);
}

/* Where a field is, or 0. */
static size_t find(sw_flat_table table, size_t field)
{
    if (table.at == 0)
        return 0;

    const size_t vtable = table.at - (size_t)(int64_t)read_at(table, table.at, SW_FLAT_I32);
    const size_t entry = 4 + 2 * field;

    if ((double)entry >= read_at(table, vtable, SW_FLAT_U16))
        return 0;

    const size_t offset = (size_t)read_at(table, vtable + entry, SW_FLAT_U16);

    return offset ? table.at + offset : 0;
}

/* Where a vector's items start. */
static size_t find_vector(sw_flat_table table, size_t field, size_t item_size, size_t *count)
{
    const size_t at = find(table, field), start = at ? follow(table, at) : 0;

    *count = at ? (size_t)read_at(table, start, SW_FLAT_U32) : 0;
    if (*count > 0 && holds(table, start + 4, *count * item_size))
        return start + 4;
    return *count = 0;
}

static size_t allowed(sw_flat_reader *reader, size_t count)
{
    if ((reader->damaged |= count > reader->allowance))
        return 0;
    reader->allowance -= count;
    return count;
}

sw_flat_reader sw_flat_reader_make(size_t size, sw_arena *arena)
{
    return (sw_flat_reader){.arena = arena, .allowance = 4 * size};
}

sw_flat_table sw_flat_root(sw_flat_reader *reader, sw_span buffer)
{
    sw_flat_table root = {reader, buffer, 0};

    root.at = follow(root, 0);
    return root;
}

sw_flat_table sw_flat_child(sw_flat_table table, size_t field)
{
    const size_t at = find(table, field);

    table.at = at ? follow(table, at) : 0;
    return table;
}

size_t sw_flat_count(sw_flat_table table, size_t field)
{
    size_t count;

    find_vector(table, field, 4, &count);
    return count;
}

sw_flat_table sw_flat_item(sw_flat_table table, size_t field, size_t number)
{
    size_t count;
    const size_t start = find_vector(table, field, 4, &count);

    table.at = number < count ? follow(table, start + 4 * number) : 0;
    return table;
}

double sw_flat_number(sw_flat_table table, size_t field, sw_flat_type type, double fallback)
{
    const size_t at = find(table, field);

    return at ? read_at(table, at, type) : fallback;
}

const double *sw_flat_numbers(sw_flat_table table, size_t field, sw_flat_type type, size_t width,
                              size_t *count)
{
    const size_t size = type_sizes[type], start = find_vector(table, field, width * size, count);
    const size_t total = allowed(table.reader, *count * width);
    double *numbers = sw_arena_alloc(table.reader->arena, total, sizeof *numbers);

    for (size_t i = 0; numbers && i < total; i++)
        numbers[i] = sw_flat_decode(table.buffer.bytes + start + i * size, type);
    *count = numbers ? total / width : 0;
    return numbers;
}

sw_span sw_flat_bytes(sw_flat_table table, size_t field)
{
    size_t size;
    const size_t start = find_vector(table, field, 1, &size);

    return (sw_span){table.buffer.bytes + start, size};
}

const char *sw_flat_string(sw_flat_table table, size_t field)
{
    const sw_span text = sw_flat_bytes(table, field);
    const char *copy =
        sw_arena_strndup(table.reader->arena, text.bytes, allowed(table.reader, text.size));

    return copy ? copy : "";
}
