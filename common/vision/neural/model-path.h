/* Finding a model's file. */
#pragma once

#include <glib.h>

/* Whether this is one of the models that cvcl knows by name, or the name of an ONNX file. */
gboolean cvcl_model_is_neural (const gchar *model);

/* A path as it is; a name in GST_CVCL_MODEL_PATH, then in cvcl/models under the XDG data folders.
 */
gchar *cvcl_model_find (const gchar *model, GError **error);
