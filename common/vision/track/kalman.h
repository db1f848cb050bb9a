/* The motion of one box with its uncertainty: a Kalman filter with constant velocity on each of the
 * centre's coordinates, and a random walk on each side's logarithm.
 *
 * All noise is given in box sizes and seconds, so nothing depends on the frame's size or rate. */
#pragma once

#include "vision/track/motion.h"

typedef struct {
  gdouble position, velocity;
  gdouble pp, pv, vv; /* their covariance */
} CvclAxis;

typedef struct {
  CvclAxis x, y;
  gdouble width, height;
  gdouble width_variance, height_variance; /* of their logarithms */
} CvclKalman;

void cvcl_kalman_start (CvclKalman *self, CvclBox measured);
void cvcl_kalman_advance (CvclKalman *self, gdouble seconds);
/* `doubt` multiplies the measurement's usual error. */
void cvcl_kalman_correct (CvclKalman *self, CvclBox measured, gdouble doubt);

CvclBox cvcl_kalman_get_box (const CvclKalman *self);

/* The standard deviations of the next measurement, as shares of the box's width and height. */
CvclBox cvcl_kalman_get_spread (const CvclKalman *self);

/* The logarithm of how much room a spread leaves, compared with the detector's error alone. */
gdouble cvcl_kalman_vagueness (CvclBox spread);
