/* OpenCV's calcOpticalFlowPyrLK, frame after frame, with a window of 21 and 3 levels. */
#pragma once

#include "gstcvclfeatures.h"
#include "support/pictures.h"

G_BEGIN_DECLS

typedef struct PeerFlow PeerFlow;

PeerFlow *peer_flow_new (void);
void peer_flow_free (PeerFlow *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (PeerFlow, peer_flow_free)

/* Moves the points from the last image into this one, whose pyramid is built once and kept. With a
 * `max_error` above 0 they are followed back too. A lost point gets, and keeps, a negative x. */
void peer_flow_advance (PeerFlow *self, const TestImage *image, GstCvclPoint *points, guint count,
    gdouble max_error, gboolean opencl);

G_END_DECLS
