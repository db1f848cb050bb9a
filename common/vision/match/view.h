/* A frame or a reference picture, ready to be matched against another. */
#pragma once

#include "vision/homography/fit.h"
#include "vision/match/matcher.h"

/* Zeroed, it has no points. */
typedef struct {
  gint width, height;
  GBytes *points; /* of GstCvclPoint */
  CvclRows rows;
  gboolean shared; /* the rows are in the detector's own block */
} CvclView;

/* Takes the features' points and descriptors, which stay where they are if that is the batch's
 * context, and are uploaded if not. */
gboolean cvcl_view_set (
    CvclView *self, CvclBatch *batch, GstCvclFeatures *features, GError **error);

/* The same with a copy of the descriptors, for a view that is kept long: a detector's blocks are
 * pinned, and have room to spare. */
gboolean cvcl_view_set_copy (
    CvclView *self, CvclBatch *batch, GstCvclFeatures *features, GError **error);

void cvcl_view_clear (CvclView *self);

typedef struct {
  CvclBatch *batch;
  CvclMatcher *matcher;
  CvclRansac *ransac;
  CvclMatchRule rule;
  CvclFitParams fit;
  guint features_index;
} CvclComparison;

/* Matches the frame's points to the reference's, and fits mappings. `name` is NULL for the previous
 * frame. The first GstCvclMatches has all the pairs; any more are further instances, with their
 * inliers alone. */
GPtrArray *cvcl_view_compare (const CvclView *frame, const CvclView *reference, const gchar *name,
    const CvclComparison *how, GError **error);
