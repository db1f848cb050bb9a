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

CvclMotion
cvcl_motion_between (CvclMotion from, CvclMotion to)
{
  const gdouble *q = from.rotation;
  CvclMotion turn_back = { { -q[0], -q[1], -q[2], q[3] }, { 0, 0, 0 }, 1 / from.scale };

  for (gint i = 0; i < 3; i++)
    to.translation[i] -= from.translation[i];
  return cvcl_motion_compose (turn_back, to);
}

gdouble
cvcl_motion_get_angle (const CvclMotion *self)
{
  const gdouble *q = self->rotation;

  return 2 * atan2 (sqrt (q[0] * q[0] + q[1] * q[1] + q[2] * q[2]), fabs (q[3]));
}

CvclMotion
cvcl_motion_stretch (CvclMotion self, gdouble factor)
{
  gdouble half = copysign (cvcl_motion_get_angle (&self) / 2, self.rotation[3]);

  for (gint i = 0; i < 3; i++) {
    self.rotation[i] *= half != 0 ? sin (factor * half) / sin (fabs (half)) : 0;
    self.translation[i] *= factor;
  }
  self.rotation[3] = cos (factor * half);
  self.scale = 1;
  return self;
}

gboolean
cvcl_motion_from_matrix (CvclMotion *self, const gdouble matrix[16])
{
  const gdouble (*m)[4] = (const gdouble (*)[4]) matrix;
  gdouble scale = hypot (hypot (m[0][0], m[0][1]), m[0][2]), trace = m[0][0] + m[1][1] + m[2][2];
  gdouble products[4][4] = { [3][3] = scale + trace }; /* 4 scale q q' */
  gint best = 3;

  for (gint i = 0; i < 3; i++) {
    for (gint j = 0; j < 3; j++)
      products[i][j] = m[i][j] + m[j][i] + (i == j) * (scale - trace);
    products[i][3] = products[3][i] = m[(i + 2) % 3][(i + 1) % 3] - m[(i + 1) % 3][(i + 2) % 3];
    best = products[i][i] > products[best][best] ? i : best;
  }

  const gdouble *q = products[best];
  *self = cvcl_motion_compose (CVCL_MOTION_NONE,
      (CvclMotion){ { q[0], q[1], q[2], q[3] }, { m[0][3], m[1][3], m[2][3] }, scale });

  gdouble off = fabs (m[3][3] - 1);
  for (gint j = 0; j < 3; j++) {
    gdouble axis[3] = { j == 0, j == 1, j == 2 };

    cvcl_motion_apply (self, axis, axis);
    off += fabs (m[3][j]);
    for (gint i = 0; i < 3; i++)
      off += fabs (axis[i] - m[i][3] - m[i][j]) / scale / 9;
  }
  return off < 1e-3;
}
