#include "icp/junction.h"

/* How long a live stream with a full queue waits before it goes on without the other. */
#define LIVE_PATIENCE (100 * G_TIME_SPAN_MILLISECOND)

#define HOLD_LOCK(self) g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(self)->lock)

void
cvcl_junction_init (CvclJunction *self, GstPad *depth, CvclStepFunc run_step, gpointer owner)
{
  *self = (CvclJunction){ .run_step = run_step, .owner = owner, .sinks = { depth } };
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  cvcl_junction_reset (self);
}

void
cvcl_junction_clear (CvclJunction *self)
{
  cvcl_junction_reset (self);
  g_mutex_clear (&self->lock);
  g_cond_clear (&self->changed);
}

void
cvcl_junction_reset (CvclJunction *self)
{
  HOLD_LOCK (self);

  while (self->busy)
    g_cond_wait (&self->changed, &self->lock);
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    cvcl_pairing_reset (&self->pairing, side);
  self->flow = self->halt = GST_FLOW_OK;
}

CvclSide
cvcl_junction_get_side (const CvclJunction *self, GstPad *pad)
{
  return pad == self->sinks[CVCL_DEPTH] ? CVCL_DEPTH : CVCL_COLOR;
}

/* A depth stream may be waiting for colour that will now never come. */
static void
on_unlinked (GstPad *pad, GstPad *peer, CvclJunction *self)
{
  HOLD_LOCK (self);

  g_cond_broadcast (&self->changed);
}

/* The static functions from here on need the lock. */

static gboolean
any_flushing (const CvclJunction *self)
{
  return self->flushing[CVCL_DEPTH] || self->flushing[CVCL_COLOR];
}

static CvclSide
follow_links (CvclJunction *self)
{
  for (CvclSide side = 0; side < CVCL_SIDES; side++)
    self->pairing.streams[side].linked = self->sinks[side] && gst_pad_is_linked (self->sinks[side]);
  return cvcl_pairing_get_output (&self->pairing);
}

static void
run_steps (CvclJunction *self)
{
  CvclStep step;

  follow_links (self);
  while (!any_flushing (self) && cvcl_pairing_next (&self->pairing, &step)) {
    GstFlowReturn flow = self->flow;

    self->busy = TRUE;
    g_mutex_unlock (&self->lock);
    flow = self->run_step (self->owner, &step, flow);
    cvcl_step_clear (&step);
    g_mutex_lock (&self->lock);
    self->busy = FALSE;
    /* A flush of one stream must not stop the other. */
    self->flow = flow == GST_FLOW_FLUSHING && any_flushing (self) ? GST_FLOW_OK : flow;
    g_cond_broadcast (&self->changed);
  }
}

static gboolean
is_live (CvclJunction *self, GstPad *pad)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean live = FALSE;

  g_mutex_unlock (&self->lock);
  if (gst_pad_peer_query (pad, query))
    gst_query_parse_latency (query, &live, NULL, NULL);
  g_mutex_lock (&self->lock);
  return live;
}

/* Waits until no other thread is busy and, for a frame, until its queue has room. */
static GstFlowReturn
wait_for_turn (CvclJunction *self, GstPad *pad, gboolean needs_room)
{
  CvclSide side = cvcl_junction_get_side (self, pad);
  gboolean live = needs_room && cvcl_pairing_is_full (&self->pairing, side) && is_live (self, pad);

  while (!self->flushing[side]) {
    if (self->busy || (self->seeker && self->seeker != g_thread_self ())) {
      g_cond_wait (&self->changed, &self->lock);
      continue;
    }
    run_steps (self);
    if (self->flushing[side])
      break;
    if (!needs_room || !cvcl_pairing_is_full (&self->pairing, side))
      return GST_FLOW_OK;
    if (self->flow != GST_FLOW_OK)
      return self->flow;
    if (!live)
      g_cond_wait (&self->changed, &self->lock);
    else if (!g_cond_wait_until (
                 &self->changed, &self->lock, g_get_monotonic_time () + LIVE_PATIENCE))
      self->pairing.streams[!side].stalled |= !self->busy;
  }
  return GST_FLOW_FLUSHING;
}

