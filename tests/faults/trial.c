#include "faults/trial.h"

#define TRIAL_KEY "trial"
#define FRAME_TIME (GST_SECOND / 30)
#define PATIENCE (5 * G_TIME_SPAN_MINUTE)

static GstBusSyncReply
note_message (GstBus *bus, GstMessage *message, gpointer data)
{
  GstMessageType type = GST_MESSAGE_TYPE (message);
  GstObject *source = type == GST_MESSAGE_ERROR || type == GST_MESSAGE_QOS ? message->src : NULL;
  Trial *trial = NULL;

  /* A source that stops adds an error of its own, which is not the trial's. */
  for (; source && !trial; source = GST_OBJECT_PARENT (source))
    trial = g_object_get_data (G_OBJECT (source), TRIAL_KEY);
  if (trial) {
    g_mutex_lock (&trial->lock);
    trial->late += type == GST_MESSAGE_QOS && message->src != GST_OBJECT (trial->sink);
    if (type == GST_MESSAGE_ERROR && trial->errors++ == 0)
      gst_message_parse_error (message, &trial->error, NULL);
    g_cond_broadcast (&trial->changed);
    g_mutex_unlock (&trial->lock);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstPadProbeReturn
note_pixels (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Trial *trial = data;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  if (caps && !trial->unrecorded)
    trial->checksum = clip_checksum (caps, info->data);
  return GST_PAD_PROBE_OK;
}

/* Trackers of boxes and of points rightly do not hand out an id again after a flush. */
static void
record_line (Trial *trial, GstBuffer *buffer)
{
  gsize size = gst_buffer_get_size (buffer);
  g_autofree gchar *json = g_malloc0 (size + 1);

  gst_buffer_extract (buffer, 0, json, size);
  g_string_append_printf (trial->record, "%08x ", trial->checksum);

  for (const gchar *at = strstr (json, "\"width\""); *at;) {
    gboolean point_ids = g_str_has_prefix (at, "\"ids\":[");

    if (point_ids || g_str_has_prefix (at, "\"track\":")) {
      const gchar *number = strchr (at, point_ids ? '[' : ':') + 1;

      g_string_append_len (trial->record, at, number - at);
      at = number + strspn (number, point_ids ? "0123456789," : "0123456789");
    } else {
      g_string_append_c (trial->record, *at++);
    }
  }
}

static GstPadProbeReturn
note_output (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Trial *trial = data;

  g_mutex_lock (&trial->lock);
  if (GST_IS_BUFFER (info->data)) {
    trial->frames++;
    if (!trial->unrecorded)
      record_line (trial, info->data);
  } else if (GST_EVENT_TYPE (info->data) == GST_EVENT_FLUSH_STOP) {
    g_string_truncate (trial->record, 0);
    trial->frames = 0;
    trial->ended = FALSE;
  } else {
    trial->gaps += GST_EVENT_TYPE (info->data) == GST_EVENT_GAP;
    trial->ended |= GST_EVENT_TYPE (info->data) == GST_EVENT_EOS;
  }
  g_cond_broadcast (&trial->changed);
  g_mutex_unlock (&trial->lock);
  return GST_PAD_PROBE_OK;
}

GstElement *
trial_pipeline_new (GstCvclContext *context)
{
  GstElement *pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  g_autoptr (GstContext) wrapped = context ? gst_cvcl_context_to_gst_context (context) : NULL;

  gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), note_message, NULL, NULL);
  if (wrapped)
    gst_element_set_context (pipeline, wrapped);
  return pipeline;
}

