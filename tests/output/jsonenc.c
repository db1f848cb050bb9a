/* cvcljsonenc: the layout, and values of every kind. */
#include <math.h>

#include "output/made-up.h"

static gchar *
text_of (GstBuffer *line)
{
  gsize size = gst_buffer_get_size (line);
  gchar *text = g_malloc0 (size + 1);

  gst_buffer_extract (line, 0, text, size);
  gst_buffer_unref (line);
  return text;
}

static gchar *
encode (TestRig *rig, GstBuffer *buffer)
{
  return text_of (test_rig_push_buffer (rig, buffer, NULL));
}

/* `part` has ' for ". */
static void
assert_holds (const gchar *line, const gchar *part)
{
  g_autofree gchar *expected = g_strdelimit (g_strdup (part), "'", '"');

  if (!strstr (line, expected))
    g_error ("expected %s in %s", expected, line);
}

static void
test_layout (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvcljsonenc stream-id=door");
  g_autoptr (GstSample) frame = flat_frame (160, 120, 0);
  GstBuffer *buffer = begin_frame (rig, frame);

  add_everything (buffer);
  g_autofree gchar *full = encode (rig, buffer);
  assert_holds (full,
      "{'version':1,'stream_id':'door','frame':0,'pts':0,'running_time':0,'width':160,'height':120,"
      "'analysed':['face'],'objects':[{'id':1,'parent':null,'label':'face','x':20,'y':24,"
      "'width':40,'height':40,'confidence':0.75,'neighbors':12,'track':null,'predicted':false}],"
      "'features':[{'detector':'sift','points':[[110.5,20.25,13.1,90,0.05]]}],"
      "'matches':[{'features':0,'reference':'logo.png','reference_size':[40,20],"
      "'model':'homography','pairs':[[0,7,110.5,80.25,13,4,151.2,true]],"
      "'homography':[1,0,97.5,0,1,76.25,0,0,1]}],"
      "'pose':{'status':'ok','translation':[0.5,0,-1.25],'rotation':[0,0,0,1],'scale':1,"
      "'rmse':0.002,'inlier_ratio':0.9,'iterations':12,'segment':0}}\n");

  g_autofree gchar *bare = encode (rig, begin_frame (rig, frame));
  assert_holds (bare,
      "'frame':1,'pts':33333333,'running_time':33333333,'width':160,'height':120,'analysed':[]}\n");

  buffer = begin_frame (rig, frame);
  add_objects (buffer, "face", NO_BOXES);
  add_objects (buffer, "eye", NO_BOXES);
  add_objects (buffer, "face", NO_BOXES);
  add_points (buffer, "harris", NULL, 0);
  add_matches (buffer, NULL, NULL, NULL, 0);
  g_autofree gchar *empty = encode (rig, buffer);
  assert_holds (empty,
      "'analysed':['face','eye'],'objects':[],'features':[{'detector':'harris','points':[]}],"
      "'matches':[{'features':0,'reference':null,'reference_size':[40,20],'model':'homography',"
      "'pairs':[],'homography':null}]}\n");

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (rig->harness->sinkpad);
  g_assert_true (gst_structure_has_name (gst_caps_get_structure (caps, 0), "application/x-json"));
}

static void
test_tracked (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvcltrack ! cvcljsonenc");
  g_autoptr (GstSample) frame = flat_frame (160, 120, 0);
  GstCvclObject eye = BOX ("eye", 25, 30, 8, 8);
  GstBuffer *buffer = begin_frame (rig, frame);

  eye.parent = 1;
  add_objects (buffer, "face", BOXES (FACE (20, 24, 40)));
  add_objects (buffer, "eye", &eye, 1);
  g_autofree gchar *found = encode (rig, buffer);
  assert_holds (found, "'track':1,'predicted':false},{'id':2,'parent':1,'label':'eye'");

  g_autofree gchar *skipped = encode (rig, begin_frame (rig, frame));
  assert_holds (skipped, "'analysed':[],'objects':[{'id':1,");
  assert_holds (skipped, "'track':1,'predicted':true},{'id':2,'parent':1,'label':'eye'");
}

static void
test_descriptors (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvcljsonenc");
  g_autoptr (GstSample) frame = flat_frame (16, 16, 0);
  g_autoptr (GBytes) points =
      g_bytes_new (&(GstCvclPoint){ 1, 2, 3, -1, 5 }, sizeof (GstCvclPoint));
  g_autoptr (GBytes) rows = g_bytes_new ("\1\2\3\4", 4);
  g_autoptr (GstCvclFeatures) features =
      gst_cvcl_features_new ("own", points, GST_CVCL_DESCRIPTOR_TYPE_INT16, 2, rows, NULL);

  for (gint wanted = 0; wanted <= 1; wanted++) {
    GstBuffer *buffer = begin_frame (rig, frame);

    g_object_set (test_rig_element (rig, "cvcljsonenc"), "descriptors", wanted, NULL);
    gst_buffer_add_cvcl_features_meta (buffer, features);
    add_points (buffer, "bare", NULL, 0);
    g_autofree gchar *line = encode (rig, buffer);
    assert_holds (line,
        wanted ? "-1,5]],'descriptors':{'type':'int16','length':2,'data':'AQIDBA=='}}," : "5]]},");
    assert_holds (line, "{'detector':'bare','points':[]}]");
  }
}

