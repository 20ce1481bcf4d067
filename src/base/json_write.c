#include "base/json_write.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"

void sw_json_next(sw_buffer *json)
{
    if (json->size && json->bytes[json->size - 1] != '{' && json->bytes[json->size - 1] != '[')
        sw_buffer_add(json, ", ", 2);
}

void sw_json_key(sw_buffer *json, const char *key)
{
    sw_json_next(json);
    sw_json_string(json, key);
    sw_buffer_add(json, ": ", 2);
}

/* DEL and the C1 controls are legal in JSON, but a terminal would act on them. */
static bool needs_escape(const unsigned char *at, const unsigned char *end)
{
    return *at < 0x20 || *at == '"' || *at == '\\' || *at == 0x7F ||
           (*at == 0xC2 && at + 1 < end && at[1] >= 0x80 && at[1] < 0xA0);
}

void sw_json_bytes(sw_buffer *json, const char *text, size_t size)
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

void sw_json_string(sw_buffer *json, const char *text)
{
    if (text)
        sw_json_bytes(json, text, strlen(text));
    else
        sw_buffer_add_text(json, "null");
}

void sw_json_number(sw_buffer *json, double number)
{
    char text[SW_NUMBER_SIZE];

    if (isfinite(number))
        sw_buffer_add(json, text, sw_number_format(number, text));
    else
        sw_buffer_add_text(json, "null");
}

void sw_json_put_string(sw_buffer *json, const char *key, const char *text)
{
    sw_json_key(json, key);
    sw_json_string(json, text);
}

void sw_json_put_number(sw_buffer *json, const char *key, double number)
{
    sw_json_key(json, key);
    sw_json_number(json, number);
}

void sw_json_put_count(sw_buffer *json, const char *key, uint64_t count)
{
    sw_json_key(json, key);
    sw_buffer_printf(json, "%" PRIu64, count);
}

void sw_json_put_bool(sw_buffer *json, const char *key, bool value)
{
    sw_json_key(json, key);
    sw_buffer_add_text(json, value ? "true" : "false");
}

void sw_json_put_strings(sw_buffer *json, const char *key, const char *const *texts, size_t count)
{
    sw_json_key(json, key);
    sw_buffer_add_char(json, '[');
    for (size_t i = 0; i < count; i++) {
        sw_json_next(json);
        sw_json_string(json, texts[i]);
    }
    sw_buffer_add_char(json, ']');
}

void sw_json_put_members(sw_buffer *json, const char *object)
{
    if (!object)
        return;

    const char *members = object + 1 + strspn(object + 1, " \t\r\n");

    if (*members != '}') {
        sw_json_next(json);
        sw_buffer_add(json, members, strlen(members) - 1);
    }
}
