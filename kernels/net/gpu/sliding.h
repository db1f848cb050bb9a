/* The layers that keep their channels apart, straight from global memory: depthwise convolutions,
 * maxima, copies and sums. A work-item makes one chunk of two rows, or of a run. Weights are a
 * float8 for each chunk of the depth. */
#include "kernels/net/gpu/layer.h"

#define TAPS_AT_ONCE 3
#define COPIES_AT_ONCE 8

/* A copy that changes nothing is bound by the loads that are on their way. */
INLINE void
copy_rows (const Tile *t)
{
  Job *job = t->job;
  const int chunks = job->taps.chunks;

#pragma unroll 1
  for (int first = get_local_id (0); first < (t->end_row - t->first_row) * chunks;
       first += COPIES_AT_ONCE * CVCL_LAYER_GROUP) {
    uint4 read[COPIES_AT_ONCE];
    uint to[COPIES_AT_ONCE];

    UNROLL (k, COPIES_AT_ONCE) {
      int i = min (first + k * CVCL_LAYER_GROUP, (int) (t->end_row - t->first_row) * chunks - 1);
      int row = divide (i, job->taps.by_chunks), channel = 8 * (i - row * chunks);
      Spot at = find_spot (job, t->first_row + row);
      uint item = at.item * (t->scratch_words / 4);

      to[k] = item + UNITS (element_at (job->out, at, channel));
      at = (Spot){ 0, at.x >> job->repeat_x, at.y >> job->repeat_y };
      read[k] =
          ((const __global uint4 *) t->scratch)[item + UNITS (element_at (job->in, at, channel))];
    }
    UNROLL (k, COPIES_AT_ONCE)
      if (first + k * CVCL_LAYER_GROUP < (t->end_row - t->first_row) * chunks)
        ((__global uint4 *) t->scratch)[to[k]] = read[k];
  }
}

#define RUN CVCL_LAYER_RUN
#define RUN_TAPS 3
#define RUN_READS (RUN + RUN_TAPS - 1)

/* Takes in up to RUN_TAPS taps side by side, of which `left` are still to come in the window's row.
 * A weight of 0 would not do for the others, since it makes NaN of an infinite value. */
INLINE void
weigh_taps (float8 *sums, const Chunk *read, const __global float8 *weights, int chunks, int left)
{
  float8 w[RUN_TAPS];

  UNROLL (k, RUN_TAPS)
    w[k] = k == 0 || k < left ? weights[k * chunks] : 0;
  UNROLL (i, RUN_READS) {
    float8 value = unpack (read[i]);

    UNROLL (k, RUN_TAPS)
      if (i - k >= 0 && i - k < RUN && (k == 0 || k < left))
        sums[i - k] = fma (value, w[k], sums[i - k]);
  }
}

INLINE void
pool_taps (float8 *sums, const Chunk *read, int left)
{
  UNROLL (k, RUN_TAPS)
    if (k == 0 || k < left)
      UNROLL (p, RUN)
        sums[p] = fmax (sums[p], unpack (read[k + p]));
}

/* Neighbouring windows overlap, so a run reads and converts a third of what its pixels would. */
INLINE void
slide_run (const Tile *t, uint row, int chunk, Chunk outside, float8 *sums)
{
  Job *job = t->job;
  const int chunks = job->taps.chunks, size = job->x.size, across = UNITS (job->in.stride_x);
  const int left = find_spot (job, row).x - job->x.pad;
  const uint2 window = find_window (t, row);
  const __global float8 *weights = (const __global float8 *) (t->weights + job->weights) + chunk;

#pragma unroll 1
  for (int y = 0; y < job->y.size; y++)
#pragma unroll 1
    for (int x = 0; x < size && window.y >> y & 1; x += RUN_TAPS) {
      uint first = window.x + chunk * CHUNK_UNITS + x * across +
          y * job->y.dilation * UNITS (job->in.stride_y);
      Chunk read[RUN_READS];

      UNROLL (k, RUN_READS)
        read[k] = (uint) (left + x + k) < job->in_width
            ? load_chunk ((const __global uint4 *) t->scratch + (first + k * across))
            : outside;
      if (job->kind == CVCL_LAYER_POOL)
        pool_taps (sums, read, size - x);
      else
        weigh_taps (sums, read, weights + (y * size + x) * chunks, chunks, size - x);
    }
}

