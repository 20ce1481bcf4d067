/* From a checkpoint's name to its files, and to a classifier or a language model in memory. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json_read.h"
#include "hub/hub.h"
#include "text/baselines/baseline.h"
#include "text/model.h"
#include "text/tasks/task.h"

/* transformers applies an adapter that it finds, so the weights alone would be another model. */
static shapwise_status refuse_adapter(const char *name, const char *folder, sw_arena *arena,
                                      shapwise_error *error)
{
    const char *path = sw_arena_printf(arena, "%s/adapter_config.json", folder);

    if (path && sw_is_file(path))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s holds a PEFT adapter; save the result of its merge_and_unload() in a "
                       "new folder, or explain the loaded model from Python",
                       name);
    return path ? SHAPWISE_OK : sw_no_memory(error);
}

static shapwise_status find(const char *name, const char *revision, const sw_work *work,
                            sw_arena *arena, sw_hub_model *files, shapwise_error *error)
{
    shapwise_status status = sw_hub_find(name, revision, work, arena, files, error);

    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_settings(files, work, error);
    return status ? status : refuse_adapter(name, files->folder, arena, error);
}

static shapwise_status fetch(const sw_hub_model *files, sw_head head, const sw_work *work,
                             shapwise_error *error)
{
    shapwise_status status = sw_encoder_check(files->folder, head, error);

    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_tokenizer(files, work, error);
    return status ? status : sw_hub_fetch_weights(files, work, error);
}

/* The hub's commit or, for a plain folder, the SHA-256 of its settings and weights. */
static shapwise_status identify(const sw_hub_model *files, const sw_encoder *encoder,
                                sw_arena *arena, const char **id, shapwise_error *error)
{
    static const char *const settings[] = {"config.json",
                                           "tokenizer.json",
                                           "tokenizer_config.json",
                                           "special_tokens_map.json",
                                           "added_tokens.json",
                                           "vocab.txt",
                                           "vocab.json",
                                           "merges.txt",
                                           "config_sentence_transformers.json",
                                           "sentence_bert_config.json"};
    const sw_encoder_facts *facts = sw_encoder_describe(encoder);
    char digest[SW_DIGEST_SIZE] = "";
    sw_sha256 sum = {0};
    shapwise_status status = SHAPWISE_OK;

    *id = files->commit;
    if (*id)
        return SHAPWISE_OK;
    for (size_t i = 0; status == SHAPWISE_OK && i < SW_LENGTH(settings); i++) {
        const char *path = sw_arena_printf(arena, "%s/%s", files->folder, settings[i]);

        if (path && sw_is_file(path))
            status = sw_sha256_add_file(&sum, path, error);
    }
    for (size_t i = 0; status == SHAPWISE_OK && i < facts->n_weight_files; i++)
        status = sw_sha256_add_file(&sum, facts->weight_files[i], error);

    const shapwise_status finished = sw_sha256_finish(&sum, digest, error);

    *id = sw_arena_strdup(arena, digest);
    return status ? status : arena->failed ? sw_no_memory(error) : finished;
}

/* What sentence-transformers stores with a checkpoint, beyond what transformers reads. */
typedef struct {
    const char *activation; /* as the option spells it; NULL leaves it to config.json */
    size_t max_tokens;      /* 0 leaves it to the tokenizer */
} cross_encoder;

enum { CONFIG, MODULES, SETTINGS, TRANSFORMER, N_FILES };

/* The path of a torch class, in the newest of the three places that versions have kept it. */
static const char *stored_activation(json_object *const files[N_FILES])
{
    const char *path =
        sw_json_get_string(files[CONFIG], "sbert_ce_default_activation_function", NULL);

    path = sw_json_get_string(sw_json_get(files[CONFIG], "sentence_transformers"), "activation_fn",
                              path);
    return sw_json_get_string(files[SETTINGS], "activation_fn", path);
}

/* NULL for a class that no activation of ours computes. */
static const char *activation_of(const char *path)
{
    static const char *const classes[][2] = {
        {".Identity", "none"}, {".Sigmoid", "sigmoid"}, {".Softmax", "softmax"}};

    for (size_t i = 0; strncmp(path, "torch.", strlen("torch.")) == 0 && i < SW_LENGTH(classes);
         i++)
        if (strcmp(strrchr(path, '.'), classes[i][0]) == 0)
            return classes[i][1];
    return NULL;
}

