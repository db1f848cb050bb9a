/* cvclmatch: finds pictures in the video, or the motion from the previous frame, by matching the
 * features of a detector upstream. See docs/elements/cvclmatch.md. */
#include <math.h>
#include <string.h>

#include "elements.h"
#include "match/references.h"
#include "match/upstream.h"

typedef struct {
  const gchar *reference, *detector;
  GstCvclNorm norm; /* 0 for auto */
  CvclMatchRule rule; /* with a max_distance of 0 for no limit */
  CvclFitParams fit;
} Params;

static const GEnumValue norm_values[] = {
  { 0, "Hamming for cvclharris, else L2", "auto" },
  { GST_CVCL_NORM_L1, "Sum of absolute differences", "l1" },
  { GST_CVCL_NORM_L2, "Euclidean distance", "l2" },
  { GST_CVCL_NORM_HAMMING, "Number of differing bits", "hamming" },
  { 0 },
};

static const GEnumValue mode_values[] = {
  { CVCL_MATCH_RATIO, "The nearest, if it is clearly nearer than the second", "ratio" },
  { CVCL_MATCH_BEST, "The nearest", "best" },
  { CVCL_MATCH_KNN, "The k nearest", "knn" },
  { CVCL_MATCH_RADIUS, "All within max-distance", "radius" },
  { 0 },
};

static const GEnumValue model_values[] = {
  { GST_CVCL_MODEL_HOMOGRAPHY, "Any view of a plane", "homography" },
  { GST_CVCL_MODEL_AFFINE, "Keeps parallel lines parallel", "affine" },
  { GST_CVCL_MODEL_SIMILARITY, "Rotation, scale and translation", "similarity" },
  { GST_CVCL_MODEL_NONE, "Report the pairs only", "none" },
  { GST_CVCL_MODEL_FUNDAMENTAL, "Two views of a scene with depth", "fundamental" },
  { 0 },
};

