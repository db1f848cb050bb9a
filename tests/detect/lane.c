/* Frames that go through a network together give what each gives alone. */
#include "vision/neural/lane.h"

#include "detect/found.h"
#include "vision/neural/model-path.h"

/* More than one launch paints, and one among them has another format. */
#define FRAMES (NEURAL_PAINTED + 4)
#define ODD_ONE (FRAMES - 2)
#define SIZE 64

static gint
by_cell (gconstpointer a, gconstpointer b)
{
  return ((const NeuralHit *) a)->cell - ((const NeuralHit *) b)->cell;
}

static void
assert_same_hits (GArray *a, GArray *b)
{
  g_assert_cmpuint (a->len, >, 0);
  g_assert_cmpuint (a->len, ==, b->len);
  g_array_sort (a, by_cell);
  g_array_sort (b, by_cell);
  for (guint i = 0; i < a->len; i++) {
    NeuralHit one = g_array_index (a, NeuralHit, i), other = g_array_index (b, NeuralHit, i);

    g_assert_cmpfloat (one.score, ==, other.score);
    g_assert_cmpmem (one.box, sizeof one.box, other.box, sizeof other.box);
  }
}

static GstSample *
cut_out (GstSample *portrait, gint index)
{
  g_autofree gchar *chain = g_strdup_printf (
      "videocrop left=%d right=%d top=40 bottom=312 ! videoconvert ! video/x-raw,format=%s",
      120 + index, 216 - index, index == ODD_ONE ? "BGRx" : "RGB");

  return pass_through (chain, portrait);
}

static CvclFrame *
open_frame (CvclBatch *batch, GstSample *sample)
{
  CvclFrame *frame = cvcl_frame_new (batch);
  GstVideoInfo info;

  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
  g_assert_true (cvcl_frame_open (frame, gst_sample_get_buffer (sample), &info, NULL));
  return frame;
}

static void
run (CvclLane *lane, CvclBatch *batch, CvclSheet **sheets, guint count)
{
  g_assert_cmpuint (cvcl_lane_start (lane, batch, sheets, count), ==, count);
  cvcl_lane_finish (lane, batch, sheets, count);
}

static void
test_together (void)
{
  if (!have_models ())
    return;

  g_autoptr (GstSample) portrait = test_frame_load (test_portrait_path (), GST_VIDEO_FORMAT_RGB);
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autofree gchar *path = cvcl_model_find ("yunet", NULL);
  CvclLane *lane =
      cvcl_lane_new (test_context (), path, CVCL_LAYOUT_AUTO, CVCL_NET_PRECISION_AUTO, NULL);
  GstSample *samples[FRAMES];
  CvclFrame *frames[FRAMES];
  CvclSheet alone[FRAMES], together[FRAMES], *sheets[FRAMES];

  for (gint i = 0; i < FRAMES; i++) {
    samples[i] = cut_out (portrait, i);
    frames[i] = open_frame (batch, samples[i]);

    GstVideoRectangle all = { 0, 0, frames[i]->info.width, frames[i]->info.height };
    cvcl_sheet_init (&alone[i], cvcl_lane_get_layout (lane), frames[i], all, SIZE, 0.3f);
    cvcl_sheet_init (&together[i], cvcl_lane_get_layout (lane), frames[i], all, SIZE, 0.3f);
    run (lane, batch, &(CvclSheet *){ &alone[i] }, 1);
    sheets[i] = &together[i];
  }
  run (lane, batch, sheets, FRAMES);
  for (gint i = 0; i < FRAMES; i++) {
    assert_same_hits (alone[i].hits, together[i].hits);
    cvcl_sheet_clear (&alone[i]);
    cvcl_sheet_clear (&together[i]);
    cvcl_frame_free (frames[i]);
    gst_sample_unref (samples[i]);
  }
  cvcl_lane_free (lane);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/lane/together", test_together);
  return g_test_run ();
}
