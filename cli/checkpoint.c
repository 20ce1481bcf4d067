/* OUTPUT.checkpoint says how far an unfinished run has come, and what run it is. It only saves
 * time: without it, the rows that the output holds are computed again and compared. So a failure to
 * write it is no failure of the run. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* The first line has one length, so that it is replaced in place, even on a full disk. */
#define TITLE "shapwise-checkpoint"
#define NUMBER " %016" PRIx64

enum { ROWS, BAD_ROWS, BYTES, HASH, N_NUMBERS, FIRST_LINE_SIZE = sizeof TITLE + N_NUMBERS * 17 };

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
static uint64_t mix(uint64_t word)
{
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31);
}

void digest_add(digest *sum, const char *bytes, size_t size)
{
    digest next = *sum;

    for (const unsigned char *at = (const void *)bytes, *end = at + size; at < end;) {
        if (next.size % 8 == 0 && end - at >= 8) {
            memcpy(&next.word, at, 8);
            next.word = __builtin_bswap64(next.word); /* as if it had come byte by byte */
            at += 8;
            next.size += 8;
        } else {
            next.word = next.word << 8 | *at++;
            next.size++;
        }
        if (next.size % 8 == 0)
            next.hash = mix(next.hash ^ next.word) + next.size;
    }
    *sum = next;
}

static uint64_t digest_value(digest sum)
{
    return mix(mix(sum.hash + sum.size) ^ sum.word);
}

/* Adds the text with its end, so that two texts never look like one. */
static void add_text(digest *sum, const char *text)
{
    digest_add(sum, text, strlen(text) + 1);
}

/* Adds a file's first `size` bytes. False if it has fewer. */
static bool add_start(digest *sum, int descriptor, uint64_t size)
{
    char piece[1 << 16];

    for (uint64_t done = 0; done < size;) {
        const size_t wanted = size - done < sizeof piece ? (size_t)(size - done) : sizeof piece;
        const int64_t got = sw_read_at(descriptor, piece, wanted, done);

        if (got <= 0)
            return false;
        digest_add(sum, piece, (size_t)got);
        done += (uint64_t)got;
    }
    return true;
}

/* Adds a file's content, wherever it lies. False if there is no such file. */
static bool add_content(checkpoint *point, digest *sum, const char *path)
{
    const bool standard = strcmp(path, "-") == 0;
    const sw_file_facts facts =
        standard ? sw_facts_of_descriptor(SW_STDIN) : sw_facts_of_path(path);

    if (!facts.kind)
        return false;

    const int descriptor = facts.kind != SW_REGULAR_FILE ? -1
                           : standard                    ? sw_duplicate(SW_STDIN)
                                                         : sw_open(path, SW_OPEN_READ);

    point->unknown |= descriptor < 0 || !add_start(sum, descriptor, facts.size);
    if (descriptor >= 0)
        (void)sw_close_descriptor(descriptor);
    return true;
}

static void add_line(checkpoint *point, const char *prefix, const char *name, digest sum)
{
    const size_t used = strlen(point->run), room = sizeof point->run - used;

    point->unknown |= (size_t)snprintf(point->run + used, room, "%s%s\t%016" PRIx64 "\n", prefix,
                                       name, digest_value(sum)) >= room;
}

static void add_option(checkpoint *point, const arguments *given,
                       const shapwise_option_info *option)
{
    static const char *const harmless[] = {"output",  "resume", "quiet",
                                           "threads", "color",  "width"};
    digest sum = {0};

    for (size_t i = 0; i < LENGTH(harmless); i++)
        if (strcmp(option->name, harmless[i]) == 0)
            return;
    for (size_t i = 0; i < given->n_settings; i++) {
        const char *value = given->settings[i].value;

        if (given->settings[i].option == option &&
            (!option_takes(option, "FILE") || !add_content(point, &sum, value)))
            add_text(&sum, value);
    }
    add_line(point, "--", option->name, sum);
}

/* What `info` says, but for the threads. */
static void add_description(checkpoint *point, const char *name, const shapwise_model *model)
{
    shapwise_options *options = NULL;
    shapwise_results *facts = NULL;
    digest sum = {0};

    if (shapwise_options_create(&options, NULL) ||
        shapwise_options_set(options, "threads", "1", NULL) ||
        shapwise_model_describe(model, options, &facts, NULL))
        point->unknown = true;
    else
        digest_add(&sum, (const char *)shapwise_results_get(facts, 0)->details,
                   shapwise_value_size(shapwise_results_get(facts, 0)->details));
    add_line(point, "", name, sum);
    shapwise_results_free(facts);
    shapwise_options_free(options);
}

