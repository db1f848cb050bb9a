/* cvclfacedetect: finds faces, or whatever another Haar or LBP cascade was trained for.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclfacedetect ! cvcloverlay ! videoconvert !
 * autovideosink
 */
#include "base/gstcvclfilter.h"
#include "draw/draw.h"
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
  GstCvclObjects *to_draw; /* from analyse to finish */
};

G_DEFINE_TYPE (GstCvclFaceDetect, gst_cvcl_face_detect, GST_TYPE_CVCL_FILTER)
GST_ELEMENT_REGISTER_DEFINE (
    cvclfacedetect, "cvclfacedetect", GST_RANK_NONE, gst_cvcl_face_detect_get_type ())

static void
gst_cvcl_face_detect_release (GstCvclFilter *filter)
{
  GstCvclFaceDetect *self = GST_CVCL_FACE_DETECT (filter);

  g_clear_pointer (&self->cascade, cvcl_cascade_free);
  g_clear_pointer (&self->profile, g_free);
  g_clear_pointer (&self->to_draw, gst_cvcl_objects_unref);
  self->had_faces = FALSE;
}

static gboolean
gst_cvcl_face_detect_configure (
    GstCvclFilter *filter, CvclBatch *batch, gconstpointer data, GError **error)
{
  GstCvclFaceDetect *self = GST_CVCL_FACE_DETECT (filter);
  const Params *params = data;

  if (self->cascade && g_strcmp0 (self->profile, params->profile) == 0)
    return TRUE;
  g_clear_pointer (&self->cascade, cvcl_cascade_free);
  g_free (self->profile);
  self->profile = g_strdup (params->profile);
  self->cascade = cvcl_cascade_new (batch, params->profile, error);
  return self->cascade != NULL;
}

/* Fills in the areas to search, and the id of the region that each is. FALSE if the frame says
 * nothing about the regions asked for, as when their detector skipped it. */
static gboolean
find_areas (const CvclFrame *frame, const gchar *within, GArray *areas, GArray *ids)
{
  guint width = frame->luma->width, height = frame->luma->height;
  GstVideoRegionOfInterestMeta *region;
  GstCvclObjects *earlier;
  gpointer state = NULL;
  gboolean known = FALSE;

  if (!within || !*within) {
    g_array_append_vals (areas, &(GstVideoRectangle){ 0, 0, width, height }, 1);
    g_array_append_vals (ids, &(gint){ 0 }, 1);
    return TRUE;
  }
  while ((region = (gpointer) gst_buffer_iterate_meta_filtered (
              frame->buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    if (g_strcmp0 (g_quark_to_string (region->roi_type), within) != 0 || region->x >= width ||
        region->y >= height)
      continue;
    g_array_append_vals (areas,
        &(GstVideoRectangle){ region->x, region->y, MIN (region->w, width - region->x),
            MIN (region->h, height - region->y) },
        1);
    g_array_append_vals (ids, &(gint){ MAX (region->id, 0) }, 1);
  }
  for (guint i = 0; (earlier = gst_buffer_get_cvcl_objects (frame->buffer, i)); i++) {
    known |= g_strcmp0 (gst_cvcl_objects_get_analysed (earlier), within) == 0;
    gst_cvcl_objects_unref (earlier);
  }
  return known || areas->len > 0;
}

static GstCvclObjects *
make_objects (GArray *found, const gchar *label, GArray *parents)
{
  g_autofree GstCvclObject *objects = g_new (GstCvclObject, found->len);

  for (guint i = 0; i < found->len; i++) {
    const CvclDetection *one = &g_array_index (found, CvclDetection, i);

    objects[i] = (GstCvclObject){
      .parent = g_array_index (parents, gint, one->region),
      .label = label,
      .x = one->box.x,
      .y = one->box.y,
      .width = one->box.w,
      .height = one->box.h,
      .confidence = one->neighbors / (one->neighbors + 4.0),
      .neighbors = one->neighbors,
    };
  }
  return gst_cvcl_objects_new (label, objects, found->len);
}

static void
post_faces (GstCvclFaceDetect *self, GstBuffer *buffer, GArray *found)
{
  const GstSegment *segment = &GST_BASE_TRANSFORM (self)->segment;
  gboolean timed = segment->format == GST_FORMAT_TIME;
  GstClockTime pts = GST_BUFFER_PTS (buffer);
  GstStructure *message = gst_structure_new ("facedetect", "timestamp", G_TYPE_UINT64, pts,
      "stream-time", G_TYPE_UINT64,
      timed ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, pts) : GST_CLOCK_TIME_NONE,
      "running-time", G_TYPE_UINT64,
      timed ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, pts) : GST_CLOCK_TIME_NONE,
      "duration", G_TYPE_UINT64, GST_BUFFER_DURATION (buffer), NULL);
  GValue faces = G_VALUE_INIT;

  gst_value_list_init (&faces, found->len);
  for (guint i = 0; i < found->len; i++) {
    const GstVideoRectangle *box = &g_array_index (found, CvclDetection, i).box;
    GValue face = G_VALUE_INIT;

    g_value_take_boxed (g_value_init (&face, GST_TYPE_STRUCTURE),
        gst_structure_new ("face", "x", G_TYPE_UINT, box->x, "y", G_TYPE_UINT, box->y, "width",
            G_TYPE_UINT, box->w, "height", G_TYPE_UINT, box->h, NULL));
    gst_value_list_append_and_take_value (&faces, &face);
  }
  gst_structure_take_value (message, "faces", &faces);
  gst_element_post_message (
      GST_ELEMENT (self), gst_message_new_element (GST_OBJECT (self), message));
}

