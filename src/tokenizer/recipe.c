#include "tokenizer/recipe.h"

#include <string.h>

#include "base/file.h"
#include "base/json_write.h"
#include "base/utf8.h"
#include "tokenizer/characters.h"
#include "tokenizer/faults.h"

static const char bert_pipeline[] =
    "{\"normalizer\": {\"type\": \"BertNormalizer\"}, \"model\": {\"type\": \"WordPiece\"},"
    " \"pre_tokenizer\": {\"type\": \"BertPreTokenizer\"}}";
static const char roberta_pipeline[] =
    "{\"pre_tokenizer\": {\"type\": \"ByteLevel\"}, \"model\": {\"type\": \"BPE\"}}";

typedef struct {
    const char *path;
    sw_arena arena;
} checkpoint;

/* NULL if the file is absent, or the arena has failed. */
static const char *find_file(checkpoint *folder, const char *name)
{
    const char *path = sw_arena_printf(&folder->arena, "%s/%s", folder->path, name);

    return path && sw_is_file(path) ? path : NULL;
}

static shapwise_status load_optional(checkpoint *folder, const char *name, json_object **value,
                                     shapwise_error *error)
{
    const char *path = find_file(folder, name);

    return path ? sw_json_load(path, value, error) : SHAPWISE_OK;
}

/* Adds a line of a file to the JSON that stands for the file. The line is its own to change. */
typedef void (*line_fn)(sw_buffer *json, char *line, size_t size, size_t number);

static void add_piece(sw_buffer *json, char *line, size_t size, size_t number)
{
    line[sw_skip_spaces_back(line, 0, size)] = '\0';
    sw_json_put_count(json, line, number);
}

static void add_merge(sw_buffer *json, char *line, size_t size, size_t number)
{
    (void)number;
    line[size - (size > 0 && line[size - 1] == '\r')] = '\0';
    if (strncmp(line, "#version", strlen("#version")) != 0) {
        sw_json_next(json);
        sw_json_string(json, line);
    }
}

static shapwise_status load_lines(const char *path, const char brackets[2], line_fn add,
                                  json_object **value, shapwise_error *error)
{
    sw_buffer content = {0}, json = {0};
    shapwise_status status = sw_file_read_at_most(path, SW_LARGEST_SIDE_FILE, &content, error);

    if (status == SHAPWISE_OK &&
        sw_utf8_valid_size(sw_buffer_text(&content), content.size) < content.size)
        status = sw_fail(error, SHAPWISE_INVALID, "%s is not UTF-8; download it again", path);
    sw_buffer_add_char(&json, brackets[0]);
    for (size_t at = 0, number = 0; status == SHAPWISE_OK && at < content.size; number++) {
        char *line = content.bytes + at;
        const char *end = memchr(line, '\n', content.size - at);
        const size_t size = end ? (size_t)(end - line) : content.size - at;

        /* No text holds a NUL, so such a line can never be used; it only takes up a number. */
        if (!memchr(line, '\0', size))
            add(&json, line, size, number);
        at += size + 1;
    }
    sw_buffer_add_char(&json, brackets[1]);
    if (status == SHAPWISE_OK)
        status =
            json.failed ? sw_no_memory(error) : sw_json_parse(json.bytes, json.size, value, error);
    sw_buffer_free(&content);
    sw_buffer_free(&json);
    return status;
}

static bool is_one_of(const char *name, const char *const *names)
{
    for (; *names; names++) {
        const size_t size = strlen(*names);

        if (strncmp(name, *names, size) == 0 && (!name[size] || strcmp(name + size, "Fast") == 0))
            return true;
    }
    return false;
}

