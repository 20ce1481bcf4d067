/* Recognising a table's format, and reading its header. */
#include <string.h>

#include "base/number.h"
#include "core/options.h"
#include "io/json_lines.h"
#include "io/table.h"

static const char *format_by_name(const char *path)
{
    static const char *const extensions[][2] = {{".csv", "csv"},      {".tsv", "tsv"},
                                                {".tab", "tsv"},      {".jsonl", "jsonl"},
                                                {".ndjson", "jsonl"}, {".json", "jsonl"}};
    const char *extension = strrchr(path, '.');

    for (size_t i = 0; extension && i < SW_LENGTH(extensions); i++)
        if (sw_span_is_like(sw_span_of(extension), extensions[i][0]))
            return extensions[i][1];
    return NULL;
}

/* Whether `text` starts with `opening` and then, after any space, ends or has one of `next`. */
static bool opens_with(sw_span text, char opening, const char *next)
{
    if (text.bytes[0] != opening)
        return false;
    text = sw_span_trim((sw_span){text.bytes + 1, text.size - 1});
    return text.size == 0 || strchr(next, text.bytes[0]);
}

/* Lines above an object might be texts, so they are titles only if it has an expected column. */
static shapwise_status has_titled_json(sw_table *table, const sw_names *expected, bool *json,
                                       shapwise_error *error)
{
    json_object *object = NULL;
    sw_line line;
    shapwise_status status = sw_json_lines_next(table->lines, &line, error);

    if (status == SHAPWISE_OK && sw_span_opens(line.text, "{") &&
        sw_json_parse(line.text.bytes, line.text.size, &object, NULL) == SHAPWISE_NO_MEMORY)
        status = sw_no_memory(error);
    for (sw_json_member at = {0}; !*json && sw_json_each(object, &at);)
        *json = sw_names_find(expected, sw_span_of(at.key), &table->scratch).count > 0;
    json_object_put(object);
    return table->scratch.failed ? sw_no_memory(error) : status;
}

/* Looks at the first lines. */
static shapwise_status peek(sw_table *table, const sw_names *expected, bool *empty, bool *json,
                            shapwise_error *error)
{
    const sw_place start = sw_lines_hold(table->lines);
    shapwise_status status = sw_table_next(table, error);
    const sw_span text = sw_span_trim(table->text.text);

    *empty = table->ended;
    *json = text.size && (opens_with(text, '{', "\"}") || opens_with(text, '[', "{") ||
                          sw_span_opens(text, "```json"));
    sw_lines_return(table->lines, start);
    if (status == SHAPWISE_OK && !*json)
        status = has_titled_json(table, expected, json, error);
    sw_lines_return(table->lines, start);
    sw_lines_release(table->lines);
    table->ended = false;
    return status;
}

static bool set_string(json_object *object, const char *key, const char *text)
{
    json_object *value = json_object_new_string(text);

    if (value && json_object_object_add(object, key, value) == 0)
        return true;
    json_object_put(value);
    return false;
}

/* The members of the first rows, and the first spelling of each by its sw_name_key. */
typedef struct {
    json_object *names, *spellings;
} member_set;

/* Two spellings are two columns only where one row has both. */
static void gather_members(void *context, sw_table *table)
{
    const member_set *members = context;

    for (sw_json_member at = {0}; sw_json_each(table->object, &at);) {
        if (json_object_object_get_ex(members->names, at.key, NULL))
            continue;

        const char *key = sw_name_key(sw_span_of(at.key), &table->scratch);
        const char *first = sw_json_get_string(members->spellings, key, NULL);

        if (!first || json_object_object_get_ex(table->object, first, NULL))
            table->scratch.failed |= json_object_object_add(members->names, at.key, NULL) != 0;
        if (!first)
            table->scratch.failed |= !set_string(members->spellings, key, at.key);
    }
}

static void name_members(sw_table *table, json_object *members)
{
    const size_t count = (size_t)json_object_object_length(members);
    const char **names = sw_arena_alloc(&table->arena, count, sizeof *names);
    sw_json_member at = {0};

    for (size_t i = 0; names && sw_json_each(members, &at); i++)
        names[i] = sw_arena_strdup(&table->arena, at.key);
    table->columns = sw_names_index(names, count, &table->arena);
}

static shapwise_status open_json(sw_table *table, shapwise_error *error)
{
    member_set members = {json_object_new_object(), json_object_new_object()};

    table->kind = SW_TABLE_JSON;

    shapwise_status status = members.names && members.spellings
                                 ? sw_table_sample(table, gather_members, &members, error)
                                 : sw_no_memory(error);

    if (status == SHAPWISE_OK && json_object_object_length(members.names) == 0)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "%s is not JSON Lines; write one object on each line, as pandas does with "
                         "orient=\"records\", lines=True",
                         sw_lines_name(table->lines));
    if (status == SHAPWISE_OK)
        name_members(table, members.names);
    json_object_put(members.names);
    json_object_put(members.spellings);
    return status;
}

