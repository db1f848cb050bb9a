#include "output/made-up.h"

GstSample *
flat_frame (gint width, gint height, guint8 value)
{
  g_autoptr (TestImage) image = test_image_new (width, height, value);

  return test_image_to_frame (image);
}

GstSample *
noise_frame (gint width, gint height)
{
  g_autoptr (TestImage) image = test_image_noise (width, height, 1);

  return test_image_to_frame (image);
}

GstBuffer *
begin_frame (TestRig *rig, GstSample *frame)
{
  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  return gst_buffer_copy (gst_sample_get_buffer (frame));
}

void
add_objects (
    GstBuffer *buffer, const gchar *analysed, const GstCvclObject *objects, guint n_objects)
{
  g_autoptr (GstCvclObjects) result = gst_cvcl_objects_new (analysed, objects, n_objects);

  g_assert_true (gst_buffer_add_cvcl_objects_meta (buffer, result));
}

void
add_objects_from (GstBuffer *buffer, const gchar *source, const gchar *label,
    const GstCvclObject *objects, guint n_objects)
{
  g_autoptr (GstCvclObjects) result = gst_cvcl_objects_new_full (
      source, (const gchar *const[]){ label, NULL }, objects, n_objects, NULL, 0);

  gst_buffer_add_cvcl_objects_meta (buffer, result);
}

void
announce (TestRig *rig, GstSample *frame, gboolean every_frame, ...)
{
  g_autoptr (GString) text = g_string_new ("cvcl-detectors, detectors=(structure)<");
  const gchar *source;
  va_list sources;

  va_start (sources, every_frame);
  for (guint i = 0; (source = va_arg (sources, const gchar *)); i++)
    g_string_append_printf (text, "%s[detector, source=%s, labels=<face>, every-frame=%s]",
        i ? ", " : "", source, every_frame ? "true" : "false");
  va_end (sources);
  g_string_append_c (text, '>');
  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  gst_harness_push_event (rig->harness,
      gst_event_new_custom (
          GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, gst_structure_from_string (text->str, NULL)));
}

void
add_points (GstBuffer *buffer, const gchar *detector, const GstCvclPoint *points, guint n)
{
  g_autoptr (GBytes) bytes = g_bytes_new (points, n * sizeof *points);
  g_autoptr (GstCvclFeatures) result =
      gst_cvcl_features_new (detector, bytes, GST_CVCL_DESCRIPTOR_TYPE_UINT8, 0, NULL, NULL);

  g_assert_true (gst_buffer_add_cvcl_features_meta (buffer, result));
}

void
add_matches (GstBuffer *buffer, const gchar *reference, const gdouble *homography,
    const GstCvclPair *pairs, guint n_pairs)
{
  g_autoptr (GBytes) bytes = g_bytes_new (pairs, n_pairs * sizeof *pairs);
  g_autoptr (GstCvclMatches) result =
      gst_cvcl_matches_new (0, reference, 40, 20, bytes, GST_CVCL_MODEL_HOMOGRAPHY, homography);

  g_assert_true (gst_buffer_add_cvcl_matches_meta (buffer, result));
}

void
add_pose (GstBuffer *buffer, GstCvclPoseStatus status, gdouble x, gdouble z)
{
  g_autoptr (GstCvclPose) result = gst_cvcl_pose_new (
      status, (const gdouble[]){ x, 0, z }, (const gdouble[]){ 0, 0, 0, 1 }, 1, 0.002, 0.9, 12);

  g_assert_true (gst_buffer_add_cvcl_pose_meta (buffer, result));
}

void
add_everything (GstBuffer *buffer)
{
  GstCvclObject face = FACE (20, 24, 40);

  face.confidence = 0.75;
  face.neighbors = 12;
  add_objects (buffer, "face", &face, 1);
  add_points (buffer, "sift", &(GstCvclPoint){ 110.5f, 20.25f, 13.1f, 90, 0.05f }, 1);
  add_matches (buffer, "logo.png", (const gdouble[]){ 1, 0, 97.5, 0, 1, 76.25, 0, 0, 1 },
      &(GstCvclPair){ 0, 7, 110.5f, 80.25f, 13, 4, 151.2, TRUE, 0 }, 1);
  add_pose (buffer, GST_CVCL_POSE_STATUS_OK, 0.5, -1.25);
}

GstBuffer *
push_objects (TestRig *rig, GstSample *frame, const gchar *analysed, const GstCvclObject *objects,
    guint n_objects)
{
  GstBuffer *buffer = begin_frame (rig, frame);

  if (analysed)
    add_objects (buffer, analysed, objects, n_objects);
  return test_rig_push_buffer (rig, buffer, NULL);
}

GArray *
objects_of (GstBuffer *buffer)
{
  GArray *all = g_array_new (FALSE, FALSE, sizeof (GstCvclObject));
  GstCvclObjects *result;

  for (guint i = 0; (result = gst_buffer_get_cvcl_objects (buffer, i)); i++) {
    guint n_objects;
    const GstCvclObject *objects = gst_cvcl_objects_get_objects (result, &n_objects);

    g_array_append_vals (all, objects, n_objects);
    gst_cvcl_objects_unref (result);
  }
  return all;
}

guint
count_regions (GstBuffer *buffer)
{
  return gst_buffer_get_n_meta (buffer, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
}

TestImage *
grey_of (GstBuffer *buffer, GstSample *frame)
{
  g_autoptr (GstSample) sample = gst_sample_new (buffer, gst_sample_get_caps (frame), NULL, NULL);
  g_autoptr (GstSample) grey = test_frame_convert (sample, GST_VIDEO_FORMAT_GRAY8);
  GstVideoInfo info;

  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (grey)));
  TestImage *image = test_image_new (info.width, info.height, 0);
  for (gint y = 0; y < info.height; y++)
    gst_buffer_extract (
        gst_sample_get_buffer (grey), y * info.stride[0], &PIXEL (image, 0, y), info.width);
  return image;
}

GstVideoRectangle
changed_area (GstBuffer *buffer, GstSample *frame)
{
  g_autoptr (TestImage) before = grey_of (gst_sample_get_buffer (frame), frame);
  g_autoptr (TestImage) after = grey_of (buffer, frame);
  gint left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;

  for (gint y = 0; y < before->height; y++) {
    for (gint x = 0; x < before->width; x++) {
      if (PIXEL (before, x, y) == PIXEL (after, x, y))
        continue;
      left = MIN (left, x);
      top = MIN (top, y);
      right = MAX (right, x + 1);
      bottom = y + 1;
    }
  }
  return right ? (GstVideoRectangle){ left, top, right - left, bottom - top }
               : (GstVideoRectangle){ 0 };
}

gboolean
same_bytes (GstBuffer *a, GstBuffer *b)
{
  GstMapInfo map;

  g_assert_true (gst_buffer_map (a, &map, GST_MAP_READ));
  gboolean same =
      map.size == gst_buffer_get_size (b) && gst_buffer_memcmp (b, 0, map.data, map.size) == 0;
  gst_buffer_unmap (a, &map);
  return same;
}

void
flush_rig (TestRig *rig)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_start ()));
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_flush_stop (TRUE)));
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_segment (&segment)));
}
