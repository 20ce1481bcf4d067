#include <math.h>
#include <string.h>

#include "amortized/file.h"
#include "base/json_read.h"
#include "base/json_write.h"
#include "base/utf8.h"
#include "core/value.h"

const char *const sw_head_names[] = {"linear", "sigmoid", "softmax", NULL};
const char *const sw_activation_names[] = {"relu", "smooth", NULL};

enum { NO_INTERVAL, T_INTERVAL, RANGE };

static const char *const interval_names[] = {"none", "t", "range", NULL};

static void write_columns(const sw_signature *signature, sw_buffer *json)
{
    sw_json_key(json, "columns");
    sw_buffer_add_char(json, '[');
    for (size_t c = 0; c < signature->n_columns; c++) {
        const sw_column *column = &signature->columns[c];

        sw_json_next(json);
        sw_buffer_add_char(json, '{');
        sw_json_put_string(json, "name", column->name);
        sw_json_put_bool(json, "categorical", column->categorical);
        sw_json_put_strings(json, "labels", column->labels, column->n_labels);
        sw_json_put_number(json, "unseen", column->unseen);
        if (column->unused)
            sw_json_put_bool(json, "unused", true);
        sw_buffer_add_char(json, '}');
    }
    sw_buffer_add_char(json, ']');
}

void sw_description_write(const sw_trained *trained, sw_buffer *json)
{
    const sw_signature *signature = &trained->signature;
    const int interval = trained->heads.n_vectors == 1 ? NO_INTERVAL
                         : trained->range              ? RANGE
                                                       : T_INTERVAL;

    sw_buffer_add_char(json, '{');
    sw_json_put_string(json, "model", trained->model_name);
    sw_json_put_string(json, "model_id", trained->model_id);
    write_columns(signature, json);
    sw_json_put_bool(json, "unnamed", signature->unnamed);
    sw_json_put_strings(json, "outputs", signature->outputs, signature->n_outputs);
    sw_json_put_bool(json, "two_classes", signature->two_classes);
    sw_json_put_bool(json, "raw_is_response", trained->raw_is_response);
    sw_json_put_string(json, "prediction_interval", interval_names[interval]);
    sw_json_put_number(json, "level", trained->level);
    sw_json_put_string(json, "head", sw_head_names[trained->heads.kind]);
    sw_json_put_string(json, "surrogate_activation",
                       sw_activation_names[trained->surrogate.activation]);
    sw_json_put_string(json, "explainer_activation",
                       sw_activation_names[trained->explainers[0].activation]);
    sw_json_put_string(json, "warning", trained->warning);
    sw_json_key(json, "report");
    sw_value_write(trained->report, json);
    sw_buffer_add_char(json, '}');
}

/* After a fault, reads give harmless values. */
typedef struct {
    sw_arena *arena;
    bool sound;
} reader;

static json_object *member(reader *in, const json_object *object, const char *key, json_type type)
{
    json_object *value = sw_json_get(object, key);

    in->sound &= json_object_is_type(value, type) != 0;
    return in->sound ? value : NULL;
}

static const char *text_of(reader *in, json_object *value)
{
    const char *text = json_object_get_string(value);

    in->sound &= json_object_is_type(value, json_type_string) &&
                 sw_utf8_valid_size(text, strlen(text)) == strlen(text);
    return in->sound ? sw_arena_strdup(in->arena, text) : NULL;
}

static const char *optional_text(reader *in, const json_object *object, const char *key)
{
    return sw_json_get(object, key) ? text_of(in, sw_json_get(object, key)) : NULL;
}

static const char **texts(reader *in, const json_object *object, const char *key, size_t *count)
{
    const json_object *list = member(in, object, key, json_type_array);
    const char **items = sw_arena_alloc(in->arena, *count = sw_json_length(list), sizeof *items);

    for (size_t i = 0; items && i < *count; i++)
        items[i] = text_of(in, json_object_array_get_idx(list, i));
    return items;
}

static bool flag(reader *in, const json_object *object, const char *key)
{
    return json_object_get_boolean(member(in, object, key, json_type_boolean));
}

static int choice(reader *in, const json_object *object, const char *key, const char *const *names)
{
    int number = 0;

    while (names[number] && strcmp(names[number], sw_json_get_string(object, key, "")) != 0)
        number++;
    in->sound &= names[number] != NULL;
    return in->sound ? number : 0;
}

static void read_signature(reader *in, const json_object *root, sw_signature *signature)
{
    const json_object *list = member(in, root, "columns", json_type_array);
    sw_column *columns = sw_arena_alloc(in->arena, sw_json_length(list), sizeof *columns);

    signature->n_columns = sw_json_length(list);
    signature->columns = columns;
    for (size_t c = 0; columns && c < signature->n_columns; c++) {
        const json_object *entry = json_object_array_get_idx(list, c);

        columns[c].name = text_of(in, sw_json_get(entry, "name"));
        columns[c].categorical = flag(in, entry, "categorical");
        columns[c].labels = texts(in, entry, "labels", &columns[c].n_labels);
        columns[c].unseen = sw_json_get_number(entry, "unseen", NAN);
        columns[c].unused = sw_json_get(entry, "unused") && flag(in, entry, "unused");
    }
    signature->unnamed = flag(in, root, "unnamed");
    signature->outputs = texts(in, root, "outputs", &signature->n_outputs);
    signature->two_classes = flag(in, root, "two_classes");
    in->sound &= signature->n_columns > 0 && signature->n_outputs > 0 &&
                 (!signature->two_classes || signature->n_outputs == 2);
}

static void read_heads(reader *in, const json_object *root, sw_trained *trained)
{
    const int interval = choice(in, root, "prediction_interval", interval_names);
    sw_heads *heads = &trained->heads;

    trained->range = interval == RANGE;
    trained->level = sw_json_get_number(root, "level", 0);
    heads->kind = (sw_head_kind)choice(in, root, "head", sw_head_names);
    heads->n_vectors = interval == NO_INTERVAL ? 1 : 2;
    heads->n_outputs = trained->signature.n_outputs;
    trained->signature.link =
        heads->kind == SW_HEAD_LINEAR ? SW_LINK_IDENTITY : SW_LINK_PROBABILITY;
    in->sound &= trained->level > 0 && trained->level < 1 &&
                 (heads->kind != SW_HEAD_SOFTMAX || heads->n_vectors == 1 || heads->n_outputs == 2);
}

shapwise_status sw_description_read(const char *json, sw_trained *trained, const char **fault,
                                    shapwise_error *error)
{
    reader in = {&trained->arena, true};
    json_object *root = NULL;

    if (sw_json_parse(json, strlen(json), &root, NULL) == SHAPWISE_NO_MEMORY)
        return sw_no_memory(error);
    trained->model_name = text_of(&in, sw_json_get(root, "model"));
    trained->model_id = optional_text(&in, root, "model_id");
    read_signature(&in, root, &trained->signature);
    trained->raw_is_response = flag(&in, root, "raw_is_response");
    read_heads(&in, root, trained);
    trained->surrogate.activation =
        (sw_activation)choice(&in, root, "surrogate_activation", sw_activation_names);
    trained->explainers[0].activation =
        (sw_activation)choice(&in, root, "explainer_activation", sw_activation_names);
    trained->warning = optional_text(&in, root, "warning");
    if (member(&in, root, "report", json_type_object))
        trained->report = sw_value_from_json(sw_json_get(root, "report"), in.arena);
    json_object_put(root);
    *fault = in.sound ? NULL : "its description is not valid";
    return trained->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}
