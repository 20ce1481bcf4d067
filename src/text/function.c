/* A text model that the caller tokenises and computes. */
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "text/model.h"
#include "text/tasks/task.h"

enum {
    MOST_TOKENS = 1 << 16,
    SEQUENCES_A_CALL = 256, /* between reports of progress */
    LONGEST_DISPLAY = 256
};

static shapwise_status function_failed(shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_CALLBACK, "the text model's function failed");
}

static bool fits_text(const shapwise_token *token, const size_t lengths[2])
{
    if (token->id < 0 || token->id > INT32_MAX || token->type < 0 || token->type > UINT8_MAX)
        return false;
    return token->side == -1 ||
           ((token->side == 0 || token->side == 1) && token->start >= 0 &&
            token->start <= token->end && (size_t)token->end <= lengths[token->side]);
}

static shapwise_status adopt_tokens(const shapwise_token *given, const char *text, const char *pair,
                                    sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    const size_t lengths[2] = {sw_utf8_count(text, strlen(text)),
                               pair ? sw_utf8_count(pair, strlen(pair)) : 0};

    tokens->items = sw_arena_alloc(arena, tokens->count, sizeof *tokens->items);
    if (!tokens->items)
        return sw_no_memory(error);
    for (size_t i = 0; i < tokens->count; i++) {
        const shapwise_token *token = &given[i];
        const bool inserted = token->side < 0;

        if (!fits_text(token, lengths) || (token->side == 1 && !pair))
            return sw_fail(error, SHAPWISE_INVALID,
                           "token %zu has an id, type or offset out of range; check the tokenizer",
                           i);
        tokens->items[i] = (sw_token){.id = (int32_t)token->id,
                                      .type = (uint8_t)token->type,
                                      .side = token->side == 1,
                                      .inserted = inserted,
                                      .unknown = !inserted && token->unknown,
                                      .start = inserted ? 0 : (size_t)token->start,
                                      .end = inserted ? 0 : (size_t)token->end};
    }
    return SHAPWISE_OK;
}

static shapwise_status encode(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    const shapwise_text_function *function = self->state;
    shapwise_token *given = sw_calloc(self->max_tokens, sizeof *given);
    shapwise_status status;

    *tokens = (sw_tokens){.truncated_at = {-1, -1}};
    if (!given)
        return sw_no_memory(error);
    if (function->encode(function->context, text, pair, given, &tokens->count,
                         tokens->truncated_at) ||
        tokens->count > self->max_tokens)
        status = function_failed(error);
    else
        status = adopt_tokens(given, text, pair, arena, tokens, error);
    sw_free(given);
    for (size_t side = 0; function->cuts_start && side < 2; side++)
        if (tokens->truncated_at[side] > 0) {
            tokens->read_from[side] = (size_t)tokens->truncated_at[side];
            tokens->truncated_at[side] = -1;
        }
    return status;
}

static void decode(const sw_classifier *self, const int32_t *ids, size_t count, sw_buffer *text)
{
    const shapwise_text_function *function = self->state;
    char shown[LONGEST_DISPLAY] = "";
    int64_t wide[LONGEST_DISPLAY];

    count = sw_min_size(count, LONGEST_DISPLAY); /* more could not be shown */
    for (size_t i = 0; i < count; i++)
        wide[i] = ids[i];
    if (function->decode(function->context, wide, count, shown, sizeof shown) == 0)
        sw_buffer_add(text, shown, sw_utf8_valid_size(shown, strnlen(shown, sizeof shown)));
}

static void spell(const sw_classifier *self, const char *word, sw_buffer *spelling)
{
    const shapwise_text_function *function = self->state;
    char shown[LONGEST_DISPLAY] = "";

    if (!function->spell || function->spell(function->context, word, shown, sizeof shown))
        return;

    const size_t size = strnlen(shown, sizeof shown);

    if (size < sizeof shown - 1) /* one that was cut could equal another word's */
        sw_buffer_add(spelling, shown, sw_utf8_valid_size(shown, size));
}

/* The function scores every token, and only those with a mark are wanted. */
static void keep_marked(const sw_encoder_token *tokens, size_t count, const double *all, size_t k,
                        double **raw)
{
    for (size_t i = 0; i < count; i++)
        if (tokens[i].mark) {
            memcpy(*raw, all + i * k, k * sizeof *all);
            *raw += k;
        }
}

