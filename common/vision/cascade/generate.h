/* The first stages of a cascade as OpenCL C. Only numbers pass from the model into the text. */
#pragma once

#include "vision/cascade/tables.h"

/* Appends first_stage() and later_stage(), as kernels/cascade/tiles.cl declares them. */
void cvcl_cascade_generate (
    GString *source, const CvclCascadeModel *model, CvclIntegralLayout layout, guint n_stages);
