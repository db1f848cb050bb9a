#include "vision/homography/model.h"

/* A homography's free elements. */
#define N 8

typedef struct {
  gdouble x, y, w;
} Line;

/* At a point, its value is twice the signed area of the triangle with the two that it joins. */
static Line
line_through (gdouble x1, gdouble y1, gdouble x2, gdouble y2)
{
  return (Line){ y1 - y2, x2 - x1, x1 * y2 - x2 * y1 };
}

static gdouble
line_at (Line line, gdouble x, gdouble y)
{
  return line.x * x + line.y * y + line.w;
}

/* Any sum over a triangle's corners of (frame point) x (opposite side in the reference) maps corner
 * onto corner. Equal weights make it affine; a fourth link fixes the weights of a homography. */
gboolean
cvcl_mapping_through (CvclMapping *self, GstCvclModel model, const CvclLink *sample)
{
  CvclLink a = sample[0], b = sample[1];
  /* A similarity is the affine map that also keeps a right angle. */
  CvclLink square = { a.u - (b.v - a.v), a.v + (b.u - a.u), a.x - (b.y - a.y), a.y + (b.x - a.x) };
  const CvclLink corners[3] = { a, b, model == GST_CVCL_MODEL_SIMILARITY ? square : sample[2] };
  gdouble h[9] = { 0 };

  for (gint i = 0; i < 3; i++) {
    CvclLink p = corners[(i + 1) % 3], q = corners[(i + 2) % 3];
    CvclLink probe = model == GST_CVCL_MODEL_HOMOGRAPHY ? sample[3] : corners[i];
    Line side = line_through (p.u, p.v, q.u, q.v);
    gdouble before = line_at (side, probe.u, probe.v);
    gdouble after = line_at (line_through (p.x, p.y, q.x, q.y), probe.x, probe.y);

    if (!(before * after > 0))
      return FALSE;

    gdouble weight = model == GST_CVCL_MODEL_HOMOGRAPHY ? after / before : 1;
    const gdouble target[3] = { weight * corners[i].x, weight * corners[i].y, weight };
    for (gint row = 0; row < 3; row++) {
      h[3 * row] += target[row] * side.x;
      h[3 * row + 1] += target[row] * side.y;
      h[3 * row + 2] += target[row] * side.w;
    }
  }
  if (model != GST_CVCL_MODEL_HOMOGRAPHY)
    h[6] = h[7] = 0;
  if (model == GST_CVCL_MODEL_SIMILARITY) {
    h[4] = h[0];
    h[1] = -h[3];
  }
  for (gint i = 0; i < 9; i++)
    self->h[i] = h[i] / h[8];
  return h[8] != 0;
}

/* Normal equations, with the right-hand side as the last column. */
typedef struct {
  gdouble at[N][N + 1];
} System;

/* With p = (u, v, 1) / w, the mapped point (x, y) has the derivatives (p, 0, -x p) and
 * (0, p, -y p), so every block of the equations is a weighted sum of p p'. */