static void
test_times (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvcljsonenc");
  g_autoptr (GstSample) frame = flat_frame (16, 16, 0);
  const GstClockTime times[] = { GST_CLOCK_TIME_NONE, 5, 4000000000000000007 };
  const gchar *expected[] = { "'stream_id':null,'frame':0,'pts':null,'running_time':null",
    "'frame':1,'pts':5,'running_time':null",
    "'frame':2,'pts':4000000000000000007,'running_time':3999999999999999997" };
  GstSegment segment;

  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = 10;
  for (gsize i = 0; i < G_N_ELEMENTS (times); i++) {
    GstBuffer *buffer = begin_frame (rig, frame);

    flush_rig (rig);
    gst_harness_push_event (rig->harness, gst_event_new_segment (&segment));
    GST_BUFFER_PTS (buffer) = times[i];
    buffer = gst_harness_push_and_pull (rig->harness, buffer);
    g_assert_cmpuint (GST_BUFFER_PTS (buffer), ==, times[i]);
    g_autofree gchar *line = text_of (buffer);
    assert_holds (line, expected[i]);
  }
}

static void
test_any_text (void)
{
  const gchar *text = "\"\\/\n\x1f\x7f é😀 \xff\xe2\x80\xa8%s[{";
  g_autoptr (TestRig) rig = test_rig_new ("cvcljsonenc");
  g_autoptr (GstSample) frame = flat_frame (16, 16, 0);
  GstBuffer *buffer = begin_frame (rig, frame);

  g_object_set (test_rig_element (rig, "cvcljsonenc"), "stream-id", text, NULL);
  add_objects (buffer, text, BOXES (BOX (text, G_MININT, 0, G_MAXINT, 1)));
  add_points (buffer, text, NULL, 0);
  add_matches (buffer, text, NULL, NULL, 0);

  g_autofree gchar *line = encode (rig, buffer);
  g_auto (GStrv) parts =
      g_strsplit (line, "\"\\\"\\\\/\\u000a\\u001f\\u007f é😀 \xef\xbf\xbd\\u2028%s[{\"", -1);
  g_assert_cmpuint (g_strv_length (parts), ==, 6);
  assert_holds (parts[3], ",'x':-2147483648,'y':0,'width':2147483647,");
}

static void
assert_reads_back (const gchar *text, gdouble value, gboolean single)
{
  static GRegex *number;

  if (!number)
    number = g_regex_new ("^-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$", 0, 0, NULL);
  if (!isfinite (value)) {
    g_assert_cmpstr (text, ==, "null");
    return;
  }

  gdouble read = g_ascii_strtod (text, NULL);
  g_assert_true (g_regex_match (number, text, 0, NULL));
  g_assert_cmpfloat (single ? (gfloat) read : read, ==, value);
}

/* Random bits, everyday sizes, and the edges of both types. */
static void
test_any_number (void)
{
  const gdouble edges[] = { 0, -0.0, NAN, INFINITY, -INFINITY, 1e15, 1e-18, 5e-324, G_MAXDOUBLE,
    G_MAXFLOAT, 1e-45, 0.1, 999999999999999.9 };
  g_autoptr (TestRig) rig = test_rig_new ("cvcljsonenc");
  g_autoptr (GstSample) frame = flat_frame (16, 16, 0);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const guint n = 5000;
  g_autofree GstCvclPair *pairs = g_new0 (GstCvclPair, n);
  GstBuffer *buffer = begin_frame (rig, frame);

  for (guint i = 0; i < n; i++) {
    guint32 bits[] = { g_rand_int (random), g_rand_int (random) };
    gdouble usual = g_rand_double_range (random, -1, 1) * pow (10, (gint) (i % 24) - 12);

    memcpy (&pairs[i].x, bits, sizeof (gfloat));
    memcpy (&pairs[i].distance, bits, sizeof bits);
    if (i % 5 > 0 || i < G_N_ELEMENTS (edges))
      pairs[i].distance = i < G_N_ELEMENTS (edges) ? edges[i] : usual;
    pairs[i].y = (gfloat) pairs[i].distance;
  }
  add_matches (buffer, NULL, NULL, pairs, n);

  g_autofree gchar *line = encode (rig, buffer);
  g_auto (GStrv) rows = g_strsplit_set (strstr (line, "[[") + 2, "[", -1);
  g_assert_cmpuint (g_strv_length (rows), ==, n);
  for (guint i = 0; i < n; i++) {
    g_auto (GStrv) values = g_strsplit (rows[i], ",", -1);

    assert_reads_back (values[2], pairs[i].x, TRUE);
    assert_reads_back (values[3], pairs[i].y, TRUE);
    assert_reads_back (values[6], pairs[i].distance, FALSE);
  }
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/jsonenc/layout", test_layout);
  g_test_add_func ("/jsonenc/tracked", test_tracked);
  g_test_add_func ("/jsonenc/descriptors", test_descriptors);
  g_test_add_func ("/jsonenc/times", test_times);
  g_test_add_func ("/jsonenc/any-text", test_any_text);
  g_test_add_func ("/jsonenc/any-number", test_any_number);
  return g_test_run ();
}
