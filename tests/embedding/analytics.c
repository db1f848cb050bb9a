/* Objects and tracks as GstAnalytics metadata. */
#include <gst/analytics/analytics.h>

#include "support/support.h"

#define DETECTION gst_analytics_od_mtd_get_mtd_type ()
#define TRACK gst_analytics_tracking_mtd_get_mtd_type ()

static GArray *
entries_of (GstBuffer *frame, GstAnalyticsMtdType type)
{
  GstAnalyticsRelationMeta *relations = gst_buffer_get_analytics_relation_meta (frame);
  GArray *entries = g_array_new (FALSE, FALSE, sizeof (GstAnalyticsMtd));
  gpointer state = NULL;
  GstAnalyticsMtd entry;

  g_assert_nonnull (relations);
  while (gst_analytics_relation_meta_iterate (relations, &state, type, &entry))
    g_array_append_val (entries, entry);
  return entries;
}

/* -1 if it has none. */
static gint64
track_of (const GstAnalyticsODMtd *detection)
{
  GstAnalyticsTrackingMtd track;
  gpointer state = NULL;
  guint64 id;

  if (!gst_analytics_relation_meta_get_direct_related (
          detection->meta, detection->id, GST_ANALYTICS_REL_TYPE_ANY, TRACK, &state, &track))
    return -1;
  g_assert_true (gst_analytics_tracking_mtd_get_info (&track, &id, NULL, NULL, NULL));
  return (gint64) id;
}

/* The frame has one object, and one detection that says the same. */
static GstAnalyticsODMtd
only_detection (GstBuffer *frame, GstCvclObject *object)
{
  g_autoptr (GstCvclObjects) result = gst_buffer_get_cvcl_objects (frame, 0);
  g_autoptr (GArray) detections = entries_of (frame, DETECTION);
  guint n_objects;
  const GstCvclObject *objects = gst_cvcl_objects_get_objects (result, &n_objects);
  gint x, y, width, height;
  gfloat confidence;

  g_assert_cmpuint (n_objects, ==, 1);
  g_assert_cmpuint (detections->len, ==, 1);
  *object = objects[0];

  GstAnalyticsODMtd detection = g_array_index (detections, GstAnalyticsMtd, 0);
  gst_analytics_od_mtd_get_location (&detection, &x, &y, &width, &height, &confidence);
  g_assert_true (x == object->x && y == object->y);
  g_assert_true (width == object->width && height == object->height);
  g_assert_cmpfloat (confidence, ==, (gfloat) object->confidence);
  g_assert_cmpstr (g_quark_to_string (gst_analytics_od_mtd_get_obj_type (&detection)), ==, "face");
  return detection;
}

/* The portrait's head, further left with each step. */
static GstBuffer *
push_step (TestRig *rig, gint step)
{
  g_autoptr (TestImage) portrait = test_image_portrait ();
  g_autoptr (TestImage) view = test_image_crop (portrait, 60 + 5 * step, 0, 240, 240);

  return test_rig_push_image (rig, view);
}

static void
test_our_tracks (gconstpointer chain)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) chain);

  for (gint step = 0; step < 6; step++) {
    g_autoptr (GstBuffer) frame = push_step (rig, step);
    GstCvclObject object;
    GstAnalyticsODMtd detection = only_detection (frame, &object);

    g_assert_cmpuint (object.track, ==, 1);
    g_assert_cmpint (track_of (&detection), ==, 1);
  }
}

static void
test_ioutracker (void)
{
  g_autoptr (GstElementFactory) stock = gst_element_factory_find ("ioutracker");
  if (!stock && !GST_CHECK_VERSION (1, 28, 0)) {
    g_test_skip ("ioutracker came with GStreamer 1.28");
    return;
  }

  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect ! ioutracker");
  gint64 first = -1;
  for (gint step = 0; step < 6; step++) {
    g_autoptr (GstBuffer) frame = push_step (rig, step);
    GstCvclObject object;
    GstAnalyticsODMtd detection = only_detection (frame, &object);

    first = step == 0 ? track_of (&detection) : first;
    g_assert_cmpint (first, >=, 0);
    g_assert_cmpint (track_of (&detection), ==, first);
  }
}

static void
attach (GstBuffer *frame, const GstCvclObject *objects, guint n_objects)
{
  g_autoptr (GstCvclObjects) result = gst_cvcl_objects_new ("any", objects, n_objects);

  g_assert_true (gst_buffer_add_cvcl_objects_meta (frame, result));
}

static void
test_parent (void)
{
  g_autoptr (GstBuffer) frame = gst_buffer_new ();

  attach (frame, (GstCvclObject[]){ { .label = "face" }, { .label = "face" } }, 2);
  attach (frame, &(GstCvclObject){ .label = "eye", .parent = 2 }, 1);

  g_autoptr (GArray) detections = entries_of (frame, DETECTION);
  const GstAnalyticsMtd *d = &g_array_index (detections, GstAnalyticsMtd, 0);
  g_assert_cmpuint (detections->len, ==, 3);
  g_assert_cmpint (gst_analytics_relation_meta_get_relation (d->meta, d[2].id, d[1].id), ==,
      GST_ANALYTICS_REL_TYPE_IS_PART_OF);
  g_assert_cmpint (gst_analytics_relation_meta_get_relation (d->meta, d[1].id, d[2].id), ==,
      GST_ANALYTICS_REL_TYPE_CONTAIN);
  g_assert_cmpint (gst_analytics_relation_meta_get_relation (d->meta, d[2].id, d[0].id), ==,
      GST_ANALYTICS_REL_TYPE_NONE);
}

static void
test_limit (void)
{
  g_autoptr (GstBuffer) frame = gst_buffer_new ();
  g_autofree GstCvclObject *objects = g_new0 (GstCvclObject, 10000);

  attach (frame, objects, 10000);

  g_autoptr (GArray) detections = entries_of (frame, DETECTION);
  g_assert_cmpuint (detections->len, ==, 1000);
  g_assert_cmpuint (
      gst_buffer_get_n_meta (frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==, 10000);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_data_func ("/analytics/tracks", "cvclfacedetect ! cvcltrack", test_our_tracks);
  g_test_add_data_func (
      "/analytics/predicted", "cvclfacedetect interval=3 ! cvcltrack", test_our_tracks);
#if GST_CHECK_VERSION(1, 28, 0)
  g_test_add_data_func ("/analytics/tracks-after-crop-and-flip",
      "cvclfacedetect ! videocrop left=8 top=16 ! videoflip video-direction=90r ! cvcltrack",
      test_our_tracks);
#endif
  g_test_add_func ("/analytics/ioutracker", test_ioutracker);
  g_test_add_func ("/analytics/parent", test_parent);
  g_test_add_func ("/analytics/limit", test_limit);
  return g_test_run ();
}
