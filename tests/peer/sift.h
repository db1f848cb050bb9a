/* OpenCV's SIFT, and its matcher as a judge of descriptors. */
#pragma once

#include "gstcvclfeatures.h"
#include "support/pictures.h"

G_BEGIN_DECLS

typedef struct {
  gint layers;
  gdouble contrast_threshold, edge_threshold, sigma;
} PeerSiftParams;

#define PEER_SIFT_DEFAULTS ((PeerSiftParams){ 3, 0.04, 10, 1.6 })

/* detectAndCompute with uint8 descriptors, in OpenCV's own order and coordinates. */
GstCvclFeatures *peer_sift_detect (const TestImage *image, PeerSiftParams params);

/* For each point of `query`, as gint: its nearest in `train`, or -1 if that fails the ratio test.
 */
GArray *peer_sift_ratio_matches (GstCvclFeatures *query, GstCvclFeatures *train, gdouble ratio);

G_END_DECLS