Trial *
trial_add (GstElement *pipeline, const Subject *subject, GstElement *upstream)
{
  g_autofree gchar *description = g_strdup_printf (
      "identity ! %s ! cvcljsonenc name=json descriptors=true ! fakesink name=sink async=false",
      subject->chain);
  g_autoptr (GError) error = NULL;
  Trial *trial = g_new0 (Trial, 1);

  trial->subject = subject;
  trial->record = g_string_new (NULL);
  trial->pipeline = gst_object_ref (pipeline);
  trial->bin = gst_parse_bin_from_description (description, TRUE, &error);
  g_assert_no_error (error);
  g_object_set_data (G_OBJECT (trial->bin), TRIAL_KEY, trial);
  gst_bin_add (GST_BIN (pipeline), gst_object_ref_sink (trial->bin));
  trial->it = gst_bin_get_by_name (GST_BIN (trial->bin), "it");
  trial->sink = gst_bin_get_by_name (GST_BIN (trial->bin), "sink");

  g_autoptr (GstElement) json = gst_bin_get_by_name (GST_BIN (trial->bin), "json");
  gst_pad_add_probe (json->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, note_pixels, trial, NULL);
  gst_pad_add_probe (trial->sink->sinkpads->data,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM |
          GST_PAD_PROBE_TYPE_EVENT_FLUSH,
      note_output, trial, NULL);
  if (upstream) {
    gst_bin_add (GST_BIN (pipeline), upstream);
    g_assert_true (gst_element_link (upstream, trial->bin));
  }
  return trial;
}

Trial *
trial_new (const Subject *subject, GstCvclContext *context, GstElement *upstream)
{
  g_autoptr (GstElement) pipeline = trial_pipeline_new (context);
  Trial *trial = trial_add (pipeline, subject, upstream);

  if (!upstream) {
    trial->pad = gst_object_ref_sink (gst_pad_new ("src", GST_PAD_SRC));
    g_assert_cmpint (gst_pad_link (trial->pad, trial->bin->sinkpads->data), ==, GST_PAD_LINK_OK);
  }
  return trial;
}

void
trial_free (Trial *trial)
{
  trial_stop (trial);
  gst_clear_object (&trial->pad);
  gst_object_unref (trial->it);
  gst_object_unref (trial->sink);
  gst_object_unref (trial->bin);
  gst_object_unref (trial->pipeline);
  g_string_free (trial->record, TRUE);
  g_clear_error (&trial->error);
  g_free (trial);
}

void
trial_set (Trial *trial, const gchar *settings)
{
  g_auto (GStrv) words = g_strsplit_set (settings ? settings : "", " =", -1);

  for (gchar **word = words; word[0] && word[1]; word += 2) {
    g_assert_nonnull (g_object_class_find_property (G_OBJECT_GET_CLASS (trial->it), word[0]));
    gst_util_set_object_arg (G_OBJECT (trial->it), word[0], word[1]);
  }
}

gboolean
trial_start (Trial *trial)
{
  g_string_truncate (trial->record, 0);
  g_clear_error (&trial->error);
  trial->pushed = trial->frames = trial->errors = 0;
  trial->ended = FALSE;
  if (gst_element_set_state (trial->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    return FALSE;
  if (trial->pad) {
    gst_pad_set_active (trial->pad, TRUE);
    gst_pad_push_event (trial->pad, gst_event_new_stream_start ("trial"));
  }
  return TRUE;
}

static void
drop_pool (Trial *trial)
{
  if (trial->pool)
    gst_buffer_pool_set_active (trial->pool, FALSE);
  gst_clear_object (&trial->pool);
}

void
trial_stop (Trial *trial)
{
  gst_element_set_state (trial->pipeline, GST_STATE_NULL);
  if (trial->pad)
    gst_pad_set_active (trial->pad, FALSE);
  drop_pool (trial);
}

static void
send_segment (Trial *trial)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (trial->pad, gst_event_new_segment (&segment));
}

GstBuffer *
trial_prepare (Trial *trial, GstSample *frame)
{
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (trial->pad);
  GstCaps *caps = gst_sample_get_caps (frame);

  if (!current || !gst_caps_is_equal (current, caps)) {
    gst_pad_push_event (trial->pad, gst_event_new_caps (caps));
    drop_pool (trial);
  }
  if (!current)
    send_segment (trial);
  if (trial->pooled && !trial->pool) {
    g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);

    /* A tee offers none. */
    if (gst_pad_peer_query (trial->pad, query) && gst_query_get_n_allocation_pools (query) > 0)
      gst_query_parse_nth_allocation_pool (query, 0, &trial->pool, NULL, NULL, NULL);
    g_assert_true (!trial->pool || gst_buffer_pool_set_active (trial->pool, TRUE));
  }
  return trial->pool ? test_pool_fill (trial->pool, frame)
                     : gst_buffer_copy (gst_sample_get_buffer (frame));
}

