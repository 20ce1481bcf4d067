/* The labels of spans, from a model that tags tokens, as transformers' pipeline aggregates them.
 *
 * The whole text decides which tokens of a span are read, and which tag of the label each has, such
 * as B-PER or I-PER. The span's score is then a weighted mean of those tags' probabilities. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "text/tasks/spans.h"

#define ANY_LABEL SIZE_MAX

typedef enum { SIMPLE, FIRST, AVERAGE, MAX } aggregation;

static const char *const aggregations[] = {"simple", "first", "average", "max"};

/* The model's own. A label is a tag without its prefix. */
typedef struct {
    aggregation aggregation;
    bool marks_pieces; /* with "##", as WordPiece does */
    const char *const *tags;
    size_t *labels; /* by tag */
} tagging;

/* A part of an output's score: the probability of a token's tag. */
typedef struct {
    size_t output, token, tag; /* the token counts from the first that is read */
    double weight;
} term;

/* A row's own. */
typedef struct {
    size_t count;
    const term *terms; /* by output */
} formula;

/* ---- Scoring ---- */

/* The chance of all other tags comes apart, since 1 less the tag's own would lose its digits. */
static void add_chances(const double *logits, size_t n_tags, const term *part, double *yes,
                        double *no)
{
    const double odds =
        sw_scale_score(SW_LINK_SOFTMAX, SW_SCALE_LOG_ODDS, logits, n_tags, part->tag);

    *yes += part->weight * sw_sigmoid(odds);
    *no += part->weight * sw_sigmoid(-odds);
}

static void score_spans(const sw_classifier *self, const sw_encoder_token *tokens, size_t count,
                        const double *logits, double *raw)
{
    const formula *scores = self->state;
    const size_t n_tags = self->inner->n_outputs;

    (void)tokens, (void)count;
    for (size_t output = 0, i = 0; output < self->n_outputs; output++) {
        double yes = 0, no = 0;

        for (; i < scores->count && scores->terms[i].output == output; i++)
            add_chances(logits + scores->terms[i].token * n_tags, n_tags, &scores->terms[i], &yes,
                        &no);
        raw[output] = sw_log_odds_of(yes, no);
    }
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    return sw_spans_score(self, score_spans, sequences, work, raw, error);
}

static const sw_classifier_kind kind = {sw_inner_encode, sw_inner_decode, sw_inner_spell, score,
                                        sw_inner_cost};

/* ---- Reading the whole text ---- */

/* The tokens that get one tag together: under "simple", each by itself. */
typedef struct {
    sw_token_run run, read;
    double *chances; /* [n_tags]: the mean of those read */
} word;

typedef struct {
    const tagging *model;
    sw_question *question;
    size_t n_tags, n_words;
    word *words;
    sw_buffer terms;
} reading;

/* The pipeline's rule, which without WordPiece's marks takes all between spaces for a word. */
static bool continues_word(const reading *text, const sw_token *token, sw_arena *arena)
{
    const sw_classifier *classifier = text->question->classifier;
    const char *whole = text->question->row->text;
    sw_buffer piece = {0};

    if (text->model->aggregation == SIMPLE || text->n_words == 0 || token->unknown ||
        token->start == 0)
        return false;
    if (!text->model->marks_pieces)
        return whole[sw_utf8_skip(whole, token->start - 1)] != ' ' &&
               whole[sw_utf8_skip(whole, token->start)] != ' ';
    classifier->kind->decode(classifier, &token->id, 1, &piece);

    const bool continues = strncmp(sw_buffer_text(&piece), "##", 2) == 0;

    arena->failed |= piece.failed;
    sw_buffer_free(&piece);
    return continues;
}

static double chance(const reading *text, const double *logits, size_t token, size_t tag)
{
    return sw_scale_score(SW_LINK_SOFTMAX, SW_SCALE_PROBABILITY, logits + token * text->n_tags,
                          text->n_tags, tag);
}

static double confidence(const reading *text, const double *logits, size_t token)
{
    return chance(text, logits, token, sw_top_output(logits + token * text->n_tags, text->n_tags));
}

static void weigh_word(const reading *text, const double *logits, word *made)
{
    size_t surest = made->run.first;

    for (size_t i = surest + 1; text->model->aggregation == MAX && i < made->run.end; i++)
        if (confidence(text, logits, i) > confidence(text, logits, surest))
            surest = i;
    made->read =
        text->model->aggregation == AVERAGE ? made->run : (sw_token_run){surest, surest + 1};
    for (size_t i = made->read.first; i < made->read.end; i++)
        for (size_t tag = 0; tag < text->n_tags; tag++)
            made->chances[tag] +=
                chance(text, logits, i, tag) / (double)(made->read.end - made->read.first);
}

