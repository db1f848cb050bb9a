#pragma once

#include "gstcvclcontext.h"
#include "gstcvclpose.h"

G_BEGIN_DECLS

GstCvclPose *gst_cvcl_register_clouds (GstCvclContext *context, GBytes *fixed, GBytes *moving,
    guint channels, const GstStructure *options, GError **error);

GstCvclPose *gst_cvcl_align_clouds (GstCvclContext *context, GBytes *fixed, GBytes *moving,
    guint channels, const gdouble *initial, gdouble max_distance, gboolean point_to_plane,
    const GstStructure *options, GError **error);

G_END_DECLS
