/* Follows points from frame to frame: pyramidal Lucas-Kanade (Bouguet, 2000), checked by following
 * each point back again (Kalal, Mikolajczyk and Matas, 2010).
 *
 * Unlike OpenCV's, it ignores changes of brightness, counts only the pixels that lie in both
 * frames, favours the middle of the window, and gives a lost point a second try from the motion of
 * its nearest neighbour. Positions are in the stored frame, with pixel centres at integers.
 *
 * It belongs to its batch's thread. */
#pragma once

#include "frame/frame.h"
#include "gstcvclfeatures.h"
#include "kernels/flow/layout.h"

#define CVCL_FLOW_MAX_POINTS (1 << 20)

typedef struct {
  gint window; /* its side, up to FLOW_MAX_WINDOW */
  gint levels; /* halvings, up to FLOW_MAX_LEVELS */
  gint max_points;
  gdouble max_error; /* between a point and where the way back ends */
  gdouble min_distance; /* from a new point to those being followed */
} CvclFlowParams;

typedef struct CvclFlow CvclFlow;

CvclFlow *cvcl_flow_new (CvclBatch *batch);
void cvcl_flow_free (CvclFlow *self); /* accepts NULL */

/* Drops all points, as it must before a frame of another size. Their ids are not used again. */
void cvcl_flow_forget (CvclFlow *self);

/* Follows the points into this frame, adds new ones from `detected` (nullable), and returns them
 * with their ids. Flushes the batch. */
GstCvclFeatures *cvcl_flow_advance (CvclFlow *self, CvclFrame *frame, GstCvclFeatures *detected,
    const CvclFlowParams *params, GError **error);
