/* The allocator behind GstCvclBufferPool. Not installed, and not exported. */
#pragma once

#include "gstcvclcontext.h"

G_GNUC_INTERNAL GstAllocator *cvcl_allocator_new (GstCvclContext *context);