INLINE void
slide_pair (const Tile *t, uint row, int chunk, Chunk outside, float8 *sums)
{
  Job *job = t->job;
  const CvclLayerTaps taps = job->taps;
  const __global float8 *weights = (const __global float8 *) (t->weights + job->weights);
  const uint2 windows[2] = { find_window (t, row), find_window (t, row + 1) };

#pragma unroll 1
  for (int first = chunk; first < taps.depth; first += TAPS_AT_ONCE * taps.chunks) {
    Chunk read[TAPS_AT_ONCE][2];

    UNROLL (k, TAPS_AT_ONCE) {
      uint2 tap = find_tap (&taps, first + k * taps.chunks);

      UNROLL (p, 2)
        read[k][p] =
            has_tap (windows[p], tap) ? load_chunk (tap_address (t, windows[p], tap)) : outside;
    }
    if (job->kind == CVCL_LAYER_DEPTHWISE) {
      UNROLL (k, TAPS_AT_ONCE) {
        float8 w = weights[min (first + k * taps.chunks, taps.depth - 1)];

        UNROLL (p, 2)
          sums[p] = fma (unpack (read[k][p]), w, sums[p]);
      }
    } else if (job->kind == CVCL_LAYER_POOL) {
      UNROLL (p, 2) {
        UNROLL (k, TAPS_AT_ONCE - 1)
          read[k + 1][p] = larger (read[k][p], read[k + 1][p]);
        sums[p] = fmax (sums[p], unpack (read[TAPS_AT_ONCE - 1][p]));
      }
    } else {
      UNROLL (p, 2)
        sums[p] = unpack (read[0][p]);
    }
  }
}

/* The sums move down, since an index that varies would put them in memory. */
INLINE void
finish_rows (const Tile *t, uint row, int output, float8 *sums)
{
  Job *job = t->job;

  if (CVCL_NET_HALVES && job->runs && job->quick && !job->adds) {
    Spot at = find_spot (job, row);
    __global Chunk *to = (__global Chunk *) t->scratch +
        (at.item * (t->scratch_words / 4) + UNITS (element_at (job->out, at, output)));

    UNROLL (p, RUN)
      to[p * UNITS (job->out.stride_x)] =
          larger (pack (job->activation.function == CVCL_NET_SILU ? silu (sums[p]) : sums[p]),
              pack (job->least));
    return;
  }
#pragma unroll 1
  for (int p = 0; p < (job->runs ? RUN : 2); p++) {
    finish_chunk (t, row + p, output, sums[0]);
    UNROLL (i, RUN - 1)
      sums[i] = sums[i + 1];
  }
}

INLINE void
slide (const Tile *t)
{
  Job *job = t->job;
  const int chunks = job->taps.chunks, n_rows = job->runs ? RUN : 2;
  const Chunk outside = pack (job->kind == CVCL_LAYER_POOL ? -INFINITY : 0);

  await_input (t);
  if (CVCL_NET_HALVES && job->kind == CVCL_LAYER_COPY && job->quick && !job->adds) {
    copy_rows (t);
    return;
  }
#pragma unroll 1
  for (int i = get_local_id (0);; i += CVCL_LAYER_GROUP) {
    int share = divide (i, job->taps.by_chunks), chunk = i - share * chunks;
    uint row = t->first_row + n_rows * share;
    float8 sums[RUN];

    if (row >= t->end_row)
      break;
    UNROLL (p, RUN)
      sums[p] = job->kind == CVCL_LAYER_DEPTHWISE
          ? ((const __global float8 *) (t->weights + job->bias))[chunk]
          : -INFINITY;
    if (job->runs)
      slide_run (t, row, chunk, outside, sums);
    else
      slide_pair (t, row, chunk, outside, sums);
    finish_rows (t, row, 8 * chunk, sums);
  }
}
