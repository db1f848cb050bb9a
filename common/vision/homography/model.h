/* The geometry of one mapping: a link's error under it, and its refinement on many links. */
#pragma once

#include <math.h>

#include "vision/homography/links.h"

/* Row-major: a homography, whose last element is 1, or a fundamental matrix F, with
 * (x, y, 1) F (u, v, 1)' = 0. */
typedef struct {
  gdouble h[9];
  /* 0 for a homography. For F, what a distance in the reference counts for in the frame. */
  gdouble reference_scale;
} CvclMapping;

/* The links that determine a model. */
static inline guint
cvcl_model_sample_size (GstCvclModel model)
{
  return model == GST_CVCL_MODEL_FUNDAMENTAL ? 7
      : model == GST_CVCL_MODEL_HOMOGRAPHY   ? 4
      : model == GST_CVCL_MODEL_AFFINE       ? 3
                                             : 2;
}

/* Under a homography, of the distance in the frame. Under F, of the greater of the two distances
 * between a point and its epipolar line. */
static inline gdouble
cvcl_mapping_squared_error (const CvclMapping *self, CvclLink link)
{
  const gdouble *h = self->h;
  gdouble a = h[0] * link.u + h[1] * link.v + h[2], b = h[3] * link.u + h[4] * link.v + h[5];
  gdouble w = h[6] * link.u + h[7] * link.v + h[8];

  if (self->reference_scale > 0) {
    gdouble c = h[0] * link.x + h[3] * link.y + h[6], d = h[1] * link.x + h[4] * link.y + h[7];
    gdouble e = a * link.x + b * link.y + w;

    return e * e /
        MIN (a * a + b * b, (c * c + d * d) / (self->reference_scale * self->reference_scale));
  }

  gdouble dx = a - link.x * w, dy = b - link.y * w;
  return (dx * dx + dy * dy) / (w * w);
}

/* One step of reweighted least squares, in which links with an error of `reach` or more have no
 * weight. Returns the largest change of an element: 0 if the others do not determine the model. */
gdouble cvcl_mapping_refine (
    CvclMapping *self, GstCvclModel model, const CvclLinks *links, gdouble reach);

/* The same mapping between pixels. */
CvclMapping cvcl_mapping_in_pixels (const CvclMapping *self, const CvclLinks *links);

/* Whether a homography between pixels brings some part of a reference of this size to (x, y). */
gboolean cvcl_mapping_covers (
    const CvclMapping *self, gint width, gint height, gdouble x, gdouble y);
