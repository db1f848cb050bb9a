/* Finds the activations and normalisations that exporters spell out. The steps that they replace
 * stay in the graph, and are swept away unless something else reads them. */
#include "net/ops/node.h"

#include <math.h>

/* The map that wrote exactly this view, or NULL. */
static const CvclNetStep *
map_of (const CvclNetNode *node, const CvclNetTensor *tensor)
{
  const CvclNetStep *step = cvcl_net_buffer (node->graph, tensor)->writer;

  return step && step->kind == CVCL_NET_MAP && !step->output.integer &&
          cvcl_net_same_view (&step->output, tensor)
      ? step
      : NULL;
}

/* An activation is written in many orders, so it is recognised by its values. That is sound for a
 * short formula that is smooth but for one clamp: it cannot agree at every probe and not between.
 */
#define FORMULA_BUDGET 24
#define CLAMP_COST 13

static gint
cost_of (const CvclNetStep *step)
{
  switch (step->arithmetic) {
    case CVCL_NET_FIRST:
      break;
    case CVCL_NET_SUM:
    case CVCL_NET_DIFFERENCE:
    case CVCL_NET_PRODUCT:
    case CVCL_NET_QUOTIENT:
    case CVCL_NET_ERF:
      return 1;
    default:
      return FORMULA_BUDGET + 1;
  }
  switch (step->activation.function) {
    case CVCL_NET_SIGMOID:
    case CVCL_NET_TANH:
    case CVCL_NET_SOFTPLUS:
      return 1;
    default:
      return CLAMP_COST;
  }
}

/* The value of `tensor` where `root` is x; NaN if it depends on anything else. */
static gdouble
trace (const CvclNetNode *node, const CvclNetTensor *tensor, const CvclNetTensor *root, gdouble x,
    gint *budget)
{
  const CvclNetStep *step = cvcl_net_buffer (node->graph, tensor)->writer;

  if (cvcl_net_same_view (tensor, root))
    return x;
  if (cvcl_net_is_scalar (tensor))
    return cvcl_net_read (node, tensor, 0);
  /* A sum of two feature maps is a layer. */
  if (step && step->kind == CVCL_NET_CHAIN && step->layers->kind == CVCL_NET_ADD &&
      cvcl_net_same_view (&step->output, tensor) && --*budget >= 0)
    return trace (node, &step->input, root, x, budget) +
        trace (node, &step->layers->operand, root, x, budget);
  if (!step || !map_of (node, tensor) || (*budget -= cost_of (step)) < 0)
    return NAN;

  gdouble a = trace (node, &step->input, root, x, budget);
  gdouble b =
      CVCL_NET_IS_BINARY (step->arithmetic) ? trace (node, &step->other, root, x, budget) : 0;
  if (isnan (a) || isnan (b))
    return NAN;
  return cvcl_net_evaluate (step->activation, cvcl_net_calculate (step->arithmetic, a, b));
}

static gboolean
follows (const CvclNetNode *node, const CvclNetTensor *result, const CvclNetTensor *root,
    CvclNetActivation function)
{
  for (gint i = 0; i < 120; i++) {
    /* Closely from 0.01 to 300, and then far out. */
    gint rung = i / 2;
    gdouble size = rung < 54 ? 0.01 * pow (1.215, rung) : pow (1e5, rung - 53);
    gdouble x = i % 2 ? size : -size, wanted = cvcl_net_evaluate (function, x);
    gint budget = FORMULA_BUDGET;

    if (!(fabs (trace (node, result, root, x, &budget) - wanted) <= 1e-6 * fmax (fabs (wanted), 1)))
      return FALSE;
  }
  return TRUE;
}

/* Tries `root`, and what lies up to `depth` steps before it, as the activation's input. */
static gboolean
find_activation (CvclNetNode *node, CvclNetTensor *result, const CvclNetTensor *root, guint depth)
{
  static const CvclNetActivation functions[] = { { CVCL_NET_SILU, 0, 0 },
    { CVCL_NET_HARD_SWISH, 1.0f / 6, 0.5f }, { CVCL_NET_HARD_SWISH, 0.2f, 0.5f },
    { CVCL_NET_HARD_SIGMOID, 1.0f / 6, 0.5f }, { CVCL_NET_GELU, 0, 0 },
    { CVCL_NET_GELU_TANH, 0, 0 }, { CVCL_NET_MISH, 0, 0 } };
  const CvclNetStep *step = map_of (node, root);

  if (cvcl_net_is_constant (root))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (functions); i++)
    if (follows (node, result, root, functions[i]))
      return cvcl_net_activate (node, functions[i], root, result);
  return step && depth > 0 &&
      (find_activation (node, result, &step->input, depth - 1) ||
          (CVCL_NET_IS_BINARY (step->arithmetic) &&
              find_activation (node, result, &step->other, depth - 1)));
}

/* The map of that arithmetic that wrote the buffer which `tensor` broadcasts, or NULL. */
static const CvclNetStep *
source_of (const CvclNetNode *node, const CvclNetTensor *tensor, CvclNetArithmetic arithmetic)
{
  CvclNetTensor once = *tensor;

  for (guint i = 0; i < once.rank; i++)
    if (once.strides[i] == 0)
      once.dims[i] = 1;

  const CvclNetStep *step = map_of (node, &once);
  return step && step->arithmetic == arithmetic ? step : NULL;
}

