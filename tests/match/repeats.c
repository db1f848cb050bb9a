/* cvclmatch on what occurs more than once: copies of a picture, motions, and tiles. */
#include <math.h>

#include "match/scene.h"

#define TILE 64

static guint
count_results (GstBuffer *output)
{
  return gst_buffer_get_n_meta (output, gst_cvcl_matches_meta_api_get_type ());
}

static guint
count_shifted (GstBuffer *output, gdouble x, gdouble y)
{
  guint count = 0;

  for (guint i = 0; i < count_results (output); i++)
    count += scene_result_error (output, i, SCENE_SHIFT (x, y)) < 1;
  return count;
}

/* Twelve that touch, as on a shelf. */
static void
test_copies (void)
{
  g_autoptr (TestImage) poster = scene_poster (141, 107, 1);
  g_autoptr (TestImage) shelf = test_image_tile (poster, 4 * 141, 3 * 107);
  g_autoptr (TestImage) alone = scene_showing (poster, 30, 40);
  g_autoptr (TestRig) rig = test_rig_new (
      "cvclsift ! cvclmatch max-instances=20 reference=%s", scene_write_png ("poster.png", poster));
  g_autoptr (GstBuffer) all = test_rig_push_image (rig, shelf);
  g_autoptr (GstBuffer) one = test_rig_push_image (rig, alone);

  g_assert_cmpuint (count_results (all), ==, 12);
  for (gint row = 0; row < 3; row++)
    for (gint column = 0; column < 4; column++)
      g_assert_cmpuint (count_shifted (all, 141 * column, 107 * row), ==, 1);
  g_assert_cmpuint (scene_count_pairs (all, 0), >, 6 * scene_count_pairs (all, 1));
  g_assert_cmpuint (count_results (one), ==, 1);
  g_assert_cmpuint (count_shifted (one, 30, 40), ==, 1);

  for (guint most = 1; most <= 2; most++) {
    g_object_set (test_rig_element (rig, "cvclmatch"), "max-instances", most, NULL);

    g_autoptr (GstBuffer) some = test_rig_push_image (rig, shelf);
    g_assert_cmpuint (count_results (some), ==, most);
    g_assert_true (isfinite (scene_result_error (some, most - 1, SCENE_SHIFT (0, 0))));
  }
}

/* No motion has most of the pairs, and none is a repetition of another. */
static void
test_motions (void)
{
  static const gint steps[3][2] = { { 0, 0 }, { 14, 0 }, { -5, 17 } };
  g_autoptr (TestRig) rig = test_rig_new ("cvclsift ! cvclmatch model=similarity max-instances=5");
  g_autoptr (GstBuffer) output = NULL;

  for (gint n = 0; n < 2; n++) {
    g_autoptr (TestImage) frame = test_image_new (480, 200, 128);

    for (gint i = 0; i < 3; i++) {
      g_autoptr (TestImage) thing = scene_poster (130, 160, i + 1);

      test_image_paste (frame, thing, 10 + 160 * i + n * steps[i][0], 10 + n * steps[i][1]);
    }
    gst_clear_buffer (&output);
    output = test_rig_push_image (rig, frame);
  }
  g_assert_cmpuint (count_results (output), ==, 3);
  for (gint i = 0; i < 3; i++)
    g_assert_cmpuint (count_shifted (output, steps[i][0], steps[i][1]), ==, 1);
}

/* Noise lets some pairs pass the ratio test, with any of the tiles. */
static void
test_tiles (gconstpointer chain)
{
  g_autoptr (TestImage) portrait = test_image_portrait ();
  g_autoptr (TestImage) tile = test_image_crop (portrait, 170, 80, TILE, TILE);
  g_autoptr (TestImage) wall = test_image_tile (tile, 400, 256);
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) chain);

  for (gint n = 0; n < 8; n++) {
    g_autoptr (TestImage) frame = test_image_crop (wall, 3 * n, 0, 320, 256);
    g_autoptr (TestImage) noise = test_image_noise (320, 256, n + 1);

    for (gint i = 0; i < 320 * 256; i++)
      frame->pixels[i] = frame->pixels[i] * 7 / 8 + noise->pixels[i] / 32;

    g_autoptr (GstBuffer) output = test_rig_push_image (rig, frame);
    g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, 0);
    gdouble error = scene_result_error (output, 0, SCENE_SHIFT (-3, 0));
    g_assert_true (n == 0 || scene_count_pairs (output, 0) > 30);
    g_assert_true (error < 3 || isinf (error));
    g_assert_null (gst_cvcl_matches_get_fundamental (matches, NULL));
  }
}

void
add_repeat_tests (void)
{
  g_test_add_func ("/match/repeats/copies", test_copies);
  g_test_add_func ("/match/repeats/motions", test_motions);
  g_test_add_data_func (
      "/match/repeats/tiles/similarity", "cvclsift ! cvclmatch model=similarity", test_tiles);
  g_test_add_data_func (
      "/match/repeats/tiles/homography", "cvclsift ! cvclmatch mode=best", test_tiles);
  g_test_add_data_func (
      "/match/repeats/tiles/fundamental", "cvclsift ! cvclmatch model=fundamental", test_tiles);
  g_test_add_data_func ("/match/repeats/tiles/brief",
      "cvclharris descriptor=brief ! cvclmatch model=similarity", test_tiles);
}
