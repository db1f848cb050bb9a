/* Which of a frame's features cvclmatch uses, and whether their absence is a mistake. */
#pragma once

#include "vision/match/rows.h"

/* Zero it when the stream starts, and when another detector is asked for. */
typedef struct {
  const gchar *detector; /* of the features last used; interned */
  guint64 missed; /* frames without features before the first with */
} CvclUpstream;

/* Sets *features to the last on the frame that have descriptors and, if `wanted` is given, come
 * from that detector; or to NULL for a frame that the detector skipped. `pad` is where it came in.
 */
gboolean cvcl_upstream_choose (CvclUpstream *self, GstPad *pad, GstBuffer *buffer,
    const gchar *wanted, GstCvclFeatures **features, guint *index, GError **error);

/* How to compare the features' descriptors. A `norm` of 0 picks the one that suits them. */
gboolean cvcl_upstream_get_metric (
    GstCvclFeatures *features, GstCvclNorm norm, CvclMetric *metric, GError **error);

/* Whether the descriptors of two frames are of one kind, and so can be compared. */
gboolean cvcl_upstream_alike (GstCvclFeatures *a, GstCvclFeatures *b);
