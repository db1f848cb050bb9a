/* Lines and zones, with their counts. */
#pragma once

#include "draw/draw.h"
#include "gstcvclevents.h"

/* A line has an arrow that points forward, and a zone changes colour while it is occupied. */
void cvcl_draw_counts (const CvclPainter *painter, GstCvclEvents *events);
