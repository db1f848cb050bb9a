/* cvclharris: finds Harris corners, and can describe them for matching.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclharris ! cvcloverlay ! videoconvert ! autovideosink
 */
#include "base/gstcvclfilter.h"
#include "elements.h"
#include "vision/harris/harris.h"

static const GEnumValue descriptor_values[] = {
  { CVCL_HARRIS_DESCRIPTOR_NONE, "No descriptors", "none" },
  { CVCL_HARRIS_DESCRIPTOR_BRIEF, "256-bit BRIEF, turned with the corner", "brief" },
  { 0 },
};

#define PLAYING GST_PARAM_MUTABLE_PLAYING

static const CvclProperty properties[] = {
  CVCL_PROP_INT (CvclHarrisParams, max_corners, "max-corners",
      "Keep this many of the strongest corners (0: all)", 0, G_MAXINT, 1000, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, quality_level, "quality-level",
      "A corner must exceed this fraction of the frame's largest response", 0, 1, 0.01, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, min_response, "min-response",
      "A corner must reach this response (a right angle of white on black has 0.1)", 0, G_MAXFLOAT,
      0, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, min_distance, "min-distance",
      "Drop a corner nearer than this many pixels to a stronger one", 0, CVCL_HARRIS_MAX_DISTANCE,
      5, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, k, "k", "Weight of the trace; more rejects more edges", 0,
      0.25, 0.04, PLAYING),
  CVCL_PROP_INT (CvclHarrisParams, block_size, "block-size", "Side of the box window in pixels", 2,
      CVCL_HARRIS_MAX_BLOCK_SIZE, 3, PLAYING),
  CVCL_PROP_DOUBLE (CvclHarrisParams, sigma, "sigma",
      "Use a Gaussian window with this standard deviation in pixels (0: the box window)", 0,
      CVCL_HARRIS_MAX_SIGMA, 0, PLAYING),
  CVCL_PROP_BOOL (CvclHarrisParams, subpixel, "subpixel",
      "Refine positions to a fraction of a pixel", FALSE, PLAYING),
  CVCL_PROP_ENUM (CvclHarrisParams, descriptor, "descriptor", "How to describe each corner",
      "GstCvclHarrisDescriptor", descriptor_values, CVCL_HARRIS_DESCRIPTOR_NONE, PLAYING),
};

static const CvclPropertyTable table =
    CVCL_PROPERTY_TABLE ("cvclharris", CvclHarrisParams, properties);

G_DECLARE_FINAL_TYPE (GstCvclHarris, gst_cvcl_harris, GST, CVCL_HARRIS, GstCvclFilter)

struct _GstCvclHarris {
  GstCvclFilter parent;
  CvclHarris *detector;
};

G_DEFINE_TYPE (GstCvclHarris, gst_cvcl_harris, GST_TYPE_CVCL_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cvclharris, "cvclharris", GST_RANK_NONE, gst_cvcl_harris_get_type ())

static gboolean
gst_cvcl_harris_configure (
    GstCvclFilter *filter, CvclBatch *batch, gconstpointer params, GError **error)
{
  GstCvclHarris *self = GST_CVCL_HARRIS (filter);

  if (!self->detector)
    self->detector = cvcl_harris_new (batch);
  return TRUE;
}

static gboolean
gst_cvcl_harris_analyse (GstCvclFilter *filter, CvclFrame *frame, GError **error)
{
  g_autoptr (GstCvclFeatures) corners = cvcl_harris_detect (
      GST_CVCL_HARRIS (filter)->detector, frame->luma, frame->params, frame->settings, error);

  return corners && gst_buffer_add_cvcl_features_meta (frame->buffer, corners);
}

static void
gst_cvcl_harris_release (GstCvclFilter *filter)
{
  g_clear_pointer (&GST_CVCL_HARRIS (filter)->detector, cvcl_harris_free);
}

static void
gst_cvcl_harris_class_init (GstCvclHarrisClass *klass)
{
  GstCvclFilterClass *filter_class = GST_CVCL_FILTER_CLASS (klass);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Harris corners (OpenCL)",
      "Filter/Analyzer/Video", "Finds Harris corners, and can describe them for matching",
      CVCL_AUTHOR);
  gst_cvcl_filter_class_set_properties (filter_class, &table);
  filter_class->configure = gst_cvcl_harris_configure;
  filter_class->analyse = gst_cvcl_harris_analyse;
  filter_class->release = gst_cvcl_harris_release;
}

static void
gst_cvcl_harris_init (GstCvclHarris *self)
{
}
