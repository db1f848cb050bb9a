/* A private copy of the stream's detector, to describe references as the stream is described. */
#pragma once

#include "cl/context.h"
#include "gstcvclfeatures.h"

typedef struct CvclDescriber CvclDescriber;

/* `settings` are those of the stream's features. The copy runs on `context`, which an element
 * whose `device` property is `device` has accepted. */
CvclDescriber *cvcl_describer_new (
    const GstStructure *settings, GstCvclContext *context, const gchar *device, GError **error);
void cvcl_describer_free (CvclDescriber *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclDescriber, cvcl_describer_free)

/* Runs in the caller's thread. */
GstCvclFeatures *cvcl_describer_run (CvclDescriber *self, GstSample *picture, GError **error);
