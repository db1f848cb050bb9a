/* Softmax and the normalisations. Their statistics are always in float32. */
#include "net/ops/node.h"

#include <math.h>

static const CvclNetKernel softmax = { cvcl_source_net_plain_softmax, "net_softmax",
  .walk = CVCL_NET_BY_ROWS };
static const CvclNetKernel normalise = { cvcl_source_net_plain_normalise, "net_normalise",
  CVCL_NET_BY_ROWS, .reads_other = TRUE, .reads_third = TRUE };

/* Gives x less its maximum, exp of that, and the sum of those. */
static gboolean
exponentiate (CvclNetNode *node, const CvclNetTensor *x, guint axis, CvclNetTensor *lowered,
    CvclNetTensor *powers, CvclNetTensor *total)
{
  return cvcl_net_reduce (node, CVCL_NET_LARGEST, FALSE, x, 1u << axis, total) &&
      cvcl_net_combine (node, CVCL_NET_DIFFERENCE, x, total, lowered) &&
      cvcl_net_apply (node, CVCL_NET_EXP, lowered, powers) &&
      cvcl_net_reduce (node, CVCL_NET_ADD_UP, FALSE, powers, 1u << axis, total);
}

gboolean
cvcl_net_softmax (CvclNetNode *node, const CvclNetTensor *x, guint axis, CvclNetTensor *result)
{
  CvclNetTensor y, powers, total;
  guint last = x->rank - 1;

  if (cvcl_net_is_constant (x))
    return exponentiate (node, x, axis, &y, &powers, &total) &&
        cvcl_net_combine (node, CVCL_NET_QUOTIENT, &powers, &total, result);
  if (!cvcl_net_check_floats (node, x) || !cvcl_net_new_scratch (node, x->rank, x->dims, x, &y))
    return FALSE;

  CvclNetStep step = { CVCL_NET_KERNEL, cvcl_net_swap_axes (x, axis, last),
    .output = cvcl_net_swap_axes (&y, axis, last), .kernel = &softmax, .axes = 1u << last };
  *result = y;
  return cvcl_net_emit (node, &step, 3);
}

static gboolean
lower_softmax (CvclNetNode *node)
{
  const CvclNetTensor *x = cvcl_net_input (node, 0);
  gboolean flattens = node->model->opset < 13, logarithm = node->call->op->variant;
  guint axis =
      cvcl_net_check_axis (node, cvcl_net_get_int (node, "axis", flattens ? 1 : -1), x->rank);
  CvclNetTensor y = *x, powers, total;

  if (cvcl_net_ok (node) && flattens) {
    y.dims[axis] = cvcl_net_count (x->rank - axis, x->dims + axis);
    cvcl_net_reshape (node, x, axis + 1, y.dims, &y);
  }
  return cvcl_net_ok (node) &&
      (logarithm ? exponentiate (node, &y, axis, &y, &powers, &total) &&
                  cvcl_net_apply (node, CVCL_NET_LOG, &total, &total) &&
                  cvcl_net_combine (node, CVCL_NET_DIFFERENCE, &y, &total, &y)
                 : cvcl_net_softmax (node, &y, axis, &y)) &&
      cvcl_net_reshape (node, &y, x->rank, x->dims, cvcl_net_output (node, 0));
}

/* One kernel for one axis. A pass gives it the scale and the shift that follow. */
gboolean
cvcl_net_normalise (CvclNetNode *node, const CvclNetTensor *x, guint axes, gboolean centres,
    gfloat epsilon, CvclNetTensor *result)
{
  CvclNetTensor y = *x, statistic = *cvcl_net_scalar (node, 0, 0);

  if (!cvcl_net_check_floats (node, x))
    return FALSE;
  if (cvcl_net_is_constant (x) || axes == 0 || (axes & (axes - 1)))
    return (!centres ||
               (cvcl_net_reduce (node, CVCL_NET_ADD_UP, TRUE, x, axes, &statistic) &&
                   cvcl_net_combine (node, CVCL_NET_DIFFERENCE, x, &statistic, &y))) &&
        cvcl_net_reduce (node, CVCL_NET_ADD_SQUARES, TRUE, &y, axes, &statistic) &&
        cvcl_net_combine_scalar (node, CVCL_NET_SUM, &statistic, epsilon, &statistic) &&
        cvcl_net_apply (node, CVCL_NET_ROOT, &statistic, &statistic) &&
        cvcl_net_combine (node, CVCL_NET_QUOTIENT, &y, &statistic, result);
  if (!cvcl_net_spread (node, &statistic, x) ||
      !cvcl_net_new_scratch (node, x->rank, x->dims, x, &y))
    return FALSE;

  CvclNetStep step = { CVCL_NET_KERNEL, *x, statistic, y, .kernel = &normalise, .third = statistic,
    .axes = axes, .mode = centres ? CVCL_NET_CENTRES : 0, .settings = { epsilon } };
  *result = y;
  return cvcl_net_emit (node, &step, 4);
}

