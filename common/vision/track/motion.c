#include "vision/track/motion.h"

/* A box coasts for this many seconds, or for its last gap if that was longer, and then stands. */
#define MAX_COAST 1.0
/* Frames that arrive in a burst would otherwise turn a pixel of jitter into a great speed. */
#define MIN_GAP 0.01
/* The share of its size by which a smoothed box's centre or size may differ from the measured one.
 * An edge is then off by at most 0.15, which cvclredact's default margin covers. */
#define MAX_STRAY 0.1
#define MIN_GAIN 0.05

CvclBox
cvcl_motion_predict (const CvclMotion *self)
{
  gdouble time = MIN (self->since, MAX (MAX_COAST, self->last_gap));
  CvclBox box = self->box;

  box.x += self->vx * time;
  box.y += self->vy * time;
  return box;
}

static gdouble
approach (gdouble expected, gdouble measured, gdouble gain, gdouble size)
{
  return measured + CLAMP ((1 - gain) * (expected - measured), -MAX_STRAY * size, MAX_STRAY * size);
}

CvclBox
cvcl_box_approach (CvclBox expected, CvclBox measured, gdouble centre_gain, gdouble size_gain)
{
  return (CvclBox){
    approach (expected.x, measured.x, centre_gain, measured.width),
    approach (expected.y, measured.y, centre_gain, measured.height),
    approach (expected.width, measured.width, size_gain, measured.width),
    approach (expected.height, measured.height, size_gain, measured.height),
  };
}

void
cvcl_motion_correct (CvclMotion *self, CvclBox measured, gdouble smoothing)
{
  if (self->hits == 0) {
    *self = (CvclMotion){ .box = measured, .hits = 1 };
    return;
  }

  CvclBox expected = cvcl_motion_predict (self);
  gdouble n = self->hits + 1.0, steady = MAX (1 - smoothing, MIN_GAIN);
  gdouble alpha = MAX (steady, 2 * (2 * n - 1) / (n * (n + 1)));
  gdouble beta = MAX (steady * steady / (2 - steady), 6 / (n * (n + 1)));
  gdouble size_gain = MAX (steady, 1 / n), gap = MAX (self->since, MIN_GAP);

  self->box = cvcl_box_approach (expected, measured, alpha, size_gain);
  self->vx += beta * (measured.x - expected.x) / gap;
  self->vy += beta * (measured.y - expected.y) / gap;
  self->last_gap = self->since;
  self->since = 0;
  self->hits += self->hits < G_MAXUINT;
}
