/* Puts frames on a network's canvases: colour conversion, turning, resizing and padding in one
 * pass. A pixel is four bytes, of which the last is 0. */

#include "kernels/frame/color.h"
#include "kernels/infer/canvas.h"
#include "kernels/primitives/vector.h"

#define PLANES \
  __global const uchar *first, __global const uchar *second, __global const uchar *third

/* A launch may also paint further frames, each in one block, that are like the first in all else.
 * OpenCL 1.2 has no arrays of blocks. */
#define FIVE(DO, a, b, c, d, e) DO (a) DO (b) DO (c) DO (d) DO (e)
#define FURTHER(DO) FIVE (DO, 1, 2, 3, 4, 5) FIVE (DO, 6, 7, 8, 9, 10) FIVE (DO, 11, 12, 13, 14, 15)
#define DECLARE_FRAME(n) , __global const uchar *frame##n
#define IF_FRAME(n) frame == n ? frame##n:
#define CHOOSE_FRAME \
  if (frame > 0) \
    first = second = third = FURTHER (IF_FRAME) 0;

/* Where sample i of an averaged pixel lies from its centre, as a share of the pixel. */
#define SPREAD(i) ((((i) % INFER_SPREAD) + 0.5f) / INFER_SPREAD - 0.5f)

/* Whether a place along one axis of the stored frame is outside the area. */
#define IS_BEYOND(how, axis, at) \
  ((at) < (how)->first[axis] - 0.5f || (at) > (how)->last[axis] + 0.5f)

#define CANVASES \
  __global const InferCanvas *restrict canvases, int first_item, int width, int height, \
      uint background, __global uint *restrict pixels

/* Whether a row of a view is stored pixels, from the canvas's left edge on. */
INLINE bool
is_copied (const InferView *view, int y)
{
  return view->filter == INFER_COPY && view->x == 0 && y >= 0 && y < view->height;
}

#if CVCL_GPU

#define PLACE(how, axis) (how->origin[axis] + x * how->across[axis] + y * how->down[axis])

#define READ(x, y) \
  frame_read (first, second, third, layout, clamp (x, how->first[0], how->last[0]), \
      clamp (y, how->first[1], how->last[1]))

/* The stored components at pixel (x, y) of a view. */
INLINE float3
sample (PLANES, const CvclColorLayout *layout, const InferView *view, int x, int y)
{
  const CvclSampling *how = &view->how;

  float u = PLACE (how, 0), v = PLACE (how, 1);
  if (view->filter == INFER_AVERAGE) {
    float3 sum = 0;

    for (int i = 0; i < INFER_SPREAD * INFER_SPREAD; i++) {
      float du = SPREAD (i) * how->radius[0];
      float dv = SPREAD (i / INFER_SPREAD) * how->radius[1];

      sum += READ ((int) (u + du + 0.5f), (int) (v + dv + 0.5f));
    }
    return sum / (INFER_SPREAD * INFER_SPREAD);
  }

  /* Neither is below -1, so this rounds down. */
  int left = (int) (u + 1) - 1, top = (int) (v + 1) - 1;
  float3 a = READ (left, top), b = READ (left + 1, top);
  float3 c = READ (left, top + 1), d = READ (left + 1, top + 1);
  float3 upper = a + (b - a) * (u - left), lower = c + (d - c) * (u - left);
  return upper + (lower - upper) * (v - top);
}

INLINE uint
to_pixel (const CvclColorLayout *layout, float3 stored)
{
  float3 color = frame_to_rgb (layout, stored) * 255 + 0.5f;

  return (uint) color.x | (uint) color.y << 8 | (uint) color.z << 16;
}

INLINE uint
paint_pixel (
    PLANES, const CvclColorLayout *layout, const InferView *view, uint background, int x, int y)
{
  const CvclSampling *how = &view->how;

  x -= view->x;
  y -= view->y;
  if (x < 0 || y < 0 || x >= view->width || y >= view->height ||
      (view->overhangs &&
          (IS_BEYOND (how, 0, PLACE (how, 0)) || IS_BEYOND (how, 1, PLACE (how, 1)))))
    return background;
  return to_pixel (layout, sample (first, second, third, layout, view, x, y));
}

/* A run of samples of eight bits, from an even column. */
INLINE void
read_run (__global const uchar *plane, CvclComponent c, int x, int y, float *samples)
{
  __global const uchar *in = frame_locate (plane, c, x, y);

#pragma unroll
  for (int i = 0; i < INFER_GPU_RUN; i++)
    samples[i] = in[(i >> c.x_shift) * c.pixel_stride];
}

INLINE void
copy_run (PLANES, const CvclColorLayout *layout, int x, int y, uint *run)
{
  float a[INFER_GPU_RUN], b[INFER_GPU_RUN], c[INFER_GPU_RUN];

  read_run (first, layout->component[0], x, y, a);
  read_run (second, layout->component[1], x, y, b);
  read_run (third, layout->component[2], x, y, c);
#pragma unroll
  for (int i = 0; i < INFER_GPU_RUN; i++)
    run[i] = to_pixel (layout, (float3) (a[i], b[i], c[i]));
}

/* Grid: one item per INFER_GPU_RUN pixels of the canvases, which lie one below the other, each
 * starting with a group. */
