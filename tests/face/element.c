/* cvclfacedetect's properties, message and metas. */
#include <math.h>

#include "face/boxes.h"

static GstCvclObject
only_object (GstBuffer *buffer, guint index)
{
  g_autoptr (GstCvclObjects) result = gst_buffer_get_cvcl_objects (buffer, index);
  guint count;

  g_assert_nonnull (result);
  const GstCvclObject *objects = gst_cvcl_objects_get_objects (result, &count);
  g_assert_cmpuint (count, ==, 1);
  return objects[0];
}

static void
assert_region_agrees (GstBuffer *buffer, const GstCvclObject *object)
{
  const GstVideoRegionOfInterestMeta *region =
      gst_buffer_get_video_region_of_interest_meta_id (buffer, object->id);

  g_assert_nonnull (region);
  g_assert_cmpstr (g_quark_to_string (region->roi_type), ==, object->label);
  g_assert_cmpint (region->parent_id, ==, object->parent);
  g_assert_cmpuint (region->x, ==, object->x);
  g_assert_cmpuint (region->y, ==, object->y);
  g_assert_cmpuint (region->w, ==, object->width);
  g_assert_cmpuint (region->h, ==, object->height);
}

static void
test_result_and_message (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect");
  g_autoptr (TestImage) image = small_portrait ();

  rig->frames = 3;
  g_autoptr (GstBuffer) buffer = test_rig_push_image (rig, image);
  GstCvclObject face = only_object (buffer, 0);
  g_assert_cmpint (face.id, ==, 1);
  g_assert_cmpstr (face.label, ==, "face");
  g_assert_cmpuint (face.neighbors, >, 3);
  g_assert_cmpfloat (face.confidence, ==, face.neighbors / (face.neighbors + 4.0));
  assert_region_agrees (buffer, &face);

  g_autoptr (GstMessage) message = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_ELEMENT);
  g_autofree gchar *text =
      g_strdup_printf ("facedetect, timestamp=(guint64)100000000, stream-time=(guint64)100000000, "
                       "running-time=(guint64)100000000, duration=(guint64)33333333, faces={ "
                       "[face, x=(uint)%d, y=(uint)%d, width=(uint)%d, height=(uint)%d] }",
          face.x, face.y, face.width, face.height);
  g_autoptr (GstStructure) expected = gst_structure_new_from_string (text);
  g_assert_true (gst_structure_is_equal (gst_message_get_structure (message), expected));
}

static void
test_updates (void)
{
  static const gchar *const cases[][2] = { { "every_frame", "yyyyyy" }, { "on_change", "-y-y-y" },
    { "on_face", "-yy--y" }, { "none", "------" } };
  g_autoptr (TestImage) face = small_portrait ();
  g_autoptr (TestImage) black = test_image_new (face->width, face->height, 0);
  const TestImage *frames[] = { black, face, face, black, black, face };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (TestRig) rig =
        test_rig_new ("cvclfacedetect flags=do-canny-pruning updates=%s", cases[i][0]);

    for (gsize f = 0; f < G_N_ELEMENTS (frames); f++) {
      g_autofree gchar *found = boxes_found (rig, frames[f]);
      g_autoptr (GstMessage) message = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_ELEMENT);

      g_assert_cmpint (*found != 0, ==, frames[f] == face);
      g_assert_cmpint (message ? 'y' : '-', ==, cases[i][1][f]);
    }
  }
}

static void
test_interval (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect interval=3");
  g_autoptr (TestImage) image = small_portrait ();

  for (gint frame = 0; frame < 7; frame++) {
    g_autoptr (GstBuffer) buffer = test_rig_push_image (rig, image);
    g_autoptr (GstCvclObjects) result = gst_buffer_get_cvcl_objects (buffer, 0);

    g_assert_cmpint (result != NULL, ==, frame % 3 == 0);
  }
}

