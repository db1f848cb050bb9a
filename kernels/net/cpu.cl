/* Chains of layers on a CPU, with channels in the lanes. One kernel reads every chain from a table,
 * so that no model or size compiles anything of its own.
 *
 * An item makes one tile, from top to bottom. The dense layers fill a ring of a few rows, which
 * stays in the cache; as soon as a window's rows are there, the depthwise layer or maximum makes a
 * line from them, which is pooled, added to, and stored. */

#include "kernels/net/cpu-dense.h"

typedef struct {
  __global const CpuJob *job;
  Source source;
  __global const float16 *weights;
  __global float *scratch;

  int first_block, n_blocks;
  int top, bottom, left, width;

  /* Row y of the ring is at y % n_rows. Row n_rows, and the columns outside `from` to `to`, hold
   * the padding. Column 0 is the dense layers' column `ring_left`. */
  float16 *ring;
  int n_rows, pitch, ring_left, from, to, end_row;
  int next_y, next_x; /* what the dense layers make next */
  size_t ahead, ahead_row, ahead_pixel, ahead_step; /* in bytes */
} Tile;

INLINE float16 *
ring_row (const Tile *tile, int y)
{
  bool inside = y >= 0 && y < tile->job->ring_height;

  return tile->ring + (inside ? (uint) y % tile->n_rows : tile->n_rows) * tile->pitch;
}

INLINE float16 *
ring_pixel (const Tile *tile, int y, int x)
{
  return ring_row (tile, y) + (x - tile->ring_left) * tile->n_blocks;
}

INLINE __global float *
view_pixel (const Tile *tile, CpuView view, int y, int x)
{
  return tile->scratch + view.offset + (long) y * view.row + (long) x * view.pixel +
      tile->first_block * CPU_LANES;
}

/* The last row of input for the pixels below the next ones. */
INLINE Ahead
look_ahead (const Tile *tile)
{
  return (Ahead){ tile->ahead + tile->next_y * tile->ahead_row + tile->next_x * tile->ahead_pixel,
    tile->ahead_step };
}

/* Runs the dense layers on the next PIXELS pixels, which may go on into the row below `y`. */
APART void
make_pixels (Tile *tile, int y, float16 *panel)
{
  __global const CpuJob *job = tile->job;
  float16 *targets[2 * PIXELS];
  Ahead ahead = look_ahead (tile);
  long n_blocks = tile->n_blocks;
  int count = 0;

  while (count < PIXELS && tile->next_y < min (y + 2, tile->end_row)) {
    int run = min (PIXELS - count, tile->to - tile->next_x);
    float16 *target = ring_pixel (tile, tile->next_y, tile->next_x);

    gather (&tile->source, tile->next_y, tile->next_x, run, (float *) panel + count * PANEL_FLOATS);
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
      targets[count + i] = target + i * n_blocks;
    count += run;
    tile->next_x += run;
    if (tile->next_x == tile->to) {
      tile->next_x = tile->from;
      tile->next_y++;
    }
  }
  for (int p = count; p < PIXELS; p++)
    targets[p] = tile->ring + CPU_RING;

  if (job->before.depth) {
    Span between = { panel + PANEL_BETWEEN, PIXELS, PANEL_PITCH, 0, BLOCKS (job->dense.depth) };
    float16 *rows[PIXELS];

    for (int p = 0; p < PIXELS; p++)
      rows[p] = between.values + p * PANEL_PITCH;
    multiply (panel, count, &job->before, tile->weights + job->before.weights, between.n_blocks,
        rows, &ahead);
    activate (&between, &job->before.finish);
    panel = between.values;
  }
  multiply (panel, count, &job->dense,
      tile->weights + job->dense.weights + tile->first_block * (job->dense.depth + 1), n_blocks,
      targets, &ahead);
}

/* In place of dense layers. */
APART void
copy_row (const Tile *tile, int y, float16 *to)
{
  __global const CpuJob *job = tile->job;
  __global const float *row = (__global const float *) tile->source.origin;
  int first = tile->first_block * CPU_LANES, repeats = job->gather_x.stride;
  int count = min (tile->n_blocks * CPU_LANES, job->channels - first);
  int x = tile->from / repeats, repeated = tile->from % repeats;
  long n_blocks = tile->n_blocks, pixel = job->input.pixel;
  bool packed = job->type == CVCL_NET_FLOAT && job->input.channel == 1;

  y /= job->gather_y.stride;
  row += (long) y * job->input.row + first;
  for (int left = tile->to - tile->from; left > 0; left--, to += n_blocks) {
    if (packed)
      copy_floats ((float *) to, row + x * pixel, count);
    else
      gather_pixel (&tile->source, y, x, first, count, (float *) to);
    if (++repeated == repeats) {
      repeated = 0;
      x++;
    }
  }
}

INLINE Span
span_of (const Tile *tile, float16 *values, int n_pixels)
{
  return (Span){ values, n_pixels, tile->n_blocks, tile->first_block, tile->n_blocks };
}

