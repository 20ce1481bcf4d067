#include <math.h>
#include <string.h>

#include "base/json_read.h"
#include "trees/readers/saved.h"

/* After a fault, which names the member, reads give harmless values. */
typedef struct {
    sw_arena *arena;
    const char *fault;
} description_reader;

/* The place of a member's value among `names`, which end with NULL. */
static size_t read_choice(description_reader *in, const json_object *object, const char *key,
                          const char *const *names)
{
    const char *value = sw_json_get_string(object, key, "");

    for (size_t i = 0; names[i]; i++)
        if (strcmp(names[i], value) == 0)
            return i;
    in->fault = key;
    return 0;
}

/* An optional member; NULL if it is absent, or of the wrong type. */
static json_object *read_member(description_reader *in, const json_object *object, const char *key,
                                json_type type)
{
    json_object *member = sw_json_get(object, key);

    if (!member || json_object_is_type(member, type))
        return member;
    in->fault = key;
    return NULL;
}

static bool read_flag(description_reader *in, const json_object *object, const char *key)
{
    return json_object_get_boolean(read_member(in, object, key, json_type_boolean));
}

static const char *read_string(description_reader *in, const json_object *object, const char *key)
{
    return sw_arena_strdup(in->arena,
                           json_object_get_string(read_member(in, object, key, json_type_string)));
}

static const char **read_strings(description_reader *in, const json_object *object, const char *key,
                                 size_t *count)
{
    const json_object *list = read_member(in, object, key, json_type_array);
    const char **strings = sw_arena_alloc(in->arena, sw_json_length(list), sizeof *strings);

    *count = sw_json_length(list);
    for (size_t i = 0; strings && i < *count; i++) {
        json_object *item = json_object_array_get_idx(list, i);

        if (json_object_is_type(item, json_type_string))
            strings[i] = sw_arena_strdup(in->arena, json_object_get_string(item));
        else
            in->fault = key;
    }
    return strings;
}

/* A source comes before the columns that are derived from it, and is not derived itself. */
static void read_source(description_reader *in, const json_object *entry, sw_column *columns,
                        size_t at)
{
    const json_object *source = read_member(in, entry, "source", json_type_int);
    sw_column *column = &columns[at];

    column->derived = source != NULL;
    column->source = (size_t)json_object_get_int64(source);
    if (column->derived && (column->source >= at || columns[column->source].derived))
        in->fault = "source";
}

static void read_columns(description_reader *in, const json_object *list, sw_forest_spec *spec)
{
    const size_t count = sw_json_length(list);
    sw_column *columns = sw_arena_alloc(in->arena, count, sizeof *columns);
    bool *zero_is_missing = sw_arena_alloc(in->arena, count, sizeof *zero_is_missing);

    for (size_t i = 0; columns && zero_is_missing && i < count; i++) {
        const json_object *entry = json_object_array_get_idx(list, i);

        columns[i].name = read_string(in, entry, "name");
        columns[i].categorical = read_flag(in, entry, "categorical");
        columns[i].labels = read_strings(in, entry, "labels", &columns[i].n_labels);
        columns[i].unseen = sw_json_get_number(entry, "unseen", NAN);
        zero_is_missing[i] = read_flag(in, entry, "zero_is_missing");
        read_source(in, entry, columns, i);
    }
    spec->signature.n_columns = count;
    spec->signature.columns = columns;
    spec->zero_is_missing = zero_is_missing;
}

static void read_model(description_reader *in, const json_object *model, sw_forest_spec *spec)
{
    static const char *const precisions[] = {"float64", "float32", NULL};
    static const char *const absences[] = {"zero", "missing", NULL};
    sw_signature *signature = &spec->signature;

    spec->library = read_string(in, model, "library");
    spec->iterations = read_string(in, model, "iterations");
    spec->steps = read_string(in, model, "steps");
    spec->n_members =
        (size_t)json_object_get_int64(read_member(in, model, "members", json_type_int));
    spec->input.single = read_choice(in, model, "precision", precisions) == 1;
    spec->input.codes = (sw_code_rounding)read_choice(in, model, "codes", sw_rounding_names);
    spec->input.absent_is_missing = read_choice(in, model, "sparse_absent", absences) == 1;
    signature->outputs = read_strings(in, model, "outputs", &signature->n_outputs);
    signature->two_classes = read_flag(in, model, "two_classes");
    if (read_flag(in, model, "classes"))
        signature->relation = SW_OUTPUTS_EXCLUSIVE;
    signature->link = (sw_link)read_choice(in, model, "link", sw_link_names);
    signature->unnamed = read_flag(in, model, "unnamed");
    read_columns(in, read_member(in, model, "columns", json_type_array), spec);
}

shapwise_status sw_saved_read_description(const char *json, sw_arena *arena, sw_forest_spec *spec,
                                          shapwise_error *error)
{
    description_reader in = {.arena = arena};
    json_object *model = NULL;
    const shapwise_status status = sw_json_parse(json, strlen(json), &model, error);

    if (status != SHAPWISE_OK) {
        sw_error_prefix(error, "its description");
        return status;
    }
    read_model(&in, model, spec);
    json_object_put(model);
    if (arena->failed)
        return sw_no_memory(error);
    return in.fault ? sw_damaged(error, "its description has no valid \"%s\"", in.fault)
                    : SHAPWISE_OK;
}