/* Moves `raw` past the scores. */
static shapwise_status score_some(const sw_classifier *self, const sw_sequences *sequences,
                                  size_t first, size_t count, double **raw, shapwise_error *error)
{
    const shapwise_text_function *function = self->state;
    const size_t *bounds = sequences->starts + first;
    const size_t n_tokens = bounds[count] - bounds[0];
    int64_t(*tokens)[3] = sw_calloc(n_tokens, sizeof *tokens);
    double *all = self->by_token ? sw_calloc(n_tokens, self->n_outputs * sizeof *all) : NULL;
    int64_t starts[SEQUENCES_A_CALL + 1];

    if (!tokens || (self->by_token && !all)) {
        sw_free(tokens);
        sw_free(all);
        return sw_no_memory(error);
    }
    for (size_t s = 0; s <= count; s++)
        starts[s] = (int64_t)(bounds[s] - bounds[0]);
    for (size_t i = 0; i < n_tokens; i++) {
        const sw_encoder_token token = sequences->tokens[bounds[0] + i];

        tokens[i][0] = token.id;
        tokens[i][1] = token.position;
        tokens[i][2] = token.type;
    }

    const int failed = function->score(function->context, (const int64_t(*)[3])tokens, starts,
                                       count, all ? all : *raw);

    if (all)
        keep_marked(sequences->tokens + bounds[0], n_tokens, all, self->n_outputs, raw);
    else
        *raw += count * self->n_outputs;
    sw_free(all);
    sw_free(tokens);
    return failed ? function_failed(error) : SHAPWISE_OK;
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; first < sequences->count && status == SHAPWISE_OK;
         first += SEQUENCES_A_CALL) {
        const size_t count = sw_min_size(SEQUENCES_A_CALL, sequences->count - first);

        status = score_some(self, sequences, first, count, &raw, error);
        if (status == SHAPWISE_OK)
            status =
                sw_work_report(work, (double)(first + count) / (double)sequences->count, error);
    }
    return status;
}

static double cost(const sw_classifier *self, size_t n_tokens)
{
    const double given = ((const shapwise_text_function *)self->state)->operations_per_token;

    return (given > 0 ? given : 1e8) * (double)n_tokens;
}

static const sw_classifier_kind kind = {encode, decode, spell, score, cost};

static shapwise_status check_function(const shapwise_text_function *function, sw_link *link,
                                      shapwise_error *error)
{
    if (function->size != sizeof *function)
        return sw_fail(error, SHAPWISE_USAGE,
                       "set function.size to sizeof(shapwise_text_function)");
    if (!function->encode || !function->score || !function->decode ||
        !(function->outputs || function->measure) || function->n_outputs == 0 ||
        function->max_tokens > MOST_TOKENS)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give the three functions, the outputs, and at most %d tokens", MOST_TOKENS);
    *link = sw_chosen(function->activation, "applied")
                ? SW_LINK_PROBABILITY
                : sw_activation_link(function->activation, SW_LINK_IDENTITY);
    if (*link == SW_LINK_IDENTITY && function->activation &&
        !sw_chosen(function->activation, "none"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the activation is softmax, sigmoid, none or applied");
    if (*link == SW_LINK_SOFTMAX && function->n_outputs < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a softmax over one output is always 1; choose sigmoid or none");
    return SHAPWISE_OK;
}

static void fill_model(shapwise_model *model, const shapwise_text_function *function, sw_link link)
{
    sw_arena *arena = &model->arena;
    const bool has_mask = function->mask_id >= 0 && function->mask_id <= INT32_MAX;

    model->id = sw_arena_strdup(arena, function->id);
    model->route = sw_arena_strdup(arena, function->route ? function->route : "function");
    model->reason = sw_arena_strdup(arena, function->reason);
    model->signature =
        (sw_signature){.n_outputs = function->n_outputs,
                       .outputs = sw_arena_strings(arena, function->outputs, function->n_outputs),
                       .link = link,
                       .relation = function->relation};
    *(sw_classifier *)model->state =
        (sw_classifier){.kind = &kind,
                        .state = sw_arena_copy(arena, function, 1, sizeof *function),
                        .n_outputs = function->n_outputs,
                        .link = link,
                        .max_tokens = function->max_tokens ? function->max_tokens : MOST_TOKENS,
                        .precision = sw_arena_strdup(arena, function->precision),
                        .cuts_start = function->cuts_start != 0,
                        .reads_positions = function->hides_tokens != 0,
                        .mask_id = has_mask ? (int32_t)function->mask_id : SW_NO_TOKEN};
}

static shapwise_status give_task(shapwise_model *model, const shapwise_text_function *function,
                                 shapwise_error *error)
{
    const shapwise_options *options = sw_default_options(function->options);
    const sw_work work = sw_options_work(options, "Loading");
    const sw_task_source source = {model, options, NULL, &work, function->measure};
    const char *usual = function->measure ? "similarity" : "classification";
    const sw_task *own = sw_task_named(function->task ? function->task : usual), *task;

    if (model->arena.failed)
        return sw_no_memory(error);
    if (!own)
        return sw_fail(error, SHAPWISE_USAGE, "there is no task \"%s\"; give one that --task lists",
                       function->task);

    const shapwise_status status = sw_task_choose(&source, own->head, function->task, &task, error);

    return status ? status : sw_task_adapt(task, &source, error);
}

shapwise_status shapwise_model_from_text_function(const shapwise_text_function *function,
                                                  shapwise_model **model, shapwise_error *error)
{
    sw_link link;

    if (!function || !model)
        return sw_fail(error, SHAPWISE_USAGE, "function and model must not be NULL");

    const shapwise_status status = check_function(function, &link, error);

    if (status != SHAPWISE_OK)
        return status;

    shapwise_model *made = sw_text_model_create(function->name ? function->name : "function");

    if (!made)
        return sw_no_memory(error);
    fill_model(made, function, link);
    return sw_model_hand_over(made, give_task(made, function, error), model, error);
}
