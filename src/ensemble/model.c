/* Several models as one model: its scores, its signature and its id. */
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "ensemble/ensemble.h"
#include "text/tasks/task.h"

/* The members' responses: each apart, or their mean. Without `outcomes`, the rows are bare cells.
 */
static shapwise_status respond(const sw_ensemble *members, const shapwise_rows *rows, bool apart,
                               const sw_work *work, double *scores, sw_outcome *outcomes,
                               sw_arena *arena, shapwise_error *error)
{
    const size_t n = members->models[0]->signature.n_outputs;
    const size_t stride = apart ? members->count * n : n;
    const double weight = apart ? 1 : 1 / (double)members->count;
    double *raw = sw_calloc(rows->count, n * sizeof *raw);
    shapwise_status status = raw ? SHAPWISE_OK : sw_no_memory(error);

    memset(scores, 0, rows->count * stride * sizeof *scores);
    for (size_t m = 0; m < members->count && status == SHAPWISE_OK; m++) {
        const shapwise_model *member = members->models[m];
        const sw_predictor *table = &member->predictor;
        const sw_work part = sw_work_part(work, m, members->count);
        double *own = apart ? scores + m * n : scores;

        status = outcomes
                     ? sw_model_score(member, rows, &part, raw, outcomes, arena, error)
                     : table->score(table->context, rows->cells, rows->count, &part, raw, error);
        for (size_t row = 0; row < rows->count; row++)
            for (size_t k = 0; k < n; k++)
                own[row * stride + k] +=
                    weight *
                    sw_scale_score(member->signature.link, SW_SCALE_RESPONSE, raw + row * n, n, k);
    }
    sw_free(raw);
    return status;
}

static shapwise_status score_mean(const void *members, const double *cells, size_t n_rows,
                                  const sw_work *work, double *scores, shapwise_error *error)
{
    const shapwise_rows rows = {.count = n_rows, .cells = (double *)cells};

    return respond(members, &rows, false, work, scores, NULL, NULL, error);
}

static shapwise_status score_apart(const void *members, const double *cells, size_t n_rows,
                                   const sw_work *work, double *scores, shapwise_error *error)
{
    const shapwise_rows rows = {.count = n_rows, .cells = (double *)cells};

    return respond(members, &rows, true, work, scores, NULL, NULL, error);
}

static shapwise_status score_texts(const shapwise_model *model, const shapwise_rows *rows,
                                   const sw_work *work, double *scores, sw_outcome *outcomes,
                                   sw_arena *arena, shapwise_error *error)
{
    return respond(model->state, rows, false, work, scores, outcomes, arena, error);
}

static void describe(const shapwise_model *model, sw_builder *object)
{
    sw_put_count(object, "members", ((const sw_ensemble *)model->state)->count);
}

static void free_members(void *state)
{
    sw_ensemble *members = state;

    for (size_t m = 0; m < members->count; m++)
        shapwise_model_free(members->models[m]);
    sw_free(members);
}

static const sw_model_kind kind = {"ensemble", score_texts, describe, free_members};

const sw_ensemble *sw_ensemble_of(const shapwise_model *model)
{
    return model->kind == &kind ? model->state : NULL;
}

static bool same_strings(const char *const *a, const char *const *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(a[i], b[i]) != 0)
            return false;
    return true;
}

static bool same_unseen(const sw_column *a, const sw_column *b)
{
    return !a->n_labels || a->unseen == b->unseen || (isnan(a->unseen) && isnan(b->unseen));
}

/* A lone output's name says which class or target it scores, unless a reader had to make it up. */
static bool names_lone_output(const sw_signature *signature)
{
    static const char *const made_up[] = {"0", "1", "output", "score", "LABEL_0"};
    bool named = signature->n_outputs == 1;

    for (size_t i = 0; named && i < SW_LENGTH(made_up); i++)
        named = strcmp(signature->outputs[0], made_up[i]) != 0;
    return named;
}

/* What keeps two models from sharing rows and outputs, or NULL. Made-up names do not count. */
static const char *find_difference(const sw_signature *a, const sw_signature *b)
{
    if (a->n_columns != b->n_columns)
        return "inputs";
    for (size_t j = 0; j < a->n_columns; j++) {
        const sw_column *first = &a->columns[j], *second = &b->columns[j];

        if (!(a->unnamed && b->unnamed) && strcmp(first->name, second->name) != 0)
            return "column names";
        if (first->hashed != second->hashed || first->n_labels != second->n_labels ||
            !same_strings(first->labels, second->labels, first->n_labels))
            return "categories";
        if (!same_unseen(first, second))
            return "rules for an unseen category";
    }

    const bool named = a->n_outputs > 1 || (names_lone_output(a) && names_lone_output(b));

    if (a->n_outputs != b->n_outputs ||
        (named && !same_strings(a->outputs, b->outputs, a->n_outputs)) ||
        sw_link_gives_probability(a->link) != sw_link_gives_probability(b->link))
        return "outputs";
    return NULL;
}

