/**
 * GstCvclMatcher:
 *
 * Finds, by brute force, the nearest rows of a train set for each row of a query set. Both sets
 * start empty, and stay on the device until they are replaced.
 *
 * A result is an array of #GstCvclNeighbor in order of query, then distance, then train row, so
 * ties go to the lowest index. Distances are exact for 8- and 16-bit types and for Hamming; the
 * others are within (length + 4) roundings of their type, `float32` standing in for `int32`.
 *
 * It may be used from any thread; calls run one at a time.
 */
#include "gstcvclmatcher.h"

#include <math.h>

#include "vision/match/matcher.h"

struct _GstCvclMatcher {
  GObject parent;

  GMutex lock;
  CvclBatch *batch;
  CvclMetric metric;
  CvclMatcher *matcher;
  CvclRows query, train;
  gboolean cross_check;
};

G_DEFINE_TYPE (GstCvclMatcher, gst_cvcl_matcher, G_TYPE_OBJECT)

static void
gst_cvcl_matcher_finalize (GObject *object)
{
  GstCvclMatcher *self = GST_CVCL_MATCHER (object);

  cvcl_matcher_free (self->matcher);
  cvcl_rows_clear (&self->query);
  cvcl_rows_clear (&self->train);
  cvcl_batch_free (self->batch);
  g_mutex_clear (&self->lock);
  G_OBJECT_CLASS (gst_cvcl_matcher_parent_class)->finalize (object);
}

static void
gst_cvcl_matcher_class_init (GstCvclMatcherClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_cvcl_matcher_finalize;
}

static void
gst_cvcl_matcher_init (GstCvclMatcher *self)
{
  g_mutex_init (&self->lock);
}

/**
 * gst_cvcl_matcher_new:
 * @context: (nullable): the device to run on, or %NULL for the default
 * @type: the type of the descriptors' elements
 * @length: elements in one descriptor
 * @norm: how distance is measured
 * @error: return location for a #GstCvclError
 *
 * Returns: (transfer full): a new matcher, or %NULL with @error set
 */
GstCvclMatcher *
gst_cvcl_matcher_new (GstCvclContext *context, GstCvclDescriptorType type, guint length,
    GstCvclNorm norm, GError **error)
{
  g_return_val_if_fail (!context || GST_IS_CVCL_CONTEXT (context), NULL);

  g_autoptr (GstCvclMatcher) self = g_object_new (GST_TYPE_CVCL_MATCHER, NULL);
  g_autoptr (GstCvclContext) used =
      context ? gst_object_ref (context) : gst_cvcl_context_new (NULL, error);

  self->metric = (CvclMetric){ type, length, norm };
  self->batch = used ? cvcl_batch_new (used, error) : NULL;
  self->matcher = self->batch ? cvcl_matcher_new (self->batch, &self->metric, error) : NULL;
  return self->matcher ? g_steal_pointer (&self) : NULL;
}

/* Call before locking: a fork may have left the lock taken. */
static gboolean
check_usable (GstCvclMatcher *self, GError **error)
{
  if (!self->matcher)
    return cvcl_fail (error, SETTINGS,
        "This matcher has no device. Make it with gst_cvcl_matcher_new(), in Python "
        "GstCvcl.Matcher.new().");
  return cvcl_check_process (error);
}

static gboolean
check_type (const CvclMetric *own, const CvclMetric *stated, GError **error)
{
  if ((guint) stated->type > GST_CVCL_DESCRIPTOR_TYPE_FLOAT64)
    return cvcl_fail (error, SETTINGS, "There is no descriptor type %d.", stated->type);
  return (stated->type == own->type && stated->length == own->length) ||
      cvcl_fail (error, BAD_INPUT,
          "The descriptors are rows of %u %s values, but the matcher is for rows of %u %s values. "
          "Convert them, or make a matcher for them.",
          stated->length, gst_cvcl_descriptor_type_get_name (stated->type), own->length,
          gst_cvcl_descriptor_type_get_name (own->type));
}

/* `stated` is what the caller says that the bytes are, or NULL. */
static gboolean
set_rows (
    GstCvclMatcher *self, CvclRows *rows, GBytes *bytes, const CvclMetric *stated, GError **error)
{
  if (!check_usable (self, error))
    return FALSE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  rows->count = 0;
  return (stated ? check_type (&self->metric, stated, error)
                 : cvcl_rows_check_disguise (&self->metric, bytes, error)) &&
      cvcl_rows_upload (rows, self->batch, &self->metric, bytes, error);
}

/**
 * gst_cvcl_matcher_set_query:
 * @self: a matcher
 * @rows: packed descriptors, one after another; they are copied
 * @error: return location for a #GstCvclError
 *
 * Sets the descriptors to find neighbours for.
 *
 * Returns: whether they were set. If not, the set is empty.
 */
gboolean
gst_cvcl_matcher_set_query (GstCvclMatcher *self, GBytes *rows, GError **error)
{
  g_return_val_if_fail (GST_IS_CVCL_MATCHER (self) && rows, FALSE);
  return set_rows (self, &self->query, rows, NULL, error);
}

/**
 * gst_cvcl_matcher_set_train:
 * @self: a matcher
 * @rows: packed descriptors, one after another; they are copied
 * @error: return location for a #GstCvclError
 *
 * Sets the descriptors to search among.
 *
 * Returns: whether they were set. If not, the set is empty.
 */
