/* The robust fits, on made-up pairs. */
#include "vision/homography/fit.h"

#include <math.h>

#include "match/scene.h"

#define WIDTH 400
#define HEIGHT 300

static const gdouble truths[][9] = {
  [GST_CVCL_MODEL_HOMOGRAPHY] = { 0.9, -0.2, 130, 0.15, 1.1, 40, 4e-4, -3e-4, 1 },
  [GST_CVCL_MODEL_AFFINE] = { 0.9, -0.4, 130, 0.15, 1.1, 40, 0, 0, 1 },
  [GST_CVCL_MODEL_SIMILARITY] = { -0.6, -0.8, 530, 0.8, -0.6, 240, 0, 0, 1 },
};
static const gdouble *const perspective = truths[GST_CVCL_MODEL_HOMOGRAPHY];

typedef struct {
  GArray *pairs;
  GRand *rand;
} Pairs;

static Pairs
pairs_new (guint32 seed)
{
  return (Pairs){ g_array_new (FALSE, FALSE, sizeof (GstCvclPair)), g_rand_new_with_seed (seed) };
}

static void
pairs_clear (Pairs *self)
{
  g_array_unref (self->pairs);
  g_rand_free (self->rand);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pairs, pairs_clear)

static gdouble
up_to (Pairs *self, gdouble limit)
{
  return g_rand_double (self->rand) * limit;
}

/* Its descriptor distance says nothing about whether it is right. */
static void
add (Pairs *self, gdouble u, gdouble v, gdouble x, gdouble y)
{
  GstCvclPair pair = { 0, 0, x, y, u, v, up_to (self, 100), FALSE, 0 };

  g_array_append_val (self->pairs, pair);
}

static void
add_mapped (Pairs *self, const gdouble *h, gdouble u, gdouble v, gdouble noise)
{
  gdouble x, y;

  scene_map (h, u, v, &x, &y);
  x += up_to (self, 2 * noise) - noise;
  add (self, u, v, x, y + up_to (self, 2 * noise) - noise);
}

static void
add_true (Pairs *self, const gdouble *h, guint count, gdouble noise)
{
  for (guint i = 0; i < count; i++) {
    gdouble u = up_to (self, WIDTH);

    add_mapped (self, h, u, up_to (self, HEIGHT), noise);
  }
}

static void
add_false (Pairs *self, guint count, gdouble extent)
{
  for (guint i = 0; i < count; i++) {
    gdouble u = up_to (self, WIDTH), v = up_to (self, HEIGHT), x = up_to (self, extent);

    add (self, u, v, x, up_to (self, extent));
  }
}

/* The corner error, or infinity. Checks that the marks agree with the result. */
static gdouble
fit_error (Pairs *self, GstCvclModel model, guint min_inliers, const gdouble *truth)
{
  GstCvclPair *pairs = (GstCvclPair *) self->pairs->data;
  gdouble h[9], x = 0, y = 0;

  for (guint i = 0; i < self->pairs->len; i++)
    pairs[i].inlier = FALSE;

  gboolean found = cvcl_fit (
      pairs, self->pairs->len, WIDTH, HEIGHT, &(CvclFitParams){ model, 3, min_inliers }, h);
  for (guint i = 0; i < self->pairs->len; i++) {
    if (found)
      scene_map (h, pairs[i].reference_x, pairs[i].reference_y, &x, &y);
    g_assert_cmpint (pairs[i].inlier, ==, found && hypot (x - pairs[i].x, y - pairs[i].y) <= 3);
  }
  if (found && model != GST_CVCL_MODEL_HOMOGRAPHY)
    g_assert_true (h[6] == 0 && h[7] == 0 && h[8] == 1);
  if (found && model == GST_CVCL_MODEL_SIMILARITY)
    g_assert_true (h[0] == h[4] && h[1] == -h[3]);
  return found ? scene_corner_error (h, truth, WIDTH, HEIGHT) : INFINITY;
}

static void
assert_no_fit (Pairs *pairs, GstCvclModel model, guint min_inliers)
{
  g_assert_cmpfloat (fit_error (pairs, model, min_inliers, perspective), ==, INFINITY);
}

static void
test_models (void)
{
  static const guint mixes[][2] = { { 60, 0 }, { 60, 180 }, { 5000, 5000 } };

  for (GstCvclModel model = 0; model < GST_CVCL_MODEL_NONE; model++)
    for (guint32 seed = 0; seed < 30; seed++) {
      g_auto (Pairs) pairs = pairs_new (seed);

      add_true (&pairs, truths[model], mixes[seed % 3][0], 0.7);
      add_false (&pairs, mixes[seed % 3][1], 640);
      g_assert_cmpfloat (
          fit_error (&pairs, model, 10, truths[model]), <, seed % 3 == 2 ? 0.15 : 0.8);
      assert_no_fit (&pairs, GST_CVCL_MODEL_NONE, 10);
    }
}

