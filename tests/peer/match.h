/* OpenCV's BFMatcher. */
#pragma once

#include "gstcvclmatcher.h"

G_BEGIN_DECLS

typedef struct PeerMatcher PeerMatcher;

/* Copies rows of bytes. */
PeerMatcher *peer_matcher_new (GBytes *query, GBytes *train, guint length, GstCvclNorm norm);
void peer_matcher_free (PeerMatcher *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (PeerMatcher, peer_matcher_free)

typedef enum {
  PEER_MATCH_BYTES,
  PEER_MATCH_FLOATS, /* converted beforehand */
  PEER_MATCH_OPENCL, /* on floats, as it takes nothing else, that are on the device */
  PEER_MATCH_OPENCL_UPLOAD, /* the same, after uploading the bytes and converting them there */
} PeerMatchWay;

/* knnMatch. */
void peer_matcher_knn (PeerMatcher *self, gint k, PeerMatchWay way);

G_END_DECLS