static void
test_min_stddev (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect");
  g_autoptr (TestImage) image = test_image_portrait ();
  gdouble count = image->width * image->height, sum = 0, squares = 0;

  for (gint i = 0; i < image->width * image->height; i++) {
    sum += image->pixels[i];
    squares += image->pixels[i] * image->pixels[i];
  }
  for (gint above = 0; above < 2; above++) {
    g_object_set (test_rig_element (rig, "cvclfacedetect"), "min-stddev",
        (gint) sqrt (squares / count - sum * sum / count / count) + above, NULL);

    g_autofree gchar *found = boxes_found (rig, image);
    g_assert_cmpint (*found == 0, ==, above);
  }
}

static void
test_pixels_change_only_for_display (void)
{
  g_autoptr (TestImage) image = small_portrait ();
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  GstBuffer *original = gst_sample_get_buffer (frame);
  gsize size = gst_buffer_get_size (original);

  for (gint display = 0; display < 2; display++) {
    g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect display=%d", display);
    g_autoptr (GstBuffer) buffer = test_rig_push (rig, frame, NULL);

    g_assert_cmpint (
        gst_buffer_peek_memory (buffer, 0) != gst_buffer_peek_memory (original, 0), ==, display);
    g_assert_cmpint (gst_buffer_memcmp (buffer, 0, image->pixels, size) != 0, ==, display);
    g_assert_cmpint (gst_buffer_memcmp (original, 0, image->pixels, size), ==, 0);
  }
}

#define EYES \
  "cvclfacedetect profile=haarcascade_eye.xml label=eye scale-factor=1.1 min-size-width=0 " \
  "min-size-height=0"

static void
test_within (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect interval=2 ! " EYES " within=face");
  g_autoptr (TestRig) plain = test_rig_new (EYES);
  g_autoptr (TestImage) one = small_portrait ();
  g_autoptr (TestImage) two = test_image_new (2 * one->width + 1, one->height, 0);
  guint n_faces, n_eyes, checked = 0;

  test_image_paste (two, one, 0, 0);
  test_image_paste (two, one, one->width + 1, 0);
  g_autoptr (GstBuffer) buffer = test_rig_push_image (rig, two);
  g_autoptr (GstCvclObjects) face_result = gst_buffer_get_cvcl_objects (buffer, 0);
  g_autoptr (GstCvclObjects) eye_result = gst_buffer_get_cvcl_objects (buffer, 1);
  const GstCvclObject *faces = gst_cvcl_objects_get_objects (face_result, &n_faces);
  const GstCvclObject *eyes = gst_cvcl_objects_get_objects (eye_result, &n_eyes);
  g_assert_cmpuint (n_faces, ==, 2);
  g_assert_cmpuint (n_eyes, ==, 4);

  /* The eyes of a face are those found in the face cut out. */
  for (const GstCvclObject *face = faces; face < faces + n_faces; face++) {
    g_autoptr (TestImage) cut = test_image_crop (two, face->x, face->y, face->width, face->height);
    g_autoptr (GArray) own = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));

    for (const GstCvclObject *eye = eyes; eye < eyes + n_eyes; eye++) {
      assert_region_agrees (buffer, eye);
      if (eye->parent == face->id)
        g_array_append_vals (own,
            &(GstVideoRectangle){ eye->x - face->x, eye->y - face->y, eye->width, eye->height }, 1);
    }
    g_autofree gchar *expected = boxes_found (plain, cut);
    g_autofree gchar *found = boxes_text (own);
    g_assert_cmpstr (found, ==, expected);
    checked += own->len;
  }
  g_assert_cmpuint (checked, ==, n_eyes);

  /* Where nobody looked for faces, nothing is claimed about eyes; where there are none, no eyes. */
  g_autoptr (GstBuffer) skipped = test_rig_push_image (rig, two);
  g_assert_null (gst_buffer_get_cvcl_objects (skipped, 0));
  memset (two->pixels, 0, (gsize) two->width * two->height);
  g_autoptr (GstBuffer) empty = test_rig_push_image (rig, two);
  g_assert_cmpuint (gst_buffer_get_n_meta (empty, gst_cvcl_objects_meta_api_get_type ()), ==, 2);
}

