#include "icp/gstcvclpairfilter.h"

#include "base/context-sharing.h"
#include "base/properties.h"
#include "icp/lateness.h"

/* How long a live stream with a full queue waits before it goes on without the other. */
#define LIVE_PATIENCE (100 * G_TIME_SPAN_MILLISECOND)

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
  GstCvclContext *context;
  CvclLateness lateness;

  GMutex lock;
  GCond changed;
  GstPad *sinks[CVCL_SIDES];
  CvclPairing pairing;
  gboolean flushing[CVCL_SIDES];
  /* The streams flush one after the other, and frames from after a seek must not meet older ones.
   */
  GThread *seeker;
  GstFlowReturn flow; /* of the last frame */
  gboolean busy; /* a thread is running steps, without the lock */

  /* Of the busy thread. */
  GstEvent *sent[CVCL_HEADERS];
  GstFlowReturn halt; /* unless OK, what every frame gets until a flush */
  gboolean discont;
} GstCvclPairFilterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCvclPairFilter, gst_cvcl_pair_filter, GST_TYPE_ELEMENT)

#define PRIVATE(self) \
  ((GstCvclPairFilterPrivate *) gst_cvcl_pair_filter_get_instance_private ( \
      GST_CVCL_PAIR_FILTER (self)))

static CvclSide
side_of (GstCvclPairFilter *self, GstPad *pad)
{
  return pad == PRIVATE (self)->sinks[CVCL_DEPTH] ? CVCL_DEPTH : CVCL_COLOR;
}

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

static GstFlowReturn
run_frames (GstCvclPairFilter *self, CvclStep *step)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  GstBuffer **output = &step->frames[step->output];
  g_autoptr (GError) error = NULL;

  if (*output && is_late (self, step)) {
    priv->discont = TRUE;
    return GST_FLOW_OK;
  }
  for (CvclSide side = 0; side < CVCL_SIDES; side++) {
    if (step->frames[side] && !step->infos[side].size)
      return GST_FLOW_NOT_NEGOTIATED;
  }
  if (*output)
    *output = gst_buffer_make_writable (*output);
  if (step->frames[CVCL_DEPTH] &&
      !GST_CVCL_PAIR_FILTER_GET_CLASS (self)->analyse (self, step, &error)) {
    /* The other stream has not seen the error, and must not cause a second one. */
    if (step->output == CVCL_COLOR)
      priv->halt = GST_FLOW_ERROR;
    return cvcl_element_post_error (self, error);
  }
  if (!*output)
    return GST_FLOW_OK;
  if (priv->discont)
    GST_BUFFER_FLAG_SET (*output, GST_BUFFER_FLAG_DISCONT);
  priv->discont = FALSE;
  return gst_pad_push (priv->src, g_steal_pointer (output));
}

/* Returns `flow` unless the step changes it. */
static GstFlowReturn
run_step (GstCvclPairFilter *self, CvclStep *step, GstFlowReturn flow)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  if (priv->halt == GST_FLOW_OK && !can_take_over (self, step)) {
    priv->halt = GST_FLOW_EOS;
    gst_pad_push_event (priv->src, gst_event_new_eos ());
  }
  if (priv->halt == GST_FLOW_OK)
    send_headers (self, step);
  if (step->event && priv->halt != GST_FLOW_EOS)
    gst_pad_push_event (priv->src, g_steal_pointer (&step->event));
  if (priv->halt != GST_FLOW_OK)
    return priv->halt;
  return step->frames[CVCL_DEPTH] || step->frames[CVCL_COLOR] ? run_frames (self, step) : flow;
}

/* The functions from here to submit() need the lock. */

static gboolean
any_flushing (const GstCvclPairFilterPrivate *priv)
{
  return priv->flushing[CVCL_DEPTH] || priv->flushing[CVCL_COLOR];
}

