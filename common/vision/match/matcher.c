#include "vision/match/matcher.h"

#include <math.h>

#include "vision/match/scan.h"
#include "vision/match/two-nearest.h"

struct CvclMatcher {
  CvclScan *scan;
  CvclTwoNearest *two_nearest; /* NULL unless it suits the metric */
};

static gboolean
check_metric (const CvclMetric *metric, const CvclDevice *device, GError **error)
{
  const gchar *type = gst_cvcl_descriptor_type_get_name (metric->type);

  if (!type || metric->norm < GST_CVCL_NORM_L1 || metric->norm > GST_CVCL_NORM_HAMMING)
    return cvcl_fail (error, SETTINGS,
        "Unknown descriptor type or norm. Give a GstCvclDescriptorType and a GstCvclNorm.");
  if (metric->length == 0)
    return cvcl_fail (error, SETTINGS, "The descriptors are empty. Give a length of 1 or more.");
  if (metric->length > CVCL_MATCH_MAX_LENGTH)
    return cvcl_fail (error, LIMIT,
        "Descriptors of %u values are past the limit of %u. Use shorter ones.", metric->length,
        CVCL_MATCH_MAX_LENGTH);
  if (metric->norm == GST_CVCL_NORM_HAMMING && cvcl_metric_has_floats (metric))
    return cvcl_fail (error, SETTINGS,
        "The Hamming norm counts bits, so it does not suit %s descriptors. Use the L2 or L1 norm.",
        type);
  if (metric->type == GST_CVCL_DESCRIPTOR_TYPE_FLOAT64 && !device->has_doubles)
    return cvcl_fail (error, SETTINGS,
        "%s cannot compute with float64. Convert the descriptors to float32, or choose another "
        "device.",
        device->name);
  return TRUE;
}

CvclMatcher *
cvcl_matcher_new (CvclBatch *batch, const CvclMetric *metric, GError **error)
{
  if (!check_metric (metric, batch->device, error))
    return NULL;

  CvclMatcher *self = g_new0 (CvclMatcher, 1);
  self->scan = cvcl_scan_new (batch, metric);
  if (cvcl_two_nearest_suits (metric))
    self->two_nearest = cvcl_two_nearest_new (batch, metric->length);
  return self;
}

void
cvcl_matcher_free (CvclMatcher *self)
{
  if (!self)
    return;
  cvcl_scan_free (self->scan);
  cvcl_two_nearest_free (self->two_nearest);
  g_free (self);
}

static gboolean
check_rule (const CvclMatchRule *rule, GError **error)
{
  if (rule->mode == CVCL_MATCH_KNN && rule->k == 0)
    return cvcl_fail (error, SETTINGS, "k is 0. Ask for 1 or more neighbours.");
  if (rule->mode == CVCL_MATCH_RATIO && !(rule->ratio >= 0 && rule->ratio <= 1))
    return cvcl_fail (error, SETTINGS, "The ratio is out of range. Give one from 0 to 1.");
  if (!(rule->max_distance >= 0))
    return cvcl_fail (error, SETTINGS, "The radius is not a distance. Give 0 or more.");
  return TRUE;
}

static gboolean
find_nearest (CvclMatcher *self, const CvclRows *query, const CvclRows *train, guint k,
    CvclMatchList *found, GError **error)
{
  if ((guint64) query->count * k > MAX (CVCL_MATCH_MAX_MATCHES, 2 * (guint64) query->count))
    return cvcl_fail (error, LIMIT,
        "The %u nearest of %u descriptors are past the limit of %u matches. Use a smaller k, or "
        "fewer descriptors.",
        k, query->count, CVCL_MATCH_MAX_MATCHES);
  if (self->two_nearest && k <= 2)
    return cvcl_two_nearest_find (self->two_nearest, query, train, k, found, error);
  return cvcl_scan_nearest (self->scan, query, train, k, found, error);
}

static void
keep_distinctive (CvclMatchList *list, gdouble ratio)
{
  GstCvclNeighbor *matches = list->matches;
  gsize kept = 0;

  for (gsize i = 0; i < list->count; i += 2) {
    gboolean distinctive = matches[i].distance < ratio * matches[i + 1].distance;

    matches[kept] = matches[i];
    kept += distinctive;
  }
  list->count = kept;
}

/* `reverse` (nullable) has the nearest query of each train row. */
static void
keep_near_and_mutual (CvclMatchList *list, gdouble max_distance, const GstCvclNeighbor *reverse)
{
  gsize kept = 0;

  for (gsize i = 0; i < list->count; i++) {
    GstCvclNeighbor match = list->matches[i];

    if (match.distance <= max_distance && (!reverse || reverse[match.train].train == match.query))
      list->matches[kept++] = match;
  }
  list->count = kept;
}

gboolean
cvcl_matcher_match (CvclMatcher *self, const CvclRows *query, const CvclRows *train,
    const CvclMatchRule *rule, CvclMatchList *found, GError **error)
{
  gboolean by_ratio = rule->mode == CVCL_MATCH_RATIO;
  guint k = rule->mode == CVCL_MATCH_KNN ? MIN (rule->k, train->count) : by_ratio ? 2 : 1;
  g_auto (CvclMatchList) reverse = { 0 };

  *found = reverse;
  if (!check_rule (rule, error))
    return FALSE;
  if (query->count == 0 || train->count < MAX (k, 1))
    return TRUE;
  if (rule->mode == CVCL_MATCH_RADIUS
          ? !cvcl_scan_within (self->scan, query, train, rule->max_distance, found, error)
          : !find_nearest (self, query, train, k, found, error))
    return FALSE;

  if (by_ratio)
    keep_distinctive (found, rule->ratio);
  if (rule->cross_check && !find_nearest (self, train, query, 1, &reverse, error)) {
    cvcl_match_list_clear (found);
    return FALSE;
  }
  if (rule->cross_check || isfinite (rule->max_distance))
    keep_near_and_mutual (found, rule->max_distance, reverse.matches);
  return TRUE;
}
