/* The table of tasks, and the choice among them. */
#include "text/tasks/task.h"

#include <string.h>

#include "text/windows.h"

/* For each head, the task that needs no `is_meant` comes last. */
static const sw_task *const tasks[] = {&sw_task_zero_shot,      &sw_task_reranking,
                                       &sw_task_classification, &sw_task_entities,
                                       &sw_task_answers,        &sw_task_similarity};

const sw_task *sw_task_named(const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(tasks); i++)
        if (strcmp(name, tasks[i]->name) == 0)
            return tasks[i];
    return NULL;
}

/* NULL if no task of that head has the name. For a NULL name, the head's default. */
static const sw_task *find(const sw_task_source *source, sw_head head, const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(tasks); i++)
        if (tasks[i]->head == head && (name ? strcmp(name, tasks[i]->name) == 0
                                            : !tasks[i]->is_meant || tasks[i]->is_meant(source)))
            return tasks[i];
    return NULL;
}

static shapwise_status refuse_foreign_options(const shapwise_options *options, const sw_task *task,
                                              shapwise_error *error)
{
    const struct {
        bool given;
        const char *name, *task;
    } owners[] = {{options->labels.count > 0, "label", "zero-shot"},
                  {options->hypothesis != NULL, "template", "zero-shot"},
                  {options->multi_label, "multi-label", "zero-shot"},
                  {options->aggregation != NULL, "aggregation", "entities"}};

    for (size_t i = 0; i < SW_LENGTH(owners); i++)
        if (owners[i].given && strcmp(owners[i].task, task->name) != 0)
            return sw_fail(error, SHAPWISE_USAGE,
                           "--%s serves only the task %s, and here the task is %s; leave it out",
                           owners[i].name, owners[i].task, task->name);
    if (options->activation && (sw_task_has_spans(task) || task == &sw_task_zero_shot))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the task %s defines its own probability; leave out --activation",
                       task->name);
    if ((options->prompt || options->pair_prompt || options->head) &&
        task->head != SW_HEAD_EMBEDDING)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--prompt, --pair-prompt and --head serve only embedding models, and here "
                       "the task is %s; leave them out",
                       task->name);
    return SHAPWISE_OK;
}

shapwise_status sw_task_choose(const sw_task_source *source, sw_head head, const char *stated,
                               const sw_task **task, shapwise_error *error)
{
    const char *name = source->options->task           ? source->options->task
                       : source->options->labels.count ? "zero-shot"
                                                       : NULL;
    const sw_task *own = find(source, head, stated), *found = name ? find(source, head, name) : own;

    if (!own)
        return sw_fail(error, SHAPWISE_INVALID, "%s has no task that can be explained",
                       source->model->name);
    if (!found && sw_chosen(name, "similarity"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is not a model for similarity, since no modules.json says how it "
                       "pools; give one that sentence-transformers saved",
                       source->model->name);
    if (!found)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is a model for %s, not for %s; leave out --%s, or give another model",
                       source->model->name, own->name, name,
                       source->options->task ? "task" : "label");
    *task = found;
    return refuse_foreign_options(source->options, found, error);
}

shapwise_status sw_task_adapt(const sw_task *task, const sw_task_source *source,
                              shapwise_error *error)
{
    sw_classifier *classifier = source->model->state;
    sw_classifier *full = (sw_classifier *)sw_classifier_in_f32(classifier);

    classifier->task = full->task = task;
    classifier->by_token = full->by_token = sw_task_has_spans(task);

    shapwise_status status = task->adapt ? task->adapt(source, error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK)
        status = sw_windows_adapt(source, error);
    return status == SHAPWISE_OK && source->model->arena.failed ? sw_no_memory(error) : status;
}

void sw_task_wrap(const sw_task_source *source, const sw_classifier_kind *kind, const void *state,
                  const shapwise_value *settings, sw_signature signature)
{
    const sw_wrapper wrapper = {kind, state, settings, signature.n_outputs, .link = signature.link};

    sw_classifier_wrap(source->model->state, &wrapper, &source->model->arena);
    source->model->signature = signature;
}

void sw_task_describe(const sw_classifier *classifier, sw_builder *object)
{
    sw_put_string(object, "task", classifier->task->name);
    for (; classifier; classifier = classifier->inner)
        sw_put_members(object, classifier->settings);
}
