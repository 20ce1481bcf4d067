/* Evaluating explanations of texts. */
#include "text/evaluate/evaluation.h"

shapwise_status shapwise_evaluate(const shapwise_model *model, const shapwise_results *const *sets,
                                  const char *const *names, size_t n_sets,
                                  const shapwise_rows *corpus, const shapwise_options *options,
                                  shapwise_results **scores, shapwise_error *error)
{
    if (!model || !sets || !names || n_sets == 0 || !scores)
        return sw_fail(error, SHAPWISE_USAGE, "give a model, scores, and at least one named set");

    const sw_setup setup = {model, sw_default_options(options), .stand_ins = corpus};
    shapwise_results *ratings = NULL, *made = sw_results_create();
    shapwise_status status = made ? SHAPWISE_OK : sw_no_memory(error);

    if (status == SHAPWISE_OK && setup.options->reference)
        status = shapwise_results_load(setup.options->reference, options, &ratings, error);
    if (status == SHAPWISE_OK)
        status = sw_evaluate(&setup, sets, names, n_sets, ratings, made, error);
    shapwise_results_free(ratings);
    return sw_results_hand_over(made, status, scores, error);
}
