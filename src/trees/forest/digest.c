#include "trees/forest/digest.h"

#include "base/json_write.h"

/* Trained explainers store this identity, so a change to these layouts must keep it somehow. */
_Static_assert(sizeof(sw_node) == 16 && sizeof(sw_tree) == 20, "hashed whole, with no padding");

static void add_facts(sw_buffer *summary, const sw_forest *forest)
{
    const sw_signature *signature = &forest->signature;
    const sw_input_rules *input = &forest->input;

    sw_buffer_printf(summary, "%zu %zu %d %d %zu %d %d %d %d", signature->n_columns,
                     signature->n_outputs, (int)signature->link, signature->two_classes,
                     forest->n_members, input->single, (int)input->codes, input->has_marker,
                     input->absent_is_missing);
    if (forest->steps)
        sw_json_put_string(summary, "steps", forest->steps);
    sw_buffer_add(summary, &input->marker, sizeof input->marker);
    sw_buffer_add(summary, forest->base, forest->n_scores * sizeof *forest->base);
    for (size_t i = 0; i < signature->n_columns; i++) {
        const sw_key_rule *rule = &forest->rules[i];
        const sw_column *column = &signature->columns[i];

        sw_buffer_printf(summary, " %d %zu", rule->zero_is_missing, rule->n_levels);
        if (rule->n_levels > 0)
            sw_buffer_add(summary, rule->levels, rule->n_levels * sizeof *rule->levels);
        if (column->derived)
            sw_json_put_count(summary, "source", column->source);
        if (column->n_labels > 0) {
            sw_json_put_strings(summary, "labels", column->labels, column->n_labels);
            sw_json_put_number(summary, "unseen", column->unseen);
        }
    }
}

shapwise_status sw_forest_digest(const sw_forest *forest, char digest[SW_DIGEST_SIZE],
                                 shapwise_error *error)
{
    const struct {
        const void *bytes;
        size_t size;
    } arrays[] = {{forest->trees, forest->n_trees * sizeof *forest->trees},
                  {forest->nodes, forest->n_nodes * sizeof *forest->nodes},
                  {forest->covers, forest->covers ? forest->n_nodes * sizeof *forest->covers : 0},
                  {forest->values, forest->n_values * sizeof *forest->values},
                  {forest->sets, forest->n_set_words * sizeof *forest->sets}};
    sw_buffer summary = {0};
    shapwise_status status = SHAPWISE_OK;

    add_facts(&summary, forest);
    for (size_t i = 0; status == SHAPWISE_OK && i < SW_LENGTH(arrays); i++) {
        char part[SW_DIGEST_SIZE] = "";

        status = sw_digest(arrays[i].bytes, arrays[i].size, part, error);
        sw_buffer_add_text(&summary, part);
    }
    if (status == SHAPWISE_OK)
        status = summary.failed ? sw_no_memory(error)
                                : sw_digest(summary.bytes, summary.size, digest, error);
    sw_buffer_free(&summary);
    return status;
}
