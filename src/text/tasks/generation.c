/* A response that a language model gives to a context and a query. The caller runs the model. Our
 * tokens are the context's words, each with its place as its id, and a sequence of them is turned
 * back into text. An output is a span of the response; its raw score is its log-odds. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "text/game.h"
#include "text/model.h"
#include "text/tasks/task.h"
#include "tokenizer/characters.h"

enum {
    MOST_WORDS = 1 << 16,
    CONTEXTS_A_CALL = 256, /* between reports of progress */
    USUAL_CALLS = 128      /* whatever the model, so that each engine gives the same players */
};

/* One row. */
typedef struct {
    const shapwise_language_function *function;
    const sw_row *row;
    size_t n_words;
    const sw_player *words;
    const uint64_t (*spans)[2];
} prompt;

/* The words, and each other character that is not white space. */
static const sw_player *find_words(const char *text, sw_arena *arena, size_t *count)
{
    const size_t size = strlen(text);
    sw_units words = {0}, all = {0};

    sw_units_add_words(&words, 0, text);
    for (size_t at = 0, next = 0; (at = sw_skip_spaces(text, at, size)) < size;) {
        const size_t start = at;

        if (next < words.count && words.items[next].byte_start <= at)
            at = words.items[next++].byte_end;
        else
            sw_char_next(text, &at);
        sw_units_add(&all, 0, start, at);
    }

    const sw_player *found = sw_arena_copy(arena, all.items, all.count, sizeof *found);

    arena->failed |= words.failed || all.failed;
    *count = all.count;
    sw_free(words.items);
    sw_free(all.items);
    return found;
}

static shapwise_status encode(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    *tokens = (sw_tokens){.truncated_at = {-1, -1}};

    const sw_player *words = find_words(text, arena, &tokens->count);

    if (pair)
        return sw_fail(error, SHAPWISE_INVALID, "a context is one text; join the two");
    if (tokens->count > self->max_tokens)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the context has %zu words and marks; give one of at most %zu",
                       tokens->count, self->max_tokens);
    tokens->items = sw_arena_alloc(arena, tokens->count, sizeof *tokens->items);
    for (size_t i = 0, byte = 0, at = 0; !arena->failed && i < tokens->count; i++) {
        const size_t start = at + sw_utf8_count(text + byte, words[i].byte_start - byte);

        byte = words[i].byte_end;
        at = start + sw_utf8_count(text + words[i].byte_start, byte - words[i].byte_start);
        tokens->items[i] = (sw_token){.id = (int32_t)i, .start = start, .end = at};
    }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* The white space before a word, or after the last. */
static sw_span gap_before(const prompt *own, size_t word)
{
    const char *text = own->row->text;
    const size_t start = word ? own->words[word - 1].byte_end : 0;

    return (sw_span){text + start, word < own->n_words ? own->words[word].byte_start - start
                                                       : strlen(text + start)};
}

/* Closes up where the words from `first` to before `word` are left out: the strongest break among
 * them stays, be it a blank line, a line's end or a space, and so does the word's indentation. */
static void add_seam(const prompt *own, size_t first, size_t word, sw_buffer *text)
{
    static const char *const seams[] = {"", " ", "\n", "\n\n"};
    size_t strongest = 0, breaks = 0, indentation = 0;
    sw_span gap = {0};

    for (size_t i = first; i <= word; i++) {
        gap = gap_before(own, i);
        breaks = 0;
        for (size_t k = 0; k < gap.size; k++) {
            breaks += gap.bytes[k] == '\n';
            indentation = gap.bytes[k] == '\n' ? 0 : indentation + 1;
        }
        strongest = sw_max_size(strongest, (gap.size > 0) + sw_min_size(breaks, 2));
    }
    sw_buffer_add_text(text, seams[first ? strongest : 0]);
    if (breaks)
        sw_buffer_add(text, gap.bytes + gap.size - indentation, indentation);
}

static const char *context_of(const prompt *own, const sw_encoder_token *tokens, size_t count,
                              sw_arena *arena)
{
    sw_buffer text = {0};
    size_t next = 0;

    for (size_t k = 0; k < count; k++) {
        const size_t id = (size_t)tokens[k].id;
        const char *start = own->row->text + own->words[id].byte_start;

        if (id == next)
            start = gap_before(own, id).bytes;
        else
            add_seam(own, next, id, &text);
        sw_buffer_add(&text, start, (size_t)(own->row->text + own->words[id].byte_end - start));
        next = id + 1;
    }
    if (next == own->n_words)
        sw_buffer_add_text(&text, gap_before(own, next).bytes);
    return sw_buffer_move(&text, arena);
}

