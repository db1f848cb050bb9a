/* Robust fits of a homography, an affine map, a similarity or a fundamental matrix to pairs of
 * points. A fit is reported only if it can be trusted. Equal input gives equal output. */
#pragma once

#include "gstcvclfeatures.h"
#include "vision/homography/ransac.h"

#define CVCL_FIT_MAX_INSTANCES 256

typedef struct {
  GstCvclModel model;
  gdouble threshold; /* the greatest error of an inlier, in pixels */
  guint min_inliers; /* pairs that share a position count once */
  guint max_instances; /* the copies of the reference that the frame may show */
} CvclFitParams;

typedef struct {
  gint width, height;
  const GstCvclPoint *points; /* all of them, paired or not */
  guint n_points;
  gboolean is_picture; /* and not the previous frame */
  gint frame_side; /* the frame's longer side */
} CvclFitReference;

/* Fits a mapping between pixels from the reference onto the frame, and marks the inliers. Returns
 * FALSE, and marks nothing, unless the fit is trustworthy. Errors are left in the batch. */
gboolean cvcl_fit (CvclRansac *ransac, GstCvclPair *pairs, guint n_pairs,
    const CvclFitReference *reference, const CvclFitParams *params, CvclMapping *found);

/* Keeps, unmarked, the pairs that could belong to another instance than `found`. Returns their
 * number. */
guint cvcl_fit_keep_others (GstCvclPair *pairs, guint n_pairs, const CvclFitReference *reference,
    const CvclFitParams *params, const CvclMapping *found);
