/* Taking typed members out of JSON objects, so that the unknown ones are left over. After a wrong
 * member, reads give harmless values: many need one check. */
#ifndef SW_FORMATS_MEMBERS_H
#define SW_FORMATS_MEMBERS_H

#include "base/json_read.h"

typedef struct {
    sw_arena *arena;                /* for what is taken */
    const char *bad_key, *expected; /* the first member that is wrong, and what it should be */
} sw_members;

void sw_complain(sw_members *read, const char *key, const char *expected);

/* NULL if the member is absent, null or of another type. Any number passes for a double. */
json_object *sw_member_find(sw_members *read, const json_object *object, const char *key,
                            json_type type);

double sw_take_number(sw_members *read, json_object *object, const char *key);

/* A whole number below `limit`, or -1 if it is absent. */
int64_t sw_take_count(sw_members *read, json_object *object, const char *key, double limit);

uint64_t sw_take_needed_count(sw_members *read, json_object *object, const char *key, double limit);
bool sw_take_flag(sw_members *read, json_object *object, const char *key);

/* A string's text, or an object's JSON. */
const char *sw_take_text(sw_members *read, json_object *object, const char *key, json_type type);

const char *const *sw_take_strings(sw_members *read, json_object *object, const char *key,
                                   size_t *count);
const char *sw_leftovers(sw_members *read, json_object *object);

/* A member that lists objects; NULL if it is anything else. */
json_object *sw_member_find_objects(sw_members *read, const json_object *line, const char *key);

/* An array with a place for each object of `list`, if any of them has `key`. */
void *sw_room_for_each(sw_members *read, const json_object *list, const char *key, size_t size);

const double *sw_take_each_number(sw_members *read, const json_object *list, const char *key);

/* What is left of each object of `list`; NULL if nothing is left of any. */
const char *const *sw_each_leftovers(sw_members *read, const json_object *list);

#endif
