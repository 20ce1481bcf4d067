/* How much work a text gets, and what its players are. */
#include <math.h>
#include <string.h>

#include "text/method.h"

enum { FEWEST_CALLS = 64 }; /* fewer say nothing, however large the model */

/* A diagnosis spends its calls on the text with its absent words left out. */
static uint64_t affordable_calls(const sw_text_rules *rules, const sw_text_plan *plan)
{
    const sw_text_rules left_out = {.classifier = rules->classifier,
                                    .baseline = &sw_baseline_delete};
    const double cost =
        sw_text_call_cost(plan->task == SHAPWISE_DIAGNOSE ? &left_out : rules, &plan->text);

    return (uint64_t)fmax(SW_DEFAULT_ARITHMETIC / fmax(cost, 1), FEWEST_CALLS);
}

static sw_unit choose_unit(const char *option, const sw_row *row)
{
    return sw_chosen(option, "token")      ? SW_UNIT_TOKEN
           : sw_chosen(option, "sentence") ? SW_UNIT_SENTENCE
           : row->words                    ? SW_UNIT_GIVEN
                                           : SW_UNIT_WORD;
}

/* How many players the calls can serve, or 0 if the words are to stay. */
static size_t coarser_count(const shapwise_options *options, const sw_text_plan *plan)
{
    const uint64_t calls = options->budget ? options->budget : plan->affordable;
    const uint64_t served = calls / plan->fewest;
    const size_t n = plan->text.players.count;
    const bool enumerable = n < 64 && calls >> n > 0;
    const bool work_is_set = plan->task != SHAPWISE_DIAGNOSE &&
                             (options->samples || sw_chosen(options->estimator, "exact"));

    if (options->unit || work_is_set)
        return 0;

    /* One player would explain nothing: the estimator says what budget the words need. */
    return plan->text.unit != SW_UNIT_WORD || enumerable || served >= n || served < 2
               ? 0
               : (size_t)served;
}

/* Sentences read best, unless they are too many, or so few that most detail would be lost. */
static shapwise_status coarsen(sw_text_plan *plan, size_t most, sw_arena *arena,
                               shapwise_error *error)
{
    sw_text *text = &plan->text;
    sw_players sentences;
    const shapwise_status status =
        sw_players_find(text->row, &text->tokens, SW_UNIT_SENTENCE, arena, &sentences, error);

    if (status != SHAPWISE_OK)
        return status;
    plan->n_words = text->players.count;
    if (sentences.count > 2 && sentences.count <= most && 4 * sentences.count >= most) {
        text->players = sentences;
        text->unit = SW_UNIT_SENTENCE;
        plan->unit = "sentence";
        return SHAPWISE_OK;
    }
    plan->unit = "span";
    return sw_players_join(text->row, most, arena, &text->players, error);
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
        if (text->unit != SW_UNIT_SENTENCE)
            classifier->kind->spell(classifier, player->name, &spelling);
        if (spelling.failed ||
            (spelling.size && strcmp(sw_buffer_text(&spelling), player->name) != 0))
            player->spelling = sw_buffer_move(&spelling, arena);
        sw_buffer_free(&spelling);
    }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_text_plan_make(const sw_text_rules *rules, const shapwise_options *options,
                                  shapwise_task task, const sw_question *question, sw_arena *arena,
                                  sw_text_plan *plan, shapwise_error *error)
{
    static const char *const names[] = {[SW_UNIT_WORD] = "word",
                                        [SW_UNIT_TOKEN] = "token",
                                        [SW_UNIT_SENTENCE] = "sentence",
                                        [SW_UNIT_GIVEN] = "given"};
    const sw_row *row = question->row;
    const sw_unit unit = choose_unit(options->unit, row);

    *plan = (sw_text_plan){
        .task = task, .unit = names[unit], .fewest = task == SHAPWISE_DIAGNOSE ? 16 : 8};
    plan->text = (sw_text){.row = row, .unit = unit, .tokens = question->tokens};

    const shapwise_status status =
        sw_players_find(row, &plan->text.tokens, unit, arena, &plan->text.players, error);

    if (status != SHAPWISE_OK)
        return status;
    plan->affordable = affordable_calls(rules, plan);

    const size_t most = coarser_count(options, plan);

    return most ? coarsen(plan, most, arena, error)
                : mark_players(rules->classifier, &plan->text, arena, error);
}
