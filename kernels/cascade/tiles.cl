/* The first stages of the scan, shaped for GPUs. The host appends those stages as generated code,
 * with every offset a constant, and defines:
 *
 *   WINDOW_WIDTH, WINDOW_HEIGHT, LBP, TILTED   the cascade
 *   STAGES                                     how many stages are generated
 *   STEP, TILE_ROWS                            a tile is 32 by TILE_ROWS windows, STEP pixels apart
 *   COLUMNS, ROWS, PITCH                       its integral image
 *
 * A group integrates its own tile in local memory, so no integral image crosses the memory bus. At
 * step 2 the even columns are stored before the odd ones, so neighbouring windows are adjacent.
 *
 * Reads of local memory bound the speed. Live windows are therefore not packed into a list, which
 * would make them collide on its banks: each of the 32 lanes keeps the windows whose corners lie in
 * its own bank, as one bit a row. */

#define WIDTH
#include "kernels/cascade/window.h"

#define AT(x, y) ((y) *PITCH + (STEP == 1 ? (x) : (x) / 2 + (x) % 2 * (PITCH / 2)))
#include "kernels/cascade/local-integral.h"

#define WARPS CASCADE_TILE_WARPS
#define ITEMS (32 * WARPS)
#define OWN_ROWS (TILE_ROWS / WARPS)
#define ROW_QUADS ((COLUMNS + 14) / 16)
#define ROW_DISTANCE (STEP * PITCH)
#define BANK(x, row) (((x) + (row) *ROW_DISTANCE) & 31)

INLINE bool first_stage (__local const int *p, float norm, __global const uint *subsets);
INLINE bool later_stage (int stage, __local const int *p, float norm, __global const uint *subsets);

/* The generated stages are written with these. */
#define RECT(a, b, c, d) RECT_SUM (p[a], p[b], p[c], p[d])
#define HAAR(value, threshold) ((float) (value) *norm < as_float (threshold))
#define PATTERN(node, corners) in_subset (subsets + CASCADE_SUBSET_WORDS * node, lbp_code (corners))

#define PIXEL(words, x) ((words)[(x) / 4] >> (x) % 4 * 8 & 255)

INLINE void
load_row (__global const uchar *pixels, uint *words)
{
#pragma unroll
  for (int i = 0; i < ROW_QUADS; i++) {
    uint4 quad = ((__global const uint4 *) pixels)[i];

    words[4 * i] = quad.x;
    words[4 * i + 1] = quad.y;
    words[4 * i + 2] = quad.z;
    words[4 * i + 3] = quad.w;
  }
}

/* For one row of pixels, the sum of squares across the inside of each of the 32 windows. */
INLINE void
store_squares_across (const uint *words, __local int *out)
{
  uint before[COLUMNS];

  before[0] = 0;
#pragma unroll
  for (int x = 1; x < COLUMNS; x++) {
    int left = x - (WINDOW_WIDTH - 1);

    before[x] = before[x - 1] + PIXEL (words, x - 1) * PIXEL (words, x - 1);
    if (left >= 0 && left % STEP == 0 && left / STEP < 32)
      out[left / STEP] = before[x] - before[left + 1];
  }
}

/* The sums of squares of an item's OWN_ROWS windows, one below the other. */
INLINE void
sum_squares_down (__local const int *column, uint *squares)
{
  uint sum = 0;

#pragma unroll
  for (int y = 1; y < WINDOW_HEIGHT - 1; y++)
    sum += column[y * PITCH];
  squares[0] = sum;
#pragma unroll
  for (int y = 1; y <= (OWN_ROWS - 1) * STEP; y++) {
    sum += column[(y + WINDOW_HEIGHT - 2) * PITCH] - column[y * PITCH];
    if (y % STEP == 0)
      squares[y / STEP] = sum;
  }
}

INLINE void
store_row_prefixes (const uint *words, __local int *out)
{
  int sum = out[0] = 0;

#pragma unroll
  for (int x = 1; x < COLUMNS; x++)
    out[AT (x, 0)] = sum += PIXEL (words, x - 1);
}

INLINE void
accumulate_column (__local int *column)
{
  int sum = column[0] = 0;

#pragma unroll
  for (int y = 1; y < ROWS; y++)
    column[y * PITCH] = sum += column[y * PITCH];
}

/* ORs each lane's bit into *word, which starts as zero. */
INLINE void
gather_bits (__local uint *word, bool set, int lane)
{
#if CVCL_PTX >= 70
  uint bits;

  __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                   : "=r"(bits)
                   : "r"((uint) set));
  if (lane == 0)
    *word = bits;
#else
  if (set)
    atomic_or (word, 1u << lane);
#endif
}

INLINE int
lowest_bit (uint bits)
{
  return 31 - clz (bits & -bits);
}

