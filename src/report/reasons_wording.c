/* The option "wording": what a letter to a customer calls each feature or group. */
#include <inttypes.h>
#include <string.h>

#include "formats/table.h"
#include "report/reasons.h"

#define FORMS "give a table with the columns feature and wording, or JSON like {\"name\": \"text\"}"

static shapwise_status add_entry(sw_builder *entries, sw_span name, sw_span text, sw_arena *arena,
                                 shapwise_error *error)
{
    if (!name.bytes || !text.bytes || memchr(text.bytes, '\0', text.size))
        return sw_fail(error, SHAPWISE_INVALID, "a feature and its wording must be texts; " FORMS);
    text = sw_span_trim(text);

    const char *key = sw_arena_strndup(arena, name.bytes, name.size);

    if (key)
        sw_put_bytes(entries, key, text.bytes, text.size);
    return SHAPWISE_OK;
}

static shapwise_status read_object(const char *bytes, size_t size, sw_builder *entries,
                                   sw_arena *arena, shapwise_error *error)
{
    json_object *json = NULL;
    shapwise_status status = sw_json_parse(bytes, size, &json, error);

    if (status == SHAPWISE_OK && sw_json_repeats_key(bytes, size, json))
        status = sw_fail(error, SHAPWISE_INVALID, "it names a feature twice; remove one");
    for (sw_json_member at = {0}; status == SHAPWISE_OK && sw_json_each(json, &at);) {
        sw_span text = {0};

        if (json_object_is_type(at.value, json_type_string))
            text = (sw_span){json_object_get_string(at.value),
                             (size_t)json_object_get_string_len(at.value)};
        status = add_entry(entries, sw_span_of(at.key), text, arena, error);
    }
    json_object_put(json);
    return status;
}

static shapwise_status read_table(sw_table *table, sw_builder *entries, sw_arena *arena,
                                  shapwise_error *error)
{
    static const sw_column columns[] = {{.name = "feature"}, {.name = "wording"}};
    const sw_signature signature = {.n_columns = SW_LENGTH(columns), .columns = columns};
    sw_table_column name = {0}, text = {0};
    shapwise_status status =
        sw_table_open(table, &signature, sw_default_options(NULL), false, NULL);

    if (status == SHAPWISE_OK)
        status = sw_table_find(table, "feature", "--wording", &name, NULL);
    if (status == SHAPWISE_OK)
        status = sw_table_find(table, "wording", "--wording", &text, NULL);
    if (status != SHAPWISE_OK)
        return sw_fail(error, SHAPWISE_INVALID, "no line names its columns, once each; " FORMS);
    while (status == SHAPWISE_OK && sw_table_next(table)) {
        const sw_span feature = sw_table_field(table, name).text;
        const bool footer = table->fault && table->csv.after_blank && sw_table_is_note(table);

        if (footer)
            continue;
        if (table->csv.damaged || table->text.damaged) /* `report` has no --encoding */
            table->fault = "it is not valid UTF-8; save it so, as with Excel's \"CSV UTF-8\"";
        status = table->fault
                     ? sw_fail(error, SHAPWISE_INVALID, "%s", table->fault)
                     : add_entry(entries, feature, sw_table_field(table, text).text, arena, error);
        if (status != SHAPWISE_OK)
            sw_error_prefix(error, "line %" PRIu64, table->line);
    }
    return status;
}