static void find_words(reading *text, const double *logits, sw_arena *arena)
{
    const sw_tokens *tokens = &text->question->tokens;

    text->words = sw_arena_alloc(arena, tokens->count, sizeof *text->words);
    for (size_t i = 0; text->words && i < tokens->count; i++) {
        if (tokens->items[i].inserted)
            continue;
        if (!continues_word(text, &tokens->items[i], arena))
            text->words[text->n_words++] = (word){
                .run = {i, i}, .chances = sw_arena_alloc(arena, text->n_tags, sizeof(double))};
        text->words[text->n_words - 1].run.end = i + 1;
    }
    for (size_t w = 0; !arena->failed && w < text->n_words; w++)
        weigh_word(text, logits, &text->words[w]);
}

/* A word's likeliest tag among those of a label. */
static size_t tag_of(const reading *text, const word *one, size_t label)
{
    size_t best = SIZE_MAX;

    for (size_t tag = 0; tag < text->n_tags; tag++)
        if ((label == ANY_LABEL || text->model->labels[tag] == label) &&
            (best == SIZE_MAX || one->chances[tag] > one->chances[best]))
            best = tag;
    return best;
}

static const char *without_b_or_i(const char *tag)
{
    return strncmp(tag, "B-", 2) == 0 || strncmp(tag, "I-", 2) == 0 ? tag + 2 : tag;
}

/* Neighbouring words of one kind are an entity, until a "B-" begins the next. "O" is none. */
static void find_entities(const reading *text, sw_token_runs *entities)
{
    const char *last = "O";

    for (const word *one = text->words; one < text->words + text->n_words; one++) {
        const char *tag = text->model->tags[tag_of(text, one, ANY_LABEL)];
        const char *name = without_b_or_i(tag);

        if (strcmp(name, "O") != 0) {
            if (strcmp(name, last) != 0 || strncmp(tag, "B-", 2) == 0)
                entities->items[entities->count++] = one->run;
            entities->items[entities->count - 1].end = one->run.end;
        }
        last = name;
    }
}

/* ---- Posing ---- */

/* The words that a run touches, which it grows to. */
static size_t words_of(const reading *text, sw_token_run *run, const word **first)
{
    size_t count = 0;

    for (*first = text->words; (*first)->run.end <= run->first;)
        ++*first;
    while (*first + count < text->words + text->n_words && (*first)[count].run.first < run->end)
        count++;
    *run = (sw_token_run){(*first)->run.first, (*first)[count - 1].run.end};
    return count;
}

static size_t likeliest_label(const reading *text, const word *words, size_t count)
{
    size_t best = 0;
    double most = -1;

    for (size_t label = 0; label < text->question->classifier->n_outputs; label++) {
        double sum = 0;

        for (size_t w = 0; w < count; w++)
            sum += words[w].chances[tag_of(text, &words[w], label)];
        if (sum > most) {
            best = label;
            most = sum;
        }
    }
    return best;
}

static void add_terms(reading *text, const word *words, size_t count, size_t label, size_t output)
{
    for (const word *one = words; one < words + count; one++)
        for (size_t i = one->read.first; i < one->read.end; i++) {
            const term part = {output, i, tag_of(text, one, label),
                               1 / (double)(count * (one->read.end - one->read.first))};

            text->question->tokens.items[i].mark = 1;
            sw_buffer_add(&text->terms, &part, sizeof part);
        }
}

/* The model gives logits only for the tokens that are read, so terms count those. */
static formula *finish_formula(const reading *text, sw_arena *arena)
{
    const sw_tokens *tokens = &text->question->tokens;
    const size_t count = text->terms.size / sizeof(term);
    term *terms = sw_arena_copy(arena, text->terms.bytes, count, sizeof *terms);
    size_t *ranks = sw_arena_alloc(arena, tokens->count + 1, sizeof *ranks);

    arena->failed |= text->terms.failed;
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < tokens->count; i++)
        ranks[i + 1] = ranks[i] + tokens->items[i].mark;
    for (size_t i = 0; i < count; i++)
        terms[i].token = ranks[terms[i].token];
    return sw_arena_copy(arena, &(formula){count, terms}, 1, sizeof(formula));
}

/* An output for each span and target. The runs grow to whole words. */
static void ask_about(reading *text, const sw_token_runs *runs, bool are_spans, sw_arena *arena)
{
    sw_question *question = text->question;
    const size_t count = runs->count * question->n_targets;
    const char **names = sw_arena_alloc(arena, count, sizeof *names);
    sw_text_span *spans = sw_arena_alloc(arena, count, sizeof *spans);
    size_t *outputs = sw_arena_alloc(arena, count, sizeof *outputs);

    for (size_t output = 0; !arena->failed && output < count; output++) {
        sw_token_run *run = &runs->items[output / question->n_targets];
        const word *words;
        const size_t n_words = words_of(text, run, &words);
        const size_t target = question->outputs[output % question->n_targets];
        const size_t label =
            target == SW_PREDICTED ? likeliest_label(text, words, n_words) : target;

        add_terms(text, words, n_words, label, output);
        names[output] = question->names[label];
        outputs[output] = output;
        if (are_spans)
            spans[output] = sw_span_of_run(question, *run);
    }
    question->names = names;
    question->spans = spans;
    question->n_targets = count;
    question->outputs = outputs;
    sw_spans_pose(question, finish_formula(text, arena), count, arena);
    sw_buffer_free(&text->terms);
}

