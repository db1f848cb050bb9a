/* A model as the kernels want it: fixed-point leaves, and features as offsets. */
#pragma once

#include "cl/batch.h"
#include "vision/cascade/model.h"

/* Where an integral image keeps its values. */
typedef struct {
  gint pitch; /* words a row */
  gint step; /* at 2, a row has its even columns first and its odd ones from pitch / 2 */
  gint plane; /* words from the upright image to the tilted one */
} CvclIntegralLayout;

/* CascadeStage, and CascadeNode in the model's order. */
GArray *cvcl_cascade_make_stages (const CvclCascadeModel *model);
GArray *cvcl_cascade_make_nodes (const CvclCascadeModel *model, CvclIntegralLayout layout);

/* CASCADE_SUBSET_WORDS words for each node of an LBP model. */
GArray *cvcl_cascade_make_subsets (const CvclCascadeModel *model);

/* The largest norm of a window that has enough contrast: a standard deviation above 10. */
gfloat cvcl_cascade_max_norm (const CvclCascadeModel *model);

/* Queues a copy of the array, which must live until the flush, into *mem. */
void cvcl_cascade_send (CvclBatch *batch, CvclMem **mem, GArray *array);