/* What `tensor` is the mean of, along `*axes`, with each mean where it belongs; or NULL. */
static const CvclNetTensor *
averaged_by (const CvclNetNode *node, const CvclNetTensor *tensor, guint *axes)
{
  const CvclNetBuffer *buffer = cvcl_net_buffer (node->graph, tensor);

  *axes = buffer->mean_axes;
  if (!buffer->mean_axes || tensor->rank != buffer->averaged.rank || tensor->offset != 0)
    return NULL;
  for (guint i = 0; i < tensor->rank; i++) {
    const CvclNetTensor *means = &buffer->writer->output;

    if (*axes >> i & 1 ? tensor->dims[i] > 1 && tensor->strides[i] != 0
                       : tensor->dims[i] != means->dims[i] ||
                (means->dims[i] > 1 && tensor->strides[i] != means->strides[i]))
      return NULL;
  }
  return &buffer->averaged;
}

/* x if `tensor` is x less its mean along those axes, or NULL. */
static const CvclNetTensor *
centred_from (const CvclNetNode *node, const CvclNetTensor *tensor, guint axes)
{
  const CvclNetStep *step = map_of (node, tensor);
  const CvclNetTensor *x = NULL;
  guint own_axes = 0;

  if (step && step->arithmetic == CVCL_NET_DIFFERENCE)
    x = averaged_by (node, &step->other, &own_axes);
  return x && own_axes == axes && cvcl_net_same_view (x, &step->input) ? &step->input : NULL;
}

/* d / sqrt (mean (d * d) + epsilon), where d may be x - mean (x). */
static gboolean
find_normalisation (CvclNetNode *node, const CvclNetStep *last, CvclNetTensor *result)
{
  const CvclNetStep *inverse = last->arithmetic == CVCL_NET_PRODUCT
      ? source_of (node, &last->other, CVCL_NET_RECIPROCAL)
      : NULL;
  const CvclNetStep *root = inverse || last->arithmetic == CVCL_NET_QUOTIENT
      ? source_of (node, inverse ? &inverse->input : &last->other, CVCL_NET_ROOT)
      : NULL;
  const CvclNetStep *sum = root ? source_of (node, &root->input, CVCL_NET_SUM) : NULL;
  guint axes = 0;

  if (!sum || !cvcl_net_is_scalar (&sum->other) || sum->output.rank != last->output.rank)
    return FALSE;

  const CvclNetTensor *squares = averaged_by (node, &sum->input, &axes);
  const CvclNetStep *square = squares ? map_of (node, squares) : NULL;
  if (!square || square->arithmetic != CVCL_NET_PRODUCT ||
      !cvcl_net_same_view (&square->input, &square->other))
    return FALSE;

  /* Some models subtract the mean twice, once for each use. */
  const CvclNetTensor *x = centred_from (node, &last->input, axes);
  const CvclNetTensor *again = centred_from (node, &square->input, axes);
  gboolean centres = x && again && cvcl_net_same_view (x, again);
  return (centres || cvcl_net_same_view (&last->input, &square->input)) &&
      cvcl_net_normalise (node, centres ? x : &last->input, axes, centres,
          (gfloat) cvcl_net_read (node, &sum->other, 0), result);
}

gboolean
cvcl_net_recognise (CvclNetNode *node, CvclNetTensor *result)
{
  const CvclNetStep *last = map_of (node, result);

  if (last && (last->arithmetic == CVCL_NET_PRODUCT || last->arithmetic == CVCL_NET_QUOTIENT) &&
      !find_normalisation (node, last, result))
    find_activation (node, result, &last->output, 3);
  return cvcl_net_ok (node);
}

gboolean
cvcl_net_recognise_expectation (CvclNetNode *node, const CvclNetTensor *shares, guint axis,
    const CvclNetTensor *values, gfloat bias, CvclNetTensor *result)
{
  static const CvclNetKernel expect = { cvcl_source_net_plain_expect, "net_expect",
    CVCL_NET_BY_ROWS, .reads_other = TRUE };
  const CvclNetStep *softmax = cvcl_net_buffer (node->graph, shares)->writer;
  gint64 dims[CVCL_NET_MAX_RANK] = { 1, 1, 1, 1, 1, 1 };

  if (!softmax || !softmax->kernel || !g_str_equal (softmax->kernel->name, "net_softmax") ||
      !cvcl_net_is_whole (node->graph, shares) || shares->dims[axis] == 1)
    return FALSE;

  /* The shares may have been transposed since. */
  const CvclNetTensor *made = &softmax->output;
  CvclNetStep step = { CVCL_NET_KERNEL, softmax->input, .kernel = &expect, .axes = 1u << axis,
    .settings = { bias } };
  step.input.rank = shares->rank;
  for (guint i = 0; i < shares->rank; i++) {
    guint k = i == axis ? made->rank - 1 : 0;

    while (k < made->rank &&
        (made->dims[k] != shares->dims[i] || made->strides[k] != shares->strides[i]))
      k++;
    if (k == made->rank && shares->dims[i] > 1)
      return FALSE;
    step.input.dims[i] = shares->dims[i];
    step.input.strides[i] = k < made->rank ? softmax->input.strides[k] : 0;
  }

  CvclNetTensor shape = cvcl_net_narrow (shares, axis, 0, 1);
  dims[axis] = shares->dims[axis];
  if (!cvcl_net_reshape (node, values, shape.rank, dims, &step.other) ||
      !cvcl_net_spread (node, &step.other, &step.input) ||
      !cvcl_net_new_scratch (node, shape.rank, shape.dims, &step.input, &step.output))
    return FALSE;
  *result = step.output;
  return cvcl_net_emit (node, &step, 4 * (gdouble) dims[axis]);
}
