/* SIFT keypoints with SIFT, RootSIFT or GLOH descriptors. */
#pragma once

#include "vision/detector/algorithm.h"

/* Points in one result. */
#define CVCL_SIFT_MAX_POINTS (1U << 22)

extern const CvclAlgorithm cvcl_sift_algorithm;
