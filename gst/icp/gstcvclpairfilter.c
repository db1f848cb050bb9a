#include "icp/gstcvclpairfilter.h"

#include "base/context-sharing.h"
#include "icp/junction.h"
#include "icp/lateness.h"
#include "vision/detector/properties.h"
#include "vision/icp/registration.h"

#undef GST_CAT_DEFAULT
#define GST_CAT_DEFAULT cvcl_icp_debug ()

/* So many colour frames in a row without depth earn a warning. */
#define MAX_UNPAIRED 100

typedef struct {
  gboolean qos;
} Params;

static const CvclProperty properties[] = {
  CVCL_PROP_BOOL (Params, qos, "qos", "Drop frames that would reach the sink too late", TRUE,
      GST_PARAM_MUTABLE_PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclpairfilter", Params, properties);

static GstStaticPadTemplate depth_template = GST_STATIC_PAD_TEMPLATE ("depth", GST_PAD_SINK,
    GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_VIDEO_CAPS_MAKE ("{ GRAY16_LE, GRAY16_BE }")));
static GstStaticPadTemplate color_template = GST_STATIC_PAD_TEMPLATE (
    "color", GST_PAD_SINK, GST_PAD_REQUEST, GST_STATIC_CAPS (CVCL_VIDEO_CAPS));
static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CVCL_VIDEO_CAPS));

typedef struct {
  GstPad *src;
  CvclLateness lateness;
  CvclJunction junction;

  /* Of the thread that has the turn. */
  CvclBatch *batch;
  CvclFrame *frames[CVCL_SIDES];
  guint since_analysed; /* frames, counting the analysed one; 0 if the next is the first */
  GstEvent *sent[CVCL_HEADERS];
  gboolean discont;
  guint64 unpaired;
} GstCvclPairFilterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCvclPairFilter, gst_cvcl_pair_filter, GST_TYPE_ELEMENT)

#define PRIVATE(self) \
  ((GstCvclPairFilterPrivate *) gst_cvcl_pair_filter_get_instance_private ( \
      GST_CVCL_PAIR_FILTER (self)))

#define JUNCTION(self) (&PRIVATE (self)->junction)

/* Steps */

/* When the colour ends early the depth frames take over, if downstream can take them. */
static gboolean
can_take_over (GstCvclPairFilter *self, const CvclStep *step)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  GstEvent *header = step->headers[CVCL_HEADER_CAPS];
  GstCaps *caps;

  if (!step->color_ended || step->output != CVCL_DEPTH || !header ||
      header == priv->sent[CVCL_HEADER_CAPS])
    return TRUE;
  gst_event_parse_caps (header, &caps);
  if (gst_pad_peer_query_accept_caps (priv->src, caps))
    return TRUE;
  GST_ELEMENT_WARNING (self, STREAM, FORMAT,
      ("The colour stream ended before the depth stream, and downstream does not accept depth "
       "frames, so the output ends here. Put videoconvert after this element to go on."),
      (NULL));
  return FALSE;
}

static void
send_headers (GstCvclPairFilter *self, const CvclStep *step)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  for (guint i = 0; i < CVCL_HEADERS; i++) {
    if (step->headers[i] && gst_event_replace (&priv->sent[i], step->headers[i]))
      gst_pad_push_event (priv->src, gst_event_ref (step->headers[i]));
  }
}

static gboolean
is_late (GstCvclPairFilter *self, const CvclStep *step)
{
  g_autoptr (CvclSettings) settings = cvcl_settings_get (self, &table);

  return ((const Params *) settings->params)->qos &&
      cvcl_lateness_check (&PRIVATE (self)->lateness, GST_ELEMENT (self), &step->segment,
          step->frames[step->output]);
}

static void
count_unpaired (GstCvclPairFilter *self, const CvclStep *step)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  if (!step->frames[CVCL_COLOR])
    return;
  priv->unpaired = step->frames[CVCL_DEPTH] ? 0 : priv->unpaired + 1;
  if (priv->unpaired)
    GST_LOG_OBJECT (self, "no depth for the colour at %" GST_TIME_FORMAT,
        GST_TIME_ARGS (step->frames[CVCL_COLOR]->pts));
  if (priv->unpaired == MAX_UNPAIRED)
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
        ("No depth frame has matched the last %d colour frames, so they carry no pose. Check that "
         "the depth stream is running, and that both streams have timestamps from one clock.",
            MAX_UNPAIRED),
        (NULL));
}