static void
test_window_as_large_as_the_frame (void)
{
  g_autoptr (TestRig) rig =
      test_rig_new ("cvclfacedetect min-neighbors=0 min-size-width=24 min-size-height=24");
  g_autoptr (TestImage) portrait = test_image_portrait ();
  g_autoptr (TestImage) patch = test_image_new (24, 24, 0);

  /* The face, averaged down to a quarter. */
  for (gint i = 0; i < 24 * 24; i++) {
    guint sum = 0;

    for (gint k = 0; k < 16; k++)
      sum +=
          portrait->pixels[(66 + i / 24 * 4 + k / 4) * portrait->width + 176 + i % 24 * 4 + k % 4];
    patch->pixels[i] = sum / 16;
  }
  g_autofree gchar *found = boxes_found (rig, patch);
  g_assert_cmpstr (found, ==, "0,0 24x24\n");

  for (gint side = 1; side < 24; side += 22) {
    g_autoptr (TestImage) smaller = test_image_crop (patch, 0, 0, side, side);
    g_autofree gchar *none = boxes_found (rig, smaller);

    g_assert_cmpstr (none, ==, "");
  }
}

static void
test_boxes_follow_scaling (void)
{
  g_autoptr (TestRig) plain = test_rig_new ("cvclfacedetect");
  g_autoptr (TestRig) halved =
      test_rig_new ("cvclfacedetect ! videoconvert ! videoscale ! capsfilter "
                    "caps=video/x-raw,format=RGB,width=100,height=88");
  g_autoptr (TestRig) bordered =
      test_rig_new ("cvclfacedetect ! videoscale ! capsfilter "
                    "caps=video/x-raw,width=100,height=100,pixel-aspect-ratio=1/1");
  g_autoptr (TestImage) image = small_portrait ();
  g_autoptr (GstBuffer) whole = test_rig_push_image (plain, image);
  g_autoptr (GstBuffer) half = test_rig_push_image (halved, image);
  g_autoptr (GstBuffer) boxed = test_rig_push_image (bordered, image);
  GstCvclObject before = only_object (whole, 0), after = only_object (half, 0);

  g_assert_cmpint (after.x, ==, before.x / 2);
  g_assert_cmpint (after.y, ==, before.y / 2);
  g_assert_cmpint (after.width, ==, before.width / 2);
  g_assert_cmpint (after.height, ==, before.height / 2);
  assert_region_agrees (half, &after);

  /* Right, six pixels lower for the border, or gone. */
  if (gst_buffer_get_meta (boxed, gst_cvcl_objects_meta_api_get_type ()))
    g_assert_cmpint (ABS (only_object (boxed, 0).y - (after.y + 6)), <=, 1);
}

static void
test_memory (void)
{
  g_autoptr (GstCvclContext) context = gst_cvcl_context_new (NULL, NULL);
  g_autoptr (TestRig) rig = test_rig_new_on (
      context, "cvclfacedetect scale-factor=1.1 min-size-width=24 min-size-height=24");
  g_autoptr (TestImage) image = test_image_new (1920, 1080, 90);
  g_autoptr (TestImage) portrait = test_image_portrait ();
  guint64 allocations = 0;

  for (gint frame = 0; frame < 3; frame++) {
    test_image_paste (image, portrait, 512 * frame, 0);
    gst_buffer_unref (test_rig_push_image (rig, image));
    if (frame > 0)
      g_assert_cmpuint (test_stat (context, "allocations"), ==, allocations);
    allocations = test_stat (context, "allocations");
  }
  g_assert_cmpuint (test_stat (context, "peak-memory"), <, 200000000);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/face/element/result-and-message", test_result_and_message);
  g_test_add_func ("/face/element/updates", test_updates);
  g_test_add_func ("/face/element/interval", test_interval);
  g_test_add_func ("/face/element/min-stddev", test_min_stddev);
  g_test_add_func (
      "/face/element/pixels-change-only-for-display", test_pixels_change_only_for_display);
  g_test_add_func ("/face/element/within", test_within);
  g_test_add_func ("/face/element/window-as-large-as-the-frame", test_window_as_large_as_the_frame);
  g_test_add_func ("/face/element/boxes-follow-scaling", test_boxes_follow_scaling);
  g_test_add_func ("/face/element/memory", test_memory);
  return g_test_run ();
}