/* pandas numbers the columns of a frame that has no names. */
static bool counts_from_zero(const sw_delimited *header)
{
    const size_t first = header->count && header->fields[0].size == 0; /* its index */
    char number[SW_NUMBER_SIZE];

    for (size_t i = first; i < header->count; i++) {
        sw_number_format((double)(i - first), number);
        if (!sw_span_equals(header->fields[i], number))
            return false;
    }
    return header->count > 0;
}

static shapwise_status read_header(sw_table *table, shapwise_error *error)
{
    sw_layout *layout = &table->layout;
    const sw_delimited *header = &table->splitter;
    const shapwise_status status = sw_delimited_next(&table->splitter, error);

    if (status != SHAPWISE_OK)
        return status;
    if (layout->headless && counts_from_zero(header)) {
        if (header->count < 3)
            return sw_fail(error, SHAPWISE_INVALID,
                           "%s: its first line could be a header or a row; name the columns",
                           sw_lines_name(table->lines));
        layout->headless = false;
    }

    const size_t first = layout->row_names, count = first + header->count;
    const char **names = sw_arena_alloc(&table->arena, count, sizeof *names);

    for (size_t i = 0; names && i < count; i++)
        names[i] = i < first ? ""
                             : sw_arena_strndup(&table->arena, header->fields[i - first].bytes,
                                                header->fields[i - first].size);
    table->columns = sw_names_index(names, count, &table->arena);
    if (layout->headless)
        sw_lines_return(table->lines, layout->start);
    return SHAPWISE_OK;
}

/* Sentences have commas too, so a file of texts is a table only on good evidence. */
static bool is_surely_table(const sw_layout *layout)
{
    const size_t n_fitting = layout->n_fitting + layout->n_overhanging;
    const bool regular = layout->width > 1 && layout->n_rows && n_fitting == layout->n_rows;

    /* A sentence has a space after its comma, and hardly ever a tab. */
    if (regular && (layout->n_rows > 1 || layout->n_known) &&
        (layout->separator == '\t' || (!layout->padded && (layout->n_known || !layout->titled))))
        return true;
    if (layout->titled && (layout->wordy || layout->width == 1))
        return false;
    if (layout->n_known)
        return layout->width == 1 || layout->row_names || 2 * n_fitting > layout->n_rows ||
               (!layout->wordy && !layout->titled);
    return regular && !layout->titled && (layout->separator == '\t' || !layout->wordy);
}

static void open_text(sw_table *table)
{
    static const char *const names[] = {"text"};

    table->kind = SW_TABLE_TEXT;
    table->layout = (sw_layout){0};
    table->columns = sw_names_index(names, 1, &table->arena);
}

static shapwise_status open_delimited(sw_table *table, const sw_table_request *request,
                                      const char *format, shapwise_error *error)
{
    const sw_layout *layout = &table->layout;
    shapwise_status status;

    sw_lines_hold(table->lines);
    status = sw_layout_find(table->lines, request->expected, sw_chosen(format, "tsv") ? '\t' : ',',
                            &table->layout, error);
    if (status == SHAPWISE_OK && !format && request->may_be_text && !is_surely_table(layout)) {
        open_text(table);
    } else if (status == SHAPWISE_OK) {
        table->kind = SW_TABLE_DELIMITED;
        table->splitter = (sw_delimited){.lines = table->lines,
                                         .separator = layout->separator,
                                         .quotes = layout->quotes,
                                         .padded = layout->padded};
        sw_lines_return(table->lines, layout->start);
        status = read_header(table, error);
    }
    sw_lines_release(table->lines);
    return status;
}

shapwise_status sw_table_open(sw_table *table, const char *path, const sw_table_request *request,
                              shapwise_error *error)
{
    const char *format = request->format ? request->format : format_by_name(path);
    shapwise_status status = sw_lines_open(path, request->encoding, &table->lines, error);
    bool empty = false, json = false;

    if (status == SHAPWISE_OK)
        status = peek(table, request->expected, &empty, &json, error);
    if (status != SHAPWISE_OK)
        return status;
    if (empty)
        return sw_fail(error, SHAPWISE_INVALID, "%s is empty; give it at least one row",
                       sw_lines_name(table->lines));
    if (sw_chosen(format, "text"))
        open_text(table);
    else if (sw_chosen(format, "jsonl") || (json && !request->format))
        status = open_json(table, error);
    else
        status = open_delimited(table, request, format, error);
    return status == SHAPWISE_OK && table->arena.failed ? sw_no_memory(error) : status;
}
