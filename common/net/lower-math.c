/* Arithmetic, activations, reductions and matrix products. */
#include "net/lower.h"

#include <float.h>
#include <math.h>

/* Gives both views the same rank, and the same dimensions but for the last `kept`. */
static gboolean
broadcast (CvclNetNode *node, CvclNetTensor pair[2], guint kept)
{
  guint rank = MAX (pair[0].rank, pair[1].rank);

  for (CvclNetTensor *view = pair; view < pair + 2; view++) {
    guint added = rank - view->rank;

    for (guint i = rank; i-- > 0;) {
      view->dims[i] = i < added ? 1 : view->dims[i - added];
      view->strides[i] = i < added ? 0 : view->strides[i - added];
    }
    view->rank = rank;
  }
  for (guint i = 0; i + kept < rank; i++) {
    guint thin = pair[0].dims[i] == 1 ? 0 : 1;

    if (pair[0].dims[i] == pair[1].dims[i])
      continue;
    if (pair[thin].dims[i] != 1)
      return cvcl_net_refuse (node,
          "has inputs that do not fit together: %" G_GINT64_FORMAT " against %" G_GINT64_FORMAT,
          pair[0].dims[i], pair[1].dims[i]);
    pair[thin].dims[i] = pair[!thin].dims[i];
    pair[thin].strides[i] = 0;
  }
  return TRUE;
}

static gboolean
fold (CvclNetNode *node, CvclNetArithmetic arithmetic, const CvclNetTensor pair[2],
    CvclNetTensor *result)
{
  gboolean integer = cvcl_net_is_integer (node, &pair[0]);

  if (integer != cvcl_net_is_integer (node, &pair[1]))
    return cvcl_net_refuse (node, "mixes integers and floats");
  if (!cvcl_net_new_constant (node, pair->rank, pair->dims, integer, result))
    return FALSE;
  for (gint64 i = cvcl_net_count (pair->rank, pair->dims); i-- > 0;) {
    gdouble a = cvcl_net_read (node, &pair[0], i), b = cvcl_net_read (node, &pair[1], i);
    gdouble value = arithmetic == CVCL_NET_SUM ? a + b
        : arithmetic == CVCL_NET_DIFFERENCE    ? a - b
        : arithmetic == CVCL_NET_PRODUCT       ? a * b
                                               : a / b;

    if (integer && !isfinite (value))
      return cvcl_net_refuse (node, "divides by zero or overflows");
    cvcl_net_write (node, result, i, integer ? trunc (value) : value);
  }
  return TRUE;
}

gboolean
cvcl_net_combine (CvclNetNode *node, CvclNetArithmetic arithmetic, const CvclNetTensor *a,
    const CvclNetTensor *b, CvclNetTensor *result)
{
  CvclNetTensor pair[] = { *a, *b };

  if (!broadcast (node, pair, 0))
    return FALSE;
  if (cvcl_net_is_constant (a) && cvcl_net_is_constant (b))
    return fold (node, arithmetic, pair, result);

  const CvclNetTensor *like = !cvcl_net_is_constant (a) && cvcl_net_same_shape (a, pair) ? a
      : cvcl_net_same_shape (b, pair)                                                    ? b
                                                                                         : NULL;
  return cvcl_net_new_scratch (node, pair->rank, pair->dims, like, result) &&
      cvcl_net_emit (node,
          &(CvclNetStep){ CVCL_NET_MAP, pair[0], pair[1], *result, .arithmetic = arithmetic }, 1);
}

static gboolean
activate (CvclNetNode *node, const CvclNetTensor *x, CvclNetActivation activation)
{
  CvclNetTensor *y = cvcl_net_output (node, 0);

  return cvcl_net_new_scratch (node, x->rank, x->dims, x, y) &&
      cvcl_net_emit (
          node, &(CvclNetStep){ CVCL_NET_MAP, *x, .output = *y, .activation = activation }, 1);
}

