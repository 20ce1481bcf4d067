/* A forest as a model: its identity, its facts, and opening and saving it. */
#include "trees/model.h"

#include "base/file.h"
#include "base/hash.h"
#include "trees/readers/reader.h"

/* Trained explainers store this identity, so a change to these layouts must keep it somehow. */
_Static_assert(sizeof(sw_node) == 16 && sizeof(sw_tree) == 20, "hashed whole, with no padding");

static void add_facts(sw_builder *json, const sw_forest *forest)
{
    sw_buffer *summary = &json->bytes;
    const sw_signature *signature = &forest->signature;
    const sw_input_rules *input = &forest->input;

    sw_buffer_printf(summary, "%zu %zu %d %d %zu %d %d %d %d", signature->n_columns,
                     signature->n_outputs, (int)signature->link, signature->two_classes,
                     forest->n_members, input->single, (int)input->codes, input->has_marker,
                     input->absent_is_missing);
    if (forest->steps)
        sw_put_string(json, "steps", forest->steps);
    if (signature->has_cut)
        sw_put_number(json, "cut", signature->cut);
    sw_buffer_add(summary, &input->marker, sizeof input->marker);
    sw_buffer_add(summary, forest->base, forest->n_scores * sizeof *forest->base);
    for (size_t i = 0; i < signature->n_columns; i++) {
        const sw_key_rule *rule = &forest->rules[i];
        const sw_column *column = &signature->columns[i];

        sw_buffer_printf(summary, " %d %zu", rule->zero_is_missing, rule->n_levels);
        if (rule->n_levels > 0)
            sw_buffer_add(summary, rule->levels, rule->n_levels * sizeof *rule->levels);
        if (column->derived)
            sw_put_count(json, "source", column->source);
        if (column->hashed)
            sw_put_bool(json, "hashed", true);
        if (column->n_labels > 0) {
            sw_put_strings(json, "labels", column->labels, column->n_labels);
            sw_put_number(json, "unseen", column->unseen);
        }
    }
}

/* Hashes all that decides a forest's numbers: its trees, its rules for input and its categories'
 * labels. The names of its columns and outputs are left out, since not every file keeps them. */
static shapwise_status identify(const sw_forest *forest, char digest[SW_DIGEST_SIZE],
                                shapwise_error *error)
{
    enum { ALWAYS_HASHED = 5 }; /* a later array counts only if it has items, so ids stay */
    const sw_linear_term *linear = &forest->linear;
    const sw_recipe *recipe = &forest->recipe;
    const sw_statistics *statistics = &forest->statistics;
    const struct {
        const void *bytes;
        size_t size;
    } arrays[] = {{forest->trees, forest->n_trees * sizeof *forest->trees},
                  {forest->nodes, forest->n_nodes * sizeof *forest->nodes},
                  {forest->covers, forest->covers ? forest->n_nodes * sizeof *forest->covers : 0},
                  {forest->values, forest->n_values * sizeof *forest->values},
                  {forest->sets, forest->n_set_words * sizeof *forest->sets},
                  {linear->columns, linear->count * sizeof *linear->columns},
                  {linear->weights, forest->n_scores * linear->count * sizeof *linear->weights},
                  {recipe->results, recipe->n_results * sizeof *recipe->results},
                  {recipe->operations, recipe->n_operations * sizeof *recipe->operations},
                  {recipe->numbers, recipe->n_numbers * sizeof *recipe->numbers},
                  {statistics->shapes, statistics->n_lookups * sizeof *statistics->shapes},
                  {statistics->columns, statistics->n_parts * sizeof *statistics->columns},
                  {statistics->kinds, statistics->n_parts * sizeof *statistics->kinds},
                  {statistics->operands, statistics->n_parts * sizeof *statistics->operands},
                  {statistics->hashes, statistics->n_hashes * sizeof *statistics->hashes},
                  {statistics->values, statistics->n_values * sizeof *statistics->values}};
    sw_builder json = {.json = true};
    sw_buffer *summary = &json.bytes;
    shapwise_status status = SHAPWISE_OK;

    add_facts(&json, forest);
    for (size_t i = 0; status == SHAPWISE_OK && i < SW_LENGTH(arrays); i++) {
        char part[SW_DIGEST_SIZE] = "";

        if (i < ALWAYS_HASHED || arrays[i].size > 0)
            status = sw_digest(arrays[i].bytes, arrays[i].size, part, error);
        sw_buffer_add_text(summary, part);
    }
    if (status == SHAPWISE_OK)
        status = summary->failed ? sw_no_memory(error)
                                 : sw_digest(summary->bytes, summary->size, digest, error);
    sw_buffer_free(summary);
    return status;
}

