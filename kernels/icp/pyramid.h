/* The kernels that prepare a frame for the dense method.
 *
 * A level has a plane of inverse depth (0 in holes), which is linear in x and y over a flat
 * surface, and a plane of luma. From them come the texels that later frames are matched against:
 *
 *   x  depth; 0 in holes, on the border and where the surface breaks
 *   y  two shorts: the change of inverse depth per unit of x / z and y / z, relative to its value
 *   z  luma
 *   w  two shorts: the change of luma per pixel in x and y
 *
 * Grid of all: one item per pixel on a GPU, one per row on a CPU. Row padding counts. */

#include "kernels/icp/lanes.h"
#include "kernels/icp/lens.h"

#define SLOPE_UNIT 2048.0f
#define MAX_SLOPE 15.0f
#define NO_SLOPE INT_MIN
#define GRADIENT_UNIT 128.0f
/* Neighbours whose inverse depths depart from one surface by this share are on different ones. */
#define SURFACE_BREAK 0.05f

#define FOR_EACH_X(x, level) \
  for (int x = get_global_id (0), end = CVCL_GPU ? min (x + 1, level.stride) : level.stride; \
       x < end && get_global_id (1) < level.camera.height; x += LANES)

INLINE vint
pack_shorts (vfloat low, vfloat high)
{
  /* Adding 1.5 * 2^23 leaves the rounded value in the low bits. */
  return (AS_INT (low + 12582912.0f) & 0xffff) | AS_INT (high + 12582912.0f) << 16;
}

INLINE vfloat
low_short (vint word)
{
  return TO_FLOAT (word << 16 >> 16);
}

INLINE vfloat
high_short (vint word)
{
  return TO_FLOAT (word >> 16);
}

/* Level 0. `luma` may be null. */
__kernel void
dense_import (__global const uchar *restrict depth, CvclIcpDepth format,
    __global const uchar *restrict luma, int luma_stride, CvclDenseLevel level,
    __global float *restrict inverse_depths, __global float *restrict lumas)
{
  int y = get_global_id (1);

  FOR_EACH_X (x, level)
  {
    vuchar_pairs bytes = BYTE_PAIRS_AT (depth + (format.offset + y * format.stride + 2 * x));
    vint first = TO_INT (bytes.even), second = TO_INT (bytes.odd);
    vint value = format.big_endian ? first << 8 | second : second << 8 | first;
    vint present = (x + LANE_INDEX < level.camera.width) & (value >= format.nearest) &
        (value <= format.farthest);

    STORE (only_if (present, format.units_per_metre / TO_FLOAT (value)),
        inverse_depths + y * level.stride + x);
    STORE (luma ? TO_FLOAT (BYTES_AT (luma + y * luma_stride + x)) : (vfloat) 0,
        lumas + y * level.stride + x);
  }
}

/* Level 0 through a lens that distorts. Both planes are interpolated, but depth only among the
 * pixels that lie on the surface of the nearest one. */
__kernel void
dense_undistort (__global const uchar *restrict depth, CvclIcpDepth format,
    __global const uchar *restrict luma, int luma_stride, CvclDenseLevel level,
    __global float *restrict inverse_depths, __global float *restrict lumas, CvclIcpLens lens)
{
  int y = get_global_id (1);
  int2 last = (int2) (level.camera.width - 1, level.camera.height - 1);

  FOR_EACH_X (first, level)
  {
    for (int x = first; x < first + LANES; x++) {
      float2 at = distort (&level.camera, &lens, x, y);
      bool seen = x <= last.x && is_in_frame (&level.camera, at);

      at = fmin (fmax (at, 0), convert_float2 (last));

      int2 corner = convert_int2 (at), nearest = convert_int2 (at + 0.5f);
      float2 part = at - convert_float2 (corner);
      float surface = seen ? read_depth (depth, &format, nearest.x, nearest.y) : 0;
      float total = 0, weights = 0, brightness = 0;

#pragma unroll
      for (int i = 0; i < 4; i++) {
        int2 p = min (corner + (int2) (i % 2, i / 2), last);
        float weight = (i % 2 ? part.x : 1 - part.x) * (i / 2 ? part.y : 1 - part.y);
        float z = read_depth (depth, &format, p.x, p.y);

        brightness += luma ? weight * luma[p.y * luma_stride + p.x] : 0;
        weight = fabs (z - surface) < SURFACE_BREAK * surface ? weight : 0;
        total += weight * z;
        weights += weight;
      }
      inverse_depths[y * level.stride + x] = surface > 0 ? weights / total : 0;
      lumas[y * level.stride + x] = brightness;
    }
  }
}

