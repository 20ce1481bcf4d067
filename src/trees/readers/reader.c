/* The table of formats, what to tell users who give another file, and what readers share. */
#include "trees/readers/reader.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "trees/readers/ubjson.h"

extern const sw_tree_format sw_saved_format, sw_xgboost_format, sw_lightgbm_format,
    sw_catboost_binary_format, sw_catboost_json_format;

static const sw_tree_format *const formats[] = {&sw_saved_format, &sw_catboost_binary_format,
                                                &sw_catboost_json_format, &sw_xgboost_format,
                                                &sw_lightgbm_format};

#define PICKLE                                                                                     \
    "it is a pickle or joblib file, which can run code and is never loaded; if you trust it, "     \
    "load it in Python and call shapwise.save_model"
#define PACKED                                                                                     \
    "it is compressed; unpack it or, if joblib wrote it, load it in Python and call "              \
    "shapwise.save_model"
#define XGBOOST_DUMP                                                                               \
    "it is XGBoost's dump_model, which lacks the base score; write it with save_model"
#define UTF16 "it is UTF-16 text; save it as UTF-8"
#define KNOWN                                                                                      \
    "shapwise reads XGBoost's JSON and UBJSON, LightGBM's text, CatBoost's cbm and JSON, "         \
    "and shapwise.save_model's files"

typedef struct {
    const char *sign, *advice;
} other_format;

/* What else users give as a model, by its first bytes. */
static const other_format other_files[] = {
    {"\x80\x02", PICKLE},
    {"\x80\x03", PICKLE},
    {"\x80\x04", PICKLE},
    {"\x80\x05", PICKLE},
    {"ccopy_reg\n", PICKLE},
    {"ZF0x", PICKLE},
    {"x\x01", PACKED},
    {"x\x5E", PACKED},
    {"x\x9C", PACKED},
    {"x\xDA", PACKED},
    {"\x1F\x8B", PACKED},
    {"BZh", PACKED},
    {"\xFD\x37zXZ", PACKED},
    {"\x04\x22\x4D\x18", PACKED},
    {"\x28\xB5\x2F\xFD", PACKED},
    {"PK\x03\x04", "it is a zip archive, such as PyTorch writes; give a tree model's own file, or "
                   "a checkpoint's folder"},
    {"binf", "it is in XGBoost's old binary format; load it in XGBoost 3.0 or older, and save it "
             "as .json or .ubj"},
    {"booster[0]", XGBOOST_DUMP},
    {"version https://git-lfs", "it is a Git LFS pointer; fetch the file with git lfs pull"},
    {"\xFF\xFE", UTF16},
    {"\xFE\xFF", UTF16},
};

/* The same, by a member of its JSON. */
static const other_format other_documents[] = {
    {"nodeid", XGBOOST_DUMP},
    {"max_feature_idx", "it is LightGBM's dump_model; write it with save_model"},
    {"model_type", "it is a transformers checkpoint's configuration; give its folder"},
};

static shapwise_status refuse_file(sw_span text, shapwise_error *error)
{
    if (text.size == 0)
        return sw_fail(error, SHAPWISE_INVALID, "the file is empty; save or copy the model again");
    for (size_t i = 0; i < SW_LENGTH(other_files); i++)
        if (sw_span_opens(text, other_files[i].sign))
            return sw_fail(error, SHAPWISE_INVALID, "%s", other_files[i].advice);
    return sw_fail(error, SHAPWISE_INVALID, "it is not a tree model: " KNOWN);
}

static shapwise_status refuse_document(const json_object *document, shapwise_error *error)
{
    if (sw_json_length(document) > 0)
        document = json_object_array_get_idx(document, 0);
    for (size_t i = 0; i < SW_LENGTH(other_documents); i++)
        if (sw_json_get(document, other_documents[i].sign))
            return sw_fail(error, SHAPWISE_INVALID, "%s", other_documents[i].advice);
    return sw_fail(error, SHAPWISE_INVALID, "it is JSON, but not a tree model: " KNOWN);
}

shapwise_status sw_refuse_objective(sw_span name, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "its objective \"%.*s\" is unknown; upgrade shapwise, or in Python explain "
                   "its predict function against a background",
                   SW_QUOTED(name));
}

