#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "trees/readers/xgboost.h"

/* XGBoost's numbers for the types of labels that are not strings. */
enum { TYPE_F32 = 7, TYPE_F64 = 8, TYPE_U8 = 10, TYPE_U16 = 12, TYPE_U32 = 14, TYPE_U64 = 16 };

/* A column costs memory even if nothing in the file speaks of it. */
enum { MOST_UNLISTED_COLUMNS = 1 << 18 };

static json_object *item_at(const json_object *array, size_t at)
{
    return at < sw_json_length(array) ? json_object_array_get_idx(array, at) : NULL;
}

static const char *string_at(const json_object *array, size_t at)
{
    json_object *item = item_at(array, at);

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

static shapwise_status set_labels(const char **labels, size_t count, sw_arena *arena,
                                  sw_column *column, shapwise_error *error)
{
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t code = 0; code < count; code++)
        if (!labels[code])
            return sw_damaged(error, "its categories' labels are cut short");
    column->n_labels = count;
    column->labels = labels;
    column->unseen = (double)count;
    column->categorical |= count > 0;
    return SHAPWISE_OK;
}

/* Before 3.4, XGBoost measured a pandas label as it was, but cut the UTF-8 of its str(). That is
 * longer beyond ASCII, and for bytes, which it spelled b'so'. The last labels were lost. */
static bool survives_old_versions(const sw_numbers *bytes)
{
    const int64_t second = sw_integer_at(bytes, 1);

    if (sw_integer_at(bytes, 0) == 'b' && (second == '\'' || second == '"'))
        return false;
    for (size_t at = 0; at < bytes->count; at++)
        if ((uint64_t)sw_integer_at(bytes, at) > 127)
            return false;
    return true;
}

static shapwise_status read_labels(const json_object *encoding, int64_t version, sw_arena *arena,
                                   sw_column *column, shapwise_error *error)
{
    const sw_numbers offsets = sw_numbers_of(encoding, "offsets"),
                     values = sw_numbers_of(encoding, "values");
    const int64_t type = sw_json_get_integer(encoding, "type", 0);
    const size_t count = offsets.count > 0 ? offsets.count - 1 : values.count;
    const char **labels = sw_arena_alloc(arena, count, sizeof *labels);

    if (version < 30400 && offsets.count > 0 && !survives_old_versions(&values))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "before 3.4, XGBoost garbles labels of bytes or beyond ASCII, as column %.80s has; in "
            "Python, call shapwise.save_model with the model and its data frame, or "
            "train with XGBoost 3.4 or later",
            column->name ? column->name : "without a name");
    for (size_t code = 0; labels && code < count; code++)
        labels[code] = offsets.count > 0 ? text_label(&offsets, &values, code, arena)
                                         : number_label(&values, code, type, arena);
    return set_labels(labels, count, arena, column, error);
}

static shapwise_status copy_labels(const json_object *list, sw_arena *arena, sw_column *column,
                                   shapwise_error *error)
{
    const size_t count = sw_json_length(list);
    const char **labels = sw_arena_alloc(arena, count, sizeof *labels);

    for (size_t code = 0; labels && code < count; code++)
        labels[code] = sw_arena_strdup(arena, string_at(list, code));
    return set_labels(labels, count, arena, column, error);
}

shapwise_status sw_xgboost_read_columns(const json_object *learner, const json_object *booster,
                                        const json_object *labels, int64_t version, sw_arena *arena,
                                        sw_signature *signature, shapwise_error *error)
{
    const json_object *names = sw_json_get(learner, "feature_names"),
                      *types = sw_json_get(learner, "feature_types"),
                      *encodings = sw_json_get(sw_json_get(booster, "cats"), "enc");
    const size_t count = signature->n_columns;
    const size_t listed = sw_max_size(sw_json_length(names), sw_json_length(labels));

    if (sw_json_length(names) > 0 && sw_json_length(names) != count)
        return sw_damaged(error, "it has %zu names for %zu columns", sw_json_length(names), count);
    if (count > sw_max_size(listed, MOST_UNLISTED_COLUMNS))
        return sw_fail(error, SHAPWISE_INVALID,
                       "it declares %zu columns without names, and a file may have %d; if that is "
                       "right, load it in XGBoost and call shapwise.save_model",
                       count, MOST_UNLISTED_COLUMNS);

    sw_column *columns = sw_arena_alloc(arena, count, sizeof *columns);
    shapwise_status status = columns ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        const char *type = string_at(types, i);

        columns[i].name = string_at(names, i);
        columns[i].categorical = type && strcmp(type, "c") == 0;
        if (item_at(labels, i))
            status = copy_labels(item_at(labels, i), arena, &columns[i], error);
        else if (item_at(encodings, i))
            status = read_labels(item_at(encodings, i), version, arena, &columns[i], error);
    }
    signature->columns = columns;
    return status;
}