void checkpoint_start(checkpoint *point, const arguments *given, const shapwise_model *model,
                      const output *out)
{
    char real[SW_PATH_SIZE];
    digest name = {0};

    /* Beside the file itself, and not beside a link such as /dev/stdout. */
    const char *path = !sw_facts_of_path(out->path).kind  ? out->path
                       : sw_path_resolve(out->path, real) ? real
                                                          : NULL;

    if (!path || snprintf(point->path, SW_PATH_SIZE, "%s.checkpoint", path) >= SW_PATH_SIZE)
        point->path[0] = '\0';
    add_description(point, "shapwise's release, or the kernels for this processor,", NULL);
    add_text(&name, given->command->name);
    add_line(point, "", "the command", name);
    for (size_t i = 0; option_of(given->command, i); i++)
        add_option(point, given, option_of(given->command, i));
    add_description(point, "the model", model);
}

/* The output's hash, mixed with the counts so that damage to them shows too. */
static uint64_t checksum(digest written, uint64_t rows, uint64_t bad_rows)
{
    return digest_value(written) ^ rows ^ bad_rows << 32;
}

typedef struct {
    char text[FIRST_LINE_SIZE + sizeof(checkpoint){0}.run];
    uint64_t numbers[N_NUMBERS]; /* of its first line */
} checkpoint_file;

/* False if there is no such file, or it is not a checkpoint. */
static bool read_file(const char *path, checkpoint_file *saved)
{
    FILE *file =
        sw_facts_of_name(path).kind == SW_REGULAR_FILE ? sw_open_stream(path, SW_OPEN_READ) : NULL;
    char *at = saved->text + strlen(TITLE);

    if (!file)
        return false;
    saved->text[fread(saved->text, 1, sizeof saved->text - 1, file)] = '\0';
    (void)fclose(file);
    if (strncmp(saved->text, TITLE, strlen(TITLE)) != 0)
        return false;
    for (size_t i = 0; i < N_NUMBERS; i++)
        saved->numbers[i] = strtoull(at, &at, 16);
    return at == saved->text + FIRST_LINE_SIZE - 1 && *at == '\n';
}

shapwise_status checkpoint_load(checkpoint *point, const output *out, shapwise_error *error)
{
    checkpoint_file saved;
    const uint64_t *numbers = saved.numbers;
    digest written = {0};

    if (!out->kept || point->unknown || !read_file(point->path, &saved))
        return SHAPWISE_OK;
    for (size_t at = 0, size; point->run[at]; at += size) {
        const char *line = point->run + at;

        size = strcspn(line, "\n") + 1;
        if (strncmp(line, saved.text + FIRST_LINE_SIZE + at, size) != 0)
            return fail(error, SHAPWISE_USAGE,
                        "%.*s has changed since %s was begun; repeat that run, or drop --resume to "
                        "overwrite it",
                        (int)strcspn(line, "\t"), line, out->path);
    }
    if (add_start(&written, fileno(out->earlier), numbers[BYTES]) &&
        checksum(written, numbers[ROWS], numbers[BAD_ROWS]) == numbers[HASH]) {
        point->rows = numbers[ROWS];
        point->bad_rows = numbers[BAD_ROWS];
        point->written = written;
    }
    return SHAPWISE_OK;
}

/* Whole, so that it can always be told from another program's file, which is left alone. */
static void create_file(checkpoint *point, const char *first_line)
{
    checkpoint_file saved;
    shapwise_file *file = NULL;

    if ((!sw_facts_of_name(point->path).kind || read_file(point->path, &saved)) &&
        !shapwise_file_open(point->path, SHAPWISE_FILE_WHOLE, NULL, &file, NULL) &&
        !shapwise_file_write(file, first_line, FIRST_LINE_SIZE) &&
        !shapwise_file_write(file, point->run, strlen(point->run)) &&
        !shapwise_file_finish(file, NULL))
        point->file = sw_open_stream(point->path, SW_OPEN_WRITE);
    shapwise_file_free(file);
}

void checkpoint_save(checkpoint *point, const output *out, uint64_t rows)
{
    const uint64_t size = out->written.size, bad_rows = out->bad_rows;
    char line[FIRST_LINE_SIZE + 1];

    /* CSV holds bad rows back until a good one gives it a header. And an earlier run's checkpoint
     * stays until all of its output has been found to be this run's. */
    if (point->unknown || !point->path[0] || size == 0 || size < out->kept)
        return;
    point->rows = rows;
    (void)snprintf(line, sizeof line, TITLE NUMBER NUMBER NUMBER NUMBER "\n", rows, bad_rows, size,
                   checksum(out->written, rows, bad_rows));
    if (!point->file)
        create_file(point, line);
    else if (sw_seek(fileno(point->file), 0, SEEK_SET) == 0)
        (void)sw_write(fileno(point->file), line, FIRST_LINE_SIZE);
}

void checkpoint_close(checkpoint *point, bool complete)
{
    checkpoint_file saved;

    if (point->file)
        (void)fclose(point->file);
    if (complete && read_file(point->path, &saved))
        (void)sw_remove(point->path);
}
