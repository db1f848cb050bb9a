/* The time of cvcltrack and cvclevents on crowds that walk to and fro. */
#include <stdlib.h>

#include "bench/bench.h"

typedef struct {
  TestRig *rig;
  guint n_people, step;
  GstBuffer *next;
} Crowd;

static void
prepare (gpointer data)
{
  Crowd *self = data;
  g_autofree GstCvclObject *people = g_new (GstCvclObject, self->n_people);
  gint shift = abs ((gint) (self->step++ % 80) - 40);

  for (guint i = 0; i < self->n_people; i++)
    people[i] = (GstCvclObject){ .label = "person",
      .x = (gint) (i % 100 * 30) + shift,
      .y = (gint) (i / 100 * 60),
      .width = 20,
      .height = 50,
      .confidence = 0.9 };

  g_autoptr (GstCvclObjects) result = gst_cvcl_objects_new ("person", people, self->n_people);
  self->next = gst_buffer_new_allocate (NULL, 1, NULL);
  gst_buffer_add_cvcl_objects_meta (self->next, result);
  gst_bus_set_flushing (self->rig->bus, TRUE);
}

static void
run (gpointer data)
{
  Crowd *self = data;

  gst_buffer_unref (test_rig_push_buffer (self->rig, self->next, NULL));
}

void
bench_track (void)
{
  const gchar *rows[][2] = { { "track/cover", "cvcltrack" },
    { "track/count", "cvcltrack mode=count" },
    { "track/events",
        "cvcltrack mode=count ! cvclevents lines=a:300,0,300,6000 zones=b:0,0,900,0,0,900" } };
  g_autoptr (GstCaps) caps =
      gst_caps_from_string ("video/x-raw,format=GRAY8,width=3100,height=6100,framerate=30/1");

  for (gsize r = 0; r < G_N_ELEMENTS (rows); r++) {
    if (!bench_begin_row (rows[r][0], rows[r][1]))
      continue;
    for (guint n = 10; n <= 10000; n *= 10) {
      g_autoptr (TestRig) rig = test_rig_new ("%s", rows[r][1]);
      g_autofree gchar *what = g_strdup_printf ("%u boxes", n);

      test_rig_set_caps (rig, caps);
      bench_time (what, prepare, run, &(Crowd){ .rig = rig, .n_people = n });
    }
  }
}
