#include "base/json_read.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/system/process.h"
#include "base/utf8.h"

/* Two bytes of text make an object, which takes json-c nearly a kilobyte. */
enum { MOST_CONTAINERS = 1 << 23 };

/* Behind a whole number, it makes json-c keep all the digits. */
static const char whole_mark[] = "E+000";

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* Those in strings count too, since json-c also takes single quotes and comments. The limit is far
 * above what any text holds. */
static size_t count_openings(const char *bytes, size_t size)
{
    size_t count = 0;

    for (size_t at = 0; at < size; at++)
        count += bytes[at] == '{' || bytes[at] == '[';
    return count;
}

static bool is_blank(const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++)
        if (!bytes[at] || !strchr(" \t\r\n", bytes[at]))
            return false;
    return true;
}

/* Why the parse gave no whole object or array, or NULL if it did. */
static const char *find_fault(json_tokener *tokener, const json_object *parsed, const char *bytes,
                              size_t size)
{
    const enum json_tokener_error code = json_tokener_get_error(tokener);
    const size_t end = json_tokener_get_parse_end(tokener);

    if (code == json_tokener_continue)
        return "it ends too early";
    if (code != json_tokener_success)
        return json_tokener_error_desc(code);
    if (!json_object_is_type(parsed, json_type_object) &&
        !json_object_is_type(parsed, json_type_array))
        return "it is not an object or an array";
    return is_blank(bytes + end, size - end) ? NULL : "more text follows it";
}

/* The code unit of the \uXXXX at `text`, which has six bytes; 0 if it is something else. */
static long escaped_unit(const char *text)
{
    const char digits[] = {text[2], text[3], text[4], text[5], '\0'};

    if (text[0] != '\\' || text[1] != 'u' || strspn(digits, "0123456789abcdefABCDEF") != 4)
        return 0;
    return strtol(digits, NULL, 16);
}

/* The size of the number at `text`; `clipped` says if it is a whole one beyond 64 bits. */
static size_t measure_number(const char *text, size_t room, bool *clipped)
{
    const size_t sign = text[0] == '-';
    const char *limit = sign ? "9223372036854775808" : "18446744073709551615";
    size_t size = sign, digits = 0;

    for (; size < room && (is_digit(text[size]) || (text[size] && strchr(".eE+-", text[size])));
         size++)
        digits += is_digit(text[size]);
    *clipped =
        sign + digits == size &&
        (digits == strlen(limit) ? memcmp(text + sign, limit, digits) > 0 : digits > strlen(limit));
    return size;
}

/* json-c 0.16 turns some escaped surrogate pairs, such as U+2D800's, into U+FFFD, and clips whole
 * numbers to 64 bits. If there is either, `plain` gets the text with each pair as UTF-8, and with
 * an exponent behind each such number: json-c keeps the text of a fraction. */
static void protect(const char *bytes, size_t size, sw_buffer *plain)
{
    enum { UNIT = 6, PAIR = 2 * UNIT };
    size_t copied = 0;
    bool quoted = false;

    for (size_t at = 0; at + PAIR <= size; at++) {
        quoted ^= bytes[at] == '"';
        if (!quoted && (bytes[at] == '-' || is_digit(bytes[at]))) {
            bool clipped;

            at += measure_number(bytes + at, size - at, &clipped) - 1;
            if (clipped) {
                sw_buffer_add(plain, bytes + copied, at + 1 - copied);
                sw_buffer_add_text(plain, whole_mark);
                copied = at + 1;
            }
        }
        if (bytes[at] != '\\')
            continue;

        const long high = escaped_unit(bytes + at), low = escaped_unit(bytes + at + UNIT);
        utf8proc_uint8_t character[4];

        if (high >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
            utf8proc_encode_char((int32_t)(0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF)),
                                 character);
            sw_buffer_add(plain, bytes + copied, at - copied);
            sw_buffer_add(plain, character, sizeof character);
            copied = at + PAIR;
        }
        at++; /* the escaped character may itself be a backslash */
    }
    if (copied)
        sw_buffer_add(plain, bytes + copied, size - copied);
}

typedef struct {
    size_t outer_keys;
    size_t memory; /* the most that json-c's objects can take, in bytes */
} outline;

static outline outline_of(const char *bytes, size_t size)
{
    enum { A_BYTE = 4, A_VALUE = 128, A_KEY = 192, A_CONTAINER = 1024, THE_PARSER = 4096 };
    outline found = {.memory = THE_PARSER + A_BYTE * size};
    size_t depth = 0;
    bool quoted = false;

    for (size_t at = 0; at < size && depth <= SW_JSON_MAX_DEPTH; at++) {
        const char byte = bytes[at];

        at += byte == '\\';
        quoted ^= byte == '"';
        if (quoted)
            continue;

        const bool opens = byte == '{' || byte == '[';

        depth += (size_t)opens - (depth && (byte == '}' || byte == ']'));
        found.outer_keys += byte == ':' && depth == 1;
        found.memory += opens ? A_CONTAINER : byte == ':' ? A_KEY : byte == ',' ? A_VALUE : 0;
    }
    return found;
}

/* When an allocation fails, json-c 0.16 may crash, drop a member or blame the text. So the memory
 * is asked for first, and given back untouched. */
static bool has_room_for(size_t memory)
{
    void *room = sw_aligned_alloc(memory, 1);
    const bool found = room != NULL;

    sw_free(room);
    return found;
}

