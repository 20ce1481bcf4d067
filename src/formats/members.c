#include "formats/members.h"

#include <math.h>

void sw_complain(sw_members *read, const char *key, const char *expected)
{
    if (!read->bad_key) {
        read->bad_key = key;
        read->expected = expected;
    }
}

json_object *sw_member_find(sw_members *read, const json_object *object, const char *key,
                            json_type type)
{
    static const char *const descriptions[] = {[json_type_boolean] = "true or false",
                                               [json_type_double] = "a number",
                                               [json_type_object] = "an object",
                                               [json_type_array] = "a list",
                                               [json_type_string] = "a string"};
    json_object *member = sw_json_get(object, key);

    if (!member || json_object_is_type(member, type) ||
        (type == json_type_double && sw_json_is_number(member)))
        return member;
    sw_complain(read, key, descriptions[type]);
    return NULL;
}

double sw_take_number(sw_members *read, json_object *object, const char *key)
{
    const json_object *member = sw_member_find(read, object, key, json_type_double);
    const double number = member ? json_object_get_double(member) : NAN;

    json_object_object_del(object, key);
    return number;
}

int64_t sw_take_count(sw_members *read, json_object *object, const char *key, double limit)
{
    const double number = sw_take_number(read, object, key);

    if (number >= 0 && number < limit && number == floor(number))
        return (int64_t)number;
    if (!isnan(number))
        sw_complain(read, key, "a whole number within its range");
    return -1;
}

uint64_t sw_take_needed_count(sw_members *read, json_object *object, const char *key, double limit)
{
    const int64_t count = sw_take_count(read, object, key, limit);

    if (count < 0)
        sw_complain(read, key, "given");
    return count < 0 ? 0 : (uint64_t)count;
}

bool sw_take_flag(sw_members *read, json_object *object, const char *key)
{
    const bool flag = json_object_get_boolean(sw_member_find(read, object, key, json_type_boolean));

    json_object_object_del(object, key);
    return flag;
}

const char *sw_take_text(sw_members *read, json_object *object, const char *key, json_type type)
{
    json_object *member = sw_member_find(read, object, key, type);
    const char *text = NULL;

    if (member)
        text = type == json_type_string
                   ? sw_arena_strdup(read->arena, json_object_get_string(member))
                   : sw_json_text(member, read->arena);
    json_object_object_del(object, key);
    return text;
}

const char *const *sw_take_strings(sw_members *read, json_object *object, const char *key,
                                   size_t *count)
{
    const json_object *list = sw_member_find(read, object, key, json_type_array);
    const char **texts = sw_arena_alloc(read->arena, *count = sw_json_length(list), sizeof *texts);

    for (size_t i = 0; texts && i < *count; i++) {
        json_object *item = json_object_array_get_idx(list, i);

        if (json_object_is_type(item, json_type_string))
            texts[i] = sw_arena_strdup(read->arena, json_object_get_string(item));
        else
            sw_complain(read, key, "a list of strings");
    }
    json_object_object_del(object, key);
    return *count ? texts : NULL;
}

const char *sw_leftovers(sw_members *read, json_object *object)
{
    return json_object_object_length(object) ? sw_json_text(object, read->arena) : NULL;
}

json_object *sw_member_find_objects(sw_members *read, const json_object *line, const char *key)
{
    json_object *list = sw_member_find(read, line, key, json_type_array);

    for (size_t i = 0; i < sw_json_length(list); i++) {
        if (!json_object_is_type(json_object_array_get_idx(list, i), json_type_object)) {
            sw_complain(read, key, "a list of objects");
            return NULL;
        }
    }
    return list;
}

void *sw_room_for_each(sw_members *read, const json_object *list, const char *key, size_t size)
{
    for (size_t i = 0; i < sw_json_length(list); i++)
        if (json_object_object_get_ex(json_object_array_get_idx(list, i), key, NULL))
            return sw_arena_alloc(read->arena, sw_json_length(list), size);
    return NULL;
}

const double *sw_take_each_number(sw_members *read, const json_object *list, const char *key)
{
    double *numbers = sw_room_for_each(read, list, key, sizeof *numbers);

    for (size_t i = 0; numbers && i < sw_json_length(list); i++)
        numbers[i] = sw_take_number(read, json_object_array_get_idx(list, i), key);
    return numbers;
}

const char *const *sw_each_leftovers(sw_members *read, const json_object *list)
{
    const char **details = NULL;

    for (size_t i = 0; i < sw_json_length(list); i++) {
        const char *left = sw_leftovers(read, json_object_array_get_idx(list, i));

        if (left && !details)
            details = sw_arena_alloc(read->arena, sw_json_length(list), sizeof *details);
        if (details)
            details[i] = left;
    }
    return details;
}
