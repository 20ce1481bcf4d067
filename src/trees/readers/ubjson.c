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

typedef struct {
    const uint8_t *start, *at, *end;
    size_t n_containers;
    shapwise_error *error;
} cursor;

typedef union {
    uint64_t all;
    uint32_t low;
    double number;
    float single;
} number_bits;

static shapwise_status parse_value(cursor *in, size_t depth, json_object **value);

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

static shapwise_status cut_off(const cursor *in)
{
    return sw_damaged(in->error, "the file ends too early");
}

static shapwise_status malformed(const cursor *in)
{
    return sw_damaged(in->error, "invalid UBJSON near byte %zu", (size_t)(in->at - in->start));
}

/* Steps over the next byte if it is `marker`. */
static bool accept(cursor *in, char marker)
{
    const bool found = in->at < in->end && *in->at == (uint8_t)marker;

    in->at += found;
    return found;
}

/* Reads a count of things, each of at least `item_size` bytes, that must fit in the file. */
static shapwise_status read_count(cursor *in, size_t item_size, size_t *count)
{
    if (in->at == in->end)
        return cut_off(in);

    const char type = (char)*in->at++;

    if (!is_integer(type))
        return malformed(in);
    if ((size_t)(in->end - in->at) < number_size(type))
        return cut_off(in);

    const int64_t number = decode_integer(type, in->at);

    in->at += number_size(type);
    if (number < 0 || number > INT_MAX)
        return malformed(in);
    if ((size_t)number > (size_t)(in->end - in->at) / item_size)
        return cut_off(in);
    *count = (size_t)number;
    return SHAPWISE_OK;
}

static void free_view(json_object *array, void *view)
{
    (void)array;
    sw_free(view);
}

static shapwise_status parse_typed_items(cursor *in, json_object *array)
{
    if (in->end - in->at < 2)
        return cut_off(in);

    sw_numbers view = {.type = (char)*in->at++};
    const size_t size = number_size(view.type);
    const shapwise_status status =
        size > 0 && accept(in, '#') ? read_count(in, size, &view.count) : malformed(in);

    if (status != SHAPWISE_OK)
        return status;

    sw_numbers *kept = sw_calloc(1, sizeof *kept);

    if (!kept)
        return sw_no_memory(in->error);
    view.packed = in->at;
    in->at += view.count * size;
    *kept = view;
    json_object_set_userdata(array, kept, free_view);
    return SHAPWISE_OK;
}

/* Fills an array or an object, which either states its count or ends with a bracket. */
static shapwise_status parse_items(cursor *in, size_t depth, json_object *container)
{
    const bool keyed = json_object_is_type(container, json_type_object), counted = accept(in, '#');
    size_t left = 0, size = 0;
    sw_buffer key = {0};
    shapwise_status status = counted ? read_count(in, 1, &left) : SHAPWISE_OK;

    while (status == SHAPWISE_OK && (counted ? left-- > 0 : !accept(in, keyed ? '}' : ']'))) {
        json_object *item = NULL;

        if (keyed && (status = read_count(in, 1, &size)) == SHAPWISE_OK) {
            sw_buffer_truncate(&key, 0);
            sw_buffer_add(&key, in->at, size);
            in->at += size;
            status = key.failed ? sw_no_memory(in->error) : SHAPWISE_OK;
        }
        if (status == SHAPWISE_OK)
            status = parse_value(in, depth + 1, &item);
        if (status == SHAPWISE_OK &&
            (keyed ? json_object_object_add(container, sw_buffer_text(&key), item)
                   : json_object_array_add(container, item)) != 0)
            status = sw_no_memory(in->error);
        if (status != SHAPWISE_OK)
            json_object_put(item);
    }
    sw_buffer_free(&key);
    return status;
}

static shapwise_status parse_scalar(cursor *in, char type, json_object **value)
{
    const bool is_flag = type == 'T' || type == 'F';
    size_t size = number_size(type);
    const shapwise_status status = type == 'S'       ? read_count(in, 1, &size)
                                   : size || is_flag ? SHAPWISE_OK
                                                     : malformed(in);

    if (status != SHAPWISE_OK)
        return status;
    if ((size_t)(in->end - in->at) < size)
        return cut_off(in);
    *value = type == 'S'        ? json_object_new_string_len((const char *)in->at, (int)size)
             : is_flag          ? json_object_new_boolean(type == 'T')
             : is_integer(type) ? json_object_new_int64(decode_integer(type, in->at))
                                : json_object_new_double(decode_number(type, in->at));
    in->at += size;
    return *value ? SHAPWISE_OK : sw_no_memory(in->error);
}

/* The caller frees `value`, also on failure. */
static shapwise_status parse_value(cursor *in, size_t depth, json_object **value)
{
    if (in->at == in->end)
        return cut_off(in);
    if (depth > SW_JSON_MAX_DEPTH)
        return sw_damaged(in->error, "its nesting is too deep");

    const char type = (char)*in->at++;

    if (type == 'Z')
        return SHAPWISE_OK;
    if (type != '[' && type != '{')
        return parse_scalar(in, type, value);
    if (++in->n_containers > FREE_CONTAINERS + (size_t)(in->at - in->start) / BYTES_A_CONTAINER)
        return sw_damaged(in->error, "it holds hardly anything but empty objects and lists");
    if (!(*value = type == '[' ? json_object_new_array() : json_object_new_object()))
        return sw_no_memory(in->error);
    return type == '[' && accept(in, '$') ? parse_typed_items(in, *value)
                                          : parse_items(in, depth, *value);
}

bool sw_ubjson_sniff(const void *bytes, size_t size)
{
    const char *text = bytes;

    return size >= 2 && text[0] == '{' && (is_integer(text[1]) || text[1] == '#');
}

shapwise_status sw_ubjson_parse(const void *bytes, size_t size, json_object **value,
                                shapwise_error *error)
{
    cursor in = {bytes, bytes, (const uint8_t *)bytes + size, 0, error};
    json_object *parsed = NULL;
    shapwise_status status = parse_value(&in, 0, &parsed);

    if (status == SHAPWISE_OK && in.at != in.end)
        status = malformed(&in);
    if (status == SHAPWISE_OK)
        *value = parsed;
    else
        json_object_put(parsed);
    return status;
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
