/* Universal Binary JSON (draft 12), as XGBoost writes it. */
#ifndef SW_TREES_READERS_UBJSON_H
#define SW_TREES_READERS_UBJSON_H

#include "base/json_read.h"

/* Whether the bytes start like a binary object, rather than like one in text. */
bool sw_ubjson_sniff(const void *bytes, size_t size);

/* Parses one whole object. Typed arrays, which are nearly all of a model, are not unpacked: they
 * look empty except to sw_numbers_of, and `bytes` must outlive the value. */
shapwise_status sw_ubjson_parse(const void *bytes, size_t size, json_object **value,
                                shapwise_error *error);

/* A view of an array of numbers or booleans, from either kind of JSON. */
typedef struct {
    size_t count;
    const json_object *array; /* or else: */
    const uint8_t *packed;
    char type;
} sw_numbers;

/* An object's member; empty if that is absent or no array. */
sw_numbers sw_numbers_of(const json_object *object, const char *key);

/* Past the end, or for an item of another type, these give NaN and INT64_MIN. */
double sw_number_at(const sw_numbers *numbers, size_t at);
int64_t sw_integer_at(const sw_numbers *numbers, size_t at);

#endif
