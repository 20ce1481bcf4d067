/* From a line to a record. The members that are not known become its details. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "formats/names.h"
#include "formats/result_line.h"

#define LARGEST_COUNT 0x1p53

/* ---- Taking typed members out of an object, so that the unknown ones are left over ---- */

/* After a wrong member, reads give harmless values: many need one check. */
typedef struct {
    sw_arena *arena;                /* for what is taken */
    const char *bad_key, *expected; /* the first member that is wrong, and what it should be */
} line_reader;

static void complain(line_reader *read, const char *key, const char *expected)
{
    if (!read->bad_key) {
        read->bad_key = key;
        read->expected = expected;
    }
}

/* NULL if the member is absent, null or of another type. Any number passes for a double. */
static json_object *find_member(line_reader *read, const json_object *object, const char *key,
                                json_type type)
{
    static const char *const descriptions[] = {[json_type_boolean] = "true or false",
                                               [json_type_double] = "a number",
                                               [json_type_object] = "an object",
                                               [json_type_array] = "a list",
                                               [json_type_string] = "a string"};
    json_object *member = sw_json_get(object, key);

    if (!member || json_object_is_type(member, type) ||
        (type == json_type_double && sw_json_is_number(member)))
        return member;
    complain(read, key, descriptions[type]);
    return NULL;
}

static double take_number(line_reader *read, json_object *object, const char *key)
{
    const json_object *member = find_member(read, object, key, json_type_double);
    const double number = member ? json_object_get_double(member) : NAN;

    json_object_object_del(object, key);
    return number;
}

/* A whole number below `limit`, or -1 if it is absent. */
static int64_t take_count(line_reader *read, json_object *object, const char *key, double limit)
{
    const double number = take_number(read, object, key);

    if (number >= 0 && number < limit && number == floor(number))
        return (int64_t)number;
    if (!isnan(number))
        complain(read, key, "a whole number within its range");
    return -1;
}

static uint64_t take_needed_count(line_reader *read, json_object *object, const char *key,
                                  double limit)
{
    const int64_t count = take_count(read, object, key, limit);

    if (count < 0)
        complain(read, key, "given");
    return count < 0 ? 0 : (uint64_t)count;
}

static bool take_flag(line_reader *read, json_object *object, const char *key)
{
    const bool flag = json_object_get_boolean(find_member(read, object, key, json_type_boolean));

    json_object_object_del(object, key);
    return flag;
}

static const char *take_text(line_reader *read, json_object *object, const char *key)
{
    json_object *member = find_member(read, object, key, json_type_string);
    const char *text = sw_arena_strdup(read->arena, json_object_get_string(member));

    json_object_object_del(object, key);
    return text;
}

static const shapwise_value *take_object(line_reader *read, json_object *object, const char *key)
{
    json_object *member = find_member(read, object, key, json_type_object);
    const shapwise_value *value = member ? sw_value_from_json(member, read->arena) : NULL;

    json_object_object_del(object, key);
    return value;
}

static const char *const *take_strings(line_reader *read, json_object *object, const char *key,
                                       size_t *count)
{
    const json_object *list = find_member(read, object, key, json_type_array);
    const char **texts = sw_arena_alloc(read->arena, *count = sw_json_length(list), sizeof *texts);

    for (size_t i = 0; texts && i < *count; i++) {
        json_object *item = json_object_array_get_idx(list, i);

        if (json_object_is_type(item, json_type_string))
            texts[i] = sw_arena_strdup(read->arena, json_object_get_string(item));
        else
            complain(read, key, "a list of strings");
    }
    json_object_object_del(object, key);
    return *count ? texts : NULL;
}

static const shapwise_value *leftovers(line_reader *read, json_object *object)
{
    return json_object_object_length(object) ? sw_value_from_json(object, read->arena) : NULL;
}

/* A member that lists objects; NULL if it is anything else. */
static json_object *find_objects(line_reader *read, const json_object *line, const char *key)
{
    json_object *list = find_member(read, line, key, json_type_array);

    for (size_t i = 0; i < sw_json_length(list); i++) {
        if (!json_object_is_type(json_object_array_get_idx(list, i), json_type_object)) {
            complain(read, key, "a list of objects");
            return NULL;
        }
    }
    return list;
}

