#include "icp/pairing.h"

#define MAX_QUEUED 8
/* For streams that state neither durations nor a frame rate. */
#define DEFAULT_PERIOD (40 * GST_MSECOND)
/* Depth frames without colour are skipped, which lets each frame be compared with one that has
 * colour, unless that leaves a longer gap than this to track across. */
#define MAX_TRACKING_GAP (110 * GST_MSECOND)

#define NO_TIME GST_CLOCK_STIME_NONE

/* Signed, since a stream may begin before its segment. */
static GstClockTimeDiff
running_time (const CvclStream *stream, GstClockTime position)
{
  guint64 time;

  if (stream->segment.format != GST_FORMAT_TIME || !GST_CLOCK_TIME_IS_VALID (position))
    return NO_TIME;

  gint sign = gst_segment_to_running_time_full (&stream->segment, GST_FORMAT_TIME, position, &time);
  return sign && time < G_MAXINT64 / 4 ? sign * (GstClockTimeDiff) time : NO_TIME;
}

static void
advance (CvclStream *stream, GstClockTimeDiff time, GstClockTime duration)
{
  if (time != NO_TIME)
    stream->next = time + (duration < G_MAXINT64 / 4 ? (GstClockTimeDiff) duration : 0);
}

/* In running time, and so shorter when playing fast. */
static GstClockTime
played (const CvclStream *stream, GstClockTime duration)
{
  gdouble length = (gdouble) duration / ABS (stream->segment.rate);

  return GST_CLOCK_TIME_IS_VALID (duration) && length < 1e18 ? (GstClockTime) length
                                                             : GST_CLOCK_TIME_NONE;
}

static void
note_period (CvclStream *stream, GstBuffer *frame)
{
  GstClockTime period = GST_BUFFER_DURATION (frame);

  if (period == 0 || !GST_CLOCK_TIME_IS_VALID (period))
    period = stream->info.fps_n > 0
        ? gst_util_uint64_scale_int (GST_SECOND, stream->info.fps_d, stream->info.fps_n)
        : GST_CLOCK_TIME_NONE;
  stream->period = played (stream, period);
}

/* Returns whether it is a header. */
static gboolean
apply_event (CvclStream *stream, GstEvent *event)
{
  GstClockTime position, duration;
  GstCaps *caps;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      stream->ended = FALSE;
      stream->fresh = TRUE;
      gst_event_replace (&stream->headers[CVCL_HEADER_START], event);
      return TRUE;
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      gst_video_info_from_caps (&stream->info, caps);
      gst_event_replace (&stream->headers[CVCL_HEADER_CAPS], event);
      return TRUE;
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &stream->segment);
      gst_event_replace (&stream->headers[CVCL_HEADER_SEGMENT], event);
      return TRUE;
    case GST_EVENT_GAP:
      gst_event_parse_gap (event, &position, &duration);
      advance (stream, running_time (stream, position), played (stream, duration));
      return FALSE;
    default:
      stream->ended |= GST_EVENT_TYPE (event) == GST_EVENT_EOS;
      return FALSE;
  }
}

void
cvcl_pairing_flush (CvclPairing *self, CvclSide side)
{
  CvclStream *stream = &self->streams[side];
  GstMiniObject *item;

  while ((item = g_queue_pop_head (&stream->items))) {
    if (GST_IS_EVENT (item))
      apply_event (stream, GST_EVENT (item));
    gst_mini_object_unref (item);
  }
  gst_clear_event (&stream->headers[CVCL_HEADER_SEGMENT]);
  gst_segment_init (&stream->segment, GST_FORMAT_TIME);
  stream->frames = 0;
  stream->ended = stream->stalled = FALSE;
  stream->next = self->last_depth = NO_TIME;
}

void
cvcl_pairing_reset (CvclPairing *self, CvclSide side)
{
  CvclStream *stream = &self->streams[side];

  gst_segment_init (&stream->segment, GST_FORMAT_TIME);
  cvcl_pairing_flush (self, side);
  for (guint i = 0; i < CVCL_HEADERS; i++)
    gst_clear_event (&stream->headers[i]);
  gst_video_info_init (&stream->info);
  stream->period = GST_CLOCK_TIME_NONE;
}

void
cvcl_pairing_add (CvclPairing *self, CvclSide side, GstMiniObject *item)
{
  CvclStream *stream = &self->streams[side];

  g_queue_push_tail (&stream->items, item);
  if (GST_IS_BUFFER (item)) {
    stream->frames++;
    stream->stalled = FALSE;
  }
}

gboolean
cvcl_pairing_is_full (const CvclPairing *self, CvclSide side)
{
  return self->streams[side].frames >= MAX_QUEUED;
}

CvclSide
cvcl_pairing_get_output (const CvclPairing *self)
{
  const CvclStream *color = &self->streams[CVCL_COLOR];

  return color->frames > 0 || (color->linked && !color->ended) ? CVCL_COLOR : CVCL_DEPTH;
}

