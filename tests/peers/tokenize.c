/* Usage: peers_tokenize FOLDER < lines of {"text", "pair", "limit"}.
 * Writes a line of [id, type, start, end] tokens for each. */
#include <stdio.h>
#include <stdlib.h>

#include "base/json_read.h"
#include "tokenizer/tokenizer.h"

static shapwise_status answer(const sw_tokenizer *tokenizer, const char *line, size_t size,
                              shapwise_error *error)
{
    json_object *request = NULL;
    sw_arena arena = {0};
    sw_tokens tokens = {0};
    shapwise_status status = sw_json_parse(line, size, &request, error);

    if (status == SHAPWISE_OK)
        status = sw_tokenizer_encode(tokenizer, sw_json_get_string(request, "text", ""),
                                     sw_json_get_string(request, "pair", NULL),
                                     (size_t)sw_json_get_integer(request, "limit", INT32_MAX),
                                     &arena, &tokens, error);
    putchar('[');
    for (size_t i = 0; i < tokens.count; i++)
        printf("%s[%d,%d,%zu,%zu]", i ? "," : "", tokens.items[i].id, tokens.items[i].type,
               tokens.items[i].start, tokens.items[i].end);
    puts("]");
    json_object_put(request);
    sw_arena_free(&arena);
    return status;
}

int main(int argc, char **argv)
{
    shapwise_error error = {"usage: peers_tokenize FOLDER"};
    sw_tokenizer *tokenizer = NULL;
    shapwise_status status =
        argc == 2 ? sw_tokenizer_load(argv[1], &tokenizer, &error) : SHAPWISE_USAGE;
    char *line = NULL;
    size_t capacity = 0;

    for (ssize_t size; status == SHAPWISE_OK && (size = getline(&line, &capacity, stdin)) > 0;)
        status = answer(tokenizer, line, (size_t)size, &error);
    if (status != SHAPWISE_OK)
        fprintf(stderr, "%s\n", error.message);
    free(line);
    sw_tokenizer_free(tokenizer);
    return status != SHAPWISE_OK;
}
