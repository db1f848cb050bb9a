/* cvclsift as an element: odd frames, order, caps, limits and memory. */
#include <math.h>

#include "cl/context.h"
#include "results.h"

static TestImage *
textured (gint width, gint height)
{
  g_autoptr (TestImage) portrait = test_image_portrait ();

  return test_image_crop (portrait, 90, 260, width, height);
}

static TestImage *
checkerboard (gint width, gint height, gint side)
{
  TestImage *image = test_image_new (width, height, 0);

  for (gint y = 0; y < height; y++)
    for (gint x = 0; x < width; x++)
      image->pixels[y * width + x] = (x / side + y / side) % 2 ? 255 : 0;
  return image;
}

static guint
count_near (const Result *result, gdouble x, gdouble y, gdouble distance)
{
  guint count = 0;

  for (guint i = 0; i < result->count; i++)
    count += hypot (result->points[i].x - x, result->points[i].y - y) <= distance;
  return count;
}

static void
test_blob_is_unbiased (void)
{
  g_autoptr (TestImage) image = test_image_new (128, 128, 0);

  for (gint y = 0; y < 128; y++)
    for (gint x = 0; x < 128; x++)
      image->pixels[y * 128 + x] = lrint (255 * exp (-(pow (x - 64, 2) + pow (y - 64, 2)) / 32));

  g_autoptr (Result) doubled = result_of ("", image);
  g_autoptr (Result) plain = result_of ("upscale=false", image);
  g_test_message ("blob at %.3f, %.3f", doubled->points[0].x, doubled->points[0].y);
  g_assert_cmpuint (count_near (doubled, 64, 64, 0.1), >, 0);
  g_assert_cmpuint (count_near (plain, 64, 64, 0.1), >, 0);
}

static void
test_squares_on_both_axes (void)
{
  g_autoptr (TestImage) square = test_image_new (32, 32, 255);

  for (gint tall = 0; tall < 2; tall++) {
    g_autoptr (TestImage) image = test_image_new (tall ? 64 : 512, tall ? 512 : 64, 0);

    for (gint i = 0; i < 8; i++)
      test_image_paste (image, square, tall ? 16 : 16 + 64 * i, tall ? 16 + 64 * i : 16);

    g_autoptr (Result) result = result_of ("", image);
    for (gint i = 0; i < 8; i++)
      g_assert_cmpuint (count_near (result, 31.5 + 64 * i * !tall, 31.5 + 64 * i * tall, 24), >, 0);
  }
}

static void
test_nothing_to_find (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift contrast-threshold=0");
  g_autoptr (TestImage) image = textured (160, 120);
  g_autoptr (Result) first = result_of_rig (rig, image);

  g_assert_cmpuint (first->count, >, 50);
  for (gint value = 0; value <= 255; value += 85) {
    g_autoptr (TestImage) blank = test_image_new (160, 120, value);
    g_autoptr (Result) empty = result_of_rig (rig, blank);

    g_assert_cmpuint (empty->count, ==, 0);
    g_assert_cmpuint (empty->length, ==, 128);
  }

  g_autoptr (Result) again = result_of_rig (rig, image);
  assert_same (again, first);
}

static void
test_tiny_frames (void)
{
  static const gint sides[] = { 1, 2, 5, 6, 11, 12, 300 };
  g_autoptr (TestRig) doubled = test_rig_new ("cvclsift");
  g_autoptr (TestRig) plain = test_rig_new ("cvclsift upscale=false");

  for (gsize i = 0; i < G_N_ELEMENTS (sides); i++)
    for (gsize j = 0; j < G_N_ELEMENTS (sides) && MIN (sides[i], sides[j]) < 300; j++) {
      g_autoptr (TestImage) noise = test_image_noise (sides[i], sides[j], i);
      g_autoptr (Result) a = result_of_rig (doubled, noise);
      g_autoptr (Result) b = result_of_rig (plain, noise);

      g_assert_true (MIN (sides[i], sides[j]) > 5 || a->count == 0);
      g_assert_true (MIN (sides[i], sides[j]) > 10 || b->count == 0);
    }
}

static void
test_caps_change (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift");

  for (gint i = 0; i < 3; i++) {
    g_autoptr (TestImage) image = i == 1 ? textured (224, 71) : textured (408, 96);
    g_autoptr (Result) reused = result_of_rig (rig, image);
    g_autoptr (Result) fresh = result_of ("", image);

    g_assert_cmpuint (fresh->count, >, 20);
    assert_same (reused, fresh);
  }
}

