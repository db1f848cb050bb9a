/* Directions and 256-bit BRIEF descriptors (Calonder et al., 2010), turned as in ORB (Rublee et
 * al., 2011). The sampling pattern is our own, so ORB's descriptors do not match ours. */
#pragma once

#include "frame/frame.h"

typedef struct CvclBrief CvclBrief;

CvclBrief *cvcl_brief_new (CvclBatch *batch);
void cvcl_brief_free (CvclBrief *self);

/* Queues the step that sets the angle of `count` GstCvclPoint on the device and describes them.
 * Returns a new reference to the descriptors, in a block with room for `room`; NULL if the batch
 * has failed. */
CvclMem *cvcl_brief_describe (
    CvclBrief *self, const CvclImage *image, CvclMem *points, guint count, guint room);
