/* Random sizes, layouts, formats and property values. A layout never changes a result, nor does an
 * element's past; settings are either followed or refused with one error.
 *
 * The cases are fixed unless -m thorough is given. Then they follow GTest's --seed. */
#include <math.h>

#include "faults/trial.h"

static gdouble
random_number (GRand *random, gdouble min, gdouble max, gdouble usual)
{
  gdouble nearby = (usual != 0 ? usual : 1) * exp2 (g_rand_double_range (random, -3, 3));

  switch (g_rand_int_range (random, 0, 5)) {
    case 0:
      return min;
    case 1:
      return max;
    default:
      return CLAMP (nearby, min, max);
  }
}

/* FALSE for text, and for the properties that GStreamer's base classes add. */
static gboolean
random_value (GRand *random, GParamSpec *spec, gdouble *value)
{
  if (!(spec->flags & GST_PARAM_MUTABLE_PLAYING))
    return FALSE;

#define IN_RANGE(Type) \
  random_number ( \
      random, ((Type *) spec)->minimum, ((Type *) spec)->maximum, ((Type *) spec)->default_value)
  if (G_IS_PARAM_SPEC_DOUBLE (spec)) {
    *value = IN_RANGE (GParamSpecDouble);
  } else if (G_IS_PARAM_SPEC_INT (spec)) {
    *value = floor (IN_RANGE (GParamSpecInt));
  } else if (G_IS_PARAM_SPEC_UINT (spec)) {
    *value = floor (IN_RANGE (GParamSpecUInt));
  } else if (G_IS_PARAM_SPEC_BOOLEAN (spec)) {
    *value = g_rand_boolean (random);
  } else if (G_IS_PARAM_SPEC_ENUM (spec)) {
    const GEnumClass *choices = G_PARAM_SPEC_ENUM (spec)->enum_class;

    *value = choices->values[g_rand_int_range (random, 0, (gint) choices->n_values)].value;
  } else {
    return FALSE;
  }
#undef IN_RANGE
  return TRUE;
}

static void
add_random_settings (GRand *random, GstElement *element, GString *settings)
{
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);

  for (guint i = 0; i < count; i++) {
    gboolean rare = g_str_equal (specs[i]->name, "interval");
    gdouble value;

    if (g_rand_double (random) < (rare ? 0.05 : 0.3) && random_value (random, specs[i], &value))
      g_string_append_printf (settings, "%s=%.17g ", specs[i]->name, value);
  }
}

static gint
random_side (GRand *random)
{
  return g_rand_double (random) < 0.25 ? g_rand_int_range (random, 1, 20)
                                       : g_rand_int_range (random, 60, 140);
}

/* Each format has a kernel to compile, so ordinarily there are few. */
static Clip
random_clip (GRand *random, const Subject *subject)
{
  static const GstVideoFormat few[] = { GST_VIDEO_FORMAT_GRAY16_LE, GST_VIDEO_FORMAT_GRAY16_BE,
    GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_YUY2,
    GST_VIDEO_FORMAT_RGB };
  g_autoptr (GArray) all = test_formats ();
  Clip clip = { .width = random_side (random) };

  clip.height = random_side (random);
  if (subject->traits & SUBJECT_DEPTH)
    clip.format = few[g_rand_boolean (random)];
  else if (g_test_thorough ())
    clip.format = g_array_index (all, GstVideoFormat, g_rand_int_range (random, 0, all->len));
  else
    clip.format =
        few[test_is_brief_rerun () ? 3 : g_rand_int_range (random, 0, G_N_ELEMENTS (few))];
  clip.padding = g_rand_int_range (random, 0, 70);
  clip.offset = g_rand_int_range (random, 0, 70);
  clip.bottom_up = g_rand_double (random) < 0.2;
  return clip;
}

static void
try_case (Trial *veteran, const gchar *settings, Clip clip)
{
  g_autoptr (Trial) fresh = trial_new (veteran->subject, test_context (), NULL);
  Clip packed = { clip.width, clip.height, .format = clip.format };

  g_test_message ("%dx%d %s, padding %d, offset %d%s: %s", clip.width, clip.height,
      gst_video_format_to_string (clip.format), clip.padding, clip.offset,
      clip.bottom_up ? ", bottom up" : "", settings);
  trial_set (fresh, settings);
  fresh->pooled = TRUE;

  g_autofree gchar *expected = trial_start (fresh) ? trial_play (fresh, packed) : NULL;
  if (fresh->error) {
    g_test_message ("refused: %s", fresh->error->message);
    g_assert_cmpuint (fresh->errors, ==, 1);
    g_assert_true (
        g_error_matches (fresh->error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS) ||
        strstr (fresh->error->message, "limit") ||
        strstr (fresh->error->message, "not in the layout"));
    return;
  }
  g_assert_cmpuint (fresh->frames, ==, CLIP_FRAMES);

  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (fresh->it), &count);
  for (guint i = 0; i < count; i++) {
    g_auto (GValue) value = G_VALUE_INIT;

    if (specs[i]->flags & GST_PARAM_MUTABLE_PLAYING) {
      g_object_get_property (G_OBJECT (fresh->it), specs[i]->name, &value);
      g_object_set_property (G_OBJECT (veteran->it), specs[i]->name, &value);
    }
  }
  trial_flush (veteran);
  trial_assert_record (trial_play (veteran, clip), expected);
}

static void
test_random (const Subject *subject)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (
      g_test_thorough () ? (guint) g_test_rand_int () : g_str_hash (subject->name));
  g_autoptr (Trial) veteran = trial_new (subject, test_context (), NULL);

  g_assert_true (trial_start (veteran));
  g_free (trial_play (veteran, USUAL_CLIP));
  for (guint i = 0; i < (g_test_thorough () ? 100 : 10); i++) {
    g_autoptr (GString) settings = g_string_new (NULL);

    /* Some values have a kernel of their own too, which is slow to compile in a GPU's shape. */
    if (g_test_thorough () || (i % 4 == 0 && !test_is_brief_rerun ()))
      add_random_settings (random, veteran->it, settings);
    try_case (veteran, settings->str, random_clip (random, subject));
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  subjects_add_test ("random", 0, test_random);
  return g_test_run ();
}
