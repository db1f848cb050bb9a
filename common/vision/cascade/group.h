/* OpenCV's groupRectangles, in time that grows with the number of boxes rather than its square. */
#pragma once

#include <gst/video/video.h>

typedef struct {
  GstVideoRectangle box; /* all four from 0 to 32767 */
  guint region;
  guint neighbors;
} CvclDetection;

/* Replaces the detections by the mean of each cluster of more than `min_neighbors` similar ones,
 * leaving out clusters that lie inside a stronger one. Regions do not interact. */
void cvcl_group_detections (GArray *detections, guint min_neighbors);
