#pragma once

#include "gstcvclcontext.h"
#include "gstcvclfeatures.h"

G_BEGIN_DECLS

/**
 * GstCvclNorm:
 * @GST_CVCL_NORM_L1: the sum of absolute differences
 * @GST_CVCL_NORM_L2: the Euclidean distance
 * @GST_CVCL_NORM_HAMMING: the number of differing bits, for integer types
 *
 * How far apart two descriptors are.
 */
typedef enum {
  GST_CVCL_NORM_L1 = 1,
  GST_CVCL_NORM_L2,
  GST_CVCL_NORM_HAMMING,
} GstCvclNorm;

/**
 * GstCvclNeighbor:
 * @query: a row of the query set
 * @train: a row of the train set
 * @distance: between the two
 *
 * One result of a #GstCvclMatcher. It takes 16 bytes: in numpy, `u4,u4,f8`.
 */
typedef struct {
  guint32 query, train;
  gdouble distance;
} GstCvclNeighbor;

#define GST_TYPE_CVCL_MATCHER (gst_cvcl_matcher_get_type ())
G_DECLARE_FINAL_TYPE (GstCvclMatcher, gst_cvcl_matcher, GST, CVCL_MATCHER, GObject)

GstCvclMatcher *gst_cvcl_matcher_new (GstCvclContext *context, GstCvclDescriptorType type,
    guint length, GstCvclNorm norm, GError **error);

gboolean gst_cvcl_matcher_set_query (GstCvclMatcher *self, GBytes *rows, GError **error);
gboolean gst_cvcl_matcher_set_train (GstCvclMatcher *self, GBytes *rows, GError **error);
gboolean gst_cvcl_matcher_set_query_typed (
    GstCvclMatcher *self, GBytes *rows, GstCvclDescriptorType type, guint length, GError **error);
gboolean gst_cvcl_matcher_set_train_typed (
    GstCvclMatcher *self, GBytes *rows, GstCvclDescriptorType type, guint length, GError **error);
void gst_cvcl_matcher_set_cross_check (GstCvclMatcher *self, gboolean cross_check);

GBytes *gst_cvcl_matcher_match_best (GstCvclMatcher *self, GError **error);
GBytes *gst_cvcl_matcher_match_knn (GstCvclMatcher *self, guint k, GError **error);
GBytes *gst_cvcl_matcher_match_radius (GstCvclMatcher *self, gdouble radius, GError **error);
GBytes *gst_cvcl_matcher_match_ratio (GstCvclMatcher *self, gdouble ratio, GError **error);

G_END_DECLS
