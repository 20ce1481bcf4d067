#include "text/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text/outline.h"

/* A longer sentence is cut into spans, so that opening one never takes all the players. */
enum { LONGEST_SENTENCE = 40 };

/* The most of the players that the closed sections may be. */
static const double SECTIONS_SHARE = 0.6;

/* See sw_levels_prepare. Chosen on long reviews. */
static const double COST_POWER = 3;

/* See sw_levels_widen. Chosen on 20 long reviews. */
static const double LENGTH_POWER = 0.08;

/* The probe's coalitions are all, none, and then each player alone. */
enum { ALL, NONE, ALONE };

/* Fills raw[ALONE + n_players][n_outputs]. Absent players are left out whatever the baseline, which
 * is cheap, and opens the same sentences under each. */
static shapwise_status probe(const sw_text *text, const sw_work *work, sw_scorer *scorer,
                             double *raw, shapwise_error *error)
{
    const size_t n = text->players.count;
    uint8_t *mask = sw_calloc(n, 1);
    sw_token_batch batch = {0};

    for (size_t i = 0; mask && i < ALONE + n; i++) {
        memset(mask, i == ALL, n);
        if (i >= ALONE)
            mask[i - ALONE] = 1;
        sw_text_assemble(text, mask, NULL, scorer->classifier->reads_positions, &batch);
    }

    const shapwise_status status =
        mask ? sw_scorer_score(scorer, &batch, work, raw, error) : sw_no_memory(error);

    sw_token_batch_free(&batch);
    sw_free(mask);
    return status;
}

/* Raises each player's importance to what it adds to one output. A probability would saturate. */
static void weigh(const sw_classifier *classifier, const double *raw, size_t n, size_t output,
                  double *importances)
{
    const size_t k = classifier->n_outputs;
    const sw_link link = classifier->link;
    const sw_scale scale = sw_link_gives_probability(link) ? SW_SCALE_LOG_ODDS : SW_SCALE_RAW;
    const size_t own = output == SW_TOP_OUTPUT ? sw_top_output(raw, k) : output;
    const double base = sw_scale_score(link, scale, raw + NONE * k, k, own);

    for (size_t i = 0; i < n; i++) {
        const double gain = sw_scale_score(link, scale, raw + (ALONE + i) * k, k, own) - base;

        importances[i] = fmax(importances[i], fabs(gain));
    }
}

/* One sentence, or a span of a long one. */
typedef struct {
    size_t first, end; /* its words */
    double priority;
} candidate;

static int by_priority(const void *first, const void *second)
{
    const candidate *a = first, *b = second;

    return a->priority != b->priority ? (a->priority < b->priority ? 1 : -1)
                                      : (a->first > b->first) - (a->first < b->first);
}

/* The pieces, the first to open first. A long one takes more players, so it must matter more. */
static shapwise_status rank(const sw_text *text, const sw_outline *outline, const sw_parts *pieces,
                            const sw_question *question, const sw_work *work, sw_arena *arena,
                            sw_levels *levels, candidate *ranked, shapwise_error *error)
{
    const sw_classifier *classifier = levels->scorer.classifier;
    const size_t n = pieces->count;
    double *raw = sw_arena_alloc(arena, ALONE + n, classifier->n_outputs * sizeof *raw);
    double *importances = sw_arena_alloc(arena, n, sizeof *importances);
    sw_text probed = *text;
    shapwise_status status = sw_outline_players(outline, pieces, arena, &probed.players, error);

    if (status != SHAPWISE_OK || (status = probe(&probed, work, &levels->scorer, raw, error)))
        return status;
    levels->calls = ALONE + n;
    for (size_t t = 0; t < question->n_targets; t++)
        weigh(classifier, raw, n, question->outputs[t], importances);
    for (size_t i = 0, first = 0; i < n; first = ranked[i++].end) {
        const size_t end = sw_parts_end(pieces, first);

        ranked[i] = (candidate){first, end, importances[i] / sqrt((double)(end - first))};
    }
    qsort(ranked, n, sizeof *ranked, by_priority);
    return SHAPWISE_OK;
}

/* Cuts between its words, and around its sentence, unless that makes more than `most` parts. */
static void open_piece(const sw_outline *outline, candidate piece, size_t most, sw_parts *parts)
{
    size_t before = piece.first, after = piece.end, added = 0;

    while (outline->gaps[before] < SW_GAP_SENTENCE && !parts->starts[before])
        before--;
    while (outline->gaps[after] < SW_GAP_SENTENCE && !parts->starts[after])
        after++;
    for (size_t i = before; i <= after; i++)
        added += !parts->starts[i] &&
                 (i == before || i == after || (i >= piece.first && i <= piece.end));
    if (parts->count + added > most)
        return;
    sw_parts_cut(parts, before);
    sw_parts_cut(parts, after);
    for (size_t i = piece.first; i <= piece.end; i++)
        sw_parts_cut(parts, i);
}

static sw_parts copy_parts(const sw_outline *outline, sw_parts parts, sw_arena *arena)
{
    parts.starts = sw_arena_copy(arena, parts.starts, outline->words.count + 1, sizeof(bool));
    return parts;
}

