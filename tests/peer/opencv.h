/* Settings of OpenCV, the peer that tests and the benchmark compare with. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Switches OpenCV's OpenCL path on for the device with this name, or off for NULL. Returns whether
 * it is on. */
gboolean peer_use_opencl (const gchar *device_name);

const gchar *peer_version (void);
gint peer_threads (void);

G_END_DECLS
