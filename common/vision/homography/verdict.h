/* Whether a mapping deserves to be believed. */
#pragma once

#include "vision/homography/model.h"

/* Whether a camera could see the whole reference so: in front of it, unmirrored, not edge-on. */
gboolean cvcl_mapping_is_plausible (const CvclMapping *self, const CvclBox *reference);

/* Whether its inliers are at least `min_inliers`, more than chance would give, and spread widely
 * enough to determine the model. `threshold` is in the links' units. */
gboolean cvcl_mapping_is_supported (const CvclMapping *self, GstCvclModel model,
    const CvclLinks *links, gdouble threshold, guint min_inliers);