GstFlowReturn
cvcl_junction_submit (CvclJunction *self, GstPad *pad, GstMiniObject *item)
{
  HOLD_LOCK (self);
  CvclSide side = cvcl_junction_get_side (self, pad);
  gboolean is_frame = GST_IS_BUFFER (item);
  GstFlowReturn flow = wait_for_turn (self, pad, is_frame);

  if (flow != GST_FLOW_OK) {
    gst_mini_object_unref (item);
    return flow;
  }
  if (!is_frame && GST_EVENT_TYPE (item) == GST_EVENT_STREAM_START && self->flow == GST_FLOW_EOS)
    self->flow = self->halt = GST_FLOW_OK;
  cvcl_pairing_add (&self->pairing, side, item);
  run_steps (self);
  return self->flushing[side] ? GST_FLOW_FLUSHING : is_frame ? self->flow : GST_FLOW_OK;
}

gboolean
cvcl_junction_add_color (CvclJunction *self, GstPad *pad)
{
  HOLD_LOCK (self);

  if (self->sinks[CVCL_COLOR])
    return FALSE;
  self->sinks[CVCL_COLOR] = pad;
  g_signal_connect (pad, "unlinked", G_CALLBACK (on_unlinked), self);
  return TRUE;
}

void
cvcl_junction_remove_color (CvclJunction *self)
{
  HOLD_LOCK (self);

  g_signal_handlers_disconnect_by_data (self->sinks[CVCL_COLOR], self);
  self->sinks[CVCL_COLOR] = NULL;
  self->flushing[CVCL_COLOR] = FALSE;
  cvcl_pairing_reset (&self->pairing, CVCL_COLOR);
  g_cond_broadcast (&self->changed);
  /* A depth stream that has ended has no thread left to take its last frames out. */
  if (!self->busy && GST_PAD_IS_EOS (self->sinks[CVCL_DEPTH]))
    run_steps (self);
}

void
cvcl_junction_set_flushing (CvclJunction *self, GstPad *pad, gboolean flushing)
{
  HOLD_LOCK (self);

  self->flushing[cvcl_junction_get_side (self, pad)] = flushing;
  g_cond_broadcast (&self->changed);
}

gboolean
cvcl_junction_stop_flush (CvclJunction *self, GstPad *pad)
{
  HOLD_LOCK (self);
  CvclSide side = cvcl_junction_get_side (self, pad);

  while (self->busy)
    g_cond_wait (&self->changed, &self->lock);
  self->busy = TRUE;
  cvcl_pairing_flush (&self->pairing, side);
  self->flow = self->halt = GST_FLOW_OK;
  self->flushing[side] = FALSE;
  return !any_flushing (self);
}

void
cvcl_junction_end_turn (CvclJunction *self)
{
  HOLD_LOCK (self);

  self->busy = FALSE;
  g_cond_broadcast (&self->changed);
}

void
cvcl_junction_set_seeking (CvclJunction *self, gboolean seeking)
{
  HOLD_LOCK (self);

  self->seeker = seeking ? g_thread_self () : NULL;
  g_cond_broadcast (&self->changed);
}

gboolean
cvcl_junction_is_output (CvclJunction *self, GstPad *pad)
{
  HOLD_LOCK (self);

  return follow_links (self) == cvcl_junction_get_side (self, pad);
}

gboolean
cvcl_junction_is_sent (CvclJunction *self, GstPad *pad)
{
  HOLD_LOCK (self);
  CvclSide side = cvcl_junction_get_side (self, pad);

  return follow_links (self) == side && self->pairing.streams[side].items.length == 0;
}

GstClockTime
cvcl_junction_get_latency (CvclJunction *self)
{
  HOLD_LOCK (self);

  return follow_links (self) == CVCL_COLOR ? cvcl_pairing_get_tolerance (&self->pairing) : 0;
}
