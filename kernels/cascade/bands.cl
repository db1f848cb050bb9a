/* The whole scan, shaped for CPUs. It reads the cascade from tables, so one program serves every
 * cascade of a kind: the host defines LBP, TREES and TILTED as 0 or 1.
 *
 * A worker takes a band of rows and walks it tile by tile, so its integral images stay in cache.
 * In a tile, the live windows of a row are the bits of one word. Each stage covers them with runs
 * of eight neighbours and evaluates a run as one vector. At step 2 the even columns of an integral
 * image are stored before the odd ones, which makes neighbouring windows adjacent there too. */

#define WIDTH 8
#include "kernels/cascade/window.h"

#define COLUMNS CASCADE_BAND_COLUMNS
#define NORM_PITCH (COLUMNS + 8)
/* Runs evaluated together, to share the loads of a node. */
#define TOGETHER 4

typedef int8 __attribute__ ((aligned (4))) LooseInt8;
typedef float8 __attribute__ ((aligned (4))) LooseFloat8;
typedef uchar16 __attribute__ ((aligned (1))) LooseUchar16;
#define INTS(pointer) (*(__global LooseInt8 *) (pointer))
#define FLOATS(pointer) (*(__global LooseFloat8 *) (pointer))

typedef struct {
  __global int *sums, *tilted, *squares; /* integral images, `pitch` words a row */
  __global int *diagonals;
  __global float *norms;
  int pitch, step;
  int columns, rows; /* of windows */
} Tile;

typedef struct {
  int row, column;
} Run;

INLINE int
column_offset (const Tile *tile, int x)
{
  return tile->step == 1 ? x : x / 2 + x % 2 * (tile->pitch / 2);
}

/* For each lane, *total plus the lanes before it; adds them all to *total. */
INLINE int8
running_sum (int8 values, int8 *total)
{
  int8 sum = values + (int8) (0, values.s012, 0, values.s456);

  sum += (int8) (0, 0, sum.s01, 0, 0, sum.s45);
  sum += (int8) ((int4) 0, sum.s3333);

  int8 before = sum - values + *total;
  *total += sum.s77777777;
  return before;
}

/* Row y + 1 of an integral image, from row y and the values of pixel row y. */
INLINE void
integrate_row (
    const Tile *tile, __global const uchar *pixels, int width, __global int *above, bool squared)
{
  __global int *row = above + tile->pitch;
  int8 total = 0;

  for (int x = 0; x < width; x += 16) {
    uchar16 bytes = *(__global const LooseUchar16 *) (pixels + x);
    int8 a, b;

    if (tile->step == 1) {
      a = convert_int8 (bytes.lo);
      b = convert_int8 (bytes.hi);
      INTS (row + x) = INTS (above + x) + running_sum (squared ? a * a : a, &total);
      INTS (row + x + 8) = INTS (above + x + 8) + running_sum (squared ? b * b : b, &total);
    } else {
      int even = x / 2, odd = even + tile->pitch / 2;
      int8 pairs = convert_int8 (as_ushort8 (bytes));

      a = pairs & 255;
      b = pairs >> 8;
      if (squared) {
        a *= a;
        b *= b;
      }
      int8 before = running_sum (a + b, &total);
      INTS (row + even) = INTS (above + even) + before;
      INTS (row + odd) = INTS (above + odd) + before + a;
    }
  }
}

/* A tilted integral is the difference of two sums of row prefixes, one along each diagonal. What a
 * diagonal gathered outside the tile cancels in any rectangle, so it may start from zero. */
INLINE void
tilt_row (const Tile *tile, __global const uchar *pixels, int width, int y, int height)
{
  __global int *rising = tile->diagonals + y;
  __global int *falling = tile->diagonals + tile->pitch + 2 * height - y;
  __global int *row = tile->tilted + (y + 1) * tile->pitch;
  int8 total = 0;

  for (int x = 0; x < width; x += 8) {
    int8 before = running_sum (convert_int8 (vload8 (0, pixels + x)), &total);

    INTS (rising + x) += before;
    INTS (falling + x) += before;
  }
  for (int x = 0; x < width; x += 16) {
    int16 both = (int16) (INTS (rising + x) - INTS (falling + x - 1),
        INTS (rising + x + 8) - INTS (falling + x + 7));

    INTS (row + column_offset (tile, x)) = tile->step == 1 ? both.lo : both.even;
    INTS (row + column_offset (tile, tile->step == 1 ? x + 8 : x + 1)) =
        tile->step == 1 ? both.hi : both.odd;
  }
}

