/* Exact brute-force matching of descriptors that are on the device. The distance matrix is never
 * stored: memory grows with the two sets and the result.
 *
 * Results are OpenCV's BFMatcher's, except that ties always go to the lowest index, L2 is ranked
 * before the square root, and cross-checking applies to every mode.
 *
 * A matcher belongs to its batch's thread. */
#pragma once

#include "vision/match/rows.h"

typedef enum {
  CVCL_MATCH_RATIO,
  CVCL_MATCH_BEST,
  CVCL_MATCH_KNN,
  CVCL_MATCH_RADIUS,
} CvclMatchMode;

typedef struct {
  CvclMatchMode mode;
  gdouble ratio;
  guint k;
  gdouble max_distance; /* in every mode, inclusive; INFINITY for no limit */
  gboolean cross_check;
} CvclMatchRule;

typedef struct CvclMatcher CvclMatcher;

/* Refuses a metric that makes no sense, or that the device cannot compute. */
CvclMatcher *cvcl_matcher_new (CvclBatch *batch, const CvclMetric *metric, GError **error);
void cvcl_matcher_free (CvclMatcher *self); /* accepts NULL */

/* Flushes the batch. After a failure `found` is empty. */
gboolean cvcl_matcher_match (CvclMatcher *self, const CvclRows *query, const CvclRows *train,
    const CvclMatchRule *rule, CvclMatchList *found, GError **error);
