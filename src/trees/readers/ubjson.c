/* UBJSON into json-c's values, so that one reader serves both of XGBoost's formats. */
#include "trees/readers/ubjson.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "trees/forest/builder.h"

/* An object takes json-c nearly a kilobyte, and two bytes can ask for one. In XGBoost's files a key
 * of at least ten bytes goes with each. */
enum { FREE_CONTAINERS = 1024, BYTES_A_CONTAINER = 8 };

/* After a failure, reads do nothing and give zeros. */
typedef struct {
    const uint8_t *start, *at, *end;
    size_t n_containers;
    shapwise_status status;
    shapwise_error *error;
} cursor;

typedef union {
    uint64_t all;
    uint32_t low;
    double number;
    float single;
} number_bits;

static json_object *parse_value(cursor *in, size_t depth);

/* The bytes of a number of this type; 0 for any other marker. */
static size_t number_size(char type)
{
    static const uint8_t sizes[UCHAR_MAX + 1] = {
        ['i'] = 1, ['U'] = 1, ['I'] = 2, ['l'] = 4, ['L'] = 8, ['d'] = 4, ['D'] = 8};

    return sizes[(uint8_t)type];
}

static bool is_integer(char type)
{
    return number_size(type) > 0 && type != 'd' && type != 'D';
}

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | bytes[i];
    return bits;
}

static int64_t decode_integer(char type, const uint8_t *bytes)
{
    const size_t size = number_size(type);
    const uint64_t sign = type == 'U' || size == 0 ? 0 : (uint64_t)1 << (8 * size - 1);

    return (int64_t)((big_endian(bytes, size) ^ sign) - sign);
}

static double decode_number(char type, const uint8_t *bytes)
{
    if (type == 'd')
        return (number_bits){.low = (uint32_t)big_endian(bytes, 4)}.single;
    return type == 'D' ? (number_bits){.all = big_endian(bytes, 8)}.number
                       : (double)decode_integer(type, bytes);
}

static void require(cursor *in, bool valid)
{
    if (!valid && !in->status)
        in->status =
            sw_damaged(in->error, "invalid UBJSON near byte %zu", (size_t)(in->at - in->start));
}

static bool allocated(cursor *in, bool done)
{
    if (!done && !in->status)
        in->status = sw_no_memory(in->error);
    return done;
}

static const uint8_t *take(cursor *in, uint64_t size)
{
    if (size > (size_t)(in->end - in->at) && !in->status)
        in->status = sw_damaged(in->error, "the file ends too early");
    if (in->status)
        return NULL;
    in->at += size;
    return in->at - size;
}

static char take_marker(cursor *in)
{
    const char *marker = (const char *)take(in, 1);

    return *(marker ? marker : "");
}

/* Steps over the next byte if it is `marker`. */
static bool accept(cursor *in, char marker)
{
    const bool found = in->at < in->end && *in->at == (uint8_t)marker;

    in->at += found;
    return found;
}

static size_t take_count(cursor *in)
{
    const char type = take_marker(in);

    require(in, is_integer(type));

    const uint8_t *bytes = take(in, number_size(type));
    const int64_t number = bytes ? decode_integer(type, bytes) : 0;

    require(in, number >= 0 && number <= INT_MAX);
    return in->status ? 0 : (size_t)number;
}

static void free_view(json_object *array, void *view)
{
    (void)array;
    sw_free(view);
}

static void parse_typed_items(cursor *in, json_object *array)
{
    sw_numbers *view = sw_calloc(1, sizeof *view);

    if (!view) {
        in->status = sw_no_memory(in->error);
        return;
    }
    json_object_set_userdata(array, view, free_view);
    view->type = take_marker(in);
    require(in, take_marker(in) == '#' && number_size(view->type) > 0);
    view->count = take_count(in);
    view->packed = take(in, (uint64_t)view->count * number_size(view->type));
}

