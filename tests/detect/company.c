/* A run waits for the decoded streams that come straight back, and for nobody else. */
#include "detect/found.h"
#include "infer/catalog.h"
#include "infer/engine.h"

#define RUN 1000 /* microseconds */

/* Serves them in a run that ends at `end`. */
static void
serve (CvclCompany *company, CvclGuest *guests, guint count, gint64 end)
{
  cvcl_company_note_run (company, end - RUN, end);
  for (guint i = 0; i < count; i++)
    cvcl_company_see_off (company, &guests[i], end);
}

static void
test_only_prompt_streams (void)
{
  CvclCompany company = { 0 };
  CvclGuest guests[3] = { 0 };

  for (guint i = 0; i < 3; i++)
    cvcl_company_greet (&company, &guests[i], 0);
  serve (&company, guests, 3, RUN);
  g_assert_false (cvcl_company_is_awaited (&company, RUN));

  /* The last is a camera. */
  cvcl_company_greet (&company, &guests[0], RUN + 100);
  cvcl_company_greet (&company, &guests[1], 2 * RUN + 500);
  cvcl_company_greet (&company, &guests[2], 33000);
  serve (&company, guests, 3, 34000);
  cvcl_company_greet (&company, &guests[0], 34100);
  g_assert_true (cvcl_company_is_awaited (&company, 34100));
  cvcl_company_greet (&company, &guests[1], 34200);
  g_assert_false (cvcl_company_is_awaited (&company, 34200));
}

static void
test_patience (void)
{
  CvclCompany company = { 0 };
  CvclGuest late = { .prompt = TRUE }, other = { .prompt = TRUE };

  serve (&company, &late, 1, 5000);
  g_assert_true (cvcl_company_is_awaited (&company, 5000 + RUN - 1));
  g_assert_false (cvcl_company_is_awaited (&company, 5000 + RUN));

  /* One that was given up is not taken for another. */
  serve (&company, &other, 1, 7000);
  cvcl_company_greet (&company, &late, 7100);
  g_assert_true (cvcl_company_is_awaited (&company, 7100));

  /* After a run that compiled for seconds. */
  cvcl_company_note_run (&company, 8000, 3000000);
  g_assert_false (cvcl_company_is_awaited (&company, 3010000));
}

typedef struct {
  CvclEngine *engine;
  GstSample *frame;
  guint n_frames, n_answered;
} Stream;

static gpointer
run_stream (gpointer data)
{
  Stream *stream = data;
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autoptr (CvclFrame) frame = cvcl_frame_new (batch);
  CvclItem item;
  CvclTicket ticket = { batch, &item, 1, .in_cuda = TRUE };
  GstVideoInfo info;

  gst_video_info_from_caps (&info, gst_sample_get_caps (stream->frame));
  g_assert_true (cvcl_frame_open (frame, gst_sample_get_buffer (stream->frame), &info, NULL));
  for (guint i = 0; i < stream->n_frames; i++) {
    cvcl_item_init (&item, 0.3f);
    cvcl_model_arrange (cvcl_engine_get_model (stream->engine), &item.canvas, frame,
        (GstVideoRectangle){ 120, 40, 176, 160 }, 64, 0);
    cvcl_engine_submit (stream->engine, &ticket);
    cvcl_engine_collect (stream->engine, &ticket);
    stream->n_answered += !item.error && item.answer->len > 0;
    cvcl_item_clear (&item);
  }
  return NULL;
}

/* Each ends while the others await it. */
static void
test_streams_end (void)
{
  if (!have_models ())
    return;

  g_autoptr (GstSample) portrait = test_frame_load (test_portrait_path (), GST_VIDEO_FORMAT_RGB);
  g_autoptr (CvclCard) card = cvcl_catalog_find ("yunet", NULL);
  CvclEngine *engine =
      cvcl_engine_obtain (test_context (), card, NULL, CVCL_NET_PRECISION_AUTO, NULL);
  Stream streams[5];
  GThread *threads[G_N_ELEMENTS (streams)];

  for (guint i = 0; i < G_N_ELEMENTS (streams); i++) {
    streams[i] = (Stream){ engine, portrait, 30 * (i + 1), 0 };
    threads[i] = g_thread_new ("stream", run_stream, &streams[i]);
  }
  for (guint i = 0; i < G_N_ELEMENTS (streams); i++) {
    g_thread_join (threads[i]);
    g_assert_cmpuint (streams[i].n_answered, ==, streams[i].n_frames);
  }
  cvcl_engine_unref (engine);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/company/only-prompt-streams", test_only_prompt_streams);
  g_test_add_func ("/company/patience", test_patience);
  g_test_add_func ("/company/streams-end", test_streams_end);
  return g_test_run ();
}
