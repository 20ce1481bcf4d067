#include "text/diagnosis/diagnosis.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "text/diagnosis/bias_design.h"
#include "text/probe.h"

enum {
    CALLS_A_PLAYER = 400, /* by default, for it and its stand-ins */
    OWN_SHARE = 3         /* the text's own words get a third of the budget */
};

typedef struct {
    sw_text_game *yardstick;
    sw_request request; /* once the text is scored, its outputs are known */
    sw_arena *arena;
    sw_diagnosis *diagnosis;
} examination;

static shapwise_status list_findings(sw_text_game *game, const examination *exam,
                                     const sw_work *work, shapwise_error *error)
{
    sw_diagnosis *diagnosis = exam->diagnosis;
    const size_t n = game->game.n_players;
    sw_replacements *common = NULL;
    const shapwise_status status = sw_replacements_count(
        game, exam->request.seed, work, exam->arena, &diagnosis->n_walks, &common, error);

    if (status != SHAPWISE_OK)
        return status;
    diagnosis->findings = sw_arena_alloc(exam->arena, n, SW_MOST_REPLACEMENTS * sizeof(sw_finding));
    for (size_t i = 0; diagnosis->findings && i < n; i++)
        for (size_t rank = 0; rank < common[i].count; rank++)
            diagnosis->findings[diagnosis->n_findings++] =
                (sw_finding){.player = i,
                             .rank = rank,
                             .replacement = common[i].items[rank],
                             .entropy = NAN,
                             .importances = sw_arena_alloc(exam->arena, exam->request.n_targets,
                                                           sizeof(double))};
    return exam->arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status find_entropies(sw_text_game *game, const examination *exam,
                                      const sw_work *work, shapwise_error *error)
{
    const size_t count = exam->diagnosis->n_findings, k = game->game.n_outputs;
    sw_finding *findings = exam->diagnosis->findings;
    sw_stand_in *stand_ins = sw_arena_alloc(exam->arena, count, sizeof *stand_ins);
    double *raw = sw_arena_alloc(exam->arena, count, k * sizeof *raw);

    if (exam->arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < count; i++)
        stand_ins[i] = findings[i].replacement.stand_in;

    const shapwise_status status =
        sw_probe_alone(&game->scorer, game->proposer.rules, stand_ins, count, work, raw, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
        findings[i].entropy = sw_probe_entropy(raw + i * k, k);
    return status;
}

static shapwise_status measure_own(examination *exam, const sw_work *work, shapwise_error *error)
{
    sw_diagnosis *diagnosis = exam->diagnosis;
    const uint64_t share = sw_pieces(diagnosis->budget, OWN_SHARE);
    size_t *outputs = sw_arena_alloc(exam->arena, exam->request.n_targets, sizeof *outputs);
    sw_request request = exam->request;

    request.budget = request.budget ? share : 0;
    request.default_budget = share;
    request.work = *work;

    const shapwise_status status =
        outputs
            ? sw_estimate_interactions(&exam->yardstick->game, &request, SW_INTERACTION_ASYMMETRIC,
                                       exam->arena, &diagnosis->own, error)
            : sw_no_memory(error);

    if (status == SHAPWISE_USAGE)
        return sw_fail(error, status,
                       "a budget of %" PRIu64
                       " is too small to diagnose %zu words; raise --budget, "
                       "or leave it out",
                       diagnosis->budget, exam->yardstick->game.n_players);
    if (status != SHAPWISE_OK)
        return status;
    for (size_t t = 0; t < request.n_targets; t++)
        outputs[t] = diagnosis->own.estimate.targets[t].output;
    exam->request.outputs = outputs;
    diagnosis->calls = diagnosis->own.estimate.calls;
    diagnosis->exact = diagnosis->own.estimate.exact;
    return SHAPWISE_OK;
}

/* Measures as many ranks as the budget allows, and returns the coalitions that each finding gets.
 */
static uint64_t share_budget(sw_diagnosis *diagnosis)
{
    const uint64_t spent = diagnosis->calls + 2 * diagnosis->n_findings; /* with the importances */
    const uint64_t left = diagnosis->budget > spent ? diagnosis->budget - spent : 0;

    /* A coalition is scored in both texts, unless the first is enumerated already. */
    const uint64_t price = diagnosis->own.estimate.exact ? 1 : 2;

    for (diagnosis->n_ranks = SW_MOST_REPLACEMENTS; diagnosis->n_ranks; diagnosis->n_ranks--) {
        uint64_t count = 0;

        for (size_t i = 0; i < diagnosis->n_findings; i++)
            count += diagnosis->findings[i].rank < diagnosis->n_ranks;
        if (count == 0 || left / (price * count) >= SW_BIAS_FEWEST)
            return count ? left / (price * count) : 0;
    }
    return 0;
}

/* The stand-in's bias is that of the text's own word, plus the change. */
static shapwise_status measure_bias(const examination *exam, const sw_substitution *substitution,
                                    const sw_request *request, sw_finding *finding,
                                    shapwise_error *error)
{
    const size_t i = finding->player;

    finding->biases = sw_arena_alloc(exam->arena, request->n_targets, sizeof *finding->biases);

    const shapwise_status status =
        finding->biases ? sw_bias_change_measure(substitution, request, finding->biases, error)
                        : sw_no_memory(error);

    for (size_t t = 0; status == SHAPWISE_OK && t < request->n_targets; t++) {
        const sw_series *own = &exam->diagnosis->own.targets[t].bias;
        sw_bias_change *total = &finding->biases[t];

        exam->diagnosis->exact &= total->se == 0;
        total->bias += own->values[i];
        total->se = hypot(total->se, own->se[i]);
        total->half_width = hypot(total->half_width, own->high[i] - own->values[i]);
    }
    return status;
}

static shapwise_status measure_findings(const examination *exam, const sw_work *work,
                                        shapwise_error *error)
{
    sw_diagnosis *diagnosis = exam->diagnosis;
    sw_request request = exam->request;
    const uint64_t scored_before = exam->yardstick->scorer.n_scored;
    shapwise_status status = SHAPWISE_OK;

    request.budget = share_budget(diagnosis);
    for (size_t i = 0; status == SHAPWISE_OK && i < diagnosis->n_findings; i++) {
        sw_finding *finding = &diagnosis->findings[i];
        const sw_substitution substitution = {exam->yardstick, finding->player,
                                              finding->replacement.stand_in};

        /* One player's stand-ins share their coalitions, so that they compare well. */
        request.seed = sw_mix(exam->request.seed + finding->player + 1);
        request.work = sw_work_part(work, i, diagnosis->n_findings);
        if (finding->rank < diagnosis->n_ranks)
            status = measure_bias(exam, &substitution, &request, finding, error);
        request.work = sw_work_slice(&request.work, 1, 1);
        if (status == SHAPWISE_OK)
            status = sw_bias_importance(&substitution, &request, finding->importances, error);
    }
    diagnosis->calls += exam->yardstick->scorer.n_scored - scored_before;
    return status;
}

static shapwise_status examine(sw_text_game *game, examination *exam, shapwise_error *error)
{
    const sw_work *work = &exam->request.work;
    const double counted = sw_text_game_stand_in_share(game) / 2, middle = (2 * counted + 1) / 3;
    const sw_work counting = sw_work_slice(work, 0, counted);
    const sw_work probing = sw_work_slice(work, counted, counted);
    const sw_work own = sw_work_slice(work, counted, middle);
    const sw_work others = sw_work_slice(work, middle, 1);
    shapwise_status status = list_findings(game, exam, &counting, error);

    if (status == SHAPWISE_OK && game->game.link == SW_LINK_SOFTMAX)
        status = find_entropies(game, exam, &probing, error);
    if (status == SHAPWISE_OK)
        status = measure_own(exam, &own, error);
    if (status == SHAPWISE_OK)
        status = measure_findings(exam, &others, error);
    exam->diagnosis->n_scored = game->scorer.n_scored + exam->yardstick->scorer.n_scored;
    return status;
}

shapwise_status sw_diagnose(sw_text_game *game, const sw_request *request, sw_arena *arena,
                            sw_diagnosis *diagnosis, shapwise_error *error)
{
    const sw_classifier *classifier = game->scorer.classifier;
    const sw_text_rules rules = {.classifier = classifier,
                                 .baseline = classifier->reads_positions ? &sw_baseline_pad
                                                                         : &sw_baseline_delete};
    const uint64_t usual = sw_min_size(CALLS_A_PLAYER * game->game.n_players, request->default_cap);
    examination exam = {.request = {.budget = request->budget,
                                    .level = request->level,
                                    .intervals = true,
                                    .seed = request->seed,
                                    .scale = SW_SCALE_LOG_PROBABILITY,
                                    .n_targets = request->n_targets,
                                    .outputs = request->outputs,
                                    .work = request->work},
                        .arena = arena,
                        .diagnosis = diagnosis};

    *diagnosis = (sw_diagnosis){.absent = rules.baseline->name,
                                .n_walks = request->samples,
                                .budget = request->budget ? request->budget : usual};

    shapwise_status status =
        sw_text_game_create(&rules, game->proposer.text, request->seed, &exam.yardstick, error);

    if (status == SHAPWISE_OK)
        status = examine(game, &exam, error);
    sw_text_game_free(exam.yardstick);
    return status;
}