/* Returns what only sentence-transformers itself can follow, or NULL. */
static const char *interpret(json_object *const files[N_FILES], const char *activation,
                             cross_encoder *stated)
{
    const char *path = stored_activation(files);
    const bool is_stored = path && (!activation || sw_chosen(activation, "auto"));
    const int64_t length = sw_json_get_integer(files[TRANSFORMER], "max_seq_length", 0);

    *stated = (cross_encoder){is_stored ? activation_of(path) : activation,
                              length > 0 ? (size_t)length : 0};
    if (sw_json_length(files[MODULES]) > 1)
        return "further modules";
    if (sw_json_get(files[SETTINGS], "default_prompt_name"))
        return "a prompt";
    if (sw_json_get_bool(files[TRANSFORMER], "do_lower_case", false) ||
        sw_json_each(sw_json_get(files[TRANSFORMER], "processing_kwargs"), &(sw_json_member){0}))
        return "its own tokenizer settings";
    return is_stored && !stated->activation ? "an activation other than sigmoid, softmax or none"
                                            : NULL;
}

/* `activation` is the user's option, which may be NULL, and goes before the stored one. Refuses
 * settings that only sentence-transformers itself can follow. */
static shapwise_status read_cross_encoder(const char *folder, const char *activation,
                                          cross_encoder *stated, shapwise_error *error)
{
    static const char *const names[N_FILES] = {"config.json", "modules.json",
                                               "config_sentence_transformers.json",
                                               "sentence_bert_config.json"};
    json_object *files[N_FILES] = {0};
    sw_arena arena = {0};
    shapwise_status status = SHAPWISE_OK;

    /* The last two count only beside modules.json. */
    for (size_t i = 0; status == SHAPWISE_OK && i < (files[MODULES] ? N_FILES : SETTINGS); i++) {
        const char *path = sw_arena_printf(&arena, "%s/%s", folder, names[i]);

        if (!path)
            status = sw_no_memory(error);
        else if (sw_is_file(path))
            status = sw_json_load(path, &files[i], error);
    }

    const char *obstacle = interpret(files, activation, stated);

    if (status == SHAPWISE_OK && obstacle)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "%s is a cross-encoder with %s; from Python, route=\"torch\" explains "
                         "such a model",
                         folder, obstacle);
    for (size_t i = 0; i < N_FILES; i++)
        json_object_put(files[i]);
    sw_arena_free(&arena);
    return status;
}

/* Completes a model whose tokenizer and encoder are loaded. */
static shapwise_status complete(shapwise_model *model, const cross_encoder *stated,
                                uint64_t max_length, shapwise_error *error)
{
    sw_classifier *made = model->state;
    const sw_encoder_facts *facts = sw_encoder_describe(made->encoder);
    const sw_tokenizer_facts *vocabulary = sw_tokenizer_describe(made->tokenizer);
    const size_t usual = stated->max_tokens ? stated->max_tokens : vocabulary->model_max_length;

    made->kind = &sw_native_kind;
    made->n_outputs = facts->n_labels;
    made->link = sw_activation_link(stated->activation, facts->link);
    made->max_tokens = max_length ? (size_t)max_length : sw_min_size(facts->max_tokens, usual);
    made->cuts_start = vocabulary->cuts_start;
    made->reads_positions = true;
    made->mask_id = vocabulary->mask_id;
    made->precision = sw_precision_name(facts->precision);
    model->route = "native";
    model->signature =
        (sw_signature){.n_outputs = made->n_outputs, .outputs = facts->labels, .link = made->link};
    if (facts->link == SW_LINK_SOFTMAX && made->link == SW_LINK_IDENTITY)
        model->signature.relation = SHAPWISE_OUTPUTS_EXCLUSIVE; /* the logits of rival classes */
    if (max_length > facts->max_tokens)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the model reads at most %zu tokens; lower --max-length from %" PRIu64,
                       facts->max_tokens, max_length);
    if (made->link == SW_LINK_SOFTMAX && made->n_outputs < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a softmax over the model's one output is always 1; "
                       "use --activation sigmoid or none");
    return SHAPWISE_OK;
}

