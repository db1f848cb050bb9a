/* Kinds of cascade that no stock file is, and crowds of hits that no stock file gives. */
#include "face/boxes.h"
#include "peer/cascade.h"

typedef struct {
  gint width, height;
  gboolean lbp;
  gdouble threshold; /* of every stage */
} Kind;

#define N_FEATURES 12

static void
append_feature (GString *xml, const Kind *kind, GRand *random, gboolean tilted)
{
  gint most = MIN (kind->width, kind->height) / 3;
  gint w = g_rand_int_range (random, 2, most + 1), h = g_rand_int_range (random, 1, most + 1);
  gint x = g_rand_int_range (random, 0, kind->width - 3 * most + 1);
  gint y = g_rand_int_range (random, 0, kind->height - 3 * most + 1);

  if (kind->lbp)
    g_string_append_printf (xml, "<_><rect>%d %d %d %d</rect></_>\n", x, y, w, h);
  else
    g_string_append_printf (xml,
        "<_><rects><_>%d %d %d %d -0.7</_><_>%d %d %d %d %f</_></rects><tilted>%d</tilted></_>\n",
        x + most, y, w, h, x + most, y, w / 2, h, 0.7 * w / (gint) (w / 2), tilted);
}

/* Three stages of three-node trees, with fractional weights and leaves of very different sizes. */
static const gchar *
write_random_cascade (const Kind *kind)
{
  static const gchar *const children[] = { "1 2", "0 -1", "-2 -3" };
  g_autoptr (GRand) random = g_rand_new_with_seed (kind->width);
  g_autoptr (GString) xml = g_string_new (NULL);

  g_string_append_printf (xml,
      "<?xml "
      "version=\"1.0\"?>\n<opencv_storage><cascade><stageType>BOOST</stageType><featureType>%s</"
      "featureType><height>%d</height><width>%d</width><featureParams><maxCatCount>%d</"
      "maxCatCount></featureParams><stages>\n",
      kind->lbp ? "LBP" : "HAAR", kind->height, kind->width, kind->lbp ? 256 : 0);
  for (gint stage = 0; stage < 3; stage++) {
    g_string_append_printf (
        xml, "<_><stageThreshold>%f</stageThreshold><weakClassifiers>\n", kind->threshold);
    for (gint tree = 0; tree < 2; tree++) {
      g_string_append (xml, "<_><internalNodes>");
      for (gint node = 0; node < 3; node++) {
        g_string_append_printf (
            xml, " %s %d", children[node], g_rand_int_range (random, 0, N_FEATURES));
        for (gint word = 0; kind->lbp && word < 8; word++)
          g_string_append_printf (xml, " %d", (gint) g_rand_int (random));
        if (!kind->lbp)
          g_string_append_printf (xml, " %e", g_rand_double_range (random, -1e-3, 1e-3));
      }
      g_string_append (xml, "</internalNodes><leafValues>0.9 -1.5e-7 -0.8 0.3</leafValues></_>\n");
    }
    g_string_append (xml, "</weakClassifiers></_>\n");
  }
  g_string_append (xml, "</stages><features>\n");
  for (gint i = 0; i < N_FEATURES; i++)
    append_feature (xml, kind, random, i % 3 == 0);
  g_string_append (xml, "</features></cascade></opencv_storage>\n");
  return test_write_file ("random.xml", xml->str, -1);
}

static guint
compare_raw (const Kind *kind, const TestImage *image)
{
  const gchar *path = write_random_cascade (kind);
  g_autoptr (TestRig) rig = test_rig_new ("cvclfacedetect updates=none profile=%s min-neighbors=0 "
                                          "scale-factor=1.5 min-size-width=0 min-size-height=0",
      path);
  g_autoptr (PeerCascade) peer = peer_cascade_new (path);
  g_autoptr (GArray) theirs =
      peer_cascade_detect (peer, image, (PeerSearch){ 1.5, 0, 0, 0 }, FALSE);
  g_autofree gchar *expected = boxes_text (theirs);

  for (gint frame = 0; frame < 2; frame++) {
    g_autofree gchar *found = boxes_found (rig, image);

    g_assert_cmpstr (found, ==, expected);
  }
  return theirs->len;
}

static void
test_kind (gconstpointer kind)
{
  g_autoptr (TestImage) portrait = test_image_portrait ();

  g_assert_cmpuint (compare_raw (kind, portrait), >, 100);
}

/* Every window is a hit, so the lists must grow; in a larger frame there are too many. */
static void
test_accepting_everything (void)
{
  const Kind kind = { 12, 9, TRUE, -100 };
  g_autoptr (TestImage) image = test_image_noise (400, 300, 1);
  g_autoptr (TestImage) large = test_image_new (2600, 2000, 0);
  g_autoptr (GstSample) frame = test_image_to_frame (large);
  g_autoptr (TestRig) rig = test_rig_new (
      "cvclfacedetect profile=%s min-size-width=0 min-size-height=0", write_random_cascade (&kind));
  g_autoptr (GError) error = NULL;

  g_assert_cmpuint (compare_raw (&kind, image), >, 60000);
  g_assert_null (test_rig_push (rig, frame, &error));
  test_assert_says (error, "more than 2000000 windows");
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_data_func ("/face/models/fractional-weights", &(Kind){ 17, 31, FALSE, 0 }, test_kind);
  g_test_add_data_func ("/face/models/large-window", &(Kind){ 256, 201, FALSE, -0.6 }, test_kind);
  g_test_add_func ("/face/models/lbp-trees-accepting-everything", test_accepting_everything);
  g_test_add_data_func ("/face/models/lbp-trees", &(Kind){ 12, 9, TRUE, 0.2 }, test_kind);
  return g_test_run ();
}
