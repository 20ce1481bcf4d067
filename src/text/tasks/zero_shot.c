/* Classes that the user names, scored by a model of entailment as transformers' pipeline does: the
 * text is the premise, and each label makes a hypothesis.
 *
 * The game sees the premise and the one token that closes it. That token's position says where a
 * hypothesis begins, under every baseline. */
#include <string.h>
#include <strings.h>

#include "text/scorer.h"
#include "text/tasks/task.h"

typedef struct {
    sw_tokens opening;     /* what the model reads before a premise, */
    sw_tokens *hypotheses; /* and after it, by label */
    uint8_t premise_type;
    size_t room; /* the most tokens of a premise that any label reads */
    size_t entailment, contradiction;
} zero_shot;

/* Keeps `count` of a single text's own tokens, which start at `first`, and says where it cut. */
static const sw_token *cut_premise(const sw_token *first, size_t count, size_t kept,
                                   bool cuts_start, sw_tokens *tokens)
{
    if (kept < count && cuts_start)
        tokens->read_from[0] = first[count - kept].start;
    else if (kept < count)
        tokens->truncated_at[0] = (int64_t)first[kept - 1].end;
    return cuts_start ? first + count - kept : first;
}

/* Where the tokens of the first text lie. */
static size_t find_first_text(const sw_tokens *tokens, size_t *first)
{
    size_t end;

    for (*first = 0; *first < tokens->count && tokens->items[*first].inserted;)
        ++*first;
    for (end = *first; end < tokens->count; end++)
        if (tokens->items[end].inserted || tokens->items[end].side)
            break;
    return end - *first;
}

static shapwise_status encode(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    const zero_shot *task = self->state;
    size_t first;

    if (pair)
        return sw_fail(error, SHAPWISE_INVALID,
                       "zero-shot classification takes single texts; leave out the second");

    const shapwise_status status = sw_inner_encode(self, text, NULL, arena, tokens, error);

    if (status != SHAPWISE_OK)
        return status;

    const size_t count = find_first_text(tokens, &first), kept = sw_min_size(count, task->room);
    const sw_token *premise =
        cut_premise(tokens->items + first, count, kept, self->cuts_start, tokens);
    sw_token *items = sw_arena_alloc(arena, task->opening.count + kept + 1, sizeof *items);

    if (!items)
        return sw_no_memory(error);
    memcpy(items, task->opening.items, task->opening.count * sizeof *items);
    tokens->items = items;
    tokens->count = task->opening.count;
    for (size_t i = 0; i < kept; i++) {
        items[tokens->count] = premise[i];
        items[tokens->count++].type = task->premise_type;
    }
    items[tokens->count++] = (sw_token){.id = task->hypotheses[0].items[0].id,
                                        .type = task->hypotheses[0].items[0].type,
                                        .inserted = true};
    return SHAPWISE_OK;
}

/* A longer hypothesis leaves the premise less room: it alone is cut. */
static void add_pair(const sw_classifier *self, const sw_encoder_token *premise, size_t count,
                     const sw_tokens *hypothesis, sw_token_batch *batch)
{
    const size_t opening = ((const zero_shot *)self->state)->opening.count;
    const size_t closing = premise[count - 1].position;
    const size_t end = sw_min_size(closing, self->max_tokens - hypothesis->count);
    const size_t excess = closing - end, cut_from = self->cuts_start ? opening : end;

    for (size_t i = 0; i + 1 < count; i++) {
        sw_encoder_token token = premise[i];

        if (token.position >= cut_from && token.position < cut_from + excess)
            continue;
        if (token.position >= cut_from)
            token.position = (uint16_t)(token.position - excess);
        sw_token_batch_put(batch, token);
    }
    for (size_t i = 0; i < hypothesis->count; i++)
        sw_token_batch_add_like(batch, hypothesis->items[i].id, &hypothesis->items[i], end + i);
    sw_token_batch_close(batch);
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const zero_shot *task = self->state;
    const size_t k = self->inner->n_outputs, *starts = sequences->starts;
    double *logits = sw_calloc(sequences->count, k * sizeof *logits);
    shapwise_status status = logits ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t label = 0; status == SHAPWISE_OK && label < self->n_outputs; label++) {
        const sw_work part = sw_work_part(work, label, self->n_outputs);
        sw_token_batch batch = {0};

        for (size_t s = 0; s < sequences->count; s++)
            add_pair(self, sequences->tokens + starts[s], starts[s + 1] - starts[s],
                     &task->hypotheses[label], &batch);
        status = sw_token_batch_score(&batch, self->inner, &part, logits, error);
        for (size_t s = 0; status == SHAPWISE_OK && s < sequences->count; s++)
            raw[s * self->n_outputs + label] =
                logits[s * k + task->entailment] -
                (self->link == SW_LINK_SIGMOID ? logits[s * k + task->contradiction] : 0);
        sw_token_batch_free(&batch);
    }
    sw_free(logits);
    return status;
}

static double cost(const sw_classifier *self, size_t n_tokens)
{
    const zero_shot *task = self->state;
    double total = 0;

    for (size_t label = 0; label < self->n_outputs; label++)
        total += sw_inner_cost(self, n_tokens + task->hypotheses[label].count - 1);
    return total;
}

static const sw_classifier_kind kind = {encode, sw_inner_decode, sw_inner_spell, score, cost};

