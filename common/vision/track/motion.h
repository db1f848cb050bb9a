/* The motion of one box: an alpha-beta filter on its centre, and plain smoothing of its size.
 *
 * The first measurements get the gains of a least-squares line through them, so the velocity is
 * known from the second on, and steady motion is followed with no lag. */
#pragma once

#include <glib.h>

typedef struct {
  gdouble x, y; /* the centre */
  gdouble width, height;
} CvclBox;

/* Goes these shares of the way to the measured box, and in any case to within a tenth of its size.
 */
CvclBox cvcl_box_approach (
    CvclBox expected, CvclBox measured, gdouble centre_gain, gdouble size_gain);

typedef struct {
  CvclBox box; /* at the last measurement */
  gdouble vx, vy; /* pixels a second */
  gdouble since; /* seconds since the last measurement; the caller adds to it */
  gdouble last_gap; /* seconds between the last two */
  guint hits; /* measurements so far */
} CvclMotion;

/* Where the box is expected now. */
CvclBox cvcl_motion_predict (const CvclMotion *self);

/* Takes in a measurement. All zeros is a motion with none yet. */
void cvcl_motion_correct (CvclMotion *self, CvclBox measured, gdouble smoothing);
