/* Puts a frame on a network's canvas: colour conversion, turning, resizing and padding in one pass.
 * A pixel is four bytes, of which the last is 0. The first launch of a run also clears its tally.
 */

#include "kernels/frame/color.h"
#include "kernels/neural/types.h"
#include "kernels/primitives/vector.h"

#define PLANES \
  __global const uchar *first, __global const uchar *second, __global const uchar *third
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
      float du = ((i % NEURAL_SPREAD + 0.5f) / NEURAL_SPREAD - 0.5f) * how->radius[0];
      float dv = ((i / NEURAL_SPREAD + 0.5f) / NEURAL_SPREAD - 0.5f) * how->radius[1];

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

#if CVCL_GPU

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

/* Grid: one item per NEURAL_GPU_RUN pixels of the canvas. */
__kernel void
neural_paint (PLANES, CvclColorLayout layout, NeuralCanvas canvas, __global uint4 *restrict pixels,
    int item, __global NeuralTally *tally)
{
  int x = get_global_id (0) * NEURAL_GPU_RUN, y = get_global_id (1);
  uint background = canvas.background * 0x10101;

  if (x >= canvas.width || y >= canvas.height)
    return;
  if (x == 0 && y == 0)
    tally->count = 0;
  pixels[(((size_t) item * canvas.height + y) * canvas.width + x) / NEURAL_GPU_RUN] =
      y < canvas.tiles[1].y
      ? paint_run (first, second, third, &layout, &canvas.tiles[0], background, x, y)
      : paint_run (first, second, third, &layout, &canvas.tiles[1], background, x, y);
}

#else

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

  union {
    float each[16];
    float16 all;
  } wide;
  for (int i = 0; i < 16; i++)
    wide.each[i] = frame_read_component (plane, c, x + i, y);
  return wide.all;
}

INLINE uint16
to_pixels (const CvclColorLayout *layout, float16 a, float16 b, float16 c)
{
  uint16 pixels = 0;

#pragma unroll
  for (int i = 0; i < 3; i++) {
    const float *row = layout->to_rgb[i];
    float16 value = a * row[0] + b * row[1] + c * row[2] + row[3];

    value = value < 0.0f ? 0.0f : value > 1.0f ? 1.0f : value;
    pixels |= as_uint16 (convert_int16 (value * 255 + 0.5f)) << 8 * i;
  }
  return pixels;
}

/* Grid: one item per row of the canvas. */
__kernel void
neural_paint (PLANES, CvclColorLayout layout, NeuralCanvas canvas, __global uint *restrict pixels,
    int item, __global NeuralTally *tally)
{
  int x = 0, y = get_global_id (1);
  uint background = canvas.background * 0x10101;

  if (y >= canvas.height)
    return;
  if (y == 0)
    tally->count = 0;

  NeuralTile tile = canvas.tiles[y >= canvas.tiles[1].y];
  __global uint *out = pixels + ((size_t) item * canvas.height + y) * canvas.width;
  int end = y >= tile.y && y < tile.y + tile.height ? tile.x + tile.width : 0;

  if (tile.filter == NEURAL_COPY && tile.x == 0) {
    for (int row = tile.how.first[1] + y - tile.y; x + 16 <= end; x += 16) {
      int column = tile.how.first[0] + x;

      *(__global uint16 *) (out + x) =
          to_pixels (&layout, read_16 (first, layout.component[0], column, row),
              read_16 (second, layout.component[1], column, row),
              read_16 (third, layout.component[2], column, row));
    }
  }
  for (; x < end; x++)
    out[x] = paint_pixel (first, second, third, &layout, &tile, background, x, y);
  for (; x < canvas.width; x++)
    out[x] = background;
}

#endif