/* One JSON object, or a table, which may be JSON Lines. */
static shapwise_status read_file(const shapwise_options *options, sw_builder *entries,
                                 sw_arena *arena, shapwise_error *error)
{
    sw_table table = {0};
    sw_buffer json = {0};
    shapwise_status status =
        sw_lines_open(options->wording, options->encoding, &table.lines, error);

    if (status != SHAPWISE_OK)
        return status;

    const sw_place start = sw_lines_hold(table.lines);

    for (sw_line line; (line = sw_lines_next(table.lines)).text.bytes;) {
        sw_buffer_add(&json, line.text.bytes, line.text.size);
        sw_buffer_add_char(&json, '\n');
    }
    sw_lines_release(table.lines, start);

    const sw_span whole = sw_span_trim((sw_span){sw_buffer_text(&json), json.size});
    const bool is_object = sw_span_opens(whole, "{") && !strstr(whole.bytes, "\"wording\":");

    status = json.failed ? sw_no_memory(error)
             : is_object ? read_object(whole.bytes, whole.size, entries, arena, error)
                         : read_table(&table, entries, arena, error);
    status = sw_table_status(&table, status, error);
    if (status == SHAPWISE_INVALID)
        sw_error_prefix(error, "%s", sw_lines_name(table.lines));
    sw_lines_remember(table.lines);
    sw_buffer_free(&json);
    sw_table_free(&table);
    return status;
}

shapwise_status sw_wording_read(const shapwise_options *options, sw_arena *arena,
                                const shapwise_value **wording, shapwise_error *error)
{
    const char *source = options->wording;
    sw_builder entries = {0};
    const shapwise_status status = *source == '{'
                                       ? read_object(source, strlen(source), &entries, arena, error)
                                       : read_file(options, &entries, arena, error);

    *wording = sw_build(&entries, arena);
    if (arena->failed)
        return sw_no_memory(error);
    if (status == SHAPWISE_OK && !shapwise_value_next(*wording, &(shapwise_member){0}))
        return sw_fail(error, SHAPWISE_INVALID, "the wording is empty; " FORMS);
    if (status != SHAPWISE_OK && *source == '{')
        sw_error_prefix(error, "the wording");
    return status;
}

/* A list may leave features out, and one list may serve several models. But a stray name beside a
 * feature without wording is most likely misspelt, and a letter would then lack its reason. */
static shapwise_status refuse_strays(const char *stray, const shapwise_record *record,
                                     const char **texts, sw_arena *scratch, shapwise_error *error)
{
    const char **lacking = sw_arena_alloc(scratch, record->n_features, sizeof *lacking);
    size_t count = 0;

    for (size_t i = 0; lacking && i < record->n_features; i++)
        if (!texts[i])
            lacking[count++] = record->names[i];
    if (count == 0)
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "the wording names \"%s\", which is no feature, but lacks %s; correct the name, "
                   "or list every feature",
                   stray, sw_names_list(lacking, count, scratch));
}

shapwise_status sw_wording_match(const shapwise_value *wording, const shapwise_record *record,
                                 const char **texts, shapwise_error *error)
{
    sw_arena scratch = {0};
    const sw_names features = sw_names_index(record->names, record->n_features, &scratch);
    const char *stray = NULL;
    shapwise_status status =
        record->text
            ? sw_fail(error, SHAPWISE_USAGE, "a text's words have no wording; drop --wording")
            : SHAPWISE_OK;

    for (shapwise_member at = {0};
         status == SHAPWISE_OK && !scratch.failed && shapwise_value_next(wording, &at);) {
        const sw_match match = sw_names_find(&features, sw_span_of(at.key), &scratch);
        const char *text = shapwise_value_text(at.value, NULL);

        if (match.count != 1)
            stray = stray ? stray : at.key;
        else if (texts[match.position] && strcmp(texts[match.position], text) != 0)
            status = sw_fail(error, SHAPWISE_INVALID,
                             "the wording has two texts for \"%s\"; remove one", at.key);
        else
            texts[match.position] = text;
    }
    if (status == SHAPWISE_OK && stray)
        status = refuse_strays(stray, record, texts, &scratch, error);
    for (size_t i = 0; i < record->n_features; i++)
        texts[i] = texts[i] && *texts[i] ? texts[i] : NULL;
    if (scratch.failed)
        status = sw_no_memory(error);
    sw_arena_free(&scratch);
    return status;
}
