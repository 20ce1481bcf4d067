#include "core/targets.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"

enum { MOST_LABELS_SHOWN = 24 };

/* The number that a class's label equals in Python, or NaN. */
static double label_number(const char *label)
{
    double number;

    if (strcasecmp(label, "true") == 0 || strcasecmp(label, "false") == 0)
        return strcasecmp(label, "true") == 0;
    return sw_number_parse(label, strlen(label), &number) ? number : NAN;
}

/* A label as it is spelled or, where only one fits, in another letter case or as another spelling
 * of its number. */
static bool find_output(const sw_signature *signature, const char *name, size_t *output)
{
    size_t alike = 0;

    for (size_t k = 0; k < signature->n_outputs; k++) {
        const char *label = signature->outputs[k];

        if (strcasecmp(label, name) != 0 && label_number(label) != label_number(name))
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
        sw_buffer_printf(&labels, ", %s", signature->outputs[k]);
    sw_error_set(error,
                 "the model has no output \"%s\"; for --target choose from: predicted, all%s%s",
                 name, sw_buffer_text(&labels),
                 signature->n_outputs > MOST_LABELS_SHOWN ? ", ... (see shapwise info)" : "");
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

/* Only among rival classes does a row's highest score mean anything. */
static size_t default_outputs(const sw_signature *signature, size_t *outputs)
{
    if (signature->n_outputs > 1 && sw_outputs_are_exclusive(signature)) {
        outputs[0] = signature->n_columns && signature->two_classes ? 1 : SW_PREDICTED;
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
        else if (find_output(signature, name, &output))
            add_once(outputs, &count, output);
        else
            return refuse_target(signature, name, error);
    }
    for (size_t i = 0; count > 1 && i < count; i++)
        if (outputs[i] == SW_PREDICTED) /* some rows would explain one output twice */
            return sw_fail(error, SHAPWISE_USAGE,
                           "--target predicted cannot be joined with others; use --target all");
    if (count == 0)
        count = default_outputs(signature, outputs);
    *targets = (sw_targets){.count = count, .outputs = outputs};
    return SHAPWISE_OK;
}
