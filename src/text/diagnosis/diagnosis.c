#include "text/diagnosis/diagnosis.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "text/walks.h"

enum {
    CALLS_A_PLAYER = 400, /* by default, for it and its stand-ins */
    OWN_SHARE = 3         /* the text's own words get a third of the budget */
};

typedef struct {
    sw_text_game left_out; /* the same text, with its absent players left out */
    sw_request request;    /* once the text is scored, its outputs are known */
    sw_arena *arena;
    sw_diagnosis *diagnosis;
} examination;

/* Until they are sorted, the findings' ranks are the order in which they were first seen. */
static bool count_stand_in(sw_memo *counts, size_t player, sw_stand_in stand_in, sw_arena *arena)
{
    sw_memo_key key = sw_memo_hash(stand_in.ids, stand_in.count * sizeof *stand_in.ids);
    bool is_new;

    if (!sw_memo_reserve(counts, 1))
        return false;
    key.words[0] = sw_mix(key.words[0] + player);

    sw_finding *entry = sw_memo_value(counts, sw_memo_entry(counts, key, &is_new));

    if (is_new) {
        stand_in.ids = sw_arena_copy(arena, stand_in.ids, stand_in.count, sizeof *stand_in.ids);
        *entry = (sw_finding){
            .player = player, .rank = counts->count, .stand_in = stand_in, .entropy = NAN};
    }
    entry->count++;
    return !arena->failed;
}

static shapwise_status count_walks(sw_walker *walker, uint64_t wanted, const sw_work *work,
                                   sw_arena *arena, sw_memo *counts, shapwise_error *error)
{
    sw_arena scratch = {0};
    sw_walks walks;
    shapwise_status status = sw_walks_take(walker, wanted, work, &scratch, &walks, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < walks.count * walker->game->game.n_players; i++)
        if (!count_stand_in(counts, walks.players[i], walks.stand_ins[i], arena))
            status = sw_no_memory(error);
    sw_arena_free(&scratch);
    return status;
}

/* Donors cost nothing to count: where they are few enough, each is taken once. A language model or
 * a choice among candidates may take a third of the default arithmetic. */
static uint64_t default_walks(sw_walker *walker)
{
    enum { FEWEST = 8, MOST_COSTLY = 64, MOST_FREE = 2000 };
    const sw_proposer *proposer = &walker->game->proposer;
    const double walk_cost = sw_text_stand_in_cost(proposer->rules, proposer->text) *
                             (double)proposer->text->players.count;

    if (!proposer->rules->language_model && proposer->n_draws <= MOST_FREE) {
        walker->in_turn = true;
        return proposer->n_draws ? proposer->n_draws : 1;
    }
    if (walk_cost == 0)
        return MOST_FREE;
    return (uint64_t)fmax(fmin(SW_DEFAULT_ARITHMETIC / 3 / walk_cost, MOST_COSTLY), FEWEST);
}