static CvclSide
follow_links (GstCvclPairFilterPrivate *priv)
{
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    priv->pairing.streams[side].linked = priv->sinks[side] && gst_pad_is_linked (priv->sinks[side]);
  return cvcl_pairing_get_output (&priv->pairing);
}

static void
run_steps (GstCvclPairFilter *self)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  CvclStep step;

  follow_links (priv);
  while (!any_flushing (priv) && cvcl_pairing_next (&priv->pairing, &step)) {
    GstFlowReturn flow = priv->flow;

    priv->busy = TRUE;
    g_mutex_unlock (&priv->lock);
    flow = run_step (self, &step, flow);
    cvcl_step_clear (&step);
    g_mutex_lock (&priv->lock);
    priv->busy = FALSE;
    /* A flush of one stream must not stop the other. */
    priv->flow = flow == GST_FLOW_FLUSHING && any_flushing (priv) ? GST_FLOW_OK : flow;
    g_cond_broadcast (&priv->changed);
  }
}

static gboolean
is_live (GstCvclPairFilterPrivate *priv, GstPad *pad)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean live = FALSE;

  g_mutex_unlock (&priv->lock);
  if (gst_pad_peer_query (pad, query))
    gst_query_parse_latency (query, &live, NULL, NULL);
  g_mutex_lock (&priv->lock);
  return live;
}

/* Waits until no other thread is busy and, for a frame, until its queue has room. */
static GstFlowReturn
wait_for_turn (GstCvclPairFilter *self, GstPad *pad, gboolean needs_room)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  CvclSide side = side_of (self, pad);
  gboolean live = needs_room && cvcl_pairing_is_full (&priv->pairing, side) && is_live (priv, pad);

  while (!priv->flushing[side]) {
    if (priv->busy || (priv->seeker && priv->seeker != g_thread_self ())) {
      g_cond_wait (&priv->changed, &priv->lock);
      continue;
    }
    run_steps (self);
    if (priv->flushing[side])
      break;
    if (!needs_room || !cvcl_pairing_is_full (&priv->pairing, side))
      return GST_FLOW_OK;
    if (priv->flow != GST_FLOW_OK)
      return priv->flow;
    if (!live)
      g_cond_wait (&priv->changed, &priv->lock);
    else if (!g_cond_wait_until (
                 &priv->changed, &priv->lock, g_get_monotonic_time () + LIVE_PATIENCE))
      priv->pairing.streams[!side].stalled |= !priv->busy;
  }
  return GST_FLOW_FLUSHING;
}

/* Takes a buffer or a serialized event, and runs every step that it makes possible. */
static GstFlowReturn
submit (GstCvclPairFilter *self, GstPad *pad, GstMiniObject *item)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&priv->lock);
  CvclSide side = side_of (self, pad);
  gboolean is_frame = GST_IS_BUFFER (item);
  GstFlowReturn flow = wait_for_turn (self, pad, is_frame);

  if (flow != GST_FLOW_OK) {
    gst_mini_object_unref (item);
    return flow;
  }
  if (!is_frame && GST_EVENT_TYPE (item) == GST_EVENT_STREAM_START && priv->flow == GST_FLOW_EOS)
    priv->flow = priv->halt = GST_FLOW_OK;
  cvcl_pairing_add (&priv->pairing, side, item);
  run_steps (self);
  return priv->flushing[side] ? GST_FLOW_FLUSHING : is_frame ? priv->flow : GST_FLOW_OK;
}

/* Sink pads */

static GstFlowReturn
sink_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  return submit (GST_CVCL_PAIR_FILTER (parent), pad, GST_MINI_OBJECT (buffer));
}

static void
set_flushing (GstCvclPairFilter *self, CvclSide side, gboolean flushing)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&priv->lock);

  priv->flushing[side] = flushing;
  g_cond_broadcast (&priv->changed);
}

static CvclSide
get_output (GstCvclPairFilter *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&PRIVATE (self)->lock);

  return follow_links (PRIVATE (self));
}