/* It borrows the first member's names. A column is unused if no member uses it. */
static sw_signature join_signatures(const sw_ensemble *members, sw_arena *arena)
{
    sw_signature joined = members->models[0]->signature;
    sw_column *columns = sw_arena_copy(arena, joined.columns, joined.n_columns, sizeof *columns);

    for (size_t m = 1; columns && m < members->count; m++)
        for (size_t j = 0; j < joined.n_columns; j++)
            columns[j].unused &= members->models[m]->signature.columns[j].unused;
    joined.columns = columns;
    joined.has_cut = false;
    joined.relation =
        sw_outputs_are_exclusive(&joined) ? SHAPWISE_OUTPUTS_EXCLUSIVE : SHAPWISE_OUTPUTS_SEPARATE;
    joined.link = sw_link_gives_probability(joined.link) ? SW_LINK_PROBABILITY : SW_LINK_IDENTITY;
    return joined;
}

/* Without a `name`, it joins the members' names. The id hashes theirs, if each has one. */
static shapwise_status identify(shapwise_model *model, const sw_ensemble *members, const char *name,
                                shapwise_error *error)
{
    sw_buffer names = {0}, ids = {0};
    char digest[SW_DIGEST_SIZE];
    bool known = true;

    for (size_t m = 0; m < members->count; m++) {
        const shapwise_model *member = members->models[m];

        sw_buffer_printf(&names, "%s%s", m ? " + " : "", member->name);
        sw_buffer_printf(&ids, "%s\n", member->id ? member->id : "");
        known = known && member->id;
    }
    model->name = sw_buffer_move(&names, &model->arena);
    if (name)
        model->name = sw_arena_strdup(&model->arena, name);

    const shapwise_status status =
        ids.failed ? sw_no_memory(error) : sw_digest(ids.bytes, ids.size, digest, error);

    if (status == SHAPWISE_OK && known)
        model->id = sw_arena_strdup(&model->arena, digest);
    sw_buffer_free(&ids);
    return status;
}

static shapwise_status check_members(const shapwise_model *const *members, size_t count,
                                     shapwise_error *error)
{
    const shapwise_model *known = members[0]; /* or the last that names a lone output */

    for (size_t m = 0; m < count; m++) {
        if (!members[m])
            return sw_fail(error, SHAPWISE_USAGE, "member %zu is NULL", m);
        if (sw_predicts_spans(members[m], sw_default_options(NULL)))
            return sw_fail(error, SHAPWISE_USAGE,
                           "%s finds entities or answers, and other models may find other ones, so "
                           "they have no mean; give a single --model",
                           members[m]->name);

        const char *difference = find_difference(&known->signature, &members[m]->signature);

        if (difference)
            return sw_fail(
                error, SHAPWISE_INVALID,
                "%s and %s have different %s; an ensemble needs models that agree in these",
                known->name, members[m]->name, difference);
        if (names_lone_output(&members[m]->signature))
            known = members[m];
    }
    return SHAPWISE_OK;
}

shapwise_status shapwise_model_ensemble(const shapwise_model *const *members, size_t n_members,
                                        const shapwise_options *options, shapwise_model **model,
                                        shapwise_error *error)
{
    if (!members || n_members < 2 || !model)
        return sw_fail(error, SHAPWISE_USAGE, "an ensemble needs at least two models");

    const shapwise_status status = check_members(members, n_members, error);

    if (status != SHAPWISE_OK)
        return status;

    sw_ensemble *kept = sw_calloc(1, sizeof *kept + n_members * sizeof *kept->models);

    if (!kept)
        return sw_no_memory(error);
    for (; kept->count < n_members; kept->count++)
        kept->models[kept->count] = sw_model_retain(members[kept->count]);

    shapwise_model *made = sw_model_create(&kind, kept, NULL);

    if (!made)
        return sw_no_memory(error);
    made->signature = join_signatures(kept, &made->arena);
    if (made->signature.n_columns)
        made->predictor =
            (sw_predictor){&made->signature, score_mean, n_members, score_apart, .context = kept};

    const char *name = sw_default_options(options)->model_name;

    return sw_model_hand_over(made, identify(made, kept, name, error), model, error);
}
