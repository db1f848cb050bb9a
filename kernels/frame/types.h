/* What the host and kernels exchange to read a frame's colour in place. */
#ifndef CVCL_FRAME_TYPES_H
#define CVCL_FRAME_TYPES_H

/* Where the samples of one component lie in its plane. */
typedef struct {
  int offset, stride, pixel_stride, x_shift, y_shift;
  int low, high, shift, mask; /* value = (byte[low] | byte[high] << 8) >> shift & mask */
} CvclComponent;

typedef struct {
  CvclComponent component[3];
  float to_rgb[3][4]; /* from the three components and a 1, to values from 0 to 1 */
} CvclColorLayout;

/* Pixel (x, y) of a view lies at origin + x * across + y * down in the stored frame, whose pixel
 * centres are at integers. */
typedef struct {
  float origin[2], across[2], down[2];
  float radius[2]; /* of the tent filter, in stored pixels; 1 interpolates linearly */
  int first[2], last[2]; /* the stored pixels that may be read; those beyond repeat them */
} CvclSampling;

#endif
