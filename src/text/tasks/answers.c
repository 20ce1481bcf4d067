/* An answer that a model picks from a context: the pair is a question and its context. A span's
 * probability is that of its start times that of its end. Each is a softmax over the context's
 * tokens and the first one, which stands for no answer. */
#include <math.h>

#include "text/tasks/spans.h"

enum { RIVAL = 1, START = 2, END = 4 }; /* marks; stand-ins of the context are rivals too */
enum { CONTEXT = 1, LONGEST_ANSWER = 15 /* tokens */ };

static double log_probability(const sw_encoder_token *tokens, size_t count, const double *logits,
                              uint8_t mark)
{
    double own = 0, top = -INFINITY, sum = 0;

    for (size_t i = 0; i < count; i++) {
        if (!tokens[i].mark)
            continue;

        const double logit = *logits, higher = fmax(top, logit);

        sum = sum * exp(top - higher) + exp(logit - higher);
        top = higher;
        if (tokens[i].mark & mark)
            own = logit;
        logits += 2;
    }
    return own - top - log(sum);
}

static void score_span(const sw_classifier *self, const sw_encoder_token *tokens, size_t count,
                       const double *logits, double *raw)
{
    const double both = log_probability(tokens, count, logits, START) +
                        log_probability(tokens, count, logits + 1, END);

    (void)self;
    *raw = sw_log_odds_of(exp(both), -expm1(both));
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    return sw_spans_score(self, score_span, sequences, work, raw, error);
}

static const sw_classifier_kind kind = {sw_inner_encode, sw_inner_decode, sw_inner_spell, score,
                                        sw_inner_cost};

static bool in_context(const sw_tokens *tokens, size_t i)
{
    return i < tokens->count && !tokens->items[i].inserted && tokens->items[i].side == CONTEXT;
}

static double merit(const double *logits, sw_token_run run)
{
    return run.end ? logits[2 * run.first] + logits[2 * run.end - 1] : -INFINITY;
}

/* Of the named runs, or else of all that are short enough; the first, among equals. */
static sw_token_run find_best(const sw_tokens *tokens, const double *logits,
                              const sw_token_runs *named)
{
    sw_token_run best = {0};

    for (size_t r = 0; r < named->count; r++)
        if (merit(logits, named->items[r]) > merit(logits, best))
            best = named->items[r];
    for (size_t first = 0; named->count == 0 && first < tokens->count; first++)
        for (size_t last = first; last < first + LONGEST_ANSWER && in_context(tokens, last); last++)
            if (merit(logits, (sw_token_run){first, last + 1}) > merit(logits, best))
                best = (sw_token_run){first, last + 1};
    return best;
}

static shapwise_status pose(sw_question *question, const char *span, const sw_work *work,
                            sw_arena *arena, shapwise_error *error)
{
    static const size_t only_output = 0;
    sw_tokens *tokens = &question->tokens;
    sw_token_runs named;
    double *logits = NULL;

    if (!question->row->text_pair)
        return sw_fail(error, SHAPWISE_INVALID,
                       "an answer needs a question and a context; give the context as the second "
                       "text, such as with --text-pair");

    shapwise_status status = sw_spans_find(question, span, CONTEXT, arena, &named, error);

    if (status != SHAPWISE_OK ||
        (status = sw_spans_score_tokens(question, work, arena, &logits, error)))
        return status;

    sw_token_run best = find_best(tokens, logits, &named);

    if (!best.end)
        return sw_fail(error, SHAPWISE_INVALID, "the context has no words; give one that has");
    for (size_t i = 0; i < tokens->count; i++)
        if (in_context(tokens, i) || (i == 0 && tokens->items[i].inserted))
            tokens->items[i].mark = RIVAL;
    tokens->items[best.first].mark |= START;
    tokens->items[best.end - 1].mark |= END;
    if (!named.count && tokens->items[0].inserted &&
        merit(logits, (sw_token_run){0, 1}) > merit(logits, best))
        question->note = "The model finds it likelier that the context holds no answer.";

    const sw_text_span place = sw_span_of_run(question, best);

    question->spans = sw_arena_copy(arena, &place, 1, sizeof place);
    question->outputs = &only_output;
    sw_spans_pose(question, NULL, 1, arena);
    return sw_spans_hold(question, &(sw_token_runs){1, &best}, arena, error);
}

static shapwise_status adapt(const sw_task_source *source, shapwise_error *error)
{
    static const char *const outputs[] = {"answer"};

    if (source->model->signature.n_outputs != 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a model of answers gives each token two scores: of a start, and of an end");
    sw_task_wrap(source, &kind, NULL, NULL,
                 (sw_signature){.n_outputs = 1, .outputs = outputs, .link = SW_LINK_SIGMOID});
    return SHAPWISE_OK;
}

const sw_task sw_task_answers = {
    .name = "answers", .head = SW_HEAD_ANSWERS, .adapt = adapt, .pose = pose};
