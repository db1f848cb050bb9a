/* The tuned search: the one or two nearest among uint8 rows under L2. */
#pragma once

#include "vision/match/rows.h"

typedef struct CvclTwoNearest CvclTwoNearest;

gboolean cvcl_two_nearest_suits (const CvclMetric *metric);

CvclTwoNearest *cvcl_two_nearest_new (CvclBatch *batch, guint length);
void cvcl_two_nearest_free (CvclTwoNearest *self); /* accepts NULL */

/* Neither set is empty, and k is 1 or 2, at most the number of train rows. */
gboolean cvcl_two_nearest_find (CvclTwoNearest *self, const CvclRows *query, const CvclRows *train,
    guint k, CvclMatchList *found, GError **error);
