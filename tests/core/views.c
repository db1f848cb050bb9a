/* The device frame's views, and detection in frames that are not displayed as they are stored. */
#include "frame/frame.h"
#include "support/support.h"

static const gchar *const tags[] = { "rotate-0", "rotate-90", "rotate-180", "rotate-270",
  "flip-rotate-0", "flip-rotate-90", "flip-rotate-180", "flip-rotate-270" };

/* The view's rows, packed. Without a size, it is that of the frame as displayed. */
static TestImage *
read_view (GstSample *sample, CvclViewKind kind, GstVideoOrientationMethod orientation, gint width,
    gint height)
{
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autoptr (CvclFrame) frame = cvcl_frame_new (batch);
  GstVideoInfo info;

  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
  frame->orientation = orientation;
  g_assert_true (cvcl_frame_open (frame, gst_sample_get_buffer (sample), &info, NULL));

  CvclProjection shape = cvcl_frame_get_upright (frame);
  shape.width = width ? width : shape.width;
  shape.height = height ? height : shape.height;

  CvclImage view = cvcl_frame_get_view (frame, kind, &shape);
  TestImage *image =
      test_image_new (view.width * (kind == CVCL_VIEW_COLOR ? 4 : 1), view.height, 0);
  g_assert_true (cvcl_frame_get_view (frame, kind, &shape).mem == view.mem);
  for (gsize y = 0; y < (gsize) view.height; y++)
    cvcl_batch_read (
        batch, view.mem, y * view.stride, image->width, image->pixels + y * image->width);
  g_assert_true (cvcl_frame_close (frame, NULL));
  return image;
}

static GstSample *
through (const gchar *chain, GstSample *frame)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", chain);
  g_autoptr (GstBuffer) out = test_rig_push (rig, frame, NULL);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (rig->harness->sinkpad);

  return gst_sample_new (out, caps, NULL, NULL);
}

static GstSample *
flipped (GstSample *frame, GstVideoOrientationMethod method)
{
  g_autofree gchar *chain = g_strdup_printf ("videoflip video-direction=%d", method);

  return through (chain, frame);
}

static void
test_turned_as_videoflip_turns (void)
{
  g_autoptr (TestImage) noise = test_image_noise (52, 36, 1);
  g_autoptr (GstSample) frame = test_image_to_frame (noise);

  for (GstVideoOrientationMethod method = 0; method < GST_VIDEO_ORIENTATION_AUTO; method++) {
    g_autoptr (GstSample) expected = flipped (frame, method);
    g_autoptr (TestImage) view = read_view (frame, CVCL_VIEW_LUMA, method, 0, 0);

    g_assert_cmpint (
        gst_buffer_memcmp (gst_sample_get_buffer (expected), 0, view->pixels, 52L * 36), ==, 0);
  }
}

static void
check_colour (GstVideoFormat format, const gchar *colorimetry)
{
  static const guint8 colour[] = { 200, 60, 120, 255 };
  g_autoptr (TestImage) bytes = test_image_new (16 * 4, 8, 0);

  for (gint i = 0; i < 16 * 4 * 8; i++)
    bytes->pixels[i] = colour[i % 4];

  g_autoptr (GstBuffer) buffer = gst_buffer_new_memdup (bytes->pixels, 16L * 4 * 8);
  g_autoptr (GstCaps) caps =
      gst_caps_from_string ("video/x-raw,format=RGBA,width=16,height=8,framerate=0/1");
  g_autoptr (GstSample) rgba = gst_sample_new (buffer, caps, NULL, NULL);
  g_autofree gchar *chain =
      g_strdup_printf ("videoconvert dither=none ! video/x-raw,format=%s%s ! identity",
          gst_video_format_to_string (format), colorimetry);
  g_autoptr (GstSample) frame = through (chain, rgba);
  g_autoptr (TestImage) view = read_view (frame, CVCL_VIEW_COLOR, GST_VIDEO_ORIENTATION_90R, 3, 5);

  g_test_message ("%s", chain);
  for (gint i = 0; i < view->width * view->height; i++)
    g_assert_cmpint (ABS (view->pixels[i] - colour[i % 4]), <=, 3);
}

static void
test_colour (void)
{
  g_autoptr (GArray) formats = test_formats ();

  for (guint i = 0; i < formats->len; i++)
    if (!GST_VIDEO_FORMAT_INFO_IS_GRAY (
            gst_video_format_get_info (g_array_index (formats, GstVideoFormat, i))))
      check_colour (g_array_index (formats, GstVideoFormat, i), "");
  check_colour (GST_VIDEO_FORMAT_NV12, ",colorimetry=bt709");
  check_colour (GST_VIDEO_FORMAT_NV12, ",colorimetry=bt2020");
  check_colour (GST_VIDEO_FORMAT_I420, ",colorimetry=1:4:0:0");
}

/* Stripes too fine for the smaller picture become its mean, not a coarser pattern. */
static void
test_reduced (void)
{
  g_autoptr (TestImage) stripes = test_image_new (120, 40, 0);

  for (gint i = 0; i < 120 * 40; i++)
    stripes->pixels[i] = i % 3 == 1 ? 240 : 0;

  g_autoptr (GstSample) frame = test_image_to_frame (stripes);
  g_autoptr (TestImage) view =
      read_view (frame, CVCL_VIEW_LUMA, GST_VIDEO_ORIENTATION_IDENTITY, 40, 10);
  for (gint y = 0; y < 10; y++)
    for (gint x = 1; x < 39; x++)
      g_assert_cmpint (view->pixels[40 * y + x], ==, 80);
}

