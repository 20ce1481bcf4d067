/* Result files and references: read, shown in every view, and placed in their texts. */
#include <string.h>

#include "base/file.h"
#include "fuzz/harness.h"
#include "text/evaluate/ratings.h"

void fuzz_add_seeds(void)
{
    sw_buffer lines = {0}, seed = {0};

    fuzz_add_seed_files("results/*.jsonl");
    fuzz_require(!sw_file_read(FIXTURES "/results/kinds.jsonl", &lines, &fuzz_error));
    for (char *rest = lines.bytes, *line; (line = strsep(&rest, "\n"));) {
        sw_buffer_add_text(&seed, line);
        fuzz_add_seed(&seed);
    }
    sw_buffer_free(&lines);
    sw_buffer_add_text(&seed, "{\"text\": \"not bad\", \"text_pair\": \"é 好\", \"words\": "
                              "[\"not\", \"bad\", \"好\"], \"scores\": [1, -0.5, 2e-3]}\n");
    fuzz_add_seed(&seed);
}

static void place_words(const shapwise_results *results)
{
    sw_arena arena = {0};
    sw_catalog catalog;

    if (fuzz_accepted(sw_catalog_make("set", results, &arena, &catalog, &fuzz_error))) {
        for (size_t i = 0; i < catalog.by_text.count; i++) {
            sw_ratings ratings;

            if (fuzz_accepted(
                    sw_ratings_read(catalog.by_text.items[i], &arena, &ratings, &fuzz_error)))
                sw_ratings_align(&ratings, &ratings, &arena);
        }
    }
    sw_arena_free(&arena);
}

void fuzz_run(sw_span input)
{
    shapwise_results *results = NULL;

    if (fuzz_accepted(
            shapwise_results_parse(input.bytes, input.size, NULL, &results, &fuzz_error))) {
        place_words(results);
        fuzz_show(results);
    }
}
