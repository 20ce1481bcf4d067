/* Reading JSON with json-c. The getters accept NULL and values of any type. */
#ifndef SW_BASE_JSON_READ_H
#define SW_BASE_JSON_READ_H

#include <json-c/json.h>

#include "base/memory.h"

enum { SW_JSON_MAX_DEPTH = 64 };

/* Parses one whole object or array, after an optional byte-order mark. Bare NaN and Infinity are
 * accepted. Free the value with json_object_put. */
shapwise_status sw_json_parse(const char *bytes, size_t size, json_object **value,
                              shapwise_error *error);

/* The same for a file; messages name it. */
shapwise_status sw_json_load(const char *path, json_object **value, shapwise_error *error);

/* Whether the text of an object has one of its own keys twice. Parsing keeps only the last. */
bool sw_json_repeats_key(const char *bytes, size_t size, const json_object *parsed);

/* An object's member; NULL if it is absent or null. */
json_object *sw_json_get(const json_object *object, const char *key);

/* A member's value, or `fallback` if it is absent or of another type. */
const char *sw_json_get_string(const json_object *object, const char *key, const char *fallback);
double sw_json_get_number(const json_object *object, const char *key, double fallback);
int64_t sw_json_get_integer(const json_object *object, const char *key, int64_t fallback);
bool sw_json_get_bool(const json_object *object, const char *key, bool fallback);

bool sw_json_is_number(const json_object *value);

/* An array's length, or 0 for anything else. */
size_t sw_json_length(const json_object *array);

typedef struct {
    const char *key;
    json_object *value;
    struct json_object_iterator place;
} sw_json_member;

/* Steps through an object's members: for (sw_json_member at = {0}; sw_json_each(object, &at);) */
bool sw_json_each(json_object *object, sw_json_member *member);

/* Appends a number with all its digits, or true or false. */
void sw_json_digits(json_object *number, sw_buffer *json);

#endif
