/* Pairs as a fit sees them: few to a position, nearest descriptors first, in well-scaled
 * coordinates. */
#pragma once

#include "gstcvclmatches.h"

/* From (u, v) in the reference to (x, y) in the frame. */
typedef struct {
  gfloat u, v, x, y;
} CvclLink;

static inline CvclLink
cvcl_link_of (const GstCvclPair *pair)
{
  return (CvclLink){ pair->reference_x, pair->reference_y, pair->x, pair->y };
}

/* A rectangle of pixels, whose longer side is scaled to run from -1 to 1. */
typedef struct {
  gdouble centre_x, centre_y;
  gdouble unit; /* in pixels */
  gdouble half_width, half_height; /* in units */
} CvclBox;

typedef struct {
  CvclLink *at;
  guint count;
  CvclBox reference, frame; /* the frame's is around its points */
  guint uses; /* the most links that share a position in the reference */
} CvclLinks;

/* From an even spread of `count` of the pairs. Those with the nearest descriptors are kept: one for
 * each position in the frame, and `uses` for each in the reference. */
CvclLinks cvcl_links_new (
    const GstCvclPair *pairs, guint n_pairs, guint count, gint width, gint height, guint uses);

/* Keeps the first for each position in the reference. */
void cvcl_links_make_unique (CvclLinks *self);

/* At most `count` of them, in order: the first `leading`, and an even spread of the rest. */
CvclLinks cvcl_links_thin (const CvclLinks *self, guint count, guint leading);

void cvcl_links_clear (CvclLinks *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CvclLinks, cvcl_links_clear)
