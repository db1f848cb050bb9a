/* Whether a mapping deserves to be believed. Thresholds are in the links' units. */
#pragma once

#include "vision/homography/model.h"

/* In thresholds: a link this far from a plane's mapping is off the plane. */
#define CVCL_OFF_PLANE 2

/* One for each position in the reference. */
CvclLinks cvcl_mapping_get_inliers (
    const CvclMapping *self, const CvclLinks *links, gdouble threshold);

/* Whether its inliers are more than chance would give, and spread widely enough to determine the
 * model. */
gboolean cvcl_mapping_is_supported (const CvclMapping *self, GstCvclModel model,
    const CvclLinks *links, const CvclLinks *inliers, gdouble threshold);

/* Whether enough of a fundamental matrix's inliers lie off their dominant plane to fix its epipole.
 */
gboolean cvcl_mapping_has_parallax (
    const CvclMapping *self, const CvclMapping *plane, const CvclLinks *links, gdouble threshold);
