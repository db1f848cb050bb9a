/* The public matcher against plain brute force. */
#include <math.h>

#include "cl/context.h"
#include "match/brute-force.h"
#include "support/support.h"

#define UINT8 GST_CVCL_DESCRIPTOR_TYPE_UINT8
#define FLOAT32 GST_CVCL_DESCRIPTOR_TYPE_FLOAT32
#define FLOAT64 GST_CVCL_DESCRIPTOR_TYPE_FLOAT64
#define L2 GST_CVCL_NORM_L2

static const Metric sift = { UINT8, 128, L2 };

/* A loaded matcher, and the true ranking of every `step`th query. */
typedef struct {
  Metric metric;
  GstCvclMatcher *matcher;
  GBytes *query, *train;
  guint n_queries, n_train, step;
  gboolean exact_order; /* false where rounding may swap near ties */
  GPtrArray *rankings;
} Trial;

static GstCvclMatcher *
new_matcher (Metric metric)
{
  g_autoptr (GError) error = NULL;
  GstCvclMatcher *matcher =
      gst_cvcl_matcher_new (test_context (), metric.type, metric.length, metric.norm, &error);

  g_assert_no_error (error);
  return matcher;
}

static Trial
trial_start (GstCvclMatcher *matcher, Metric metric, guint n_queries, guint n_train, Values values,
    guint step)
{
  Trial trial = { metric, matcher, brute_rows (metric, n_queries, values, 1),
    brute_rows (metric, n_train, values, 2), n_queries, n_train, step,
    brute_tolerance (metric) == 0 || (values == VALUES_TIED && metric.type != FLOAT64),
    g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref) };

  g_assert_true (gst_cvcl_matcher_set_query (matcher, trial.query, NULL));
  g_assert_true (gst_cvcl_matcher_set_train (matcher, trial.train, NULL));
  for (guint q = 0; q < n_queries; q += step)
    g_ptr_array_add (trial.rankings, brute_ranking (metric, trial.query, q, trial.train));
  return trial;
}

static void
trial_clear (Trial *trial)
{
  g_bytes_unref (trial->query);
  g_bytes_unref (trial->train);
  g_ptr_array_unref (trial->rankings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Trial, trial_clear)

static void
assert_same (const Trial *trial, const GstCvclNeighbor *ours, const GstCvclNeighbor *truth)
{
  gdouble slack = brute_tolerance (trial->metric) * truth->distance;
  gdouble actual =
      brute_distance (trial->metric, trial->query, ours->query, trial->train, ours->train);

  g_assert_cmpuint (ours->query, ==, truth->query);
  g_assert_cmpfloat (fabs (ours->distance - truth->distance), <=, slack);
  g_assert_cmpfloat (fabs (ours->distance - actual), <=, slack);
  if (trial->exact_order)
    g_assert_cmpuint (ours->train, ==, truth->train);
}

static GBytes *
checked (GBytes *found, GError **error)
{
  g_assert_no_error (*error);
  return found;
}

/* Checks that each query has the start of its ranking: `k` at most, and none past `radius`. */
static void
assert_nearest (const Trial *trial, GBytes *found, guint k, gdouble radius)
{
  gsize size, at = 0;
  const GstCvclNeighbor *ours = g_bytes_get_data (found, &size);
  gsize count = size / sizeof *ours;

  for (guint q = 0; q < trial->n_queries; q++) {
    if (q % trial->step != 0) {
      while (at < count && ours[at].query == q)
        at++;
      continue;
    }

    GArray *ranking = g_ptr_array_index (trial->rankings, q / trial->step);
    const GstCvclNeighbor *truth = (const GstCvclNeighbor *) ranking->data;
    for (guint i = 0; i < MIN (k, ranking->len) && truth[i].distance <= radius; i++, at++) {
      g_assert_cmpuint (at, <, count);
      assert_same (trial, &ours[at], &truth[i]);
      if (i > 0 && ours[at].distance == ours[at - 1].distance && trial->metric.type != FLOAT32)
        g_assert_cmpuint (ours[at].train, >, ours[at - 1].train);
    }
  }
  g_assert_cmpuint (at, ==, count);
}

static void
check_knn (const Trial *trial, guint k)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) found =
      checked (k == 1 ? gst_cvcl_matcher_match_best (trial->matcher, &error)
                      : gst_cvcl_matcher_match_knn (trial->matcher, k, &error),
          &error);

  assert_nearest (trial, found, k, INFINITY);
}

/* The radius is a distance that occurs, to show that it is inclusive. Where distances are rounded,
 * it is moved clear of them all. */