/* `name` is a tokenizer's class, or else a model's type. */
static sw_tokenizer_family family_of(const char *name)
{
    static const char *const bert[] = {
        "bert", "distilbert", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", NULL};
    static const char *const roberta[] = {"roberta", "RobertaTokenizer", NULL};
    static const char *const xlm_roberta[] = {"xlm-roberta", "XLMRobertaTokenizer", NULL};

    if (is_one_of(name, bert))
        return SW_FAMILY_BERT;
    if (is_one_of(name, xlm_roberta))
        return SW_FAMILY_XLM_ROBERTA;
    return is_one_of(name, roberta) ? SW_FAMILY_ROBERTA : SW_FAMILY_OTHER;
}

/* "model_input_names" says; otherwise the tokenizer's class does, as of transformers 5. */
static sw_type_use type_use_of(const sw_recipe *recipe, const char *name)
{
    static const char *const without[] = {"distilbert", "DistilBertTokenizer",
                                          "PreTrainedTokenizer", "TokenizersBackend", NULL};
    const json_object *inputs = sw_json_get(recipe->config, "model_input_names");

    for (size_t i = 0; i < sw_json_length(inputs); i++)
        if (strcmp(sw_token_content(json_object_array_get_idx(inputs, i), ""), "token_type_ids") ==
            0)
            return SW_TYPES_GIVEN;
    if (inputs || is_one_of(name, without))
        return SW_TYPES_OMITTED;
    return recipe->family == SW_FAMILY_BERT    ? SW_TYPES_GIVEN
           : recipe->family == SW_FAMILY_OTHER ? SW_TYPES_UNSURE
                                               : SW_TYPES_OMITTED;
}

static shapwise_status read_older_files(checkpoint *folder, const char *class_name,
                                        sw_recipe *recipe, shapwise_error *error)
{
    const char *lines = find_file(folder, "vocab.txt");
    const char *vocab = find_file(folder, "vocab.json"), *merges = find_file(folder, "merges.txt");
    shapwise_status status;

    if (!*class_name)
        recipe->family = lines ? SW_FAMILY_BERT : SW_FAMILY_ROBERTA;
    if (recipe->family == SW_FAMILY_BERT && lines) {
        status = load_lines(lines, "{}", add_piece, &recipe->vocab, error);
    } else if (recipe->family == SW_FAMILY_ROBERTA && vocab && merges) {
        status = sw_json_load(vocab, &recipe->vocab, error);
        if (status == SHAPWISE_OK)
            status = load_lines(merges, "[]", add_merge, &recipe->merges, error);
    } else if (recipe->family == SW_FAMILY_OTHER && (lines || vocab)) {
        return sw_unsupported(error, "class", class_name);
    } else if (find_file(folder, "sentencepiece.bpe.model")) {
        return sw_unsupported(error, "file", "sentencepiece.bpe.model");
    } else {
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has no tokenizer.json, nor the vocab.txt of BERT or the vocab.json and "
                       "merges.txt of RoBERTa; save its tokenizer there with save_pretrained",
                       folder->path);
    }

    const char *pipeline = recipe->family == SW_FAMILY_BERT ? bert_pipeline : roberta_pipeline;

    return status ? status : sw_json_parse(pipeline, strlen(pipeline), &recipe->pipeline, error);
}

static shapwise_status read_pipeline(checkpoint *folder, const json_object *model_config,
                                     sw_recipe *recipe, shapwise_error *error)
{
    /* These split words in Python, whatever files lie beside them. */
    static const char *const scripted[] = {"BertJapaneseTokenizer", "BertweetTokenizer",
                                           "PhobertTokenizer", NULL};
    const char *name = sw_json_get_string(model_config, "model_type", "");

    name = sw_json_get_string(model_config, "tokenizer_class", name);
    name = sw_json_get_string(recipe->config, "tokenizer_class", name);
    if (is_one_of(name, scripted))
        return sw_unsupported(error, "class", name);
    if (sw_json_get(recipe->config, "auto_map"))
        return sw_unsupported(error, "own code for", name);
    recipe->family = family_of(name);

    shapwise_status status = load_optional(folder, "tokenizer.json", &recipe->pipeline, error);
    const json_object *model = sw_json_get(recipe->pipeline, "model");

    recipe->vocab = json_object_get(sw_json_get(model, "vocab"));
    recipe->merges = json_object_get(sw_json_get(model, "merges"));
    if (status == SHAPWISE_OK && !recipe->pipeline)
        status = read_older_files(folder, name, recipe, error);
    recipe->types = type_use_of(recipe, name);
    return status;
}

shapwise_status sw_recipe_read(const char *folder, sw_recipe *recipe, shapwise_error *error)
{
    checkpoint files = {.path = folder};
    json_object *model_config = NULL;
    shapwise_status status = load_optional(&files, "config.json", &model_config, error);

    if (status == SHAPWISE_OK)
        status = load_optional(&files, "tokenizer_config.json", &recipe->config, error);
    if (status == SHAPWISE_OK && !sw_json_get(recipe->config, "added_tokens_decoder")) {
        status = load_optional(&files, "special_tokens_map.json", &recipe->special_map, error);
        if (status == SHAPWISE_OK)
            status = load_optional(&files, "added_tokens.json", &recipe->added_ids, error);
    }
    if (status == SHAPWISE_OK)
        status = read_pipeline(&files, model_config, recipe, error);
    if (files.arena.failed)
        status = sw_no_memory(error);
    json_object_put(model_config);
    sw_arena_free(&files.arena);
    return status;
}

void sw_recipe_free(sw_recipe *recipe)
{
    json_object_put(recipe->pipeline);
    json_object_put(recipe->vocab);
    json_object_put(recipe->merges);
    json_object_put(recipe->config);
    json_object_put(recipe->special_map);
    json_object_put(recipe->added_ids);
    *recipe = (sw_recipe){0};
}

json_object *sw_recipe_role(const sw_recipe *recipe, const char *role)
{
    json_object *token = sw_json_get(recipe->special_map, role);

    return token ? token : sw_json_get(recipe->config, role);
}

const char *sw_token_content(json_object *token, const char *fallback)
{
    return json_object_is_type(token, json_type_string)
               ? json_object_get_string(token)
               : sw_json_get_string(token, "content", fallback);
}

bool sw_part_is(const json_object *part, const char *type)
{
    return strcmp(sw_json_get_string(part, "type", ""), type) == 0;
}
