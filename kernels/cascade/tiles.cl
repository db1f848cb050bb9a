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
#include "kernels/primitives/bits.h"

#define AT(x, y) ((y) *PITCH + (STEP == 1 ? (x) : (x) / 2 + (x) % 2 * (PITCH / 2)))
#include "kernels/cascade/local-integral.h"

#define WARPS CASCADE_TILE_WARPS
#define ITEMS (32 * WARPS)
#define OWN_ROWS (TILE_ROWS / WARPS)
#define ROW_DISTANCE (STEP * PITCH)
#define BANK(x, row) (((x) + (row) *ROW_DISTANCE) & 31)

#define RECT(a, b, c, d) RECT_SUM (p[a], p[b], p[c], p[d])
#define NORM(row, bank) (LBP ? 0 : norms[(row) *32 + (bank)])

#include "kernels/cascade/tile-integral.h"

INLINE bool first_stage (__local const int *p, float norm, __global const uint *subsets);
INLINE bool later_stage (int stage, __local const int *p, float norm, __global const uint *subsets);

/* The generated stages are written with RECT and this. */
#define PATTERN(node, corners) in_subset (subsets + CASCADE_SUBSET_WORDS * node, lbp_code (corners))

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

/* Takes alive[0], the windows that passed the first stage, through the other generated stages. */
INLINE void
run_later_stages (__local uint alive[][32], __local const int *image, __local const float *norms,
    __global const uint *subsets)
{
  const int warp = get_local_id (0) / 32, lane = get_local_id (0) % 32;

#pragma unroll 1
  for (int stage = 1; stage < STAGES; stage++) {
    uint rows = alive[stage - 1][lane];

    /* The warps take a lane's windows in turn. Late stages busy only the first few, so the first
     * differs from stage to stage and from tile to tile. */
    for (int turn = (warp + stage + get_group_id (0)) % WARPS; turn > 0; turn--)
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
}

/* Grid: a group per tile. Writes the tile's words of the failure map, and appends its survivors. */
GROUP_SIZE (ITEMS, 1)
__kernel void
cascade_tiles (__global const uchar *restrict canvas, __global const CascadeLevel *restrict levels,
    __global const CascadePlace *restrict tiles, __global const uint *restrict subsets,
    float max_norm, __global uint *restrict failure_map, __global CascadeCounts *counts,
    __global CascadeSurvivor *restrict survivors, uint max_survivors)
{
  __local int image[PLANE * (1 + TILTED)];
  __local float norms[LBP ? 1 : TILE_ROWS * 32];
  __local uint failed[TILE_ROWS], alive[STAGES][32];

  const CascadePlace tile = tiles[get_group_id (0)];
  const CascadeLevel level = levels[tile.level];
  const int item = get_local_id (0), lane = item % 32, first_row = item / 32 * OWN_ROWS;
  uint passed = 0;

  if (item < TILE_ROWS)
    failed[item] = 0;
  for (int stage = item / 32; stage < STAGES; stage += WARPS)
    alive[stage][lane] = 0;
  integrate_tile (canvas + level.offset +
          min (tile.y * STEP + item, level.height - 1) * level.stride + tile.x * STEP,
      image, norms);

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
  run_later_stages (alive, image, norms, subsets);

  uint rows = item < 32 ? alive[STAGES - 1][lane] : 0;
  uint slot = rows ? atomic_add (&counts->survivors, popcount (rows)) : 0;
  for (; rows && slot < max_survivors; rows &= rows - 1) {
    int row = lowest_bit (rows);

    survivors[slot++] = (CascadeSurvivor){ { tile.level, tile.x + BANK (lane, -row), tile.y + row },
      NORM (row, lane) };
  }
}
