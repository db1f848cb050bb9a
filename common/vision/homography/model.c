#include "vision/homography/model.h"

#include "vision/homography/epipolar.h"
#include "vision/homography/lanes.h"
#include "vision/homography/system.h"

/* A homography's free elements. */
#define N 8
#define RIGHT CVCL_SYSTEM_SIZE

/* With p = (u, v, 1) / w, the mapped point (x, y) has the derivatives (p, 0, -x p) and
 * (0, p, -y p), so every block of the equations is a weighted sum of p p'. */
typedef struct {
  CvclLanes moments[4][6], pull[3][3];
} Sums;

CVCL_WIDE static void
add_links (
    Sums *restrict sums, const gdouble h[9], const CvclLink *links, guint count, gdouble reach)
{
  gdouble per_square = 1 / (reach * reach);

  for (const CvclLink *link = links; link < links + count; link += CVCL_LANES) {
    CvclLanes u = CVCL_GATHER (link, u), v = CVCL_GATHER (link, v);
    CvclLanes inverse = 1 / (h[6] * u + h[7] * v + 1);
    CvclLanes x = (h[0] * u + h[1] * v + h[2]) * inverse, dx = CVCL_GATHER (link, x) - x;
    CvclLanes y = (h[3] * u + h[4] * v + h[5]) * inverse, dy = CVCL_GATHER (link, y) - y;
    CvclLanes closeness = 1 - (dx * dx + dy * dy) * per_square;
    /* Tukey's biweight. */
    CvclLanes weight = (CvclLanes) ((CvclLaneMask) (closeness * closeness) & (closeness > 0));
    const CvclLanes p[3] = { u * inverse, v * inverse, inverse };
    const CvclLanes factors[4] = { weight, -weight * x, -weight * y, weight * (x * x + y * y) };
    const CvclLanes errors[3] = { weight * dx, weight * dy, -weight * (x * dx + y * dy) };
    const CvclLanes products[6] = { p[0] * p[0], p[0] * p[1], p[0] * p[2], p[1] * p[1], p[1] * p[2],
      p[2] * p[2] };

#pragma GCC unroll 24
    for (gint i = 0; i < 4 * 6; i++)
      sums->moments[i / 6][i % 6] += factors[i / 6] * products[i % 6];
#pragma GCC unroll 9
    for (gint i = 0; i < 3 * 3; i++)
      sums->pull[i / 3][i % 3] += errors[i / 3] * p[i % 3];
  }
}

static CvclSystem
linearise (const CvclMapping *mapping, const CvclLinks *links, gdouble reach)
{
  static const gint product_of[3][3] = { { 0, 1, 2 }, { 1, 3, 4 }, { 2, 4, 5 } };
  static const gint factor_of[3][3] = { { 0, -1, 1 }, { -1, 0, 2 }, { 1, 2, 3 } };
  guint whole = links->count - links->count % CVCL_LANES;
  _Alignas(32) Sums sums = { { { { 0 } } }, { { { 0 } } } };
  CvclLink rest[CVCL_LANES];
  CvclSystem system;

  /* The last lanes are filled up with links that are out of reach. */
  for (guint i = 0; i < CVCL_LANES; i++)
    rest[i] = whole + i < links->count ? links->at[whole + i] : (CvclLink){ 0, 0, G_MAXFLOAT, 0 };
  add_links (&sums, mapping->h, links->at, whole, reach);
  add_links (&sums, mapping->h, rest, CVCL_LANES, reach);

  for (gint i = 0; i < N; i++) {
    for (gint j = 0; j < N; j++) {
      gint factor = factor_of[i / 3][j / 3];

      system.at[i][j] = factor < 0 ? 0 : CVCL_SUM (sums.moments[factor][product_of[i % 3][j % 3]]);
    }
    system.at[i][RIGHT] = CVCL_SUM (sums.pull[i / 3][i % 3]);
  }
  return system;
}

gdouble
cvcl_mapping_refine (CvclMapping *self, GstCvclModel model, const CvclLinks *links, gdouble reach)
{
  if (model == GST_CVCL_MODEL_FUNDAMENTAL)
    return cvcl_epipolar_refine (self, links, reach);

  /* Element i moves by sign[i] times unknown[i]. A model has the first 2 * sample size unknowns. */
  static const struct {
    gint unknown[N], sign[N];
  } unconstrained = { { 0, 1, 2, 3, 4, 5, 6, 7 }, { 1, 1, 1, 1, 1, 1, 1, 1 } },
    similarity = { { 0, 1, 2, 1, 0, 3, 6, 7 }, { 1, -1, 1, 1, 1, 1, 1, 1 } };
  const gint *unknown =
      model == GST_CVCL_MODEL_SIMILARITY ? similarity.unknown : unconstrained.unknown;
  const gint *sign = model == GST_CVCL_MODEL_SIMILARITY ? similarity.sign : unconstrained.sign;
  gint n = 2 * (gint) cvcl_model_sample_size (model);
  CvclSystem full = linearise (self, links, reach), system = { { { 0 } } };
  gdouble change = 0;

  for (gint i = 0; i < N; i++) {
    for (gint j = 0; j < N; j++)
      system.at[unknown[i]][unknown[j]] += sign[i] * sign[j] * full.at[i][j];
    system.at[unknown[i]][RIGHT] += sign[i] * full.at[i][RIGHT];
  }
  if (!cvcl_system_solve (&system, n))
    return 0;
  for (gint i = 0; i < N; i++)
    if (unknown[i] < n)
      self->h[i] += sign[i] * system.at[unknown[i]][RIGHT];
  for (gint i = 0; i < n; i++)
    change = MAX (change, fabs (system.at[i][RIGHT]));
  return change;
}

CvclMapping
cvcl_mapping_in_pixels (const CvclMapping *self, const CvclLinks *links)
{
  if (self->reference_scale > 0)
    return cvcl_epipolar_in_pixels (self, links);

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

gboolean
cvcl_mapping_covers (const CvclMapping *self, gint width, gint height, gdouble x, gdouble y)
{
  const gdouble *h = self->h;
  /* The two lines of the reference that map onto this column and this row, and where they meet. */
  const gdouble a[3] = { h[0] - x * h[6], h[1] - x * h[7], h[2] - x * h[8] };
  const gdouble b[3] = { h[3] - y * h[6], h[4] - y * h[7], h[5] - y * h[8] };
  gdouble w = a[0] * b[1] - a[1] * b[0];
  gdouble u = (a[1] * b[2] - a[2] * b[1]) / w, v = (a[2] * b[0] - a[0] * b[2]) / w;

  return u >= -0.5 && u <= width - 0.5 && v >= -0.5 && v <= height - 0.5;
}
