/* cvclsift: finds SIFT keypoints, and describes them for matching.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclsift ! cvcloverlay ! videoconvert ! autovideosink
 */
#include "elements.h"
#include "vision/sift/sift.h"

CVCL_DEFINE_ELEMENT (cvclsift, "GstCvclSift", GstCvclFilter)

static void
class_init (GstCvclFilterClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "SIFT detector (OpenCL)",
      "Filter/Analyzer/Video", "Finds and describes scale-invariant keypoints", CVCL_AUTHOR);
  gst_cvcl_filter_class_describe (
      klass, CVCL_NEEDS_DEVICE | CVCL_NEEDS_PIXELS, NULL, &cvcl_sift_algorithm);
}
