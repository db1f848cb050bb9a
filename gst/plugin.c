#include "elements.h"

#define PACKAGE "cvcl"

static gboolean
plugin_init (GstPlugin *plugin)
{
  gboolean registered = TRUE;

#define REGISTER(name) registered &= GST_ELEMENT_REGISTER (name, plugin);
  CVCL_FOR_EACH_ELEMENT (REGISTER)
#undef REGISTER
  return registered;
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, cvcl, "Video analysis with OpenCL",
    plugin_init, CVCL_VERSION, "LGPL", PACKAGE, "Unknown package origin")
