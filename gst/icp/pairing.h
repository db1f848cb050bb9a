/* Pairs the frames of a depth stream with those of an optional colour stream by running time, and
 * decides which stream goes out: colour while there is any, else depth. No pads and no locks.
 *
 * Two frames pair if they are within half the shorter frame period, or, without timestamps, in
 * order. A frame waits only while its partner may still come. */
#pragma once

#include <gst/video/video.h>

typedef enum {
  CVCL_DEPTH,
  CVCL_COLOR,
  CVCL_SIDES,
} CvclSide;

/* The sticky events that describe a stream, in their order. */
typedef enum {
  CVCL_HEADER_START,
  CVCL_HEADER_CAPS,
  CVCL_HEADER_SEGMENT,
  CVCL_HEADERS,
} CvclHeader;

typedef struct {
  /* Set by the owner. */
  gboolean linked;
  gboolean stalled; /* not worth waiting for, until its next frame */

  GQueue items; /* buffers and serialized events */
  guint frames; /* among the items */

  /* As of the head of the queue. */
  GstEvent *headers[CVCL_HEADERS];
  GstVideoInfo info;
  GstSegment segment;
  gboolean ended;
  gboolean fresh; /* no frame has been handed out since its stream-start */
  GstClockTime period;
  GstClockTimeDiff next; /* when the next frame is due */
} CvclStream;

typedef struct {
  CvclStream streams[CVCL_SIDES];
  GstClockTimeDiff last_depth; /* of the last depth frame that was handed out */
} CvclPairing;

/* What to do next: send the headers that are new, then the event or the output side's frame. Any of
 * them may be NULL. A depth frame without an output frame only keeps the tracking going. */
typedef struct {
  CvclSide output;
  GstEvent *headers[CVCL_HEADERS];
  GstEvent *event;
  GstBuffer *frames[CVCL_SIDES];
  GstVideoInfo infos[CVCL_SIDES];
  GstSegment segment; /* of the output */
  gboolean color_ended;
  gboolean new_stream; /* the depth frame is the first of its stream */
} CvclStep;

/* Makes a stream as new, from zeros or from any state. That also frees all it holds. */
void cvcl_pairing_reset (CvclPairing *self, CvclSide side);

/* Drops a stream's frames, position and segment, and keeps its caps. */
void cvcl_pairing_flush (CvclPairing *self, CvclSide side);

/* Takes a buffer or a serialized event. */
void cvcl_pairing_add (CvclPairing *self, CvclSide side, GstMiniObject *item);

/* Whether the stream should wait before it adds another frame. */
gboolean cvcl_pairing_is_full (const CvclPairing *self, CvclSide side);

CvclSide cvcl_pairing_get_output (const CvclPairing *self);

/* How far apart the frames of a pair may be. */
GstClockTime cvcl_pairing_get_tolerance (const CvclPairing *self);

/* FALSE if nothing can be done until more is added. Otherwise clear the step after use. */
gboolean cvcl_pairing_next (CvclPairing *self, CvclStep *step);
void cvcl_step_clear (CvclStep *step);
