/* Repeated texture, on which a mapping that is off by whole tiles fits as well as the true one. */
#pragma once

#include "vision/homography/fit.h"

/* Whether the homography, between pixels, has a rival: the same mapping with a shift, which gathers
 * a like number of pairs and would also explain the homography's own inliers. Two things that move
 * apart, and two copies of a picture, each explain only their own. */
gboolean cvcl_mapping_is_ambiguous (const CvclMapping *self, const GstCvclPair *pairs,
    guint n_pairs, const CvclFitReference *reference, gdouble threshold);