INLINE void
complete_row (Tile *tile, int y, float16 *panel)
{
  Span row = span_of (tile, ring_pixel (tile, y, tile->from), tile->to - tile->from);

  if (!tile->job->dense.depth) {
    copy_row (tile, y, row.values);
    return;
  }
  while (tile->next_y <= y)
    make_pixels (tile, y, panel);
  activate (&row, &tile->job->dense.finish);
}

INLINE __global const float16 *
depthwise_weights (const Tile *tile, int block)
{
  __global const CpuSums *sums = &tile->job->depthwise;

  return tile->weights + sums->weights + (tile->first_block + block) * (sums->depth + 1);
}

/* Each column is read once, and goes into the three sums that it belongs to. */
APART void
filter_3x3 (const Tile *tile, int top, float16 *line)
{
  const float16 *rows[3] = { ring_row (tile, top), ring_row (tile, top + 1),
    ring_row (tile, top + 2) };
  long step = tile->n_blocks, end = (tile->width + 2) * step;

  for (long block = 0; block < step; block++) {
    __global const float16 *weights = depthwise_weights (tile, block);
    float16 bias = weights[0], w[9], older = 0, newer = 0, least = tile->job->depthwise.least;

#pragma unroll
    for (int i = 0; i < 9; i++)
      w[i] = weights[1 + i];
#pragma nounroll
    for (long at = block; at < end; at += step) {
      float16 sums[3] = { bias, newer, older };

#pragma unroll
      for (int i = 0; i < 9; i++)
        sums[i % 3] += w[i] * rows[i / 3][at];
      newer = sums[0];
      older = sums[1];
      if (at >= 2 * step)
        line[at - 2 * step] = LARGER (least, sums[2]);
    }
  }
}

/* Any window, a tap at a time. */
APART void
filter (const Tile *tile, int top, float16 *line)
{
  CvclNetWindow down = tile->job->y, across = tile->job->x;
  float16 least = tile->job->depthwise.least;
  bool maximum = tile->job->filter == CPU_MAXIMUM;
  long step = tile->n_blocks, end = tile->width * step, stride = across.stride * step;

  for (long block = 0; block < step; block++) {
    __global const float16 *weights = depthwise_weights (tile, block);
    float16 start = maximum ? -INFINITY : *weights;

#pragma nounroll
    for (long at = block; at < end; at += step)
      line[at] = start;
    for (int i = 0; i < down.size; i++) {
      const float16 *row = ring_row (tile, top + i * down.dilation) + block;

      for (int j = 0; j < across.size; j++) {
        const float16 *value = row + j * across.dilation * step;
        float16 weight = maximum ? 0 : *++weights;

        if (maximum)
#pragma nounroll
          for (long at = block; at < end; at += step, value += stride)
            line[at] = LARGER (line[at], *value);
        else
#pragma nounroll
          for (long at = block; at < end; at += step, value += stride)
            line[at] += weight * *value;
      }
    }
    if (!maximum && least.x > -INFINITY)
#pragma nounroll
      for (long at = block; at < end; at += step)
        line[at] = LARGER (least, line[at]);
  }
}

/* Leaves the maximum of each 2x2 in the first half of `lower`. */
INLINE void
pool (const float16 *upper, Span *lower)
{
  float16 *values = lower->values;
  long step = lower->n_blocks;

  lower->n_pixels /= 2;
  for (long block = 0; block < step; block++)
#pragma nounroll
    for (long x = 0, from = block; x < lower->n_pixels; x++, from += 2 * step) {
      float16 a = LARGER (upper[from], upper[from + step]);
      float16 b = LARGER (values[from], values[from + step]);

      values[x * step + block] = LARGER (a, b);
    }
}

APART void
add_and_store (const Tile *tile, const Span *line, int y, int x)
{
  __global const CpuJob *job = tile->job;
  __global float *out = view_pixel (tile, job->output, y, x);
  long step = line->n_blocks, end = line->n_pixels * step, pixel = job->output.pixel;
  long count = min (step * CPU_LANES, (long) job->channels - line->first_block * CPU_LANES);
  float16 *values = line->values;

  if (job->adds) {
    __global const float *operand = view_pixel (tile, job->operand, y, x);

    for (long at = 0; at < end; at += step, operand += job->operand.pixel)
#pragma nounroll
      for (long block = 0; block < step; block++)
        values[at + block] += ((__global const Loose *) operand)[block];
    activate (line, &job->sum);
  }
  if (job->streams && count == pixel) {
#pragma unroll 4
    for (long at = 0; at < end; at++)
      store_past_cache (values[at], (__global float16 *) out + at);
    return;
  }
  if (count == pixel && count % CPU_LANES == 0) {
#pragma unroll 4
    for (long at = 0; at < end; at++)
      ((__global Loose *) out)[at] = values[at];
    return;
  }
  for (long at = 0; at < end; at += step, out += pixel) {
    const float *from = (const float *) (values + at);
    long i = 0;

#pragma nounroll
    for (; i + CPU_LANES <= count; i += CPU_LANES)
      *(__global Loose *) (out + i) = *(const float16 *) (from + i);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; i < count; i++)
      out[i] = from[i];
  }
}

