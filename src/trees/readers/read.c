#include "trees/readers/read.h"

#include "trees/readers/lightgbm.h"
#include "trees/readers/saved.h"
#include "trees/readers/xgboost.h"

#define PICKLE                                                                                     \
    "it is a pickle or joblib file, which can run code and is never loaded; if you trust it, "     \
    "load it in Python and call shapwise.save_model"
#define PACKED                                                                                     \
    "it is compressed; unpack it or, if joblib wrote it, load it in Python and call "              \
    "shapwise.save_model"
#define XGBOOST_DUMP                                                                               \
    "it is XGBoost's dump_model, which lacks the base score; write it with save_model"
#define CATBOOST "it is a CatBoost model; in Python, explain the model against a background"
#define UTF16 "it is UTF-16 text; save it as UTF-8"
#define KNOWN                                                                                      \
    "shapwise reads XGBoost's JSON and UBJSON, LightGBM's text, and shapwise.save_model's files"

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
    {"CBM1", CATBOOST},
    {"version https://git-lfs", "it is a Git LFS pointer; fetch the file with git lfs pull"},
    {"\xFF\xFE", UTF16},
    {"\xFE\xFF", UTF16},
};

/* The same, by a member of its JSON. */
static const other_format other_documents[] = {
    {"nodeid", XGBOOST_DUMP},
    {"max_feature_idx", "it is LightGBM's dump_model; write it with save_model"},
    {"oblivious_trees", CATBOOST},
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

static shapwise_status read_document(sw_span text, const char *iterations, sw_forest **forest,
                                     shapwise_error *error)
{
    json_object *document = NULL;
    shapwise_status status = sw_ubjson_sniff(text.bytes, text.size)
                                 ? sw_ubjson_parse(text.bytes, text.size, &document, error)
                                 : sw_json_parse(text.bytes, text.size, &document, error);

    if (status == SHAPWISE_OK)
        status = sw_xgboost_sniff(document) ? sw_xgboost_read(document, iterations, forest, error)
                                            : refuse_document(document, error);
    json_object_put(document);
    return status;
}

static shapwise_status check_options(const shapwise_options *options, bool xgboost, bool lightgbm,
                                     shapwise_error *error)
{
    if (options->iterations && !xgboost)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--iterations is only for XGBoost's own models; leave it out");
    if (options->category_columns.count && !lightgbm)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--category-columns is only for LightGBM's own models; leave it out");
    return SHAPWISE_OK;
}

/* Skips what an editor may put before the text. */
static sw_span skip_lead(sw_span text)
{
    if (sw_span_opens(text, "\xEF\xBB\xBF"))
        text = sw_span_skip(text, 3);
    while (text.size > 0 && (*text.bytes == ' ' || (*text.bytes >= '\t' && *text.bytes <= '\r')))
        text = sw_span_skip(text, 1);
    return text;
}

static shapwise_status read_library_file(sw_span text, const shapwise_options *options,
                                         sw_forest **forest, shapwise_error *error)
{
    const bool document = sw_span_opens(text, "{") || sw_span_opens(text, "[");

    if (!document && !sw_lightgbm_sniff(text))
        return refuse_file(text, error);

    const shapwise_status status = check_options(options, document, !document, error);

    if (status != SHAPWISE_OK)
        return status;
    return document ? read_document(text, options->iterations, forest, error)
                    : sw_lightgbm_read(text, &options->category_columns, forest, error);
}

shapwise_status sw_forest_read(const char *name, const void *bytes, size_t size,
                               const shapwise_options *options, sw_forest **forest,
                               shapwise_error *error)
{
    sw_safetensors *file = NULL;
    shapwise_status status;

    if (!sw_safetensors_sniff(bytes, size))
        status = read_library_file(skip_lead((sw_span){bytes, size}), options, forest, error);
    else if ((status = sw_safetensors_parse(name, bytes, size, &file, error)))
        return status;
    else if ((status = check_options(options, false, false, error)) == SHAPWISE_OK)
        status = sw_saved_read(file, bytes, forest, error);
    sw_safetensors_free(file);
    if (status != SHAPWISE_OK)
        sw_error_prefix(error, "%s", name);
    return status;
}
