/* Streams a product's depth into local memory, for the tensor cores. A stage holds one step: the
 * tile's rows of pixels, and then its rows of weights.
 *
 * Weights are halves, in blocks of 32 columns: [block][depth / 32][32 columns][4 chunks]. Steps
 * past the depth read whatever follows, times zero. */
#include "kernels/net/gpu/layer.h"

/* Known when it is compiled. */
typedef struct {
  int rows, columns, chunks, warps_down, warps_across;
  bool loose;
} Shape;

#define ROW_BYTES(s) (16 * (s).chunks)
#define STAGE_BYTES(s) (((s).rows + (s).columns) * ROW_BYTES (s))
#define MAX_STAGES (CVCL_PTX < 80 ? 2 : 6)
#define STAGES(s) \
  (LOCAL_BYTES / STAGE_BYTES (s) > MAX_STAGES ? MAX_STAGES : LOCAL_BYTES / STAGE_BYTES (s))
#define ROWS_AT_ONCE(s) (CVCL_LAYER_GROUP / (s).chunks)

/* Where a chunk lies in a stage. The XOR spreads eight rows over all banks, without padding. */
INLINE uint
place (const Shape s, uint row, uint chunk)
{
  return row * ROW_BYTES (s) + 16 * (chunk ^ (s.chunks == 4 ? row / 2 % 4 : row % 8));
}

typedef struct {
  CvclLayerTaps taps;
  const __global uint4 *weights; /* this work-item's next */
  int pitch, chunk; /* likewise */
  uint to; /* its place in the first stage */
#if CVCL_PTX < 80
  uint4 held[2 * MAX_WINDOWS]; /* for a step, since Turing cannot copy in the background */
#endif
} Feed;

INLINE void
store_local (uint to, uint4 v)
{
  __asm__ volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};"
                   :
                   : "r"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
}

/* Starts to copy a work-item's chunk number i, or zeros. */
INLINE void
copy (Feed *f, const Shape s, int i, uint stage, const __global uint4 *from, bool wanted)
{
#if CVCL_PTX < 80
  f->held[i] = wanted ? *from : (uint4) 0;
#else
  __asm__ volatile(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;"
      :
      : "r"(f->to + stage + i * CVCL_LAYER_GROUP * 16), "l"(from), "r"(wanted ? 16 : 0));
#endif
}

INLINE void
fetch_weights (Feed *f, const Shape s, uint stage)
{
  UNROLL (i, s.columns / ROWS_AT_ONCE (s)) {
    const int row = i * ROWS_AT_ONCE (s);

    copy (f, s, s.rows / ROWS_AT_ONCE (s) + i, stage,
        f->weights + row / CVCL_LAYER_BLOCK * f->pitch + row % CVCL_LAYER_BLOCK * 4, true);
  }
  f->weights += s.chunks * CVCL_LAYER_BLOCK;
}

INLINE void
fetch_pixels (Feed *f, const Shape s, const Tile *t, uint stage)
{
  uint2 tap = find_tap (&f->taps, f->chunk);

  UNROLL (i, s.rows / ROWS_AT_ONCE (s)) {
    if (!s.loose) {
      copy (f, s, i, stage, tap_address (t, t->windows[i], tap), has_tap (t->windows[i], tap));
      continue;
    }

    Chunk gathered = gather_tap (
        t, t->first_row + i * ROWS_AT_ONCE (s) + (uint) get_local_id (0) / s.chunks, f->chunk);
#if CVCL_PTX < 80
    f->held[i] = gathered;
#else
    store_local (f->to + stage + i * CVCL_LAYER_GROUP * 16, gathered);
#endif
  }
  f->chunk += s.chunks;
}

INLINE bool
has_more (const Feed *f, const Shape s)
{
  return (f->chunk & -s.chunks) < f->taps.depth;
}

/* Puts the next step on its way to a free stage. */
INLINE void
refill (Feed *f, const Shape s, const Tile *t, uint stage)
{
#if CVCL_PTX < 80
  UNROLL (i, (s.rows + s.columns) / ROWS_AT_ONCE (s))
    store_local (f->to + stage + i * CVCL_LAYER_GROUP * 16, f->held[i]);
#endif
  if (has_more (f, s)) {
    fetch_pixels (f, s, t, stage);
    fetch_weights (f, s, stage);
  }
#if CVCL_PTX >= 80
  __asm__ volatile("cp.async.commit_group;");
#endif
}

/* Until all but the last `refills` have arrived, for everybody. */
INLINE void
await_stage (const int refills)
{
#if CVCL_PTX >= 80
#define AWAIT(n) \
  if (refills == n) \
  __asm__ volatile("cp.async.wait_group " #n ";")
  AWAIT (0);
  AWAIT (1);
  AWAIT (2);
  AWAIT (3);
  AWAIT (4);
  AWAIT (5);
#endif
#if CVCL_SM90A
  __asm__ volatile("//90a fence.proxy.async.shared::cta;\n");
#endif
  barrier (CLK_LOCAL_MEM_FENCE);
}

/* Of the rows that the work-item copies. All shapes share this code, which shortens compiling. */
INLINE void
find_windows (Tile *t, uint chunks)
{
  uint shift = 31 - clz (chunks), row = t->first_row + ((uint) get_local_id (0) >> shift);

  UNROLL (i, MAX_WINDOWS)
    t->windows[i] = find_window (t, row + i * (CVCL_LAYER_GROUP >> shift));
}

/* Fills the first `n` stages. The weights set out before the input is ready. */
INLINE void
start_feed (Feed *f, const Shape s, const Tile *t, uint base, const int n)
{
  Job *job = t->job;
  uint id = get_local_id (0), row = id / s.chunks, chunk = id % s.chunks;
  uint block = (t->group * job->group_columns + t->first_output) / CVCL_LAYER_BLOCK;
  const __global uint4 *weights = t->weights + job->weights + block * job->pitch;

  f->taps = job->taps;
  f->pitch = job->pitch;
  f->weights = weights + (chunk / 4 * 4 * CVCL_LAYER_BLOCK + row * 4 + chunk % 4);
  f->chunk = chunk;
  f->to = base + place (s, row, chunk);
#if CVCL_PTX >= 80
  UNROLL (i, n)
    if (i * s.chunks < f->taps.depth)
      fetch_weights (f, s, i * STAGE_BYTES (s));
#endif
  if (t->first_row == 0)
#pragma unroll 1
    for (int i = 8 * id; i < s.columns / CVCL_LAYER_BLOCK * f->pitch; i += 8 * CVCL_LAYER_GROUP)
      __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(weights + i));
  await_input (t);

#if CVCL_PTX >= 80
#pragma unroll 1
  for (int i = 0; i < n; i++) {
    if (has_more (f, s))
      fetch_pixels (f, s, t, i * STAGE_BYTES (s));
    __asm__ volatile("cp.async.commit_group;");
  }
#else
#pragma unroll 1
  for (int i = -1; i < n; i++)
    refill (f, s, t, max (i, 0) * STAGE_BYTES (s));
#endif
}