/* Grid: a group per tile. Writes the tile's words of the failure map, and appends its survivors. */
__kernel
GROUP_SIZE (ITEMS, 1) void cascade_tiles (__global const uchar *restrict canvas,
    __global const CascadeLevel *restrict levels, __global const CascadePlace *restrict tiles,
    __global const uint *restrict subsets, float max_norm, __global uint *restrict failure_map,
    __global CascadeCounts *counts, __global CascadeSurvivor *restrict survivors,
    uint max_survivors)
{
  __local int image[PLANE * (1 + TILTED)];
  __local float norms[LBP ? 1 : TILE_ROWS * 32];
  __local uint failed[TILE_ROWS], alive[STAGES][32];

  const CascadePlace tile = tiles[get_group_id (0)];
  const CascadeLevel level = levels[tile.level];
  const int item = get_local_id (0), lane = item % 32, first_row = item / 32 * OWN_ROWS;
  uint words[4 * ROW_QUADS], squares[OWN_ROWS], passed = 0;

  if (item < TILE_ROWS)
    failed[item] = 0;
  for (int i = item; i < STAGES * 32; i += ITEMS)
    alive[i / 32][lane] = 0;
  if (item < ROWS - 1)
    load_row (canvas + level.offset + min (tile.y * STEP + item, level.height - 1) * level.stride +
            tile.x * STEP,
        words);

#if !LBP
  if (item < ROWS - 1)
    store_squares_across (words, image + item * PITCH);
  barrier (CLK_LOCAL_MEM_FENCE);
  sum_squares_down (image + first_row * ROW_DISTANCE + lane, squares);
  barrier (CLK_LOCAL_MEM_FENCE);
#endif
  if (item < ROWS - 1)
    store_row_prefixes (words, image + (item + 1) * PITCH);
  barrier (CLK_LOCAL_MEM_FENCE);
  if (item < PITCH)
    accumulate_column (image + item);
  barrier (CLK_LOCAL_MEM_FENCE);
#if TILTED
  tilt (image, item, ITEMS);
  barrier (CLK_LOCAL_MEM_FENCE);
#endif

#if !LBP
#pragma unroll
  for (int i = 0; i < OWN_ROWS; i++) {
    __local const int *p = image + (first_row + i) * ROW_DISTANCE + lane;
    uint sum = RECT (AT (1, 1), AT (WINDOW_WIDTH - 1, 1), AT (1, WINDOW_HEIGHT - 1),
        AT (WINDOW_WIDTH - 1, WINDOW_HEIGHT - 1));

    norms[(first_row + i) * 32 + BANK (lane, first_row + i)] =
        window_norm ((WINDOW_WIDTH - 2) * (WINDOW_HEIGHT - 2), sum, squares[i]);
  }
#endif
#define NORM(row, bank) (LBP ? 0 : norms[(row) *32 + (bank)])

#pragma unroll 1
  for (int row = first_row; row < first_row + OWN_ROWS; row++) {
    float norm = NORM (row, BANK (lane, row));
    bool tried =
        tile.x + lane < level.columns && tile.y + row < level.rows && (LBP || norm <= max_norm);
    bool good = tried && first_stage (image + row * ROW_DISTANCE + lane, norm, subsets);

    passed |= (uint) good << row;
    gather_bits (&failed[row], tried && !good, lane);
  }
  barrier (CLK_LOCAL_MEM_FENCE);

  if (item < TILE_ROWS && tile.y + item < level.rows)
    failure_map[level.failures + (tile.y + item) * ((level.columns + 31) / 32) + tile.x / 32] =
        failed[item];
  /* Skipped windows go now, unless their run of failures may begin in another tile. */
  for (; passed; passed &= passed - 1) {
    int row = lowest_bit (passed), run = failures_before (failed[row], lane);

    if (run % 2 == 0 || run == lane)
      atomic_or (&alive[0][BANK (lane, row)], 1u << row);
  }
  barrier (CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
  for (int stage = 1; stage < STAGES; stage++) {
    uint rows = alive[stage - 1][lane];

    /* The warps take a lane's windows in turn. Late stages busy only the first few, so the first
     * differs from stage to stage and from tile to tile. */
    for (int turn = (item / 32 + stage + get_group_id (0)) % WARPS; turn > 0; turn--)
      rows &= rows - 1;
    while (rows) {
      int row = lowest_bit (rows);

      if (later_stage (
              stage, image + row * ROW_DISTANCE + BANK (lane, -row), NORM (row, lane), subsets))
        atomic_or (&alive[stage][lane], 1u << row);
#pragma unroll
      for (int turn = 0; turn < WARPS; turn++)
        rows &= rows - 1;
    }
    barrier (CLK_LOCAL_MEM_FENCE);
  }

  uint rows = item < 32 ? alive[STAGES - 1][lane] : 0;
  for (uint slot = rows ? atomic_add (&counts->survivors, popcount (rows)) : 0;
       rows && slot < max_survivors; rows &= rows - 1) {
    int row = lowest_bit (rows);

    survivors[slot++] = (CascadeSurvivor){ { tile.level, tile.x + BANK (lane, -row), tile.y + row },
      NORM (row, lane) };
  }
}
