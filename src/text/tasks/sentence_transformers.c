/* Reads what sentence-transformers stores beside a checkpoint: its modules, prompts and measure. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "formats/safetensors.h"
#include "text/tasks/embedding.h"

enum { MAX_WIDTH = 1 << 16 };

/* The first failure stays in `status`, and later steps do nothing. */
typedef struct {
    const sw_task_source *source;
    sw_embedding_modules *made;
    sw_arena *arena;
    size_t width; /* of the embedding so far */
    sw_sha256 sum;
    shapwise_status status;
    shapwise_error *error;
} reader;

#define refuse(self, ...)                                                                          \
    ((self)->status =                                                                              \
         (self)->status ? (self)->status : sw_fail((self)->error, SHAPWISE_INVALID, __VA_ARGS__))

static void unsupported(reader *self, const char *what, const char *name)
{
    refuse(self,
           "%s has the %s \"%.80s\", which is not supported natively; from Python, "
           "route=\"torch\" explains such a model",
           self->source->model->name, what, name);
}

static void bad_setting(reader *self, const char *key)
{
    refuse(self,
           "the sentence-transformers settings of %s have no usable \"%s\"; correct it, or save "
           "the model again",
           self->source->model->name, key);
}

/* The path of a file in the model's `folder`, which may be empty; NULL if there is none. */
static const char *find(reader *self, const char *folder, const char *file)
{
    const sw_task_source *source = self->source;
    const char *name = sw_arena_printf(self->arena, "%s%s%s", folder, *folder ? "/" : "", file);
    const char *path =
        name ? sw_arena_printf(self->arena, "%s/%s", source->files->folder, name) : NULL;

    if (self->status == SHAPWISE_OK)
        self->status = path ? sw_hub_fetch_file(source->files, name, source->work, self->error)
                            : sw_no_memory(self->error);
    if (self->status != SHAPWISE_OK || !sw_is_file(path))
        return NULL;
    sw_file_remember_path(path);
    self->status = sw_sha256_add_file(&self->sum, path, self->error);
    return self->status == SHAPWISE_OK ? path : NULL;
}

static json_object *load(reader *self, const char *folder, const char *file)
{
    const char *path = find(self, folder, file);
    json_object *settings = NULL;

    if (path)
        self->status = sw_json_load(path, &settings, self->error);
    return settings;
}

/* `fallback` is for a setting that is absent or null; 0 requires it. */
static size_t read_size(reader *self, const json_object *settings, const char *key, size_t fallback)
{
    const int64_t size =
        sw_json_get(settings, key) ? sw_json_get_integer(settings, key, 0) : (int64_t)fallback;

    if (size < 1)
        bad_setting(self, key);
    return size < 1 ? 1 : sw_min_size((size_t)size, MAX_WIDTH);
}

static bool read_flag(reader *self, const json_object *settings, const char *key, bool fallback)
{
    if (sw_json_get(settings, key) &&
        !json_object_is_type(sw_json_get(settings, key), json_type_boolean))
        bad_setting(self, key);
    return sw_json_get_bool(settings, key, fallback);
}

static void require(reader *self, const json_object *settings, const char *key, const char *value)
{
    const char *given = json_object_get_string(sw_json_get(settings, key));

    if (given && strcmp(given, value) != 0)
        unsupported(self, key, given);
}

/* Any setting but the `known`, which end with NULL, must be null or empty. */
static void refuse_others(reader *self, json_object *settings, const char *const *known)
{
    for (sw_json_member at = {0}; sw_json_each(settings, &at);) {
        const char *const *name = known;

        while (*name && strcmp(*name, at.key) != 0)
            name++;
        if (!*name && at.value &&
            (!json_object_is_type(at.value, json_type_object) ||
             json_object_object_length(at.value)))
            unsupported(self, "setting", at.key);
    }
}

