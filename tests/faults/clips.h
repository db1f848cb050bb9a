/* Short clips in which every element finds something: a moving face, or moving hills of depth. */
#pragma once

#include "faults/subjects.h"

#define CLIP_FRAMES 2

/* All zeros is the usual clip: 96x72, packed, in I420 or GRAY16_LE. */
typedef struct {
  gint width, height;
  GstVideoFormat format;
  gint padding; /* bytes after each row */
  gint offset; /* bytes before each plane */
  gboolean bottom_up; /* negative strides */
  gboolean blank;
  const gchar *caps; /* fields to set in the caps, such as "framerate=0/1" */
} Clip;

#define USUAL_CLIP ((Clip){ 0 })

GstSample *clip_frame (const Subject *subject, Clip clip, guint index);

/* A bin around a videotestsrc with these properties, which repeats the clip in the buffers that
 * downstream offers. */
GstElement *clip_camera (const Subject *subject, Clip clip, const gchar *properties);

/* A checksum of the pixels alone, or 0 if the buffer does not hold a frame. */
guint32 clip_checksum (GstCaps *caps, GstBuffer *buffer);
