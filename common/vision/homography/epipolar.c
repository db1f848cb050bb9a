#include "vision/homography/epipolar.h"

#include "vision/homography/system.h"

#define N 9
/* How much more than the links the two constraints weigh. */
#define CONSTRAINT_WEIGHT 100

static gdouble
product_of (const gdouble a[N], const gdouble b[N])
{
  gdouble sum = 0;

  for (gint i = 0; i < N; i++)
    sum += a[i] * b[i];
  return sum;
}

static void
normalise (gdouble f[N])
{
  gdouble scale = 1 / sqrt (product_of (f, f));

  for (gint i = 0; i < N; i++)
    f[i] *= scale;
}

/* The derivative of the determinant by each element. */
static void
find_cofactors (const gdouble f[N], gdouble cofactors[N])
{
  for (gint i = 0; i < N; i++) {
    gint below = (i / 3 + 1) % 3 * 3, further = (i / 3 + 2) % 3 * 3;
    gint right = (i + 1) % 3, beyond = (i + 2) % 3;

    cofactors[i] = f[below + right] * f[further + beyond] - f[below + beyond] * f[further + right];
  }
}

/* Newton's steps to a determinant of 0, which is a third of the product with the cofactors. */
static void
restore_rank (gdouble f[N])
{
  for (gint step = 0; step < 3; step++) {
    gdouble cofactors[N];

    find_cofactors (f, cofactors);

    gdouble excess = product_of (f, cofactors) / 3 / (product_of (cofactors, cofactors) + 1e-30);
    for (gint i = 0; i < N; i++)
      f[i] -= excess * cofactors[i];
  }
  normalise (f);
}

/* Asks that the product of the step with `row` be `target`. Fills the upper triangle. */
static inline void
add_equation (CvclSystem *system, const gdouble row[N], gdouble target, gdouble weight)
{
  for (gint i = 0; i < N; i++) {
    for (gint j = i; j < N; j++)
      system->at[i][j] += weight * row[i] * row[j];
    system->at[i][N] += weight * row[i] * target;
  }
}

/* Gauss-Newton on Sampson's distance e / sqrt (g), where e = x' F u and g is the squared length of
 * its gradient by the link's coordinates. The step keeps the norm and the determinant. */
gdouble
cvcl_epipolar_refine (CvclMapping *self, const CvclLinks *links, gdouble reach)
{
  gdouble *f = self->h, cofactors[N], total = 0, change = 0;
  gdouble there = 1 / (self->reference_scale * self->reference_scale);
  CvclSystem system = { { { 0 } } };

  restore_rank (f);
  for (const CvclLink *link = links->at; link < links->at + links->count; link++) {
    gdouble closeness = 1 - cvcl_mapping_squared_error (self, *link) / (reach * reach);

    if (!(closeness > 0))
      continue;

    gdouble u = link->u, v = link->v, x = link->x, y = link->y;
    gdouble a = f[0] * u + f[1] * v + f[2], b = f[3] * u + f[4] * v + f[5];
    gdouble c = f[0] * x + f[3] * y + f[6], d = f[1] * x + f[4] * y + f[7];
    gdouble e = a * x + b * y + f[6] * u + f[7] * v + f[8];
    gdouble g = a * a + b * b + (c * c + d * d) * there, weight = closeness * closeness / g;
    /* To first order, the derivative is that of e at the nearest link with no error. */
    x -= e / g * a;
    y -= e / g * b;
    u -= e / g * c * there;
    v -= e / g * d * there;
    add_equation (
        &system, (const gdouble[N]){ x * u, x * v, x, y * u, y * v, y, u, v, 1 }, -e, weight);
    total += weight;
  }

  find_cofactors (f, cofactors);
  normalise (cofactors);
  add_equation (&system, cofactors, 0, CONSTRAINT_WEIGHT * total);
  add_equation (&system, f, 0, CONSTRAINT_WEIGHT * total);
  for (gint i = 0; i < N; i++)
    for (gint j = 0; j < i; j++)
      system.at[i][j] = system.at[j][i];
  if (!cvcl_system_solve (&system, N))
    return 0;
  for (gint i = 0; i < N; i++) {
    f[i] += system.at[i][N];
    change = MAX (change, fabs (system.at[i][N]));
  }
  restore_rank (f);
  return change;
}

/* Turns the coefficients of a box's coordinates and 1, `step` apart, into those of pixels. */
static void
leave_box (gdouble *f, gsize step, const CvclBox *box)
{
  f[0] /= box->unit;
  f[step] /= box->unit;
  f[2 * step] -= f[0] * box->centre_x + f[step] * box->centre_y;
}

CvclMapping
cvcl_epipolar_in_pixels (const CvclMapping *self, const CvclLinks *links)
{
  CvclMapping pixels = *self;

  for (gsize i = 0; i < 3; i++)
    leave_box (pixels.h + 3 * i, 1, &links->reference);
  for (gsize i = 0; i < 3; i++)
    leave_box (pixels.h + i, 3, &links->frame);
  normalise (pixels.h);
  pixels.reference_scale *= links->frame.unit / links->reference.unit;
  return pixels;
}