static void read_transformer(reader *self, const char *folder)
{
    static const char *const files[] = {
        "sentence_bert_config.json",       "sentence_roberta_config.json",
        "sentence_distilbert_config.json", "sentence_camembert_config.json",
        "sentence_albert_config.json",     "sentence_xlm-roberta_config.json",
        "sentence_xlnet_config.json"};
    json_object *settings = NULL;

    if (*folder)
        refuse(self,
               "%s keeps its transformer in the subfolder \"%.80s\"; load it with "
               "sentence-transformers, and save it again",
               self->source->model->name, folder);
    for (size_t i = 0; !settings && i < SW_LENGTH(files); i++)
        settings = load(self, "", files[i]);

    json_object *modalities = sw_json_get(settings, "modality_config");

    refuse_others(self, settings,
                  (const char *const[]){"max_seq_length", "do_lower_case", "transformer_task",
                                        "modality_config", "module_output_name", "unpad_inputs",
                                        NULL});
    refuse_others(self, modalities, (const char *const[]){"text", NULL});
    require(self, settings, "transformer_task", "feature-extraction");
    require(self, settings, "module_output_name", "token_embeddings");
    require(self, sw_json_get(modalities, "text"), "method", "forward");
    require(self, sw_json_get(modalities, "text"), "method_output_name", "last_hidden_state");
    if (sw_json_get(settings, "max_seq_length"))
        self->made->max_tokens = read_size(self, settings, "max_seq_length", 0);
    self->made->lowers = read_flag(self, settings, "do_lower_case", false);
    json_object_put(settings);
}

