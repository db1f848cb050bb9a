/* Puts a frame on a network's canvas: colour conversion, turning, resizing and padding in one pass.
 * A pixel is four bytes, of which the last is 0. The first launch of a run also clears its tally.
 */

#include "kernels/frame/color.h"
#include "kernels/neural/types.h"
#include "kernels/primitives/vector.h"

#define PLANES \
  __global const uchar *first, __global const uchar *second, __global const uchar *third

/* A launch may also paint further frames, each in one block, that are like the first in all else.
 * OpenCL 1.2 has no arrays of blocks. */
#define FIVE(DO, a, b, c, d, e) DO (a) DO (b) DO (c) DO (d) DO (e)
#define FURTHER(DO) FIVE (DO, 1, 2, 3, 4, 5) FIVE (DO, 6, 7, 8, 9, 10) FIVE (DO, 11, 12, 13, 14, 15)
#define DECLARE_FRAME(n) , __global const uchar *frame##n
#define CHOOSE_FRAME(n) \
  if (frame == n) \
    first = second = third = frame##n;

/* Where sample i of a coarse pixel lies from its centre, as a share of the pixel. */
#define SPREAD(i) ((((i) % NEURAL_SPREAD) + 0.5f) / NEURAL_SPREAD - 0.5f)

#if CVCL_GPU

#define READ(x, y) \
  frame_read (first, second, third, layout, clamp (x, how->first[0], how->last[0]), \
      clamp (y, how->first[1], how->last[1]))

/* The stored components at pixel (x, y) of a tile. */
INLINE float3
sample (PLANES, const CvclColorLayout *layout, const NeuralTile *tile, int x, int y)
{
  const CvclSampling *how = &tile->how;

  if (tile->filter == NEURAL_COPY)
    return frame_read (first, second, third, layout, how->first[0] + x, how->first[1] + y);

  float u = how->origin[0] + x * how->across[0] + y * how->down[0];
  float v = how->origin[1] + x * how->across[1] + y * how->down[1];
  if (tile->filter == NEURAL_COARSE) {
    float3 sum = 0;

    for (int i = 0; i < NEURAL_SPREAD * NEURAL_SPREAD; i++) {
      float du = SPREAD (i) * how->radius[0];
      float dv = SPREAD (i / NEURAL_SPREAD) * how->radius[1];

      sum += READ ((int) (u + du + 0.5f), (int) (v + dv + 0.5f));
    }
    return sum / (NEURAL_SPREAD * NEURAL_SPREAD);
  }

  /* Neither is below -1, so this rounds down. */
  int left = (int) (u + 1) - 1, top = (int) (v + 1) - 1;
  float3 a = READ (left, top), b = READ (left + 1, top);
  float3 c = READ (left, top + 1), d = READ (left + 1, top + 1);
  float3 upper = a + (b - a) * (u - left), lower = c + (d - c) * (u - left);
  return upper + (lower - upper) * (v - top);
}

INLINE uint
paint_pixel (
    PLANES, const CvclColorLayout *layout, const NeuralTile *tile, uint background, int x, int y)
{
  x -= tile->x;
  y -= tile->y;
  if (x < 0 || y < 0 || x >= tile->width || y >= tile->height)
    return background;

  float3 color =
      frame_to_rgb (layout, sample (first, second, third, layout, tile, x, y)) * 255 + 0.5f;
  return (uint) color.x | (uint) color.y << 8 | (uint) color.z << 16;
}

INLINE uint4
paint_run (
    PLANES, const CvclColorLayout *layout, const NeuralTile *tile, uint background, int x, int y)
{
  uint pixels[NEURAL_GPU_RUN];

#pragma unroll
  for (int i = 0; i < NEURAL_GPU_RUN; i++)
    pixels[i] = paint_pixel (first, second, third, layout, tile, background, x + i, y);
  return (uint4) (pixels[0], pixels[1], pixels[2], pixels[3]);
}

