/* Writing JSON into a buffer, without building a tree. Callers add the brackets themselves;
 * keys and items bring their own commas. */
#ifndef SW_BASE_JSON_WRITE_H
#define SW_BASE_JSON_WRITE_H

#include <stdint.h>

#include "base/memory.h"

/* A comma, unless this is the first thing in its object or array. */
void sw_json_next(sw_buffer *json);
void sw_json_key(sw_buffer *json, const char *key);

/* Values. NULL and numbers that are not finite become null. */
void sw_json_string(sw_buffer *json, const char *text);
void sw_json_bytes(sw_buffer *json, const char *text, size_t size);
void sw_json_number(sw_buffer *json, double number);

/* A key and its value. */
void sw_json_put_string(sw_buffer *json, const char *key, const char *text);
void sw_json_put_number(sw_buffer *json, const char *key, double number);
void sw_json_put_count(sw_buffer *json, const char *key, uint64_t count);
void sw_json_put_bool(sw_buffer *json, const char *key, bool value);
void sw_json_put_strings(sw_buffer *json, const char *key, const char *const *texts, size_t count);

/* Adds the members of `object`: NULL, or a JSON object's text with nothing around its braces. */
void sw_json_put_members(sw_buffer *json, const char *object);

#endif