/* Exporters write SiLU as x * Sigmoid (x), and HardSwish likewise. */
static gboolean
is_gate (const CvclNetNode *node, const CvclNetTensor *gate, const CvclNetTensor *x,
    CvclNetActivation *gated)
{
  const CvclNetStep *step = cvcl_net_buffer (node->graph, gate)->writer;

  if (!step || step->kind != CVCL_NET_MAP || !cvcl_net_same_view (&step->output, gate) ||
      !cvcl_net_same_view (&step->input, x))
    return FALSE;
  *gated = step->activation;
  gated->function = gated->function == CVCL_NET_SIGMOID ? CVCL_NET_SILU : CVCL_NET_HARD_SWISH;
  return step->activation.function == CVCL_NET_SIGMOID ||
      step->activation.function == CVCL_NET_HARD_SIGMOID;
}

static gboolean
is_feature_map (const CvclNetTensor *x)
{
  return x->rank == 4 && x->place == CVCL_NET_SCRATCH && x->strides[1] == 1;
}

static gboolean
lower_arithmetic (CvclNetNode *node)
{
  const CvclNetTensor *a = cvcl_net_input (node, 0), *b = cvcl_net_input (node, 1);
  CvclNetArithmetic arithmetic = node->call->op->variant;
  CvclNetActivation gated;

  if (arithmetic == CVCL_NET_PRODUCT && is_gate (node, b, a, &gated))
    return activate (node, a, gated);
  if (arithmetic == CVCL_NET_PRODUCT && is_gate (node, a, b, &gated))
    return activate (node, b, gated);
  if (arithmetic != CVCL_NET_SUM || !is_feature_map (a) || !is_feature_map (b) ||
      !cvcl_net_same_shape (a, b))
    return cvcl_net_combine (node, arithmetic, a, b, cvcl_net_output (node, 0));

  /* The later of the two continues its chain. */
  CvclNetLayer layer = { .kind = CVCL_NET_ADD,
    .out = { a->dims[1], a->dims[2], a->dims[3] },
    .y = CVCL_NET_POINT,
    .x = CVCL_NET_POINT,
    .operand = a->buffer < b->buffer ? *a : *b };
  return cvcl_net_emit_layer (
      node, a->buffer < b->buffer ? b : a, layer, cvcl_net_output (node, 0));
}

static gboolean
lower_activation (CvclNetNode *node)
{
  CvclNetActivation activation = { node->call->op->variant, 0, INFINITY };

  if (activation.function == CVCL_NET_LEAKY) {
    activation.a = cvcl_net_get_float (node, "alpha", 0.01f);
  } else if (activation.function == CVCL_NET_HARD_SIGMOID) {
    activation.a = cvcl_net_get_float (node, "alpha", 0.2f);
    activation.b = cvcl_net_get_float (node, "beta", 0.5f);
  } else if (activation.function == CVCL_NET_HARD_SWISH) {
    activation.a = 1.0f / 6;
    activation.b = 0.5f;
  }
  return activate (node, cvcl_net_input (node, 0), activation);
}

static gfloat
get_bound (CvclNetNode *node, const gchar *name, guint input, gfloat otherwise)
{
  const gfloat *given = cvcl_net_input (node, input) ? cvcl_net_get_floats (node, input, 1) : NULL;

  return given ? *given : cvcl_net_get_float (node, name, otherwise);
}

static gboolean
lower_clip (CvclNetNode *node)
{
  gfloat low = get_bound (node, "min", 1, -FLT_MAX), high = get_bound (node, "max", 2, FLT_MAX);

  return activate (
      node, cvcl_net_input (node, 0), (CvclNetActivation){ CVCL_NET_CLAMP, low, high });
}

