/* Reference pictures, from any file that GStreamer decodes. */
#pragma once

#include <gst/video/video.h>

/* Whether a file is a picture, going by its contents or its extension. */
gboolean cvcl_picture_recognise (const gchar *path);

/* The picture as a viewer shows it: upright, and opaque. One with a side above `max_side` is
 * reduced to that; *width and *height are those before reduction. */
GstSample *cvcl_picture_load (
    const gchar *path, gint max_side, gint *width, gint *height, GError **error);
