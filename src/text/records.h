/* The parts of a record that texts have and tables do not. Check `results->arena.failed`
 * afterwards. */
#ifndef SW_TEXT_RECORDS_H
#define SW_TEXT_RECORDS_H

#include "core/results.h"
#include "text/diagnosis/diagnosis.h"
#include "text/plan.h"

/* Adds a record with the text's players and their marks, and with where it was cut or coarsened.
 * NULL if memory ran out. */
shapwise_record *sw_text_record_add(const sw_text_plan *plan, shapwise_record_kind kind,
                                    shapwise_results *results);

/* Says that the values are a ranking score, and puts the `plain` ones in `feature_details`. */
void sw_text_record_mark_reweighted(const sw_series *plain, shapwise_results *results,
                                    shapwise_record *record);

/* A word's value is its own bias; its `feature_details` hold "importance" and "replacements". */
void sw_diagnosis_to_record(const sw_diagnosis *diagnosis, const sw_classifier *classifier,
                            size_t target, shapwise_results *results, shapwise_record *record);

/* Adds the diagnosis's members to a "method". */
void sw_diagnosis_put_method(const sw_diagnosis *diagnosis, sw_builder *object);

#endif