/* An array with a place for each object of `list`, if any of them has `key`. */
static void *room_for_each(line_reader *read, const json_object *list, const char *key, size_t size)
{
    for (size_t i = 0; i < sw_json_length(list); i++)
        if (json_object_object_get_ex(json_object_array_get_idx(list, i), key, NULL))
            return sw_arena_alloc(read->arena, sw_json_length(list), size);
    return NULL;
}

static const double *take_each_number(line_reader *read, const json_object *list, const char *key)
{
    double *numbers = room_for_each(read, list, key, sizeof *numbers);

    for (size_t i = 0; numbers && i < sw_json_length(list); i++)
        numbers[i] = take_number(read, json_object_array_get_idx(list, i), key);
    return numbers;
}

/* What is left of each object of `list`; NULL if nothing is left of any. */
static const shapwise_value *const *each_leftovers(line_reader *read, const json_object *list)
{
    const shapwise_value **details = NULL;

    for (size_t i = 0; i < sw_json_length(list); i++) {
        const shapwise_value *left = leftovers(read, json_object_array_get_idx(list, i));

        if (left && !details)
            details = sw_arena_alloc(read->arena, sw_json_length(list), sizeof *details);
        if (details)
            details[i] = left;
    }
    return details;
}

/* ---- A line ---- */

static void take_offsets(line_reader *read, const json_object *features, shapwise_record *record)
{
    const char *const texts[] = {record->text ? record->text : "",
                                 record->text_pair ? record->text_pair : ""};
    const size_t lengths[] = {sw_utf8_count(texts[0], strlen(texts[0])),
                              sw_utf8_count(texts[1], strlen(texts[1]))};
    uint64_t *start = room_for_each(read, features, "start", sizeof *start);
    uint64_t *end = start ? sw_arena_alloc(read->arena, record->n_features, sizeof *end) : NULL;
    uint8_t *side = room_for_each(read, features, "side", sizeof *side);

    for (size_t i = 0; i < record->n_features; i++) {
        json_object *feature = json_object_array_get_idx(features, i);

        if (side)
            side[i] = take_count(read, feature, "side", 2) == 1;
        if (end) {
            const size_t length = lengths[side && side[i]];

            end[i] = take_needed_count(read, feature, "end", (double)length + 1);
            start[i] = take_needed_count(read, feature, "start", (double)end[i] + 1);
        }
    }
    record->start = start;
    record->end = end;
    record->side = side;
}

static void take_cells(line_reader *read, const json_object *features, shapwise_record *record)
{
    double *data = room_for_each(read, features, "data", sizeof *data);
    const char **labels = NULL;

    for (size_t i = 0; data && i < record->n_features; i++) {
        json_object *feature = json_object_array_get_idx(features, i);
        const bool labelled = sw_json_get_string(feature, "data", NULL) != NULL;

        if (labelled && !labels)
            labels = sw_arena_alloc(read->arena, record->n_features, sizeof *labels);
        if (labelled && labels)
            labels[i] = take_text(read, feature, "data");
        data[i] = take_number(read, feature, labelled ? "code" : "data");
    }
    record->data = data;
    record->labels = labels;
}

static void take_features(line_reader *read, json_object *line, shapwise_record *record)
{
    const json_object *features = find_objects(read, line, "features");
    const size_t count = record->n_features = sw_json_length(features);
    const char **names = sw_arena_alloc(read->arena, count, sizeof *names);
    uint8_t *reversed = room_for_each(read, features, "reversed", sizeof *reversed);

    take_offsets(read, features, record);
    take_cells(read, features, record);
    record->values = take_each_number(read, features, "value");
    record->se = take_each_number(read, features, "se");
    record->low = take_each_number(read, features, "low");
    record->high = take_each_number(read, features, "high");
    for (size_t i = 0; names && i < count; i++) {
        json_object *feature = json_object_array_get_idx(features, i);

        if (!(names[i] = take_text(read, feature, "name")))
            complain(read, "name", "given");
        if (reversed)
            reversed[i] = take_flag(read, feature, "reversed");
    }
    if (count && !record->values && record->kind == SHAPWISE_RECORD_EXPLANATION)
        complain(read, "value", "given");
    record->names = names;
    record->reversed = reversed;
    record->feature_details = each_leftovers(read, features);
    json_object_object_del(line, "features");
}

