#include "icp/lateness.h"

void
cvcl_lateness_reset (CvclLateness *self, GstElement *element)
{
  GST_OBJECT_LOCK (element);
  *self = (CvclLateness){ .earliest = GST_CLOCK_TIME_NONE, .proportion = 1 };
  GST_OBJECT_UNLOCK (element);
}

void
cvcl_lateness_update (CvclLateness *self, GstElement *element, GstEvent *qos)
{
  GstClockTimeDiff lateness;
  GstClockTime time;

  GST_OBJECT_LOCK (element);
  gst_event_parse_qos (qos, NULL, &self->proportion, &lateness, &time);
  self->earliest = GST_CLOCK_TIME_IS_VALID (time) ? time + lateness : GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK (element);
}

gboolean
cvcl_lateness_check (
    CvclLateness *self, GstElement *element, const GstSegment *segment, GstBuffer *frame)
{
  GstClockTime pts = GST_BUFFER_PTS (frame);
  GstClockTime time = segment->format == GST_FORMAT_TIME
      ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, pts)
      : GST_CLOCK_TIME_NONE;

  GST_OBJECT_LOCK (element);
  gboolean late = GST_CLOCK_TIME_IS_VALID (self->earliest) && time <= self->earliest;
  self->dropped += late;
  self->processed += !late;
  CvclLateness now = *self;
  GST_OBJECT_UNLOCK (element);
  if (!late)
    return FALSE;

  GstMessage *message = gst_message_new_qos (GST_OBJECT (element), FALSE, time,
      gst_segment_to_stream_time (segment, GST_FORMAT_TIME, pts), pts, GST_BUFFER_DURATION (frame));
  gst_message_set_qos_values (
      message, GST_CLOCK_DIFF (time, now.earliest), now.proportion, 1000000);
  gst_message_set_qos_stats (message, GST_FORMAT_BUFFERS, now.processed, now.dropped);
  gst_element_post_message (element, message);
  return TRUE;
}
