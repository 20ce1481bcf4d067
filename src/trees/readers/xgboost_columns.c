#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "trees/readers/xgboost.h"

/* XGBoost's numbers for the types of labels that are not strings. */
enum { TYPE_F32 = 7, TYPE_F64 = 8, TYPE_U8 = 10, TYPE_U16 = 12, TYPE_U32 = 14, TYPE_U64 = 16 };

static const char *string_at(const json_object *array, size_t at)
{
    json_object *item = at < sw_json_length(array) ? json_object_array_get_idx(array, at) : NULL;

    return json_object_is_type(item, json_type_string) ? json_object_get_string(item) : NULL;
}

/* Unsigned labels are written as signed numbers of the same width. */
static uint64_t unsigned_mask(int64_t type)
{
    return type == TYPE_U8    ? UINT8_MAX
           : type == TYPE_U16 ? UINT16_MAX
           : type == TYPE_U32 ? UINT32_MAX
           : type == TYPE_U64 ? UINT64_MAX
                              : 0;
}

static const char *number_label(const sw_numbers *values, size_t code, int64_t type,
                                sw_arena *arena)
{
    const int64_t integer = sw_integer_at(values, code);
    char text[SW_NUMBER_SIZE];

    if (type == TYPE_F32 || type == TYPE_F64) {
        const double number = sw_number_at(values, code);

        sw_number_format(type == TYPE_F32 ? (float)number : number, text);
        return sw_arena_strdup(arena, text);
    }
    if (unsigned_mask(type))
        return sw_arena_printf(arena, "%" PRIu64, (uint64_t)integer & unsigned_mask(type));
    return sw_arena_printf(arena, "%" PRId64, integer);
}

/* NULL if the offsets do not fit the bytes. */
static const char *text_label(const sw_numbers *offsets, const sw_numbers *bytes, size_t code,
                              sw_arena *arena)
{
    const uint64_t start = (uint64_t)sw_integer_at(offsets, code),
                   end = (uint64_t)sw_integer_at(offsets, code + 1);
    char *label =
        start <= end && end <= bytes->count ? sw_arena_alloc(arena, end - start + 1, 1) : NULL;

    for (size_t at = start; label && at < end; at++)
        label[at - start] = (char)sw_integer_at(bytes, at);
    return label;
}

static shapwise_status read_labels(const json_object *encoding, sw_arena *arena, sw_column *column,
                                   shapwise_error *error)
{
    const sw_numbers offsets = sw_numbers_of(encoding, "offsets"),
                     values = sw_numbers_of(encoding, "values");
    const int64_t type = sw_json_get_integer(encoding, "type", 0);
    const size_t count = offsets.count > 0 ? offsets.count - 1 : values.count;
    const char **labels = sw_arena_alloc(arena, count, sizeof *labels);

    for (size_t code = 0; labels && code < count; code++) {
        labels[code] = offsets.count > 0 ? text_label(&offsets, &values, code, arena)
                                         : number_label(&values, code, type, arena);
        if (!labels[code] && !arena->failed)
            return sw_damaged(error, "its categories' labels are cut short");
    }
    column->n_labels = count;
    column->labels = labels;
    column->unseen = (double)count;
    column->categorical |= count > 0;
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_xgboost_read_columns(const json_object *learner, const json_object *booster,
                                        sw_arena *arena, sw_signature *signature,
                                        shapwise_error *error)
{
    const json_object *names = sw_json_get(learner, "feature_names"),
                      *types = sw_json_get(learner, "feature_types"),
                      *encodings = sw_json_get(sw_json_get(booster, "cats"), "enc");
    const size_t count = signature->n_columns;
    sw_column *columns = sw_arena_alloc(arena, count, sizeof *columns);
    shapwise_status status = columns ? SHAPWISE_OK : sw_no_memory(error);

    if (sw_json_length(names) > 0 && sw_json_length(names) != count)
        return sw_damaged(error, "it has %zu names for %zu columns", sw_json_length(names), count);
    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        const char *type = string_at(types, i);

        columns[i].name = string_at(names, i);
        columns[i].categorical = type && strcmp(type, "c") == 0;
        if (i < sw_json_length(encodings))
            status =
                read_labels(json_object_array_get_idx(encodings, i), arena, &columns[i], error);
    }
    signature->columns = columns;
    return status;
}
