/* OpenCV's CascadeClassifier. */
#pragma once

#include "support/pictures.h"

G_BEGIN_DECLS

typedef struct PeerCascade PeerCascade;

typedef struct {
  gdouble scale_factor;
  gint min_neighbors, min_size, max_size;
} PeerSearch;

PeerCascade *peer_cascade_new (const gchar *path);
void peer_cascade_free (PeerCascade *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (PeerCascade, peer_cascade_free)

/* detectMultiScale, as an array of GstVideoRectangle in no particular order. */
GArray *peer_cascade_detect (
    PeerCascade *self, const TestImage *image, PeerSearch search, gboolean opencl);

/* groupRectangles as detectMultiScale calls it, on and to arrays of GstVideoRectangle. */
GArray *peer_group_rectangles (GArray *boxes, gint min_neighbors);

G_END_DECLS
