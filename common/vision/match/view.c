#include "vision/match/view.h"

#include "meta/features-private.h"

void
cvcl_view_clear (CvclView *self)
{
  g_clear_pointer (&self->points, g_bytes_unref);
  cvcl_rows_clear (&self->rows);
  self->shared = FALSE;
}

gboolean
cvcl_view_set_copy (CvclView *self, CvclBatch *batch, GstCvclFeatures *features, GError **error)
{
  CvclMetric layout = { .type = features->descriptors->type,
    .length = features->descriptors->length };
  g_autoptr (GBytes) descriptors = gst_cvcl_features_get_descriptors (features, error);

  if (self->shared)
    cvcl_view_clear (self);
  if (!descriptors)
    return FALSE;
  g_clear_pointer (&self->points, g_bytes_unref);
  self->points = gst_cvcl_features_get_point_bytes (features);
  return cvcl_rows_upload (&self->rows, batch, &layout, descriptors, error);
}

gboolean
cvcl_view_set (CvclView *self, CvclBatch *batch, GstCvclFeatures *features, GError **error)
{
  CvclMem *mem = features->descriptors->mem;

  if (!mem || mem->context != batch->context)
    return cvcl_view_set_copy (self, batch, features, error);

  cvcl_view_clear (self);
  self->points = gst_cvcl_features_get_point_bytes (features);
  self->rows =
      (CvclRows){ cvcl_mem_ref (mem), g_bytes_get_size (self->points) / sizeof (GstCvclPoint) };
  self->shared = TRUE;
  return TRUE;
}

static const GstCvclPoint *
point_of (const CvclView *view, guint index)
{
  return (const GstCvclPoint *) g_bytes_get_data (view->points, NULL) + index;
}

GstCvclMatches *
cvcl_view_compare (const CvclView *frame, const CvclView *reference, const gchar *name,
    const CvclComparison *how, GError **error)
{
  g_auto (CvclMatchList) list = { 0 };
  gdouble homography[9];

  if (!cvcl_matcher_match (how->matcher, &frame->rows, &reference->rows, &how->rule, &list, error))
    return NULL;

  GstCvclPair *pairs = g_new (GstCvclPair, list.count);
  for (gsize i = 0; i < list.count; i++) {
    GstCvclNeighbor match = list.matches[i];
    const GstCvclPoint *here = point_of (frame, match.query);
    const GstCvclPoint *there = point_of (reference, match.train);

    pairs[i] = (GstCvclPair){ match.query, match.train, here->x, here->y, there->x, there->y,
      match.distance, FALSE, 0 };
  }

  gboolean found =
      cvcl_fit (pairs, list.count, reference->width, reference->height, &how->fit, homography);
  g_autoptr (GBytes) bytes = g_bytes_new_take (pairs, list.count * sizeof *pairs);
  return gst_cvcl_matches_new (how->features_index, name, reference->width, reference->height,
      bytes, how->fit.model, found ? homography : NULL);
}