/* Grid: one item per NEURAL_GPU_RUN pixels of the canvases, one below the other. */
__kernel void
neural_paint (PLANES, CvclColorLayout layout, NeuralCanvas canvas, __global uint4 *restrict pixels,
    int item, __global NeuralTally *tally FURTHER (DECLARE_FRAME))
{
  int x = get_global_id (0) * NEURAL_GPU_RUN, frame = get_global_id (1) / (uint) canvas.height;
  int y = get_global_id (1) - frame * canvas.height;
  uint background = canvas.background * 0x10101;

  if (x >= canvas.width)
    return;
  FURTHER (CHOOSE_FRAME)
  if (x == 0 && y == 0)
    tally->count = 0;
  pixels[(((size_t) (item + frame) * canvas.height + y) * canvas.width + x) / NEURAL_GPU_RUN] =
      y < canvas.tiles[1].y
      ? paint_run (first, second, third, &layout, &canvas.tiles[0], background, x, y)
      : paint_run (first, second, third, &layout, &canvas.tiles[1], background, x, y);
}

#else

#define LANES (int16) (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define WITHIN(value, low, high) ((value) < (low) ? (low) : (value) > (high) ? (high) : (value))

INLINE int16
gather_bytes (__global const uchar *in, int16 at)
{
  /* Lanes are taken apart faster through memory than in registers. */
  volatile union {
    int16 all;
    int each[16];
  } lanes = { at };
  uchar16 bytes;

#pragma unroll
  for (int i = 0; i < 16; i++)
    bytes[i] = in[lanes.each[i]];
  return convert_int16 (bytes);
}

/* Sixteen samples from anywhere in a plane. */
INLINE float16
gather_16 (__global const uchar *plane, CvclComponent c, int16 at)
{
  int16 value = gather_bytes (plane + c.low, at);

  if (c.mask != 255)
    value = (value | gather_bytes (plane + c.high, at) << 8) >> c.shift & c.mask;
  return convert_float16 (value);
}

/* Along one axis of the stored frame, the pixels that make up each of sixteen samples. */
typedef struct {
  int16 places[NEURAL_SPREAD];
  float16 weights[NEURAL_SPREAD];
} Taps;

INLINE int
count_taps (const NeuralTile *tile)
{
  return tile->filter == NEURAL_COARSE ? NEURAL_SPREAD : 2;
}

INLINE void
find_taps (const NeuralTile *tile, int axis, float16 columns, int row, Taps *taps)
{
  const CvclSampling *how = &tile->how;
  float16 centre = how->origin[axis] + columns * how->across[axis] + row * how->down[axis];
  /* It is not below -1, so this rounds down. */
  int16 before = convert_int16 (centre + 1) - 1;
  float16 part = centre - convert_float16 (before);

  for (int i = 0; i < count_taps (tile); i++) {
    int16 place = before + i;

    taps->weights[i] = i ? part : 1 - part;
    if (tile->filter == NEURAL_COARSE) {
      place = convert_int16 (centre + (SPREAD (i) * how->radius[axis] + 0.5f));
      taps->weights[i] = 1.0f / NEURAL_SPREAD;
    }
    taps->places[i] = WITHIN (place, (int16) how->first[axis], (int16) how->last[axis]);
  }
}

INLINE float16
sample_16 (__global const uchar *plane, CvclComponent c, int n_taps, const Taps *x, const Taps *y)
{
  int16 columns[NEURAL_SPREAD];
  float16 sum = 0;

  for (int i = 0; i < n_taps; i++)
    columns[i] = (x->places[i] >> c.x_shift) * c.pixel_stride;
  for (int j = 0; j < n_taps; j++) {
    int16 row = (y->places[j] >> c.y_shift) * c.stride;
    float16 along = 0;

    for (int i = 0; i < n_taps; i++)
      along += x->weights[i] * gather_16 (plane + c.offset, c, row + columns[i]);
    sum += y->weights[j] * along;
  }
  return sum;
}

