/* Donor texts, tokenised once. It never changes once made, so threads may share it. */
#ifndef SW_TEXT_CORPUS_H
#define SW_TEXT_CORPUS_H

#include "base/hash.h"
#include "text/text.h"

typedef struct {
    const int32_t *ids;
    const uint32_t *word_starts; /* [n_words + 1], in `ids` */
    size_t n_words;              /* at least 1 */

    /* The first word as it reads after another text: some tokenizers mark the space before it. */
    sw_stand_in opening;
} sw_donor;

typedef struct {
    size_t count;
    sw_donor *items; /* in the corpus's order, without its blank texts */
} sw_donors;

typedef struct {
    sw_arena arena;
    size_t n_rows;
    char digest[SW_DIGEST_SIZE]; /* of a line for each row: its text, then a tab and its pair */

    /* For each side of a pair. Without second texts, the first texts serve both. */
    sw_donors sides[2];
} sw_corpus;

/* `rows` are all good. Fails if none has a word. */
shapwise_status sw_corpus_create(const sw_classifier *classifier, const shapwise_rows *rows,
                                 const sw_work *work, sw_corpus **corpus, shapwise_error *error);
void sw_corpus_free(sw_corpus *corpus);

#endif
