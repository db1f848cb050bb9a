/* A private copy of the stream's detector, to describe references as the stream is described. */
#pragma once

#include "gstcvcldetectors.h"

/* `settings` are those of the stream's features. */
GstCvclDetector *cvcl_describer_new (
    const GstStructure *settings, GstCvclContext *context, GError **error);
