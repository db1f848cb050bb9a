/* Elementwise steps, and their folding on the host.
 *
 * Integers stay exact. Where their range follows from the graph, a result that may not be exact is
 * refused. Where it depends on the data, the kernel checks each result, and gives NaN for it. */
#include "net/ops/node.h"

#include <math.h>

#define limit(x, low, high) fmin (fmax (x, low), high)
#define sigmoid(x) (1 / (1 + exp (-(x))))
#define silu(x) (sigmoid (x) * (x))
#define truth(condition) ((gdouble) (condition))
#define sign(x) (truth ((x) > 0) - truth ((x) < 0))
#define quotient(x, y) trunc ((x) / (y))

#define FUNCTION_CASE(NAME, op, a_name, a_default, b_name, b_default, formula) \
  case CVCL_NET_##NAME: \
    return formula;
#define ARITHMETIC_CASE(NAME, op, formula) \
  case CVCL_NET_##NAME: \
    return formula;

static const CvclNetKernel where = { cvcl_source_net_plain_where, "net_where", CVCL_NET_BY_VECTORS,
  .reads_other = TRUE, .reads_third = TRUE };

gdouble
cvcl_net_calculate (CvclNetArithmetic arithmetic, gdouble x, gdouble y)
{
  switch (arithmetic) {
    CVCL_NET_ARITHMETIC (ARITHMETIC_CASE)
    CVCL_NET_SLOW_ARITHMETIC (ARITHMETIC_CASE)
    CVCL_NET_UNARY (ARITHMETIC_CASE)
    CVCL_NET_SLOW_UNARY (ARITHMETIC_CASE)
    default:
      return x;
  }
}

gdouble
cvcl_net_evaluate (CvclNetActivation activation, gdouble x)
{
  gdouble a = activation.a, b = activation.b;

  switch (activation.function) {
    CVCL_NET_FUNCTIONS (FUNCTION_CASE)
    default:
      return x;
  }
}

/* What a type holds, up to `most` either way. */
static CvclNetRange
room_of (gint integer, gdouble most)
{
  const CvclNetElement *type = cvcl_net_onnx_type (integer);

  return (CvclNetRange){ fmax (type->low, -most), fmin (type->high, most) };
}

static gboolean
is_within (CvclNetRange range, CvclNetRange room)
{
  return range.low >= room.low && range.high <= room.high;
}

static gboolean
is_known (CvclNetRange range)
{
  return isfinite (range.low) && isfinite (range.high);
}

static gdouble
extent_of (CvclNetRange range)
{
  return fmax (fabs (range.low), fabs (range.high));
}

/* Not known where the kernel must look at the operands. */
static CvclNetRange
range_after (CvclNetArithmetic arithmetic, CvclNetRange x, CvclNetRange y)
{
  CvclNetRange range = { INFINITY, -INFINITY };
  gboolean divides = arithmetic == CVCL_NET_WHOLE_QUOTIENT || arithmetic == CVCL_NET_MODULO ||
      arithmetic == CVCL_NET_REMAINDER;

  if (!is_known (x) || !is_known (y) ||
      (divides &&
          (y.low * y.high <= 0 || fmax (extent_of (x), extent_of (y)) >= CVCL_NET_WHOLE_LIMIT)))
    return (CvclNetRange){ -INFINITY, INFINITY };
  if (arithmetic <= CVCL_NET_AT_LEAST)
    return (CvclNetRange){ 0, 1 };
  if (arithmetic == CVCL_NET_MODULO)
    return (CvclNetRange){ fmin (y.low + 1, 0), fmax (y.high - 1, 0) };
  if (arithmetic == CVCL_NET_REMAINDER)
    return (CvclNetRange){ fmin (x.low, 0), fmax (x.high, 0) };
  /* The rest are monotonic on either side of 0. */
  for (guint i = 0; i < 6; i++) {
    gdouble at = i < 2 ? x.low : i < 4 ? x.high : limit (0, x.low, x.high);
    gdouble value = cvcl_net_calculate (arithmetic, at, i % 2 ? y.low : y.high);

    range = (CvclNetRange){ fmin (range.low, value), fmax (range.high, value) };
  }
  return range;
}

