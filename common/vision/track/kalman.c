#include "vision/track/kalman.h"

#include <math.h>

/* A detector's error across a box, as a share of its width: in its centre, and in its size. */
#define CENTRE_ERROR 0.08
#define SIDE_ERROR 0.13
/* In box sizes a second: the speed of a new object, and its change over a second. */
#define FIRST_SPEED 3.0
#define SPEED_CHANGE 0.3
/* The faster a thing moves the more its speed can change, by this share over a second. */
#define AGILITY 0.5
/* Over a second: motion that has no trend, such as a camera's shake, and the change of a side. */
#define SHAKE 0.12
#define GROWTH 0.3
/* Things move over the ground, which a camera sees foreshortened, and they change more in width
 * than in height. All that is vertical is smaller by this factor. */
#define VERTICAL 0.65
/* A miss of more standard deviations means that the motion has changed. */
#define MANOEUVRE 2.0

static gdouble
square (gdouble value)
{
  return value * value;
}

static gdouble
size_of (const CvclKalman *self)
{
  return sqrt (self->width * self->height);
}

void
cvcl_kalman_start (CvclKalman *self, CvclBox measured)
{
  gdouble speed = FIRST_SPEED * sqrt (measured.width * measured.height);

  *self = (CvclKalman){
    { measured.x, 0, square (CENTRE_ERROR * measured.width), 0, square (speed) },
    { measured.y, 0, square (CENTRE_ERROR * VERTICAL * measured.height), 0,
        square (VERTICAL * speed) },
    measured.width,
    measured.height,
    square (SIDE_ERROR),
    square (SIDE_ERROR * VERTICAL),
  };
}

static void
advance_axis (CvclAxis *axis, gdouble t, gdouble size, gdouble share)
{
  gdouble q = square (SPEED_CHANGE * share * size) + square (AGILITY * axis->velocity);

  axis->position += axis->velocity * t;
  axis->pp += t * (2 * axis->pv + t * (axis->vv + t * q / 3) + square (SHAKE * size));
  axis->pv += t * (axis->vv + t * q / 2);
  axis->vv += t * q;
}

void
cvcl_kalman_advance (CvclKalman *self, gdouble seconds)
{
  advance_axis (&self->x, seconds, size_of (self), 1);
  advance_axis (&self->y, seconds, size_of (self), VERTICAL);
  self->width_variance += square (GROWTH) * seconds;
  self->height_variance += square (GROWTH * VERTICAL) * seconds;
}

static void
correct_axis (CvclAxis *axis, gdouble measured, gdouble error)
{
  gdouble miss = measured - axis->position;
  gdouble widening = MAX (square (miss / MANOEUVRE) / (axis->pp + square (error)), 1);

  axis->pp *= widening;
  axis->pv *= widening;
  axis->vv *= widening;

  gdouble total = axis->pp + square (error);
  gdouble to_position = axis->pp / total, to_velocity = axis->pv / total;

  axis->position += to_position * miss;
  axis->velocity += to_velocity * miss;
  axis->vv -= to_velocity * axis->pv;
  axis->pv *= 1 - to_position;
  axis->pp *= 1 - to_position;
}

static void
correct_side (gdouble *side, gdouble *variance, gdouble measured, gdouble error)
{
  gdouble gain = *variance / (*variance + square (error));

  *side *= pow (measured / *side, gain);
  *variance *= 1 - gain;
}

void
cvcl_kalman_correct (CvclKalman *self, CvclBox measured, gdouble doubt)
{
  correct_axis (&self->x, measured.x, doubt * CENTRE_ERROR * self->width);
  correct_axis (&self->y, measured.y, doubt * CENTRE_ERROR * VERTICAL * self->height);
  correct_side (&self->width, &self->width_variance, measured.width, doubt * SIDE_ERROR);
  correct_side (
      &self->height, &self->height_variance, measured.height, doubt * SIDE_ERROR * VERTICAL);
}

CvclBox
cvcl_kalman_get_box (const CvclKalman *self)
{
  return (CvclBox){ self->x.position, self->y.position, self->width, self->height };
}

CvclBox
cvcl_kalman_get_spread (const CvclKalman *self)
{
  return (CvclBox){
    sqrt (self->x.pp / square (self->width) + square (CENTRE_ERROR)),
    sqrt (self->y.pp / square (self->height) + square (CENTRE_ERROR * VERTICAL)),
    sqrt (self->width_variance + square (SIDE_ERROR)),
    sqrt (self->height_variance + square (SIDE_ERROR * VERTICAL)),
  };
}

gdouble
cvcl_kalman_vagueness (CvclBox spread)
{
  return log (spread.x * spread.y * spread.width * spread.height /
      square (CENTRE_ERROR * SIDE_ERROR * VERTICAL));
}
