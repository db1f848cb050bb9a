/* Pairs detections with tracks.
 *
 * Tracks are hashed by label, size and place, so the time grows with their number and not with its
 * square. In a heap of many dozen like boxes, a detection considers only some of them. */
#pragma once

#include "vision/track/motion.h"

typedef struct {
  const gchar *label; /* interned; NULL for one that takes no part */
  CvclBox box; /* of positive size */
  /* For a track: the standard deviations of a detection from its box, as shares of its sides. */
  CvclBox spread;
  gdouble limit; /* for a track: on the cost of a pair */
  gint partner; /* set to an index into the other array, or to -1 */
} CvclCandidate;

/* The closest pair first. A limit is on the distance of centres in box sizes, and at most 1. */
void cvcl_assign_closest (
    CvclCandidate *tracks, guint n_tracks, CvclCandidate *detections, guint n_detections);

/* The likeliest set of pairs. A limit is on the logarithm of how much less likely a detection is
 * than one that fits the track perfectly. */
void cvcl_assign_likeliest (
    CvclCandidate *tracks, guint n_tracks, CvclCandidate *detections, guint n_detections);

/* Pairs nothing, but raises each detection's entry in `overlaps` to its largest intersection over
 * union with a track of like size. */
void cvcl_assign_overlaps (CvclCandidate *tracks, guint n_tracks, CvclCandidate *detections,
    guint n_detections, gdouble *overlaps);
