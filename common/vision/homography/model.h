/* The geometry of one mapping: through a minimal sample, and refined on many links. */
#pragma once

#include <math.h>

#include "vision/homography/links.h"

/* Row-major. Between links' coordinates, its last element is 1. */
typedef struct {
  gdouble h[9];
} CvclMapping;

/* The links that determine a model. */
static inline guint
cvcl_model_sample_size (GstCvclModel model)
{
  return model == GST_CVCL_MODEL_HOMOGRAPHY ? 4 : model == GST_CVCL_MODEL_AFFINE ? 3 : 2;
}

static inline gdouble
cvcl_mapping_squared_error (const CvclMapping *self, CvclLink link)
{
  const gdouble *h = self->h;
  gdouble w = h[6] * link.u + h[7] * link.v + h[8];
  gdouble dx = h[0] * link.u + h[1] * link.v + h[2] - link.x * w;
  gdouble dy = h[3] * link.u + h[4] * link.v + h[5] - link.y * w;

  return (dx * dx + dy * dy) / (w * w);
}

/* FALSE if the sample is degenerate, or would have to be folded or mirrored. */
gboolean cvcl_mapping_through (CvclMapping *self, GstCvclModel model, const CvclLink *sample);

/* One step of reweighted least squares, in which links with an error of `reach` or more have no
 * weight. Does nothing if the others do not determine the model. */
void cvcl_mapping_refine (
    CvclMapping *self, GstCvclModel model, const CvclLinks *links, gdouble reach);

/* The same mapping between pixels. */
CvclMapping cvcl_mapping_in_pixels (const CvclMapping *self, const CvclLinks *links);