/* Downstream flushes while either stream does, since the thread of either may be blocked there. */
static gboolean
stop_flush (GstCvclPairFilter *self, CvclSide side, GstEvent *event)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  g_mutex_lock (&priv->lock);
  while (priv->busy)
    g_cond_wait (&priv->changed, &priv->lock);
  cvcl_pairing_flush (&priv->pairing, side);
  priv->flow = priv->halt = GST_FLOW_OK;
  gst_clear_event (&priv->sent[CVCL_HEADER_SEGMENT]);
  GST_CVCL_PAIR_FILTER_GET_CLASS (self)->reset (self);
  priv->flushing[side] = FALSE;
  priv->busy = TRUE;
  gboolean last = !any_flushing (priv), forwarded = TRUE;
  g_mutex_unlock (&priv->lock);

  cvcl_lateness_reset (&priv->lateness, GST_ELEMENT (self));
  if (last)
    forwarded = gst_pad_push_event (priv->src, event);
  else
    gst_event_unref (event);

  g_mutex_lock (&priv->lock);
  priv->busy = FALSE;
  g_cond_broadcast (&priv->changed);
  g_mutex_unlock (&priv->lock);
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
  CvclSide side = side_of (self, pad);
  GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_FLUSH_STOP)
    return stop_flush (self, side, event);
  if (type == GST_EVENT_CAPS && !describes_video (event)) {
    gst_event_unref (event);
    return FALSE;
  }
  if (GST_EVENT_IS_SERIALIZED (event))
    return submit (self, pad, GST_MINI_OBJECT (event)) == GST_FLOW_OK;
  if (type == GST_EVENT_FLUSH_START)
    set_flushing (self, side, TRUE);
  if (type == GST_EVENT_FLUSH_START || side == get_output (self))
    return gst_pad_push_event (PRIVATE (self)->src, event);
  gst_event_unref (event);
  return TRUE;
}

static gboolean
sink_activate (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstCvclPairFilter *self = GST_CVCL_PAIR_FILTER (parent);

  if (self)
    set_flushing (self, side_of (self, pad), !active);
  return mode == GST_PAD_MODE_PUSH;
}

/* The stream that goes out must suit downstream. While a pipeline is being linked, the depth pad
 * cannot know that colour will follow, so it does not insist. */
static void
answer_caps_query (GstCvclPairFilter *self, GstPad *pad, GstQuery *query)
{
  g_autoptr (GstCaps) possible = gst_pad_get_pad_template_caps (pad);
  CvclSide side = side_of (self, pad);
  GstCaps *filter;

  if (side == CVCL_COLOR || get_output (self) == CVCL_DEPTH) {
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
answer_allocation_query (GstCvclPairFilter *self, CvclSide side, GstQuery *query)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  g_mutex_lock (&priv->lock);
  gboolean ask = follow_links (priv) == side && priv->pairing.streams[side].items.length == 0;
  g_mutex_unlock (&priv->lock);
  if (ask)
    gst_pad_peer_query (priv->src, query);
  cvcl_allocation_refuse_crop_meta (query);
  cvcl_allocation_offer_pool (query, priv->context);
}

static gboolean
sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCvclPairFilter *self = GST_CVCL_PAIR_FILTER (parent);

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    answer_caps_query (self, pad, query);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION)
    answer_allocation_query (self, side_of (self, pad), query);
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

static void
set_seeker (GstCvclPairFilterPrivate *priv, GThread *seeker)
{
  g_mutex_lock (&priv->lock);
  priv->seeker = seeker;
  g_cond_broadcast (&priv->changed);
  g_mutex_unlock (&priv->lock);
}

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

  set_seeker (priv, g_thread_self ());
  gboolean handled = gst_pad_event_default (pad, parent, event);
  set_seeker (priv, NULL);
  return handled;
}