static void
reset (GstCvclPairFilter *self, const gchar *cause)
{
  GST_DEBUG_OBJECT (self, "forgetting earlier frames, on %s", cause);
  PRIVATE (self)->since_analysed = 0;
  GST_CVCL_PAIR_FILTER_GET_CLASS (self)->reset (self);
}

static gboolean
analyse (GstCvclPairFilter *self, const CvclStep *step, GError **error)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  GstBuffer *depth = step->frames[CVCL_DEPTH], *output = step->frames[step->output];
  CvclFrame *open[CVCL_SIDES] = { NULL, NULL };
  guint interval = cvcl_element_get_interval (self);

  /* A frame with no output only bridges a gap, which an interval asks to leave. */
  if (!cvcl_buffer_has_pixels (depth) ||
      !(output ? cvcl_is_due (interval, &priv->since_analysed) : interval == 1))
    return TRUE;

  GstBuffer *color = step->frames[CVCL_COLOR];
  CvclSide last =
      color && !GST_BUFFER_FLAG_IS_SET (color, GST_BUFFER_FLAG_GAP) ? CVCL_COLOR : CVCL_DEPTH;
  gboolean ok = TRUE;
  for (CvclSide side = 0; side <= last && ok; side++) {
    open[side] = priv->frames[side];
    ok = cvcl_frame_open (open[side], step->frames[side], &step->infos[side], error);
  }
  ok = ok &&
      GST_CVCL_PAIR_FILTER_GET_CLASS (self)->analyse (
          self, open[CVCL_DEPTH], open[CVCL_COLOR], depth->pts, output, error);
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    ok &= cvcl_frame_close (priv->frames[side], ok ? error : NULL);
  return ok;
}

static GstFlowReturn
run_frames (GstCvclPairFilter *self, CvclStep *step)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  GstBuffer **output = &step->frames[step->output];
  g_autoptr (GError) error = NULL;

  count_unpaired (self, step);
  if (step->new_stream)
    reset (self, "a new stream");
  if (*output && is_late (self, step)) {
    GST_DEBUG_OBJECT (self, "dropping a late frame");
    priv->discont = TRUE;
    return GST_FLOW_OK;
  }
  for (CvclSide side = 0; side < CVCL_SIDES; side++) {
    if (step->frames[side] && !step->infos[side].size)
      return GST_FLOW_NOT_NEGOTIATED;
  }
  if (*output)
    *output = gst_buffer_make_writable (*output);
  if (!analyse (self, step, &error)) {
    /* The other stream has not seen the error, and must not cause a second one. */
    if (step->output == CVCL_COLOR)
      priv->junction.halt = GST_FLOW_ERROR;
    return cvcl_element_post_error (self, error);
  }
  if (!*output)
    return GST_FLOW_OK;
  if (priv->discont)
    GST_BUFFER_FLAG_SET (*output, GST_BUFFER_FLAG_DISCONT);
  priv->discont = FALSE;
  return gst_pad_push (priv->src, g_steal_pointer (output));
}

static GstFlowReturn
run_step (gpointer self, CvclStep *step, GstFlowReturn flow)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  if (priv->junction.halt == GST_FLOW_OK && !can_take_over (self, step)) {
    priv->junction.halt = GST_FLOW_EOS;
    gst_pad_push_event (priv->src, gst_event_new_eos ());
  }
  if (priv->junction.halt == GST_FLOW_OK)
    send_headers (self, step);
  if (step->event && priv->junction.halt != GST_FLOW_EOS)
    gst_pad_push_event (priv->src, g_steal_pointer (&step->event));
  if (priv->junction.halt != GST_FLOW_OK)
    return priv->junction.halt;
  return step->frames[CVCL_DEPTH] || step->frames[CVCL_COLOR] ? run_frames (self, step) : flow;
}

/* Sink pads */

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  return cvcl_junction_submit (JUNCTION (parent), pad, GST_MINI_OBJECT (buffer));
}

