/* Reads a tokenizer's files, old or new, as transformers would. */
#include <string.h>

#include "base/file.h"
#include "base/utf8.h"
#include "tokenizer/parts.h"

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

/* Adds a line of vocab.txt to {piece: id}, or one of merges.txt to a list. The line is its own to
 * change. False if memory ran out. */
static bool add_line(json_object *lines, char *line, size_t size, size_t number)
{
    const bool is_piece = json_object_is_type(lines, json_type_object);

    line[is_piece ? sw_skip_spaces_back(line, 0, size)
                  : size - (size > 0 && line[size - 1] == '\r')] = '\0';
    if (!is_piece && strncmp(line, "#version", strlen("#version")) == 0)
        return true;

    json_object *value =
        is_piece ? json_object_new_int64((int64_t)number) : json_object_new_string(line);

    if (value && (is_piece ? json_object_object_add(lines, line, value)
                           : json_object_array_add(lines, value)) == 0)
        return true;
    json_object_put(value);
    return false;
}

static shapwise_status load_lines(const char *path, json_object *lines, shapwise_error *error)
{
    sw_buffer content = {0};
    shapwise_status status = lines
                                 ? sw_file_read_at_most(path, SW_LARGEST_SIDE_FILE, &content, error)
                                 : sw_no_memory(error);

    if (status == SHAPWISE_OK &&
        sw_utf8_valid_size(sw_buffer_text(&content), content.size) < content.size)
        status = sw_fail(error, SHAPWISE_INVALID, "%s is not UTF-8; download it again", path);
    for (size_t at = 0, number = 0; status == SHAPWISE_OK && at < content.size; number++) {
        char *line = content.bytes + at;
        const char *end = memchr(line, '\n', content.size - at);
        const size_t size = end ? (size_t)(end - line) : content.size - at;

        /* No text holds a NUL, so such a line can never be used; it only takes up a number. */
        if (!memchr(line, '\0', size) && !add_line(lines, line, size, number))
            status = sw_no_memory(error);
        at += size + 1;
    }
    sw_buffer_free(&content);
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
static sw_type_use type_use_of(const sw_tokenizer_files *files, const char *name)
{
    static const char *const without[] = {"distilbert", "DistilBertTokenizer",
                                          "PreTrainedTokenizer", "TokenizersBackend", NULL};
    const json_object *inputs = sw_json_get(files->config, "model_input_names");

    for (size_t i = 0; i < sw_json_length(inputs); i++)
        if (strcmp(sw_token_content(json_object_array_get_idx(inputs, i), ""), "token_type_ids") ==
            0)
            return SW_TYPES_GIVEN;
    if (inputs || is_one_of(name, without))
        return SW_TYPES_OMITTED;
    return files->family == SW_FAMILY_BERT    ? SW_TYPES_GIVEN
           : files->family == SW_FAMILY_OTHER ? SW_TYPES_UNSURE
                                              : SW_TYPES_OMITTED;
}

static shapwise_status read_older_files(checkpoint *folder, const char *class_name,
                                        sw_tokenizer_files *files, shapwise_error *error)
{
    const char *lines = find_file(folder, "vocab.txt");
    const char *vocab = find_file(folder, "vocab.json"), *merges = find_file(folder, "merges.txt");
    shapwise_status status;

    if (!*class_name)
        files->family = lines ? SW_FAMILY_BERT : SW_FAMILY_ROBERTA;
    if (files->family == SW_FAMILY_BERT && lines) {
        files->vocab = json_object_new_object();
        status = load_lines(lines, files->vocab, error);
    } else if (files->family == SW_FAMILY_ROBERTA && vocab && merges) {
        files->merges = json_object_new_array();
        status = sw_json_load(vocab, &files->vocab, error);
        if (status == SHAPWISE_OK)
            status = load_lines(merges, files->merges, error);
    } else if (files->family == SW_FAMILY_OTHER && (lines || vocab)) {
        return sw_unsupported(error, "class", class_name);
    } else if (find_file(folder, "sentencepiece.bpe.model")) {
        return sw_unsupported(error, "file", "sentencepiece.bpe.model");
    } else {
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has no tokenizer.json, nor the vocab.txt of BERT or the vocab.json and "
                       "merges.txt of RoBERTa; save its tokenizer there with save_pretrained",
                       folder->path);
    }

    const char *pipeline = files->family == SW_FAMILY_BERT ? bert_pipeline : roberta_pipeline;

    return status ? status : sw_json_parse(pipeline, strlen(pipeline), &files->pipeline, error);
}

static shapwise_status read_pipeline(checkpoint *folder, const json_object *model_config,
                                     sw_tokenizer_files *files, shapwise_error *error)
{
    /* These split words in Python, whatever files lie beside them. */
    static const char *const scripted[] = {"BertJapaneseTokenizer", "BertweetTokenizer",
                                           "PhobertTokenizer", NULL};
    const char *name = sw_json_get_string(model_config, "model_type", "");

    name = sw_json_get_string(model_config, "tokenizer_class", name);
    name = sw_json_get_string(files->config, "tokenizer_class", name);
    if (is_one_of(name, scripted))
        return sw_unsupported(error, "class", name);
    if (sw_json_get(files->config, "auto_map"))
        return sw_unsupported(error, "own code for", name);
    files->family = family_of(name);

    shapwise_status status = load_optional(folder, "tokenizer.json", &files->pipeline, error);
    const json_object *model = sw_json_get(files->pipeline, "model");

    files->vocab = json_object_get(sw_json_get(model, "vocab"));
    files->merges = json_object_get(sw_json_get(model, "merges"));
    if (status == SHAPWISE_OK && !files->pipeline)
        status = read_older_files(folder, name, files, error);
    files->types = type_use_of(files, name);
    return status;
}

shapwise_status sw_tokenizer_files_read(const char *folder, sw_tokenizer_files *files,
                                        shapwise_error *error)
{
    checkpoint place = {.path = folder};
    json_object *model_config = NULL;
    shapwise_status status = load_optional(&place, "config.json", &model_config, error);

    if (status == SHAPWISE_OK)
        status = load_optional(&place, "tokenizer_config.json", &files->config, error);
    if (status == SHAPWISE_OK && !sw_json_get(files->config, "added_tokens_decoder")) {
        status = load_optional(&place, "special_tokens_map.json", &files->special_map, error);
        if (status == SHAPWISE_OK)
            status = load_optional(&place, "added_tokens.json", &files->added_ids, error);
    }
    if (status == SHAPWISE_OK)
        status = read_pipeline(&place, model_config, files, error);
    if (place.arena.failed)
        status = sw_no_memory(error);
    json_object_put(model_config);
    sw_arena_free(&place.arena);
    return status;
}

void sw_tokenizer_files_free(sw_tokenizer_files *files)
{
    json_object_put(files->pipeline);
    json_object_put(files->vocab);
    json_object_put(files->merges);
    json_object_put(files->config);
    json_object_put(files->special_map);
    json_object_put(files->added_ids);
    *files = (sw_tokenizer_files){0};
}

json_object *sw_role_setting(const sw_tokenizer_files *files, const char *role)
{
    json_object *token = sw_json_get(files->special_map, role);

    return token ? token : sw_json_get(files->config, role);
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
