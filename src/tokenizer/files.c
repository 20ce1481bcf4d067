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

/* NULL if the file is absent, or the arena has failed. */
static const char *find_file(sw_tokenizer_loader *loader, const char *name)
{
    const char *path = sw_arena_printf(loader->arena, "%s/%s", loader->folder, name);

    return path && sw_is_file(path) ? path : NULL;
}

static bool load_optional(sw_tokenizer_loader *loader, const char *name, json_object **value)
{
    const char *path = find_file(loader, name);

    return !path || (loader->status = sw_json_load(path, value, loader->error)) == SHAPWISE_OK;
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

static bool load_lines(sw_tokenizer_loader *loader, const char *path, json_object *lines)
{
    shapwise_error *error = loader->error;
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
    return (loader->status = status) == SHAPWISE_OK;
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
    static const char *const names[][7] = {
        [SW_FAMILY_BERT] = {"bert", "distilbert", "electra", "BertTokenizer", "DistilBertTokenizer",
                            "ElectraTokenizer"},
        [SW_FAMILY_DEBERTA] = {"deberta-v2", "DebertaV2Tokenizer"},
        [SW_FAMILY_MPNET] = {"mpnet", "MPNetTokenizer"},
        [SW_FAMILY_ROBERTA] = {"roberta", "RobertaTokenizer"},
        [SW_FAMILY_XLM_ROBERTA] = {"xlm-roberta", "XLMRobertaTokenizer"}};

    for (size_t family = 0; family < SW_LENGTH(names); family++)
        if (is_one_of(name, names[family]))
            return (sw_tokenizer_family)family;
    return SW_FAMILY_OTHER;
}

/* "model_input_names" says; otherwise the tokenizer's class does, as of transformers 5. */
static sw_type_use type_use_of(const sw_tokenizer_loader *loader, const char *name)
{
    static const char *const without[] = {"distilbert", "DistilBertTokenizer",
                                          "PreTrainedTokenizer", "TokenizersBackend", NULL};
    const json_object *inputs = sw_json_get(loader->config, "model_input_names");

    for (size_t i = 0; i < sw_json_length(inputs); i++)
        if (strcmp(sw_token_content(json_object_array_get_idx(inputs, i), ""), "token_type_ids") ==
            0)
            return SW_TYPES_GIVEN;
    if (inputs || is_one_of(name, without))
        return SW_TYPES_OMITTED;
    if (loader->family == SW_FAMILY_BERT || loader->family == SW_FAMILY_DEBERTA)
        return SW_TYPES_GIVEN;
    return loader->family == SW_FAMILY_OTHER ? SW_TYPES_UNSURE : SW_TYPES_OMITTED;
}

static bool assume_pipeline(sw_tokenizer_loader *loader, const char *json)
{
    return (loader->status = sw_json_parse(json, strlen(json), &loader->pipeline, loader->error)) ==
           SHAPWISE_OK;
}

static bool read_older_files(sw_tokenizer_loader *loader, const char *class_name)
{
    const char *lines = find_file(loader, "vocab.txt");
    const char *vocab = find_file(loader, "vocab.json"), *merges = find_file(loader, "merges.txt");

    if (!*class_name)
        loader->family = lines ? SW_FAMILY_BERT : SW_FAMILY_ROBERTA;
    if ((loader->family == SW_FAMILY_BERT || loader->family == SW_FAMILY_MPNET) && lines)
        return load_lines(loader, lines, loader->vocab = json_object_new_object()) &&
               assume_pipeline(loader, bert_pipeline);
    if (loader->family == SW_FAMILY_ROBERTA && vocab && merges)
        return load_optional(loader, "vocab.json", &loader->vocab) &&
               load_lines(loader, merges, loader->merges = json_object_new_array()) &&
               assume_pipeline(loader, roberta_pipeline);
    if (loader->family == SW_FAMILY_OTHER && (lines || vocab))
        return sw_unsupported(loader, "class", class_name);
    if (find_file(loader, "sentencepiece.bpe.model"))
        return sw_unsupported(loader, "file", "sentencepiece.bpe.model");
    if (find_file(loader, "spm.model")) {
        loader->status =
            sw_fail(loader->error, SHAPWISE_INVALID,
                    "%s has its tokenizer only as spm.model; add a tokenizer.json with "
                    "transformers' save_pretrained, or from Python give route=\"torch\"",
                    loader->folder);
        return false;
    }
    loader->status =
        sw_fail(loader->error, SHAPWISE_INVALID,
                "%s has no tokenizer.json, nor the vocab.txt of BERT or the vocab.json and "
                "merges.txt of RoBERTa; save its tokenizer there with save_pretrained",
                loader->folder);
    return false;
}

static bool read_pipeline(sw_tokenizer_loader *loader, const json_object *model_config)
{
    /* These split words in Python, whatever files lie beside them. */
    static const char *const scripted[] = {"BertJapaneseTokenizer", "BertweetTokenizer",
                                           "PhobertTokenizer", NULL};
    const char *model_type = sw_json_get_string(model_config, "model_type", "");
    const char *name = sw_json_get_string(model_config, "tokenizer_class", model_type);

    /* For ModernBERT, transformers ignores the class that the files name. */
    name = strcmp(model_type, "modernbert") == 0
               ? "TokenizersBackend"
               : sw_json_get_string(loader->config, "tokenizer_class", name);
    if (is_one_of(name, scripted))
        return sw_unsupported(loader, "class", name);
    if (sw_json_get(loader->config, "auto_map"))
        return sw_unsupported(loader, "own code for", name);
    loader->family = family_of(name);
    if (!load_optional(loader, "tokenizer.json", &loader->pipeline))
        return false;
    loader->vocab = json_object_get(sw_json_get(sw_json_get(loader->pipeline, "model"), "vocab"));
    loader->merges = json_object_get(sw_json_get(sw_json_get(loader->pipeline, "model"), "merges"));
    if (!loader->pipeline && !read_older_files(loader, name))
        return false;
    loader->tokenizer->facts.types = type_use_of(loader, name);
    return true;
}

bool sw_tokenizer_files_read(sw_tokenizer_loader *loader)
{
    json_object *model_config = NULL;
    const bool read = load_optional(loader, "config.json", &model_config) &&
                      load_optional(loader, "tokenizer_config.json", &loader->config) &&
                      (sw_json_get(loader->config, "added_tokens_decoder") ||
                       (load_optional(loader, "special_tokens_map.json", &loader->special_map) &&
                        load_optional(loader, "added_tokens.json", &loader->added_ids))) &&
                      read_pipeline(loader, model_config);

    json_object_put(model_config);
    return loader->arena->failed ? sw_out_of_memory(loader) : read;
}

void sw_tokenizer_files_free(sw_tokenizer_loader *loader)
{
    json_object_put(loader->pipeline);
    json_object_put(loader->vocab);
    json_object_put(loader->merges);
    json_object_put(loader->config);
    json_object_put(loader->special_map);
    json_object_put(loader->added_ids);
}

json_object *sw_role_setting(const sw_tokenizer_loader *loader, const char *role)
{
    json_object *token = sw_json_get(loader->special_map, role);

    return token ? token : sw_json_get(loader->config, role);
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
