/* Comparing the boxes that a frame carries. */
#pragma once

#include "support/support.h"

#define STOCK_FOLDER "/usr/share/opencv4"
#define DEFAULT_PROFILE STOCK_FOLDER "/haarcascades/haarcascade_frontalface_default.xml"

/* Boxes as sorted text, "x,y wxh" a line, so that a failed comparison shows the difference. */
gchar *boxes_text (GArray *rectangles);

/* The boxes of a frame's last objects result, which must exist, as GstVideoRectangle. */
GArray *boxes_of (GstBuffer *buffer);

/* Pushes the image and returns the text of the boxes found. */
gchar *boxes_found (TestRig *rig, const TestImage *image);

/* The largest intersection over union of `box` with any of the boxes. */
gdouble boxes_best_overlap (GArray *rectangles, GstVideoRectangle box);

/* The portrait's head and shoulders, 200x176, with one face. */
TestImage *small_portrait (void);
