/* What all methods share: the targets, the scale, the start of "method" and the batch size. */
#include "core/method.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"

enum { MOST_LABELS_SHOWN = 24, ROWS_A_THREAD = 16, ROWS_IN_BULK = 4096 };

/* The number that a class's label equals in Python, or NaN. */
static double label_number(const char *label)
{
    double number;

    if (strcasecmp(label, "true") == 0 || strcasecmp(label, "false") == 0)
        return strcasecmp(label, "true") == 0;
    return sw_number_parse(label, strlen(label), &number) ? number : NAN;
}

bool sw_same_label(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0 || label_number(a) == label_number(b);
}

bool sw_find_output(const sw_signature *signature, const char *name, size_t *output)
{
    size_t alike = 0;

    for (size_t k = 0; k < signature->n_outputs; k++) {
        const char *label = signature->outputs[k];

        if (!sw_same_label(label, name))
            continue;
        *output = k;
        alike++;
        if (strcmp(label, name) == 0)
            return true;
    }
    return alike == 1;
}

static shapwise_status refuse_target(const sw_signature *signature, const char *name,
                                     shapwise_error *error)
{
    sw_buffer labels = {0};

    for (size_t k = 0; k < signature->n_outputs && k < MOST_LABELS_SHOWN; k++)
        sw_buffer_printf(&labels, strstr(signature->outputs[k], "--") ? ", \"%s\"" : ", %s",
                         signature->outputs[k]);
    sw_error_set(
        error, "the model has no output \"%s\"; for --target choose from: predicted, all%s%s", name,
        sw_buffer_text(&labels), signature->n_outputs > MOST_LABELS_SHOWN ? ", ..." : "");
    sw_buffer_free(&labels);
    return SHAPWISE_USAGE;
}

static void add_once(size_t *outputs, size_t *count, size_t output)
{
    for (size_t i = 0; i < *count; i++)
        if (outputs[i] == output)
            return;
    outputs[(*count)++] = output;
}

/* Only among rival classes does a row's highest score mean anything. An audit's means need the same
 * outputs for all rows. */
static size_t default_outputs(const sw_signature *signature, bool audits, size_t *outputs)
{
    const bool rivals = signature->n_outputs > 1 && sw_outputs_are_exclusive(signature);
    const bool second =
        audits ? signature->n_outputs == 2 : signature->n_columns && signature->two_classes;

    if (rivals && (second || !audits)) {
        outputs[0] = second ? 1 : SW_PREDICTED;
        return 1;
    }
    for (size_t k = 0; k < signature->n_outputs; k++)
        outputs[k] = k;
    return signature->n_outputs;
}

shapwise_status sw_choose_targets(const sw_signature *signature, const shapwise_options *options,
                                  sw_arena *arena, sw_targets *targets, shapwise_error *error)
{
    size_t *outputs = sw_arena_alloc(arena, signature->n_outputs + 1, sizeof *outputs);
    const size_t predicted = signature->n_outputs == 1 ? 0 : SW_PREDICTED;
    size_t count = 0;

    if (!outputs)
        return sw_no_memory(error);
    for (size_t i = 0; i < options->targets.count; i++) {
        const char *name = options->targets.items[i];
        size_t output = 0;

        if (strcmp(name, "all") == 0)
            for (size_t k = 0; k < signature->n_outputs; k++)
                add_once(outputs, &count, k);
        else if (strcmp(name, "predicted") == 0)
            add_once(outputs, &count, predicted);
        else if (sw_find_output(signature, name, &output))
            add_once(outputs, &count, output);
        else
            return refuse_target(signature, name, error);
    }
    for (size_t i = 0; count > 1 && i < count; i++)
        if (outputs[i] == SW_PREDICTED) /* some rows would explain one output twice */
            return sw_fail(error, SHAPWISE_USAGE,
                           "--target predicted cannot be joined with others; use --target all");
    if (count == 0)
        count = default_outputs(signature, sw_audits(options), outputs);
    *targets = (sw_targets){.count = count, .outputs = outputs};
    return SHAPWISE_OK;
}

size_t sw_target_output(const sw_targets *targets, size_t target, size_t row, const double *raw,
                        size_t n_outputs)
{
    if (targets->outputs[target] != SW_PREDICTED)
        return targets->outputs[target];
    return targets->predicted ? targets->predicted[row] : sw_top_output(raw, n_outputs);
}

shapwise_status sw_choose_scale(const sw_setup *setup, sw_scale fallback, sw_scale *scale,
                                shapwise_error *error)
{
    const sw_link link = setup->model->signature.link;
    const sw_scale chosen =
        sw_scale_for_link(sw_scale_named(setup->options->scale, fallback), link);

    if (chosen == SW_SCALE_LOG_ODDS && !sw_link_gives_probability(link))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s gives no probability, so it has no log-odds; use --scale raw",
                       setup->model->name);
    *scale = chosen;
    return SHAPWISE_OK;
}

void sw_method_open(sw_builder *object, const shapwise_model *model)
{
    sw_put_string(object, "version", SHAPWISE_VERSION);
    sw_put_string(object, "model", model->name);
    sw_put_string(object, "model_id", model->id);
    if (model->route)
        sw_put_string(object, "route", model->route);
    if (model->reason)
        sw_put_string(object, "route_reason", model->reason);
}

size_t sw_batch_of_one(const void *state, size_t threads)
{
    (void)state, (void)threads;
    return 1;
}

size_t sw_batch_by_thread(const void *state, size_t threads)
{
    (void)state;
    return ROWS_A_THREAD * threads;
}

size_t sw_batch_in_bulk(const void *state, size_t threads)
{
    (void)state, (void)threads;
    return ROWS_IN_BULK;
}
