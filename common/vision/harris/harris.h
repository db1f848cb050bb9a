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

#include "vision/detector/algorithm.h"

extern const CvclAlgorithm cvcl_harris_algorithm;