GstClockTime
cvcl_pairing_get_tolerance (const CvclPairing *self)
{
  GstClockTime period = MIN (self->streams[CVCL_DEPTH].period, self->streams[CVCL_COLOR].period);

  /* Rounded up, so that a frame midway between two others pairs with one. */
  return (GST_CLOCK_TIME_IS_VALID (period) ? period : DEFAULT_PERIOD) / 2 + 2;
}

static void
describe_output (const CvclPairing *self, CvclStep *step)
{
  const CvclStream *stream = &self->streams[step->output];

  for (guint i = 0; i < CVCL_HEADERS; i++)
    gst_event_replace (&step->headers[i], stream->headers[i]);
  step->segment = stream->segment;
}

/* Consumes the events at the head of a stream, until one concerns the output. */
static gboolean
next_event (CvclPairing *self, CvclSide side, CvclStep *step)
{
  CvclStream *stream = &self->streams[side];

  while (stream->items.head && GST_IS_EVENT (stream->items.head->data)) {
    g_autoptr (GstEvent) event = g_queue_pop_head (&stream->items);
    gboolean header = apply_event (stream, event);

    step->output = cvcl_pairing_get_output (self);
    if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
      if (step->output == CVCL_COLOR || !self->streams[CVCL_DEPTH].ended)
        continue;
      /* The last stream to end does not change the caps on its way out. */
      step->output = self->streams[CVCL_COLOR].ended ? CVCL_COLOR : CVCL_DEPTH;
    } else if (side != step->output) {
      continue;
    }
    describe_output (self, step);
    step->event = header ? NULL : g_steal_pointer (&event);
    return TRUE;
  }
  return FALSE;
}

/* Which of the frames at the heads of the queues can go now. */
static void
decide (const CvclPairing *self, const GstClockTimeDiff *times, gboolean *take)
{
  const CvclStream *depth = &self->streams[CVCL_DEPTH], *color = &self->streams[CVCL_COLOR];
  GstClockTimeDiff tolerance = (GstClockTimeDiff) cvcl_pairing_get_tolerance (self);
  GstClockTimeDiff d = times[CVCL_DEPTH], c = times[CVCL_COLOR];

  if (depth->frames && color->frames) {
    gboolean untimed = d == NO_TIME || c == NO_TIME;

    take[CVCL_DEPTH] = untimed || d <= c + tolerance;
    take[CVCL_COLOR] = untimed || c <= d + tolerance;
  } else if (depth->frames) {
    take[CVCL_DEPTH] = cvcl_pairing_get_output (self) == CVCL_DEPTH ||
        (d != NO_TIME && color->next > d + tolerance) ||
        (color->stalled && cvcl_pairing_is_full (self, CVCL_DEPTH));
  } else if (color->frames) {
    take[CVCL_COLOR] = depth->ended || depth->stalled || !depth->linked ||
        (c != NO_TIME && depth->next > c + tolerance);
  }
}

static gboolean
next_frames (CvclPairing *self, CvclStep *step)
{
  GstClockTimeDiff times[CVCL_SIDES] = { NO_TIME, NO_TIME };
  gboolean take[CVCL_SIDES] = { FALSE, FALSE };

  for (CvclSide side = 0; side < CVCL_SIDES; side++) {
    CvclStream *stream = &self->streams[side];
    GstBuffer *frame = g_queue_peek_head (&stream->items);

    if (frame) {
      note_period (stream, frame);
      times[side] = running_time (stream, GST_BUFFER_PTS (frame));
    }
  }
  decide (self, times, take);
  step->output = cvcl_pairing_get_output (self);
  for (CvclSide side = 0; side < CVCL_SIDES; side++) {
    CvclStream *stream = &self->streams[side];

    if (!take[side])
      continue;
    step->frames[side] = g_queue_pop_head (&stream->items);
    step->infos[side] = stream->info;
    stream->frames--;
    advance (stream, times[side], stream->period);
  }

  GstClockTimeDiff time = times[CVCL_DEPTH];
  if (take[step->output])
    describe_output (self, step);
  else if (time == NO_TIME || self->last_depth == NO_TIME ||
      time - self->last_depth <= (GstClockTimeDiff) MAX_TRACKING_GAP)
    gst_clear_buffer (&step->frames[CVCL_DEPTH]);
  if (step->frames[CVCL_DEPTH]) {
    self->last_depth = time;
    step->new_stream = self->streams[CVCL_DEPTH].fresh;
    self->streams[CVCL_DEPTH].fresh = FALSE;
  }
  return take[CVCL_DEPTH] || take[CVCL_COLOR];
}

gboolean
cvcl_pairing_next (CvclPairing *self, CvclStep *step)
{
  *step = (CvclStep){ 0 };

  gboolean found = next_event (self, CVCL_COLOR, step) || next_event (self, CVCL_DEPTH, step) ||
      next_frames (self, step);
  step->color_ended = self->streams[CVCL_COLOR].ended;
  return found;
}

void
cvcl_step_clear (CvclStep *step)
{
  for (guint i = 0; i < CVCL_HEADERS; i++)
    gst_clear_event (&step->headers[i]);
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    gst_clear_buffer (&step->frames[side]);
  gst_clear_event (&step->event);
}
