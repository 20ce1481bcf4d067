/* From a line to a record. The members that are not known become its details. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "formats/members.h"
#include "formats/names.h"
#include "formats/result_line.h"

#define LARGEST_COUNT 0x1p53

static void take_offsets(sw_members *read, const json_object *features, shapwise_record *record)
{
    const char *const texts[] = {record->text ? record->text : "",
                                 record->text_pair ? record->text_pair : ""};
    const size_t lengths[] = {sw_utf8_count(texts[0], strlen(texts[0])),
                              sw_utf8_count(texts[1], strlen(texts[1]))};
    uint64_t *start = sw_room_for_each(read, features, "start", sizeof *start);
    uint64_t *end = start ? sw_arena_alloc(read->arena, record->n_features, sizeof *end) : NULL;
    uint8_t *side = sw_room_for_each(read, features, "side", sizeof *side);

    for (size_t i = 0; i < record->n_features; i++) {
        json_object *feature = json_object_array_get_idx(features, i);

        if (side)
            side[i] = sw_take_count(read, feature, "side", 2) == 1;
        if (end) {
            const size_t length = lengths[side && side[i]];

            end[i] = sw_take_needed_count(read, feature, "end", (double)length + 1);
            start[i] = sw_take_needed_count(read, feature, "start", (double)end[i] + 1);
        }
    }
    record->start = start;
    record->end = end;
    record->side = side;
}

static void take_cells(sw_members *read, const json_object *features, shapwise_record *record)
{
    double *data = sw_room_for_each(read, features, "data", sizeof *data);
    const char **labels = NULL;

    for (size_t i = 0; data && i < record->n_features; i++) {
        json_object *feature = json_object_array_get_idx(features, i);
        const bool labelled = sw_json_get_string(feature, "data", NULL) != NULL;

        if (labelled && !labels)
            labels = sw_arena_alloc(read->arena, record->n_features, sizeof *labels);
        if (labelled && labels)
            labels[i] = sw_take_text(read, feature, "data", json_type_string);
        data[i] = sw_take_number(read, feature, labelled ? "code" : "data");
    }
    record->data = data;
    record->labels = labels;
}

static void take_features(sw_members *read, json_object *line, shapwise_record *record)
{
    const json_object *features = sw_member_find_objects(read, line, "features");
    const size_t count = record->n_features = sw_json_length(features);
    const char **names = sw_arena_alloc(read->arena, count, sizeof *names);
    uint8_t *reversed = sw_room_for_each(read, features, "reversed", sizeof *reversed);

    take_offsets(read, features, record);
    take_cells(read, features, record);
    record->values = sw_take_each_number(read, features, "value");
    record->se = sw_take_each_number(read, features, "se");
    record->low = sw_take_each_number(read, features, "low");
    record->high = sw_take_each_number(read, features, "high");
    for (size_t i = 0; names && i < count; i++) {
        json_object *feature = json_object_array_get_idx(features, i);

        if (!(names[i] = sw_take_text(read, feature, "name", json_type_string)))
            sw_complain(read, "name", "given");
        if (reversed)
            reversed[i] = sw_take_flag(read, feature, "reversed");
    }
    if (count && !record->values && record->kind == SHAPWISE_RECORD_EXPLANATION)
        sw_complain(read, "value", "given");
    record->names = names;
    record->reversed = reversed;
    record->feature_details = sw_each_leftovers(read, features);
    json_object_object_del(line, "features");
}

static void take_pairs(sw_members *read, json_object *line, shapwise_record *record)
{
    const json_object *pairs = sw_member_find_objects(read, line, "pairs");
    const size_t count = record->n_pairs = sw_json_length(pairs);
    uint32_t *from = pairs ? sw_arena_alloc(read->arena, 2 * count, sizeof *from) : NULL;
    double *values = from ? sw_arena_alloc(read->arena, count, sizeof *values) : NULL;

    for (size_t i = 0; values && i < count; i++) {
        json_object *pair = json_object_array_get_idx(pairs, i);

        from[i] = (uint32_t)sw_take_needed_count(read, pair, "from", (double)record->n_features);
        from[count + i] =
            (uint32_t)sw_take_needed_count(read, pair, "to", (double)record->n_features);
        values[i] = sw_take_number(read, pair, "value");
    }
    record->pair_from = from;
    record->pair_to = from ? from + count : NULL;
    record->pair_values = values;
    record->pair_low = sw_take_each_number(read, pairs, "low");
    record->pair_high = sw_take_each_number(read, pairs, "high");
    record->pair_details = sw_each_leftovers(read, pairs);
    json_object_object_del(line, "pairs");
}

static void take_interval(sw_members *read, json_object *line, shapwise_record *record)
{
    json_object *interval = sw_member_find(read, line, "interval", json_type_object);

    if (interval) {
        if (!(record->interval = sw_take_text(read, interval, "kind", json_type_string)))
            sw_complain(read, "kind", "given");
        record->level = sw_take_number(read, interval, "level");
        record->interval_details = sw_leftovers(read, interval);
    }
    if (!record->low != !record->high || !record->pair_low != !record->pair_high)
        sw_complain(read, "low", "given together with \"high\"");
    json_object_object_del(line, "interval");
}

/* Another tool's explanation: words and their scores, without offsets. */
static void take_scored_words(sw_members *read, json_object *line, shapwise_record *record)
{
    const json_object *scores = sw_member_find(read, line, "scores", json_type_array);
    const size_t count = sw_json_length(scores);
    double *values = sw_arena_alloc(read->arena, count, sizeof *values);

    record->names = sw_take_strings(read, line, "words", &record->n_features);
    if (!record->text)
        sw_complain(read, "text", "given");
    if (count != record->n_features)
        sw_complain(read, "scores", "as long as \"words\"");
    for (size_t i = 0; values && i < count; i++) {
        const json_object *score = json_object_array_get_idx(scores, i);

        values[i] = sw_json_is_number(score) ? json_object_get_double(score) : NAN;
        if (!isfinite(values[i]))
            sw_complain(read, "scores", "a list of finite numbers");
    }
    record->values = values;
    json_object_object_del(line, "scores");
}