__kernel void
infer_paint (PLANES, CvclColorLayout layout, CANVASES FURTHER (DECLARE_FRAME))
{
  uint padded = (height + INFER_GPU_ROWS - 1) & -INFER_GPU_ROWS;
  /* From the last row up, so that the slow rows of a reduced copy do not start last. */
  uint row = get_global_size (1) - 1 - get_global_id (1);
  int x = get_global_id (0) * INFER_GPU_RUN, item = row / padded, y = row - item * padded;

  if (x >= width || y >= height)
    return;
  item += first_item;

  int frame = canvases[item].frame;
  InferView view = canvases[item].views[y >= canvases[item].second_row];
  __global uint *out = pixels + ((size_t) item * height + y) * width + x;
  uint run[INFER_GPU_RUN];

  CHOOSE_FRAME
  if (is_copied (&view, y - view.y) && x + INFER_GPU_RUN <= view.width &&
      layout.component[0].mask == 255) {
    copy_run (
        first, second, third, &layout, view.how.first[0] + x, view.how.first[1] + y - view.y, run);
  } else {
#pragma unroll
    for (int i = 0; i < INFER_GPU_RUN; i++)
      run[i] = paint_pixel (first, second, third, &layout, &view, background, x + i, y);
  }
  if (width % INFER_GPU_RUN == 0) {
    *(__global uint4 *) out = (uint4) (run[0], run[1], run[2], run[3]);
    return;
  }
#pragma unroll
  for (int i = 0; i < INFER_GPU_RUN; i++)
    if (x + i < width)
      out[i] = run[i];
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
  int16 places[INFER_SPREAD];
  float16 weights[INFER_SPREAD];
} Taps;

INLINE int
count_taps (const InferView *view)
{
  return view->filter == INFER_AVERAGE ? INFER_SPREAD : 2;
}

INLINE float16
find_centres (const CvclSampling *how, int axis, float16 columns, int row)
{
  return how->origin[axis] + columns * how->across[axis] + row * how->down[axis];
}

INLINE void
find_taps (const InferView *view, int axis, float16 centre, Taps *taps)
{
  const CvclSampling *how = &view->how;
  /* Those that count are not below -1, so this rounds down. */
  int16 before = convert_int16 (centre + 1) - 1;
  float16 part = centre - convert_float16 (before);

  for (int i = 0; i < count_taps (view); i++) {
    int16 place = before + i;

    taps->weights[i] = i ? part : 1 - part;
    if (view->filter == INFER_AVERAGE) {
      place = convert_int16 (centre + (SPREAD (i) * how->radius[axis] + 0.5f));
      taps->weights[i] = 1.0f / INFER_SPREAD;
    }
    taps->places[i] = WITHIN (place, (int16) how->first[axis], (int16) how->last[axis]);
  }
}

INLINE float16
sample_16 (__global const uchar *plane, CvclComponent c, int n_taps, const Taps *x, const Taps *y)
{
  int16 columns[INFER_SPREAD];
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
  __global const uchar *in = frame_locate (plane, c, x, y);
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

/* Sixteen pixels of a row of the view, from column x. */
INLINE uint16
paint_16 (__global const uchar *const *planes, const CvclColorLayout *layout, const InferView *view,
    uint background, int x, int y)
{
  const CvclSampling *how = &view->how;
  int16 columns = x + LANES, outside = columns < 0 || columns >= view->width;
  float16 stored[3];

  if (y < 0 || y >= view->height || columns.sf < 0 || columns.s0 >= view->width)
    return background;

  float16 along = convert_float16 (WITHIN (columns, 0, (int16) (view->width - 1)));
  float16 across = find_centres (how, 0, along, y), down = find_centres (how, 1, along, y);
  Taps u, v;

  if (view->overhangs) {
    outside |= IS_BEYOND (how, 0, across) || IS_BEYOND (how, 1, down);
    if (all (outside))
      return background;
  }
  find_taps (view, 0, across, &u);
  find_taps (view, 1, down, &v);
#pragma unroll 1
  for (int c = 0; c < 3; c++)
    stored[c] = sample_16 (planes[c], layout->component[c], count_taps (view), &u, &v);
  return outside ? (uint16) background : to_pixels (layout, stored[0], stored[1], stored[2]);
}

typedef uint16 LoosePixels __attribute__ ((aligned (4)));

/* Paints the whole sixteens of a row whose pixels are stored ones, and returns where they end. */
INLINE int
copy_row (__global const uchar *const *planes, const CvclColorLayout *layout, const InferView *view,
    int y, int width, __global uint *out)
{
  const int *first = view->how.first;
  int x = 0;

  if (!is_copied (view, y))
    return 0;
  for (; x + 16 <= min (view->width, width); x += 16) {
    float16 stored[3];

#pragma unroll 1
    for (int c = 0; c < 3; c++)
      stored[c] = read_16 (planes[c], layout->component[c], first[0] + x, first[1] + y);
    *(__global LoosePixels *) (out + x) = to_pixels (layout, stored[0], stored[1], stored[2]);
  }
  return x;
}

/* Grid: one item per row of the canvases, one below the other. */
__kernel void
infer_paint (PLANES, CvclColorLayout layout, CANVASES FURTHER (DECLARE_FRAME))
{
  int item = first_item + get_global_id (1) / height, y = get_global_id (1) % height;
  int frame = canvases[item].frame;

  CHOOSE_FRAME

  InferView view = canvases[item].views[y >= canvases[item].second_row];
  __global uint *out = pixels + ((size_t) item * height + y) * width;
  __global const uchar *planes[3] = { first, second, third };

  for (int x = copy_row (planes, &layout, &view, y - view.y, width, out); x < width; x += 16) {
    uint16 run = paint_16 (planes, &layout, &view, background, x - view.x, y - view.y);

    if (x + 16 <= width)
      *(__global LoosePixels *) (out + x) = run;
    else
      for (int i = 0; x + i < width; i++)
        out[x + i] = run[i];
  }
}

#endif