/* Row 0 of each image is zero from the start, and stays so. */
INLINE void
integrate (const Tile *tile, __global const uchar *pixels, int stride, int2 window)
{
  int width = ((tile->columns - 1) * tile->step + window.x + 16) & ~15;
  int height = (tile->rows - 1) * tile->step + window.y;

  if (TILTED)
    for (int i = 0; i < 2 * (tile->pitch + height) + 1; i++)
      tile->diagonals[i] = 0;
  for (int y = 0; y < height; y++, pixels += stride) {
    integrate_row (tile, pixels, width, tile->sums + y * tile->pitch, false);
    if (!LBP)
      integrate_row (tile, pixels, width, tile->squares + y * tile->pitch, true);
    if (TILTED)
      tilt_row (tile, pixels, width, y, height);
  }
}

INLINE ulong
lane_bits (int8 condition)
{
  int8 bits = condition & (int8) (1, 2, 4, 8, 16, 32, 64, 128);
  int4 four = bits.lo | bits.hi;
  int2 two = four.lo | four.hi;

  return two.x | two.y;
}

INLINE int
lowest_bit (ulong bits)
{
  return 63 - clz (bits & -bits);
}

/* The windows of a row that have enough contrast to be tried; stores their norms. */
INLINE ulong
contrasting_windows (const Tile *tile, int row, int2 window, float max_norm)
{
  ulong inside = ~0UL >> (COLUMNS - tile->columns), found = 0;

  if (LBP)
    return inside;

  int top = (row * tile->step + 1) * tile->pitch, bottom = top + (window.y - 2) * tile->pitch;
  int left = column_offset (tile, 1), right = column_offset (tile, window.x - 1);
  for (int x = 0; x < tile->columns; x += 8) {
#define INNER(image) \
  as_uint8 (RECT_SUM (INTS (image + x + top + left), INTS (image + x + top + right), \
      INTS (image + x + bottom + left), INTS (image + x + bottom + right)))
    float8 norm =
        window_norm ((window.x - 2) * (window.y - 2), INNER (tile->sums), INNER (tile->squares));

    FLOATS (tile->norms + row * NORM_PITCH + x) = norm;
    found |= lane_bits (norm <= max_norm) << x;
  }
  return found & inside;
}

INLINE int8
haar_goes_left (__global const CascadeNode *node, __global int *origin, float8 norm, bool third)
{
#define RECT(i) \
  (node->weight[i] * \
      convert_float8 ( \
          RECT_SUM (INTS (origin + node->corner[4 * i]), INTS (origin + node->corner[4 * i + 1]), \
              INTS (origin + node->corner[4 * i + 2]), INTS (origin + node->corner[4 * i + 3]))))
  float8 value = RECT (0) + RECT (1);

  return (third ? value + RECT (2) : value) * norm < node->threshold;
}

INLINE int8
lbp_goes_left (__global const CascadeNode *node, __global int *origin, int8 subset)
{
  int8 corners[16];

#pragma unroll
  for (int i = 0; i < 16; i++)
    corners[i] = INTS (origin + node->corner[i]);

  /* The top three bits of the code choose one of the eight words. */
  int8 code = lbp_code (corners), by_4 = code << 24 < 0, by_2 = code << 25 < 0;
#define WORD(a, b) (by_4 ? (int8) subset.b : (int8) subset.a)
  int8 word = code << 26 < 0 ? (by_2 ? WORD (s3, s7) : WORD (s1, s5))
                             : (by_2 ? WORD (s2, s6) : WORD (s0, s4));

  return word << (31 - (code & 31)) < 0;
}

typedef struct {
  CascadeStage stage;
  __global const CascadeNode *nodes;
  __global const int8 *subsets;
} Stage;

/* Sets in `passed` the bits of the windows in `count` runs that pass the stage. */
INLINE void
try_runs (const Tile *tile, const Stage *s, const Run *runs, const int count, ulong *passed)
{
  __global int *origin[TOGETHER];
  float8 norm[TOGETHER];
  int8 high[TOGETHER], low[TOGETHER], at[TOGETHER];

#define EACH_RUN _Pragma ("unroll") for (int r = 0; r < count; r++)
  EACH_RUN
  {
    origin[r] = tile->sums + (runs[r].row * tile->step * tile->pitch + runs[r].column);
    norm[r] = LBP ? 0 : FLOATS (tile->norms + runs[r].row * NORM_PITCH + runs[r].column);
    high[r] = s->stage.high;
    low[r] = s->stage.low;
    at[r] = 0;
  }
  for (int n = s->stage.first_node; n < s->stage.end_node; n++) {
    __global const CascadeNode *node = s->nodes + n;
    int8 left[TOGETHER];

    if (LBP) {
      EACH_RUN left[r] = lbp_goes_left (node, origin[r], s->subsets[n]);
    } else if (as_int (node->weight[2])) {
      EACH_RUN left[r] = haar_goes_left (node, origin[r], norm[r], true);
    } else {
      EACH_RUN left[r] = haar_goes_left (node, origin[r], norm[r], false);
    }
    /* Every lane evaluates every node of a tree, and counts only those on its own path. */
    EACH_RUN
    {
      if (TREES) {
        int8 here = at[r] == (node->is_root ? 0 : n);

        at[r] = here ? (left[r] ? (int8) node->next[1] : (int8) node->next[0]) : at[r];
        left[r] &= here;
      }
      high[r] += left[r] & node->high;
      low[r] += left[r] & node->low;
    }
  }
  EACH_RUN passed[runs[r].row] |= lane_bits (STAGE_PASSED (high[r], low[r], s->stage.low_bits))
      << runs[r].column;
}

