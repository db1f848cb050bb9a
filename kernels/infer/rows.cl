/* From a network's outputs to the rows whose score reaches a threshold. */

#include "kernels/common/device.h"
#include "kernels/infer/rows.h"

INLINE float
value_at (__global const float *values, InferColumns columns, int row, int column)
{
  return values[columns.offset + row * columns.row + column * columns.column];
}

/* A GPU's item would otherwise wait for one load after another. */
#define AT_ONCE (CVCL_GPU ? 20 : 1)

/* The last column stands in for those past it. */
INLINE void
read_values (__global const float *values, InferColumns columns, int row, int first, float *read)
{
  __global const float *start = values + (columns.offset + row * columns.row);

#pragma unroll
  for (int i = 0; i < AT_ONCE; i++)
    read[i] = start[min (first + i, columns.count - 1) * columns.column];
}

/* The first class with the highest score. */
INLINE int
best_class (__global const float *values, InferColumns scores, int row, float *score)
{
  int best = 0;

  *score = value_at (values, scores, row, 0);
#pragma unroll 1
  for (int first = 1; first < scores.count; first += AT_ONCE) {
    float others[AT_ONCE], most = *score;

    read_values (values, scores, row, first, others);
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      most = others[i] > most ? others[i] : most;
    if (!(most > *score))
      continue;
    *score = most;
#pragma unroll
    for (int i = AT_ONCE - 1; i >= 0; i--)
      best = others[i] == most ? first + i : best;
  }
  return best;
}

/* A sigmoid is the softmax of the logit and a 0. */
INLINE float
probability_of (__global const float *values, InferColumns logits, int row, float logit, bool alone)
{
  float sum = alone;

#pragma unroll 1
  for (int i = 0; i <= (alone ? 0 : logits.count); i++)
    sum += exp ((alone ? 0 : value_at (values, logits, row, i)) - logit);
  return 1 / sum;
}

INLINE void
copy_values (__global const float *values, InferColumns columns, int row, __global float *out)
{
#pragma unroll 1
  for (int first = 0; first < columns.count; first += AT_ONCE) {
    float read[AT_ONCE];

    read_values (values, columns, row, first, read);
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      if (first + i < columns.count)
        out[first + i] = read[i];
  }
}

INLINE void
pick (__global const float *values, const InferRows *rows, const InferPart *part, int row,
    float threshold, __global InferTally *tally, uint before, uint room)
{
  float objectness = part->objectness.count ? value_at (values, part->objectness, row, 0) : 1,
        score;

  /* Most rows could not reach the threshold with any class. */
  if (!(objectness >= (rows->scoring == INFER_GEOMETRIC ? 0.999f * threshold : 1) * threshold))
    return;

  int label = best_class (values, part->scores, row, &score);
  if (rows->scoring == INFER_PLAIN)
    score *= objectness;
  else if (rows->scoring == INFER_GEOMETRIC)
    score = sqrt (clamp (score, 0.0f, 1.0f) * clamp (objectness, 0.0f, 1.0f));
  else
    score = probability_of (values, part->scores, row, score, rows->scoring == INFER_SIGMOID);
  if (!(score >= threshold))
    return;
  if (rows->label.count) {
    float index = value_at (values, rows->label, row, 0);

    if (!(index >= 0 && index < rows->n_classes))
      return;
    label = (int) index;
  }

  uint slot = atomic_inc (&tally->count) - before;
  if (slot >= room)
    return;

  __global InferRow *picked = (__global InferRow *) ((__global char *) (tally + 1) +
      slot * (sizeof (InferRow) + rows->n_values * sizeof (float)));
  __global float *out = (__global float *) (picked + 1);
  picked->item = get_global_id (1);
  picked->index = get_global_id (0);
  picked->label = label;
  picked->n_values = rows->n_values;
  picked->score = score;
#pragma unroll 1
  for (int f = 0; f < INFER_FIELDS; out += part->fields[f++].count)
    copy_values (values, part->fields[f], row, out);
}

/* Grid: one item per row, by one per canvas. Rows are appended in any order, and the tally stood at
 * `before` when the first was. */
__kernel void
infer_pick_rows (__global const float *restrict outputs, InferRows rows, float threshold,
    __global InferTally *restrict tally, uint before, uint room)
{
  __global const float *values = outputs + (long) get_global_id (1) * rows.item_stride;
  int row = get_global_id (0), part = 0;

  if (row >= rows.n_rows)
    return;
  while (row >= rows.parts[part].n_rows)
    row -= rows.parts[part++].n_rows;
  pick (values, &rows, &rows.parts[part], row, threshold, tally, before, room);
}