static shapwise_status load_into(shapwise_model *model, const char *name,
                                 const shapwise_options *options, shapwise_error *error)
{
    const sw_work work = sw_options_work(options, "Loading");
    const bool automatic = !options->precision || sw_chosen(options->precision, "auto");
    const sw_precision precision =
        automatic ? SW_PRECISION_FASTEST : sw_precision_named(options->precision);
    sw_classifier *made = model->state;
    cross_encoder stated = {0};
    sw_hub_model files;
    const sw_task_source source = {model, options, &files, .work = &work};
    const sw_task *task = NULL;
    sw_head head;
    shapwise_status status = find(name, options->revision, &work, &model->arena, &files, error);

    if (status == SHAPWISE_OK)
        status = sw_checkpoint_head(&source, &head, error);
    if (status == SHAPWISE_OK)
        status = sw_task_choose(&source, head, NULL, &task, error);
    if (status == SHAPWISE_OK && task->prepare)
        status = task->prepare(&source, error);
    if (status == SHAPWISE_OK)
        status = fetch(&files, task->head, &work, error);
    if (status == SHAPWISE_OK && task->head == SW_HEAD_CLASSIFIER)
        status = read_cross_encoder(files.folder, options->activation, &stated, error);
    if (task == &sw_task_reranking && !stated.activation)
        stated.activation = "sigmoid"; /* CrossEncoder's, whatever the "problem_type" */
    if (status == SHAPWISE_OK)
        status = sw_encoder_load(files.folder, task->head, precision, &work, &made->encoder, error);
    if (status == SHAPWISE_OK)
        status = sw_tokenizer_load(files.folder, &made->tokenizer, error);
    if (status == SHAPWISE_OK)
        status = complete(model, &stated, options->max_length, error);
    if (status != SHAPWISE_OK)
        return status;
    if (sw_encoder_in_f32(made->encoder) != made->encoder) {
        sw_classifier full = *made;

        full.precision = sw_precision_name(SW_PRECISION_F32);
        made->in_f32 = sw_arena_copy(&model->arena, &full, 1, sizeof full);
        made->auto_precision = automatic;
    }
    status = identify(&files, made->encoder, &model->arena, &model->id, error);
    return status ? status : sw_task_adapt(task, &source, error);
}

shapwise_status sw_text_model_load(const char *name, const shapwise_options *options,
                                   shapwise_model **model, shapwise_error *error)
{
    shapwise_model *made = sw_text_model_create(name);

    if (!made)
        return sw_no_memory(error);
    return sw_model_hand_over(made, load_into(made, name, sw_default_options(options), error),
                              model, error);
}

static shapwise_status check_vocabulary(const sw_tokenizer_facts *own,
                                        const sw_tokenizer_facts *wanted, shapwise_error *error)
{
    if (own->fingerprint == wanted->fingerprint)
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "its vocabulary (%s, %zu tokens) is not the classifier's (%s, %zu tokens); "
                   "give --language-model the model that the classifier was tuned from",
                   own->kind, own->vocabulary_size, wanted->kind, wanted->vocabulary_size);
}

static shapwise_status exclude_special_tokens(sw_language_model *model,
                                              const sw_tokenizer *tokenizer, sw_arena *arena,
                                              shapwise_error *error)
{
    const size_t size = sw_encoder_describe(model->encoder)->vocabulary_size;

    model->excluded = sw_arena_alloc(arena, size, sizeof *model->excluded);
    if (!model->excluded)
        return sw_no_memory(error);
    for (size_t id = 0; id < size; id++)
        if (sw_tokenizer_is_special(tokenizer, (int32_t)id))
            model->excluded[model->n_excluded++] = (uint32_t)id;
    return SHAPWISE_OK;
}

shapwise_status sw_language_model_load(const char *name, const sw_classifier *classifier,
                                       const sw_work *work, sw_arena *arena,
                                       sw_language_model *model, shapwise_error *error)
{
    /* Reduced precision changes which tokens are proposed, and so the game. No interval covers
     * that, so it happens only on request. */
    const sw_precision precision = classifier->auto_precision
                                       ? SW_PRECISION_F32
                                       : sw_encoder_describe(classifier->encoder)->precision;
    sw_tokenizer *tokenizer = NULL;
    sw_hub_model files;
    shapwise_status status = find(name, NULL, work, arena, &files, error);

    if (status == SHAPWISE_OK)
        status = fetch(&files, SW_HEAD_LANGUAGE_MODEL, work, error);
    if (status == SHAPWISE_OK)
        status = sw_tokenizer_load(files.folder, &tokenizer, error);
    if (status == SHAPWISE_OK)
        status = check_vocabulary(sw_tokenizer_describe(tokenizer),
                                  sw_tokenizer_describe(classifier->tokenizer), error);
    if (status == SHAPWISE_OK)
        status = sw_encoder_load(files.folder, SW_HEAD_LANGUAGE_MODEL, precision, work,
                                 &model->encoder, error);
    if (status == SHAPWISE_OK)
        status = exclude_special_tokens(model, tokenizer, arena, error);
    if (status == SHAPWISE_OK)
        status = identify(&files, model->encoder, arena, &model->id, error);
    if (status == SHAPWISE_INVALID || status == SHAPWISE_IO)
        sw_error_prefix(error, "the language model %s", name);
    sw_tokenizer_free(tokenizer);
    model->name = name;
    return status;
}