static gboolean
fold (CvclNetNode *node, const CvclNetStep *step, gint integer, CvclNetTensor *result)
{
  const CvclNetTensor *a = &step->input;
  CvclNetTensor once = *a, y;

  /* What both operands repeat is worked out once. */
  CvclNetTensor other = step->other;
  for (guint i = 0; i < a->rank; i++)
    if (a->strides[i] == 0 && other.strides[i] == 0)
      once.dims[i] = other.dims[i] = MIN (a->dims[i], 1);
  if (!cvcl_net_new_constant (node, once.rank, once.dims, integer, &y))
    return FALSE;
  for (gint64 i = cvcl_net_size (&y); i-- > 0;) {
    gdouble value = cvcl_net_evaluate (step->activation,
        cvcl_net_calculate (
            step->arithmetic, cvcl_net_read (node, &once, i), cvcl_net_read (node, &other, i)));

    if (integer && !is_within ((CvclNetRange){ value, value }, room_of (integer, INFINITY)))
      return cvcl_net_refuse (node, "divides by zero or overflows");
    cvcl_net_write (node, &y, i, integer ? trunc (value) : value);
  }
  if (!cvcl_net_spread (node, &y, a))
    return FALSE;
  *result = y;
  return TRUE;
}

/* The operand whose order in memory the result takes, or NULL. */
static const CvclNetTensor *
leader (const CvclNetTensor *a, const CvclNetTensor *b)
{
  if (!cvcl_net_is_constant (a) && !cvcl_net_is_broadcast (a))
    return a;
  return cvcl_net_is_broadcast (b) ? a : b;
}

static gboolean
keep_exact (CvclNetNode *node, CvclNetStep *step)
{
  gboolean rounds = (step->arithmetic >= CVCL_NET_SUM && step->arithmetic <= CVCL_NET_PRODUCT) ||
      step->arithmetic == CVCL_NET_SLOPE;
  CvclNetRange room = room_of (step->output.integer, rounds ? CVCL_NET_WHOLE_LIMIT - 1 : INFINITY);
  CvclNetRange range = range_after (
      step->arithmetic, cvcl_net_range (node, &step->input), cvcl_net_range (node, &step->other));

  step->output.range = range;
  step->mode = is_known (range) ? 0 : CVCL_NET_CHECKED;
  step->settings[0] = (gfloat) room.low;
  step->settings[1] = (gfloat) room.high;
  return !is_known (range) || is_within (range, room) ||
      cvcl_net_past_limit (node,
          "computes integers from %.0f to %.0f, but only those from %.0f to %.0f are exact",
          range.low, range.high, room.low, room.high);
}

/* Of a step that lacks its output. `other` is the input again if there is only one operand. */
static gboolean
emit_map (CvclNetNode *node, CvclNetStep step, gint integer, CvclNetTensor *result)
{
  const CvclNetTensor *a = &step.input, *b = &step.other;

  if (cvcl_net_is_constant (a) && cvcl_net_is_constant (b))
    return fold (node, &step, integer, result);
  if (!cvcl_net_new_scratch (node, a->rank, a->dims, leader (a, b), &step.output))
    return FALSE;
  step.output.integer = integer;
  if (integer == CVCL_NET_BOOL && !a->integer)
    step.output.range = (CvclNetRange){ 0, 1 };
  else if (integer && !keep_exact (node, &step))
    return FALSE;
  *result = step.output;
  return cvcl_net_emit (node, &step, 1);
}

gboolean
cvcl_net_combine (CvclNetNode *node, CvclNetArithmetic arithmetic, const CvclNetTensor *a,
    const CvclNetTensor *b, CvclNetTensor *result)
{
  CvclNetTensor pair[] = { *a, *b };

  if (!a->integer != !b->integer)
    return cvcl_net_refuse (node, "mixes integers and floats");
  if (a->integer && arithmetic == CVCL_NET_QUOTIENT)
    arithmetic = CVCL_NET_WHOLE_QUOTIENT;
  return cvcl_net_broadcast (node, pair, 0) &&
      emit_map (node, (CvclNetStep){ CVCL_NET_MAP, pair[0], pair[1], .arithmetic = arithmetic },
          arithmetic <= CVCL_NET_AT_LEAST ? CVCL_NET_BOOL : a->integer, result);
}

