#include "text/windows.h"

#include <math.h>

/* Positions have 16 bits. */
enum { MOST_TOKENS = 1 << 16 };

/* Each window repeats what stands before and after the long text: the inserted tokens, and a pair's
 * other text. Tokens carry this as their mark. */
enum { BODY, HEAD, TAIL };

/* How a sequence falls into windows, in positions. */
typedef struct {
    size_t head, body, room, step, count;
} layout;

/* `frame` is the length of the head and the tail. Where stand-ins have made that too long for the
 * overlap, the overlap gives way. */
static layout lay_out(const sw_classifier *self, size_t head, size_t body, size_t frame)
{
    const size_t length = self->inner->max_tokens;
    const size_t overlap = ((const sw_windowing *)self->state)->overlap;
    const size_t room = length > frame ? length - frame : 1;
    const size_t step = room > overlap ? room - overlap : room;

    return (layout){head, body, room, step, body > room ? 1 + sw_pieces(body - room, step) : 1};
}

static size_t count_marked(const sw_tokens *tokens, uint8_t mark)
{
    size_t count = 0;

    for (size_t i = 0; i < tokens->count; i++)
        count += tokens->items[i].mark == mark;
    return count;
}

/* The longer text of a pair goes by windows. */
static void mark_frame(sw_tokens *tokens)
{
    size_t lengths[2] = {0, 0};
    uint8_t frame = HEAD;

    for (size_t i = 0; i < tokens->count; i++)
        lengths[tokens->items[i].side] += !tokens->items[i].inserted;
    for (sw_token *token = tokens->items; token < tokens->items + tokens->count; token++) {
        const bool in_body = !token->inserted && token->side == (lengths[1] > lengths[0]);

        frame = in_body ? TAIL : frame;
        token->mark = in_body ? BODY : frame;
    }
}

static shapwise_status encode(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    const size_t length = self->inner->max_tokens;
    const size_t overlap = ((const sw_windowing *)self->state)->overlap;
    sw_classifier uncut = *self->inner;

    uncut.max_tokens = self->max_tokens;

    const shapwise_status status = uncut.kind->encode(&uncut, text, pair, arena, tokens, error);

    if (status != SHAPWISE_OK)
        return status;
    mark_frame(tokens);

    const size_t frame = tokens->count - count_marked(tokens, BODY);

    if (tokens->count > length && frame + overlap >= length)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s %zu of a window's %zu tokens, which leaves no room to move on; %s",
                       pair ? "the overlap and the pair's shorter text take"
                            : "the overlap and the special tokens take",
                       frame + overlap, length,
                       frame < length ? "lower --overlap" : "shorten it, or leave out --windows");
    return SHAPWISE_OK;
}

/* Hidden tokens leave gaps in the positions, so the windows stay where they are in the whole text.
 * The head ends, and the tail begins, with an inserted token, which is never hidden. */
static layout find_layout(const sw_classifier *self, const sw_encoder_token *tokens, size_t count)
{
    const size_t end = count ? (size_t)tokens[count - 1].position + 1 : 0;
    size_t head = 0, tail = end;

    for (size_t i = 0; i < count && tokens[i].mark == HEAD; i++)
        head = (size_t)tokens[i].position + 1;
    for (size_t i = count; i-- > 0 && tokens[i].mark == TAIL;)
        tail = tokens[i].position;
    return lay_out(self, head, tail - head, end - (tail - head));
}

static void put_moved(sw_encoder_token token, size_t back, sw_token_batch *batch)
{
    token.position = (uint16_t)(token.position - back);
    token.mark = 0;
    sw_token_batch_put(batch, token);
}

/* Returns how many windows it added. */
static size_t add_windows(const sw_classifier *self, const sw_encoder_token *tokens, size_t count,
                          sw_token_batch *batch)
{
    const layout own = find_layout(self, tokens, count);
    size_t body = 0, tail = count;

    while (body < count && tokens[body].mark == HEAD)
        body++;
    while (tail > body && tokens[tail - 1].mark == TAIL)
        tail--;
    for (size_t w = 0, first = body; w < own.count; w++) {
        const size_t start = w * own.step, size = sw_min_size(own.room, own.body - start);

        while (first < tail && tokens[first].position < own.head + start)
            first++;
        for (size_t i = 0; i < body; i++)
            put_moved(tokens[i], 0, batch);
        for (size_t i = first; i < tail && tokens[i].position < own.head + start + size; i++)
            put_moved(tokens[i], start, batch);
        for (size_t i = tail; i < count; i++)
            put_moved(tokens[i], own.body - size, batch);
        sw_token_batch_close(batch);
    }
    return own.count;
}