/* The mean of those of four inverse depths that lie on the nearest surface. */
INLINE vfloat
merge_depths (vfloat_pairs above, vfloat_pairs below)
{
  vfloat values[4] = { above.even, above.odd, below.even, below.odd };
  vfloat nearest = larger (larger (values[0], values[1]), larger (values[2], values[3]));
  vfloat total = 0, count = 0;

#pragma unroll
  for (int i = 0; i < 4; i++) {
    vint near = values[i] >= nearest * (1 - 2 * SURFACE_BREAK);

    total += only_if (near, values[i]);
    count += only_if (near, 1);
  }
  return total / count;
}

__kernel void
dense_halve (CvclDenseLevel fine, CvclDenseLevel level, __global float *inverse_depths,
    __global float *lumas)
{
  int y = get_global_id (1);

  FOR_EACH_X (x, level)
  {
    int from = fine.offset + 2 * y * fine.stride + 2 * x, to = level.offset + y * level.stride + x;
    vint inside = x + LANE_INDEX < level.camera.width;
    vfloat inverse_depth = 0;
    vfloat_pairs luma = 0;

    if (x < level.camera.width) {
      inverse_depth = merge_depths (FLOAT_PAIRS_AT (inverse_depths + from),
          FLOAT_PAIRS_AT (inverse_depths + from + fine.stride));
      luma = FLOAT_PAIRS_AT (lumas + from) + FLOAT_PAIRS_AT (lumas + from + fine.stride);
    }
    STORE (only_if (inside, inverse_depth), inverse_depths + to);
    STORE (only_if (inside, 0.25f * (luma.even + luma.odd)), lumas + to);
  }
}

/* Clears `usable` where the surface breaks between the two neighbours. */
INLINE vfloat
measure_slope (__global const float *at, int step, float focal_length, vint *usable)
{
  vfloat before = FLOATS_AT (at - step), here = FLOATS_AT (at), after = FLOATS_AT (at + step);
  vfloat slope = 0.5f * focal_length * (after - before) / here;

  *usable &= (before > 0) & (after > 0) &
      (fabs (before + after - 2 * here) < SURFACE_BREAK * here) & (fabs (slope) < MAX_SLOPE);
  return slope * SLOPE_UNIT;
}

/* Slopes between neighbouring pixels of a fine level would be mostly noise and holes. So if `shift`
 * is not 0, they come from the finished texels of the level `coarse`, that many above. */
__kernel void
dense_describe (CvclDenseLevel level, CvclDenseLevel coarse, int shift,
    __global const float *restrict inverse_depths, __global const float *restrict lumas,
    __global int4 *slots, int slot_start)
{
  __global int4 *texels = slots + slot_start;
  int y = get_global_id (1);
  bool border = y == 0 || y >= level.camera.height - 1 || y >> shift >= coarse.camera.height;

  FOR_EACH_X (x, level)
  {
    int at = level.offset + y * level.stride + x;
    vint column = x + LANE_INDEX;
    vint4 texel = { (vint) 0, (vint) NO_SLOPE, (vint) 0, (vint) 0 };

    if (!border) {
      __global const float *luma = lumas + at;
      vfloat inverse_depth = FLOATS_AT (inverse_depths + at);
      vint usable = (column > 0) & (column < level.camera.width - 1) & (inverse_depth > 0);

      if (shift) {
        vint parent = min (column >> shift, (vint) (coarse.camera.width - 1));

        texel.y =
            gather ((__global const int *) (texels + coarse.offset + (y >> shift) * coarse.stride),
                4 * parent + 1);
        usable &= texel.y != NO_SLOPE;
      } else {
        texel.y = pack_shorts (measure_slope (inverse_depths + at, 1, level.camera.fx, &usable),
            measure_slope (inverse_depths + at, level.stride, level.camera.fy, &usable));
      }
      texel.x = AS_INT (only_if (usable, 1 / inverse_depth));
      texel.y = usable ? texel.y : (vint) NO_SLOPE;
      texel.z = AS_INT (FLOATS_AT (luma));
      texel.w = pack_shorts (0.5f * GRADIENT_UNIT * (FLOATS_AT (luma + 1) - FLOATS_AT (luma - 1)),
          0.5f * GRADIENT_UNIT *
              (FLOATS_AT (luma + level.stride) - FLOATS_AT (luma - level.stride)));
    }
    store4 (texel, texels + at);
  }
}