gboolean
gst_cvcl_matcher_set_train (GstCvclMatcher *self, GBytes *rows, GError **error)
{
  g_return_val_if_fail (GST_IS_CVCL_MATCHER (self) && rows, FALSE);
  return set_rows (self, &self->train, rows, NULL, error);
}

/**
 * gst_cvcl_matcher_set_query_typed:
 * @self: a matcher
 * @rows: packed descriptors, one after another; they are copied
 * @type: the type of their elements
 * @length: elements in one of them
 * @error: return location for a #GstCvclError
 *
 * Like gst_cvcl_matcher_set_query(), but refuses any type or length other than the matcher's.
 *
 * Returns: whether they were set. If not, the set is empty.
 */
gboolean
gst_cvcl_matcher_set_query_typed (
    GstCvclMatcher *self, GBytes *rows, GstCvclDescriptorType type, guint length, GError **error)
{
  g_return_val_if_fail (GST_IS_CVCL_MATCHER (self) && rows, FALSE);
  return set_rows (
      self, &self->query, rows, &(CvclMetric){ .type = type, .length = length }, error);
}

/**
 * gst_cvcl_matcher_set_train_typed:
 * @self: a matcher
 * @rows: packed descriptors, one after another; they are copied
 * @type: the type of their elements
 * @length: elements in one of them
 * @error: return location for a #GstCvclError
 *
 * Like gst_cvcl_matcher_set_train(), but refuses any type or length other than the matcher's.
 *
 * Returns: whether they were set. If not, the set is empty.
 */
gboolean
gst_cvcl_matcher_set_train_typed (
    GstCvclMatcher *self, GBytes *rows, GstCvclDescriptorType type, guint length, GError **error)
{
  g_return_val_if_fail (GST_IS_CVCL_MATCHER (self) && rows, FALSE);
  return set_rows (
      self, &self->train, rows, &(CvclMetric){ .type = type, .length = length }, error);
}

/**
 * gst_cvcl_matcher_set_cross_check:
 * @self: a matcher
 * @cross_check: whether to keep a match only if its query is the nearest one to its train row
 *
 * Applies to every kind of search. It is off at first.
 */
void
gst_cvcl_matcher_set_cross_check (GstCvclMatcher *self, gboolean cross_check)
{
  g_return_if_fail (GST_IS_CVCL_MATCHER (self));

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  self->cross_check = cross_check;
}

static GBytes *
match (GstCvclMatcher *self, CvclMatchRule rule, GError **error)
{
  g_return_val_if_fail (GST_IS_CVCL_MATCHER (self), NULL);
  if (!check_usable (self, error))
    return NULL;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  CvclMatchList found;

  rule.cross_check = self->cross_check;
  if (!cvcl_matcher_match (self->matcher, &self->query, &self->train, &rule, &found, error))
    return NULL;

  gsize size = found.count * sizeof *found.matches;
  return found.block ? g_bytes_new_with_free_func (
                           found.matches, size, (GDestroyNotify) cvcl_mem_unref, found.block)
                     : g_bytes_new_take (found.matches, size);
}

/**
 * gst_cvcl_matcher_match_best:
 * @self: a matcher
 * @error: return location for a #GstCvclError
 *
 * Finds the nearest train row of each query.
 *
 * Returns: (transfer full): an array of #GstCvclNeighbor, or %NULL with @error set
 */
GBytes *
gst_cvcl_matcher_match_best (GstCvclMatcher *self, GError **error)
{
  return match (self, (CvclMatchRule){ .mode = CVCL_MATCH_BEST, .max_distance = INFINITY }, error);
}

/**
 * gst_cvcl_matcher_match_knn:
 * @self: a matcher
 * @k: at least 1
 * @error: return location for a #GstCvclError
 *
 * Finds the @k nearest train rows of each query, or all if there are fewer.
 *
 * Returns: (transfer full): an array of #GstCvclNeighbor, or %NULL with @error set
 */
GBytes *
gst_cvcl_matcher_match_knn (GstCvclMatcher *self, guint k, GError **error)
{
  return match (
      self, (CvclMatchRule){ .mode = CVCL_MATCH_KNN, .k = k, .max_distance = INFINITY }, error);
}

/**
 * gst_cvcl_matcher_match_radius:
 * @self: a matcher
 * @radius: the greatest distance, 0 or more
 * @error: return location for a #GstCvclError
 *
 * Finds every train row within @radius of each query, inclusive.
 *
 * Returns: (transfer full): an array of #GstCvclNeighbor, or %NULL with @error set
 */
GBytes *
gst_cvcl_matcher_match_radius (GstCvclMatcher *self, gdouble radius, GError **error)
{
  return match (self, (CvclMatchRule){ .mode = CVCL_MATCH_RADIUS, .max_distance = radius }, error);
}

/**
 * gst_cvcl_matcher_match_ratio:
 * @self: a matcher
 * @ratio: from 0 to 1; 0.8 is usual
 * @error: return location for a #GstCvclError
 *
 * Finds the nearest train row of each query, and keeps it if its distance is less than @ratio times
 * that of the second nearest. With fewer than two train rows, nothing is kept.
 *
 * Returns: (transfer full): an array of #GstCvclNeighbor, or %NULL with @error set
 */
GBytes *
gst_cvcl_matcher_match_ratio (GstCvclMatcher *self, gdouble ratio, GError **error)
{
  return match (self,
      (CvclMatchRule){ .mode = CVCL_MATCH_RATIO, .ratio = ratio, .max_distance = INFINITY }, error);
}