INLINE void
fill (float16 *values, int from, int to, float value)
{
#pragma nounroll
  for (int i = from; i < to; i++)
    values[i] = value;
}

/* Finds the tile's place, and pads its ring. */
INLINE void
begin_tile (Tile *tile, int index)
{
  __global const CpuJob *job = tile->job;
  int n_blocks = BLOCKS (job->channels);
  int n_deep = (n_blocks + job->tile_blocks - 1) / job->tile_blocks;
  int n_across = (job->width + job->tile_width - 1) / job->tile_width;

  tile->first_block = index % n_deep * job->tile_blocks;
  tile->n_blocks = n_blocks = min (job->tile_blocks, n_blocks - tile->first_block);
  tile->left = index / n_deep % n_across * job->tile_width;
  tile->width = min (job->tile_width, job->width - tile->left);
  tile->top = index / n_deep / n_across * job->tile_height;
  tile->bottom = min (tile->top + job->tile_height, job->height);

  int columns = (tile->width - 1) * job->x.stride + reach (job->x);
  tile->n_rows = reach (job->y) + 1;
  tile->pitch = columns * n_blocks;
  tile->ring_left = tile->left * job->x.stride - job->x.pad;
  tile->from = tile->next_x = min (max (tile->ring_left, 0), tile->ring_left + columns);
  tile->to = max (min (tile->ring_left + columns, job->ring_width), tile->from);
  tile->next_y = max (tile->top * job->y.stride - job->y.pad, 0);
  tile->end_row =
      min ((tile->bottom - 1) * job->y.stride - job->y.pad + reach (job->y), job->ring_height);

  float padding = job->filter == CPU_MAXIMUM ? -INFINITY : 0;
  for (int row = 0; row <= tile->n_rows; row++) {
    float16 *values = tile->ring + row * tile->pitch;
    int end = row < tile->n_rows ? (tile->to - tile->ring_left) * n_blocks : 0;

    fill (values, 0, (tile->from - tile->ring_left) * n_blocks, padding);
    fill (values, end, tile->pitch, padding);
  }
}

INLINE void
plan_fetching (Tile *tile)
{
  __global const CpuJob *job = tile->job;
  CvclNetWindow down = job->gather_y;
  long size = job->type == CVCL_NET_BYTE ? 1 : 4;
  int steps = count_steps (job->before.depth, BLOCKS (job->dense.depth)) +
      count_steps (job->dense.depth, tile->n_blocks);

  tile->ahead = (size_t) tile->source.origin +
      size * job->input.row * (down.stride + reach (down) - 1 - down.pad);
  tile->ahead_row = size * job->input.row * down.stride;
  tile->ahead_pixel = size * job->input.pixel * job->gather_x.stride;
  tile->ahead_step = PIXELS * tile->ahead_pixel / max (steps, 1);
}

APART void
make_tile (Tile *tile, int index)
{
  __global const CpuJob *job = tile->job;
  float16 panel[PIXELS * PANEL_PITCH], ring[CPU_RING + CPU_MAX_BLOCKS], lines[2][CPU_LINE];
  bool is_3x3 = job->filter == CPU_DEPTHWISE && job->y.size == 3 && reach (job->y) == 3 &&
      job->x.size == 3 && reach (job->x) == 3 && job->x.stride == 1;

  tile->ring = ring;
  begin_tile (tile, index);
  plan_fetching (tile);
  for (int y = tile->top, ready = tile->next_y; y < tile->bottom; y++) {
    int top = y * job->y.stride - job->y.pad;
    Span line = span_of (tile, job->filter ? lines[y % 2] : ring_row (tile, y), tile->width);

    for (; ready < min (top + reach (job->y), tile->end_row) && tile->from < tile->to; ready++)
      complete_row (tile, ready, panel);
    if (is_3x3)
      filter_3x3 (tile, top, line.values);
    else if (job->filter)
      filter (tile, top, line.values);
    activate (&line, &job->depthwise.finish);
    if (job->pool == 2 && y % 2 == 0)
      continue;
    if (job->pool == 2)
      pool (lines[0], &line);
    add_and_store (tile, &line, y / job->pool, tile->left / job->pool);
  }
}

/* Runs jobs that do not depend on each other, from `first_job` on.
 * Grid: their tiles, by the items of the run. */
__kernel GROUP_SIZE (1, 1) void net_cpu_chains (__global const CpuJob *jobs, uint first_job,
    __global const float16 *weights, __global uchar *scratch, ulong scratch_stride,
    __global const uchar *input, ulong input_stride, float scale)
{
  __global const CpuJob *job = jobs + first_job;
  int index = get_global_id (0);

  for (; index >= job->n_tiles; job++)
    index -= job->n_tiles;
  scratch += get_global_id (1) * scratch_stride;
  input = job->from_input ? input + get_global_id (1) * input_stride : scratch;
  input += job->input.offset * (job->type == CVCL_NET_BYTE ? 1L : 4L);

  Tile tile = { job, { job, input, scale }, weights, (__global float *) scratch };
  make_tile (&tile, index);
  finish_stores ();
}