static const char *template_of(const shapwise_options *options)
{
    return options->hypothesis ? options->hypothesis : "This example is {}.";
}

static shapwise_status check_options(const sw_task_source *source, shapwise_error *error)
{
    const sw_strings *labels = &source->options->labels;
    const char *pattern = template_of(source->options), *gap = strpbrk(pattern, "{}");

    if (labels->count == 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "zero-shot classification needs classes; give --label for each");
    if (!gap || strncmp(gap, "{}", 2) != 0 || strpbrk(gap + 2, "{}"))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "--template cannot be \"%.200s\"; give it one {} for the label, and no other "
            "braces",
            pattern);
    for (size_t i = 0; i < labels->count; i++)
        for (size_t k = 0; k <= i; k++)
            if (k < i ? strcmp(labels->items[i], labels->items[k]) == 0 : !labels->items[i][0])
                return sw_fail(
                    error, SHAPWISE_USAGE,
                    "the label \"%.200s\" is empty or comes twice; give --label once for "
                    "each class",
                    labels->items[i]);
    return SHAPWISE_OK;
}

/* The pipeline takes the first or the last output for the contradiction. Where no output is named
 * for entailment it guesses, and we do not. */
static shapwise_status find_entailment(const shapwise_model *model, zero_shot *task,
                                       shapwise_error *error)
{
    const sw_signature *signature = &model->signature;

    for (size_t k = 0; signature->n_outputs > 1 && k < signature->n_outputs; k++)
        if (strncasecmp(signature->outputs[k], "entail", strlen("entail")) == 0 &&
            signature->link != SW_LINK_PROBABILITY) {
            task->entailment = k;
            task->contradiction = k == 0 ? signature->n_outputs - 1 : 0;
            return SHAPWISE_OK;
        }
    return sw_fail(error, SHAPWISE_INVALID,
                   "zero-shot classification needs the logits of a model of entailment, and %s has "
                   "no label \"entailment\"; use an NLI model, or name the labels in its config",
                   model->name);
}

/* Takes the tokens around a premise of one letter. */
static shapwise_status read_hypothesis(const sw_task_source *source, size_t label, zero_shot *task,
                                       shapwise_error *error)
{
    const sw_classifier *model = source->model->state;
    const char *pattern = template_of(source->options), *gap = strstr(pattern, "{}");
    const char *name = source->options->labels.items[label];
    sw_arena *arena = &source->model->arena;
    const char *text =
        sw_arena_printf(arena, "%.*s%s%s", (int)(gap - pattern), pattern, name, gap + 2);
    sw_tokens pair;
    size_t first;
    const shapwise_status status =
        text ? model->kind->encode(model, "a", text, arena, &pair, error) : sw_no_memory(error);

    if (status != SHAPWISE_OK)
        return status;

    const size_t count = find_first_text(&pair, &first), end = first + count;

    if (count == 0 || end == pair.count || pair.truncated_at[1] >= 0 || pair.read_from[1])
        return sw_fail(error, SHAPWISE_USAGE,
                       "the hypothesis for \"%.200s\" does not fit the model's %zu tokens; shorten "
                       "it or --template",
                       name, model->max_tokens);
    task->opening = (sw_tokens){.count = first, .items = pair.items};
    task->premise_type = pair.items[first].type;
    task->hypotheses[label] = (sw_tokens){.count = pair.count - end, .items = pair.items + end};
    task->room = sw_max_size(task->room, model->max_tokens - (pair.count - count));
    return SHAPWISE_OK;
}

static shapwise_status adapt(const sw_task_source *source, shapwise_error *error)
{
    shapwise_model *model = source->model;
    const sw_strings *labels = &source->options->labels;
    const bool separate = source->options->multi_label || labels->count == 1;
    const sw_link link = separate ? SW_LINK_SIGMOID : SW_LINK_SOFTMAX;
    zero_shot *task = sw_arena_alloc(&model->arena, 1, sizeof *task);
    sw_builder settings = {0};

    if (!task ||
        !(task->hypotheses = sw_arena_alloc(&model->arena, labels->count, sizeof(sw_tokens))))
        return sw_no_memory(error);

    shapwise_status status = check_options(source, error);

    if (status == SHAPWISE_OK)
        status = find_entailment(model, task, error);
    for (size_t label = 0; status == SHAPWISE_OK && label < labels->count; label++)
        status = read_hypothesis(source, label, task, error);
    if (status != SHAPWISE_OK)
        return status;
    sw_put_strings(&settings, "label", labels->items, labels->count);
    sw_put_string(&settings, "template", template_of(source->options));
    sw_put_bool(&settings, "multi_label", separate);
    sw_task_wrap(
        source, &kind, task, sw_build(&settings, &model->arena),
        (sw_signature){.n_outputs = labels->count,
                       .outputs = sw_arena_strings(&model->arena, labels->items, labels->count),
                       .link = link});
    return SHAPWISE_OK;
}

static bool has_labels(const sw_task_source *source)
{
    return source->options->labels.count > 0;
}

const sw_task sw_task_zero_shot = {.name = "zero-shot",
                                   .head = SW_HEAD_CLASSIFIER,
                                   .is_meant = has_labels,
                                   .prepare = check_options,
                                   .adapt = adapt};
