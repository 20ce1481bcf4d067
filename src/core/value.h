/* Building and reading values: the parts of a record that have no fixed shape. */
#ifndef SW_CORE_VALUE_H
#define SW_CORE_VALUE_H

#include "base/memory.h"

/* Gathers the members of an object. Start from `{0}`. After a failed allocation, `bytes.failed` is
 * set and additions do nothing, so many need one check. */
typedef struct {
    sw_buffer bytes;
    size_t open; /* where the open list or object starts; for JSON, a bit for each: 1 for a list */
    bool json;   /* the same calls write JSON text, with no value in between */
} sw_builder;

/* Each adds a member; or an item, with NULL for the key. A NULL text or value, and a number that
 * is not finite, become null. */
void sw_put_string(sw_builder *builder, const char *key, const char *text);
void sw_put_bytes(sw_builder *builder, const char *key, const char *bytes, size_t size);
void sw_put_number(sw_builder *builder, const char *key, double number);
void sw_put_count(sw_builder *builder, const char *key, uint64_t count);
void sw_put_bool(sw_builder *builder, const char *key, bool value);
void sw_put_strings(sw_builder *builder, const char *key, const char *const *texts, size_t count);
void sw_put_value(sw_builder *builder, const char *key, const shapwise_value *value);

/* A number in JSON's notation, which keeps these very digits. */
void sw_put_digits(sw_builder *builder, const char *key, const char *digits);

/* The members of `object`, which may be NULL. */
void sw_put_members(sw_builder *builder, const shapwise_value *object);
void sw_put_members_except(sw_builder *builder, const shapwise_value *object,
                           const char *const *keys, size_t n_keys);

void sw_open_object(sw_builder *builder, const char *key);
void sw_open_list(sw_builder *builder, const char *key);
void sw_close(sw_builder *builder);

/* Frees the builder, and returns its object in `arena`. A failed builder fails the arena. */
const shapwise_value *sw_build(sw_builder *builder, sw_arena *arena);

/* The same, but it returns `last` if that is equal, so that neighbouring records share one. */
const shapwise_value *sw_build_shared(sw_builder *builder, const shapwise_value *last,
                                      sw_arena *arena);

struct json_object;

/* From JSON and to it. */
void sw_put_json(sw_builder *builder, const char *key, struct json_object *json);
const shapwise_value *sw_value_from_json(struct json_object *object, sw_arena *arena);
void sw_value_write(const shapwise_value *value, sw_buffer *json);

/* NULL gives NULL. */
const shapwise_value *sw_value_copy(const shapwise_value *value, sw_arena *arena);
const shapwise_value **sw_values_copy(const shapwise_value *const *values, size_t count,
                                      sw_arena *arena);

/* Whether both would be written alike. */
bool sw_values_equal(const shapwise_value *a, const shapwise_value *b);

/* An object's member; NULL if it is absent or null. `object` may be NULL, or of any type. */
const shapwise_value *sw_get(const shapwise_value *object, const char *key);

/* A member's value, or `fallback` if it is absent or of another type. */
const char *sw_get_string(const shapwise_value *object, const char *key, const char *fallback);
double sw_get_number(const shapwise_value *object, const char *key, double fallback);
bool sw_get_flag(const shapwise_value *object, const char *key);

#endif
