#include "vision/cascade/tables.h"

#include <math.h>

/* OpenCV lowers every stage's threshold by this. */
#define THRESHOLD_SLACK 1e-5f

#define NODE(model, index) (&g_array_index ((model)->nodes, CvclCascadeNode, index))
#define TREE(model, index) (&g_array_index ((model)->trees, CvclCascadeTree, index))

static void
split (gint64 value, gint low_bits, gint *high, gint *low)
{
  *low = (gint) (value & ((G_GINT64_CONSTANT (1) << low_bits) - 1));
  *high = (gint) ((value - *low) / (G_GINT64_CONSTANT (1) << low_bits));
}

/* The value of going one way at a node, and right from there on. */
static gint64
branch_value (const CvclCascadeNode *node, gint left, const gint64 *rightmost, gint exponent)
{
  return node->child[left] ? rightmost[node->child[left]]
                           : llround (ldexp (node->leaf[left], exponent));
}

/* Bounds every partial sum: a left turn adds the difference of two leaves, and the sums of turns
 * along a path telescope. */
static gdouble
stage_reach (const CvclCascadeModel *model, const CascadeStage *stage, gfloat threshold)
{
  gdouble reach = fabsf (threshold);

  for (gint n = stage->first_node; n < stage->end_node; n++)
    reach += 2 * (gdouble) MAX (fabsf (NODE (model, n)->leaf[0]), fabsf (NODE (model, n)->leaf[1]));
  return reach;
}

/* A stage starts from what it would sum to if every window went right, less its threshold; a node
 * adds what going left changes. `nodes` may be NULL. */
static CascadeStage
fix_stage (const CvclCascadeModel *model, const CvclCascadeStage *source, CascadeNode *nodes)
{
  const CvclCascadeTree *last = TREE (model, source->first_tree + source->n_trees - 1);
  CascadeStage stage = {
    .first_node = (gint) TREE (model, source->first_tree)->first_node,
    .end_node = (gint) (last->first_node + last->n_nodes),
    .first_tree = (gint) source->first_tree,
    .end_tree = (gint) (source->first_tree + source->n_trees),
  };
  gfloat threshold = source->threshold - THRESHOLD_SLACK;
  gint magnitude;

  stage.low_bits = 31 - (gint) g_bit_storage (stage.end_node - stage.first_node + 1);
  frexp (stage_reach (model, &stage, threshold), &magnitude);

  gint exponent = 30 + stage.low_bits - magnitude;
  gint64 start = -(gint64) ceil (ldexp (threshold, exponent));
  for (gint t = stage.first_tree; t < stage.end_tree; t++) {
    const CvclCascadeTree *tree = TREE (model, t);
    g_autofree gint64 *rightmost = g_new0 (gint64, tree->n_nodes);

    for (guint i = tree->n_nodes; i-- > 0;) {
      guint n = tree->first_node + i;

      rightmost[i] = branch_value (NODE (model, n), 0, rightmost, exponent);
      if (nodes)
        split (branch_value (NODE (model, n), 1, rightmost, exponent) - rightmost[i],
            stage.low_bits, &nodes[n].high, &nodes[n].low);
    }
    start += rightmost[0];
  }
  split (start, stage.low_bits, &stage.high, &stage.low);
  return stage;
}

GArray *
cvcl_cascade_make_stages (const CvclCascadeModel *model)
{
  GArray *stages = g_array_new (FALSE, FALSE, sizeof (CascadeStage));

  for (guint s = 0; s < model->stages->len; s++) {
    CascadeStage stage =
        fix_stage (model, &g_array_index (model->stages, CvclCascadeStage, s), NULL);

    g_array_append_val (stages, stage);
  }
  return stages;
}

static gint
offset_of (CvclIntegralLayout layout, gint x, gint y)
{
  return y * layout.pitch + (layout.step == 1 ? x : x / 2 + x % 2 * (layout.pitch / 2));
}

static void
place_haar (const CvclCascadeFeature *feature, CvclIntegralLayout layout, CascadeNode *node)
{
  gint tilted = feature->tilted;

  for (gint i = 0; i < 12; i++) {
    const CvclCascadeRect *rect = &feature->rects[i / 4];
    gint along = i & 1 ? rect->width : 0, down = i & 2 ? rect->height : 0;

    node->corner[i] = tilted * layout.plane +
        offset_of (layout, rect->x + along - tilted * down, rect->y + down + tilted * along);
    node->weight[i / 4] = rect->weight;
  }
}

static void
place_lbp (const CvclCascadeRect *cell, CvclIntegralLayout layout, CascadeNode *node)
{
  for (gint i = 0; i < 16; i++)
    node->corner[i] =
        offset_of (layout, cell->x + i % 4 * cell->width, cell->y + i / 4 * cell->height);
}

GArray *
cvcl_cascade_make_nodes (const CvclCascadeModel *model, CvclIntegralLayout layout)
{
  GArray *array =
      g_array_set_size (g_array_new (FALSE, TRUE, sizeof (CascadeNode)), model->nodes->len);
  CascadeNode *nodes = &g_array_index (array, CascadeNode, 0);

  for (guint t = 0; t < model->trees->len; t++) {
    guint root = TREE (model, t)->first_node;

    for (guint n = root; n < root + TREE (model, t)->n_nodes; n++) {
      const CvclCascadeNode *source = NODE (model, n);

      if (model->lbp)
        place_lbp (&source->feature.rects[0], layout, &nodes[n]);
      else
        place_haar (&source->feature, layout, &nodes[n]);
      nodes[n].threshold = source->threshold;
      nodes[n].is_root = n == root;
      for (gint left = 0; left < 2; left++)
        nodes[n].next[left] = source->child[left] ? (gint) (root + source->child[left]) : 0;
    }
  }
  for (guint s = 0; s < model->stages->len; s++)
    fix_stage (model, &g_array_index (model->stages, CvclCascadeStage, s), nodes);
  return array;
}

GArray *
cvcl_cascade_make_subsets (const CvclCascadeModel *model)
{
  GArray *words = g_array_new (FALSE, FALSE, sizeof (guint32));

  for (guint n = 0; model->lbp && n < model->nodes->len; n++)
    g_array_append_vals (words, NODE (model, n)->subset, CASCADE_SUBSET_WORDS);
  return words;
}

gfloat
cvcl_cascade_max_norm (const CvclCascadeModel *model)
{
  gdouble area = (model->width - 2) * (model->height - 2);
  gfloat nearest = (gfloat) (0.1 / area);

  return area * nearest < 0.1 ? nearest : nextafterf (nearest, 0);
}

void
cvcl_cascade_send (CvclBatch *batch, CvclMem **mem, GArray *array)
{
  gsize size = (gsize) array->len * g_array_get_element_size (array);

  /* Rounded up, since regions give plans of a slightly different size in every frame. */
  cvcl_batch_reserve (batch, mem, CVCL_MEM_DEVICE, (gsize) 1 << g_bit_storage (size));
  cvcl_batch_write (batch, *mem, 0, size, array->data);
}
