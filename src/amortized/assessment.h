/* The end of training: calibrating the explainer, and saying how good it is. */
#ifndef SW_AMORTIZED_ASSESSMENT_H
#define SW_AMORTIZED_ASSESSMENT_H

#include "amortized/checkpoint.h"
#include "amortized/courses.h"

/* The rows whose labels must be reference values: all of calibration, and some of validation. */
sw_row_span sw_reference_span(const sw_examples *examples);

/* Sets the errors, the report and the warning of `trained`, whose networks are final. */
shapwise_status sw_assess(const sw_material *material, const sw_fit fits[SW_FITS],
                          const sw_work *work, sw_trained *trained, shapwise_error *error);

#endif