/* By the node's second and third inputs, which may lie along the second axis. */
static gboolean
scale_and_shift (CvclNetNode *node, gboolean by_channel, CvclNetTensor *y)
{
  for (guint i = 1; i < 3 && cvcl_net_input (node, i); i++) {
    CvclNetTensor term = *cvcl_net_input (node, i);
    gint64 dims[CVCL_NET_MAX_RANK] = { cvcl_net_size (&term), 1, 1, 1, 1, 1 };

    if ((by_channel && !cvcl_net_reshape (node, &term, y->rank - 1, dims, &term)) ||
        !cvcl_net_spread (node, &term, y) ||
        !cvcl_net_combine (node, i == 1 ? CVCL_NET_PRODUCT : CVCL_NET_SUM, y, &term, y))
      return FALSE;
  }
  return TRUE;
}

static guint
axes_from (guint first, guint rank)
{
  return (1u << rank) - (1u << first);
}

static gboolean
lower_layer_normalization (CvclNetNode *node)
{
  const CvclNetTensor *x = cvcl_net_input (node, 0);
  guint axis = cvcl_net_check_axis (node, cvcl_net_get_int (node, "axis", -1), x->rank);
  CvclNetTensor *y = cvcl_net_output (node, 0);

  return cvcl_net_normalise (node, x, axes_from (axis, x->rank), node->call->op->variant,
             cvcl_net_get_float (node, "epsilon", 1e-5f), y) &&
      scale_and_shift (node, FALSE, y);
}

/* InstanceNormalization is the same with a group for each channel. */
static gboolean
lower_group_normalization (CvclNetNode *node)
{
  const CvclNetTensor *x = cvcl_net_input (node, 0);
  gint64 channels = x->dims[1], groups = cvcl_net_get_int (node, "num_groups", channels);
  gfloat epsilon = cvcl_net_get_float (node, "epsilon", 1e-5f);
  CvclNetTensor *y = cvcl_net_output (node, 0);

  if (x->rank < 2 || groups < 1 || channels % groups)
    return cvcl_net_refuse (node, "has an input that does not divide into its groups");
  if (groups == channels)
    return cvcl_net_normalise (node, x, axes_from (2, x->rank), TRUE, epsilon, y) &&
        scale_and_shift (node, TRUE, y);

  /* Before opset 21, a group's channels share their scale and shift. */
  gboolean shared = cvcl_net_size (cvcl_net_input (node, 1)) == groups;
  gint64 dims[CVCL_NET_MAX_RANK + 1] = { x->dims[0], groups, channels / groups };
  memcpy (dims + 3, x->dims + 2, (x->rank - 2) * sizeof *dims);
  return cvcl_net_check_rank (node, x->rank + 1) &&
      cvcl_net_reshape (node, x, x->rank + 1, dims, y) &&
      cvcl_net_normalise (node, y, axes_from (2, y->rank), TRUE, epsilon, y) &&
      (!shared || scale_and_shift (node, TRUE, y)) &&
      cvcl_net_reshape (node, y, x->rank, x->dims, y) &&
      (shared || scale_and_shift (node, TRUE, y));
}

