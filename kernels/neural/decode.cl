/* From a network's outputs to the boxes whose score reaches a threshold, for each layout. Cells run
 * row by row, one level after another.
 * Grid: one item per cell, by one per canvas. Hits are appended in any order. */

#include "kernels/common/device.h"
#include "kernels/neural/types.h"

typedef struct {
  int level, index; /* within the level */
  float x, y, stride;
} Cell;

INLINE Cell
find_cell (int cell, int width, int height)
{
  int level = 0;

  for (width /= 8, height /= 8; level < NEURAL_LEVELS - 1 && cell >= width * height; level++) {
    cell -= width * height;
    width /= 2;
    height /= 2;
  }
  return (Cell){ level, cell, cell % width, cell / width, 8 << level };
}

INLINE float
value_at (__global const float *values, NeuralTable table, int row, int column)
{
  return values[table.offset + (long) get_global_id (1) * table.item + row * table.row +
      column * table.column];
}

/* NULL if there is no room. */
INLINE __global NeuralHit *
add_hit (__global NeuralTally *tally, uint room, int label, float score, float x, float y,
    float width, float height)
{
  uint slot = atomic_inc (&tally->count);
  __global NeuralHit *hit = (__global NeuralHit *) (tally + 1) + slot;

  if (slot >= room)
    return 0;
  hit->item = get_global_id (1);
  hit->cell = get_global_id (0);
  hit->label = label;
  hit->score = score;
  hit->box[0] = x - width / 2;
  hit->box[1] = y - height / 2;
  hit->box[2] = x + width / 2;
  hit->box[3] = y + height / 2;
  return hit;
}

/* A box as offsets from its cell and logarithms of its size, in strides. */
INLINE __global NeuralHit *
add_cell_hit (__global NeuralTally *tally, uint room, int label, float score, Cell cell,
    __global const float *values, NeuralTable table, int row)
{
  return add_hit (tally, room, label, score,
      (cell.x + value_at (values, table, row, 0)) * cell.stride,
      (cell.y + value_at (values, table, row, 1)) * cell.stride,
      exp (value_at (values, table, row, 2)) * cell.stride,
      exp (value_at (values, table, row, 3)) * cell.stride);
}

#define HEAD(s) \
  __global const float *cls##s, __global const float *obj##s, __global const float *bbox##s, \
      __global const float *kps##s

INLINE void
decode_face (
    HEAD (_), NeuralHead head, Cell cell, float threshold, __global NeuralTally *tally, uint room)
{
  float product = clamp (value_at (cls_, head.cls, cell.index, 0), 0.0f, 1.0f) *
      clamp (value_at (obj_, head.obj, cell.index, 0), 0.0f, 1.0f);
  float score = sqrt (product);

  if (!(score >= threshold))
    return;

  __global NeuralHit *hit =
      add_cell_hit (tally, room, 0, score, cell, bbox_, head.bbox, cell.index);
  for (int i = 0; hit && i < 2 * NEURAL_LANDMARKS; i++)
    hit->landmarks[i] =
        ((i % 2 ? cell.y : cell.x) + value_at (kps_, head.kps, cell.index, i)) * cell.stride;
}

__kernel void
neural_decode_yunet (int n_cells, int width, int height, float threshold,
    __global NeuralTally *tally, uint room, NeuralHeads heads, HEAD (8), HEAD (16), HEAD (32))
{
  if (get_global_id (0) >= n_cells)
    return;

  Cell cell = find_cell (get_global_id (0), width, height);
  if (cell.level == 0)
    decode_face (cls8, obj8, bbox8, kps8, heads.levels[0], cell, threshold, tally, room);
  else if (cell.level == 1)
    decode_face (cls16, obj16, bbox16, kps16, heads.levels[1], cell, threshold, tally, room);
  else
    decode_face (cls32, obj32, bbox32, kps32, heads.levels[2], cell, threshold, tally, room);
}

/* The first class with the highest score. */
INLINE int
best_class (__global const float *values, NeuralTable table, int row, int first, int n_classes,
    float *score)
{
  int best = 0;

  *score = value_at (values, table, row, first);
#pragma unroll 8
  for (int i = 1; i < n_classes; i++) {
    float other = value_at (values, table, row, first + i);

    best = other > *score ? i : best;
    *score = other > *score ? other : *score;
  }
  return best;
}

__kernel void
neural_decode_yolox (int n_cells, int width, int height, float threshold,
    __global NeuralTally *tally, uint room, NeuralTable table, __global const float *values,
    int n_classes)
{
  int row = get_global_id (0);
  float objectness = row < n_cells ? value_at (values, table, row, 4) : -1, score;

  if (!(objectness >= threshold))
    return;

  int label = best_class (values, table, row, 5, n_classes, &score);
  if (score * objectness >= threshold)
    add_cell_hit (
        tally, room, label, score * objectness, find_cell (row, width, height), values, table, row);
}

__kernel void
neural_decode_yolo (int n_cells, int width, int height, float threshold,
    __global NeuralTally *tally, uint room, NeuralTable table, __global const float *values,
    int n_classes)
{
  int row = get_global_id (0);
  float score;

  if (row >= n_cells)
    return;

  int label = best_class (values, table, row, 4, n_classes, &score);
  if (score >= threshold)
    add_hit (tally, room, label, score, value_at (values, table, row, 0),
        value_at (values, table, row, 1), value_at (values, table, row, 2),
        value_at (values, table, row, 3));
}