static const CvclProperty properties[] = {
  CVCL_PROP_STRING (Params, reference, "reference",
      "A picture to find, or a folder of them (unset: the previous analysed frame)", NULL, PLAYING),
  CVCL_PROP_STRING (Params, detector, "detector",
      "Whose features to match: sift, harris or an application's name (unset: the last that have "
      "descriptors)",
      NULL, PLAYING),
  CVCL_PROP_ENUM (Params, norm, "norm", "How the distance between descriptors is measured",
      "GstCvclMatchNorm", norm_values, 0, PLAYING),
  CVCL_PROP_ENUM (Params, rule.mode, "mode", "Which reference points each point is paired with",
      "GstCvclMatchMode", mode_values, CVCL_MATCH_RATIO, PLAYING),
  CVCL_PROP_DOUBLE (Params, rule.ratio, "ratio",
      "In ratio mode, the nearest must be nearer than this times the second", 0, 1, 0.8, PLAYING),
  CVCL_PROP_UINT (
      Params, rule.k, "k", "In knn mode, pairs for each point", 1, G_MAXINT, 2, PLAYING),
  CVCL_PROP_DOUBLE (Params, rule.max_distance, "max-distance",
      "Greatest distance between paired descriptors (0: no limit; radius mode needs one)", 0,
      G_MAXDOUBLE, 0, PLAYING),
  CVCL_PROP_BOOL (Params, rule.cross_check, "cross-check",
      "Keep a pair only if its point is also the nearest to its reference point", FALSE, PLAYING),
  CVCL_PROP_ENUM (Params, fit.model, "model", "The mapping to fit to the pairs",
      "GstCvclMatchModel", model_values, GST_CVCL_MODEL_HOMOGRAPHY, PLAYING),
  CVCL_PROP_DOUBLE (Params, fit.threshold, "ransac-threshold",
      "Greatest error of an inlier, in pixels of the frame", 0.01, 1000, 3, PLAYING),
  CVCL_PROP_UINT (Params, fit.min_inliers, "min-inliers",
      "Fewest inliers, at distinct positions, for a mapping to be reported", 0, G_MAXINT, 10,
      PLAYING),
  CVCL_PROP_UINT (Params, fit.max_instances, "max-instances",
      "Most copies of a picture, or separate motions, to report", 1, CVCL_FIT_MAX_INSTANCES, 1,
      PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclmatch", Params, properties);

typedef struct {
  GstCvclFilter parent;
  CvclBatch *batch;
  CvclUpstream upstream;
  CvclMetric metric; /* of the matcher */
  CvclMatcher *matcher;
  CvclRansac *ransac;

  CvclReferences *references; /* NULL to match the previous frame */
  GPtrArray *lost; /* names of references that were replaced while in view */
  CvclView current, previous;
  GstCvclFeatures *previous_features; /* NULL if there is no previous frame */
} GstCvclMatch;

CVCL_DEFINE_ELEMENT (cvclmatch, "GstCvclMatch", GstCvclMatch)

static void
gst_cvcl_match_reset (GstCvclFilter *filter)
{
  g_clear_pointer (&((GstCvclMatch *) filter)->previous_features, gst_cvcl_features_unref);
}

static gboolean
replace_references (GstCvclMatch *self, const gchar *path, GError **error)
{
  g_autoptr (CvclReferences) old = g_steal_pointer (&self->references);

  for (guint i = 0; old && i < old->all->len; i++) {
    CvclReference *reference = g_ptr_array_index (old->all, i);

    if (reference->found)
      g_ptr_array_add (self->lost, g_strdup (reference->name));
  }
  gst_cvcl_match_reset (GST_CVCL_FILTER (self));
  return !path || (self->references = cvcl_references_new (path, error)) != NULL;
}

static gboolean
gst_cvcl_match_configure (
    GstCvclFilter *filter, CvclBatch *batch, gconstpointer data, GError **error)
{
  GstCvclMatch *self = (GstCvclMatch *) filter;
  const Params *params = data;
  const gchar *path = params->reference && *params->reference ? params->reference : NULL;

  self->batch = batch;
  if (!self->ransac)
    self->ransac = cvcl_ransac_new (batch);
  if (!self->lost)
    self->lost = g_ptr_array_new_with_free_func (g_free);
  if (params->rule.mode == CVCL_MATCH_RADIUS && params->rule.max_distance == 0)
    return cvcl_fail (error, SETTINGS, "mode=radius needs a radius. Set max-distance above 0.");
  cvcl_upstream_want (&self->upstream, params->detector, TRUE);
  return g_strcmp0 (path, self->references ? self->references->path : NULL) == 0 ||
      replace_references (self, path, error);
}

static gboolean
prepare_matcher (GstCvclMatch *self, GstCvclFeatures *features, GstCvclNorm norm, GError **error)
{
  CvclMetric metric;

  if (!cvcl_upstream_get_metric (features, norm, &metric, error))
    return FALSE;
  if (!self->matcher || memcmp (&metric, &self->metric, sizeof metric) != 0) {
    cvcl_matcher_free (self->matcher);
    self->matcher = cvcl_matcher_new (self->batch, &metric, error);
    self->metric = metric;
  }
  return self->matcher != NULL;
}

/* `matches` is NULL for a reference that is no longer looked for. */
static void
announce (GstCvclMatch *self, GstBuffer *buffer, const gchar *name, GstCvclMatches *matches)
{
  guint n_pairs = 0, inliers = 0;
  const GstCvclPair *pairs = matches ? gst_cvcl_matches_get_pairs (matches, &n_pairs) : NULL;

  for (guint i = 0; i < n_pairs; i++)
    inliers += pairs[i].inlier;
  gst_cvcl_filter_post (&self->parent, buffer,
      gst_structure_new ("cvclmatch", "reference", G_TYPE_STRING, name, "found", G_TYPE_BOOLEAN,
          inliers > 0, "inliers", G_TYPE_UINT, inliers, NULL));
}

static gboolean
attach (GstBuffer *buffer, const GPtrArray *results)
{
  for (guint i = 0; results && i < results->len; i++)
    gst_buffer_add_cvcl_matches_meta (buffer, results->pdata[i]);
  return results != NULL;
}

static gboolean
find_references (GstCvclMatch *self, CvclJob *job, GstCvclFeatures *features,
    const CvclComparison *how, GError **error)
{
  guint min_features = how->fit.model == GST_CVCL_MODEL_NONE ? 1 : MAX (how->fit.min_inliers, 1);
  guint64 total = 0;

  if (!cvcl_references_describe (self->references, GST_BASE_TRANSFORM_SINK_PAD (self), self->batch,
          features, MAX (job->info->width, job->info->height), error))
    return FALSE;
  if (!self->references->settings)
    return TRUE;
  if (!cvcl_references_check (self->references, min_features, error))
    return FALSE;

  for (guint i = 0; i < self->references->all->len; i++) {
    CvclReference *reference = g_ptr_array_index (self->references->all, i);
    g_autoptr (GPtrArray) results =
        cvcl_view_compare (&self->current, &reference->view, reference->name, how, error);
    guint n_pairs;

    if (!results)
      return FALSE;

    GstCvclMatches *matches = results->pdata[0];
    gst_cvcl_matches_get_pairs (matches, &n_pairs);
    total += n_pairs;
    if (total > CVCL_MATCH_MAX_MATCHES)
      return cvcl_fail (error, LIMIT,
          "The references give this frame more than the limit of %u pairs. Use mode=ratio, a "
          "smaller k or max-distance, or fewer references.",
          CVCL_MATCH_MAX_MATCHES);
    attach (job->buffer, results);

    gboolean found = gst_cvcl_matches_get_homography (matches, NULL) ||
        gst_cvcl_matches_get_fundamental (matches, NULL);
    if (found != reference->found)
      announce (self, job->buffer, reference->name, matches);
    reference->found = found;
  }
  return TRUE;
}

static gboolean
find_motion (GstCvclMatch *self, CvclJob *job, GstCvclFeatures *features, const CvclComparison *how,
    GError **error)
{
  CvclView nothing = { .width = job->info->width, .height = job->info->height };
  gboolean follows =
      self->previous_features && cvcl_upstream_alike (self->previous_features, features);
  g_autoptr (GPtrArray) results =
      cvcl_view_compare (&self->current, follows ? &self->previous : &nothing, NULL, how, error);
  CvclView spare = self->previous;

  self->previous = self->current;
  self->current = spare;
  g_clear_pointer (&self->previous_features, gst_cvcl_features_unref);
  self->previous_features = gst_cvcl_features_ref (features);
  return attach (job->buffer, results);
}

static gboolean
gst_cvcl_match_process (GstCvclFilter *filter, CvclJob *job, GError **error)
{
  GstCvclMatch *self = (GstCvclMatch *) filter;
  const Params *params = job->params;
  CvclComparison how = {
    .batch = self->batch, .ransac = self->ransac, .rule = params->rule, .fit = params->fit
  };
  g_autoptr (GstCvclFeatures) features = NULL;

  for (guint i = 0; i < self->lost->len; i++)
    announce (self, job->buffer, g_ptr_array_index (self->lost, i), NULL);
  g_ptr_array_set_size (self->lost, 0);

  if (!cvcl_upstream_choose (&self->upstream, GST_BASE_TRANSFORM_SINK_PAD (self), job->buffer,
          &features, &how.features_index, error))
    return FALSE;
  if (!features)
    return TRUE;
  if (!prepare_matcher (self, features, params->norm, error) ||
      !cvcl_view_set (&self->current, self->batch, features, error))
    return FALSE;

  self->current.width = job->info->width;
  self->current.height = job->info->height;
  how.matcher = self->matcher;
  if (how.rule.max_distance == 0)
    how.rule.max_distance = INFINITY;

  gboolean ok =
      (self->references ? find_references : find_motion) (self, job, features, &how, error);
  /* The detector can use its block again. */
  if (self->current.shared)
    cvcl_view_clear (&self->current);
  return ok;
}

static void
gst_cvcl_match_release (GstCvclFilter *filter)
{
  GstCvclMatch *self = (GstCvclMatch *) filter;

  cvcl_view_clear (&self->current);
  cvcl_view_clear (&self->previous);
  g_clear_pointer (&self->references, cvcl_references_free);
  g_clear_pointer (&self->lost, g_ptr_array_unref);
  g_clear_pointer (&self->matcher, cvcl_matcher_free);
  g_clear_pointer (&self->ransac, cvcl_ransac_free);
  cvcl_upstream_clear (&self->upstream);
}

static void
class_init (GstCvclFilterClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Feature matcher (OpenCL)",
      "Filter/Analyzer/Video", "Finds pictures in the video, or its motion, by matching features",
      CVCL_AUTHOR);
  gst_cvcl_filter_class_describe (klass, CVCL_NEEDS_DEVICE, &table, NULL);
  klass->configure = gst_cvcl_match_configure;
  klass->process = gst_cvcl_match_process;
  klass->reset = gst_cvcl_match_reset;
  klass->release = gst_cvcl_match_release;
}