static void list_sections(const sw_outline *outline, const sw_parts *sections,
                          const sw_parts *players, sw_levels *levels)
{
    for (size_t word = 0, player = 0; word < outline->words.count;) {
        const size_t end = sw_parts_end(sections, word);
        sw_section *section = &levels->sections[levels->n_sections++];

        *section = (sw_section){.first = player, .unit = sw_outline_unit(outline, word, end)};
        for (; word < end; word = sw_parts_end(players, word))
            player++;
        section->count = player - section->first;
    }
}

shapwise_status sw_levels_open(const sw_question *question, size_t most, uint64_t most_calls,
                               const sw_work *work, sw_arena *arena, sw_text *text,
                               sw_levels *levels, shapwise_error *error)
{
    const size_t longest = sw_min_size(LONGEST_SENTENCE, 2 * most / 3);
    const sw_outline outline = sw_outline_make(text, arena);
    sw_parts sections = sw_outline_whole(&outline, arena);

    if (arena->failed)
        return sw_no_memory(error);
    sw_outline_divide(&outline, (size_t)(SECTIONS_SHARE * (double)most), longest, &sections);

    sw_parts pieces = copy_parts(&outline, sections, arena);
    sw_parts players = copy_parts(&outline, sections, arena);

    if (arena->failed)
        return sw_no_memory(error);
    sw_outline_divide(&outline, SIZE_MAX, longest, &pieces);

    const size_t n_ranked = ALONE + pieces.count <= most_calls ? pieces.count : 0;
    candidate *ranked = sw_arena_alloc(arena, n_ranked, sizeof *ranked);

    levels->sections = sw_arena_alloc(arena, sections.count, sizeof *levels->sections);
    levels->scorer = sw_scorer_make(sw_classifier_in_f32(question->classifier));

    const shapwise_status status =
        arena->failed ? sw_no_memory(error)
        : n_ranked    ? rank(text, &outline, &pieces, question, work, arena, levels, ranked, error)
                      : SHAPWISE_OK;

    if (status != SHAPWISE_OK)
        return status;
    for (size_t i = 0; i < n_ranked; i++)
        open_piece(&outline, ranked[i], most, &players);
    list_sections(&outline, &sections, &players, levels);
    return sw_outline_players(&outline, &players, arena, &text->players, error);
}

void sw_levels_close(sw_levels *levels)
{
    sw_memo_forget(&levels->scorer.memo);
}

/* A model pools a long text, so the more of it is present, the less one player moves the score, and
 * the less a call tells. Overstating the costs of large coalitions samples fewer of them; the
 * estimator weighs each by its chance, so only the errors change. */
void sw_levels_prepare(sw_levels *levels, sw_text_game *game)
{
    double *costs = (double *)game->game.costs;

    game->scorer.backing = &levels->scorer;
    for (size_t size = 0; costs && size <= game->game.n_players; size++)
        costs[size] = pow(costs[size], COST_POWER);
}

/* The sample avoids large coalitions and sure ones, where a long player still moves the log-odds.
 * So its errors are larger than they seem. */
sw_series sw_levels_widen(const sw_players *players, const sw_series *log_odds, sw_arena *arena)
{
    const size_t n = players->count;
    double *se = log_odds->se ? sw_arena_alloc(arena, n, 3 * sizeof *se) : NULL;

    if (!se)
        return *log_odds;

    double *low = se + n, *high = low + n;

    for (size_t i = 0; i < n; i++) {
        const double factor = pow((double)players->items[i].n_tokens, LENGTH_POWER);
        const double value = log_odds->values[i];

        se[i] = factor * log_odds->se[i];
        low[i] = value + factor * (log_odds->low[i] - value);
        high[i] = value + factor * (log_odds->high[i] - value);
    }
    return (sw_series){log_odds->values, se, low, high};
}

/* A sum's error, given errors[n] of values that add up to a known total. They are taken to be
 * independent but for that, as they are when each coalition of a size is equally likely. */
static double error_of_sum(const double *errors, size_t n, sw_section section)
{
    double all = 0, inside = 0, squares = 0;

    for (size_t i = 0; i < n; i++)
        all += errors[i] * errors[i];
    for (size_t i = section.first; i < section.first + section.count; i++) {
        inside += errors[i] * errors[i];
        squares += pow(errors[i], 4);
    }
    if (section.count == 1 || !(all > inside))
        return section.count == 1 ? errors[section.first] : 0;
    return inside > 0 ? sqrt(inside * (all - inside) / (all - squares / inside)) : 0;
}

sw_series sw_levels_sum(const sw_levels *levels, const sw_series *players, sw_arena *arena)
{
    const size_t count = levels->n_sections;
    const size_t n = levels->sections[count - 1].first + levels->sections[count - 1].count;
    double *values = sw_arena_alloc(arena, count, 4 * sizeof *values);
    double *reaches = sw_arena_alloc(arena, n, sizeof *reaches);

    if (arena->failed)
        return (sw_series){0};

    double *se = values + count, *low = se + count, *high = low + count;

    for (size_t i = 0; players->se && i < n; i++)
        reaches[i] = players->high[i] - players->values[i];
    for (size_t s = 0; s < count; s++) {
        const sw_section section = levels->sections[s];
        const double reach = error_of_sum(reaches, n, section);

        for (size_t i = 0; i < section.count; i++)
            values[s] += players->values[section.first + i];
        se[s] = players->se ? error_of_sum(players->se, n, section) : 0;
        low[s] = values[s] - reach;
        high[s] = values[s] + reach;
    }
    return players->se ? (sw_series){values, se, low, high} : (sw_series){.values = values};
}
