/* Which of a frame's features cvclmatch or cvclflow uses, and whether their absence is a mistake.
 */
#pragma once

#include "vision/match/rows.h"

/* It starts zeroed. */
typedef struct {
  gchar *wanted;
  gboolean described;
  const gchar *detector; /* of the features last used; interned */
  guint64 missed; /* frames without features before the first with */
} CvclUpstream;

/* Asks for the features of one detector, or for NULL of any; with `described`, only for those that
 * have descriptors. */
void cvcl_upstream_want (CvclUpstream *self, const gchar *detector, gboolean described);
void cvcl_upstream_clear (CvclUpstream *self);

/* Sets *features to the last on the frame that are wanted, or to NULL for a frame that the detector
 * skipped. `pad` is where it came in. */
gboolean cvcl_upstream_choose (CvclUpstream *self, GstPad *pad, GstBuffer *buffer,
    GstCvclFeatures **features, guint *index, GError **error);

/* How to compare the features' descriptors. A `norm` of 0 picks the one that suits them. */
gboolean cvcl_upstream_get_metric (
    GstCvclFeatures *features, GstCvclNorm norm, CvclMetric *metric, GError **error);

/* Whether the descriptors of two frames are of one kind, and so can be compared. */
gboolean cvcl_upstream_alike (GstCvclFeatures *a, GstCvclFeatures *b);