static gboolean
lower_softmax (CvclNetNode *node)
{
  const CvclNetTensor *x = cvcl_net_input (node, 0);
  gboolean flattens = node->model->opset < 13;
  guint axis =
      cvcl_net_check_axis (node, cvcl_net_get_int (node, "axis", flattens ? 1 : -1), x->rank);
  guint order[CVCL_NET_MAX_RANK] = { 0, 1, 2, 3, 4, 5 };
  CvclNetTensor rows = *x, y;

  if (!cvcl_net_ok (node))
    return FALSE;
  if (flattens) {
    rows.dims[axis] = cvcl_net_count (x->rank - axis, x->dims + axis);
    if (!cvcl_net_reshape (node, x, axis + 1, rows.dims, &rows))
      return FALSE;
  }
  if (!cvcl_net_new_scratch (node, rows.rank, rows.dims, &rows, &y))
    return FALSE;
  order[axis] = rows.rank - 1;
  order[rows.rank - 1] = axis;

  CvclNetStep step = { CVCL_NET_SOFTMAX, cvcl_net_permute (&rows, order),
    .output = cvcl_net_permute (&y, order) };
  return cvcl_net_emit (node, &step, 3) &&
      cvcl_net_reshape (node, &y, x->rank, x->dims, cvcl_net_output (node, 0));
}

static gboolean
lower_global_average (CvclNetNode *node)
{
  const CvclNetTensor *x = cvcl_net_input (node, 0);
  gint64 dims[CVCL_NET_MAX_RANK] = { x->dims[0], x->dims[1], 1, 1, 1, 1 };
  CvclNetStep step = { .kind = CVCL_NET_MEAN };

  if (x->rank < 3)
    return cvcl_net_refuse (node, "has an input of fewer than 3 dimensions");

  gint64 area = cvcl_net_count (x->rank - 2, x->dims + 2);
  return cvcl_net_reshape (node, x, 3, (gint64[]){ dims[0], dims[1], area }, &step.input) &&
      cvcl_net_new_scratch (node, 3, dims, NULL, &step.output) &&
      cvcl_net_emit (node, &step, (gdouble) area) &&
      cvcl_net_reshape (node, &step.output, x->rank, dims, cvcl_net_output (node, 0));
}

static gboolean
lower_matmul (CvclNetNode *node)
{
  CvclNetTensor pair[] = { *cvcl_net_input (node, 0), *cvcl_net_input (node, 1) };
  CvclNetTensor *y = cvcl_net_output (node, 0);

  if (pair[0].rank < 2 || pair[1].rank < 2)
    return cvcl_net_refuse (node, "has an input of fewer than 2 dimensions");
  if (!broadcast (node, pair, 2))
    return FALSE;

  guint last = pair->rank - 1;
  CvclNetTensor shape = pair[0];
  shape.dims[last] = pair[1].dims[last];
  if (pair[0].dims[last] != pair[1].dims[last - 1])
    return cvcl_net_refuse (node, "has matrices that do not fit together");
  return cvcl_net_new_scratch (node, shape.rank, shape.dims, NULL, y) &&
      cvcl_net_emit (node, &(CvclNetStep){ CVCL_NET_MATMUL, pair[0], pair[1], .output = *y },
          (gdouble) pair[0].dims[last]);
}

const CvclNetOperator cvcl_net_math_operators[] = {
  { "Add", lower_arithmetic, 2, 2, 1, "", CVCL_NET_SUM },
  { "Clip", lower_clip, 1, 3, 1, " min max ", 0 },
  { "Div", lower_arithmetic, 2, 2, 1, "", CVCL_NET_QUOTIENT },
  { "GlobalAveragePool", lower_global_average, 1, 1, 1, "", 0 },
  { "HardSigmoid", lower_activation, 1, 1, 1, " alpha beta ", CVCL_NET_HARD_SIGMOID },
  { "HardSwish", lower_activation, 1, 1, 1, "", CVCL_NET_HARD_SWISH },
  { "LeakyRelu", lower_activation, 1, 1, 1, " alpha ", CVCL_NET_LEAKY },
  { "MatMul", lower_matmul, 2, 2, 1, "", 0 },
  { "Mul", lower_arithmetic, 2, 2, 1, "", CVCL_NET_PRODUCT },
  { "Relu", lower_activation, 1, 1, 1, "", CVCL_NET_CLAMP },
  { "Sigmoid", lower_activation, 1, 1, 1, "", CVCL_NET_SIGMOID },
  { "Softmax", lower_softmax, 1, 1, 1, " axis ", 0 },
  { "Sub", lower_arithmetic, 2, 2, 1, "", CVCL_NET_DIFFERENCE },
  { 0 },
};
