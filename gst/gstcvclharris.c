/* cvclharris: finds Harris corners, and can describe them for matching.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclharris ! cvcloverlay ! videoconvert ! autovideosink
 */
#include "elements.h"
#include "vision/harris/harris.h"

CVCL_DEFINE_ELEMENT (cvclharris, "GstCvclHarris", GstCvclFilter)

static void
class_init (GstCvclFilterClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Harris corners (OpenCL)",
      "Filter/Analyzer/Video", "Finds Harris corners, and can describe them for matching",
      CVCL_AUTHOR);
  gst_cvcl_filter_class_describe (
      klass, CVCL_NEEDS_DEVICE | CVCL_NEEDS_PIXELS, NULL, &cvcl_harris_algorithm);
}
