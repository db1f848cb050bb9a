/* The same boxes as OpenCV's CPU detectMultiScale, raw and grouped.
 *
 * Every cascade is tried on two photos, and the default one on all; `-m thorough` tries every
 * cascade on every photo. A CPU takes long to compile a cascade's GPU kernels, so there they get
 * one cascade of each kind, unless thorough. */
#include "cl/context.h"
#include "face/boxes.h"
#include "peer/cascade.h"

static const gchar *const photos[] = { "2008_001322.jpg", "2007_007763.jpg", "2008_001009.jpg",
  "2008_002079.jpg", "Pilots.jpg", "addams-family.png", "churchill-downs.png", "class57.png" };

static const gchar *const one_of_each_kind[] = { "haarcascade_frontalface_default.xml",
  "haarcascade_eye_tree_eyeglasses.xml", "lbpcascade_frontalface.xml", NULL };

static gboolean
is_emulated (void)
{
  return test_context ()->device.gpu_shapes && !(test_context ()->device.type & CL_DEVICE_TYPE_GPU);
}

/* Returns how many boxes both found. */
static guint
compare (TestRig *rig, PeerCascade *peer, const TestImage *image, PeerSearch search)
{
  g_autoptr (GArray) theirs = peer_cascade_detect (peer, image, search, FALSE);
  g_autofree gchar *expected = boxes_text (theirs);

  g_object_set (test_rig_element (rig, "cvclfacedetect"), "scale-factor", search.scale_factor,
      "min-neighbors", search.min_neighbors, "min-size-width", search.min_size, "min-size-height",
      search.min_size, "max-size-width", search.max_size, "max-size-height", search.max_size, NULL);
  g_autofree gchar *found = boxes_found (rig, image);
  g_assert_cmpstr (found, ==, expected);
  return theirs->len;
}

static guint
compare_raw_and_grouped (TestRig *rig, PeerCascade *peer, const TestImage *image, gdouble scale)
{
  guint raw = compare (rig, peer, image, (PeerSearch){ scale, 0, 0, 0 });

  compare (rig, peer, image, (PeerSearch){ scale, 2, 0, 0 });
  return raw;
}

static void
test_on_photos (gconstpointer path)
{
  g_autofree gchar *folder = test_data_path ("faces");

  if (!folder)
    return;

  g_autoptr (TestRig) rig =
      test_rig_new ("cvclfacedetect updates=none profile=\"%s\"", (const gchar *) path);
  g_autoptr (PeerCascade) peer = peer_cascade_new (path);
  gboolean all = g_test_thorough () || (g_str_equal (path, DEFAULT_PROFILE) && !is_emulated ());
  guint raw = 0;

  for (gsize i = 0; i < (all ? G_N_ELEMENTS (photos) : 2); i++) {
    g_autofree gchar *file = g_build_filename (folder, photos[i], NULL);
    g_autoptr (TestImage) image = test_image_load (file);

    raw += compare_raw_and_grouped (rig, peer, image, i % 2 ? 1.25 : 1.1 + 0.2 * !all);
  }
  g_test_message ("%u raw boxes", raw);
}

/* A whole cascade accepts few windows, or none. Its first stages accept thousands, which tries the
 * skip rule, the edges of tiles and crowded grouping. */
static const gchar *
first_stages (const gchar *path, guint count)
{
  g_autofree gchar *text = NULL;

  g_assert_true (g_file_get_contents (path, &text, NULL, NULL));
  gchar *cut = text;
  for (guint i = 0; i < count; i++)
    cut = strstr (cut, "</weakClassifiers></_>") + strlen ("</weakClassifiers></_>");
  gchar *rest = strstr (cut, "</stages>");
  memmove (cut, rest, strlen (rest) + 1);
  return test_write_file ("cut.xml", text, -1);
}

static void
test_first_stages (gconstpointer path)
{
  const gchar *cut = first_stages (path, 2);
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect updates=none profile=\"%s\"", cut);
  g_autoptr (PeerCascade) peer = peer_cascade_new (cut);
  g_autoptr (TestImage) portrait = test_image_portrait ();
  g_autoptr (TestImage) image = test_image_crop (portrait, 60, 0, 331, 171);

  g_assert_cmpuint (compare_raw_and_grouped (rig, peer, image, 1.6), >, 100);
}

static void
test_sizes_and_settings (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect updates=none");
  g_autoptr (PeerCascade) peer = peer_cascade_new (DEFAULT_PROFILE);
  g_autoptr (TestImage) portrait = test_image_portrait ();
  g_autoptr (GRand) random = g_rand_new_with_seed (2);
  guint boxes = 0;

  for (gint i = 0; i < 30; i++) {
    gint width = g_rand_int_range (random, 1, 300), height = g_rand_int_range (random, 1, 220);
    g_autoptr (TestImage) image = test_image_crop (
        portrait, MAX (225 - width / 2, 0), MAX (115 - height / 2, 0), width, height);
    PeerSearch search = { g_rand_double_range (random, 1.03, 1.5), i % 4, 0, 0 };

    search.min_size = g_rand_int_range (random, 0, 110);
    search.max_size = i % 3 ? 0 : g_rand_int_range (random, 60, 150);
    /* OpenCV fails on a frame smaller than the window. */
    if (MIN (width, height) >= 24)
      boxes += compare (rig, peer, image, search);
  }
  g_assert_cmpuint (boxes, >, 20);

  /* No scale gives exactly 93 pixels, so the nearest is searched. */
  g_assert_cmpuint (compare (rig, peer, portrait, (PeerSearch){ 1.25, 0, 93, 93 }), >, 0);
  compare (rig, peer, portrait, (PeerSearch){ 1.25, 0, 59, 59 });
}

static void
add_cascade (const gchar *folder, const gchar *name)
{
  g_autofree gchar *photos_test = g_strconcat ("/face/opencv/photos/", name, NULL);
  g_autofree gchar *stages_test = g_strconcat ("/face/opencv/first-stages/", name, NULL);
  gboolean chosen = g_strv_contains (one_of_each_kind, name);

  if (is_emulated () && !chosen && !g_test_thorough ())
    return;
  g_test_add_data_func_full (
      photos_test, g_build_filename (folder, name, NULL), test_on_photos, g_free);
  if (g_str_has_prefix (folder, STOCK_FOLDER) && !strstr (name, "16stages") &&
      (chosen || !test_context ()->device.gpu_shapes || g_test_thorough ()))
    g_test_add_data_func_full (
        stages_test, g_build_filename (folder, name, NULL), test_first_stages, g_free);
}

static guint
add_cascades (const gchar *folder)
{
  g_autoptr (GDir) files = g_dir_open (folder, 0, NULL);
  const gchar *name;
  guint count = 0;

  for (; files && (name = g_dir_read_name (files)); count++)
    if (!g_str_has_prefix (name, "hog"))
      add_cascade (folder, name);
  return count;
}

int
main (int argc, char **argv)
{
  g_autofree gchar *others = test_data_path ("cascades");

  test_init (&argc, &argv);
  g_assert_cmpuint (
      add_cascades (STOCK_FOLDER "/haarcascades") + add_cascades (STOCK_FOLDER "/lbpcascades"), >=,
      22);
  if (others)
    add_cascades (others);
  g_test_add_func ("/face/opencv/sizes-and-settings", test_sizes_and_settings);
  return g_test_run ();
}
