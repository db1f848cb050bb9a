/* OpenCV's goodFeaturesToTrack with the Harris response, and cornerSubPix. */
#pragma once

#include "gstcvclfeatures.h"
#include "support/pictures.h"

G_BEGIN_DECLS

typedef struct {
  gint max_corners;
  gdouble quality_level, min_distance;
  gint block_size;
  gdouble k;
  gboolean subpixel; /* in an 11x11 window, for 20 steps or until one is below 0.01 pixels */
} PeerHarris;

/* An array of GstCvclPoint, strongest first. */
GArray *peer_harris_detect (const TestImage *image, PeerHarris settings, gboolean opencl);

G_END_DECLS