/* Sets passed[row] to the windows of alive[row] that pass. */
static __attribute__ ((noinline)) void
try_stage (const Tile *tile, const Stage *stage, const ulong *alive, ulong *passed)
{
  Run runs[TOGETHER];
  int count = 0;

  for (int row = 0; row < tile->rows; row++) {
    passed[row] = 0;
    for (ulong left = alive[row]; left;) {
      int column = lowest_bit (left);

      left &= ~(255UL << column);
      runs[count++] = (Run){ row, column };
      if (count == TOGETHER) {
        try_runs (tile, stage, runs, TOGETHER, passed);
        count = 0;
      }
    }
  }
  for (int i = 0; i < count; i++)
    try_runs (tile, stage, runs + i, 1, passed);
}

/* OpenCV does not visit the window after one that it visited and that failed the first stage: that
 * is, after the first, third, ... of a run of failures. *carry passes the rule to the next tile. */
INLINE ulong
skipped_windows (ulong failed, uchar *carry)
{
  const ulong even = 0x5555555555555555UL;
  ulong skipped_first = *carry;

  failed &= ~skipped_first;
  /* Adding a run's lowest bit clears the run, which tells the runs that start at even places. */
  ulong starts = failed & ~(failed << 1);
  ulong from_even = failed & ~(failed + (starts & even));
  ulong visited = (from_even & even) | (failed & ~from_even & ~even);

  *carry = visited >> 63;
  return visited << 1 | skipped_first;
}

/* Grid: one item per worker, each with `scratch_words` of scratch: three images of `plane` words,
 * the norms and the diagonals. */
GROUP_SIZE (1, 1)
__kernel void
cascade_bands (__global const uchar *restrict canvas, __global const CascadeLevel *restrict levels,
    __global const CascadePlace *restrict bands, int n_bands, int band_height,
    __global const CascadeStage *restrict stages, int n_stages,
    __global const CascadeNode *restrict nodes, int n_nodes, __global const int8 *restrict subsets,
    int2 window, float max_norm, __global int *scratch, int scratch_words, int pitch, int plane,
    __global CascadeCounts *counts, uint max_hits)
{
  __global CascadePlace *hits = (__global CascadePlace *) (counts + 1);
  __global int *own = scratch + get_global_id (0) * scratch_words;
  Tile tile = { .sums = own,
    .tilted = own + plane,
    .squares = own + 2 * plane,
    .norms = (__global float *) (own + 3 * plane),
    .diagonals = own + 3 * plane + CASCADE_BAND_MAX_ROWS * NORM_PITCH,
    .pitch = pitch };
  ulong alive[CASCADE_BAND_MAX_ROWS], passed[CASCADE_BAND_MAX_ROWS];
  uchar carry[CASCADE_BAND_MAX_ROWS];

  for (int x = 0; x < pitch; x++)
    tile.sums[x] = tile.tilted[x] = tile.squares[x] = 0;

  for (uint job; (job = atomic_inc (&counts->next_job)) < n_bands;) {
    const CascadePlace band = bands[job];
    const CascadeLevel level = levels[band.level];
    Stage stage = { .nodes = nodes + (level.step - 1) * n_nodes, .subsets = subsets };

    tile.step = level.step;
    tile.rows = min (band_height / level.step, level.rows - band.y);
    for (int row = 0; row < tile.rows; row++)
      carry[row] = 0;

    for (int x = 0; x < level.columns; x += COLUMNS) {
      ulong any_alive = 1;

      tile.columns = min (COLUMNS, level.columns - x);
      integrate (&tile, canvas + level.offset + (band.y * level.stride + x) * level.step,
          level.stride, window);
      for (int row = 0; row < tile.rows; row++)
        alive[row] = contrasting_windows (&tile, row, window, max_norm);

      for (int s = 0; s < n_stages && any_alive; s++) {
        stage.stage = stages[s];
        try_stage (&tile, &stage, alive, passed);
        any_alive = 0;
        for (int row = 0; row < tile.rows; row++) {
          if (s == 0)
            passed[row] &= ~skipped_windows (alive[row] & ~passed[row], &carry[row]);
          any_alive |= alive[row] &= passed[row];
        }
      }

      for (int row = 0; row < tile.rows && any_alive; row++) {
        uint slot = alive[row] ? atomic_add (&counts->hits, popcount (alive[row])) : 0;

        for (ulong left = alive[row]; left && slot < max_hits; left &= left - 1)
          hits[slot++] = (CascadePlace){ band.level, x + lowest_bit (left), band.y + row };
      }
    }
  }
}