static int compare_findings(const void *a, const void *b)
{
    const sw_finding *first = a, *second = b;

    if (first->player != second->player)
        return first->player < second->player ? -1 : 1;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

/* Each player's commonest stand-ins, over walks in random orders. */
static shapwise_status list_findings(sw_text_game *game, const examination *exam,
                                     const sw_work *work, shapwise_error *error)
{
    sw_diagnosis *diagnosis = exam->diagnosis;
    const size_t n = game->game.n_players;
    sw_walker walker = {.game = game, .random = {exam->request.seed}};
    const uint64_t total = !n                   ? 0
                           : diagnosis->n_walks ? diagnosis->n_walks
                                                : default_walks(&walker);
    sw_memo counts = {.value_size = sizeof(sw_finding), .max_bytes = SIZE_MAX};
    sw_finding *kept = sw_arena_alloc(exam->arena, n, SW_MOST_REPLACEMENTS * sizeof *kept);
    shapwise_status status = kept ? SHAPWISE_OK : sw_no_memory(error);

    while (status == SHAPWISE_OK && walker.done < total) {
        const sw_work rest = sw_work_slice(work, (double)walker.done / (double)total, 1);

        status = count_walks(&walker, total - walker.done, &rest, exam->arena, &counts, error);
    }
    if (counts.count)
        qsort(counts.values, counts.count, sizeof *kept, compare_findings);
    for (size_t i = 0; status == SHAPWISE_OK && i < counts.count; i++) {
        sw_finding *finding = sw_memo_value(&counts, i);

        finding->rank = i && finding[-1].player == finding->player ? finding[-1].rank + 1 : 0;
        if (finding->rank < SW_MOST_REPLACEMENTS)
            kept[diagnosis->n_findings++] = *finding;
    }
    sw_memo_forget(&counts);
    diagnosis->n_walks = total;
    diagnosis->findings = kept;
    return status;
}

static shapwise_status find_entropies(sw_text_game *game, const examination *exam,
                                      const sw_work *work, shapwise_error *error)
{
    const size_t count = exam->diagnosis->n_findings;
    sw_finding *findings = exam->diagnosis->findings;
    sw_stand_in *stand_ins = sw_arena_alloc(exam->arena, count, sizeof *stand_ins);
    double *entropies = sw_arena_alloc(exam->arena, count, sizeof *entropies);

    if (exam->arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < count; i++)
        stand_ins[i] = findings[i].stand_in;

    const shapwise_status status = sw_probe(game, stand_ins, count, NULL, work, entropies, error);

    for (size_t i = 0; i < count; i++)
        findings[i].entropy = entropies[i];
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
            ? sw_estimate_interactions(&exam->left_out.game, &request, SW_INTERACTION_ASYMMETRIC,
                                       exam->arena, &diagnosis->own, error)
            : sw_no_memory(error);

    if (status == SHAPWISE_USAGE)
        return sw_fail(error, status,
                       "a budget of %" PRIu64
                       " is too small to diagnose %zu words; raise --budget, "
                       "or leave it out",
                       diagnosis->budget, exam->left_out.game.n_players);
    if (status != SHAPWISE_OK)
        return status;
    for (size_t t = 0; t < request.n_targets; t++)
        outputs[t] = diagnosis->own.estimate.targets[t].output;
    exam->request.outputs = outputs;
    diagnosis->calls = diagnosis->own.estimate.calls;
    diagnosis->exact = diagnosis->own.estimate.exact;
    return SHAPWISE_OK;
}

/* Takes as many ranks as the budget allows, and returns the coalitions that each finding gets. */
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
static shapwise_status measure_finding(examination *exam, const sw_request *request,
                                       sw_finding *finding, shapwise_error *error)
{
    const size_t i = finding->player;

    finding->importances = sw_arena_alloc(exam->arena, request->n_targets, sizeof(double));
    if (finding->rank < exam->diagnosis->n_ranks)
        finding->biases = sw_arena_alloc(exam->arena, request->n_targets, sizeof(sw_bias));

    const shapwise_status status = exam->arena->failed
                                       ? sw_no_memory(error)
                                       : sw_bias_measure(&exam->left_out, finding, request, error);

    for (size_t t = 0; status == SHAPWISE_OK && finding->biases && t < request->n_targets; t++) {
        const sw_series *own = &exam->diagnosis->own.targets[t].bias;
        sw_bias *total = &finding->biases[t];

        exam->diagnosis->exact &= total->se == 0;
        total->bias += own->values[i];
        total->se = hypot(total->se, own->se[i]);
        total->half_width = hypot(total->half_width, own->high[i] - own->values[i]);
    }
    return status;
}

static shapwise_status measure_findings(examination *exam, const sw_work *work,
                                        shapwise_error *error)
{
    sw_diagnosis *diagnosis = exam->diagnosis;
    sw_request request = exam->request;
    const uint64_t scored_before = exam->left_out.scorer.n_scored;
    shapwise_status status = SHAPWISE_OK;

    request.budget = share_budget(diagnosis);
    for (size_t i = 0; status == SHAPWISE_OK && i < diagnosis->n_findings; i++) {
        /* One player's stand-ins share their coalitions, so that they compare well. */
        request.seed = sw_mix(exam->request.seed + diagnosis->findings[i].player + 1);
        request.work = sw_work_part(work, i, diagnosis->n_findings);
        status = measure_finding(exam, &request, &diagnosis->findings[i], error);
    }
    diagnosis->calls += exam->left_out.scorer.n_scored - scored_before;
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
    exam->diagnosis->n_scored = game->scorer.n_scored + exam->left_out.scorer.n_scored;
    return status;
}

shapwise_status sw_diagnose(sw_text_game *game, const sw_request *request, sw_arena *arena,
                            sw_diagnosis *diagnosis, shapwise_error *error)
{
    const sw_classifier *classifier = game->scorer.classifier;
    const sw_text_rules rules = {.classifier = classifier,
                                 .baseline = sw_baseline_usual(classifier)};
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
        sw_text_game_open(&rules, game->proposer.text, request->seed, &exam.left_out, error);

    if (status == SHAPWISE_OK)
        status = examine(game, &exam, error);
    sw_text_game_close(&exam.left_out);
    return status;
}
