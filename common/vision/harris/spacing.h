/* The minimum distance between corners: a peak is kept unless a stronger kept one is nearer. */
#pragma once

#include "gstcvclfeatures.h"
#include "vision/harris/peaks.h"

typedef struct CvclSpacing CvclSpacing;

CvclSpacing *cvcl_spacing_new (void);
void cvcl_spacing_free (CvclSpacing *self);

/* Writes the position and response of up to `room` kept peaks over copies of `blank`, and returns
 * their number. *examined is the number of peaks that this took. */
guint cvcl_spacing_choose (CvclSpacing *self, const CvclImage *image, gdouble distance,
    const CvclPeaks *peaks, GstCvclPoint blank, GstCvclPoint *points, guint room, guint *examined);
