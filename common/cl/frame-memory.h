/* The GstMemory of the buffer pool: a mirrored block that knows which parts the device has. */
#pragma once

#include <gst/video/video.h>

#include "cl/mem.h"

#define CVCL_FRAME_MEMORY_TYPE "CvclFrameMemory"
#define CVCL_MAX_KEPT_VIEWS 8

typedef struct {
  GstMemory parent;

  /* The rest is set only where parent.parent is NULL: a shared part uses its whole's. */
  CvclMem *block;
  GMutex lock;
  guint writers; /* open maps for writing */
  struct {
    gsize begin, end;
    cl_event arrival; /* NULL while the device's copy is stale */
  } sent[GST_VIDEO_MAX_PLANES];
  GHashTable *views; /* GBytes to CvclMem: finished views of the pixels as they are now */
} CvclFrameMemory;

static inline CvclFrameMemory *
cvcl_frame_memory_whole (GstMemory *memory)
{
  return (CvclFrameMemory *) (memory->parent ? memory->parent : memory);
}
