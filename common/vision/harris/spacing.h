/* The minimum distance between corners: a peak is kept unless a stronger kept one is nearer. */
#pragma once

#include "gstcvclfeatures.h"
#include "vision/harris/peaks.h"

typedef struct CvclSpacing CvclSpacing;

CvclSpacing *cvcl_spacing_new (void);
void cvcl_spacing_free (CvclSpacing *self);

/* Prepares for one choice. It needs no peaks, so it can run while the device finds them. */
void cvcl_spacing_reset (CvclSpacing *self, const CvclImage *image, gdouble distance);

/* Writes up to `room` kept peaks, with the size and angle of `blank`, and returns their number.
 * *examined is the number of peaks that this took. */
guint cvcl_spacing_choose (CvclSpacing *self, const CvclPeaks *peaks, GstCvclPoint blank,
    GstCvclPoint *points, guint room, guint *examined);
