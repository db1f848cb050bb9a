#include "cl/profile.h"

void
cvcl_profile_start (GstCvclContext *context)
{
  GArray *earlier = cvcl_profile_take (context);

  g_clear_pointer (&earlier, g_array_unref);
}

GArray *
cvcl_profile_take (GstCvclContext *context)
{
  GST_OBJECT_LOCK (context);
  GArray *totals = context->profile;
  context->profile = g_array_new (FALSE, TRUE, sizeof (CvclProfileEntry));
  GST_OBJECT_UNLOCK (context);
  return totals;
}

void
cvcl_profile_add (GstCvclContext *context, const gchar *name, cl_event event)
{
  cl_ulong start = 0, end = 0;
  guint i = 0;

  clGetEventProfilingInfo (event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  clGetEventProfilingInfo (event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);

  GST_OBJECT_LOCK (context);
  GArray *totals = context->profile;
  while (i < totals->len && !g_str_equal (g_array_index (totals, CvclProfileEntry, i).name, name))
    i++;
  g_array_set_size (totals, MAX (totals->len, i + 1));

  CvclProfileEntry *entry = &g_array_index (totals, CvclProfileEntry, i);
  entry->name = name;
  entry->count++;
  entry->nanoseconds += end - start;
  GST_OBJECT_UNLOCK (context);
}
