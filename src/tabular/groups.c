/* The option "groups": which columns act as one player. */
#include "tabular/groups.h"

#include <string.h>

#include "base/json_read.h"
#include "core/method.h"
#include "formats/lines.h"
#include "formats/names.h"

typedef struct {
    const sw_signature *signature;
    sw_arena *arena;
    sw_names columns;
    const char **group_of; /* by column: its group's name in the parsed JSON, or NULL */
} grouping;

/* By its position from 0, or by the table's own name: without names, that has "3" for our "x3". */
static size_t find_column(const grouping *g, json_object *item)
{
    if (!json_object_is_type(item, json_type_string))
        return json_object_is_type(item, json_type_int) ? (size_t)json_object_get_int64(item)
                                                        : SIZE_MAX;

    const char *name = json_object_get_string(item);
    sw_match match = sw_names_find(&g->columns, sw_span_of(name), g->arena);

    if (!match.count && g->signature->unnamed && (name = sw_arena_printf(g->arena, "x%s", name)))
        match = sw_names_find_exact(&g->columns, sw_span_of(name));
    return match.exact || match.count == 1 ? match.position : SIZE_MAX;
}

/* Puts a column into the group `name`. */
static shapwise_status join(const grouping *g, const char *name, json_object *item,
                            shapwise_error *error)
{
    const sw_signature *signature = g->signature;
    const size_t column = find_column(g, item);

    if (g->arena->failed)
        return sw_no_memory(error);
    if (column >= signature->n_columns || signature->columns[column].derived)
        return sw_fail(
            error, SHAPWISE_USAGE,
            "the model has no column %s; give a name such as \"%s\", or a position from 0 "
            "to %zu",
            json_object_to_json_string_ext(item, JSON_C_TO_STRING_NOSLASHESCAPE),
            signature->columns[0].name, signature->n_columns - 1);
    if (g->group_of[column])
        return sw_fail(error, SHAPWISE_USAGE,
                       "column \"%s\" is already in group \"%s\"; name each column once",
                       signature->columns[column].name, g->group_of[column]);
    g->group_of[column] = name;
    return SHAPWISE_OK;
}

static shapwise_status read_groups(grouping *g, json_object *json, shapwise_error *error)
{
    const sw_signature *signature = g->signature;

    g->columns = sw_columns_index(signature, g->arena);
    if (g->arena->failed)
        return sw_no_memory(error);
    if (!json_object_is_type(json, json_type_object))
        return sw_fail(error, SHAPWISE_USAGE, "--groups takes JSON like {\"name\": [columns]}");
    for (sw_json_member entry = {0}; sw_json_each(json, &entry);) {
        const size_t count = sw_json_length(entry.value);
        shapwise_status status =
            count ? SHAPWISE_OK
                  : sw_fail(error, SHAPWISE_USAGE, "it needs a list of at least one column");

        for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
            status = join(g, entry.key, json_object_array_get_idx(entry.value, i), error);
        if (status != SHAPWISE_OK) {
            sw_error_prefix(error, "group \"%s\"", entry.key);
            return status;
        }
    }
    for (size_t column = 0; column < signature->n_columns; column++)
        if (!g->group_of[column] && sw_json_get(json, signature->columns[column].name))
            return sw_fail(error, SHAPWISE_USAGE,
                           "group \"%s\" has the name of a column that is in no group; rename it",
                           signature->columns[column].name);
    return SHAPWISE_OK;
}

/* Makes `player` of the group whose first column is `first`, and returns its details. */
static const shapwise_value *gather_group(const sw_signature *signature,
                                          const char *const *group_of, size_t first,
                                          uint32_t player, uint32_t *player_of, sw_arena *arena)
{
    sw_builder object = {0};

    sw_open_list(&object, "columns");
    for (size_t column = first; column < signature->n_columns; column++) {
        if (group_of[column] != group_of[first])
            continue;
        player_of[column] = player;
        sw_put_string(&object, NULL, signature->columns[column].name);
    }
    sw_close(&object);
    return sw_build(&object, arena);
}

static void number_players(const sw_signature *signature, const char *const *group_of,
                           sw_arena *arena, sw_table_players *players)
{
    const size_t n_columns = signature->n_columns;
    uint32_t *player_of = sw_arena_alloc(arena, n_columns, sizeof *player_of), count = 0;
    const char **names = sw_arena_alloc(arena, n_columns, sizeof *names);
    const shapwise_value **details = sw_arena_alloc(arena, n_columns, sizeof *details);
    size_t *columns = sw_arena_alloc(arena, n_columns, sizeof *columns);
    bool grouped = false;

    if (arena->failed)
        return;
    memset(player_of, 0xFF, n_columns * sizeof *player_of);
    for (size_t column = 0; column < n_columns; column++) {
        if (signature->columns[column].derived) {
            player_of[column] = player_of[signature->columns[column].source];
        } else if (!group_of[column]) {
            names[count] = signature->columns[column].name;
            columns[count] = column;
            player_of[column] = count++;
        } else if (player_of[column] == UINT32_MAX) {
            names[count] = sw_arena_strdup(arena, group_of[column]);
            columns[count] = SW_GROUP;
            details[count] = gather_group(signature, group_of, column, count, player_of, arena);
            grouped = true;
            count++;
        }
    }
    *players = (sw_table_players){.signature = signature,
                                  .groups = {n_columns, count, player_of},
                                  .names = names,
                                  .columns = columns,
                                  .details = grouped ? details : NULL};
}

static shapwise_status parse_groups(const char *groups, json_object **json, shapwise_error *error)
{
    const bool is_path = groups[0] != '{';
    sw_buffer file = {0};
    shapwise_status status = is_path ? sw_lines_read_file(groups, &file, error) : SHAPWISE_OK;
    const sw_span text = is_path ? (sw_span){sw_buffer_text(&file), file.size} : sw_span_of(groups);

    if (status == SHAPWISE_OK)
        status = sw_json_parse(text.bytes, text.size, json, error);
    if (status == SHAPWISE_OK && sw_json_repeats_key(text.bytes, text.size, *json))
        status =
            sw_fail(error, SHAPWISE_USAGE, "two groups have the same name; join or rename them");
    if (status != SHAPWISE_OK)
        sw_error_prefix(error, "--groups");
    sw_buffer_free(&file);
    return status;
}

shapwise_status sw_table_players_read(const sw_signature *signature, const char *groups,
                                      sw_arena *arena, sw_table_players *players,
                                      shapwise_error *error)
{
    grouping g = {signature, arena,
                  .group_of = sw_arena_alloc(arena, signature->n_columns, sizeof(char *))};
    shapwise_status status = g.group_of ? SHAPWISE_OK : sw_no_memory(error);
    json_object *json = NULL;

    if (status == SHAPWISE_OK && groups)
        status = parse_groups(groups, &json, error);
    if (status == SHAPWISE_OK && groups)
        status = read_groups(&g, json, error);
    if (status == SHAPWISE_OK)
        number_players(signature, g.group_of, arena, players);
    json_object_put(json);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}
