/* cvcltrack: gives boxes stable ids, smooths them, and carries them through frames without a
 * detection.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclfacedetect interval=3 ! cvcltrack ! cvcloverlay ! \
 *       videoconvert ! autovideosink
 */
#include "elements.h"
#include "meta/regions.h"
#include "vision/track/tracker.h"

#define USUAL_FRAME_RATE 30

static const CvclProperty properties[] = {
  CVCL_PROP_UINT (CvclTrackParams, max_age, "max-age",
      "How many analysed frames without a detection a track lasts", 0, G_MAXINT, 10, PLAYING),
  CVCL_PROP_UINT (CvclTrackParams, min_hits, "min-hits",
      "How many detections a track needs for an id; a younger one keeps its box", 1, G_MAXINT, 1,
      PLAYING),
  CVCL_PROP_DOUBLE (CvclTrackParams, smoothing, "smoothing",
      "From 0, for boxes as detected, to 1, for the steadiest", 0, 1, 0.5, PLAYING),
};

static const CvclPropertyTable table =
    CVCL_PROPERTY_TABLE ("cvcltrack", CvclTrackParams, properties);

typedef struct {
  GstCvclFilter parent;
  CvclTracker *tracker;
  GstClockTime last_time;
} GstCvclTrack;

CVCL_DEFINE_ELEMENT (cvcltrack, "GstCvclTrack", GstCvclTrack)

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
gst_cvcl_track_process (GstCvclFilter *filter, CvclJob *job, GError **error)
{
  GstCvclTrack *self = (GstCvclTrack *) filter;
  g_autoptr (GPtrArray) results = cvcl_regions_collect (job->buffer, TRUE);
  g_autoptr (GPtrArray) tracked = cvcl_tracker_update (self->tracker, results, job->detectors,
      seconds_since_last (self, job->buffer, job->info), job->info->width, job->info->height,
      job->params, error);

  return tracked &&
      gst_buffer_replace_cvcl_objects (
          job->buffer, (GstCvclObjects **) tracked->pdata, tracked->len);
}

static void
gst_cvcl_track_reset (GstCvclFilter *filter)
{
  GstCvclTrack *self = (GstCvclTrack *) filter;

  if (self->tracker)
    cvcl_tracker_clear (self->tracker);
  self->last_time = GST_CLOCK_TIME_NONE;
}

static gboolean
gst_cvcl_track_configure (
    GstCvclFilter *filter, CvclBatch *batch, gconstpointer params, GError **error)
{
  GstCvclTrack *self = (GstCvclTrack *) filter;

  if (!self->tracker) {
    self->tracker = cvcl_tracker_new ();
    self->last_time = GST_CLOCK_TIME_NONE;
  }
  return TRUE;
}

static void
gst_cvcl_track_release (GstCvclFilter *filter)
{
  g_clear_pointer (&((GstCvclTrack *) filter)->tracker, cvcl_tracker_free);
}

static void
class_init (GstCvclFilterClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Object tracker",
      "Filter/Analyzer/Video", "Gives boxes stable ids, and predicts them between detections",
      CVCL_AUTHOR);
  gst_cvcl_filter_class_describe (klass, CVCL_NEEDS_RESULTS, &table, NULL);
  klass->configure = gst_cvcl_track_configure;
  klass->process = gst_cvcl_track_process;
  klass->reset = gst_cvcl_track_reset;
  klass->release = gst_cvcl_track_release;
}