static void join(const sw_classifier *self, const double *scores, size_t count, double *raw)
{
    const bool by_maximum = ((const sw_windowing *)self->state)->by_maximum;
    const size_t k = self->n_outputs;

    for (size_t output = 0; output < k; output++) {
        double joined = scores[output];

        for (size_t w = 1; w < count; w++)
            joined =
                by_maximum ? fmax(joined, scores[w * k + output]) : joined + scores[w * k + output];
        raw[output] = by_maximum ? joined : joined / (double)count;
    }
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const sw_windowing *state = self->state;
    const size_t k = self->n_outputs;
    size_t *counts = sw_calloc(sequences->count, sizeof *counts);
    sw_scorer passing = sw_scorer_make(self->inner);
    sw_token_batch batch = {0};

    for (size_t s = 0; counts && s < sequences->count; s++)
        counts[s] = add_windows(self, sequences->tokens + sequences->starts[s],
                                sequences->starts[s + 1] - sequences->starts[s], &batch);

    double *scores = sw_calloc(batch.count, k * sizeof *scores);
    const shapwise_status status =
        counts && scores
            ? sw_scorer_score(state->scorer ? state->scorer : &passing, &batch, work, scores, error)
            : sw_no_memory(error);

    for (size_t s = 0, next = 0; status == SHAPWISE_OK && s < sequences->count; next += counts[s++])
        join(self, scores + next * k, counts[s], raw + s * k);
    sw_memo_forget(&passing.memo);
    sw_token_batch_free(&batch);
    sw_free(scores);
    sw_free(counts);
    return status;
}

static double cost(const sw_classifier *self, size_t n_tokens)
{
    const size_t length = self->inner->max_tokens;

    return n_tokens <= length
               ? sw_inner_cost(self, n_tokens)
               : sw_inner_cost(self, length) * (double)lay_out(self, 0, n_tokens, 0).count;
}

static const sw_classifier_kind kind = {encode, sw_inner_decode, sw_inner_spell, score, cost};

static shapwise_status check_options(const sw_task_source *source, shapwise_error *error)
{
    const sw_classifier *classifier = source->model->state;
    const uint64_t overlap = source->options->overlap;

    /* A task that wraps the model lays out the sequences, and marks the tokens, in its own way. */
    if (classifier->inner || classifier->task->pose || classifier->task->head != SW_HEAD_CLASSIFIER)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--windows serves classification and reranking, and here the task is %s; "
                       "leave it out",
                       classifier->task->name);
    if (classifier->max_tokens >= MOST_TOKENS)
        return sw_fail(
            error, SHAPWISE_USAGE,
            "%s reads its texts whole, so a window has no length; leave out --windows, or "
            "give a function of strings a --max-length in characters",
            source->model->name);
    if (overlap != UINT64_MAX && overlap >= classifier->max_tokens)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a window has only %zu tokens, and must move on; lower --overlap",
                       classifier->max_tokens);
    return SHAPWISE_OK;
}

shapwise_status sw_windows_adapt(const sw_task_source *source, shapwise_error *error)
{
    const shapwise_options *options = source->options;
    const bool has_overlap = options->overlap != UINT64_MAX;

    if (!options->windows || sw_chosen(options->windows, "none"))
        return has_overlap ? sw_fail(error, SHAPWISE_USAGE,
                                     "--overlap is of windows; give --windows mean or max too")
                           : SHAPWISE_OK;

    const shapwise_status status = check_options(source, error);

    if (status != SHAPWISE_OK)
        return status;

    sw_classifier *classifier = source->model->state;
    sw_arena *arena = &source->model->arena;
    const sw_windowing state = {.by_maximum = sw_chosen(options->windows, "max"),
                                .overlap = has_overlap ? (size_t)options->overlap
                                                       : classifier->max_tokens / 4};
    sw_builder settings = {0};

    sw_put_string(&settings, "windows", options->windows);
    sw_put_count(&settings, "overlap", state.overlap);
    sw_classifier_wrap(classifier,
                       &(sw_wrapper){.kind = &kind,
                                     .state = sw_arena_copy(arena, &state, 1, sizeof state),
                                     .settings = sw_build(&settings, arena),
                                     .n_outputs = classifier->n_outputs,
                                     .link = classifier->link,
                                     .max_tokens = MOST_TOKENS},
                       arena);
    return SHAPWISE_OK;
}

size_t sw_window_length(const sw_classifier *classifier)
{
    return (classifier->kind == &kind ? classifier->inner : classifier)->max_tokens;
}

size_t sw_windows_count(const sw_classifier *classifier, const sw_tokens *tokens)
{
    if (classifier->kind != &kind)
        return 1;

    const size_t body = count_marked(tokens, BODY);

    return lay_out(classifier, 0, body, tokens->count - body).count;
}

const sw_classifier *sw_windows_remember(const sw_classifier *classifier, sw_window_memory *memory)
{
    const sw_classifier *const shared[2] = {classifier, classifier->in_f32};

    if (classifier->kind != &kind)
        return classifier;
    for (size_t i = 0; i < 2 && shared[i]; i++) {
        memory->scorers[i] = sw_scorer_make(shared[i]->inner);
        memory->states[i] = *(const sw_windowing *)shared[i]->state;
        memory->states[i].scorer = &memory->scorers[i];
        memory->classifiers[i] = *shared[i];
        memory->classifiers[i].state = &memory->states[i];
    }
    memory->classifiers[0].in_f32 = shared[1] ? &memory->classifiers[1] : NULL;
    return &memory->classifiers[0];
}

void sw_windows_forget(sw_window_memory *memory)
{
    for (size_t i = 0; i < 2; i++)
        sw_memo_forget(&memory->scorers[i].memo);
}