static void take_explanation(sw_members *read, json_object *line, shapwise_record *record)
{
    json_object_object_del(line, "format");
    if (record->kind == SHAPWISE_RECORD_DIAGNOSIS)
        json_object_object_del(line, "kind");
    record->text = sw_take_text(read, line, "text", json_type_string);
    record->text_pair = sw_take_text(read, line, "text_pair", json_type_string);
    record->output = sw_take_text(read, line, "output", json_type_string);
    record->scale = sw_take_text(read, line, "scale", json_type_string);
    record->prediction = sw_take_number(read, line, "prediction");
    record->base = sw_take_number(read, line, "base");
    record->additive = sw_take_flag(read, line, "additive");
    if (sw_json_get(line, "features"))
        take_features(read, line, record);
    else
        take_scored_words(read, line, record);
    take_pairs(read, line, record);
    take_interval(read, line, record);
}

static void take_outputs(sw_members *read, json_object *line, shapwise_record *record)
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
            sw_complain(read, "outputs", "an object of numbers");
    }
    record->names = names;
    record->values = values;
    json_object_object_del(line, "outputs");
}

static void take_row(sw_members *read, json_object *line, shapwise_record *record)
{
    const int64_t index = sw_take_count(read, line, "index", LARGEST_COUNT);

    if (index >= 0)
        record->index = (uint64_t)index;
    if (record->kind == SHAPWISE_RECORD_ERROR)
        record->error = sw_take_text(read, line, "error", json_type_string);
    else if (record->kind == SHAPWISE_RECORD_PREDICTION)
        take_outputs(read, line, record);
    else
        take_explanation(read, line, record);
    record->truncated_at = sw_take_count(read, line, "truncated_at", LARGEST_COUNT);
    record->pair_truncated_at = sw_take_count(read, line, "pair_truncated_at", LARGEST_COUNT);
    record->notes = sw_take_strings(read, line, "notes", &record->n_notes);
    record->keep = sw_take_text(read, line, "keep", json_type_object);
    if (!sw_json_get_string(line, "method", NULL)) /* another tool may just name its method */
        record->method = sw_take_text(read, line, "method", json_type_object);
}

static bool find_kind(const json_object *line, shapwise_record_kind *kind)
{
    const char *named = sw_json_get_string(line, "kind", "");

    if (sw_json_get(line, "version") || strcmp(named, "summary") == 0)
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
    sw_members read = {.arena = &results->arena};

    if (!respell_ratings(line))
        return sw_no_memory(error);
    if (!find_kind(line, &kind))
        return sw_fail(error, SHAPWISE_INVALID,
                       "this is not a result; give shapwise's JSON Lines output, or lines with "
                       "\"text\", \"words\" and \"scores\"");

    shapwise_record *record = sw_results_add(results, kind, &(sw_row){.index = index});

    if (!record)
        return sw_no_memory(error);
    if (kind != SHAPWISE_RECORD_EVALUATION && kind != SHAPWISE_RECORD_DESCRIPTION)
        take_row(&read, line, record);
    record->details = sw_leftovers(&read, line);
    if (!read.bad_key && !results->arena.failed)
        return SHAPWISE_OK;
    results->count--;
    if (results->arena.failed)
        return sw_no_memory(error);
    return sw_fail(error, SHAPWISE_INVALID, "\"%s\" must be %s; mend the line, or write it again",
                   read.bad_key, read.expected);
}
