/* How a stream's frames are to be turned for display, going by its image-orientation tags. */
#pragma once

#include <gst/video/video.h>

/* Starts as zeros. */
typedef struct {
  gboolean stream_tagged, known;
  GstVideoOrientationMethod tagged, global, left;
} CvclOrientation;

/* Give it every event of the sink pad. */
void cvcl_orientation_note (CvclOrientation *self, GstEvent *event);

/* What the tag asks for, less what elements before `pad` have done about it: videoflip leaves the
 * tag as it is, unless it is recent and chose the direction itself. */
GstVideoOrientationMethod cvcl_orientation_get (CvclOrientation *self, GstPad *pad);
