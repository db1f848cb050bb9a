/* Runs sheets of one size through a network in the same launches. One thread at a time. */
#pragma once

#include "vision/neural/sheet.h"

typedef struct CvclLane CvclLane;

/* Loads the model and builds its programs. */
CvclLane *cvcl_lane_new (GstCvclContext *context, const gchar *path, CvclLayoutKind layout,
    CvclNetPrecision precision, GError **error);
void cvcl_lane_free (CvclLane *self); /* accepts NULL */

/* These two never change, so any thread may ask. */
const CvclModelLayout *cvcl_lane_get_layout (const CvclLane *self);
const CvclNetModel *cvcl_lane_get_model (const CvclLane *self);

/* Queues as many of the sheets as fit in memory, at least one, behind what `batch` holds, and
 * returns how many. The pixels of each must be on the device or be coming in that batch. */
guint cvcl_lane_start (CvclLane *self, CvclBatch *batch, CvclSheet **sheets, guint n_sheets);

/* Waits, and gives each started sheet its hits or its own error. */
void cvcl_lane_finish (CvclLane *self, CvclBatch *batch, CvclSheet **sheets, guint n_sheets);