static bool is_linear(const sw_forest *forest)
{
    return forest->linear.count > 0 && forest->depth == 0;
}

/* Lists the columns that are offsets, or else those that are hashed, if there are any. */
static void list_columns(const sw_signature *signature, bool offsets, sw_builder *object)
{
    size_t count = 0;

    for (size_t j = 0; j < signature->n_columns; j++) {
        if (!(offsets ? signature->columns[j].offset : signature->columns[j].hashed))
            continue;
        if (count++ == 0)
            sw_open_list(object, offsets ? "offsets" : "hashed");
        sw_put_string(object, NULL, signature->columns[j].name);
    }
    if (count > 0)
        sw_close(object);
}

static void describe(const shapwise_model *model, sw_builder *object)
{
    const sw_forest *forest = model->state;

    sw_put_string(object, "library", forest->library);
    if (is_linear(forest)) {
        sw_put_count(object, "coefficients", forest->n_scores * forest->linear.count);
    } else {
        sw_put_count(object, "trees", forest->n_trees);
        sw_put_count(object, "depth", forest->depth);
    }
    sw_put_string(object, "sparse_absent", forest->input.absent_is_missing ? "missing" : "zero");
    if (forest->input.has_marker)
        sw_put_number(object, "missing", forest->input.marker);
    list_columns(&forest->signature, false, object);
    list_columns(&forest->signature, true, object);
    if (forest->iterations)
        sw_put_string(object, "iterations", forest->iterations);
    if (forest->note)
        sw_put_strings(object, "notes", &forest->note, 1);
}

static void free_forest(void *state)
{
    sw_forest_free(state);
}

static const sw_model_kind forest_kind = {
    .name = "trees", .describe = describe, .free = free_forest};
static const sw_model_kind linear_kind = {
    .name = "linear", .describe = describe, .free = free_forest};

shapwise_status sw_forest_model_create(const char *name, sw_forest *forest, shapwise_model **model,
                                       shapwise_error *error)
{
    shapwise_model *made =
        sw_model_create(is_linear(forest) ? &linear_kind : &forest_kind, forest, name);
    char digest[SW_DIGEST_SIZE] = "";

    if (!made)
        return sw_no_memory(error);

    shapwise_status status = sw_isa_choose(&forest->isa, error);

    if (status == SHAPWISE_OK)
        status = identify(forest, digest, error);
    made->id = sw_arena_strdup(&made->arena, digest);
    made->signature = forest->signature;
    made->iterations = forest->iterations;
    made->note = forest->note;
    made->predictor = sw_forest_predictor(forest);
    if (forest->recipe.n_results == 0)
        return sw_model_hand_over(made, status, model, error);
    status = sw_model_hand_over(made, status, &made, error);
    return status == SHAPWISE_OK ? sw_pipeline_create(made, model, error) : status;
}

const sw_forest *sw_forest_of(const shapwise_model *model)
{
    return model->kind == &forest_kind || model->kind == &linear_kind ? model->state : NULL;
}

shapwise_status shapwise_model_parse(const char *name, const void *bytes, size_t size,
                                     const shapwise_options *options, shapwise_model **model,
                                     shapwise_error *error)
{
    sw_forest *forest = NULL;

    if (!name || !model || (!bytes && size > 0))
        return sw_fail(error, SHAPWISE_USAGE, "name, bytes and model are required");

    const shapwise_status status =
        sw_forest_read(name, bytes, size, sw_default_options(options), &forest, error);

    return status == SHAPWISE_OK ? sw_forest_model_create(name, forest, model, error) : status;
}

shapwise_status shapwise_model_save(const shapwise_model *model, const char *path,
                                    shapwise_error *error)
{
    sw_buffer bytes = {0};

    if (!model || !path)
        return sw_fail(error, SHAPWISE_USAGE, "model and path are required");

    const sw_forest *forest = sw_forest_of(sw_behind_pipeline(model));

    if (!forest)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is not one tree model or linear model, so it cannot be saved",
                       model->name);

    shapwise_status status = sw_forest_write(forest, &bytes, error);

    if (status == SHAPWISE_OK)
        status = sw_file_save(path, SW_FOREST_FORMAT, bytes.bytes, bytes.size, error);
    sw_buffer_free(&bytes);
    return status;
}
