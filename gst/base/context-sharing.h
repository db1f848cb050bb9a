/* How elements come to share one GstCvclContext.
 *
 * An element takes a context from its neighbours or the application if that suits its choice of
 * device, and otherwise the one that the whole process uses for the device. */
#pragma once

#include "cl/context.h"

/* Returns a new reference. Call it when starting, without the object lock. */
GstCvclContext *cvcl_element_acquire_context (
    GstElement *element, const gchar *device, GError **error);

/* A new reference, or NULL while the element is stopped. Thread-safe. */
GstCvclContext *cvcl_element_get_context (GstElement *element);

/* Call it when stopping. */
void cvcl_element_release_context (GstElement *element);

/* TRUE if this was a query for the context, and is now answered. Give it queries from all pads. */
gboolean cvcl_element_answer_context_query (GstElement *element, GstQuery *query);

/* Adds the read-only device-name property. Call it after cvcl_properties_install(). */
void cvcl_element_class_install_device_name (gpointer element_class);
