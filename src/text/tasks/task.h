/* A task says what a text model is asked. It wraps the model's classifier in one of its own, when
 * the model is made, and may then pose each row. Games, baselines and estimators see only the
 * result, so a task serves every route. To add one, write a file of this folder, and list it in
 * task.c. */
#ifndef SW_TEXT_TASKS_TASK_H
#define SW_TEXT_TASKS_TASK_H

#include "base/json_read.h"
#include "core/method.h"
#include "hub/hub.h"
#include "text/classifier.h"

typedef enum { SW_HOLD_NONE, SW_HOLD_FIRST, SW_HOLD_SECOND } sw_hold;

/* A stretch of a row that an output is about, in code points. */
typedef struct {
    size_t start, end;
    uint8_t side;
} sw_text_span;

/* One row, as it is put to the model. */
typedef struct {
    const sw_row *row;
    const sw_classifier *classifier; /* the model's, or the row's own: this one scores its game */
    sw_tokens tokens;                /* some may be `held` */
    sw_hold held;
    const char *unit; /* the option, unless the task reads it otherwise */

    const char *const *names;  /* [classifier->n_outputs] */
    const sw_text_span *spans; /* NULL, or the same; an empty one stands for none */
    const char *note;          /* for each record, or NULL */

    size_t n_targets;      /* at least 1 */
    const size_t *outputs; /* of `classifier`; SW_PREDICTED is the one that scores highest */
} sw_question;

/* A model that is being made. */
typedef struct {
    shapwise_model *model; /* its state is the classifier, and its arena holds the task's */
    const shapwise_options *options;
    const sw_hub_model *files; /* NULL for the caller's function */
    const sw_work *work;
    const char *measure; /* the function's, of its embeddings; may be NULL */
} sw_task_source;

struct sw_task {
    const char *name;
    sw_head head; /* what the model must compute */
    sw_hold hold; /* of a pair, by default */

    /* It scores a response. Calls are then very dear, few players matter, and the spans of a
     * question lie in the response. */
    bool generates;

    /* The functions may be NULL. The first tells whether it is the default for its head, where that
     * serves several tasks. The second runs before weights are fetched, and only for files. */
    bool (*is_meant)(const sw_task_source *source);
    shapwise_status (*prepare)(const sw_task_source *source, shapwise_error *error);

    /* Wraps the finished model's classifier, and sets its signature to match. */
    shapwise_status (*adapt)(const sw_task_source *source, shapwise_error *error);

    /* For a task whose outputs depend on the row. It gets the question that the model's own
     * classifier would be asked, and changes it. `span` is the option. */
    shapwise_status (*pose)(sw_question *question, const char *span, const sw_work *work,
                            sw_arena *arena, shapwise_error *error);
};

extern const sw_task sw_task_classification, sw_task_reranking, sw_task_zero_shot, sw_task_entities,
    sw_task_answers, sw_task_similarity;

/* Whether each output is about a span of its row. */
static inline bool sw_task_has_spans(const sw_task *task)
{
    return task->head == SW_HEAD_TAGS || task->head == SW_HEAD_ANSWERS;
}

/* NULL if there is none. */
const sw_task *sw_task_named(const char *name);

/* The task that the options ask for, or else `stated`, or if that is NULL the one that the model is
 * meant for. Refuses a task that needs another head, and the options of other tasks. */
shapwise_status sw_task_choose(const sw_task_source *source, sw_head head, const char *stated,
                               const sw_task **task, shapwise_error *error);

/* Gives a finished model its task. */
shapwise_status sw_task_adapt(const sw_task *task, const sw_task_source *source,
                              shapwise_error *error);

/* For `adapt`: wraps the model's classifier in one of `kind`, with these outputs. Check the arena.
 */
void sw_task_wrap(const sw_task_source *source, const sw_classifier_kind *kind, const void *state,
                  const shapwise_value *settings, sw_signature signature);

/* Adds "task" and its settings to a "method", or to a description. */
void sw_task_describe(const sw_classifier *classifier, sw_builder *object);

/* ---- checkpoint.c ---- */

/* Finds the head that the files are for. Refuses, by name, a task that is none of ours. */
shapwise_status sw_checkpoint_head(const sw_task_source *source, sw_head *head,
                                   shapwise_error *error);

/* Loads a JSON file of the checkpoint. If there is none, `settings` stays as it is. */
shapwise_status sw_checkpoint_settings(const sw_hub_model *files, const char *name,
                                       json_object **settings, shapwise_error *error);

/* ---- question.c ---- */

/* Each output once. Check the arena. */
sw_targets sw_all_targets(const sw_signature *signature, sw_arena *arena);

/* Refuses "span" and "reweight" where the model's task cannot honour them. */
shapwise_status sw_task_check_options(const shapwise_model *model, const shapwise_options *options,
                                      shapwise_error *error);

/* Reads a good row of a text model, which is row `number` for the `targets`. The question lives in
 * `arena`. SHAPWISE_INVALID condemns this row alone. */
shapwise_status sw_question_pose(const shapwise_model *model, const shapwise_options *options,
                                 const sw_row *row, const sw_targets *targets, size_t number,
                                 const sw_work *work, sw_arena *arena, sw_question *question,
                                 shapwise_error *error);

/* The same for the row and the span that a record explains, with the signature's outputs, and with
 * no side held. */
shapwise_status sw_question_of_record(const shapwise_model *model, const shapwise_record *record,
                                      const sw_work *work, sw_arena *arena, sw_question *question,
                                      shapwise_error *error);

/* Gives a record its `output`, and adds "held" and "span" to its `details`. Check the arena. */
void sw_question_to_record(const sw_question *question, size_t output, shapwise_results *results,
                           shapwise_record *record);

/* ---- generation.c ---- */

/* Refuses the options that mean nothing for a language model. */
shapwise_status sw_generation_check_options(const shapwise_options *options, shapwise_error *error);

/* ---- predict.c ---- */

/* Whether a model of any kind is one of spans, or is asked about one. */
bool sw_predicts_spans(const shapwise_model *model, const shapwise_options *options);

/* Then this adds a prediction for each span of each row, or an error. */
shapwise_status sw_predict_spans(const shapwise_model *model, const shapwise_rows *rows,
                                 const shapwise_options *options, sw_scale scale,
                                 const sw_work *work, shapwise_results *results,
                                 shapwise_error *error);

#endif
