/* The explainer's file. docs/explainer-format.md specifies it; users keep these files for ever, so
 * any change of meaning needs a new version, and a reader for the old. */
#ifndef SW_AMORTIZED_FILE_H
#define SW_AMORTIZED_FILE_H

#include "amortized/sealed.h"
#include "amortized/trained.h"

shapwise_status sw_trained_save(const sw_trained *trained, const char *path, shapwise_error *error);

/* Fills an empty `trained`. Free it even after a failure. */
shapwise_status sw_trained_load(const char *path, sw_trained *trained, shapwise_error *error);

/* Shared by the writer and the reader. The lists are in their enums' order, and end with NULL. */
extern const sw_sealed_format sw_explainer_format;
extern const char *const sw_head_names[], *const sw_activation_names[];

enum { SW_INPUT_NUMBERS = 6, SW_SEEN_NUMBERS = 3 }; /* in a row of "inputs", and of "seen" */

/* The JSON description: all but the numbers. The reader also sets the networks' activations, and
 * `fault` to NULL or to what is wrong. */
void sw_description_write(const sw_trained *trained, sw_buffer *json);
shapwise_status sw_description_read(const char *json, sw_trained *trained, const char **fault,
                                    shapwise_error *error);

#endif