/* Downstream flushes while either stream does, since the thread of either may be blocked there. */
static gboolean
stop_flush (GstCvclPairFilter *self, GstPad *pad, GstEvent *event)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  gboolean last = cvcl_junction_stop_flush (&priv->junction, pad), forwarded = TRUE;

  gst_clear_event (&priv->sent[CVCL_HEADER_SEGMENT]);
  reset (self, "a flush");
  cvcl_lateness_reset (&priv->lateness, GST_ELEMENT (self));
  if (last)
    forwarded = gst_pad_push_event (priv->src, event);
  else
    gst_event_unref (event);
  cvcl_junction_end_turn (&priv->junction);
  return forwarded;
}

static gboolean
describes_video (GstEvent *event)
{
  GstVideoInfo info;
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  return gst_video_info_from_caps (&info, caps);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCvclPairFilter *self = GST_CVCL_PAIR_FILTER (parent);
  GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_FLUSH_STOP)
    return stop_flush (self, pad, event);
  if (type == GST_EVENT_CAPS && !describes_video (event)) {
    gst_event_unref (event);
    return FALSE;
  }
  if (GST_EVENT_IS_SERIALIZED (event))
    return cvcl_junction_submit (JUNCTION (self), pad, GST_MINI_OBJECT (event)) == GST_FLOW_OK;
  if (type == GST_EVENT_FLUSH_START)
    cvcl_junction_set_flushing (JUNCTION (self), pad, TRUE);
  if (type == GST_EVENT_FLUSH_START || cvcl_junction_is_output (JUNCTION (self), pad))
    return gst_pad_push_event (PRIVATE (self)->src, event);
  gst_event_unref (event);
  return TRUE;
}

static gboolean
sink_activate (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  if (parent)
    cvcl_junction_set_flushing (JUNCTION (parent), pad, !active);
  return mode == GST_PAD_MODE_PUSH;
}

/* The stream that goes out must suit downstream. While a pipeline is being linked, the depth pad
 * cannot know that colour will follow, so it does not insist. */
static void
answer_caps_query (GstCvclPairFilter *self, GstPad *pad, GstQuery *query)
{
  g_autoptr (GstCaps) possible = gst_pad_get_pad_template_caps (pad);
  CvclSide side = cvcl_junction_get_side (JUNCTION (self), pad);
  GstCaps *filter;

  if (side == CVCL_COLOR || cvcl_junction_is_output (JUNCTION (self), pad)) {
    g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (PRIVATE (self)->src, NULL);
    g_autoptr (GstCaps) both = gst_caps_intersect_full (wanted, possible, GST_CAPS_INTERSECT_FIRST);

    if (side == CVCL_COLOR || !gst_caps_is_empty (both))
      gst_caps_replace (&possible, both);
  }
  gst_query_parse_caps (query, &filter);

  g_autoptr (GstCaps) result = filter
      ? gst_caps_intersect_full (filter, possible, GST_CAPS_INTERSECT_FIRST)
      : gst_caps_ref (possible);
  gst_query_set_caps_result (query, result);
}

/* Downstream has a say only about the stream that goes out, once it has seen that stream's caps. */
static void
answer_allocation_query (GstCvclPairFilter *self, GstPad *pad, GstQuery *query)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  if (cvcl_junction_is_sent (&priv->junction, pad))
    gst_pad_peer_query (priv->src, query);
  cvcl_allocation_refuse_crop_meta (query);
  cvcl_allocation_offer_pool (query, GST_ELEMENT (self));
}

static gboolean
sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCvclPairFilter *self = GST_CVCL_PAIR_FILTER (parent);

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    answer_caps_query (self, pad, query);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION)
    answer_allocation_query (self, pad, query);
  else if (!cvcl_element_answer_context_query (GST_ELEMENT (self), query))
    return gst_pad_query_default (pad, parent, query);
  return TRUE;
}

static GstPad *
new_sink_pad (GstStaticPadTemplate *template)
{
  GstPad *pad = gst_pad_new_from_static_template (template, template->name_template);

  gst_pad_set_chain_function (pad, sink_chain);
  gst_pad_set_event_function (pad, sink_event);
  gst_pad_set_query_function (pad, sink_query);
  gst_pad_set_activatemode_function (pad, sink_activate);
  GST_PAD_SET_ACCEPT_TEMPLATE (pad);
  return pad;
}

/* Source pad */

