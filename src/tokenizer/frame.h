/* The post-processor: which tokens are inserted around a text or a pair, and everybody's types. */
#ifndef SW_TOKENIZER_FRAME_H
#define SW_TOKENIZER_FRAME_H

#include "tokenizer/added.h"

enum { SW_MAX_FRAME_SLOTS = 16 };

/* A slot that is not `inserted` stands for all the tokens of its side. */
typedef struct {
    size_t count;
    sw_token slots[SW_MAX_FRAME_SLOTS];
} sw_frame;

/* Fills the frames of one text and of a pair. The first starts with an inserted token; the second
 * is empty if the tokenizer takes no pairs. */
shapwise_status sw_frames_read(const sw_recipe *recipe, const sw_added_tokens *added,
                               size_t vocabulary_size, sw_frame frames[2], shapwise_error *error);

#endif
