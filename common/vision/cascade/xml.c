/* GMarkup, unlike a conforming parser, passes over comments that hold "--" or Latin-1 bytes, as
 * those of published cascades do. */
#include "vision/cascade/xml.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
  CvclXmlDocument *document;
  CvclXml *open;
  GString *text;
} Builder;

static void
start_element (GMarkupParseContext *context, const gchar *name, const gchar **attributes,
    const gchar **values, gpointer data, GError **error)
{
  Builder *builder = data;
  CvclXml *element = g_new0 (CvclXml, 1), *parent = builder->open;

  g_ptr_array_add (builder->document->elements, element);
  element->name = g_string_chunk_insert_const (builder->document->strings, name);
  element->text = "";
  element->parent = parent;
  g_markup_parse_context_get_position (context, &element->line, NULL);
  *(parent->last_child ? &parent->last_child->next : &parent->first_child) = element;
  parent->last_child = element;
  builder->open = element;
  g_string_truncate (builder->text, 0);
}

static void
end_element (GMarkupParseContext *context, const gchar *name, gpointer data, GError **error)
{
  Builder *builder = data;

  if (!builder->open->first_child)
    builder->open->text =
        g_strstrip (g_string_chunk_insert (builder->document->strings, builder->text->str));
  builder->open = builder->open->parent;
}

/* A comment splits an element's text, and separates words as a space does. */
static void
add_text (
    GMarkupParseContext *context, const gchar *text, gsize size, gpointer data, GError **error)
{
  g_string_append_c (g_string_append_len (((Builder *) data)->text, text, (gssize) size), ' ');
}

CvclXmlDocument *
cvcl_xml_parse (const gchar *text, gsize size, GError **error)
{
  static const GMarkupParser parser = { start_element, end_element, add_text, NULL, NULL };
  g_autoptr (CvclXmlDocument) self = g_new0 (CvclXmlDocument, 1);
  g_autoptr (GString) pending = g_string_new (NULL);
  Builder builder = { self, &self->top, pending };
  g_autoptr (GMarkupParseContext) context = g_markup_parse_context_new (&parser, 0, &builder, NULL);
  gsize skip = size >= 3 && memcmp (text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;

  self->strings = g_string_chunk_new (1 << 16);
  self->elements = g_ptr_array_new_with_free_func (g_free);
  if (!g_markup_parse_context_parse (context, text + skip, (gssize) (size - skip), error) ||
      !g_markup_parse_context_end_parse (context, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
cvcl_xml_free (CvclXmlDocument *self)
{
  g_string_chunk_free (self->strings);
  g_ptr_array_unref (self->elements);
  g_free (self);
}

const CvclXml *
cvcl_xml_child (const CvclXml *element, const gchar *name)
{
  const CvclXml *child = element ? element->first_child : NULL;

  while (child && !g_str_equal (child->name, name))
    child = child->next;
  return child;
}