/* One pair in a hundred is right, as with a small picture and mode=best. */
static void
test_near_descriptors_guide (void)
{
  for (guint32 seed = 0; seed < 10; seed++) {
    g_auto (Pairs) pairs = pairs_new (seed);

    add_true (&pairs, perspective, 50, 0.5);
    for (guint i = 0; i < pairs.pairs->len; i++)
      g_array_index (pairs.pairs, GstCvclPair, i).distance /= 50;
    add_false (&pairs, 5000, 640);
    g_assert_cmpfloat (fit_error (&pairs, GST_CVCL_MODEL_HOMOGRAPHY, 10, perspective), <, 1);
  }
}

static void
test_many_to_one (void)
{
  for (gint in_frame = 0; in_frame < 2; in_frame++) {
    g_auto (Pairs) pairs = pairs_new (1);

    add_true (&pairs, perspective, 12, 0);
    for (gint i = 0; i < 27; i++) {
      gdouble a = up_to (&pairs, WIDTH), b = up_to (&pairs, HEIGHT);

      add (&pairs, in_frame ? a : 50, in_frame ? b : 60, in_frame ? 50 : a, in_frame ? 60 : b);
    }
    g_assert_cmpfloat (fit_error (&pairs, GST_CVCL_MODEL_HOMOGRAPHY, 10, perspective), <, 0.01);
  }
}

static void
test_collinear (void)
{
  const gdouble *truth = truths[GST_CVCL_MODEL_SIMILARITY];

  for (guint32 seed = 0; seed < 60; seed++) {
    g_auto (Pairs) pairs = pairs_new (seed);

    for (gint i = 0; i < 10; i++)
      add_mapped (&pairs, truth, 20 + 35 * i, 30 + 20 * i, seed % 2 * 0.5);
    add_false (&pairs, seed / 2, 640);
    assert_no_fit (&pairs, GST_CVCL_MODEL_HOMOGRAPHY, 10);
    assert_no_fit (&pairs, GST_CVCL_MODEL_AFFINE, 10);
    /* A line does determine a similarity. */
    g_assert_cmpfloat (fit_error (&pairs, GST_CVCL_MODEL_SIMILARITY, 10, truth), <, 1);
  }
}

static void
test_implausible (void)
{
  static const gdouble wrong[][9] = {
    { -1, 0, 500, 0, 1, 0, 0, 0, 1 }, /* mirrored */
    { 1, 0, 0, 0, 0.03, 0, 0, 0, 1 }, /* edge-on */
    { 0.005, 0, 9, 0, 0.005, 9, 0, 0, 1 }, /* shrunk to a spot */
    { 1, 0, 0, 0, 1, 0, -0.003, 0, 1 }, /* partly behind the camera */
    { 0, 0, 5, 0, 0, 5, 0, 0, 1 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (wrong); i++) {
    g_auto (Pairs) pairs = pairs_new (1);

    add_true (&pairs, wrong[i], 40, 0);
    for (GstCvclModel model = 0; model < GST_CVCL_MODEL_NONE; model++)
      assert_no_fit (&pairs, model, 10);
  }
}

/* In a crowd, any mapping has many inliers. */
static void
test_chance (void)
{
  static const guint counts[] = { 0, 1, 4, 5, 12, 100, 1000, 20000 };

  for (guint32 seed = 0; seed < 4 * G_N_ELEMENTS (counts); seed++) {
    g_auto (Pairs) pairs = pairs_new (seed);

    add_false (&pairs, counts[seed / 4], seed % 2 ? 640 : 60);
    for (GstCvclModel model = 0; model < GST_CVCL_MODEL_NONE; model++)
      assert_no_fit (&pairs, model, 0);
  }
}

static void
test_min_inliers (void)
{
  g_auto (Pairs) pairs = pairs_new (3);

  add_true (&pairs, perspective, 8, 0);
  g_assert_cmpfloat (fit_error (&pairs, GST_CVCL_MODEL_HOMOGRAPHY, 8, perspective), <, 0.01);

  /* SIFT reports a point once for each of its orientations. */
  g_autoptr (GArray) again = g_array_copy (pairs.pairs);
  g_array_append_vals (pairs.pairs, again->data, again->len);
  assert_no_fit (&pairs, GST_CVCL_MODEL_HOMOGRAPHY, 9);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/fit/models", test_models);
  g_test_add_func ("/fit/near-descriptors-guide", test_near_descriptors_guide);
  g_test_add_func ("/fit/many-to-one", test_many_to_one);
  g_test_add_func ("/fit/collinear", test_collinear);
  g_test_add_func ("/fit/implausible", test_implausible);
  g_test_add_func ("/fit/chance", test_chance);
  g_test_add_func ("/fit/min-inliers", test_min_inliers);
  return g_test_run ();
}
