/* OpenCV's BFMatcher. */
#pragma once

#include "gstcvclmatcher.h"

G_BEGIN_DECLS

typedef struct PeerMatcher PeerMatcher;

/* Copies the rows, as float32: OpenCV is fastest on those, and its OpenCL path takes no others.
 * For Hamming they stay bytes. */
PeerMatcher *peer_matcher_new (GBytes *query, GBytes *train, guint length, GstCvclNorm norm);
void peer_matcher_free (PeerMatcher *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (PeerMatcher, peer_matcher_free)

/* knnMatch. The OpenCL path keeps both sets on the device. */
void peer_matcher_knn (PeerMatcher *self, gint k, gboolean opencl);

G_END_DECLS
