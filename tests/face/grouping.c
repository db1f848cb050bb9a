/* Grouping against OpenCV's groupRectangles, on seeded crowds of boxes. */
#include "face/boxes.h"
#include "peer/cascade.h"
#include "vision/cascade/group.h"

static GArray *
random_boxes (GRand *random)
{
  GArray *boxes = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));
  gint count = g_rand_int_range (random, 1, 600), field = g_rand_int_range (random, 20, 700);
  gdouble width = g_rand_double_range (random, 3, 60), height = g_rand_double_range (random, 3, 60);
  gdouble growth = g_rand_double_range (random, 0.02, 0.4);

  for (gint i = 0; i < count; i++) {
    gdouble scale = 1 + growth * g_rand_int_range (random, 0, 8);
    GstVideoRectangle box = { .w = (gint) (width * scale), .h = (gint) (height * scale) };

    box.x = g_rand_int_range (random, 0, field);
    box.y = g_rand_int_range (random, 0, field);
    g_array_append_val (boxes, box);
  }
  return boxes;
}

/* The boxes are given twice, in two regions, and each region must come out as if alone. */
static void
test_same_as_opencv (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (5);
  guint clusters = 0;

  for (gint trial = 0; trial < 400; trial++) {
    g_autoptr (GArray) boxes = random_boxes (random);
    g_autoptr (GArray) theirs = peer_group_rectangles (boxes, 1 + trial % 4);
    g_autoptr (GArray) ours = g_array_new (FALSE, FALSE, sizeof (CvclDetection));
    g_autofree gchar *expected = boxes_text (theirs);

    for (guint i = 0; i < 2 * boxes->len; i++)
      g_array_append_vals (
          ours, &(CvclDetection){ g_array_index (boxes, GstVideoRectangle, i / 2), i % 2, 1 }, 1);
    cvcl_group_detections (ours, 1 + trial % 4);

    for (guint region = 0; region < 2; region++) {
      g_array_set_size (boxes, 0);
      for (guint i = 0; i < ours->len; i++)
        if (g_array_index (ours, CvclDetection, i).region == region)
          g_array_append_val (boxes, g_array_index (ours, CvclDetection, i).box);

      g_autofree gchar *found = boxes_text (boxes);
      g_assert_cmpstr (found, ==, expected);
    }
    clusters += theirs->len;
  }
  g_assert_cmpuint (clusters, >, 1000);
}

/* Comparing all pairs would take hours here. */
static void
test_a_million_boxes (void)
{
  g_autoptr (GArray) boxes = g_array_new (FALSE, FALSE, sizeof (CvclDetection));

  for (gint i = 0; i < 1000000; i++)
    g_array_append_vals (boxes,
        &(CvclDetection){ { i / 4 % 500 * 30 + i % 2, i / 2000 * 30 + (i & 2), 24, 24 }, 0, 1 }, 1);
  cvcl_group_detections (boxes, 3);
  g_assert_cmpuint (boxes->len, ==, 250000);

  g_array_set_size (boxes, 0);
  for (gint i = 0; i < 1000000; i++)
    g_array_append_vals (boxes, &(CvclDetection){ { i % 1000, i / 1000, 200, 200 }, 0, 1 }, 1);
  cvcl_group_detections (boxes, 3);
  g_assert_cmpuint (boxes->len, ==, 1);
  g_assert_cmpuint (g_array_index (boxes, CvclDetection, 0).neighbors, ==, 1000000);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/face/grouping/same-as-opencv", test_same_as_opencv);
  g_test_add_func ("/face/grouping/a-million-boxes", test_a_million_boxes);
  return g_test_run ();
}