static shapwise_status parse_checked(const char *bytes, size_t size, json_object **value,
                                     shapwise_error *error)
{
    json_tokener *tokener = has_room_for(outline_of(bytes, size).memory)
                                ? json_tokener_new_ex(SW_JSON_MAX_DEPTH)
                                : NULL;

    if (!tokener)
        return sw_no_memory(error);

    /* On Windows, json-c would otherwise change the locale of every thread. */
    const sw_locale previous = sw_locale_enter();
    json_object *parsed = json_tokener_parse_ex(tokener, bytes, (int)size);

    sw_locale_leave(previous);

    const char *fault = find_fault(tokener, parsed, bytes, size);
    const size_t end = json_tokener_get_parse_end(tokener);

    json_tokener_free(tokener);
    if (fault) {
        json_object_put(parsed);
        return sw_fail(error, SHAPWISE_INVALID,
                       "invalid JSON near byte %zu (%s); check that it is whole and undamaged", end,
                       fault);
    }
    *value = parsed;
    return SHAPWISE_OK;
}

shapwise_status sw_json_parse(const char *bytes, size_t size, json_object **value,
                              shapwise_error *error)
{
    if (size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0) {
        bytes += 3;
        size -= 3;
    }
    if (size >= INT_MAX ||
        (size > MOST_CONTAINERS && count_openings(bytes, size) > MOST_CONTAINERS))
        return sw_fail(error, SHAPWISE_INVALID,
                       "the JSON is past the limit of 2 GiB, or of %d objects and lists; split it "
                       "into lines, or save an XGBoost model as .ubj",
                       MOST_CONTAINERS);

    const size_t valid = sw_utf8_valid_size(bytes, size);

    if (valid < size)
        return sw_fail(error, SHAPWISE_INVALID, "invalid UTF-8 at byte %zu; save it as UTF-8",
                       valid);

    sw_buffer plain = {0};

    protect(bytes, size, &plain);

    const shapwise_status status = plain.failed ? sw_no_memory(error)
                                   : plain.size
                                       ? parse_checked(plain.bytes, plain.size, value, error)
                                       : parse_checked(bytes, size, value, error);

    sw_buffer_free(&plain);
    return status;
}

shapwise_status sw_json_load(const char *path, json_object **value, shapwise_error *error)
{
    sw_buffer content = {0};
    shapwise_status status = sw_file_read_at_most(path, SW_LARGEST_SIDE_FILE, &content, error);

    if (status == SHAPWISE_OK) {
        status = sw_json_parse(sw_buffer_text(&content), content.size, value, error);
        if (status != SHAPWISE_OK)
            sw_error_prefix(error, "%s", path);
    }
    sw_buffer_free(&content);
    return status;
}

bool sw_json_repeats_key(const char *bytes, size_t size, const json_object *parsed)
{
    return json_object_is_type(parsed, json_type_object) &&
           outline_of(bytes, size).outer_keys > (size_t)json_object_object_length(parsed);
}

json_object *sw_json_get(const json_object *object, const char *key)
{
    json_object *member = NULL;

    return json_object_object_get_ex(object, key, &member) ? member : NULL;
}

const char *sw_json_get_string(const json_object *object, const char *key, const char *fallback)
{
    json_object *member = sw_json_get(object, key);

    return json_object_is_type(member, json_type_string) ? json_object_get_string(member)
                                                         : fallback;
}

double sw_json_get_number(const json_object *object, const char *key, double fallback)
{
    const json_object *member = sw_json_get(object, key);

    return sw_json_is_number(member) ? json_object_get_double(member) : fallback;
}

int64_t sw_json_get_integer(const json_object *object, const char *key, int64_t fallback)
{
    const json_object *member = sw_json_get(object, key);

    return json_object_is_type(member, json_type_int) ? json_object_get_int64(member) : fallback;
}

bool sw_json_get_bool(const json_object *object, const char *key, bool fallback)
{
    const json_object *member = sw_json_get(object, key);

    return json_object_is_type(member, json_type_boolean) ? json_object_get_boolean(member) != 0
                                                          : fallback;
}

bool sw_json_is_number(const json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

size_t sw_json_length(const json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

bool sw_json_each(json_object *object, sw_json_member *member)
{
    if (!json_object_is_type(object, json_type_object))
        return false;

    const struct json_object_iterator end = json_object_iter_end(object);

    if (member->key)
        json_object_iter_next(&member->place);
    else
        member->place = json_object_iter_begin(object);
    if (json_object_iter_equal(&member->place, &end))
        return false;
    member->key = json_object_iter_peek_name(&member->place);
    member->value = json_object_iter_peek_value(&member->place);
    return true;
}

/* As it was written, unless that is one of the forms that only json-c takes: NaN, 01.5, 1. or 1e.
 */
void sw_json_digits(json_object *number, sw_buffer *json)
{
    if (!json_object_is_type(number, json_type_double)) {
        const char *whole = json_object_to_json_string(number);

        json->failed |= !whole;
        sw_buffer_add_text(json, whole ? whole : "");
        return;
    }

    const char *text = json_object_get_userdata(number);
    const char *digits = text ? text + (text[0] == '-') : "", *point = strchr(digits, '.');
    const char *mark = strstr(digits, whole_mark);
    char plain[SW_NUMBER_SIZE] = "null";

    if (text && is_digit(digits[0]) && !(digits[0] == '0' && is_digit(digits[1])) &&
        (!point || is_digit(point[1])) && is_digit(digits[strlen(digits) - 1])) {
        sw_buffer_add(json, text,
                      mark && !mark[strlen(whole_mark)] ? (size_t)(mark - text) : strlen(text));
        return;
    }
    if (isfinite(json_object_get_double(number)))
        sw_number_format(json_object_get_double(number), plain);
    sw_buffer_add_text(json, plain);
}
