/* Robust fits of a homography, an affine map or a similarity to pairs of points, on the host.
 *
 * RANSAC (Fischler and Bolles) with a truncated quadratic score, samples that favour the pairs with
 * the nearest descriptors, and Gauss-Newton refinement of each new best. The error of a pair is the
 * distance in the frame between its point and its mapped reference point. The seed is fixed, so
 * equal input gives equal output. */
#pragma once

#include "gstcvclmatches.h"

typedef struct {
  GstCvclModel model;
  gdouble threshold; /* the greatest error of an inlier, in pixels */
  guint min_inliers; /* pairs that share a position count once */
} CvclFitParams;

/* Fits a row-major matrix from a reference of the given size onto the frame, and marks the inliers.
 * Returns FALSE, and marks nothing, unless the fit is trustworthy. */
gboolean cvcl_fit (GstCvclPair *pairs, guint n_pairs, gint width, gint height,
    const CvclFitParams *params, gdouble homography[9]);
