/* Chooses which of a detector's points to start following. */
#pragma once

#include "gstcvclfeatures.h"

/* Appends the detector's points in their order to `points` (of GstCvclPoint), until there are
 * `most`. It passes over those that are outside the frame, nearer than `distance` to a point that
 * was there before, or within a pixel of one that it has added. */
void cvcl_flow_top_up (GArray *points, GstCvclFeatures *detected, guint most, gdouble distance,
    gint width, gint height);