static gdouble
choose_radius (const Trial *trial)
{
  if (trial->n_queries == 0 || trial->n_train == 0)
    return 1;

  gdouble slack = 1 + 2 * brute_tolerance (trial->metric);
  GArray *first = g_ptr_array_index (trial->rankings, 0);
  gdouble radius = g_array_index (first, GstCvclNeighbor, first->len / 8).distance, before;
  do {
    before = radius;
    for (guint q = 0; q < trial->rankings->len; q++)
      for (guint t = 0; t < trial->n_train; t++) {
        gdouble d =
            g_array_index ((GArray *) trial->rankings->pdata[q], GstCvclNeighbor, t).distance;

        if (d / slack <= radius && radius < d * slack)
          radius = d * slack;
      }
  } while (radius != before);
  return radius;
}

static GBytes *
search (const Trial *trial, guint mode, gdouble radius)
{
  g_autoptr (GError) error = NULL;

  return checked (mode == 0 ? gst_cvcl_matcher_match_best (trial->matcher, &error)
          : mode == 1       ? gst_cvcl_matcher_match_knn (trial->matcher, 2, &error)
          : mode == 2       ? gst_cvcl_matcher_match_radius (trial->matcher, radius, &error)
                            : gst_cvcl_matcher_match_ratio (trial->matcher, 0.95, &error),
      &error);
}

static void
assert_equals_array (GBytes *found, GArray *expected)
{
  g_assert_cmpmem (g_bytes_get_data (found, NULL), g_bytes_get_size (found), expected->data,
      expected->len * sizeof (GstCvclNeighbor));
}

/* The ratio test and the cross-check are filters on searches that were checked before. */
static void
check_ratio (const Trial *trial)
{
  g_autoptr (GBytes) two = search (trial, 1, 0);
  g_autoptr (GBytes) found = search (trial, 3, 0);
  g_autoptr (GArray) expected = g_array_new (FALSE, FALSE, sizeof (GstCvclNeighbor));
  const GstCvclNeighbor *nearest = g_bytes_get_data (two, NULL);

  for (gsize q = 0; trial->n_train > 1 && q < trial->n_queries; q++)
    if (nearest[2 * q].distance < 0.95 * nearest[2 * q + 1].distance)
      g_array_append_val (expected, nearest[2 * q]);
  assert_equals_array (found, expected);
}

static void
check_cross_check (const Trial *trial, gdouble radius)
{
  g_autofree guint *nearest_query = g_new0 (guint, trial->n_train + 1);

  for (guint t = 0; t < trial->n_train && trial->n_queries > 0; t++) {
    g_autoptr (GArray) ranking = brute_ranking (trial->metric, trial->train, t, trial->query);

    nearest_query[t] = g_array_index (ranking, GstCvclNeighbor, 0).train;
  }
  for (guint mode = 0; mode < 4; mode++) {
    g_autoptr (GArray) expected = g_array_new (FALSE, FALSE, sizeof (GstCvclNeighbor));
    g_autoptr (GBytes) plain = search (trial, mode, radius);
    gsize size;
    const GstCvclNeighbor *all = g_bytes_get_data (plain, &size);

    for (gsize i = 0; i < size / sizeof *all; i++)
      if (nearest_query[all[i].train] == all[i].query)
        g_array_append_val (expected, all[i]);
    gst_cvcl_matcher_set_cross_check (trial->matcher, TRUE);
    g_autoptr (GBytes) found = search (trial, mode, radius);
    gst_cvcl_matcher_set_cross_check (trial->matcher, FALSE);
    assert_equals_array (found, expected);
  }
}

static void
check_every_mode (Metric metric, guint n_queries, guint n_train, Values values)
{
  g_autoptr (GstCvclMatcher) matcher = new_matcher (metric);
  g_auto (Trial) trial = trial_start (matcher, metric, n_queries, n_train, values, 1);
  gdouble radius = choose_radius (&trial);
  g_autoptr (GBytes) within = search (&trial, 2, radius);

  assert_nearest (&trial, within, G_MAXUINT, radius);
  check_knn (&trial, 1);
  check_knn (&trial, 2);
  check_knn (&trial, 7);
  check_knn (&trial, G_MAXUINT);
  check_ratio (&trial);
  /* Among rounded distances, extreme values make ties that exact ones do not have. */
  if (trial.exact_order || values == VALUES_RANDOM)
    check_cross_check (&trial, radius);
}

static void
test_metric (gconstpointer data)
{
  Metric metric = *(const Metric *) data;

  if (metric.type == FLOAT64 && !test_context ()->device.has_doubles) {
    g_test_skip ("the device has no doubles");
    return;
  }
  check_every_mode (metric, 1, 1, VALUES_RANDOM);
  check_every_mode (metric, 17, 15, VALUES_RANDOM);
  check_every_mode (metric, 5, 0, VALUES_RANDOM);
  check_every_mode (metric, 0, 5, VALUES_RANDOM);
  check_every_mode (metric, 261, 35, VALUES_RANDOM);
  for (Values values = VALUES_RANDOM; values <= VALUES_EXTREME; values++)
    check_every_mode (metric, 19, 523, values);
}