static shapwise_status pose(sw_question *question, const char *span, const sw_work *work,
                            sw_arena *arena, shapwise_error *error)
{
    reading text = {.model = question->classifier->state,
                    .question = question,
                    .n_tags = question->classifier->inner->n_outputs};
    sw_token_runs runs;
    double *logits = NULL;

    if (question->row->text_pair)
        return sw_fail(error, SHAPWISE_INVALID,
                       "entities are found in single texts; leave out the second");

    shapwise_status status = sw_spans_find(question, span, 0, arena, &runs, error);

    if (status != SHAPWISE_OK ||
        (status = sw_spans_score_tokens(question, work, arena, &logits, error)))
        return status;
    find_words(&text, logits, arena);
    if (arena->failed)
        return sw_no_memory(error);
    if (text.n_words == 0)
        return sw_fail(error, SHAPWISE_INVALID, "the text has no words to tag; leave it out");
    if (runs.count == 0)
        find_entities(&text, &runs);

    /* Without an entity, the whole text is rated, and so no word plays. */
    const bool has_spans = runs.count > 0;

    if (!has_spans) {
        runs.items[runs.count++] =
            (sw_token_run){text.words[0].run.first, text.words[text.n_words - 1].run.end};
        question->note = "The model finds no entity in this text. To examine some words all the "
                         "same, give --span.";
    }
    ask_about(&text, &runs, has_spans, arena);
    return sw_spans_hold(question, &runs, arena, error);
}

/* ---- Adapting ---- */

/* WordPiece forgets where spaces stood, so it must mark the pieces that continue a word. */
static shapwise_status find_marking(const sw_classifier *model, tagging *task,
                                    shapwise_error *error)
{
    sw_arena arena = {0};
    sw_buffer back = {0};
    sw_tokens tokens;
    int32_t ids[3];
    size_t count = 0;
    shapwise_status status = model->kind->encode(model, "a-b", NULL, &arena, &tokens, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < tokens.count && count < SW_LENGTH(ids); i++)
        if (!tokens.items[i].inserted)
            ids[count++] = tokens.items[i].id;
    if (status == SHAPWISE_OK)
        model->kind->decode(model, ids, count, &back);
    task->marks_pieces = strchr(sw_buffer_text(&back), ' ') != NULL;
    if (back.failed)
        status = sw_no_memory(error);
    sw_buffer_free(&back);
    sw_arena_free(&arena);
    return status;
}

/* Fills names[n_tags] with each label once, and returns their number. */
static size_t find_labels(tagging *task, size_t n_tags, const char **names)
{
    size_t count = 0;

    for (size_t tag = 0; tag < n_tags; tag++) {
        const char *dash = strchr(task->tags[tag], '-');
        size_t label = 0;

        names[count] = dash ? dash + 1 : task->tags[tag];
        while (strcmp(names[label], names[count]) != 0)
            label++;
        task->labels[tag] = label;
        count += label == count;
    }
    return count;
}

static shapwise_status adapt(const sw_task_source *source, shapwise_error *error)
{
    shapwise_model *model = source->model;
    const size_t n_tags = model->signature.n_outputs;
    tagging *task = sw_arena_alloc(&model->arena, 1, sizeof *task);
    const char **names = sw_arena_alloc(&model->arena, n_tags, sizeof *names);
    size_t *labels = sw_arena_alloc(&model->arena, n_tags, sizeof *labels);
    sw_builder settings = {0};

    if (model->arena.failed)
        return sw_no_memory(error);
    if (n_tags < 2)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has one tag, so it tells no entities apart; use a model with more",
                       model->name);
    *task = (tagging){.tags = model->signature.outputs, .labels = labels};
    for (aggregation way = SIMPLE; way <= MAX; way++)
        if (sw_chosen(source->options->aggregation, aggregations[way]))
            task->aggregation = way;

    const shapwise_status status = find_marking(model->state, task, error);

    sw_put_string(&settings, "aggregation", aggregations[task->aggregation]);
    sw_task_wrap(source, &kind, task, sw_build(&settings, &model->arena),
                 (sw_signature){.n_outputs = find_labels(task, n_tags, names),
                                .outputs = names,
                                .link = SW_LINK_SIGMOID,
                                .relation = SHAPWISE_OUTPUTS_EXCLUSIVE});
    return status;
}

const sw_task sw_task_entities = {
    .name = "entities", .head = SW_HEAD_TAGS, .adapt = adapt, .pose = pose};
