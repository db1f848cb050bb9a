/* cvclfacedetect: finds faces, or whatever another Haar or LBP cascade was trained for.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclfacedetect ! cvcloverlay ! videoconvert ! \
 *       autovideosink
 */
#include "draw/draw.h"
#include "elements.h"
#include "vision/faces/faces.h"

typedef enum {
  UPDATES_EVERY_FRAME,
  UPDATES_ON_CHANGE,
  UPDATES_ON_FACE,
  UPDATES_NONE,
} Updates;

typedef struct {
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

static const CvclProperty properties[] = {
  CVCL_PROP_BOOL (Params, display, "display", "Draw the boxes on the frame", FALSE, PLAYING),
  CVCL_PROP_ENUM (Params, updates, "updates", "When to post the facedetect message",
      "GstCvclFaceDetectUpdates", updates_values, UPDATES_EVERY_FRAME, PLAYING),
  CVCL_PROP_FLAGS (Params, flags, "flags", "Accepted for compatibility with facedetect",
      "GstCvclFaceDetectFlags", flags_values, 1, PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclfacedetect", Params, properties);

typedef struct {
  GstCvclFilter parent;
  gboolean had_faces;
} GstCvclFaceDetect;

CVCL_DEFINE_ELEMENT (cvclfacedetect, "GstCvclFaceDetect", GstCvclFaceDetect)

static void
post_faces (GstCvclFilter *filter, GstBuffer *buffer, const GstCvclObject *boxes, guint n_boxes)
{
  GstStructure *message = gst_structure_new (
      "facedetect", "duration", G_TYPE_UINT64, GST_BUFFER_DURATION (buffer), NULL);
  GValue faces = G_VALUE_INIT;

  gst_value_list_init (&faces, n_boxes);
  for (const GstCvclObject *box = boxes; n_boxes-- > 0; box++) {
    GValue face = G_VALUE_INIT;

    g_value_take_boxed (g_value_init (&face, GST_TYPE_STRUCTURE),
        gst_structure_new ("face", "x", G_TYPE_UINT, box->x, "y", G_TYPE_UINT, box->y, "width",
            G_TYPE_UINT, box->width, "height", G_TYPE_UINT, box->height, NULL));
    gst_value_list_append_and_take_value (&faces, &face);
  }
  gst_structure_take_value (message, "faces", &faces);
  gst_cvcl_filter_post (filter, buffer, message);
}

static gboolean
gst_cvcl_face_detect_process (GstCvclFilter *filter, CvclJob *job, GError **error)
{
  GstCvclFaceDetect *self = (GstCvclFaceDetect *) filter;
  const Params *params = job->params;
  GstVideoFrame pixels;
  guint n_faces;

  if (!job->objects)
    return TRUE;

  const GstCvclObject *faces = gst_cvcl_objects_get_objects (job->objects, &n_faces);
  gboolean has_faces = n_faces > 0;
  if (params->updates == UPDATES_EVERY_FRAME || (params->updates == UPDATES_ON_FACE && has_faces) ||
      (params->updates == UPDATES_ON_CHANGE && has_faces != self->had_faces))
    post_faces (filter, job->buffer, faces, n_faces);
  self->had_faces = has_faces;
  if (!params->display || !has_faces)
    return TRUE;
  if (!cvcl_frame_close (job->frame, error) ||
      !cvcl_frame_map (&pixels, job->info, job->buffer, GST_MAP_READWRITE, error))
    return FALSE;
  cvcl_draw_objects (&pixels, job->objects);
  gst_video_frame_unmap (&pixels);
  return TRUE;
}

static void
gst_cvcl_face_detect_release (GstCvclFilter *filter)
{
  ((GstCvclFaceDetect *) filter)->had_faces = FALSE;
}

static void
class_init (GstCvclFilterClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Face detector (OpenCL)",
      "Filter/Analyzer/Video", "Finds faces and other objects with Haar and LBP cascades",
      CVCL_AUTHOR);
  gst_cvcl_filter_class_describe (
      klass, CVCL_NEEDS_DEVICE | CVCL_NEEDS_PIXELS, &table, &cvcl_faces_algorithm);
  klass->process = gst_cvcl_face_detect_process;
  klass->release = gst_cvcl_face_detect_release;
}
