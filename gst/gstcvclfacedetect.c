/* cvclfacedetect: finds faces, or whatever another Haar or LBP cascade was trained for.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclfacedetect ! cvcloverlay ! videoconvert !
 * autovideosink
 */
#include "base/gstcvclfilter.h"
#include "elements.h"
#include "gstcvclobjects.h"
#include "vision/cascade/cascade.h"

typedef enum {
  UPDATES_EVERY_FRAME,
  UPDATES_ON_CHANGE,
  UPDATES_ON_FACE,
  UPDATES_NONE,
} Updates;

typedef struct {
  const gchar *profile, *label, *within;
  CvclCascadeParams search;
  gboolean display;
  Updates updates;
  guint flags;
} Params;

static const GEnumValue updates_values[] = {
  { UPDATES_EVERY_FRAME, "For every analysed frame", "every_frame" },
  { UPDATES_ON_CHANGE, "When faces appear or all are gone", "on_change" },
  { UPDATES_ON_FACE, "For every frame with a face", "on_face" },
  { UPDATES_NONE, "Never", "none" },
  { 0 },
};

static const GFlagsValue flags_values[] = {
  { 1, "Ignored", "do-canny-pruning" },
  { 0 },
};

#define PLAYING GST_PARAM_MUTABLE_PLAYING

static const CvclProperty properties[] = {
  CVCL_PROP_STRING (Params, profile, "profile",
      "The cascade: a path, or the name of one of OpenCV's stock files",
      "haarcascade_frontalface_default.xml", PLAYING),
  CVCL_PROP_DOUBLE (Params, search.scale_factor, "scale-factor",
      "Ratio between one searched size and the next", 1.01, 10, 1.25, PLAYING),
  CVCL_PROP_INT (Params, search.min_neighbors, "min-neighbors",
      "A face needs more raw detections than this (0: report the raw detections)", 0, G_MAXINT, 3,
      PLAYING),
  CVCL_PROP_INT (Params, search.min_width, "min-size-width", "Width of the smallest face", 0,
      G_MAXINT, 30, PLAYING),
  CVCL_PROP_INT (Params, search.min_height, "min-size-height", "Height of the smallest face", 0,
      G_MAXINT, 30, PLAYING),
  CVCL_PROP_INT (Params, search.max_width, "max-size-width",
      "Width of the largest face (0: no limit)", 0, G_MAXINT, 0, PLAYING),
  CVCL_PROP_INT (Params, search.max_height, "max-size-height",
      "Height of the largest face (0: no limit)", 0, G_MAXINT, 0, PLAYING),
  CVCL_PROP_INT (Params, search.min_stddev, "min-stddev",
      "Report no faces in a frame whose luma has a lower standard deviation", 0, 255, 0, PLAYING),
  CVCL_PROP_STRING (Params, label, "label", "What to call the objects found", "face", PLAYING),
  CVCL_PROP_STRING (Params, within, "within",
      "Search only inside regions with this label (unset: the whole frame)", NULL, PLAYING),
  CVCL_PROP_BOOL (Params, display, "display", "Draw the boxes on the frame", FALSE, PLAYING),
  CVCL_PROP_ENUM (Params, updates, "updates", "When to post the facedetect message",
      "GstCvclFaceDetectUpdates", updates_values, UPDATES_EVERY_FRAME, PLAYING),
  CVCL_PROP_FLAGS (Params, flags, "flags", "Accepted for compatibility with facedetect",
      "GstCvclFaceDetectFlags", flags_values, 1, PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclfacedetect", Params, properties);

G_DECLARE_FINAL_TYPE (GstCvclFaceDetect, gst_cvcl_face_detect, GST, CVCL_FACE_DETECT, GstCvclFilter)

struct _GstCvclFaceDetect {
  GstCvclFilter parent;
  CvclCascade *cascade;
  gchar *profile; /* of the cascade */
  gboolean had_faces;
};

G_DEFINE_TYPE (GstCvclFaceDetect, gst_cvcl_face_detect, GST_TYPE_CVCL_FILTER)
GST_ELEMENT_REGISTER_DEFINE (
    cvclfacedetect, "cvclfacedetect", GST_RANK_NONE, gst_cvcl_face_detect_get_type ())

static gboolean
gst_cvcl_face_detect_analyse (GstCvclFilter *filter, CvclFrame *frame, GError **error)
{
  g_autoptr (GstCvclObjects) objects = gst_cvcl_objects_new ("face", NULL, 0);

  return gst_buffer_add_cvcl_objects_meta (frame->buffer, objects);
}

static void
gst_cvcl_face_detect_release (GstCvclFilter *filter)
{
}

static void
gst_cvcl_face_detect_class_init (GstCvclFaceDetectClass *klass)
{
  GstCvclFilterClass *filter_class = GST_CVCL_FILTER_CLASS (klass);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Face detector (OpenCL)",
      "Filter/Analyzer/Video", "Finds faces and other objects with Haar and LBP cascades",
      CVCL_AUTHOR);
  gst_cvcl_filter_class_set_properties (filter_class, &table);
  filter_class->analyse = gst_cvcl_face_detect_analyse;
  filter_class->release = gst_cvcl_face_detect_release;
}

static void
gst_cvcl_face_detect_init (GstCvclFaceDetect *self)
{
}
