/* cvclsift: finds SIFT keypoints, and describes them for matching.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclsift ! cvcloverlay ! videoconvert ! autovideosink
 */
#include "base/gstcvclfilter.h"
#include "elements.h"
#include "vision/sift/sift.h"

static const GEnumValue descriptor_values[] = {
  { CVCL_SIFT_DESCRIPTOR_SIFT, "128 bytes, interchangeable with OpenCV's", "sift" },
  { CVCL_SIFT_DESCRIPTOR_ROOTSIFT, "128 bytes, the square roots of SIFT's", "rootsift" },
  { CVCL_SIFT_DESCRIPTOR_GLOH, "272 bytes, over rings and sectors", "gloh" },
  { CVCL_SIFT_DESCRIPTOR_NONE, "Points only", "none" },
  { 0 },
};

#define PLAYING GST_PARAM_MUTABLE_PLAYING

static const CvclProperty properties[] = {
  CVCL_PROP_INT (CvclSiftParams, max_features, "max-features",
      "Keep this many of the strongest points (0: all)", 0, G_MAXINT, 0, PLAYING),
  CVCL_PROP_INT (CvclSiftParams, layers, "layers", "Scales searched in each octave", 1,
      CVCL_SIFT_MAX_LAYERS, 3, PLAYING),
  CVCL_PROP_DOUBLE (CvclSiftParams, contrast_threshold, "contrast-threshold",
      "Drop points whose response is below this divided by layers", 0, 1, 0.04, PLAYING),
  CVCL_PROP_DOUBLE (CvclSiftParams, edge_threshold, "edge-threshold",
      "Drop points that curve this many times more one way than the other", 1, 1e6, 10, PLAYING),
  CVCL_PROP_DOUBLE (CvclSiftParams, sigma, "sigma", "Blur of each octave's first layer", 0.5,
      CVCL_SIFT_MAX_SIGMA, 1.6, PLAYING),
  CVCL_PROP_BOOL (CvclSiftParams, upscale, "upscale",
      "Double the frame first: finds the smallest points, at four times the cost", TRUE, PLAYING),
  CVCL_PROP_ENUM (CvclSiftParams, descriptor, "descriptor", "How to describe each point",
      "GstCvclSiftDescriptor", descriptor_values, CVCL_SIFT_DESCRIPTOR_SIFT, PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclsift", CvclSiftParams, properties);

G_DECLARE_FINAL_TYPE (GstCvclSift, gst_cvcl_sift, GST, CVCL_SIFT, GstCvclFilter)

struct _GstCvclSift {
  GstCvclFilter parent;
  CvclSift *detector;
};

G_DEFINE_TYPE (GstCvclSift, gst_cvcl_sift, GST_TYPE_CVCL_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cvclsift, "cvclsift", GST_RANK_NONE, gst_cvcl_sift_get_type ())

static gboolean
gst_cvcl_sift_configure (
    GstCvclFilter *filter, CvclBatch *batch, gconstpointer params, GError **error)
{
  GstCvclSift *self = GST_CVCL_SIFT (filter);

  if (!self->detector)
    self->detector = cvcl_sift_new (batch);
  return cvcl_sift_configure (self->detector, params, error);
}

static gboolean
gst_cvcl_sift_analyse (GstCvclFilter *filter, CvclFrame *frame, GError **error)
{
  g_autoptr (GstCvclFeatures) features =
      cvcl_sift_detect (GST_CVCL_SIFT (filter)->detector, frame->luma, frame->settings, error);

  return features && gst_buffer_add_cvcl_features_meta (frame->buffer, features);
}

static void
gst_cvcl_sift_release (GstCvclFilter *filter)
{
  g_clear_pointer (&GST_CVCL_SIFT (filter)->detector, cvcl_sift_free);
}

static void
gst_cvcl_sift_class_init (GstCvclSiftClass *klass)
{
  GstCvclFilterClass *filter_class = GST_CVCL_FILTER_CLASS (klass);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "SIFT detector (OpenCL)",
      "Filter/Analyzer/Video", "Finds and describes scale-invariant keypoints", CVCL_AUTHOR);
  gst_cvcl_filter_class_set_properties (filter_class, &table);
  filter_class->configure = gst_cvcl_sift_configure;
  filter_class->analyse = gst_cvcl_sift_analyse;
  filter_class->release = gst_cvcl_sift_release;
}

static void
gst_cvcl_sift_init (GstCvclSift *self)
{
}
