/* A value is one run of bytes without pointers, so that it is copied and compared whole: its type,
 * its size, and then its content. A text ends in a NUL. A number is a double, and then its digits
 * as a text. A list holds its items; an object, each member after its key. */
#include "core/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json_read.h"
#include "base/memory.h"
#include "base/number.h"

enum { HEAD = 1 + sizeof(uint32_t), LONGEST_PLAIN_KEY = 32 };

/* ---- Reading ---- */

static const char *content_of(const shapwise_value *value)
{
    return (const char *)value + HEAD;
}

shapwise_type shapwise_value_type(const shapwise_value *value)
{
    return value ? (shapwise_type) * (const uint8_t *)value : SHAPWISE_TYPE_NULL;
}

size_t shapwise_value_size(const shapwise_value *value)
{
    uint32_t size = 0;

    if (value)
        memcpy(&size, (const char *)value + 1, sizeof size);
    return size;
}

double shapwise_value_number(const shapwise_value *value)
{
    double number = NAN;

    if (shapwise_value_type(value) == SHAPWISE_TYPE_BOOL)
        return *content_of(value);
    if (shapwise_value_type(value) == SHAPWISE_TYPE_NUMBER)
        memcpy(&number, content_of(value), sizeof number);
    return number;
}

const char *shapwise_value_text(const shapwise_value *value, size_t *size)
{
    const shapwise_type type = shapwise_value_type(value);
    const size_t start = HEAD + (type == SHAPWISE_TYPE_NUMBER ? sizeof(double) : 0);
    const bool has_text = type == SHAPWISE_TYPE_NUMBER || type == SHAPWISE_TYPE_STRING;

    if (size)
        *size = has_text ? shapwise_value_size(value) - start - 1 : 0;
    return has_text ? (const char *)value + start : NULL;
}

int shapwise_value_next(const shapwise_value *value, shapwise_member *member)
{
    const shapwise_type type = shapwise_value_type(value);

    if (type != SHAPWISE_TYPE_LIST && type != SHAPWISE_TYPE_OBJECT)
        return 0;

    const char *at = member->value
                         ? (const char *)member->value + shapwise_value_size(member->value)
                         : content_of(value);

    if (at == (const char *)value + shapwise_value_size(value))
        return 0;
    member->key = type == SHAPWISE_TYPE_OBJECT ? at : NULL;
    member->value = (const shapwise_value *)(member->key ? at + strlen(at) + 1 : at);
    return 1;
}

const shapwise_value *shapwise_value_get(const shapwise_value *object, const char *key)
{
    for (shapwise_member at = {0}; key && shapwise_value_next(object, &at) && at.key;)
        if (strcmp(at.key, key) == 0)
            return at.value;
    return NULL;
}

const shapwise_value *sw_get(const shapwise_value *object, const char *key)
{
    const shapwise_value *member = shapwise_value_get(object, key);

    return shapwise_value_type(member) == SHAPWISE_TYPE_NULL ? NULL : member;
}

const char *sw_get_string(const shapwise_value *object, const char *key, const char *fallback)
{
    const shapwise_value *member = shapwise_value_get(object, key);

    return shapwise_value_type(member) == SHAPWISE_TYPE_STRING ? content_of(member) : fallback;
}

double sw_get_number(const shapwise_value *object, const char *key, double fallback)
{
    const shapwise_value *member = shapwise_value_get(object, key);

    return shapwise_value_type(member) == SHAPWISE_TYPE_NUMBER ? shapwise_value_number(member)
                                                               : fallback;
}

bool sw_get_flag(const shapwise_value *object, const char *key)
{
    const shapwise_value *member = shapwise_value_get(object, key);

    return shapwise_value_type(member) == SHAPWISE_TYPE_BOOL && *content_of(member);
}

bool sw_values_equal(const shapwise_value *a, const shapwise_value *b)
{
    const size_t size = shapwise_value_size(a);

    return a == b || (a && b && size == shapwise_value_size(b) && memcmp(a, b, size) == 0);
}

