#include "vision/icp/motion.h"

#include <math.h>

static void
cross (const gdouble *a, const gdouble *b, gdouble *to)
{
  for (gint i = 0; i < 3; i++)
    to[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

void
cvcl_motion_apply (const CvclMotion *self, const gdouble point[3], gdouble to[3])
{
  const gdouble *q = self->rotation;
  gdouble once[3], twice[3];

  cross (q, point, once);
  cross (q, once, twice);
  for (gint i = 0; i < 3; i++)
    to[i] = self->scale * (point[i] + 2 * (q[3] * once[i] + twice[i])) + self->translation[i];
}

CvclMotion
cvcl_motion_compose (CvclMotion second, CvclMotion first)
{
  const gdouble *a = second.rotation, *b = first.rotation;
  CvclMotion both = { .scale = second.scale * first.scale };
  gdouble *q = both.rotation;

  cvcl_motion_apply (&second, first.translation, both.translation);
  cross (a, b, q);
  q[3] = a[3] * b[3];
  for (gint i = 0; i < 3; i++) {
    q[i] += a[3] * b[i] + b[3] * a[i];
    q[3] -= a[i] * b[i];
  }

  gdouble length = copysign (sqrt (q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]), q[3]);
  for (gint i = 0; i < 4; i++)
    q[i] /= length;
  return both;
}