static gboolean
gst_cvcl_face_detect_analyse (GstCvclFilter *filter, CvclFrame *frame, GError **error)
{
  GstCvclFaceDetect *self = GST_CVCL_FACE_DETECT (filter);
  const Params *params = frame->params;
  g_autoptr (GArray) areas = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));
  g_autoptr (GArray) parents = g_array_new (FALSE, FALSE, sizeof (gint));

  if (!find_areas (frame, params->within, areas, parents))
    return TRUE;

  g_autoptr (GArray) found = cvcl_cascade_detect (self->cascade, frame->luma, &params->search,
      &g_array_index (areas, GstVideoRectangle, 0), areas->len, error);
  if (!found)
    return FALSE;

  g_autoptr (GstCvclObjects) objects =
      make_objects (found, params->label ? params->label : "", parents);
  gboolean has_faces = found->len > 0;
  gst_buffer_add_cvcl_objects_meta (frame->buffer, objects);
  if (params->updates == UPDATES_EVERY_FRAME || (params->updates == UPDATES_ON_FACE && has_faces) ||
      (params->updates == UPDATES_ON_CHANGE && has_faces != self->had_faces))
    post_faces (self, frame->buffer, found);
  self->had_faces = has_faces;
  if (params->display && has_faces)
    self->to_draw = g_steal_pointer (&objects);
  return TRUE;
}

static gboolean
gst_cvcl_face_detect_finish (GstCvclFilter *filter, CvclFrame *frame, GError **error)
{
  g_autoptr (GstCvclObjects) objects = g_steal_pointer (&GST_CVCL_FACE_DETECT (filter)->to_draw);
  GstVideoFrame pixels;

  if (!objects)
    return TRUE;
  if (!cvcl_frame_map (&pixels, frame->info, frame->buffer, GST_MAP_READWRITE, error))
    return FALSE;
  cvcl_draw_objects (&pixels, objects);
  gst_video_frame_unmap (&pixels);
  return TRUE;
}

static void
gst_cvcl_face_detect_class_init (GstCvclFaceDetectClass *klass)
{
  GstCvclFilterClass *filter_class = GST_CVCL_FILTER_CLASS (klass);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Face detector (OpenCL)",
      "Filter/Analyzer/Video", "Finds faces and other objects with Haar and LBP cascades",
      CVCL_AUTHOR);
  gst_cvcl_filter_class_set_properties (filter_class, &table);
  filter_class->configure = gst_cvcl_face_detect_configure;
  filter_class->analyse = gst_cvcl_face_detect_analyse;
  filter_class->finish = gst_cvcl_face_detect_finish;
  filter_class->release = gst_cvcl_face_detect_release;
}

static void
gst_cvcl_face_detect_init (GstCvclFaceDetect *self)
{
}