gboolean
cvcl_net_combine_scalar (CvclNetNode *node, CvclNetArithmetic arithmetic, const CvclNetTensor *a,
    gdouble b, CvclNetTensor *result)
{
  return cvcl_net_combine (node, arithmetic, a, cvcl_net_scalar (node, b, a->integer), result);
}

gboolean
cvcl_net_apply (
    CvclNetNode *node, CvclNetArithmetic unary, const CvclNetTensor *x, CvclNetTensor *result)
{
  return (unary <= CVCL_NET_TRUNCATE || cvcl_net_check_floats (node, x)) &&
      emit_map (
          node, (CvclNetStep){ CVCL_NET_MAP, *x, *x, .arithmetic = unary }, x->integer, result);
}

gboolean
cvcl_net_activate (
    CvclNetNode *node, CvclNetActivation activation, const CvclNetTensor *x, CvclNetTensor *result)
{
  return cvcl_net_check_floats (node, x) &&
      emit_map (node, (CvclNetStep){ CVCL_NET_MAP, *x, *x, .activation = activation }, 0, result);
}

gboolean
cvcl_net_choose (CvclNetNode *node, const CvclNetTensor *condition, const CvclNetTensor *a,
    const CvclNetTensor *b, CvclNetTensor *result)
{
  CvclNetTensor all[] = { *a, *b, *condition }, y;

  if (!a->integer != !b->integer)
    return cvcl_net_refuse (node, "mixes integers and floats");
  if (!cvcl_net_broadcast (node, all, 0) || !cvcl_net_broadcast (node, all + 1, 0) ||
      !cvcl_net_broadcast (node, all, 0))
    return FALSE;
  if (cvcl_net_is_scalar (condition)) {
    *result = all[cvcl_net_read (node, condition, 0) == 0];
    return TRUE;
  }
  if (cvcl_net_is_constant (a) && cvcl_net_is_constant (b) && cvcl_net_is_constant (condition)) {
    if (!cvcl_net_new_constant (node, all->rank, all->dims, a->integer, &y))
      return FALSE;
    for (gint64 i = cvcl_net_size (&y); i-- > 0;)
      cvcl_net_write (
          node, &y, i, cvcl_net_read (node, &all[cvcl_net_read (node, all + 2, i) == 0], i));
    *result = y;
    return TRUE;
  }
  if (!cvcl_net_new_scratch (
          node, all->rank, all->dims, leader (leader (all, all + 1), all + 2), &y))
    return FALSE;

  CvclNetRange p = cvcl_net_range (node, a), q = cvcl_net_range (node, b);
  y.integer = a->integer;
  if (is_known (cvcl_net_range (node, condition)))
    y.range = (CvclNetRange){ fmin (p.low, q.low), fmax (p.high, q.high) };
  *result = y;
  return cvcl_net_emit (node,
      &(CvclNetStep){ CVCL_NET_KERNEL, all[0], all[1], y, .kernel = &where, .third = all[2] }, 1);
}

/* All floats are one type here, whose width the precision decides. */
gboolean
cvcl_net_cast (CvclNetNode *node, const CvclNetTensor *x, gint integer, CvclNetTensor *result)
{
  CvclNetStep step = { CVCL_NET_MAP, *x, *x, .arithmetic = CVCL_NET_TRUNCATE };
  gboolean constant = cvcl_net_is_constant (x);

  if (integer == x->integer) {
    *result = *x;
    return TRUE;
  }
  if (integer == CVCL_NET_BOOL)
    return cvcl_net_combine_scalar (node, CVCL_NET_UNEQUAL, x, 0, result);
  if (!constant &&
      (!integer || (x->integer && is_within (x->range, room_of (integer, INFINITY))))) {
    *result = *x;
    result->integer = integer;
    return TRUE;
  }
  if (!x->integer)
    step.input.range = step.other.range = (CvclNetRange){ -INFINITY, INFINITY };
  return emit_map (node, step, integer, result);
}
