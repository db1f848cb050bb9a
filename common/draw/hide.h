/* Makes part of a frame unrecognisable, in any of CVCL_VIDEO_FORMATS.
 *
 * Pixelation and blur keep only the means of a coarse grid of cells, whose size follows the width
 * of the region, so their time depends on its area alone. */
#pragma once

#include "draw/channels.h"

typedef enum {
  CVCL_HIDE_PIXELATE, /* 4 cells across */
  CVCL_HIDE_BLUR, /* sigma is an eighth of the width */
  CVCL_HIDE_FILL, /* black */
} CvclHideMethod;

/* The region is in pixel edges, and may reach outside the frame, which is mapped for writing. It is
 * rounded outwards to whole chroma samples. */
void cvcl_hide (GstVideoFrame *frame, gdouble x, gdouble y, gdouble width, gdouble height,
    CvclHideMethod method);
