#include "fuzz/harness.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define PART_MARK "\n>>>"

enum { LARGEST_DATA = 1 << 18 };

shapwise_error fuzz_error;
static char scratch[PATH_MAX / 2];
static const char *corpus;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

void fuzz_fail(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: %s is false. Last message: %s\n", file, line, condition,
                  fuzz_error.message);
    abort();
}

bool fuzz_accepted(shapwise_status status)
{
    fuzz_require(status == SHAPWISE_OK || status == SHAPWISE_USAGE || status == SHAPWISE_INVALID ||
                 status == SHAPWISE_IO);
    fuzz_require(status == SHAPWISE_OK || fuzz_error.message[0]);
    fuzz_error.message[0] = '\0';
    return status == SHAPWISE_OK;
}

const shapwise_options *fuzz_options(const char *name, ...)
{
    shapwise_options *options = NULL;
    va_list rest;

    fuzz_require(!shapwise_options_create(&options, &fuzz_error) &&
                 !shapwise_options_set(options, "threads", "1", &fuzz_error));
    va_start(rest, name);
    for (; name; name = va_arg(rest, const char *))
        fuzz_require(!shapwise_options_set(options, name, va_arg(rest, const char *), &fuzz_error));
    va_end(rest);
    return options;
}

static void write_file(const char *path, sw_span content)
{
    FILE *file = fopen(path, "wb");

    fuzz_require(file && fwrite(content.bytes, 1, content.size, file) == content.size);
    fuzz_require(fclose(file) == 0);
}

void fuzz_add_seed(sw_buffer *seed)
{
    static unsigned count;
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/seed-%u", corpus, count++);
    write_file(path, (sw_span){sw_buffer_text(seed), seed->size});
    sw_buffer_free(seed);
}

void fuzz_add_seed_files(const char *pattern)
{
    char path[PATH_MAX];
    glob_t found;

    (void)snprintf(path, sizeof path, FIXTURES "/%s", pattern);
    fuzz_require(glob(path, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        sw_buffer seed = {0};

        fuzz_require(!sw_file_read(found.gl_pathv[i], &seed, &fuzz_error));
        fuzz_add_seed(&seed);
    }
    globfree(&found);
}

void fuzz_pack_text(sw_buffer *seed, const char *name, const char *text)
{
    sw_buffer_printf(seed, PART_MARK "%s\n%s", name, text);
}

void fuzz_pack(sw_buffer *seed, const char *folder, const char *name, size_t data_size)
{
    char path[PATH_MAX];
    sw_buffer file = {0};
    uint64_t header_size;

    (void)snprintf(path, sizeof path, FIXTURES "/%s/%s", folder, name);
    if (!sw_is_file(path))
        return;
    fuzz_require(!sw_file_read(path, &file, &fuzz_error));
    if (strcmp(strrchr(name, '.'), ".safetensors") == 0) {
        const char *header = file.bytes + sizeof header_size;

        memcpy(&header_size, file.bytes, sizeof header_size);
        sw_buffer_printf(seed, PART_MARK "%s\n%.*s\n", name, (int)header_size, header);
        sw_buffer_add(seed, header + header_size,
                      sw_min_size(data_size, file.size - sizeof header_size - header_size));
    } else {
        fuzz_pack_text(seed, name, file.bytes);
    }
    sw_buffer_free(&file);
}

sw_span fuzz_part(sw_span input, const char *name)
{
    char mark[128];
    const size_t mark_size = (size_t)snprintf(mark, sizeof mark, PART_MARK "%s\n", name);
    const char *start = memmem(input.bytes, input.size, mark, mark_size);

    if (!start)
        return (sw_span){0};
    start += mark_size;

    const size_t rest = input.size - (size_t)(start - input.bytes);
    const char *end = memmem(start, rest, PART_MARK, strlen(PART_MARK));

    return (sw_span){start, end ? (size_t)(end - start) : rest};
}

/* The largest number that ends a list and its object, as a tensor's last offset does. */
static size_t claimed_data_size(sw_span header)
{
    size_t largest = 0, number = 0;

    for (size_t at = 0; at + 1 < header.size; at++) {
        const char byte = header.bytes[at];

        if (byte == ']' && header.bytes[at + 1] == '}')
            largest = sw_max_size(largest, number);
        number = byte >= '0' && byte <= '9' ? 10 * number + (size_t)(byte - '0') : 0;
    }
    return sw_min_size(largest, LARGEST_DATA);
}

void fuzz_mend_safetensors(sw_span packed, sw_buffer *file)
{
    static const char zeros[LARGEST_DATA];
    const char *end = memchr(packed.bytes, '\n', packed.size);
    const uint64_t header_size = end ? (size_t)(end - packed.bytes) : packed.size;
    const size_t claimed = claimed_data_size((sw_span){packed.bytes, header_size});
    const size_t given = end ? sw_min_size(claimed, packed.size - header_size - 1) : 0;

    sw_buffer_add(file, &header_size, sizeof header_size);
    sw_buffer_add(file, packed.bytes, header_size);
    sw_buffer_add(file, end ? end + 1 : zeros, given);
    sw_buffer_add(file, zeros, claimed - given);
}

const char *fuzz_write(const char *name, sw_span content)
{
    static char path[PATH_MAX];

    /* Some file systems flush a file that is truncated and written again. */
    (void)snprintf(path, sizeof path, "%s/%s", scratch, name);
    (void)unlink(path);
    if (content.bytes)
        write_file(path, content);
    return path;
}

const char *fuzz_unpack(sw_span input, const char *const *names)
{
    for (; *names; names++) {
        sw_span part = fuzz_part(input, *names);
        sw_buffer mended = {0};

        if (part.bytes && strcmp(strrchr(*names, '.'), ".safetensors") == 0) {
            fuzz_mend_safetensors(part, &mended);
            part = (sw_span){mended.bytes, mended.size};
        }
        fuzz_write(*names, part);
        sw_buffer_free(&mended);
    }
    return scratch;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* The first folder among the arguments is libFuzzer's corpus, and gets the seeds. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *root = getenv("TMPDIR");

    (void)snprintf(scratch, sizeof scratch, "%s/shapwise-fuzz-XXXXXX", root ? root : "/tmp");
    fuzz_require(mkdtemp(scratch) && atexit(remove_scratch) == 0);
    for (int i = 1; !corpus && i < *argc; i++)
        if (sw_is_folder((*argv)[i]))
            corpus = (*argv)[i];
    if (corpus)
        fuzz_add_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_run((sw_span){(const char *)bytes, size});
    return 0;
}
