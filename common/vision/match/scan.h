/* The general search: any type, norm and length; the k nearest, or all within a radius. */
#pragma once

#include "vision/match/rows.h"

typedef struct CvclScan CvclScan;

CvclScan *cvcl_scan_new (CvclBatch *batch, const CvclMetric *metric);
void cvcl_scan_free (CvclScan *self); /* accepts NULL */

/* Neither set is empty, and k is at most the number of train rows. */
gboolean cvcl_scan_nearest (CvclScan *self, const CvclRows *query, const CvclRows *train, guint k,
    CvclMatchList *found, GError **error);
gboolean cvcl_scan_within (CvclScan *self, const CvclRows *query, const CvclRows *train,
    gdouble radius, CvclMatchList *found, GError **error);
