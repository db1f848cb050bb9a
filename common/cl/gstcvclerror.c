#include "gstcvclerror.h"

/**
 * gst_cvcl_error_quark:
 *
 * Returns: the domain of #GstCvclError
 */
GQuark
gst_cvcl_error_quark (void)
{
  return g_quark_from_static_string ("gst-cvcl-error-quark");
}
