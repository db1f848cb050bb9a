/* The plugin's elements, listed in meson.build. Each file has a GST_ELEMENT_REGISTER_DEFINE. */
#pragma once

#include <gst/gst.h>

CVCL_FOR_EACH_ELEMENT (GST_ELEMENT_REGISTER_DECLARE)