/* Certainty has no log-odds, so it becomes the nearest probability that has. NaN stays. */
static double log_odds_of(double log_probability)
{
    const double below_one = log_probability > -0x1p-53 ? -0x1p-53 : log_probability;

    return below_one - log(-expm1(below_one));
}

static shapwise_status score_some(const sw_classifier *self, const sw_sequences *sequences,
                                  size_t first, size_t count, double *raw, shapwise_error *error)
{
    const prompt *own = self->state;
    const char *contexts[CONTEXTS_A_CALL];
    const shapwise_prompts prompts = {count,           self->n_outputs,    contexts,
                                      own->row->query, own->row->response, own->spans};
    sw_arena arena = {0};
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; i < count; i++) {
        const size_t *bounds = sequences->starts + first + i;

        contexts[i] = context_of(own, sequences->tokens + bounds[0], bounds[1] - bounds[0], &arena);
    }
    if (arena.failed)
        status = sw_no_memory(error);
    else if (own->function->score(own->function->context, &prompts, raw))
        status = sw_fail(error, SHAPWISE_CALLBACK, "the language model's function failed");
    for (size_t i = 0; status == SHAPWISE_OK && i < count * self->n_outputs; i++)
        raw[i] = log_odds_of(raw[i]);
    sw_arena_free(&arena);
    return status;
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    if (!((const prompt *)self->state)->row)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a language model only explains; each result holds its log-probability");
    for (size_t first = 0; first < sequences->count && !status; first += CONTEXTS_A_CALL) {
        const size_t count = sw_min_size(CONTEXTS_A_CALL, sequences->count - first);

        status = score_some(self, sequences, first, count, raw + first * self->n_outputs, error);
        if (status == SHAPWISE_OK)
            status =
                sw_work_report(work, (double)(first + count) / (double)sequences->count, error);
    }
    return status;
}

/* Nothing stands in for a word, and the model's own spelling is unknown. */
static void decode(const sw_classifier *self, const int32_t *ids, size_t count, sw_buffer *text)
{
    (void)self, (void)ids, (void)count, (void)text;
}

static void spell(const sw_classifier *self, const char *word, sw_buffer *spelling)
{
    (void)self, (void)word, (void)spelling;
}

static double cost(const sw_classifier *self, size_t n_tokens)
{
    (void)self, (void)n_tokens;
    return SW_DEFAULT_ARITHMETIC / USUAL_CALLS;
}

static const sw_classifier_kind kind = {encode, decode, spell, score, cost};

/* The span that the row names, or else the `option`; with neither, the response's sentences. */
static shapwise_status find_outputs(const sw_row *row, const char *option, sw_arena *arena,
                                    sw_players *outputs, shapwise_error *error)
{
    const char *response = row->response, *wanted = row->span ? row->span : option;
    const sw_row alone = {.text = response};
    sw_player span = {.byte_start = sw_utf8_skip(response, row->span_start),
                      .byte_end = sw_utf8_skip(response, row->span_end)};

    if (row->span_end > sw_utf8_count(response, strlen(response)))
        return sw_fail(error, SHAPWISE_INVALID,
                       "the span ends at %zu, past the response; count in its characters",
                       row->span_end);
    if (!row->span_end && !wanted)
        return sw_players_find(&alone, NULL, SW_UNIT_SENTENCE, arena, outputs, error);
    if (!row->span_end) {
        const char *found = *wanted ? strstr(response, wanted) : NULL;

        if (!found || strstr(found + 1, wanted))
            return sw_fail(error, SHAPWISE_INVALID,
                           "\"%s\" stands in the response %s; give a part that stands there once, "
                           "or the span's start and end",
                           wanted, found ? "several times" : "nowhere");
        span.byte_start = (size_t)(found - response);
        span.byte_end = span.byte_start + strlen(wanted);
    }
    *outputs = (sw_players){.count = 1, .items = sw_arena_copy(arena, &span, 1, sizeof span)};
    return sw_players_complete(&alone, false, arena, outputs, error);
}

/* An output goes by its text, and by its number among equals after the first. */
static const char *name_output(const sw_players *outputs, size_t output, sw_arena *arena)
{
    const char *text = outputs->items[output].name;
    size_t before = 0;

    for (size_t i = 0; i < output; i++)
        before += strcmp(outputs->items[i].name, text) == 0;
    return before ? sw_arena_printf(arena, "%s (%zu)", text, before + 1) : text;
}

