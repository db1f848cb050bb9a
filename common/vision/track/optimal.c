#include "vision/track/optimal.h"

#include <math.h>

#define MAX_RIVALS 64

typedef struct {
  gdouble price;
  gdouble distance; /* along the best path so far; infinite if it has not been reached */
  gint by; /* the last pair on that path */
  gint after; /* the track which that pair's detection gives up, or -1 at the start */
} Node;

typedef struct {
  const CvclPair *pairs;
  gint n_pairs;
  gint *chosen;
  Node *nodes;
  gint *reached; /* tracks; the first n_settled have their final distance */
  guint n_reached, n_settled;
} Search;

/* Tries the pairs of the detection of pair `any`, whose path has cost `so_far`. */
static void
branch_out (Search *self, gint any, gint given_up, gdouble so_far)
{
  gint detection = self->pairs[any].detection, p = any;

  while (p > 0 && self->pairs[p - 1].detection == detection)
    p--;
  for (; p < self->n_pairs && self->pairs[p].detection == detection; p++) {
    Node *node = &self->nodes[self->pairs[p].track];
    gdouble distance = so_far + self->pairs[p].cost + node->price;

    /* Rounding must not shorten the path to a settled track, which could close a loop. */
    if (given_up >= 0)
      distance = MAX (distance, self->nodes[given_up].distance);
    if (node->distance <= distance)
      continue;
    if (isinf (node->distance))
      self->reached[self->n_reached++] = self->pairs[p].track;
    *node = (Node){ node->price, distance, p, given_up };
  }
}

/* The nearest track that is not settled, moved to the front of those; or -1. */
static gint
take_nearest (Search *self)
{
  gint *open = self->reached + self->n_settled;

  for (guint i = 1; i < self->n_reached - self->n_settled; i++) {
    gint other = open[i];

    if (self->nodes[other].distance < self->nodes[open[0]].distance) {
      open[i] = open[0];
      open[0] = other;
    }
  }
  return self->n_settled < self->n_reached ? open[0] : -1;
}

static void
add_detection (Search *self, gint first_pair)
{
  gdouble length = 0; /* of the best whole path; at first, the one that leaves it alone */
  gint end = -1;

  branch_out (self, first_pair, -1, 0);
  while (self->n_settled < MAX_RIVALS) {
    gint track = take_nearest (self);

    if (track < 0 || self->nodes[track].distance >= length)
      break;

    const Node *node = &self->nodes[track];
    gint held = self->chosen[track];
    gdouble so_far = node->distance - (held < 0 ? 0 : self->pairs[held].cost + node->price);
    if (so_far < length) {
      length = so_far;
      end = track;
    }
    if (held < 0)
      break;
    self->n_settled++;
    branch_out (self, held, track, so_far);
  }

  for (; end >= 0; end = self->nodes[end].after)
    self->chosen[end] = self->nodes[end].by;
  for (guint i = 0; i < self->n_reached; i++) {
    Node *node = &self->nodes[self->reached[i]];

    if (i < self->n_settled)
      node->price += MAX (length - node->distance, 0);
    node->distance = INFINITY;
  }
  self->n_reached = self->n_settled = 0;
}

gint *
cvcl_assign_optimally (const CvclPair *pairs, guint n_pairs, guint n_tracks)
{
  g_autofree Node *nodes = g_new (Node, n_tracks);
  g_autofree gint *reached = g_new (gint, n_tracks);
  Search search = { pairs, (gint) n_pairs, g_new (gint, n_tracks), nodes, reached, 0, 0 };

  for (guint t = 0; t < n_tracks; t++) {
    nodes[t] = (Node){ .distance = INFINITY };
    search.chosen[t] = -1;
  }
  for (gint p = 0; p < search.n_pairs; p++)
    if (p == 0 || pairs[p].detection != pairs[p - 1].detection)
      add_detection (&search, p);
  return search.chosen;
}