/* Each read has a frame of its own, so a view that it did not find would be a new block. */
static void
test_shared_until_written (void)
{
  g_autoptr (TestImage) image = test_image_new (64, 48, 10);
  g_autoptr (GstSample) grey = test_image_to_frame (image);
  g_autoptr (TestRig) rig = test_rig_new ("cvclharris");
  g_autoptr (GstBufferPool) pool = test_rig_get_pool (rig, gst_sample_get_caps (grey));
  g_autoptr (GstBuffer) buffer = test_pool_fill (pool, grey);
  guint64 before = test_stat (test_context (), "allocations");

  for (guint8 value = 10; value < 13; value++) {
    gst_buffer_memset (buffer, 0, value, 64L * 48);

    g_autoptr (GstSample) frame = gst_sample_new (buffer, gst_sample_get_caps (grey), NULL, NULL);
    for (gint reader = 0; reader < 3; reader++) {
      g_autoptr (TestImage) view =
          read_view (frame, CVCL_VIEW_COLOR, GST_VIDEO_ORIENTATION_180, 0, 0);

      g_assert_cmpint (view->pixels[0], ==, value);
    }
    g_assert_cmpuint (test_stat (test_context (), "allocations"), ==, ++before);
  }
  gst_buffer_pool_set_active (pool, FALSE);
}

/* The only face, or zeros. */
static GstCvclObject
find_face (const gchar *chain, GstSample *frame, const gchar *tag)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", chain);
  guint n_faces;

  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  if (tag)
    gst_harness_push_event (
        rig->harness, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, tag, NULL)));

  g_autoptr (GstBuffer) out = test_rig_push (rig, frame, NULL);
  g_autoptr (GstCvclObjects) result = gst_buffer_get_cvcl_objects (out, 0);
  const GstCvclObject *faces = gst_cvcl_objects_get_objects (result, &n_faces);
  return n_faces == 1 ? *faces : (GstCvclObject){ 0 };
}

static TestImage *
head (void)
{
  g_autoptr (TestImage) portrait = test_image_portrait ();

  return test_image_crop (portrait, 140, 20, 240, 200);
}

static void
assert_same_box (GstCvclObject a, GstCvclObject b, gint tolerance)
{
  g_assert_cmpint (a.width, >, 0);
  g_assert_cmpint (MAX (ABS (a.x - b.x), ABS (a.y - b.y)), <=, tolerance);
  g_assert_cmpint (MAX (ABS (a.width - b.width), ABS (a.height - b.height)), <=, tolerance);
}

/* The box must cover the very pixels that it covers in the upright picture. */
static void
test_orientation_tags (void)
{
  g_autoptr (TestImage) image = head ();
  g_autoptr (GstSample) upright = test_image_to_frame (image);
  GstCvclObject face = find_face ("cvclfacedetect", upright, NULL);
  g_autoptr (TestImage) mask = test_image_new (image->width, image->height, 0);
  g_autoptr (TestImage) box = test_image_new (face.width, face.height, 255);

  test_image_paste (mask, box, face.x, face.y);
  g_autoptr (GstSample) upright_mask = test_image_to_frame (mask);
  for (gsize i = 0; i < G_N_ELEMENTS (tags); i++) {
    g_autoptr (GstTagList) list = gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, tags[i], NULL);
    GstVideoOrientationMethod method;

    g_assert_true (gst_video_orientation_from_tag (list, &method));
    GstVideoOrientationMethod back =
        cvcl_orientation_after (GST_VIDEO_ORIENTATION_IDENTITY, method);
    g_autoptr (GstSample) stored = flipped (upright, back),
                          stored_mask = flipped (upright_mask, back);
    g_autoptr (TestImage) marks = read_view (stored_mask, CVCL_VIEW_LUMA, 0, 0, 0);
    gint first = (gint) ((guint8 *) memchr (marks->pixels, 255, 240L * 200) - marks->pixels);
    GstCvclObject expected = { .x = first % marks->width,
      .y = first / marks->width,
      .width = face.width,
      .height = face.height };
    g_autofree gchar *by_hand =
        g_strdup_printf ("videoflip video-direction=%d ! cvclfacedetect", method);

    g_test_message ("%s", tags[i]);
    assert_same_box (find_face ("cvclfacedetect", stored, tags[i]), expected, 0);
    assert_same_box (
        find_face ("videoflip video-direction=auto ! cvclfacedetect", stored, tags[i]), face, 0);
    assert_same_box (find_face (by_hand, stored, tags[i]), face, 0);
  }
}

static void
test_pixel_aspect (void)
{
  g_autoptr (TestImage) image = head ();
  g_autoptr (GstSample) square = test_image_to_frame (image);
  GstCvclObject face = find_face ("cvclfacedetect", square, NULL);

  for (gint tall = 0; tall < 2; tall++) {
    g_autoptr (GstSample) frame = through (tall
            ? "videoscale ! video/x-raw,width=240,height=100,pixel-aspect-ratio=1/2 ! identity"
            : "videoscale ! video/x-raw,width=120,height=200,pixel-aspect-ratio=2/1 ! identity",
        square);
    GstCvclObject expected = { .x = face.x >> !tall,
      .y = face.y >> tall,
      .width = face.width >> !tall,
      .height = face.height >> tall };

    assert_same_box (find_face ("cvclfacedetect", frame, NULL), expected, 6);
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/views/turned-as-videoflip-turns", test_turned_as_videoflip_turns);
  g_test_add_func ("/views/colour", test_colour);
  g_test_add_func ("/views/reduced", test_reduced);
  g_test_add_func ("/views/shared-until-written", test_shared_until_written);
  g_test_add_func ("/views/orientation-tags", test_orientation_tags);
  g_test_add_func ("/views/pixel-aspect", test_pixel_aspect);
  return g_test_run ();
}
