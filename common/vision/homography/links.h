/* Pairs as a fit sees them: one to one, nearest descriptors first, in well-scaled coordinates. */
#pragma once

#include "gstcvclmatches.h"

/* From (u, v) in the reference to (x, y) in the frame. */
typedef struct {
  gfloat u, v, x, y;
} CvclLink;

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
} CvclLinks;

/* Of pairs that share a position on either side, keeps the one with the nearest descriptors. */
CvclLinks cvcl_links_new (const GstCvclPair *pairs, guint n_pairs, gint width, gint height);

/* At most `count` of them, in order: the first `leading`, and an even spread of the rest. */
CvclLinks cvcl_links_thin (const CvclLinks *self, guint count, guint leading);

void cvcl_links_clear (CvclLinks *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CvclLinks, cvcl_links_clear)
