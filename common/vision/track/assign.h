/* Pairs detections with tracks, the closest pair first.
 *
 * Tracks are hashed by label, size and place, so the time grows with their number and not with its
 * square. In a heap of many dozen like boxes, a detection considers only some of them. */
#pragma once

#include "vision/track/motion.h"

typedef struct {
  const gchar *label; /* interned */
  CvclBox box; /* of positive size */
  gdouble reach; /* for a track: how far a detection's centre may be, in box sizes; at most 1 */
  gint partner; /* set to an index into the other array, or to -1 */
} CvclCandidate;

void cvcl_assign (
    CvclCandidate *tracks, guint n_tracks, CvclCandidate *detections, guint n_detections);
