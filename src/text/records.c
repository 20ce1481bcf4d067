/* The parts of a record that texts have and tables do not. */
#include "base/utf8.h"
#include "core/results.h"
#include "text/method.h"
#include "tokenizer/characters.h"

enum { MOST_UNKNOWN_SHOWN = 5, LONGEST_UNKNOWN_SHOWN = 40 };

/* NULL if the player has no mark. */
static const shapwise_value *marks_of(const sw_player *player, sw_arena *arena)
{
    sw_builder object = {0};

    if (!player->unknown && !player->spelling && !player->unit)
        return NULL;
    if (player->unit)
        sw_put_string(&object, "unit", player->unit);
    if (player->spelling)
        sw_put_string(&object, "spelling", player->spelling);
    if (player->unknown)
        sw_put_bool(&object, "unknown", true);
    return sw_build(&object, arena);
}

static void copy_players(const sw_text *text, sw_arena *arena, shapwise_record *record)
{
    const size_t n = text->players.count;
    const char **names = sw_arena_alloc(arena, n, sizeof *names);
    uint64_t *start = sw_arena_alloc(arena, n, sizeof *start);
    uint64_t *end = sw_arena_alloc(arena, n, sizeof *end);
    uint8_t *side = sw_arena_alloc(arena, n, sizeof *side);
    const shapwise_value **marks = sw_arena_alloc(arena, n, sizeof *marks);

    for (size_t i = 0; !arena->failed && i < n; i++) {
        const sw_player *player = &text->players.items[i];

        names[i] = sw_arena_strdup(arena, player->name);
        start[i] = player->start;
        end[i] = player->end;
        side[i] = player->side;
        marks[i] = marks_of(player, arena);
        if (marks[i])
            record->feature_details = marks;
    }
    record->n_features = n;
    record->names = names;
    record->start = start;
    record->end = end;
    record->side = text->row->text_pair ? side : NULL;
}

static void note_coarsening(const sw_text_plan *plan, shapwise_results *results,
                            shapwise_record *record)
{
    const char *note =
        sw_arena_printf(&results->arena,
                        "The budget gives under %zu calls for each of the %zu words, so they were "
                        "grouped into %zu %ss. For single words, give --budget %zu or more.",
                        plan->fewest, plan->n_words, plan->text.players.count, plan->unit,
                        plan->fewest * plan->n_words);

    if (note)
        sw_results_add_note(results, record, note);
}

/* By tokens, so that it also names parts of words, and words inside sentences. Unknown tokens that
 * touch are one stretch. */
static void note_unknown(const sw_text *text, shapwise_results *results, shapwise_record *record)
{
    const sw_token *token = text->tokens.items, *const end = token + text->tokens.count;
    sw_buffer note = {0};
    size_t count = 0;

    for (; token < end; token++) {
        const sw_token *first = token;

        if (!token->unknown)
            continue;
        while (token + 1 < end && token[1].unknown && token[1].side == token->side &&
               token[1].start <= token->end)
            token++;
        if (++count > MOST_UNKNOWN_SHOWN)
            continue;

        const char *whole = first->side ? text->row->text_pair : text->row->text;
        const char *start = whole + sw_utf8_skip(whole, first->start);
        const size_t length = sw_min_size(token->end - first->start, LONGEST_UNKNOWN_SHOWN);
        const size_t size = sw_utf8_skip(start, length), space = sw_skip_spaces(start, 0, size);

        sw_buffer_printf(&note, "%s\"%.*s\"", count > 1 ? ", " : "The model's vocabulary lacks ",
                         (int)(size - space), start + space);
    }
    if (count > MOST_UNKNOWN_SHOWN)
        sw_buffer_printf(&note, " and %zu more", count - MOST_UNKNOWN_SHOWN);
    sw_buffer_add_text(&note, ", so it sees only its unknown token there.");
    results->arena.failed |= note.failed;
    if (count)
        sw_results_add_note(results, record, sw_buffer_text(&note));
    sw_buffer_free(&note);
}