static void
test_stride_and_format (void)
{
  g_autoptr (TestImage) image = textured (321, 241);
  g_autoptr (Result) packed = result_of ("", image);
  g_autoptr (GstSample) grey = test_image_to_frame (image);
  GstSample *frames[] = { test_image_to_padded_frame (image, 384, 64),
    test_image_to_padded_frame (image, 384, 0), test_frame_convert (grey, GST_VIDEO_FORMAT_BGRx) };

  for (gsize i = 0; i < G_N_ELEMENTS (frames); i++) {
    g_autoptr (GstSample) frame = frames[i];
    g_autoptr (TestRig) rig = test_rig_new ("cvclsift");
    g_autoptr (GstBuffer) output = test_rig_push (rig, frame, NULL);
    g_autoptr (Result) result = result_new (gst_buffer_get_cvcl_features (output, 0));

    assert_same (result, packed);
  }
}

static void
test_repeatable (void)
{
  g_autoptr (TestImage) image = textured (160, 120);
  g_autoptr (Result) first = result_of ("", image);
  g_autoptr (TestRig) all = test_rig_new ("cvclsift");
  g_autoptr (TestRig) capped = test_rig_new ("cvclsift max-features=37");

  for (gint i = 0; i < (g_test_thorough () ? 20 : 3); i++) {
    g_autoptr (Result) again = result_of_rig (all, image);
    g_autoptr (Result) strongest = result_of_rig (capped, image);

    assert_same (again, first);
    assert_prefix (strongest, first, 37);
  }
}

/* The first frame overflows the blocks and is redone; the second finds them large enough. */
static void
test_very_many_points (void)
{
  g_autoptr (TestImage) board = checkerboard (300, 240, 6);
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift");
  g_autoptr (Result) redone = result_of_rig (rig, board);
  g_autoptr (Result) direct = result_of_rig (rig, board);
  g_autoptr (Result) one = result_of ("max-features=1", board);
  g_autoptr (Result) some = result_of ("max-features=3001", board);

  g_test_message ("%u points", redone->count);
  assert_same (redone, direct);
  assert_prefix (one, direct, 1);
  assert_prefix (some, direct, 3001);
  for (gint y = 12; y < 228; y += 6)
    for (gint x = 12; x < 288; x += 6)
      g_assert_cmpuint (count_near (direct, x + 2.5, y + 2.5, 0.5), >, 0);
}

static void
test_changes_while_playing (void)
{
  static const gchar *const changes[][2] = { { "descriptor", "gloh" }, { "max-features", "9" },
    { "upscale", "false" }, { "descriptor", "none" }, { "max-features", "2000000000" },
    { "contrast-threshold", "0.1" }, { "upscale", "true" } };
  g_autoptr (TestImage) image = textured (160, 120);
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift");
  g_autoptr (GString) properties = g_string_new ("");

  result_free (result_of_rig (rig, image));
  for (gsize i = 0; i < G_N_ELEMENTS (changes); i++) {
    gst_util_set_object_arg (
        G_OBJECT (test_rig_element (rig, "cvclsift")), changes[i][0], changes[i][1]);
    g_string_append_printf (properties, " %s=%s", changes[i][0], changes[i][1]);

    g_autoptr (Result) changed = result_of_rig (rig, image);
    g_autoptr (Result) fresh = result_of (properties->str, image);
    g_assert_cmpuint (fresh->count, >, 0);
    g_assert_cmpuint (changed->length, ==, i < 3 ? 272 : 0);
    assert_same (changed, fresh);
  }
}

static void
test_descriptors_outlive_the_element (void)
{
  g_autoptr (TestImage) image = textured (160, 120);
  g_autoptr (TestImage) noise = test_image_noise (160, 120, 1);
  g_autoptr (Result) expected = result_of ("", image);
  TestRig *rig = test_rig_new ("cvclsift");
  g_autoptr (GstBuffer) unread = test_rig_push_image (rig, image);

  for (gint i = 0; i < 3; i++)
    result_free (result_of_rig (rig, noise));
  test_rig_free (rig);

  g_autoptr (Result) late = result_new (gst_buffer_get_cvcl_features (unread, 0));
  assert_same (late, expected);
}

