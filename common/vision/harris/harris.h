/* Harris corners (Harris and Stephens, 1988), chosen as OpenCV's goodFeaturesToTrack chooses them.
 *
 *   peaks.c    on the device: responses, their 3x3 maxima, and a sort by strength
 *   spacing.c  on the host: the minimum distance, where each choice depends on the earlier ones
 *   harris.c   on the device again, if asked for: sub-pixel positions
 *   brief.c    likewise: directions and descriptors
 *
 * Pixel centres are at integers. Unlike OpenCV, we form gradients from integers, so responses that
 * nearly tie can change places. */
#pragma once

#include "gstcvclfeatures.h"
#include "vision/harris/params.h"
#include "vision/luma/luma.h"

typedef struct CvclHarris CvclHarris;

/* The batch must outlive the detector, and both belong to one thread at a time. */
CvclHarris *cvcl_harris_new (CvclBatch *batch);
void cvcl_harris_free (CvclHarris *self); /* accepts NULL */

/* Flushes the batch. The result carries a copy of `settings` (nullable). */
GstCvclFeatures *cvcl_harris_detect (CvclHarris *self, const CvclImage *image,
    const CvclHarrisParams *params, const GstStructure *settings, GError **error);
