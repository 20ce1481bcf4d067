#include "text/model.h"

#include <string.h>

#include "base/utf8.h"
#include "text/baselines/baseline.h"
#include "text/tasks/task.h"
#include "text/windows.h"

static shapwise_status score_texts(const shapwise_model *model, const shapwise_rows *rows,
                                   const sw_work *work, double *raw, sw_outcome *outcomes,
                                   sw_arena *arena, shapwise_error *error)
{
    return sw_text_predict(model->state, rows->items, rows->count, work, raw, outcomes, arena,
                           error);
}

static void describe_baselines(const sw_classifier *classifier, sw_builder *object)
{
    const sw_baseline *baseline;

    sw_open_list(object, "baselines");
    for (size_t i = 0; sw_baseline_choice(i); i++)
        if (sw_baseline_find(sw_baseline_choice(i), classifier, &baseline, NULL) == SHAPWISE_OK)
            sw_put_string(object, NULL, baseline->name);
    sw_close(object);
}

static void describe(const shapwise_model *model, sw_builder *object)
{
    const sw_classifier *classifier = model->state;
    const sw_encoder_facts *facts =
        classifier->encoder ? sw_encoder_describe(classifier->encoder) : NULL;
    const char *language_model = sw_language_model_default(classifier);

    sw_task_describe(classifier, object);
    if (!classifier->task->generates) {
        sw_put_string(object, "activation", sw_activation_name(classifier->link));
        sw_put_count(object, "max_length", sw_window_length(classifier));
    }
    sw_put_string(object, "precision", classifier->auto_precision ? "auto" : classifier->precision);
    if (facts) {
        const sw_tokenizer_facts *vocabulary = sw_tokenizer_describe(classifier->tokenizer);

        sw_put_string(object, "family", facts->family);
        sw_put_count(object, "layers", facts->n_layers);
        sw_put_count(object, "width", facts->width);
        sw_put_count(object, "parameters", facts->n_parameters);
        sw_put_string(object, "tokenizer", vocabulary->kind);
        sw_put_count(object, "vocabulary", vocabulary->vocabulary_size);
    }
    describe_baselines(classifier, object);
    if (language_model)
        sw_put_string(object, "language_model", language_model);
}

static void free_classifier(void *state)
{
    sw_classifier *classifier = state;

    if (!classifier->lender) {
        sw_tokenizer_free(classifier->tokenizer);
        sw_encoder_free(classifier->encoder);
    }
    shapwise_model_free(classifier->lender);
    shapwise_model_free(classifier->helper);
    sw_free(classifier);
}

static const sw_model_kind text_kind = {"text", score_texts, describe, free_classifier};

shapwise_model *sw_text_model_create(const char *name)
{
    sw_classifier *classifier = sw_calloc(1, sizeof *classifier);

    return classifier ? sw_model_create(&text_kind, classifier, name) : NULL;
}

const sw_classifier *sw_text_model_classifier(const shapwise_model *model)
{
    return model->kind == &text_kind ? model->state : NULL;
}

static bool is_utf8(const char *text)
{
    return sw_utf8_valid_size(text, strlen(text)) == strlen(text);
}

shapwise_status shapwise_model_tokenize(const shapwise_model *model, const char *text,
                                        const char *pair, size_t room, shapwise_token *tokens,
                                        size_t *count, shapwise_error *error)
{
    const sw_classifier *classifier = model ? sw_text_model_classifier(model) : NULL;
    sw_arena arena = {0};
    sw_tokens read;

    if (!classifier || !text || !tokens || !count)
        return sw_fail(error, SHAPWISE_USAGE, "give one text model, a text, tokens and a count");
    if (!is_utf8(text) || (pair && !is_utf8(pair)))
        return sw_fail(error, SHAPWISE_INVALID, "the text is not valid UTF-8; save it as UTF-8");

    shapwise_status status = classifier->kind->encode(classifier, text, pair && *pair ? pair : NULL,
                                                      &arena, &read, error);

    if (status == SHAPWISE_OK && read.count > room)
        status = sw_fail(error, SHAPWISE_USAGE, "the text has %zu tokens; give room for them",
                         read.count);
    for (size_t i = 0; status == SHAPWISE_OK && i < read.count; i++) {
        const sw_token *token = &read.items[i];

        tokens[i] = (shapwise_token){.id = token->id,
                                     .type = token->type,
                                     .side = token->inserted ? -1 : token->side,
                                     .start = (int64_t)token->start,
                                     .end = (int64_t)token->end,
                                     .unknown = token->unknown};
    }
    if (status == SHAPWISE_OK)
        *count = read.count;
    sw_arena_free(&arena);
    return status;
}