/* Sixteen samples of a row, from an even column. It may read a little past the row's end. */
INLINE float16
read_16 (__global const uchar *plane, CvclComponent c, int x, int y)
{
  __global const uchar *in =
      plane + (c.offset + (y >> c.y_shift) * c.stride + (x >> c.x_shift) * c.pixel_stride);
  int kind = c.mask == 255 ? 2 * c.pixel_stride + c.x_shift : 0;
  uchar16 a = LOAD (__global, uchar, 16, in);

  if (kind == 2)
    return convert_float16 (a);
  if (kind == 3)
    return convert_float16 (a.s0011223344556677);
  if (kind == 5)
    return convert_float16 (a.s0022446688aaccee);

  uchar16 b = LOAD (__global, uchar, 16, in + 16);
  if (kind == 4)
    return convert_float16 ((uchar16) (a.even, b.even));
  if (kind == 9)
    return convert_float16 ((uchar16) (a.s004488cc, b.s004488cc));

  uchar16 d = LOAD (__global, uchar, 16, in + 32);
  if (kind == 6)
    return convert_float16 ((uchar16) (a.s0369, a.scf, b.s258b, b.se, d.s147a, d.sd));
  if (kind == 8)
    return convert_float16 (
        (uchar16) (a.s048c, b.s048c, d.s048c, LOAD (__global, uchar, 16, in + 48).s048c));
  return gather_16 (in, c, (LANES >> c.x_shift) * c.pixel_stride);
}

INLINE uint16
to_pixels (const CvclColorLayout *layout, float16 a, float16 b, float16 c)
{
  uint16 pixels = 0;

#pragma unroll
  for (int i = 0; i < 3; i++) {
    const float *row = layout->to_rgb[i];
    float16 value = a * row[0] + b * row[1] + c * row[2] + row[3];

    value = WITHIN (value, 0.0f, 1.0f);
    pixels |= as_uint16 (convert_int16 (value * 255 + 0.5f)) << 8 * i;
  }
  return pixels;
}

/* Grid: one item per row of the canvases, one below the other. */
__kernel void
neural_paint (PLANES, CvclColorLayout layout, NeuralCanvas canvas, __global uint *restrict pixels,
    int item, __global NeuralTally *tally FURTHER (DECLARE_FRAME))
{
  int frame = get_global_id (1) / canvas.height, y = get_global_id (1) % canvas.height;
  uint background = canvas.background * 0x10101;

  FURTHER (CHOOSE_FRAME)
  if (y == 0)
    tally->count = 0;

  NeuralTile tile = canvas.tiles[y >= canvas.tiles[1].y];
  __global uint *out = pixels + ((size_t) (item + frame) * canvas.height + y) * canvas.width;
  __global const uchar *planes[3] = { first, second, third };

  y -= tile.y;
  for (int x = 0; x < canvas.width; x += 16) {
    int16 columns = x - tile.x + LANES;
    float16 stored[3];

    if (y < 0 || y >= tile.height || columns.sf < 0 || columns.s0 >= tile.width) {
      *(__global uint16 *) (out + x) = background;
      continue;
    }
    if (tile.filter == NEURAL_COPY && tile.x == 0 && columns.sf < tile.width) {
#pragma unroll
      for (int c = 0; c < 3; c++)
        stored[c] =
            read_16 (planes[c], layout.component[c], tile.how.first[0] + x, tile.how.first[1] + y);
    } else {
      float16 along = convert_float16 (WITHIN (columns, 0, (int16) (tile.width - 1)));
      Taps u, v;

      find_taps (&tile, 0, along, y, &u);
      find_taps (&tile, 1, along, y, &v);
      for (int c = 0; c < 3; c++)
        stored[c] = sample_16 (planes[c], layout.component[c], count_taps (&tile), &u, &v);
    }
    *(__global uint16 *) (out + x) = columns < 0 || columns >= tile.width
        ? (uint16) background
        : to_pixels (&layout, stored[0], stored[1], stored[2]);
  }
}

#endif
