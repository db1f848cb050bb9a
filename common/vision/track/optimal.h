/* The assignment of least total cost in a sparse graph, by shortest augmenting paths (Jonker and
 * Volgenant, 1987). Leaving a detection or a track alone costs 0, so only negative pairs are taken.
 *
 * A path ends as soon as leaving one detection alone is cheaper than going on, so it stays among
 * neighbours. One that involves more than 64 rivals is cut short, which keeps the time linear and
 * is the only way that the result can fall short of the best. */
#pragma once

#include <glib.h>

typedef struct {
  gdouble cost;
  gint track, detection;
} CvclPair;

/* The pairs are in the order of their detections. Returns, for each track, the index of its pair or
 * -1. */
gint *cvcl_assign_optimally (const CvclPair *pairs, guint n_pairs, guint n_tracks);
