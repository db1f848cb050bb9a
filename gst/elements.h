/* The plugin's elements, listed in meson.build. */
#pragma once

#include "base/gstcvclfilter.h"

CVCL_FOR_EACH_ELEMENT (GST_ELEMENT_REGISTER_DECLARE)

/* Registers element `name` on the base class. `State` is its instance's struct, which starts with a
 * GstCvclFilter and is zeroed. The file goes on to define class_init(). */
#define CVCL_DEFINE_ELEMENT(name, type_name, State) \
  static void class_init (GstCvclFilterClass *klass); \
  static void init_class (gpointer klass, gpointer unused) \
  { \
    class_init (klass); \
  } \
  static GType get_type (void) \
  { \
    GType type = g_type_from_name (type_name); \
    return type ? type \
                : g_type_register_static_simple (GST_TYPE_CVCL_FILTER, type_name, \
                      sizeof (GstCvclFilterClass), init_class, sizeof (State), NULL, 0); \
  } \
  GST_ELEMENT_REGISTER_DEFINE (name, #name, GST_RANK_NONE, get_type ())
