#include "vision/homography/verdict.h"

/* How often one wrong mapping may gather enough inliers. A search tries some thousands. */
#define MAX_CHANCE 1e-8
/* Wrong pairings that are tried to measure chance. */
#define CHANCE_TRIALS 2048
#define LINES_TRIED 16
/* The least part of a fundamental matrix's inliers that is off their plane. If that plane stands
 * still, the camera probably does too, and they are things that move before it. */
#define MIN_PARALLAX 0.03
#define MIN_PARALLAX_IF_STILL 0.3

CvclLinks
cvcl_mapping_get_inliers (const CvclMapping *self, const CvclLinks *links, gdouble threshold)
{
  CvclLinks inliers = *links;

  inliers.at = g_new (CvclLink, links->count);
  inliers.count = 0;
  for (guint i = 0; i < links->count; i++)
    if (cvcl_mapping_squared_error (self, links->at[i]) <= threshold * threshold)
      inliers.at[inliers.count++] = links->at[i];
  cvcl_links_make_unique (&inliers);
  return inliers;
}

/* The inliers that unrelated links would have: as if spread evenly, plus what clusters add, which
 * shows when each reference point is paired with other links' frame points. */
static gdouble
chance_inliers (const CvclMapping *self, const CvclLinks *links, gdouble threshold)
{
  guint n = links->count, shifts = CLAMP (CHANCE_TRIALS / MAX (n, 1), 1, n - 1), hits = 0;
  gdouble area = 4 * links->frame.half_width * links->frame.half_height;
  /* Of the disc around a point, or of the band along a line, whose length is at most a diagonal. */
  gdouble target =
      self->reference_scale > 0 ? 4 * G_SQRT2 * threshold : G_PI * threshold * threshold;

  for (guint shift = 0; shift < shifts; shift++)
    for (guint i = 0, j = (shift + 1) * n / (shifts + 1); i < n; i++, j = j + 1 < n ? j + 1 : 0) {
      CvclLink crossed = { links->at[i].u, links->at[i].v, links->at[j].x, links->at[j].y };

      hits += cvcl_mapping_squared_error (self, crossed) <= threshold * threshold;
    }
  return n * target / MAX (area, 1) + (gdouble) hits / shifts;
}

/* By Chernoff's bound on the tail of a Poisson distribution. */
static gboolean
beats_chance (gdouble count, gdouble expected)
{
  return count > expected && count - expected - count * log (count / expected) < log (MAX_CHANCE);
}

/* The inliers, up to `enough`, that are off the line through a and b; or, if a is b, off a. */
static guint
count_away (const CvclLinks *inliers, CvclLink a, CvclLink b, gdouble margin, guint enough)
{
  gdouble dx = b.x - a.x, dy = b.y - a.y, length = hypot (dx, dy);
  guint away = 0;

  for (guint i = 0; i < inliers->count && away < enough; i++) {
    CvclLink p = inliers->at[i];
    gdouble px = p.x - a.x, py = p.y - a.y;

    away += (length > 0 ? fabs (px * dy - py * dx) / length : hypot (px, py)) > margin;
  }
  return away;
}

/* Inliers on one line, or for a similarity in one spot, leave the model free to pass through a few
 * wrong links as well. */
static gboolean
is_spread (const CvclLinks *inliers, GstCvclModel model, gdouble threshold)
{
  guint n = inliers->count, enough = MIN (cvcl_model_sample_size (model), n / 3 + 1);

  for (guint i = 0; i < MIN (n, LINES_TRIED); i++) {
    CvclLink a = inliers->at[i];
    CvclLink b = inliers->at[(i + n / 2) % n];

    if (count_away (inliers, a, model == GST_CVCL_MODEL_SIMILARITY ? a : b, threshold, enough) <
        enough)
      return FALSE;
  }
  return TRUE;
}

gboolean
cvcl_mapping_is_supported (const CvclMapping *self, GstCvclModel model, const CvclLinks *links,
    const CvclLinks *inliers, gdouble threshold)
{
  /* The sample is no evidence, since any mapping fits its own. */
  return beats_chance ((gdouble) inliers->count - cvcl_model_sample_size (model),
             chance_inliers (self, links, threshold)) &&
      is_spread (inliers, model, threshold);
}

static gboolean
stands_still (CvclLink link, const CvclLinks *links, gdouble threshold)
{
  const CvclBox *from = &links->reference, *to = &links->frame;
  gdouble dx = link.x - (link.u * from->unit + from->centre_x - to->centre_x) / to->unit;
  gdouble dy = link.y - (link.v * from->unit + from->centre_y - to->centre_y) / to->unit;

  return dx * dx + dy * dy <= threshold * threshold;
}

/* Every epipolar line passes through the point that the plane predicts. A link at a distance d from
 * there, in any direction, is within t of the line with a chance of 2 asin (t / d) / pi. A few
 * links that are very near their lines say as much as many that are just inliers, so two t are
 * tried. */
gboolean
cvcl_mapping_has_parallax (
    const CvclMapping *self, const CvclMapping *plane, const CvclLinks *links, gdouble threshold)
{
  const gdouble within[2] = { threshold, threshold / 3 };
  guint on_plane = 0, still = 0, off_plane[2] = { 0 };
  gdouble expected[2] = { 0 };

  for (const CvclLink *link = links->at; link < links->at + links->count; link++) {
    gdouble error = sqrt (cvcl_mapping_squared_error (self, *link));
    gdouble distance = sqrt (cvcl_mapping_squared_error (plane, *link));

    if (distance <= CVCL_OFF_PLANE * threshold) {
      on_plane++;
      still += stands_still (*link, links, threshold);
      continue;
    }
    for (gint i = 0; i < 2; i++) {
      off_plane[i] += error <= within[i];
      expected[i] += asin (within[i] / distance) / G_PI_2;
    }
  }

  gdouble least = still >= 0.9 * on_plane ? MIN_PARALLAX_IF_STILL : MIN_PARALLAX;
  /* Any two links give an epipole. */
  return off_plane[0] >= least * (on_plane + off_plane[0]) &&
      (beats_chance (off_plane[0] - 2.0, expected[0]) ||
          beats_chance (off_plane[1] - 2.0, expected[1]));
}
