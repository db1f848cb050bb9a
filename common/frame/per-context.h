/* State that the streams of one context share. */
#pragma once

#include "cl/context.h"

/* The context's part of this name, borrowed. The first to ask creates it, and it goes with the
 * context, so it must hold no reference to it. Thread-safe. */
static inline gpointer
cvcl_per_context (
    GstCvclContext *context, const gchar *name, gpointer (*create) (void), GDestroyNotify destroy)
{
  GST_OBJECT_LOCK (context);
  gpointer part = g_object_get_data (G_OBJECT (context), name);

  if (!part) {
    part = create ();
    g_object_set_data_full (G_OBJECT (context), name, part, destroy);
  }
  GST_OBJECT_UNLOCK (context);
  return part;
}