static gboolean
lower_lp_normalization (CvclNetNode *node)
{
  const CvclNetTensor *x = cvcl_net_input (node, 0);
  guint axes = 1u << cvcl_net_check_axis (node, cvcl_net_get_int (node, "axis", -1), x->rank);
  gint64 p = cvcl_net_get_int (node, "p", 2);
  CvclNetTensor norm;

  if (p != 1 && p != 2)
    return cvcl_net_refuse (node, "has a p that is neither 1 nor 2");
  /* A vector of zeros stays one. */
  return cvcl_net_check_floats (node, x) &&
      (p == 1 ? cvcl_net_apply (node, CVCL_NET_MAGNITUDE, x, &norm) &&
                  cvcl_net_reduce (node, CVCL_NET_ADD_UP, FALSE, &norm, axes, &norm)
              : cvcl_net_reduce (node, CVCL_NET_ADD_SQUARES, FALSE, x, axes, &norm) &&
                  cvcl_net_apply (node, CVCL_NET_ROOT, &norm, &norm)) &&
      cvcl_net_combine_scalar (node, CVCL_NET_MAXIMUM, &norm, 1e-30, &norm) &&
      cvcl_net_combine (node, CVCL_NET_QUOTIENT, x, &norm, cvcl_net_output (node, 0));
}

/* A 1x1 depthwise convolution, which a pass folds into a convolution before it. */
static gboolean
lower_batch_normalization (CvclNetNode *node)
{
  const CvclNetTensor *x = cvcl_net_input (node, 0);
  gdouble epsilon = cvcl_net_get_float (node, "epsilon", 1e-5f);
  const gfloat *given[4];

  if (!cvcl_net_get_int (node, "spatial", 1) ||
      !cvcl_net_get_int (node, "is_test", node->model->opset >= 7))
    return cvcl_net_refuse (node, "is in training mode or not spatial, which is not supported");
  if (x->rank < 2)
    return cvcl_net_refuse (node, "has an input of fewer than 2 dimensions");
  /* This is how timm standardises weights. */
  if (cvcl_net_get_int (node, "training_mode", 0))
    return cvcl_net_normalise (node, x, ((1u << x->rank) - 1) & ~2u, TRUE, (gfloat) epsilon,
               cvcl_net_output (node, 0)) &&
        scale_and_shift (node, TRUE, cvcl_net_output (node, 0));

  gint64 channels = x->dims[1], width = x->rank > 2 ? x->dims[x->rank - 1] : 1;
  gint64 dims[] = { x->dims[0], channels,
    x->rank > 2 ? cvcl_net_count (x->rank - 3, x->dims + 2) : 1, width };
  CvclNetTensor map;
  for (guint i = 0; i < 4; i++)
    given[i] = cvcl_net_get_floats (node, i + 1, channels);
  if (!cvcl_net_reshape (node, x, 4, dims, &map) || !cvcl_net_check_map (node, &map))
    return FALSE;

  gfloat *weights = cvcl_net_graph_floats (node->graph, 2 * channels), *bias = weights + channels;
  for (gint64 c = 0; c < channels; c++) {
    weights[c] = (gfloat) (given[0][c] / sqrt (given[3][c] + epsilon));
    bias[c] = (gfloat) (given[1][c] - (gdouble) weights[c] * given[2][c]);
  }

  CvclNetLayer layer = { .kind = CVCL_NET_DEPTHWISE,
    .out = { channels, dims[2], width },
    .y = CVCL_NET_POINT,
    .x = CVCL_NET_POINT,
    .groups = channels,
    .weights = weights,
    .bias = bias };
  CvclNetTensor y;
  return cvcl_net_emit_layer (node, x->rank == 4 ? x : &map, layer, &y) &&
      cvcl_net_reshape (node, &y, x->rank, x->dims, cvcl_net_output (node, 0));
}

const CvclNetOperator cvcl_net_normalisations_operators[] = {
  { "BatchNormalization", lower_batch_normalization, 5, 5, 1,
      " epsilon momentum training_mode spatial is_test ", .variant = 0 },
  { "GroupNormalization", lower_group_normalization, 3, 3, 1, " epsilon num_groups stash_type ",
      .variant = 0 },
  { "InstanceNormalization", lower_group_normalization, 3, 3, 1, " epsilon ", .variant = 0 },
  { "LayerNormalization", lower_layer_normalization, 2, 3, 1, " axis epsilon stash_type ",
      .variant = TRUE },
  { "LogSoftmax", lower_softmax, 1, 1, 1, " axis ", .variant = TRUE },
  { "LpNormalization", lower_lp_normalization, 1, 1, 1, " axis p ", .variant = 0 },
  { "RMSNormalization", lower_layer_normalization, 2, 2, 1, " axis epsilon stash_type ",
      .variant = FALSE },
  { "Softmax", lower_softmax, 1, 1, 1, " axis ", .variant = FALSE },
  { 0 },
};