static shapwise_status read_spec(sw_tree_file *file, sw_forest_spec *spec, shapwise_error *error)
{
    for (size_t i = 0; i < SW_LENGTH(formats); i++) {
        if (!formats[i]->recognises(file))
            continue;
        if (file->options->iterations && !formats[i]->takes_iterations)
            return sw_fail(error, SHAPWISE_USAGE,
                           "--iterations is only for XGBoost's own models; leave it out");
        if (file->options->category_columns.count && !formats[i]->takes_category_columns)
            return sw_fail(error, SHAPWISE_USAGE,
                           "--category-columns is only for LightGBM's own models; leave it out");
        spec->draft = formats[i]->draft;
        spec->context = sw_arena_alloc(&file->arena, 1, formats[i]->state_size);
        return spec->context ? formats[i]->read(file, spec, error) : sw_no_memory(error);
    }
    return file->json ? refuse_document(file->json, error) : refuse_file(file->text, error);
}

shapwise_status sw_forest_read(const char *name, const void *bytes, size_t size,
                               const shapwise_options *options, sw_forest **forest,
                               shapwise_error *error)
{
    const sw_span text = sw_span_trim((sw_span){bytes, size});
    sw_tree_file file = {.bytes = bytes, .size = size, .text = text, .options = options};
    sw_forest_spec spec = {.n_offsets = options->offsets.count, .offsets = options->offsets.items};
    shapwise_status status = SHAPWISE_OK;

    if (sw_safetensors_sniff(bytes, size)) {
        if ((status = sw_safetensors_parse(name, bytes, size, &file.tensors, error)))
            return status;
    } else if (sw_ubjson_sniff(text.bytes, text.size)) {
        status = sw_ubjson_parse(text.bytes, text.size, &file.json, error);
    } else if (sw_span_opens(text, "{") || sw_span_opens(text, "[")) {
        status = sw_json_parse(text.bytes, text.size, &file.json, error);
    }
    if (status || (status = read_spec(&file, &spec, error)) ||
        (status = sw_forest_build(&spec, forest, error)))
        sw_error_prefix(error, "%s", name);
    json_object_put(file.json);
    sw_safetensors_free(file.tensors);
    sw_arena_free(&file.arena);
    return status;
}

/* ---- Taking a text apart ---- */

sw_span sw_span_skip(sw_span span, size_t count)
{
    if (count > span.size)
        count = span.size;
    return count > 0 ? (sw_span){span.bytes + count, span.size - count} : span;
}

sw_span sw_span_take(sw_span *rest, char separator)
{
    const char *found = rest->size > 0 ? memchr(rest->bytes, separator, rest->size) : NULL;
    const sw_span taken = {rest->bytes, found ? (size_t)(found - rest->bytes) : rest->size};

    *rest = sw_span_skip(*rest, taken.size + 1);
    return taken;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

sw_span sw_span_line(sw_span *rest)
{
    sw_span line = sw_span_take(rest, '\n');

    while (line.size > 0 && is_blank(line.bytes[line.size - 1]))
        line.size--;
    return line;
}

sw_span sw_span_word(sw_span *rest)
{
    sw_span word = sw_span_take(rest, ' ');

    while (word.size == 0 && rest->size > 0)
        word = sw_span_take(rest, ' ');
    return word;
}

size_t sw_span_count_words(sw_span span)
{
    size_t count = 0;

    while (sw_span_word(&span).size > 0)
        count++;
    return count;
}

sw_span sw_span_field(sw_span text, const char *prefix)
{
    while (text.size > 0) {
        const sw_span line = sw_span_line(&text);

        if (sw_span_opens(line, prefix))
            return sw_span_skip(line, strlen(prefix));
    }
    return (sw_span){0};
}

double sw_span_number(sw_span span)
{
    double number;

    return sw_number_parse(span.bytes, span.size, &number) ? number : NAN;
}

size_t sw_span_count(sw_span span)
{
    const double number = sw_span_number(span);

    return number >= 0 && number <= INT32_MAX && number == floor(number) ? (size_t)number
                                                                         : SIZE_MAX;
}