const shapwise_value *sw_value_copy(const shapwise_value *value, sw_arena *arena)
{
    return sw_arena_copy(arena, value, shapwise_value_size(value), 1);
}

const shapwise_value **sw_values_copy(const shapwise_value *const *values, size_t count,
                                      sw_arena *arena)
{
    const shapwise_value **copies = values ? sw_arena_alloc(arena, count, sizeof(void *)) : NULL;

    for (size_t i = 0; copies && i < count; i++)
        copies[i] = sw_value_copy(values[i], arena);
    return copies;
}

/* ---- Building ---- */

static void set_head(char *head, shapwise_type type, size_t size)
{
    head[0] = (char)type;
    memcpy(head + 1, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
}

/* DEL and the C1 controls are legal in JSON, but a terminal would act on them. */
static bool needs_escape(const unsigned char *at, const unsigned char *end)
{
    return *at < 0x20 || *at == '"' || *at == '\\' || *at == 0x7F ||
           (*at == 0xC2 && at + 1 < end && at[1] >= 0x80 && at[1] < 0xA0);
}

static void add_json_string(sw_buffer *json, const char *text, size_t size)
{
    const unsigned char *end = (const unsigned char *)text + size;

    sw_buffer_add_char(json, '"');
    for (const unsigned char *at = (const unsigned char *)text;; at++) {
        const unsigned char *plain = at;

        while (at < end && !needs_escape(at, end))
            at++;
        sw_buffer_add(json, plain, (size_t)(at - plain));
        if (at == end)
            break;
        if (*at == '"' || *at == '\\' || *at == '\n')
            sw_buffer_printf(json, "\\%c", *at == '\n' ? 'n' : *at);
        else
            sw_buffer_printf(json, "\\u%04x", *at == 0xC2 ? *++at : *at);
    }
    sw_buffer_add_char(json, '"');
}

/* This runs for every number of every row, so a plain key is added in one piece. */
static void add_json_key(sw_buffer *json, const char *key)
{
    char piece[sizeof ", \"\": " + LONGEST_PLAIN_KEY] = ", \"";
    const char *last = json->size ? &json->bytes[json->size - 1] : "\n";
    const size_t start = *last == '{' || *last == '[' || *last == '\n' ? 2 : 0;
    size_t size = 0;

    for (; key && size < LONGEST_PLAIN_KEY && key[size] >= '_' && key[size] <= 'z'; size++)
        piece[3 + size] = key[size];
    if (key && !key[size]) {
        memcpy(piece + 3 + size, "\": ", sizeof "\": ");
        sw_buffer_add(json, piece + start, size + 6 - start);
        return;
    }
    sw_buffer_add(json, piece, 2 - start);
    if (key) {
        add_json_string(json, key, strlen(key));
        sw_buffer_add_text(json, ": ");
    }
}

/* Adds the key and, unless it is JSON, the head of a value with `size` bytes of content. */
static void begin(sw_builder *builder, const char *key, shapwise_type type, size_t size)
{
    char head[HEAD];

    if (builder->json) {
        add_json_key(&builder->bytes, key);
        return;
    }
    if (key)
        sw_buffer_add(&builder->bytes, key, strlen(key) + 1);
    set_head(head, type, HEAD + size);
    builder->bytes.failed |= builder->bytes.size + size > UINT32_MAX - 2 * HEAD;
    sw_buffer_add(&builder->bytes, head, HEAD);
}

static void put_null(sw_builder *builder, const char *key)
{
    begin(builder, key, SHAPWISE_TYPE_NULL, 0);
    if (builder->json)
        sw_buffer_add_text(&builder->bytes, "null");
}

void sw_put_bool(sw_builder *builder, const char *key, bool value)
{
    begin(builder, key, SHAPWISE_TYPE_BOOL, 1);
    if (builder->json)
        sw_buffer_add_text(&builder->bytes, value ? "true" : "false");
    else
        sw_buffer_add_char(&builder->bytes, (char)value);
}

void sw_put_bytes(sw_builder *builder, const char *key, const char *bytes, size_t size)
{
    begin(builder, key, SHAPWISE_TYPE_STRING, size + 1);
    if (builder->json) {
        add_json_string(&builder->bytes, bytes, size);
    } else {
        sw_buffer_add(&builder->bytes, bytes, size);
        sw_buffer_add_char(&builder->bytes, '\0');
    }
}

void sw_put_string(sw_builder *builder, const char *key, const char *text)
{
    if (text)
        sw_put_bytes(builder, key, text, strlen(text));
    else
        put_null(builder, key);
}

static void put_numeral(sw_builder *builder, const char *key, double number, const char *digits,
                        size_t size)
{
    begin(builder, key, SHAPWISE_TYPE_NUMBER, sizeof number + size + 1);
    if (!builder->json)
        sw_buffer_add(&builder->bytes, &number, sizeof number);
    sw_buffer_add(&builder->bytes, digits, size + !builder->json);
}

void sw_put_number(sw_builder *builder, const char *key, double number)
{
    char digits[SW_NUMBER_SIZE];

    if (isfinite(number))
        put_numeral(builder, key, number, digits, sw_number_format(number, digits));
    else
        put_null(builder, key);
}

void sw_put_count(sw_builder *builder, const char *key, uint64_t count)
{
    char digits[SW_NUMBER_SIZE];
    const int size = snprintf(digits, sizeof digits, "%" PRIu64, count);

    put_numeral(builder, key, (double)count, digits, (size_t)size);
}

void sw_put_digits(sw_builder *builder, const char *key, const char *digits)
{
    double number;

    if (sw_number_parse(digits, strlen(digits), &number))
        put_numeral(builder, key, number, digits, strlen(digits));
    else
        put_null(builder, key);
}

/* Until it is closed, its size field holds the start of the one around it. */
static void open_container(sw_builder *builder, const char *key, bool list)
{
    const shapwise_type type = list ? SHAPWISE_TYPE_LIST : SHAPWISE_TYPE_OBJECT;
    sw_buffer *bytes = &builder->bytes;

    begin(builder, key, type, 0);
    if (builder->json) {
        sw_buffer_add_char(bytes, list ? '[' : '{');
        builder->open = builder->open << 1 | list;
    } else if (!bytes->failed) {
        set_head(bytes->bytes + bytes->size - HEAD, type, builder->open);
        builder->open = bytes->size - HEAD;
    }
}

void sw_open_object(sw_builder *builder, const char *key)
{
    open_container(builder, key, false);
}

void sw_open_list(sw_builder *builder, const char *key)
{
    open_container(builder, key, true);
}

void sw_close(sw_builder *builder)
{
    sw_buffer *bytes = &builder->bytes;
    const size_t start = builder->open;

    if (builder->json) {
        sw_buffer_add_char(bytes, builder->open & 1 ? ']' : '}');
        builder->open >>= 1;
    } else if (!bytes->failed) {
        const shapwise_value *value = (const shapwise_value *)(bytes->bytes + start);

        builder->open = shapwise_value_size(value);
        set_head(bytes->bytes + start, shapwise_value_type(value), bytes->size - start);
    }
}

void sw_put_strings(sw_builder *builder, const char *key, const char *const *texts, size_t count)
{
    sw_open_list(builder, key);
    for (size_t i = 0; i < count; i++)
        sw_put_string(builder, NULL, texts[i]);
    sw_close(builder);
}

void sw_put_value(sw_builder *builder, const char *key, const shapwise_value *value)
{
    const shapwise_type type = shapwise_value_type(value);
    const size_t around = builder->open; /* deep nesting shifts its bits out */
    size_t size;
    const char *text = shapwise_value_text(value, &size);

    if (type == SHAPWISE_TYPE_NULL) {
        put_null(builder, key);
    } else if (type == SHAPWISE_TYPE_BOOL) {
        sw_put_bool(builder, key, *content_of(value));
    } else if (type == SHAPWISE_TYPE_NUMBER) {
        put_numeral(builder, key, shapwise_value_number(value), text, size);
    } else if (type == SHAPWISE_TYPE_STRING) {
        sw_put_bytes(builder, key, text, size);
    } else {
        open_container(builder, key, type == SHAPWISE_TYPE_LIST);
        sw_put_members(builder, value);
        sw_close(builder);
        builder->open = around;
    }
}

void sw_put_members_except(sw_builder *builder, const shapwise_value *object,
                           const char *const *keys, size_t n_keys)
{
    for (shapwise_member at = {0}; shapwise_value_next(object, &at);) {
        size_t i = 0;

        while (i < n_keys && strcmp(at.key, keys[i]) != 0)
            i++;
        if (i == n_keys)
            sw_put_value(builder, at.key, at.value);
    }
}

void sw_put_members(sw_builder *builder, const shapwise_value *object)
{
    sw_put_members_except(builder, object, NULL, 0);
}

const shapwise_value *sw_build_shared(sw_builder *builder, const shapwise_value *last,
                                      sw_arena *arena)
{
    const char *content = sw_buffer_text(&builder->bytes);
    const size_t size = builder->bytes.size;

    if (builder->bytes.failed) {
        arena->failed = true;
        last = NULL;
    } else if (shapwise_value_size(last) != HEAD + size ||
               memcmp(content_of(last), content, size) != 0) {
        char *bytes = sw_arena_alloc(arena, HEAD + size, 1);

        if (bytes) {
            set_head(bytes, SHAPWISE_TYPE_OBJECT, HEAD + size);
            memcpy(bytes + HEAD, content, size);
        }
        last = (const shapwise_value *)bytes;
    }
    sw_buffer_free(&builder->bytes);
    return last;
}

const shapwise_value *sw_build(sw_builder *builder, sw_arena *arena)
{
    return sw_build_shared(builder, NULL, arena);
}

/* ---- JSON ---- */

static void put_json_members(sw_builder *builder, json_object *json)
{
    for (sw_json_member at = {0}; sw_json_each(json, &at);)
        sw_put_json(builder, at.key, at.value);
    for (size_t i = 0; i < sw_json_length(json); i++)
        sw_put_json(builder, NULL, json_object_array_get_idx(json, i));
}

static void put_json_number(sw_builder *builder, const char *key, json_object *json)
{
    sw_buffer digits = {0};

    sw_json_digits(json, &digits);
    sw_put_digits(builder, key, sw_buffer_text(&digits));
    builder->bytes.failed |= digits.failed;
    sw_buffer_free(&digits);
}

void sw_put_json(sw_builder *builder, const char *key, json_object *json)
{
    const json_type type = json_object_get_type(json);

    if (type == json_type_null) {
        put_null(builder, key);
    } else if (type == json_type_boolean) {
        sw_put_bool(builder, key, json_object_get_boolean(json));
    } else if (type == json_type_string) {
        sw_put_bytes(builder, key, json_object_get_string(json),
                     (size_t)json_object_get_string_len(json));
    } else if (sw_json_is_number(json)) {
        put_json_number(builder, key, json);
    } else {
        open_container(builder, key, type == json_type_array);
        put_json_members(builder, json);
        sw_close(builder);
    }
}

const shapwise_value *sw_value_from_json(json_object *object, sw_arena *arena)
{
    sw_builder builder = {0};

    put_json_members(&builder, object);
    return sw_build(&builder, arena);
}

void sw_value_write(const shapwise_value *value, sw_buffer *json)
{
    sw_builder builder = {.json = true};

    sw_put_value(&builder, NULL, value);
    sw_buffer_add(json, builder.bytes.bytes, builder.bytes.size);
    json->failed |= builder.bytes.failed;
    sw_buffer_free(&builder.bytes);
}

size_t shapwise_value_json(const shapwise_value *value, char *text, size_t size)
{
    sw_buffer json = {0};

    sw_value_write(value, &json);

    const size_t length = json.failed ? 0 : json.size;

    if (text)
        (void)snprintf(text, size, "%s", length ? json.bytes : "");
    sw_buffer_free(&json);
    return length;
}
