/* Sorting and top-N selection of 64-bit keys whose number is known only on the device.
 *
 * A key is usually a strength in the high bits (the bits of a non-negative float order as the float
 * does) above a position that makes it distinct. The result then does not depend on the order in
 * which the keys were appended. Scan and reductions are in kernels/primitives/group.h. */
#pragma once

#include "cl/batch.h"

#define CVCL_SELECT_MAX_KEYS (1U << 26)

/* The capacities up to which a GPU takes one launch, and two. It takes three up to 4 million. */
#define CVCL_SELECT_FEW_KEYS 8192U
#define CVCL_SELECT_USUAL_KEYS 65536U

typedef struct {
  CvclMem *keys; /* cl_ulong, all distinct; selection overwrites them */
  guint capacity; /* of `keys`, up to CVCL_SELECT_MAX_KEYS; a larger count is cut to it */
  CvclMem *counts; /* cl_uint; only read */
  guint count_index; /* which of `counts` is the number of keys */
} CvclKeys;

typedef struct CvclSelector CvclSelector;

/* The batch must outlive the selector. Errors go to the batch, here and below. */
CvclSelector *cvcl_selector_new (CvclBatch *batch);
void cvcl_selector_free (CvclSelector *self); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclSelector, cvcl_selector_free)

/* Adds the program that every selector needs. */
void cvcl_selector_prebuild (CvclPrebuild *programs);

/* Queues the steps that write the min (count, capacity, limit) largest keys to the start of
 * `sorted`, the largest first. `sorted` is another block than the keys'.
 * The selector may keep one more block as large as the keys'. */
void cvcl_selector_run (CvclSelector *self, CvclKeys keys, guint limit, CvclMem *sorted);
