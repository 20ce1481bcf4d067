/* What the libFuzzer programs share. Each defines fuzz_add_seeds and fuzz_run. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "base/memory.h"
#include "base/utf8.h"

void fuzz_add_seeds(void);
void fuzz_run(sw_span input);

/* Stops the program, so that libFuzzer keeps the input. */
#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Pass `&fuzz_error` to a call. A refusal must be for the input, and say why. */
extern shapwise_error fuzz_error;
bool fuzz_accepted(shapwise_status status);

/* Options from names and values in turn, ending with NULL, for one thread. Never freed. */
const shapwise_options *fuzz_options(const char *name, ...);

/* ---- Seeds. Paths are below tests/fixtures. ---- */

/* Empties `seed`. */
void fuzz_add_seed(sw_buffer *seed);

/* One seed for each file that matches the pattern. */
void fuzz_add_seed_files(const char *pattern);

/* Appends a file, if it exists, under its own name, for fuzz_unpack. Of a safetensors file it takes
 * the header and `data_size` bytes. */
void fuzz_pack(sw_buffer *seed, const char *folder, const char *name, size_t data_size);
void fuzz_pack_text(sw_buffer *seed, const char *name, const char *text);

/* ---- Inputs that stand for a folder: a line ">>>NAME" starts each file. ---- */

/* The content of the file `name`; `bytes` is NULL if there is none. */
sw_span fuzz_part(sw_span input, const char *name);

/* A packed safetensors file is its header, a line end, and data. This appends the real file, with
 * the header's length, and the data cut or padded to fit. Few mutations would keep those right. */
void fuzz_mend_safetensors(sw_span packed, sw_buffer *file);

/* Writes each of `names`, which end with NULL, into the scratch folder, or removes it from there.
 * Returns the folder. */
const char *fuzz_unpack(sw_span input, const char *const *names);

/* Writes a file there. The path lives until the next call. */
const char *fuzz_write(const char *name, sw_span content);

/* ---- Using what was read ---- */

/* Writes the results in every format. Their JSON Lines must read back. Frees them. */
void fuzz_show(shapwise_results *results);

/* Describes a table model, and predicts and explains a few rows. Frees it. */
void fuzz_use_table_model(shapwise_model *model);

#endif
