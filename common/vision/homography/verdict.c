#include "vision/homography/verdict.h"

/* Between the reference's farthest and nearest corner. */
#define MAX_DEPTH_RATIO 50
/* Between the longest and the shortest direction at its centre: a tilt of 84 degrees. */
#define MAX_STRETCH 10.0
/* How often one wrong mapping may gather enough inliers. A search tries some thousands. */
#define MAX_CHANCE 1e-8
/* Wrong pairings that are tried to measure chance. */
#define CHANCE_TRIALS 4096
#define LINES_TRIED 16

gboolean
cvcl_mapping_is_plausible (const CvclMapping *self, const CvclBox *reference)
{
  const gdouble *h = self->h;
  gdouble tilt = fabs (h[6]) * reference->half_width + fabs (h[7]) * reference->half_height;
  /* The derivative at the centre. */
  gdouble a = h[0] - h[2] * h[6], b = h[1] - h[2] * h[7];
  gdouble c = h[3] - h[5] * h[6], d = h[4] - h[5] * h[7];

  return 1 + tilt < MAX_DEPTH_RATIO * (1 - tilt) &&
      a * a + b * b + c * c + d * d < (MAX_STRETCH + 1 / MAX_STRETCH) * (a * d - b * c);
}

/* The inliers that unrelated links would have: as if spread evenly, plus what clusters add, which
 * shows when each reference point is paired with other links' frame points. */
static gdouble
chance_inliers (const CvclMapping *self, const CvclLinks *links, gdouble threshold)
{
  guint n = links->count, shifts = CLAMP (CHANCE_TRIALS / MAX (n, 1), 1, n - 1), hits = 0;
  gdouble area = 4 * links->frame.half_width * links->frame.half_height;

  for (guint shift = 0; shift < shifts; shift++)
    for (guint i = 0, j = (shift + 1) * n / (shifts + 1); i < n; i++, j = j + 1 < n ? j + 1 : 0) {
      CvclLink crossed = { links->at[i].u, links->at[i].v, links->at[j].x, links->at[j].y };

      hits += cvcl_mapping_squared_error (self, crossed) <= threshold * threshold;
    }
  return n * G_PI * threshold * threshold / MAX (area, 1) + (gdouble) hits / shifts;
}

/* By Chernoff's bound on the tail of a Poisson distribution. */
static gboolean
beats_chance (gdouble count, gdouble expected)
{
  return count > expected && count - expected - count * log (count / expected) < log (MAX_CHANCE);
}

/* The inliers, up to `enough`, that are off the line through a and b; or, if a is b, off a. */
static guint
count_away (const GArray *inliers, CvclLink a, CvclLink b, gdouble margin, guint enough)
{
  gdouble dx = b.x - a.x, dy = b.y - a.y, length = hypot (dx, dy);
  guint away = 0;

  for (guint i = 0; i < inliers->len && away < enough; i++) {
    CvclLink p = g_array_index (inliers, CvclLink, i);
    gdouble px = p.x - a.x, py = p.y - a.y;

    away += (length > 0 ? fabs (px * dy - py * dx) / length : hypot (px, py)) > margin;
  }
  return away;
}

/* Inliers on one line, or for a similarity in one spot, leave the model free to pass through a few
 * wrong links as well. */
static gboolean
is_spread (const GArray *inliers, GstCvclModel model, gdouble threshold)
{
  guint n = inliers->len, enough = MIN (cvcl_model_sample_size (model), n / 3 + 1);

  for (guint i = 0; i < MIN (n, LINES_TRIED); i++) {
    CvclLink a = g_array_index (inliers, CvclLink, i);
    CvclLink b = g_array_index (inliers, CvclLink, (i + n / 2) % n);

    if (count_away (inliers, a, model == GST_CVCL_MODEL_SIMILARITY ? a : b, threshold, enough) <
        enough)
      return FALSE;
  }
  return TRUE;
}

gboolean
cvcl_mapping_is_supported (const CvclMapping *self, GstCvclModel model, const CvclLinks *links,
    gdouble threshold, guint min_inliers)
{
  g_autoptr (GArray) inliers = g_array_sized_new (FALSE, FALSE, sizeof (CvclLink), links->count);
  guint count = 0;

  g_array_set_size (inliers, links->count);
  for (guint i = 0; i < links->count; i++)
    if (cvcl_mapping_squared_error (self, links->at[i]) <= threshold * threshold)
      g_array_index (inliers, CvclLink, count++) = links->at[i];
  g_array_set_size (inliers, count);

  /* The sample is no evidence, since any mapping fits its own. */
  return count >= min_inliers &&
      beats_chance ((gdouble) count - cvcl_model_sample_size (model),
          chance_inliers (self, links, threshold)) &&
      is_spread (inliers, model, threshold);
}