static gboolean
src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (parent);
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;

  if (GST_EVENT_TYPE (event) == GST_EVENT_QOS)
    cvcl_lateness_update (&priv->lateness, GST_ELEMENT (parent), event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK)
    gst_event_parse_seek (event, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
  if (!(flags & GST_SEEK_FLAG_FLUSH))
    return gst_pad_event_default (pad, parent, event);

  cvcl_junction_set_seeking (&priv->junction, TRUE);
  gboolean handled = gst_pad_event_default (pad, parent, event);
  cvcl_junction_set_seeking (&priv->junction, FALSE);
  return handled;
}

static void
add_latency (GstQuery *query, GstClockTime own)
{
  GstClockTime min, max;
  gboolean live;

  gst_query_parse_latency (query, &live, &min, &max);
  gst_query_set_latency (query, live, min + own, GST_CLOCK_TIME_IS_VALID (max) ? max + own : max);
}

static gboolean
src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (cvcl_element_answer_context_query (GST_ELEMENT (parent), query))
    return TRUE;
  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    add_latency (query, cvcl_junction_get_latency (JUNCTION (parent)));
  return TRUE;
}

/* Element */

static GstPad *
request_new_pad (
    GstElement *element, GstPadTemplate *template, const gchar *name, const GstCaps *caps)
{
  g_autoptr (GstPad) pad = gst_object_ref_sink (new_sink_pad (&color_template));

  if (!cvcl_junction_add_color (JUNCTION (element), pad))
    return NULL;
  gst_element_add_pad (element, pad);
  return pad;
}

static void
release_pad (GstElement *element, GstPad *pad)
{
  gst_pad_set_active (pad, FALSE);
  cvcl_junction_remove_color (JUNCTION (element));
  gst_element_remove_pad (element, pad);
}

static gboolean
start (GstCvclPairFilter *self, GError **error)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  if (!(priv->batch = cvcl_element_open_device (self, error)))
    return FALSE;
  GST_INFO_OBJECT (self, "starting on %s", priv->batch->device->name);
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    priv->frames[side] = cvcl_frame_new (priv->batch);
  cvcl_lateness_reset (&priv->lateness, GST_ELEMENT (self));
  return TRUE;
}

static void
stop (GstCvclPairFilter *self)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  cvcl_junction_reset (&priv->junction);
  reset (self, "stopping");
  GST_CVCL_PAIR_FILTER_GET_CLASS (self)->release (self);
  for (guint i = 0; i < CVCL_HEADERS; i++)
    gst_clear_event (&priv->sent[i]);
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    g_clear_pointer (&priv->frames[side], cvcl_frame_free);
  g_clear_pointer (&priv->batch, cvcl_batch_free);
  cvcl_element_release_context (GST_ELEMENT (self));
  priv->discont = FALSE;
  priv->unpaired = 0;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCvclPairFilter *self = GST_CVCL_PAIR_FILTER (element);
  gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  g_autoptr (GError) error = NULL;
  GstStateChangeReturn result = starting && !start (self, &error)
      ? GST_STATE_CHANGE_FAILURE
      : GST_ELEMENT_CLASS (gst_cvcl_pair_filter_parent_class)->change_state (element, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starting && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  if (error)
    cvcl_element_post_error (self, error);
  return result;
}

static void
finalize (GObject *object)
{
  cvcl_junction_clear (JUNCTION (object));
  G_OBJECT_CLASS (gst_cvcl_pair_filter_parent_class)->finalize (object);
}

static void
gst_cvcl_pair_filter_class_init (GstCvclPairFilterClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  cvcl_properties_install (klass, &table);
  gst_element_class_add_static_pad_template (element_class, &depth_template);
  gst_element_class_add_static_pad_template (element_class, &color_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  G_OBJECT_CLASS (klass)->finalize = finalize;
  element_class->request_new_pad = request_new_pad;
  element_class->release_pad = release_pad;
  element_class->change_state = change_state;
}

static void
gst_cvcl_pair_filter_init (GstCvclPairFilter *self)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  GstPad *depth = new_sink_pad (&depth_template);

  cvcl_junction_init (&priv->junction, depth, run_step, self);
  priv->src = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_event_function (priv->src, src_event);
  gst_pad_set_query_function (priv->src, src_query);
  gst_pad_use_fixed_caps (priv->src);
  gst_element_add_pad (GST_ELEMENT (self), depth);
  gst_element_add_pad (GST_ELEMENT (self), priv->src);
}
