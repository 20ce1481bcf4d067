/* How much work a text gets, and what its players are. */
#include <math.h>
#include <string.h>

#include "text/method.h"
#include "text/outline.h"
#include "text/windows.h"

enum {
    FEWEST_CALLS = 64,     /* fewer say nothing, however large the model */
    FEWEST_FOR_LEVELS = 12 /* fewer players leave none for words */
};

/* The calls that the default arithmetic pays for, which each window gets anew. A diagnosis spends
 * its calls on the text with its absent words left out. */
static uint64_t affordable_calls(sw_text_rules rules, shapwise_task task, const sw_text *text)
{
    const double n_windows = (double)sw_windows_count(rules.classifier, &text->tokens);

    if (task == SHAPWISE_DIAGNOSE)
        rules = (sw_text_rules){.classifier = rules.classifier, .baseline = &sw_baseline_delete};
    return (uint64_t)fmax(
        n_windows * SW_DEFAULT_ARITHMETIC / fmax(sw_text_call_cost(&rules, text), 1), FEWEST_CALLS);
}

static sw_unit choose_unit(const char *option, const sw_row *row)
{
    return sw_chosen(option, "token")      ? SW_UNIT_TOKEN
           : sw_chosen(option, "sentence") ? SW_UNIT_SENTENCE
           : row->words                    ? SW_UNIT_GIVEN
                                           : SW_UNIT_WORD;
}

/* Whether the words are too many for the calls, and the user has left the players to us. */
static bool needs_longer_players(const shapwise_options *options, shapwise_task task,
                                 const sw_question *question, const sw_text_plan *plan)
{
    const uint64_t calls = options->budget ? options->budget : plan->calls;
    const uint64_t served = calls / plan->fewest;
    const size_t n = plan->text.players.count;
    const bool enumerable = n < 64 && calls >> n > 0;
    const bool work_is_set =
        task != SHAPWISE_DIAGNOSE && (options->samples || sw_chosen(options->estimator, "exact"));

    /* Means over texts need every word, whether it matters or not. */
    if (question->unit || work_is_set || options->summary || sw_audits(options))
        return false;

    /* One player would explain nothing: the estimator says what budget the words need. */
    return plan->text.unit == SW_UNIT_WORD && !enumerable && served < n && served >= 2;
}

/* One level, of at most `most` players. Sentences read best, unless they are so few that most
 * detail would be lost. */
static shapwise_status group_words(sw_text_plan *plan, size_t most, sw_arena *arena,
                                   shapwise_error *error)
{
    const sw_outline outline = sw_outline_make(&plan->text, arena);
    sw_parts parts = sw_outline_whole(&outline, arena);

    if (arena->failed)
        return sw_no_memory(error);

    const size_t n_sentences = sw_outline_count_sentences(&outline);
    const bool by_sentence = n_sentences > 2 && n_sentences <= most && 4 * n_sentences >= most;

    sw_outline_divide(&outline, most, by_sentence ? SIZE_MAX : 1, &parts);
    plan->unit = by_sentence ? "sentence" : "span";
    return sw_outline_players(&outline, &parts, arena, &plan->text.players, error);
}

/* Only one model's Shapley values add up to sections. */
static shapwise_status lengthen_players(const sw_text_setup *setup, shapwise_task task,
                                        const sw_question *question, const sw_work *work,
                                        sw_arena *arena, sw_text_plan *plan, shapwise_error *error)
{
    const uint64_t budget = setup->options->budget;

    /* Levels leave out most of the text in most calls, which then cost under half the usual. */
    const uint64_t calls = budget ? budget : plan->calls * (setup->rules.baseline->propose ? 1 : 2);
    const size_t most = (size_t)(calls / plan->fewest);

    plan->n_words = plan->text.players.count;
    if (task != SHAPWISE_EXPLAIN || setup->by_entropy || setup->is_member ||
        most < FEWEST_FOR_LEVELS)
        return group_words(plan, (size_t)((budget ? budget : plan->calls) / plan->fewest), arena,
                           error);
    plan->unit = "levels";
    plan->calls = calls;
    return sw_levels_open(question, most, budget ? budget / 5 : UINT64_MAX, work, arena,
                          &plan->text, &plan->levels, error);
}

/* Whether all that the model reads of the player is unknown. A token that only marks a word's start
 * adds nothing, and neither does a character that the tokenizer drops. */
static bool is_unknown(const sw_player *player, const sw_token *tokens)
{
    const sw_token *const end = tokens + player->first_token + player->n_tokens;
    bool found = false;

    for (const sw_token *token = tokens + player->first_token; token < end; token++) {
        const bool is_mark = token + 1 < end && token[1].unknown && token[1].start < token->end;

        if (!token->unknown && !is_mark &&
            sw_max_size(token->start, player->start) < sw_min_size(token->end, player->end))
            return false;
        found |= token->unknown;
    }
    return found;
}

static shapwise_status mark_players(const sw_classifier *classifier, sw_text *text, sw_arena *arena,
                                    shapwise_error *error)
{
    for (size_t i = 0; i < text->players.count; i++) {
        sw_player *player = &text->players.items[i];
        sw_buffer spelling = {0};

        player->unknown = is_unknown(player, text->tokens.items);
        if (text->unit != SW_UNIT_SENTENCE && !player->unit)
            classifier->kind->spell(classifier, player->name, &spelling);
        if (spelling.failed ||
            (spelling.size && strcmp(sw_buffer_text(&spelling), player->name) != 0))
            player->spelling = sw_buffer_move(&spelling, arena);
        sw_buffer_free(&spelling);
    }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_text_plan_make(const sw_text_setup *setup, shapwise_task task,
                                  const sw_question *question, const sw_work *work, sw_arena *arena,
                                  sw_text_plan *plan, shapwise_error *error)
{
    static const char *const names[] = {[SW_UNIT_WORD] = "word",
                                        [SW_UNIT_TOKEN] = "token",
                                        [SW_UNIT_SENTENCE] = "sentence",
                                        [SW_UNIT_GIVEN] = "given"};
    const sw_row *row = question->row;
    const sw_unit unit = choose_unit(question->unit, row);
    const bool generates = question->classifier->task->generates;
    sw_text_rules rules = setup->rules;

    rules.classifier = question->classifier;
    *plan =
        (sw_text_plan){.text = {.row = row, .unit = unit, .tokens = question->tokens},
                       .unit = generates && unit == SW_UNIT_GIVEN ? "source" : names[unit],
                       .fewest = task == SHAPWISE_DIAGNOSE ? 16
                                 : generates               ? 4
                                                           : 8,
                       .side_limit = rules.classifier->towers ? rules.classifier->max_tokens : 0};

    shapwise_status status =
        sw_players_find(row, &plan->text.tokens, unit, arena, &plan->text.players, error);

    if (status != SHAPWISE_OK)
        return status;
    plan->calls = affordable_calls(rules, task, &plan->text);
    if (needs_longer_players(setup->options, task, question, plan))
        status = lengthen_players(setup, task, question, work, arena, plan, error);
    return status ? status : mark_players(rules.classifier, &plan->text, arena, error);
}