static void list_outputs(const sw_players *outputs, sw_arena *arena, prompt *own,
                         sw_question *question)
{
    const size_t n = outputs->count;
    const char **names = sw_arena_alloc(arena, n, sizeof *names);
    sw_text_span *spans = sw_arena_alloc(arena, n, sizeof *spans);
    uint64_t(*offsets)[2] = sw_arena_alloc(arena, n, sizeof *offsets);

    for (size_t i = 0; !arena->failed && i < n; i++) {
        names[i] = name_output(outputs, i, arena);
        offsets[i][0] = spans[i].start = outputs->items[i].start;
        offsets[i][1] = spans[i].end = outputs->items[i].end;
    }
    own->spans = (const uint64_t(*)[2])offsets;
    question->names = names;
    question->spans = spans;
    question->n_targets = n;
    question->outputs = sw_all_targets(&(sw_signature){.n_outputs = n}, arena).outputs;
}

static shapwise_status pose(sw_question *question, const char *span, const sw_work *work,
                            sw_arena *arena, shapwise_error *error)
{
    sw_row *row = sw_arena_copy(arena, question->row, 1, sizeof *row);
    sw_classifier *classifier = sw_arena_copy(arena, question->classifier, 1, sizeof *classifier);
    prompt *own = sw_arena_copy(arena, question->classifier->state, 1, sizeof *own);
    sw_players outputs = {0};

    (void)work;
    if (arena->failed)
        return sw_no_memory(error);

    const shapwise_status status =
        row->response ? find_outputs(row, span, arena, &outputs, error) : SHAPWISE_OK;

    if (status != SHAPWISE_OK)
        return status;
    if (outputs.count == 0)
        return sw_fail(error, SHAPWISE_INVALID, "the row has no response; give one to explain");
    list_outputs(&outputs, arena, own, question);
    own->row = question->row = row;
    own->words = find_words(row->text, arena, &own->n_words);
    classifier->state = own;
    classifier->n_outputs = outputs.count;
    question->classifier = classifier;

    /* Words take levels where they are too many. A plain text's sources are its sentences. */
    if (sw_chosen(question->unit, "word")) {
        row->words = NULL;
        question->unit = NULL;
    } else if (!row->words) {
        question->unit = "sentence";
    }
    return SHAPWISE_OK;
}

static const sw_task task = {.name = "generation", .generates = true, .pose = pose};

shapwise_status sw_generation_check_options(const shapwise_options *options, shapwise_error *error)
{
    const struct {
        bool given;
        const char *name;
    } foreign[] = {{options->baseline && !sw_chosen(options->baseline, "delete"), "--baseline"},
                   {options->reweight != NULL, "--reweight"},
                   {options->hold != NULL, "--hold"},
                   {options->targets.count > 0, "--target"},
                   {options->max_length > 0, "--max-length"},
                   {sw_chosen(options->unit, "token"), "--unit token"},
                   {sw_audits(options), "--audit"}};

    for (size_t i = 0; i < SW_LENGTH(foreign); i++)
        if (foreign[i].given)
            return sw_fail(error, SHAPWISE_USAGE,
                           "%s does not serve a language model; leave it out", foreign[i].name);
    return SHAPWISE_OK;
}

shapwise_status shapwise_model_from_language_function(const shapwise_language_function *function,
                                                      shapwise_model **model, shapwise_error *error)
{
    static const char *const outputs[] = {"response"};

    if (!function || !model || function->size != sizeof *function || !function->score)
        return sw_fail(error, SHAPWISE_USAGE,
                       "give a function with its size and score, and a model");

    shapwise_model *made = sw_text_model_create(function->name ? function->name : "function");
    sw_builder settings = {0};

    if (!made)
        return sw_no_memory(error);

    sw_arena *arena = &made->arena;
    const prompt unposed = {.function = sw_arena_copy(arena, function, 1, sizeof *function)};

    if (function->prompt_template)
        sw_put_string(&settings, "template", function->prompt_template);
    if (function->chat_template)
        sw_put_string(&settings, "chat_template", function->chat_template);
    made->id = sw_arena_strdup(arena, function->id);
    made->route = sw_arena_strdup(arena, function->route ? function->route : "function");
    made->signature = (sw_signature){.n_outputs = 1, .outputs = outputs, .link = SW_LINK_SIGMOID};
    *(sw_classifier *)made->state =
        (sw_classifier){.kind = &kind,
                        .state = sw_arena_copy(arena, &unposed, 1, sizeof unposed),
                        .task = &task,
                        .settings = sw_build(&settings, arena),
                        .n_outputs = 1,
                        .link = SW_LINK_SIGMOID,
                        .max_tokens = MOST_WORDS,
                        .precision = sw_arena_strdup(arena, function->precision),
                        .mask_id = SW_NO_TOKEN};
    return sw_model_hand_over(made, SHAPWISE_OK, model, error);
}