static void take_pairs(line_reader *read, json_object *line, shapwise_record *record)
{
    const json_object *pairs = find_objects(read, line, "pairs");
    const size_t count = record->n_pairs = sw_json_length(pairs);
    uint32_t *from = pairs ? sw_arena_alloc(read->arena, 2 * count, sizeof *from) : NULL;
    double *values = from ? sw_arena_alloc(read->arena, count, sizeof *values) : NULL;

    for (size_t i = 0; values && i < count; i++) {
        json_object *pair = json_object_array_get_idx(pairs, i);

        from[i] = (uint32_t)take_needed_count(read, pair, "from", (double)record->n_features);
        from[count + i] = (uint32_t)take_needed_count(read, pair, "to", (double)record->n_features);
        values[i] = take_number(read, pair, "value");
    }
    record->pair_from = from;
    record->pair_to = from ? from + count : NULL;
    record->pair_values = values;
    record->pair_low = take_each_number(read, pairs, "low");
    record->pair_high = take_each_number(read, pairs, "high");
    record->pair_details = each_leftovers(read, pairs);
    json_object_object_del(line, "pairs");
}

static void take_interval(line_reader *read, json_object *line, shapwise_record *record)
{
    json_object *interval = find_member(read, line, "interval", json_type_object);

    if (interval) {
        if (!(record->interval = take_text(read, interval, "kind")))
            complain(read, "kind", "given");
        record->level = take_number(read, interval, "level");
        record->interval_details = leftovers(read, interval);
    }
    if (!record->low != !record->high || !record->pair_low != !record->pair_high)
        complain(read, "low", "given together with \"high\"");
    json_object_object_del(line, "interval");
}

/* Another tool's explanation: words and their scores, without offsets. */
static void take_scored_words(line_reader *read, json_object *line, shapwise_record *record)
{
    const json_object *scores = find_member(read, line, "scores", json_type_array);
    const size_t count = sw_json_length(scores);
    double *values = sw_arena_alloc(read->arena, count, sizeof *values);

    record->names = take_strings(read, line, "words", &record->n_features);
    if (!record->text)
        complain(read, "text", "given");
    if (count != record->n_features)
        complain(read, "scores", "as long as \"words\"");
    for (size_t i = 0; values && i < count; i++) {
        const json_object *score = json_object_array_get_idx(scores, i);

        values[i] = sw_json_is_number(score) ? json_object_get_double(score) : NAN;
        if (!isfinite(values[i]))
            complain(read, "scores", "a list of finite numbers");
    }
    record->values = values;
    json_object_object_del(line, "scores");
}

static void take_explanation(line_reader *read, json_object *line, shapwise_record *record)
{
    json_object_object_del(line, "format");
    if (record->kind == SHAPWISE_RECORD_DIAGNOSIS)
        json_object_object_del(line, "kind");
    record->text = take_text(read, line, "text");
    record->text_pair = take_text(read, line, "text_pair");
    record->output = take_text(read, line, "output");
    record->scale = take_text(read, line, "scale");
    record->prediction = take_number(read, line, "prediction");
    record->base = take_number(read, line, "base");
    record->additive = take_flag(read, line, "additive");
    if (sw_json_get(line, "features"))
        take_features(read, line, record);
    else
        take_scored_words(read, line, record);
    take_pairs(read, line, record);
    take_interval(read, line, record);
}

static void take_outputs(line_reader *read, json_object *line, shapwise_record *record)
{
    json_object *outputs = sw_json_get(line, "outputs");
    const size_t count = record->n_features = (size_t)json_object_object_length(outputs);
    const char **names = sw_arena_alloc(read->arena, count, sizeof *names);
    double *values = sw_arena_alloc(read->arena, count, sizeof *values);
    sw_json_member at = {0};

    for (size_t i = 0; names && values && sw_json_each(outputs, &at); i++) {
        const json_object *score = at.value;

        names[i] = sw_arena_strdup(read->arena, at.key);
        values[i] = score ? json_object_get_double(score) : NAN;
        if (score && !sw_json_is_number(score))
            complain(read, "outputs", "an object of numbers");
    }
    record->names = names;
    record->values = values;
    json_object_object_del(line, "outputs");
}

