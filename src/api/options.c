#include "api/options.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/option_table.h"
#include "base/memory.h"
#include "base/number.h"

shapwise_status shapwise_options_create(shapwise_options **options, shapwise_error *error)
{
    if (!options)
        return sw_fail(error, SHAPWISE_USAGE, "options must not be NULL");

    shapwise_options *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    *made = *sw_default_options(NULL);
    *options = made;
    return SHAPWISE_OK;
}

void shapwise_options_free(shapwise_options *options)
{
    if (options)
        sw_arena_free(&options->arena);
    sw_free(options);
}

void shapwise_options_set_progress(shapwise_options *options, shapwise_progress_fn progress,
                                   void *context)
{
    if (options) {
        options->progress = progress;
        options->progress_context = context;
    }
}

/* Never changes the old array, so that a failed setting can be undone. */
static void append(sw_arena *arena, sw_strings *list, const char *item)
{
    const char **items = sw_arena_alloc(arena, list->count + 1, sizeof *items);

    if (!items)
        return;
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count++] = item;
    list->items = items;
}

static bool holds(const sw_strings *list, const char *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], item) == 0)
            return true;
    return false;
}

static shapwise_status check_choice(const shapwise_option_info *info, const char *value,
                                    shapwise_error *error)
{
    sw_buffer choices = {0};

    if (!info->choice)
        return SHAPWISE_OK;
    for (size_t i = 0; info->choice(i); i++)
        if (strcmp(info->choice(i), value) == 0)
            return SHAPWISE_OK;
    for (size_t i = 0; info->choice(i); i++)
        sw_buffer_printf(&choices, "%s%s", i ? ", " : "", info->choice(i));
    sw_error_set(error, "--%s cannot be \"%s\"; choose from: %s", info->name, value,
                 sw_buffer_text(&choices));
    sw_buffer_free(&choices);
    return SHAPWISE_USAGE;
}

static shapwise_status parse_switch(const sw_option *option, const char *value, bool *field,
                                    shapwise_error *error)
{
    if (strcmp(value, "true") != 0 && strcmp(value, "false") != 0)
        return sw_fail(error, SHAPWISE_USAGE, "--%s cannot be \"%s\"; give true or false",
                       option->info.name, value);
    *field = value[0] == 't';
    return SHAPWISE_OK;
}

static shapwise_status parse_count(const sw_option *option, const char *value, uint64_t *field,
                                   shapwise_error *error)
{
    errno = 0;
    *field = strtoull(value, NULL, 10);
    if (!*value || value[strspn(value, "0123456789")] || errno || (double)*field < option->least ||
        (double)*field > option->most)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--%s cannot be \"%s\"; give a whole number from %.0f to %.0f",
                       option->info.name, value, option->least, fmin(option->most, 1e19));
    return SHAPWISE_OK;
}

static shapwise_status parse_number(const sw_option *option, const char *value, double *field,
                                    shapwise_error *error)
{
    if (sw_number_parse(value, strlen(value), field) && *field > option->least &&
        *field < option->most)
        return SHAPWISE_OK;
    if (isinf(option->most))
        return sw_fail(error, SHAPWISE_USAGE, "--%s cannot be \"%s\"; give a number above %.0f",
                       option->info.name, value, option->least);
    return sw_fail(error, SHAPWISE_USAGE,
                   "--%s cannot be \"%s\"; give a number between %.0f and %.0f", option->info.name,
                   value, option->least, option->most);
}

static shapwise_status parse_list(const sw_option *option, const char *value, sw_arena *arena,
                                  sw_strings *field, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    do {
        const size_t size = strcspn(value, ",");
        const char *item = sw_arena_strndup(arena, value, size);

        status = item ? check_choice(&option->info, item, error) : sw_no_memory(error);
        if (item && !holds(field, item))
            append(arena, field, item);
        value += size;
    } while (status == SHAPWISE_OK && *value++);
    return status;
}

/* `value` lives in the options' arena. */
static shapwise_status parse(shapwise_options *options, const sw_option *option, const char *value,
                             shapwise_error *error)
{
    void *field = (char *)options + option->offset;

    switch (option->type) {
    case SW_OPTION_SWITCH:
        return parse_switch(option, value, field, error);
    case SW_OPTION_COUNT:
        return parse_count(option, value, field, error);
    case SW_OPTION_NUMBER:
        return parse_number(option, value, field, error);
    case SW_OPTION_REPEATED:
        append(&options->arena, field, value);
        return SHAPWISE_OK;
    case SW_OPTION_LIST:
        return parse_list(option, value, &options->arena, field, error);
    default:
        *(const char **)field = option->info.choice && strcmp(value, "auto") == 0 ? NULL : value;
        return check_choice(&option->info, value, error);
    }
}

shapwise_status shapwise_options_set(shapwise_options *options, const char *name, const char *value,
                                     shapwise_error *error)
{
    if (!options || !name || !value)
        return sw_fail(error, SHAPWISE_USAGE, "options, name and value must not be NULL");

    const sw_option *option = sw_option_find(name);

    if (!option)
        return sw_fail(error, SHAPWISE_USAGE,
                       "there is no option \"%s\"; `shapwise explain --help` lists them", name);

    shapwise_options changed = *options;
    const char *copy = sw_arena_strdup(&changed.arena, value);
    shapwise_status status = copy ? parse(&changed, option, copy, error) : SHAPWISE_OK;

    append(&changed.arena, &changed.given, option->info.name);
    append(&changed.arena, &changed.given, copy);
    if (changed.arena.failed)
        status = sw_no_memory(error);
    changed.arena.failed = false;
    if (status == SHAPWISE_OK)
        *options = changed;
    else
        options->arena = changed.arena;
    return status;
}

shapwise_status sw_options_copy(const shapwise_options *options, shapwise_options **copy,
                                shapwise_error *error)
{
    shapwise_options *made = NULL;
    shapwise_status status = shapwise_options_create(&made, error);

    options = sw_default_options(options);
    for (size_t i = 0; i < options->given.count && status == SHAPWISE_OK; i += 2)
        status =
            shapwise_options_set(made, options->given.items[i], options->given.items[i + 1], error);
    if (status != SHAPWISE_OK) {
        shapwise_options_free(made);
        return status;
    }
    shapwise_options_set_progress(made, options->progress, options->progress_context);
    *copy = made;
    return SHAPWISE_OK;
}

shapwise_status sw_options_check_kind(const shapwise_options *options,
                                      const sw_signature *signature, shapwise_error *error)
{
    const bool table = signature->n_columns > 0;

    for (size_t i = 0; i < options->given.count; i += 2) {
        const shapwise_option_info *info = &sw_option_find(options->given.items[i])->info;

        if (info->uses & (table ? SHAPWISE_TEXTS_ONLY : SHAPWISE_TABLES_ONLY))
            return sw_fail(error, SHAPWISE_USAGE,
                           "--%s is for %s models, and this one takes %s; leave it out", info->name,
                           table ? "text" : "table", table ? "table rows" : "texts");
    }
    return SHAPWISE_OK;
}