/* Long train sets pass through several runs of 32-bit keys. */
static void
test_tuned_length (gconstpointer length)
{
  Metric metric = { UINT8, GPOINTER_TO_UINT (length), L2 };
  g_autoptr (GstCvclMatcher) matcher = new_matcher (metric);
  const guint sizes[][3] = { { 1, 1, 1 }, { 17, 15, 1 }, { 67, 130, 1 }, { 67, 17001, 22 } };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++)
    for (Values values = VALUES_RANDOM; values <= VALUES_EXTREME; values++) {
      g_auto (Trial) trial =
          trial_start (matcher, metric, sizes[i][0], sizes[i][1], values, sizes[i][2]);

      check_knn (&trial, 1);
      check_knn (&trial, 2);
    }
}

static void
test_partial_tiles (void)
{
  g_autoptr (GstCvclMatcher) matcher = new_matcher (sift);
  g_auto (Trial) trial =
      trial_start (matcher, sift, 5100, 5046, VALUES_RANDOM, g_test_thorough () ? 1 : 5099 / 43);

  check_knn (&trial, 2);
}

/* 70,000 * 255^2 is past 2^32. */
static void
test_sums_past_32_bits (void)
{
  Metric metric = { UINT8, 70000, L2 };
  g_autoptr (GstCvclMatcher) matcher = new_matcher (metric);
  g_auto (Trial) trial = trial_start (matcher, metric, 5, 9, VALUES_EXTREME, 1);

  check_knn (&trial, 9);
}

static void
test_memory_follows_inputs (void)
{
  guint count = g_test_thorough () ? 100000 : 3000;
  guint64 before = test_stat (test_context (), "memory");
  g_autoptr (GstCvclMatcher) matcher = new_matcher (sift);
  g_auto (Trial) trial = trial_start (matcher, sift, count, count, VALUES_RANDOM, count / 20 + 1);

  check_knn (&trial, 2);
  g_assert_cmpuint (test_stat (test_context (), "memory") - before, <, 3 * (2 * count * 128));

  guint64 allocations = test_stat (test_context (), "allocations");
  check_knn (&trial, 1);
  g_assert_cmpuint (test_stat (test_context (), "allocations"), ==, allocations);
}

static void
test_results_are_kept (void)
{
  GstCvclMatcher *matcher = new_matcher (sift);
  Trial trials[7];
  GBytes *found[G_N_ELEMENTS (trials)];

  for (gsize i = 0; i < G_N_ELEMENTS (trials); i++) {
    trials[i] = trial_start (matcher, sift, 20, 5 + 10 * i, VALUES_RANDOM, 1);
    found[i] = search (&trials[i], 1, 0);
  }
  g_object_unref (matcher);
  for (gsize i = 0; i < G_N_ELEMENTS (trials); i++) {
    assert_nearest (&trials[i], found[i], 2, INFINITY);
    g_bytes_unref (found[i]);
    trial_clear (&trials[i]);
  }
}

static void
test_without_doubles (void)
{
  g_autoptr (GstCvclContext) context = gst_cvcl_context_new (NULL, NULL);

  context->device.has_doubles = FALSE;
  g_autoptr (GstCvclMatcher) matcher = gst_cvcl_matcher_new (context, UINT8, 128, L2, NULL);
  g_auto (Trial) trial = trial_start (matcher, sift, 17, 15, VALUES_RANDOM, 1);
  check_knn (&trial, 2);
}

#define assert_refused(call, code, text) \
  G_STMT_START \
  { \
    g_autoptr (GError) error = NULL; \
    g_assert_false (call); \
    g_assert_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_##code); \
    test_assert_says (error, text); \
  } \
  G_STMT_END