/* A colour frame may wait for a depth frame that is up to the tolerance later. */
static void
add_latency (GstCvclPairFilterPrivate *priv, GstQuery *query)
{
  GstClockTime min, max;
  gboolean live;

  g_mutex_lock (&priv->lock);
  GstClockTime own =
      follow_links (priv) == CVCL_COLOR ? cvcl_pairing_get_tolerance (&priv->pairing) : 0;
  g_mutex_unlock (&priv->lock);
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
    add_latency (PRIVATE (parent), query);
  return TRUE;
}

/* Element */

static GstPad *
request_new_pad (
    GstElement *element, GstPadTemplate *template, const gchar *name, const GstCaps *caps)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (element);

  g_mutex_lock (&priv->lock);
  GstPad *pad = priv->sinks[CVCL_COLOR] ? NULL : new_sink_pad (&color_template);
  if (pad)
    priv->sinks[CVCL_COLOR] = pad;
  g_mutex_unlock (&priv->lock);
  if (pad)
    gst_element_add_pad (element, pad);
  return pad;
}

static void
release_pad (GstElement *element, GstPad *pad)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (element);
  g_autoptr (GstPad) held = gst_object_ref (pad);

  gst_pad_set_active (pad, FALSE);
  gst_element_remove_pad (element, pad);

  g_mutex_lock (&priv->lock);
  priv->sinks[CVCL_COLOR] = NULL;
  priv->flushing[CVCL_COLOR] = FALSE;
  cvcl_pairing_reset (&priv->pairing, CVCL_COLOR);
  g_cond_broadcast (&priv->changed);
  /* A depth stream that has ended has no thread left to take its last frames out. */
  if (!priv->busy && GST_PAD_IS_EOS (priv->sinks[CVCL_DEPTH]))
    run_steps (GST_CVCL_PAIR_FILTER (element));
  g_mutex_unlock (&priv->lock);
}

static void
forget_streams (GstCvclPairFilter *self)
{
  GstCvclPairFilterPrivate *priv = PRIVATE (self);

  g_mutex_lock (&priv->lock);
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    cvcl_pairing_reset (&priv->pairing, side);
  for (guint i = 0; i < CVCL_HEADERS; i++)
    gst_clear_event (&priv->sent[i]);
  priv->flow = priv->halt = GST_FLOW_OK;
  priv->discont = FALSE;
  g_mutex_unlock (&priv->lock);
  cvcl_lateness_reset (&priv->lateness, GST_ELEMENT (self));
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCvclPairFilter *self = GST_CVCL_PAIR_FILTER (element);
  GstCvclPairFilterClass *klass = GST_CVCL_PAIR_FILTER_GET_CLASS (self);
  gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  g_autoptr (GError) error = NULL;

  if (starting && !(PRIVATE (self)->context = klass->start (self, &error))) {
    klass->stop (self);
    cvcl_element_post_error (self, error);
    return GST_STATE_CHANGE_FAILURE;
  }

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_cvcl_pair_filter_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starting && result == GST_STATE_CHANGE_FAILURE)) {
    forget_streams (self);
    klass->stop (self);
  }
  return result;
}

static void
finalize (GObject *object)
{
  g_mutex_clear (&PRIVATE (object)->lock);
  g_cond_clear (&PRIVATE (object)->changed);
  G_OBJECT_CLASS (gst_cvcl_pair_filter_parent_class)->finalize (object);
}

static void
gst_cvcl_pair_filter_class_init (GstCvclPairFilterClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  cvcl_properties_install (klass, &table);
  cvcl_element_class_install_device_name (klass);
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

  g_mutex_init (&priv->lock);
  g_cond_init (&priv->changed);
  forget_streams (self);

  priv->sinks[CVCL_DEPTH] = new_sink_pad (&depth_template);
  priv->src = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_event_function (priv->src, src_event);
  gst_pad_set_query_function (priv->src, src_query);
  gst_pad_use_fixed_caps (priv->src);
  gst_element_add_pad (GST_ELEMENT (self), priv->sinks[CVCL_DEPTH]);
  gst_element_add_pad (GST_ELEMENT (self), priv->src);
}