static void
test_steady_state (void)
{
  g_autoptr (TestImage) image = textured (160, 120);
  g_autoptr (TestImage) noise = test_image_noise (160, 120, 1);
  guint64 before = test_stat (test_context (), "memory"), allocations = 0;
  TestRig *rig = test_rig_new ("cvclsift");

  for (gint i = 0; i < 12; i++) {
    if (i == 2)
      allocations = test_stat (test_context (), "allocations");
    result_free (result_of_rig (rig, i % 2 ? noise : image));
  }
  g_assert_cmpuint (test_stat (test_context (), "allocations"), ==, allocations);
  test_rig_free (rig);
  g_assert_cmpuint (test_stat (test_context (), "memory"), ==, before);
}

static void
test_memory_at_1080p (void)
{
  g_autoptr (TestImage) image = test_image_new (1920, 1080, 0);
  g_autoptr (TestImage) portrait = test_image_portrait ();
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift");

  test_image_paste (image, portrait, 1920 - 512, 1080 - 512);
  g_autoptr (Result) result = result_of_rig (rig, image);
  g_assert_cmpuint (result->count, >, 1000);
  g_assert_cmpuint (test_stat (test_context (), "memory"), <, 500000000);
}

static GError *
refusal (TestRig *rig, const TestImage *image)
{
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  GError *error = NULL;

  g_assert_null (test_rig_push (rig, frame, &error));
  g_test_message ("%s", error->message);
  return error;
}

static void
test_frame_too_large (void)
{
  CvclDevice *device = &test_context ()->device, real = *device;
  g_autoptr (TestImage) large = test_image_new (1920, 1080, 0);
  g_autoptr (TestImage) small = textured (160, 120);
  g_autoptr (Result) expected = result_of ("", small);
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift");

  device->memory = 200000000;
  g_autoptr (GError) error = refusal (rig, large);
  *device = real;
  test_assert_says (error, "SIFT on a 1920x1080 frame needs 2");
  test_assert_says (error, "MB of device memory");

  g_autoptr (Result) after = result_of_rig (rig, small);
  assert_same (after, expected);
}

/* Past what 32 bits index, whatever the device holds. */
static void
test_pyramid_limit (void)
{
  CvclDevice *device = &test_context ()->device, real = *device;
  g_autoptr (TestImage) large = test_image_new (9000, 8400, 0);
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift layers=8");

  device->memory = device->max_allocation = G_GUINT64_CONSTANT (1) << 40;
  g_autoptr (GError) error = refusal (rig, large);
  *device = real;
  test_assert_says (error, "limited to 17180 MB");
}

static void
test_point_limit (void)
{
  g_autoptr (TestImage) board = checkerboard (3900, 3000, 3);
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift descriptor=none upscale=false sigma=0.7");
  g_autoptr (GError) error = refusal (rig, board);

  test_assert_says (error, "the limit is 4194304. Set max-features");
  g_object_set (test_rig_element (rig, "cvclsift"), "max-features", 1000, NULL);
  g_autoptr (Result) result = result_of_rig (rig, board);
  g_assert_cmpuint (result->count, ==, 1000);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/sift/blob-is-unbiased", test_blob_is_unbiased);
  g_test_add_func ("/sift/squares-on-both-axes", test_squares_on_both_axes);
  g_test_add_func ("/sift/nothing-to-find", test_nothing_to_find);
  g_test_add_func ("/sift/tiny-frames", test_tiny_frames);
  g_test_add_func ("/sift/caps-change", test_caps_change);
  g_test_add_func ("/sift/repeatable", test_repeatable);
  g_test_add_func ("/sift/very-many-points", test_very_many_points);
  g_test_add_func ("/sift/changes-while-playing", test_changes_while_playing);
  g_test_add_func ("/sift/descriptors-outlive-the-element", test_descriptors_outlive_the_element);
  g_test_add_func ("/sift/steady-state", test_steady_state);
  g_test_add_func ("/sift/frame-too-large", test_frame_too_large);
  if (!test_is_brief_rerun ()) {
    g_test_add_func ("/sift/stride-and-format", test_stride_and_format);
    g_test_add_func ("/sift/memory-at-1080p", test_memory_at_1080p);
  }
  if (g_test_thorough ()) {
    g_test_add_func ("/sift/pyramid-limit", test_pyramid_limit);
    g_test_add_func ("/sift/point-limit", test_point_limit);
  }
  return g_test_run ();
}
