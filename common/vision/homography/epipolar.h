/* What model.h does, for a fundamental matrix. */
#pragma once

#include "vision/homography/model.h"

gdouble cvcl_epipolar_refine (CvclMapping *self, const CvclLinks *links, gdouble reach);

/* With a norm of 1. */
CvclMapping cvcl_epipolar_in_pixels (const CvclMapping *self, const CvclLinks *links);
