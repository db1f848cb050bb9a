#include "vision/cascade/packing.h"

#include <string.h>

#define BANKS 32

/* The lanes of a group read one corner of their stumps together, and take as many turns as the most
 * crowded bank of local memory has different words. This is what the lanes so far read. */
typedef struct {
  guint8 crowd[BANKS];
  gint corners[CASCADE_LANES];
} Reading;

static gint
crowd_met (const Reading *reading, gint lane, gint corner)
{
  for (gint i = 0; i < lane; i++)
    if (reading->corners[i] == corner)
      return -1;
  return reading->crowd[corner % BANKS];
}

/* A rectangle's corners are signed + - - +. Any order that keeps the signs gives the same sum, and
 * any that swaps them gives its negative. */
static void
spread_corners (Reading readings[4], gint lane, gint corners[4], gfloat *weight)
{
  static const guint8 orders[8][4] = { { 0, 1, 2, 3 }, { 3, 1, 2, 0 }, { 0, 2, 1, 3 },
    { 3, 2, 1, 0 }, { 1, 0, 3, 2 }, { 2, 0, 3, 1 }, { 1, 3, 0, 2 }, { 2, 3, 0, 1 } };
  gint met[4][4], old[4], best = 0, least = G_MAXINT;

  memcpy (old, corners, sizeof old);
  for (gint i = 0; i < 16; i++)
    met[i / 4][i % 4] = crowd_met (&readings[i / 4], lane, old[i % 4]);
  for (gint order = 0; order < 8; order++) {
    gint cost = 0;

    for (gint i = 0; i < 4; i++)
      cost += 1 << 3 * MIN (met[i][orders[order][i]] + 1, 8);
    if (cost < least) {
      least = cost;
      best = order;
    }
  }
  for (gint i = 0; i < 4; i++) {
    corners[i] = readings[i].corners[lane] = old[orders[best][i]];
    readings[i].crowd[corners[i] % BANKS] += met[i][orders[best][i]] >= 0;
  }
  if (best >= 4 && *weight != 0)
    *weight = -*weight;
}

static gint
third_rectangle_last (gconstpointer a, gconstpointer b)
{
  return (((const CascadeNode *) a)->weight[2] != 0) - (((const CascadeNode *) b)->weight[2] != 0);
}

/* The order of a stage's stumps does not change its sum. */
static void
arrange_stumps (const CvclCascadeModel *model, CascadeNode *nodes)
{
  for (guint s = 0; s < model->stages->len; s++) {
    const CvclCascadeStage *stage = &g_array_index (model->stages, CvclCascadeStage, s);
    CascadeNode *stumps = nodes + stage->first_tree;
    g_autoptr (GArray) sorted = g_array_new (FALSE, FALSE, sizeof *stumps);
    Reading readings[12];

    g_array_sort (g_array_append_vals (sorted, stumps, stage->n_trees), third_rectangle_last);
    for (guint i = 0; i < stage->n_trees; i++) {
      stumps[i] = g_array_index (sorted, CascadeNode, i);
      if (i % CASCADE_LANES == 0)
        memset (readings, 0, sizeof readings);
      for (gint rect = 0; rect < 3; rect++)
        spread_corners (&readings[4 * rect], i % CASCADE_LANES, &stumps[i].corner[4 * rect],
            &stumps[i].weight[rect]);
    }
  }
}

GArray *
cvcl_cascade_pack_nodes (const CvclCascadeModel *model)
{
  gint pitch = (model->width + 1) | 1;
  g_autoptr (GArray) nodes = cvcl_cascade_make_nodes (
      model, (CvclIntegralLayout){ pitch, 1, pitch * (model->height + 1) });
  GArray *packed = g_array_set_size (g_array_new (FALSE, TRUE, sizeof (cl_uint4)), 4 * nodes->len);

  if (!model->lbp && !model->has_trees)
    arrange_stumps (model, &g_array_index (nodes, CascadeNode, 0));
  for (guint n = 0; n < nodes->len; n++) {
    const CascadeNode *node = &g_array_index (nodes, CascadeNode, n);
    union {
      guint16 offsets[16];
      gfloat floats[16];
      guint32 words[16];
    } record = { .words = { [10] = node->high, node->low, node->next[0], node->next[1] } };

    for (gint i = 0; i < 16; i++)
      record.offsets[i] = node->corner[i] * sizeof (cl_int);
    if (!model->lbp) {
      record.floats[6] = node->weight[2];
      record.floats[7] = node->weight[0];
      record.floats[8] = node->weight[1];
      record.floats[9] = node->threshold;
    }
    if (n < model->trees->len)
      record.words[14] = g_array_index (model->trees, CvclCascadeTree, n).first_node;
    for (guint part = 0; part < 4; part++)
      memcpy (&g_array_index (packed, cl_uint4, part * nodes->len + n), &record.words[4 * part],
          sizeof (cl_uint4));
  }
  return packed;
}