GstFlowReturn
trial_push (Trial *trial, GstBuffer *buffer)
{
  if (!trial->untimed) {
    GST_BUFFER_PTS (buffer) = trial->pushed++ * FRAME_TIME;
    GST_BUFFER_DURATION (buffer) = FRAME_TIME;
  }
  return gst_pad_push (trial->pad, buffer);
}

GstFlowReturn
trial_push_frame (Trial *trial, Clip clip, guint index)
{
  g_autoptr (GstSample) frame = clip_frame (trial->subject, clip, index);

  return trial_push (trial, trial_prepare (trial, frame));
}

void
trial_flush (Trial *trial)
{
  g_assert_true (gst_pad_push_event (trial->pad, gst_event_new_flush_start ()));
  g_assert_true (gst_pad_push_event (trial->pad, gst_event_new_flush_stop (TRUE)));
  send_segment (trial);
  trial->pushed = 0;
}

gchar *
trial_play (Trial *trial, Clip clip)
{
  for (guint i = 0; i < CLIP_FRAMES; i++)
    if (trial_push_frame (trial, clip, i) != GST_FLOW_OK)
      break;
  return trial_take_record (trial);
}

void
trial_wait (Trial *trial, guint frames)
{
  g_mutex_lock (&trial->lock);
  while (trial->frames < frames && !trial->ended && !trial->error)
    if (!g_cond_wait_until (&trial->changed, &trial->lock, g_get_monotonic_time () + PATIENCE))
      g_error ("%s hangs after %u frames", trial->subject->name, trial->frames);
  g_assert_no_error (trial->error);
  g_mutex_unlock (&trial->lock);
}

gchar *
trial_take_record (Trial *trial)
{
  g_mutex_lock (&trial->lock);
  gchar *record = g_strdup (trial->record->str);
  g_string_truncate (trial->record, 0);
  g_mutex_unlock (&trial->lock);
  return record;
}

gchar *
trial_fresh_record (const Subject *subject, const gchar *settings, Clip clip)
{
  g_autoptr (Trial) trial = trial_new (subject, test_context (), NULL);

  trial_set (trial, settings);

  gchar *record = trial_start (trial) ? trial_play (trial, clip) : NULL;
  g_assert_no_error (trial->error);
  g_assert_cmpuint (trial->frames, ==, CLIP_FRAMES);
  return record;
}

const gchar *
trial_usual_record (const Subject *subject)
{
  static GData *records;
  gchar *record = g_datalist_get_data (&records, subject->name);

  if (record)
    return record;
  record = trial_fresh_record (subject, NULL, USUAL_CLIP);
  g_datalist_set_data (&records, subject->name, record);

  g_autoptr (GstSample) first = clip_frame (subject, USUAL_CLIP, 0);
  guint32 untouched = clip_checksum (gst_sample_get_caps (first), gst_sample_get_buffer (first));
  if (!strstr (strchr (record, '\n'), subject->finds))
    g_error ("the second frame lacks %s: %s", subject->finds, record);
  g_assert_true (
      (g_ascii_strtoull (record, NULL, 16) != untouched) == !!(subject->traits & SUBJECT_DRAWS));
  return record;
}

void
trial_check_record (gchar *record, const gchar *expected, const gchar *where)
{
  gsize same = 0;

  while (record[same] && record[same] == expected[same])
    same++;
  if (record[same] != expected[same])
    g_error ("%s: the records part at byte %zu:\n   got %.200s\nwanted %.200s", where, same,
        record + same - MIN (same, 80), expected + same - MIN (same, 80));
  g_free (record);
}
