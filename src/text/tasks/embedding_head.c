/* A text model that gives an embedder's outputs to a table model, its head. */
#include "text/model.h"
#include "text/tasks/embedding.h"

static const sw_task task = {.name = "embedding-head", .head = SW_HEAD_EMBEDDING};

static shapwise_status encode(const sw_classifier *self, const char *text, const char *pair,
                              sw_arena *arena, sw_tokens *tokens, shapwise_error *error)
{
    if (pair)
        return sw_fail(error, SHAPWISE_INVALID,
                       "a head scores the embedding of one text; leave out the second");
    return sw_embedder_encode(self->inner, self->state, text, 0, arena, tokens, error);
}

static shapwise_status score(const sw_classifier *self, const sw_sequences *sequences,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    const sw_classifier *embedder = self->inner;
    const sw_predictor *head = &self->helper->predictor;
    const sw_work after = sw_work_slice(work, 1, 1);
    double *cells = sw_calloc(sequences->count, embedder->n_outputs * sizeof *cells);
    shapwise_status status = cells ? embedder->kind->score(embedder, sequences, work, cells, error)
                                   : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        status = head->score(head->context, cells, sequences->count, &after, raw, error);
    sw_free(cells);
    return status;
}

static const sw_classifier_kind kind = {encode, sw_inner_decode, sw_inner_spell, score,
                                        sw_inner_cost};

static shapwise_status check_parts(const shapwise_model *encoder, const shapwise_model *head,
                                   shapwise_error *error)
{
    const sw_classifier *similarity = sw_text_model_classifier(encoder);
    const sw_signature *table = &head->signature;

    if (!similarity || !similarity->towers)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s gives no embeddings for a head; use a sentence-transformers model",
                       encoder->name);
    if (table->n_columns != similarity->inner->n_outputs || !head->predictor.score)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the head %s takes %zu columns, but the embeddings of %s have %zu; give the "
                       "model that made those it was trained on",
                       head->name, table->n_columns, encoder->name, similarity->inner->n_outputs);
    for (size_t j = 0; j < table->n_columns; j++)
        if (table->columns[j].categorical || table->columns[j].derived ||
            table->columns[j].hashed || table->columns[j].offset)
            return sw_fail(error, SHAPWISE_USAGE,
                           "the column \"%s\" of the head %s is not a plain number; give a model "
                           "that was trained on embeddings",
                           table->columns[j].name, head->name);
    return SHAPWISE_OK;
}

static sw_classifier borrow(const sw_classifier *embedder, shapwise_model *head)
{
    sw_classifier copy = *embedder;

    copy.task = &task;
    copy.helper = head;
    return copy;
}

static void fill_model(shapwise_model *model, const shapwise_model *encoder,
                       const shapwise_model *head)
{
    const sw_classifier *similarity = sw_text_model_classifier(encoder);
    const char *prompt = similarity->towers->prompts[0];
    sw_classifier *made = model->state;
    sw_builder settings = {0};

    *made = borrow(similarity->inner, sw_model_retain(head));
    made->lender = sw_model_retain(encoder);
    if (made->in_f32) {
        const sw_classifier full = borrow(made->in_f32, made->helper);

        made->in_f32 = sw_arena_copy(&model->arena, &full, 1, sizeof full);
    }
    sw_put_string(&settings, "head", head->name);
    sw_put_string(&settings, "head_id", head->id);
    if (*prompt)
        sw_put_string(&settings, "prompt", prompt);
    sw_classifier_wrap(made,
                       &(sw_wrapper){&kind, prompt, sw_build(&settings, &model->arena),
                                     .n_outputs = head->signature.n_outputs,
                                     .link = head->signature.link},
                       &model->arena);
    model->id = encoder->id;
    model->route = encoder->route;
    model->reason = encoder->reason;
    model->note = head->note;
    model->signature = head->signature;
    model->signature.n_columns = 0;
    model->signature.columns = NULL;
}

shapwise_status shapwise_model_with_head(const shapwise_model *encoder, const shapwise_model *head,
                                         shapwise_model **model, shapwise_error *error)
{
    if (!encoder || !head || !model)
        return sw_fail(error, SHAPWISE_USAGE, "encoder, head and model must not be NULL");

    const shapwise_status status = check_parts(encoder, head, error);

    if (status != SHAPWISE_OK)
        return status;

    shapwise_model *made = sw_text_model_create(encoder->name);

    if (made)
        fill_model(made, encoder, head);
    return sw_model_hand_over(made, SHAPWISE_OK, model, error);
}