static void take_row(line_reader *read, json_object *line, shapwise_record *record)
{
    const int64_t index = take_count(read, line, "index", LARGEST_COUNT);

    if (index >= 0)
        record->index = (uint64_t)index;
    if (record->kind == SHAPWISE_RECORD_ERROR)
        record->error = take_text(read, line, "error");
    else if (record->kind == SHAPWISE_RECORD_PREDICTION)
        take_outputs(read, line, record);
    else
        take_explanation(read, line, record);
    record->truncated_at = take_count(read, line, "truncated_at", LARGEST_COUNT);
    record->pair_truncated_at = take_count(read, line, "pair_truncated_at", LARGEST_COUNT);
    record->notes = take_strings(read, line, "notes", &record->n_notes);
    record->keep = take_object(read, line, "keep");
    if (!sw_json_get_string(line, "method", NULL)) /* another tool may just name its method */
        record->method = take_object(read, line, "method");
}

static bool find_kind(const json_object *line, shapwise_record_kind *kind)
{
    const char *named = sw_json_get_string(line, "kind", "");

    if (sw_json_get(line, "version") || strcmp(named, "summary") == 0 ||
        strcmp(named, "comparison") == 0)
        *kind = SHAPWISE_RECORD_DESCRIPTION;
    else if (sw_json_get(line, "file") && sw_json_get(line, "top"))
        *kind = SHAPWISE_RECORD_EVALUATION;
    else if (sw_json_get(line, "error"))
        *kind = SHAPWISE_RECORD_ERROR;
    else if (sw_json_get(line, "features"))
        *kind =
            strcmp(named, "diagnosis") ? SHAPWISE_RECORD_EXPLANATION : SHAPWISE_RECORD_DIAGNOSIS;
    else if (json_object_is_type(sw_json_get(line, "outputs"), json_type_object))
        *kind = SHAPWISE_RECORD_PREDICTION;
    else if (!sw_json_get(line, "scores"))
        return false;
    if (sw_json_get(line, "scores") && sw_json_get(line, "words"))
        *kind = SHAPWISE_RECORD_EXPLANATION;
    return true;
}

/* Gives the member that is spelt like `key` that very name. False if memory ran out. */
static bool respell(json_object *line, const char *key)
{
    sw_arena scratch = {0};
    sw_json_member at = {0};
    bool found = false;

    while (!found && sw_json_each(line, &at))
        found = at.value && strcmp(sw_name_key(sw_span_of(at.key), &scratch), key) == 0;

    const bool failed =
        scratch.failed || (found && json_object_object_add(line, key, at.value) != 0);

    if (found && !failed) {
        json_object_get(at.value);
        json_object_object_del(line, at.key);
    }
    sw_arena_free(&scratch);
    return !failed;
}

/* Ratings are often exported from a spreadsheet, with its headings for keys. */
static bool respell_ratings(json_object *line)
{
    static const char *const keys[] = {"text", "text_pair", "words", "scores"};

    if (sw_json_get(line, "features") || sw_json_get(line, "outputs"))
        return true;
    for (size_t i = 0; i < SW_LENGTH(keys); i++)
        if (!sw_json_get(line, keys[i]) && !respell(line, keys[i]))
            return false;
    return true;
}

shapwise_status sw_result_check_format(const json_object *line, shapwise_error *error)
{
    static const char family[] = "shapwise/";
    const char *format = sw_json_get_string(line, "format", SW_RESULT_FORMAT);

    if (strncmp(format, family, strlen(family)) != 0 || strcmp(format, SW_RESULT_FORMAT) == 0)
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "the format \"%.40s\" is newer than this version's, \"" SW_RESULT_FORMAT
                   "\"; upgrade shapwise",
                   format);
}

shapwise_status sw_result_read(json_object *line, uint64_t index, shapwise_results *results,
                               shapwise_error *error)
{
    shapwise_record_kind kind = SHAPWISE_RECORD_EXPLANATION;
    line_reader read = {.arena = &results->arena};

    if (!respell_ratings(line))
        return sw_no_memory(error);
    if (!find_kind(line, &kind))
        return sw_fail(error, SHAPWISE_INVALID,
                       "this is not a result; give shapwise's JSON Lines output, or lines with "
                       "\"text\", \"words\" and \"scores\"");

    shapwise_record *record = sw_results_add(results, kind, &(sw_row){.index = index});

    if (!record)
        return sw_no_memory(error);
    if (sw_is_row(record))
        take_row(&read, line, record);
    record->details = leftovers(&read, line);
    if (!read.bad_key && !results->arena.failed)
        return SHAPWISE_OK;
    results->count--;
    if (results->arena.failed)
        return sw_no_memory(error);
    return sw_fail(error, SHAPWISE_INVALID, "\"%s\" must be %s; mend the line, or write it again",
                   read.bad_key, read.expected);
}