/* Each mode's name, and the switch that older versions have for it. Those pool in this order. */
static const char *const modes[SW_POOL_COUNT][2] = {
    [SW_POOL_FIRST] = {"cls", "pooling_mode_cls_token"},
    [SW_POOL_MAX] = {"max", "pooling_mode_max_tokens"},
    [SW_POOL_MEAN] = {"mean", "pooling_mode_mean_tokens"},
    [SW_POOL_ROOT_MEAN] = {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    [SW_POOL_WEIGHTED_MEAN] = {"weightedmean", "pooling_mode_weightedmean_tokens"},
    [SW_POOL_LAST] = {"lasttoken", "pooling_mode_lasttoken"}};

static void add_mode(reader *self, const char *name)
{
    sw_pooling *pooling = &self->made->pooling;

    for (size_t m = 0; name && pooling->n_modes < SW_POOL_COUNT && m < SW_POOL_COUNT; m++) {
        if (strcmp(name, modes[m][0]) == 0) {
            pooling->modes[pooling->n_modes++] = (sw_pooling_mode)m;
            return;
        }
    }
    unsupported(self, "pooling mode", name ? name : "null");
}

static void read_pooling(reader *self, const char *folder)
{
    json_object *settings = load(self, folder, "config.json");
    json_object *named = sw_json_get(settings, "pooling_mode");
    const char *width = sw_json_get(settings, "embedding_dimension") ? "embedding_dimension"
                                                                     : "word_embedding_dimension";

    if (!settings)
        refuse(self, "%s lacks %.80s/config.json; download or save the whole model again",
               self->source->model->name, folder);
    refuse_others(self, settings,
                  (const char *const[]){width, "pooling_mode", "include_prompt", modes[0][1],
                                        modes[1][1], modes[2][1], modes[3][1], modes[4][1],
                                        modes[5][1], NULL});
    for (size_t i = 0; i < sw_json_length(named); i++)
        add_mode(self, json_object_get_string(json_object_array_get_idx(named, i)));
    if (named && !sw_json_length(named))
        add_mode(self, json_object_get_string(named));
    for (size_t m = 0; !named && m < SW_POOL_COUNT; m++)
        if (read_flag(self, settings, modes[m][1], false))
            add_mode(self, modes[m][0]);
    if (self->made->pooling.n_modes == 0)
        add_mode(self, "mean");
    self->made->pools_prompt = read_flag(self, settings, "include_prompt", true);
    self->made->width = read_size(self, settings, width, 0);
    self->width = self->made->pooling.n_modes * self->made->width;
    json_object_put(settings);
}

static double identity(double x)
{
    return x;
}

static double relu(double x)
{
    return fmax(x, 0);
}

static double gelu(double x)
{
    return x * (1 + erf(x * M_SQRT1_2)) / 2;
}

static void read_activation(reader *self, const json_object *settings, sw_embedding_step *step)
{
    static const struct {
        const char *name;
        double (*function)(double);
    } known[] = {{".Identity", identity},
                 {".Tanh", tanh},
                 {".ReLU", relu},
                 {".GELU", gelu},
                 {".Sigmoid", sw_sigmoid}};
    const char *path = json_object_get_string(sw_json_get(settings, "activation_function"));

    path = path ? path : "torch.nn.Tanh";
    for (size_t i = 0; strncmp(path, "torch.", strlen("torch.")) == 0 && i < SW_LENGTH(known); i++)
        if (strcmp(strrchr(path, '.'), known[i].name) == 0)
            step->activation = known[i].function;
    if (!step->activation)
        unsupported(self, "activation", path);
}

static const float *read_floats(reader *self, const sw_safetensors *file, const char *name,
                                size_t n_rows, size_t count)
{
    const sw_tensor *tensor = self->status ? NULL : sw_safetensors_find(file, name);

    if (!tensor || tensor->count != count || tensor->shape[0] != n_rows) {
        refuse(self,
               "a dense layer of %s has no %s of the size that its config.json gives; save the "
               "model again",
               self->source->model->name, name);
        return NULL;
    }

    float *floats = sw_arena_alloc(self->arena, count, sizeof *floats);

    self->status = floats ? sw_safetensors_read_floats(file, tensor, 0, count, floats, self->error)
                          : sw_no_memory(self->error);
    return floats;
}

static sw_embedding_step *add_step(reader *self)
{
    sw_embedding_step *step = &self->made->steps[self->made->n_steps++];

    step->n_in = step->n_out = self->width;
    return step;
}

/* A later module may work on the tokens' states instead. */
static json_object *load_step(reader *self, const char *folder)
{
    json_object *settings = load(self, folder, "config.json");

    require(self, settings, "module_input_name", "sentence_embedding");
    require(self, settings, "module_output_name", "sentence_embedding");
    return settings;
}

static void read_dense(reader *self, const char *folder)
{
    sw_embedding_step *step = add_step(self);
    json_object *settings = load_step(self, folder);
    sw_safetensors *file = NULL;

    refuse_others(self, settings,
                  (const char *const[]){"in_features", "out_features", "bias",
                                        "activation_function", "module_input_name",
                                        "module_output_name", "use_residual", NULL});
    require(self, settings, "use_residual", "false");
    if (read_size(self, settings, "in_features", 0) != step->n_in)
        bad_setting(self, "in_features");
    self->width = step->n_out = read_size(self, settings, "out_features", 0);
    read_activation(self, settings, step);

    const char *path = find(self, folder, "model.safetensors");

    if (path)
        self->status = sw_safetensors_open(path, &file, self->error);
    else
        refuse(self,
               "%s has no %.80s/model.safetensors, and a pickle is never loaded; if you trust the "
               "model, load it with sentence-transformers and save it again",
               self->source->model->name, folder);
    step->weights = read_floats(self, file, "linear.weight", step->n_out, step->n_out * step->n_in);
    if (read_flag(self, settings, "bias", true))
        step->bias = read_floats(self, file, "linear.bias", step->n_out, step->n_out);
    sw_safetensors_free(file);
    json_object_put(settings);
}

static void read_normalize(reader *self, const char *folder)
{
    add_step(self);
    json_object_put(load_step(self, folder));
}

/* Versions keep the classes in different packages. */
static void read_module(reader *self, const json_object *module, size_t number)
{
    static const char package[] = "sentence_transformers.";
    static const struct {
        const char *name;
        size_t place; /* all from the third on count as the third */
        void (*read)(reader *self, const char *folder);
    } known[] = {{".Transformer", 0, read_transformer},
                 {".Pooling", 1, read_pooling},
                 {".Dense", 2, read_dense},
                 {".Normalize", 2, read_normalize},
                 {".Dropout", 2, NULL}};
    const char *type = sw_json_get_string(module, "type", "");
    const char *folder = sw_json_get_string(module, "path", "");

    /* The list comes with the download, and must not point at other files of this machine. */
    if (*folder == '.' || strpbrk(folder, "/\\") || (number && !*folder))
        bad_setting(self, "path");
    for (size_t i = 0; strncmp(type, package, strlen(package)) == 0 && i < SW_LENGTH(known); i++) {
        if (strcmp(strrchr(type, '.'), known[i].name) == 0 &&
            known[i].place == sw_min_size(number, 2)) {
            if (known[i].read)
                known[i].read(self, folder);
            return;
        }
    }
    unsupported(self, "module", type);
}

/* An option names one of the model's prompts, or is the prompt itself. */
static const char *choose_prompt(reader *self, json_object *settings, const char *option)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    json_object *prompts = sw_json_get(settings, "prompts");
    const char *name =
        option ? option : json_object_get_string(sw_json_get(settings, "default_prompt_name"));
    sw_buffer names = {0};

    if (name && json_object_object_get_ex(prompts, name, NULL)) {
        if (sw_json_get(prompts, name) && !sw_json_get_string(prompts, name, NULL))
            bad_setting(self, "prompts");
        return sw_arena_strdup(self->arena, sw_json_get_string(prompts, name, ""));
    }
    if (name && !option)
        bad_setting(self, "default_prompt_name");
    if (!option || !*option || option[strspn(option, letters)])
        return sw_arena_strdup(self->arena, option ? option : "");
    for (sw_json_member at = {0}; sw_json_each(prompts, &at);)
        sw_buffer_printf(&names, "%s\"%s\"", names.size ? ", " : "", at.key);
    refuse(self,
           "%s has no prompt named \"%.80s\" (it has %.200s); to give the text itself, end it as "
           "the model expects, such as \"query: \"",
           self->source->model->name, option, names.size ? names.bytes : "none");
    sw_buffer_free(&names);
    return "";
}

