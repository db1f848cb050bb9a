/* The same boxes as OpenCV's CPU detectMultiScale, raw and grouped.
 *
 * Every cascade is tried on one photo, and the default one on five; `-m thorough` tries every
 * cascade on every photo. A CPU takes long to compile a cascade's generated GPU kernels, so there
 * they get only the default one, unless thorough; models.c has small cascades of the other kinds.
 */
#include "cl/context.h"
#include "face/boxes.h"
#include "peer/cascade.h"

static const gchar *const photos[] = { "2008_001322.jpg", "2007_007763.jpg", "2008_001009.jpg",
  "2008_002079.jpg", "Pilots.jpg", "addams-family.png", "churchill-downs.png", "class57.png" };

static const gchar *const one_of_each_kind[] = { "haarcascade_frontalface_default.xml",
  "haarcascade_eye_tree_eyeglasses.xml", "lbpcascade_frontalface.xml",
  "haarcascade_russian_plate_number.xml", NULL };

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

static guint
compare_on_photos (const gchar *path, const gchar *folder, gsize count)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect updates=none profile=\"%s\"", path);
  g_autoptr (PeerCascade) peer = peer_cascade_new (path);
  guint raw = 0;

  for (gsize i = 0; i < count; i++) {
    g_autofree gchar *file = g_build_filename (folder, photos[i], NULL);
    g_autoptr (TestImage) image = test_image_load (file);
    gdouble scale = count == 1 ? 1.4 : i % 2 ? 1.25 : 1.1;

    raw += count == 1 ? compare (rig, peer, image, (PeerSearch){ scale, 0, 0, 0 })
                      : compare_raw_and_grouped (rig, peer, image, scale);
  }
  return raw;
}

static gboolean
lower_threshold (const GMatchInfo *match, GString *out, gpointer slack)
{
  g_autofree gchar *tag = g_match_info_fetch (match, 1), *number = g_match_info_fetch (match, 2);
  gchar lower[G_ASCII_DTOSTR_BUF_SIZE];

  g_ascii_dtostr (lower, sizeof lower, g_ascii_strtod (number, NULL) - *(gdouble *) slack);
  g_string_append_printf (out, "%s%s", tag, lower);
  return FALSE;
}

/* The same cascade, with every stage easier to pass. */
static const gchar *
loosened (const gchar *path, gdouble slack)
{
  g_autoptr (GRegex) threshold =
      g_regex_new ("(<stage(?:T|_t)hreshold>)([^<]+)", G_REGEX_RAW, 0, NULL);
  g_autofree gchar *text = NULL;

  g_assert_true (g_file_get_contents (path, &text, NULL, NULL));

  g_autofree gchar *changed =
      g_regex_replace_eval (threshold, text, -1, 0, 0, lower_threshold, &slack, NULL);
  return test_write_file ("loose.xml", changed, -1);
}

/* The photos show no plates, spoons or ears, so such a cascade is loosened until it sees some. */
static void
test_on_photos (gconstpointer path)
{
  g_autofree gchar *folder = test_data_path ("faces");

  if (!folder)
    return;

  gboolean usual = g_str_equal (path, DEFAULT_PROFILE) && !test_is_brief_rerun ();
  guint raw = compare_on_photos (path, folder,
      g_test_thorough () ? G_N_ELEMENTS (photos)
          : usual        ? 5
                         : 1);

  for (gint step = 0; raw == 0 && step < 6; step++)
    raw = compare_on_photos (loosened (path, 0.3 * (1 << step)), folder, 1);
  g_test_message ("%u raw boxes", raw);
  g_assert_cmpuint (raw, >, 0);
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

/* Each of these runs on a GPU's table-driven kernels too. */
static void
test_tables (gconstpointer name)
{
  g_autofree gchar *before = g_strdup (g_getenv ("GST_CVCL_CASCADE"));
  g_autofree gchar *path = g_strdup_printf (STOCK_FOLDER "/%s/%s",
      g_str_has_prefix (name, "lbp") ? "lbpcascades" : "haarcascades", (const gchar *) name);

  g_setenv ("GST_CVCL_CASCADE", "tables", TRUE);
  test_on_photos (path);
  test_first_stages (path);
  g_setenv ("GST_CVCL_CASCADE", before, TRUE);
}

/* A new context has nothing compiled, so it starts on tables. */
static void
test_handover (void)
{
  g_autofree gchar *before = g_strdup (g_getenv ("GST_CVCL_CASCADE"));
  g_autoptr (GstCvclContext) context = gst_cvcl_context_new (NULL, NULL);
  g_autoptr (PeerCascade) peer = peer_cascade_new (DEFAULT_PROFILE);
  g_autoptr (TestImage) image = small_portrait ();
  const PeerSearch search = { 1.25, 0, 0, 0 };

  g_setenv ("GST_CVCL_CASCADE", "both", TRUE);
  g_autoptr (TestRig) rig = test_rig_new_on (context, "cvclfacedetect updates=none");
  g_setenv ("GST_CVCL_CASCADE", before, TRUE);
  g_assert_cmpuint (compare (rig, peer, image, search), >, 0);

  guint64 builds = test_stat (context, "builds"), allocations = test_stat (context, "allocations");
  for (gint i = 0; test_stat (context, "allocations") == allocations; i++) {
    g_assert_cmpint (i, <, 2000);
    g_usleep (200000);
    compare (rig, peer, image, search);
  }
  g_assert_cmpuint (test_stat (context, "builds"), ==, builds + 3);
  compare (rig, peer, image, search);
}

static void
add_cascade (const gchar *folder, const gchar *name)
{
  g_autofree gchar *photos_test = g_strconcat ("/face/opencv/photos/", name, NULL);
  g_autofree gchar *stages_test = g_strconcat ("/face/opencv/first-stages/", name, NULL);
  g_autofree gchar *tables_test = g_strconcat ("/face/opencv/tables/", name, NULL);
  gboolean chosen = g_strv_contains (one_of_each_kind, name);

  if (chosen && test_context ()->device.gpu_shapes)
    g_test_add_data_func_full (tables_test, g_strdup (name), test_tables, g_free);
  if (test_is_brief_rerun () && !g_str_has_suffix (DEFAULT_PROFILE, name))
    return;
  g_test_add_data_func_full (
      photos_test, g_build_filename (folder, name, NULL), test_on_photos, g_free);
  if (g_str_has_prefix (folder, STOCK_FOLDER) && !strstr (name, "16stages") &&
      (chosen || g_test_thorough ()) && !test_is_brief_rerun ())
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
  if (test_context ()->device.gpu_shapes)
    g_test_add_func ("/face/opencv/handover", test_handover);
  return g_test_run ();
}