/* Fills an array or an object, which either states its count or ends with a bracket. */
static void parse_items(cursor *in, size_t depth, json_object *container)
{
    const bool keyed = json_object_is_type(container, json_type_object), counted = accept(in, '#');
    size_t left = counted ? take_count(in) : 0;
    sw_buffer key = {0};

    while (!in->status && (counted ? left-- > 0 : !accept(in, keyed ? '}' : ']'))) {
        const size_t size = keyed ? take_count(in) : 0;
        const uint8_t *name = take(in, size);
        json_object *item = parse_value(in, depth + 1);

        sw_buffer_truncate(&key, 0);
        if (keyed && name)
            sw_buffer_add(&key, name, size);
        if (!allocated(in, !key.failed) ||
            !allocated(in, (keyed ? json_object_object_add(container, sw_buffer_text(&key), item)
                                  : json_object_array_add(container, item)) == 0))
            json_object_put(item);
    }
    sw_buffer_free(&key);
}

static json_object *parse_scalar(cursor *in, char type)
{
    const bool is_flag = type == 'T' || type == 'F';
    const size_t size = type == 'S' ? take_count(in) : number_size(type);
    const uint8_t *bytes = take(in, size);

    require(in, type == 'S' || is_flag || size > 0);
    return in->status         ? NULL
           : type == 'S'      ? json_object_new_string_len((const char *)bytes, (int)size)
           : is_flag          ? json_object_new_boolean(type == 'T')
           : is_integer(type) ? json_object_new_int64(decode_integer(type, bytes))
                              : json_object_new_double(decode_number(type, bytes));
}

/* The caller frees the value, also on failure. */
static json_object *parse_value(cursor *in, size_t depth)
{
    const char type = take_marker(in);
    const bool nests = type == '[' || type == '{';

    if (!in->status && depth > SW_JSON_MAX_DEPTH)
        in->status = sw_damaged(in->error, "its nesting is too deep");
    else if (nests && ++in->n_containers >
                          FREE_CONTAINERS + (size_t)(in->at - in->start) / BYTES_A_CONTAINER)
        in->status = sw_damaged(in->error, "it holds hardly anything but empty objects and lists");
    if (in->status || type == 'Z')
        return NULL;

    json_object *value = type == '['   ? json_object_new_array()
                         : type == '{' ? json_object_new_object()
                                       : parse_scalar(in, type);

    if (allocated(in, value != NULL) && type == '[' && accept(in, '$'))
        parse_typed_items(in, value);
    else if (value && nests)
        parse_items(in, depth, value);
    return value;
}

bool sw_ubjson_sniff(const void *bytes, size_t size)
{
    const char *text = bytes;

    return size >= 2 && text[0] == '{' && (is_integer(text[1]) || text[1] == '#');
}

shapwise_status sw_ubjson_parse(const void *bytes, size_t size, json_object **value,
                                shapwise_error *error)
{
    cursor in = {bytes, bytes, (const uint8_t *)bytes + size, .error = error};
    json_object *parsed = parse_value(&in, 0);

    require(&in, in.at == in.end);
    if (in.status == SHAPWISE_OK)
        *value = parsed;
    else
        json_object_put(parsed);
    return in.status;
}

sw_numbers sw_numbers_of(const json_object *object, const char *key)
{
    json_object *array = sw_json_get(object, key);
    const sw_numbers *view =
        json_object_is_type(array, json_type_array) ? json_object_get_userdata(array) : NULL;

    return view ? *view : (sw_numbers){.count = sw_json_length(array), .array = array};
}

double sw_number_at(const sw_numbers *numbers, size_t at)
{
    if (at >= numbers->count)
        return NAN;
    if (numbers->packed)
        return decode_number(numbers->type, numbers->packed + at * number_size(numbers->type));

    const json_object *item = json_object_array_get_idx(numbers->array, at);

    return sw_json_is_number(item) ? json_object_get_double(item) : NAN;
}

int64_t sw_integer_at(const sw_numbers *numbers, size_t at)
{
    if (at >= numbers->count || (numbers->packed && !is_integer(numbers->type)))
        return INT64_MIN;
    if (numbers->packed)
        return decode_integer(numbers->type, numbers->packed + at * number_size(numbers->type));

    const json_object *item = json_object_array_get_idx(numbers->array, at);

    if (json_object_is_type(item, json_type_int) || json_object_is_type(item, json_type_boolean))
        return json_object_get_int64(item);
    return INT64_MIN;
}
