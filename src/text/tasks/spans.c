#include "text/tasks/spans.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "tokenizer/characters.h"

static const char *text_of(const sw_row *row, uint8_t side)
{
    return side ? row->text_pair : row->text;
}

sw_text_span sw_span_of_run(const sw_question *question, sw_token_run run)
{
    const sw_token *tokens = question->tokens.items;
    const uint8_t side = tokens[run.first].side;
    const char *text = text_of(question->row, side);
    const size_t from = sw_utf8_skip(text, tokens[run.first].start);
    const size_t to = sw_utf8_skip(text, tokens[run.end - 1].end);
    const size_t start = sw_skip_spaces(text, from, to), end = sw_skip_spaces_back(text, start, to);

    return (sw_text_span){sw_utf8_count(text, start), sw_utf8_count(text, end), side};
}

/* The tokens that overlap the span. None, unless the model reads all of it. */
static sw_token_run run_of_span(const sw_tokens *tokens, sw_text_span span)
{
    const int64_t cut = tokens->truncated_at[span.side];
    sw_token_run run = {0};

    if (span.start < tokens->read_from[span.side] || (cut >= 0 && span.end > (size_t)cut))
        return run;
    for (size_t i = 0; i < tokens->count; i++) {
        const sw_token *token = &tokens->items[i];

        if (!token->inserted && token->side == span.side && token->start < span.end &&
            token->end > span.start)
            run = (sw_token_run){run.end ? run.first : i, i + 1};
    }
    return run;
}

/* Whether `byte` lies between two characters of one word. */
static bool splits_word(const char *text, size_t byte)
{
    size_t before = byte, after = byte;

    if (byte == 0 || !text[byte])
        return false;

    const int32_t left = sw_char_previous(text, &before), right = sw_char_next(text, &after);

    return sw_char_is(left, SW_CHAR_WORD) && sw_char_is(right, SW_CHAR_WORD);
}

static void add_run(const sw_tokens *tokens, sw_text_span span, sw_token_runs *runs)
{
    const sw_token_run run = run_of_span(tokens, span);

    if (run.end && (runs->count == 0 || runs->items[runs->count - 1].end <= run.first))
        runs->items[runs->count++] = run;
}

/* Returns whether it stands there at all. */
static bool add_occurrences(const sw_question *question, const char *wanted, uint8_t side,
                            bool whole_words, sw_token_runs *runs)
{
    const char *text = text_of(question->row, side), *counted = text;
    const size_t size = strlen(wanted), length = sw_utf8_count(wanted, size);
    size_t start = 0;
    bool found = false;

    for (const char *at = text; (at = strstr(at, wanted)); at++) {
        const size_t byte = (size_t)(at - text);

        start += sw_utf8_count(counted, (size_t)(at - counted));
        counted = at;
        if (whole_words && (splits_word(text, byte) || splits_word(text, byte + size)))
            continue;
        found = true;
        add_run(&question->tokens, (sw_text_span){start, start + length, side}, runs);
    }
    return found;
}

shapwise_status sw_spans_find(const sw_question *question, const char *option, uint8_t side,
                              sw_arena *arena, sw_token_runs *runs, shapwise_error *error)
{
    const sw_row *row = question->row;
    const char *text = text_of(row, side), *wanted = row->span ? row->span : option;

    *runs = (sw_token_runs){0, sw_arena_alloc(arena, question->tokens.count, sizeof *runs->items)};
    if (!runs->items)
        return sw_no_memory(error);
    if (row->span_end > sw_utf8_count(text, strlen(text)))
        return sw_fail(error, SHAPWISE_INVALID,
                       "the span ends at %zu, beyond the text; count its offsets in code points",
                       row->span_end);
    if (row->span_end)
        add_run(&question->tokens, (sw_text_span){row->span_start, row->span_end, side}, runs);
    else if (!wanted)
        return SHAPWISE_OK;
    else if (!*wanted)
        return sw_fail(
            error, SHAPWISE_INVALID,
            "give the span as a text, or as {\"start\": ..., \"end\": ...} in code points");
    else if (!(add_occurrences(question, wanted, side, true, runs) ||
               add_occurrences(question, wanted, side, false, runs)))
        return sw_fail(error, SHAPWISE_INVALID,
                       "the span \"%.200s\" does not stand in the %s; spell it as it does there",
                       wanted, side ? "second text" : "text");
    return runs->count ? SHAPWISE_OK
                       : sw_fail(error, SHAPWISE_INVALID,
                                 "the model does not read the span: it is blank, or beyond where "
                                 "the text was cut; give the part of the text around it");
}

