/* The two fields of a frame, found from its pixels, since interlaced video is often tagged as
 * progressive. Where something moved between them, the rows zigzag like the teeth of a comb. */
#pragma once

#include <gst/video/video.h>

/* Starts as zeros. */
typedef struct {
  guint32 spot;
  guint calm; /* frames since the last comb, or since the start */
  gboolean begun, suspect;
} CvclCombWatch;

/* Whether the next frame is combed. The first is looked at all over, and so are those that follow a
 * comb. The rest are only glanced at, in other spots each time. A `wary` watch, for frames in
 * which something is hidden, takes more spots and less evidence. */
gboolean cvcl_comb_watch_sees (CvclCombWatch *self, const GstVideoFrame *frame, gboolean wary);

/* Replaces the rows of one field by those of the other, 0 for the top one, which is kept. */
void cvcl_field_spread (GstVideoFrame *frame, guint kept);