shapwise_record *sw_text_record_add(const sw_text_plan *plan, shapwise_record_kind kind,
                                    shapwise_results *results)
{
    const sw_text *text = &plan->text;
    shapwise_record *record = sw_results_add(results, kind, text->row);

    if (!record)
        return NULL;
    copy_players(text, &results->arena, record);
    sw_note_cuts(text->tokens.truncated_at, text->tokens.read_from,
                 plan->side_limit ? plan->side_limit : text->tokens.count, results, record);
    note_unknown(text, results, record);
    if (plan->n_words && !plan->levels.n_sections)
        note_coarsening(plan, results, record);
    return results->arena.failed ? NULL : record;
}

static void put_estimate(const sw_series *series, size_t i, sw_builder *object)
{
    sw_put_number(object, "value", series->values[i]);
    if (!series->se)
        return;
    sw_put_number(object, "se", series->se[i]);
    sw_put_number(object, "low", series->low[i]);
    sw_put_number(object, "high", series->high[i]);
}

static void put_log_odds(const sw_series *series, size_t i, sw_builder *object)
{
    sw_open_object(object, "log_odds");
    put_estimate(series, i, object);
    sw_close(object);
}

static void put_sections(const sw_text_plan *plan, const sw_target_estimate *own,
                         const sw_target_estimate *log_odds, sw_builder *object)
{
    const sw_levels *levels = &plan->levels;
    sw_arena scratch = {0};
    const sw_series sums = sw_levels_sum(levels, &own->shapley, &scratch);
    const sw_series odds = log_odds ? sw_levels_sum(levels, &log_odds->shapley, &scratch) : sums;

    sw_open_list(object, "sections");
    for (size_t s = 0; !scratch.failed && s < levels->n_sections; s++) {
        const sw_section *section = &levels->sections[s];
        const sw_player *first = &plan->text.players.items[section->first];

        sw_open_object(object, NULL);
        sw_put_count(object, "start", first->start);
        sw_put_count(object, "end", first[section->count - 1].end);
        if (plan->text.row->text_pair)
            sw_put_count(object, "side", first->side);
        sw_put_string(object, "unit", section->unit);
        put_estimate(&sums, s, object);
        sw_put_count(object, "first", section->first);
        sw_put_count(object, "count", section->count);
        if (log_odds)
            put_log_odds(&odds, s, object);
        sw_close(object);
    }
    sw_close(object);
    object->bytes.failed |= scratch.failed;
    sw_arena_free(&scratch);
}

static void add_log_odds(const sw_series *log_odds, sw_arena *arena, shapwise_record *record)
{
    const shapwise_value **details = sw_arena_alloc(arena, record->n_features, sizeof *details);

    for (size_t i = 0; details && i < record->n_features; i++) {
        sw_builder object = {0};

        sw_put_members(&object, sw_feature_details(record, i));
        put_log_odds(log_odds, i, &object);
        details[i] = sw_build(&object, arena);
    }
    record->feature_details = details;
}

void sw_text_record_add_levels(const sw_text_plan *plan, const sw_target_estimate *own,
                               const sw_target_estimate *log_odds, shapwise_results *results,
                               shapwise_record *record)
{
    sw_builder object = {0};
    sw_target_estimate widened;

    if (log_odds) {
        widened = *log_odds;
        widened.shapley = sw_levels_widen(&plan->text.players, &log_odds->shapley, &results->arena);
        log_odds = &widened;
    }
    sw_put_members(&object, record->details);
    put_sections(plan, own, log_odds, &object);
    if (log_odds) {
        sw_open_object(&object, "log_odds");
        sw_put_number(&object, "base", log_odds->base);
        sw_put_number(&object, "prediction", log_odds->prediction);
        sw_close(&object);
        add_log_odds(&log_odds->shapley, &results->arena, record);
    }
    record->details = sw_build(&object, &results->arena);
}