shapwise_status sw_spans_hold(sw_question *question, const sw_token_runs *runs, sw_arena *arena,
                              shapwise_error *error)
{
    sw_token *tokens = question->tokens.items;
    sw_players words;
    const shapwise_status status =
        sw_players_find(question->row, &question->tokens, SW_UNIT_WORD, arena, &words, error);

    for (size_t r = 0; status == SHAPWISE_OK && r < runs->count; r++) {
        const sw_token_run run = runs->items[r];
        const size_t first_word = words.owners[run.first], last_word = words.owners[run.end - 1];
        const size_t first =
            first_word == SW_NO_PLAYER ? run.first : words.items[first_word].first_token;
        const size_t end = last_word == SW_NO_PLAYER ? run.end
                                                     : words.items[last_word].first_token +
                                                           words.items[last_word].n_tokens;

        for (size_t i = first; i < end; i++)
            tokens[i].held = true;
    }
    return status;
}

shapwise_status sw_spans_score_tokens(const sw_question *question, const sw_work *work,
                                      sw_arena *arena, double **logits, shapwise_error *error)
{
    const sw_classifier *model = sw_classifier_in_f32(question->classifier->inner);
    const size_t count = question->tokens.count;
    sw_token_batch batch = {0};

    *logits = sw_arena_alloc(arena, count, model->n_outputs * sizeof **logits);
    if (!*logits)
        return sw_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        const sw_token *token = &question->tokens.items[i];

        sw_token_batch_add_like(&batch, token->id, &(sw_token){.type = token->type, .mark = 1}, i);
    }
    sw_token_batch_close(&batch);

    const shapwise_status status = sw_token_batch_score(&batch, model, work, *logits, error);

    sw_token_batch_free(&batch);
    return status ? status : sw_check_finite(*logits, count * model->n_outputs, error);
}

shapwise_status sw_spans_score(const sw_classifier *self, sw_span_scoring scoring,
                               const sw_sequences *sequences, const sw_work *work, double *raw,
                               shapwise_error *error)
{
    const sw_classifier *model = self->inner;
    const size_t k = model->n_outputs, n_marked = sw_count_marked(sequences);
    double *logits = sw_calloc(n_marked, k * sizeof *logits);
    shapwise_status status =
        logits ? model->kind->score(model, sequences, work, logits, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        status = sw_check_finite(logits, n_marked * k, error);
    for (size_t s = 0, next = 0; status == SHAPWISE_OK && s < sequences->count; s++) {
        const sw_sequences one = {1, sequences->starts + s, sequences->tokens};

        scoring(self, one.tokens + one.starts[0], one.starts[1] - one.starts[0], logits + next * k,
                raw + s * self->n_outputs);
        next += sw_count_marked(&one);
    }
    sw_free(logits);
    return status;
}

void sw_spans_pose(sw_question *question, const void *state, size_t n_outputs, sw_arena *arena)
{
    const sw_classifier *shared = question->classifier;
    sw_classifier *own = sw_arena_copy(arena, shared->inner, 1, sizeof *own);

    if (own)
        sw_classifier_wrap(
            own,
            &(sw_wrapper){
                .kind = shared->kind, .state = state, .n_outputs = n_outputs, .link = shared->link},
            arena);
    question->classifier = own;
}

double sw_log_odds_of(double yes, double no)
{
    return log(fmax(yes, DBL_MIN)) - log(fmax(no, DBL_MIN));
}
