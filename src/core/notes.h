/* Warnings about a row's input, which predictions and explanations give alike. */
#ifndef SW_CORE_NOTES_H
#define SW_CORE_NOTES_H

#include "core/results.h"
#include "core/signature.h"

/* Sets where reading a text stopped, and says so. Check the arena after both of these. */
void sw_note_cuts(const int64_t truncated_at[2], size_t n_tokens, shapwise_results *results,
                  shapwise_record *record);

/* Names each of a row's labels that the model was not trained on. */
void sw_note_unseen(const sw_signature *signature, const shapwise_rows *rows, size_t row,
                    shapwise_results *results, shapwise_record *record);

/* A note on the first such label of a background, which may be NULL; NULL if there is none. */
const char *sw_background_note(const sw_signature *signature, const shapwise_rows *background,
                               sw_arena *arena);

#endif
