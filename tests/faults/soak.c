/* Runs every element for long, and starts and stops it often. After a warm-up, memory and the
 * number of OpenCL objects must stay flat. With no options this is the short form. */
#include <malloc.h>
#include <time.h>
#include <unistd.h>

#include "faults/shim.h"
#include "faults/trial.h"

/* The first is the warm-up. */
#define PARTS 5
/* Allocators and drivers keep caches that settle slowly. */
#define HEAP_SLACK (256 << 10)
#define RESIDENT_SLACK (16 << 20)

static gint frames = 500, cycles = 25;
static gdouble seconds;
static Clip clip = { .width = 64, .height = 64 };

typedef struct {
  gint64 heap, resident;
  guint64 device, allocations;
  guint objects;
  clock_t processor;
} Usage;

static Usage
measure (void)
{
  struct mallinfo2 heap = mallinfo2 ();
  g_autofree gchar *pages = NULL;

  g_assert_true (g_file_get_contents ("/proc/self/statm", &pages, NULL, NULL));
  return (Usage){
    .heap = (gint64) (heap.uordblks + heap.hblkhd),
    .resident = g_ascii_strtoll (strchr (pages, ' '), NULL, 10) * sysconf (_SC_PAGESIZE),
    .device = test_stat (test_context (), "memory"),
    .allocations = test_stat (test_context (), "allocations"),
    .objects = shim_counts ().objects,
    .processor = clock (),
  };
}

/* Repeats a step, and returns the number of device allocations after the warm-up. */
static guint64
soak (Trial *trial, void (*step) (Trial *, GstSample **, guint), guint count, gdouble duration)
{
  GstSample *samples[CLIP_FRAMES];
  Usage warm = { 0 }, now = measure ();
  guint done = 0;

  for (guint i = 0; i < CLIP_FRAMES; i++)
    samples[i] = clip_frame (trial->subject, clip, i);
  for (guint part = 1; part <= PARTS; part++) {
    gint64 end = g_get_monotonic_time () + (gint64) (duration * G_USEC_PER_SEC / PARTS);
    clock_t start = now.processor;
    guint first = done;

    while (done < count * part / PARTS || g_get_monotonic_time () < end)
      step (trial, samples, done++);
    now = measure ();
    warm = part == 1 ? now : warm;
    g_test_message ("%7u: heap %.2f MB, resident %.1f MB, device %.2f MB, %u objects, "
                    "%.2f ms of processor time each",
        done, now.heap / 1e6, now.resident / 1e6, now.device / 1e6, now.objects,
        1e3 * (gdouble) (now.processor - start) / CLOCKS_PER_SEC / MAX (done - first, 1));
  }
  g_assert_cmpuint (now.objects, ==, warm.objects);
  g_assert_cmpuint (now.device, ==, warm.device);
#ifndef __SANITIZE_ADDRESS__ /* it holds freed memory back, and looks for leaks itself */
  g_assert_cmpint (now.heap - warm.heap, <, HEAP_SLACK);
  g_assert_cmpint (now.resident - warm.resident, <, RESIDENT_SLACK);
#endif
  for (guint i = 0; i < CLIP_FRAMES; i++)
    gst_sample_unref (samples[i]);
  return now.allocations - warm.allocations;
}

static void
push (Trial *trial, GstSample **samples, guint number)
{
  GstFlowReturn flow = trial_push (trial, trial_prepare (trial, samples[number % CLIP_FRAMES]));

  g_assert_no_error (trial->error);
  g_assert_cmpint (flow, ==, GST_FLOW_OK);
}

static void
cycle (Trial *trial, GstSample **samples, guint number)
{
  g_assert_true (trial_start (trial));
  for (guint i = 0; i < CLIP_FRAMES; i++)
    push (trial, samples, i);
  g_assert_nonnull (strstr (trial->record->str, trial->subject->finds));
  trial_stop (trial);
}

static void
test_frames (gconstpointer subject)
{
  g_autoptr (Trial) trial = trial_new (subject, test_context (), NULL);

  trial->pooled = trial->unrecorded = TRUE;
  g_assert_true (trial_start (trial));
  g_free (trial_play (trial, clip));
  g_assert_cmpuint (soak (trial, push, frames, seconds / 2), ==, 0);
  g_assert_cmpuint (trial->frames, ==, trial->pushed);

  trial->unrecorded = FALSE;
  g_autofree gchar *record = trial_play (trial, clip);
  g_assert_nonnull (strstr (record, trial->subject->finds));
}

static void
test_cycles (gconstpointer subject)
{
  g_autoptr (Trial) trial = trial_new (subject, test_context (), NULL);

  trial->pooled = TRUE;
  soak (trial, cycle, cycles, 0);
}

/* What the subject "all" lacks. */
static const Subject counter = { "counter", SUBJECT_MODEL,
  "cvcldetect ! cvclharris descriptor=brief ! cvclmatch model=fundamental ! cvclflow ! "
  "cvcltrack mode=count ! tee name=both ! cvclsnapshot ! fakesink async=false both. ! "
  "cvclevents name=it lines=gate:32,0,32,64 zones=porch:0,0,999,0,0,999 ! cvcloverlay",
  "\"counts\":{", { NULL } };

int
main (int argc, char **argv)
{
  const GOptionEntry entries[] = {
    { "frames", 0, 0, G_OPTION_ARG_INT, &frames, "Frames for each chain", "500" },
    { "cycles", 0, 0, G_OPTION_ARG_INT, &cycles, "Starts and stops for each chain", "25" },
    { "seconds", 0, 0, G_OPTION_ARG_DOUBLE, &seconds, "Push frames for this long in all", "0" },
    { "width", 0, 0, G_OPTION_ARG_INT, &clip.width, "Of the frames", "64" },
    { "height", 0, 0, G_OPTION_ARG_INT, &clip.height, "Of the frames", "64" },
    { 0 },
  };
  g_autoptr (GOptionContext) parser = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;

  g_option_context_add_main_entries (parser, entries, NULL);
  g_option_context_set_ignore_unknown_options (parser, TRUE);
  if (!g_option_context_parse (parser, &argc, &argv, &error) || MIN (frames, cycles) < PARTS ||
      MIN (clip.width, clip.height) < 64) {
    g_printerr ("%s\n", error ? error->message : "The least is 5 frames of 64x64, and 5 cycles.");
    return 2;
  }
  test_init (&argc, &argv);
  g_test_add_data_func ("/frames/all", subject_named ("all"), test_frames);
  g_test_add_data_func ("/frames/icp-color", subject_named ("icp-color"), test_frames);
  g_test_add_data_func ("/cycles/all", subject_named ("all"), test_cycles);
  g_test_add_data_func ("/cycles/icp-color", subject_named ("icp-color"), test_cycles);
  subjects_add_case ("/frames/counter", &counter, &counter, test_frames);
  subjects_add_case ("/cycles/counter", &counter, &counter, test_cycles);
  return g_test_run ();
}