static System
linearise (const CvclMapping *mapping, const CvclLinks *links, gdouble reach)
{
  static const gint product_of[3][3] = { { 0, 1, 2 }, { 1, 3, 4 }, { 2, 4, 5 } };
  static const gint factor_of[3][3] = { { 0, -1, 1 }, { -1, 0, 2 }, { 1, 2, 3 } };
  const gdouble *h = mapping->h;
  gdouble moments[4][6] = { { 0 } }, pull[3][3] = { { 0 } }, per_square = 1 / (reach * reach);
  System system;

  for (const CvclLink *link = links->at; link < links->at + links->count; link++) {
    gdouble inverse = 1 / (h[6] * link->u + h[7] * link->v + 1);
    const gdouble p[3] = { link->u * inverse, link->v * inverse, inverse };
    gdouble x = h[0] * p[0] + h[1] * p[1] + h[2] * p[2], dx = link->x - x;
    gdouble y = h[3] * p[0] + h[4] * p[1] + h[5] * p[2], dy = link->y - y;
    gdouble closeness = 1 - (dx * dx + dy * dy) * per_square;

    if (!(closeness > 0))
      continue;

    gdouble weight = closeness * closeness; /* Tukey's biweight */
    const gdouble factors[4] = { weight, -weight * x, -weight * y, weight * (x * x + y * y) };
    const gdouble errors[3] = { weight * dx, weight * dy, -weight * (x * dx + y * dy) };
    const gdouble products[6] = { p[0] * p[0], p[0] * p[1], p[0] * p[2], p[1] * p[1], p[1] * p[2],
      p[2] * p[2] };
    for (gint i = 0; i < 4; i++)
      for (gint j = 0; j < 6; j++)
        moments[i][j] += factors[i] * products[j];
    for (gint i = 0; i < 3; i++)
      for (gint j = 0; j < 3; j++)
        pull[i][j] += errors[i] * p[j];
  }

  for (gint i = 0; i < N; i++) {
    for (gint j = 0; j < N; j++) {
      gint factor = factor_of[i / 3][j / 3];

      system.at[i][j] = factor < 0 ? 0 : moments[factor][product_of[i % 3][j % 3]];
    }
    system.at[i][N] = pull[i / 3][i % 3];
  }
  return system;
}

/* Gauss-Jordan on the first n unknowns, which need no pivoting if they are determined at all. */
static gboolean
solve (System *system, gint n)
{
  gdouble tiny = 1e-13 * (system->at[0][0] + system->at[2][2]);

  for (gint i = 0; i < n; i++) {
    gdouble pivot = system->at[i][i];

    if (!(pivot > tiny))
      return FALSE;
    for (gint j = i; j <= N; j++)
      system->at[i][j] /= pivot;
    for (gint row = 0; row < n; row++)
      for (gint j = N; row != i && j >= i; j--)
        system->at[row][j] -= system->at[row][i] * system->at[i][j];
  }
  return TRUE;
}

void
cvcl_mapping_refine (CvclMapping *self, GstCvclModel model, const CvclLinks *links, gdouble reach)
{
  /* Element i moves by sign[i] times unknown[i]. A model has the first 2 * sample size unknowns. */
  static const struct {
    gint unknown[N], sign[N];
  } unconstrained = { { 0, 1, 2, 3, 4, 5, 6, 7 }, { 1, 1, 1, 1, 1, 1, 1, 1 } },
    similarity = { { 0, 1, 2, 1, 0, 3, 6, 7 }, { 1, -1, 1, 1, 1, 1, 1, 1 } };
  const gint *unknown =
      model == GST_CVCL_MODEL_SIMILARITY ? similarity.unknown : unconstrained.unknown;
  const gint *sign = model == GST_CVCL_MODEL_SIMILARITY ? similarity.sign : unconstrained.sign;
  gint n = 2 * (gint) cvcl_model_sample_size (model);
  System full = linearise (self, links, reach), system = { { { 0 } } };

  for (gint i = 0; i < N; i++) {
    for (gint j = 0; j < N; j++)
      system.at[unknown[i]][unknown[j]] += sign[i] * sign[j] * full.at[i][j];
    system.at[unknown[i]][N] += sign[i] * full.at[i][N];
  }
  if (!solve (&system, n))
    return;
  for (gint i = 0; i < N; i++)
    if (unknown[i] < n)
      self->h[i] += sign[i] * system.at[unknown[i]][N];
}

CvclMapping
cvcl_mapping_in_pixels (const CvclMapping *self, const CvclLinks *links)
{
  const CvclBox *from = &links->reference, *to = &links->frame;
  CvclMapping pixels = *self;
  gdouble *h = pixels.h;

  for (gdouble *row = h; row < h + 9; row += 3) {
    row[0] /= from->unit;
    row[1] /= from->unit;
    row[2] -= row[0] * from->centre_x + row[1] * from->centre_y;
  }
  for (gint i = 0; i < 3; i++) {
    h[i] = h[i] * to->unit + h[6 + i] * to->centre_x;
    h[3 + i] = h[3 + i] * to->unit + h[6 + i] * to->centre_y;
  }
  for (gint i = 0; i < 9; i++)
    h[i] /= h[8];
  return pixels;
}
