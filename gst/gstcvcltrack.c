/* cvcltrack: gives boxes stable ids, smooths them, and carries them through frames without a
 * detection.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclfacedetect interval=3 ! cvcltrack ! cvcloverlay ! \
 *       videoconvert ! autovideosink
 */
#include "elements.h"
#include "output/gstcvclconsumer.h"
#include "output/regions.h"
#include "vision/track/tracker.h"

#define USUAL_FRAME_RATE 30

static const CvclProperty properties[] = {
  CVCL_PROP_UINT (CvclTrackParams, max_age, "max-age",
      "How many analysed frames without a detection a track lasts", 0, G_MAXINT, 10,
      GST_PARAM_MUTABLE_PLAYING),
  CVCL_PROP_UINT (CvclTrackParams, min_hits, "min-hits",
      "How many detections a track needs for an id; a younger one keeps its box", 1, G_MAXINT, 1,
      GST_PARAM_MUTABLE_PLAYING),
  CVCL_PROP_DOUBLE (CvclTrackParams, smoothing, "smoothing",
      "From 0, for boxes as detected, to 1, for the steadiest", 0, 1, 0.5,
      GST_PARAM_MUTABLE_PLAYING),
};

static const CvclPropertyTable table =
    CVCL_PROPERTY_TABLE ("cvcltrack", CvclTrackParams, properties);

G_DECLARE_FINAL_TYPE (GstCvclTrack, gst_cvcl_track, GST, CVCL_TRACK, GstCvclConsumer)

struct _GstCvclTrack {
  GstCvclConsumer parent;
  CvclTracker *tracker;
  GstClockTime last_time;
};

G_DEFINE_TYPE (GstCvclTrack, gst_cvcl_track, GST_TYPE_CVCL_CONSUMER)
GST_ELEMENT_REGISTER_DEFINE (cvcltrack, "cvcltrack", GST_RANK_NONE, gst_cvcl_track_get_type ())

/* By timestamps, so that frames dropped upstream count; failing those, by the frame rate. */
static gdouble
seconds_since_last (GstCvclTrack *self, GstBuffer *buffer, const GstVideoInfo *info)
{
  GstClockTime last = self->last_time, now = GST_BUFFER_PTS (buffer);
  gboolean reverse = GST_BASE_TRANSFORM (self)->segment.rate < 0;

  self->last_time = now;
  if (GST_CLOCK_TIME_IS_VALID (last) && GST_CLOCK_TIME_IS_VALID (now) &&
      (reverse ? now < last : now > last))
    return (gdouble) (reverse ? last - now : now - last) / GST_SECOND;
  return info->fps_n > 0 ? (gdouble) info->fps_d / info->fps_n : 1.0 / USUAL_FRAME_RATE;
}

static gboolean
gst_cvcl_track_consume (GstCvclConsumer *consumer, GstBuffer *buffer, const GstVideoInfo *info,
    gconstpointer params, GError **error)
{
  GstCvclTrack *self = GST_CVCL_TRACK (consumer);
  g_autoptr (GPtrArray) results = cvcl_regions_collect (buffer, TRUE);
  g_autoptr (GPtrArray) tracked = cvcl_tracker_update (self->tracker, results,
      seconds_since_last (self, buffer, info), info->width, info->height, params, error);

  return tracked &&
      gst_buffer_replace_cvcl_objects (buffer, (GstCvclObjects **) tracked->pdata, tracked->len);
}

static void
gst_cvcl_track_reset (GstCvclConsumer *consumer)
{
  GstCvclTrack *self = GST_CVCL_TRACK (consumer);

  if (self->tracker)
    cvcl_tracker_clear (self->tracker);
  self->last_time = GST_CLOCK_TIME_NONE;
}

static gboolean
gst_cvcl_track_start (GstBaseTransform *transform)
{
  GST_CVCL_TRACK (transform)->tracker = cvcl_tracker_new ();
  gst_cvcl_track_reset (GST_CVCL_CONSUMER (transform));
  return TRUE;
}

static gboolean
gst_cvcl_track_stop (GstBaseTransform *transform)
{
  g_clear_pointer (&GST_CVCL_TRACK (transform)->tracker, cvcl_tracker_free);
  return TRUE;
}

static void
gst_cvcl_track_class_init (GstCvclTrackClass *klass)
{
  GstCvclConsumerClass *consumer_class = GST_CVCL_CONSUMER_CLASS (klass);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Object tracker",
      "Filter/Analyzer/Video", "Gives boxes stable ids, and predicts them between detections",
      CVCL_AUTHOR);
  gst_cvcl_consumer_class_set_properties (consumer_class, &table);
  GST_BASE_TRANSFORM_CLASS (klass)->start = gst_cvcl_track_start;
  GST_BASE_TRANSFORM_CLASS (klass)->stop = gst_cvcl_track_stop;
  consumer_class->consume = gst_cvcl_track_consume;
  consumer_class->reset = gst_cvcl_track_reset;
}

static void
gst_cvcl_track_init (GstCvclTrack *self)
{
}