static void
test_bad_settings (void)
{
  GstCvclContext *context = test_context ();
  g_autoptr (GstCvclMatcher) matcher = new_matcher (sift);
  g_autoptr (GstCvclMatcher) unmade = g_object_new (GST_TYPE_CVCL_MATCHER, NULL);
  g_autoptr (GstCvclContext) without_doubles = gst_cvcl_context_new (NULL, NULL);

  without_doubles->device.has_doubles = FALSE;
  assert_refused (
      gst_cvcl_matcher_new (without_doubles, FLOAT64, 4, L2, &error), SETTINGS, "to float32");
  assert_refused (gst_cvcl_matcher_new (context, FLOAT32, 4, GST_CVCL_NORM_HAMMING, &error),
      SETTINGS, "L2 or L1");
  assert_refused (gst_cvcl_matcher_new (context, UINT8, 0, L2, &error), SETTINGS, "length");
  assert_refused (gst_cvcl_matcher_new (context, 99, 4, L2, &error), SETTINGS, "Unknown");
  assert_refused (gst_cvcl_matcher_new (context, UINT8, 4, 0, &error), SETTINGS, "Unknown");
  assert_refused (gst_cvcl_matcher_match_knn (matcher, 0, &error), SETTINGS, "1 or more");
  assert_refused (gst_cvcl_matcher_match_ratio (matcher, 1.5, &error), SETTINGS, "0 to 1");
  assert_refused (gst_cvcl_matcher_match_radius (matcher, NAN, &error), SETTINGS, "0 or more");
  assert_refused (gst_cvcl_matcher_match_radius (matcher, -1, &error), SETTINGS, "0 or more");
  assert_refused (gst_cvcl_matcher_match_best (unmade, &error), SETTINGS, "Matcher.new");
}

static void
test_bad_rows (void)
{
  const gfloat values[] = { 1, 2, 3, NAN };
  g_autoptr (GstCvclMatcher) matcher = new_matcher ((Metric){ FLOAT32, 2, L2 });
  g_autoptr (GBytes) ragged = g_bytes_new (values, 3 * sizeof *values);
  g_autoptr (GBytes) with_nan = g_bytes_new (values, sizeof values);

  assert_refused (gst_cvcl_matcher_set_query (matcher, ragged, &error), BAD_INPUT, "whole number");
  assert_refused (
      gst_cvcl_matcher_set_train (matcher, with_nan, &error), BAD_INPUT, "Descriptor 1 holds");
}

static void
test_limits (void)
{
  Metric metric = { UINT8, 1, GST_CVCL_NORM_HAMMING };
  g_autoptr (GstCvclMatcher) matcher = new_matcher (metric);
  g_auto (Trial) trial = trial_start (matcher, metric, 4097, 4096, VALUES_RANDOM, 1000);
  g_autoptr (GBytes) too_many = g_bytes_new_take (g_malloc0 ((1 << 24) + 1), (1 << 24) + 1);

  assert_refused (gst_cvcl_matcher_match_knn (matcher, 4096, &error), LIMIT, "smaller k");
  assert_refused (gst_cvcl_matcher_match_radius (matcher, 8, &error), LIMIT, "16781312 pairs");
  check_knn (&trial, 3);
  assert_refused (gst_cvcl_matcher_set_train (matcher, too_many, &error), LIMIT, "in parts");
  assert_refused (
      gst_cvcl_matcher_new (test_context (), UINT8, (1 << 20) + 1, L2, &error), LIMIT, "shorter");
}

int
main (int argc, char **argv)
{
  static const gchar *const norms[] = { NULL, "l1", "l2", "hamming" };
  static const guint lengths[] = { 128, 272, 512, 1, 48, 200 };

  test_init (&argc, &argv);
  for (GstCvclDescriptorType type = UINT8; type <= FLOAT64; type++)
    for (GstCvclNorm norm = GST_CVCL_NORM_L1; norm <= L2 + (type < FLOAT32); norm++) {
      g_autofree gchar *path =
          g_strdup_printf ("/matcher/%s/%s", gst_cvcl_descriptor_type_get_name (type), norms[norm]);
      Metric metric = { type, 37, norm };

      if (!test_is_brief_rerun () || type == UINT8 || (type == FLOAT32 && norm == L2) ||
          (type == FLOAT64 && norm != L2))
        g_test_add_data_func_full (path, g_memdup2 (&metric, sizeof metric), test_metric, g_free);
    }
  for (gsize i = 0; i < (g_test_thorough ()              ? G_N_ELEMENTS (lengths)
                                : test_is_brief_rerun () ? 2
                                                         : 3);
       i++) {
    g_autofree gchar *path = g_strdup_printf ("/matcher/tuned/%u", lengths[i]);

    g_test_add_data_func (path, GUINT_TO_POINTER (lengths[i]), test_tuned_length);
  }
  g_test_add_func ("/matcher/partial-tiles", test_partial_tiles);
  g_test_add_func ("/matcher/sums-past-32-bits", test_sums_past_32_bits);
  g_test_add_func ("/matcher/memory-follows-inputs", test_memory_follows_inputs);
  g_test_add_func ("/matcher/results-are-kept", test_results_are_kept);
  g_test_add_func ("/matcher/without-doubles", test_without_doubles);
  g_test_add_func ("/matcher/bad-settings", test_bad_settings);
  g_test_add_func ("/matcher/bad-rows", test_bad_rows);
  g_test_add_func ("/matcher/limits", test_limits);
  return g_test_run ();
}