void sw_text_record_mark_reweighted(const sw_series *plain, shapwise_results *results,
                                    shapwise_record *record)
{
    const shapwise_value **details =
        sw_arena_alloc(&results->arena, record->n_features, sizeof *details);

    for (size_t i = 0; details && i < record->n_features; i++) {
        sw_builder object = {0};

        sw_put_members(&object, sw_feature_details(record, i));
        sw_put_number(&object, "plain", plain->values[i]);
        if (plain->se)
            sw_put_number(&object, "plain_se", plain->se[i]);
        details[i] = sw_build(&object, &results->arena);
    }
    record->feature_details = details;
    record->additive = false;
    sw_results_add_note(results, record,
                        "These numbers are a ranking score, not Shapley values: they do "
                        "not add up, and a word that the model ignores does not get zero.");
}

static void put_finding(const sw_finding *finding, const sw_classifier *classifier, size_t target,
                        sw_builder *object)
{
    sw_buffer word = {0};

    classifier->kind->decode(classifier, finding->stand_in.ids, finding->stand_in.count, &word);
    sw_open_object(object, NULL);
    sw_put_string(object, "word", sw_buffer_text(&word));
    sw_put_count(object, "count", finding->count);
    sw_put_number(object, "entropy", finding->entropy);
    sw_put_number(object, "importance", finding->importances[target]);
    if (finding->biases) {
        const sw_bias *bias = &finding->biases[target];

        sw_put_number(object, "bias", bias->bias);
        sw_put_number(object, "se", bias->se);
        sw_put_number(object, "low", bias->bias - bias->half_width);
        sw_put_number(object, "high", bias->bias + bias->half_width);
    }
    sw_close(object);
    object->bytes.failed |= word.failed;
    sw_buffer_free(&word);
}

static const shapwise_value **list_findings(const sw_diagnosis *diagnosis,
                                            const sw_classifier *classifier, size_t target,
                                            const shapwise_record *record, sw_arena *arena)
{
    const size_t n = diagnosis->own.estimate.n_players;
    const shapwise_value **details = sw_arena_alloc(arena, n, sizeof *details);
    size_t next = 0;

    for (size_t i = 0; details && i < n; i++) {
        sw_builder object = {0};

        sw_put_members(&object, sw_feature_details(record, i));
        sw_put_number(&object, "importance", diagnosis->own.targets[target].importance.values[i]);
        sw_open_list(&object, "replacements");
        for (; next < diagnosis->n_findings && diagnosis->findings[next].player == i; next++)
            put_finding(&diagnosis->findings[next], classifier, target, &object);
        sw_close(&object);
        details[i] = sw_build(&object, arena);
    }
    return details;
}

void sw_diagnosis_to_record(const sw_diagnosis *diagnosis, const sw_classifier *classifier,
                            size_t target, shapwise_results *results, shapwise_record *record)
{
    const sw_estimate *estimate = &diagnosis->own.estimate;
    const sw_series *own = &diagnosis->own.targets[target].bias;
    sw_arena *arena = &results->arena;
    const size_t n = estimate->n_players;

    record->scale = sw_scale_name(SW_SCALE_LOG_PROBABILITY);
    record->prediction = estimate->targets[target].prediction;
    record->base = estimate->targets[target].base;
    record->values = sw_arena_copy(arena, own->values, n, sizeof(double));
    record->se = sw_arena_copy(arena, own->se, n, sizeof(double));
    record->low = sw_arena_copy(arena, own->low, n, sizeof(double));
    record->high = sw_arena_copy(arena, own->high, n, sizeof(double));
    record->interval = "sampling";
    record->level = estimate->level;
    record->feature_details = list_findings(diagnosis, classifier, target, record, arena);
    if (diagnosis->n_ranks < SW_MOST_REPLACEMENTS)
        sw_results_add_note(results, record,
                            "The budget did not reach the bias of every stand-in; raise --budget, "
                            "or give a shorter text.");
}