static void read_settings(reader *self)
{
    const shapwise_options *options = self->source->options;
    json_object *settings = load(self, "", "config_sentence_transformers.json");
    const char *measure = json_object_get_string(sw_json_get(settings, "similarity_fn_name"));

    require(self, settings, "model_type", "SentenceTransformer");
    self->made->measure = sw_arena_strdup(self->arena, measure);
    self->made->n_kept =
        sw_min_size(read_size(self, settings, "truncate_dim", self->width), self->width);
    self->made->prompts[0] = choose_prompt(self, settings, options->prompt);
    self->made->prompts[1] = choose_prompt(self, settings, options->pair_prompt);
    json_object_put(settings);
}

/* SetFit saves its classifier as a pickle, beside an ordinary embedding model. */
static void read_setfit(reader *self)
{
    const shapwise_options *options = self->source->options;
    json_object *settings = load(self, "", "config_setfit.json");

    if (!options->head && !options->task && (settings || find(self, "", "model_head.pkl")))
        refuse(self,
               "%s is a SetFit model, whose head is a pickle, which can run code; if you trust "
               "it, explain SetFitModel.from_pretrained(...) from Python, or save its model_head "
               "with shapwise.save_model and give that as --head",
               self->source->model->name);
    if (read_flag(self, settings, "normalize_embeddings", false)) {
        if (self->made->n_kept < self->width)
            unsupported(self, "setting", "truncate_dim");
        add_step(self);
    }
    json_object_put(settings);
}

shapwise_status sw_embedding_modules_read(const sw_task_source *source,
                                          sw_embedding_modules *modules, shapwise_error *error)
{
    reader self = {source, modules, &source->model->arena, .error = error};
    json_object *list = load(&self, "", "modules.json");
    const size_t count = sw_json_length(list);

    modules->steps = sw_arena_alloc(self.arena, count + 1, sizeof *modules->steps);
    if (modules->steps) {
        for (size_t i = 0; i < count; i++)
            read_module(&self, json_object_array_get_idx(list, i), i);
        read_settings(&self);
        read_setfit(&self);
    }
    json_object_put(list);

    const shapwise_status summed =
        sw_sha256_finish(&self.sum, modules->digest, self.status ? NULL : error);

    return self.arena->failed ? sw_no_memory(error) : self.status ? self.status : summed;
}
