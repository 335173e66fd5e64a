#include "io/lines.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

enum { READ_BYTES = 256 << 10 };

static const char byte_order_mark[] = "\xEF\xBB\xBF";

/* Drops the lines already given, and appends more of the source. */
static jw_status refill(line_reader *self)
{
    size_t kept = self->text.count - self->start, count;
    if (!RESERVE(self->text, kept + READ_BYTES + 1))
        return JW_ERR_MEMORY;
    if (self->start > 0)
        memmove(self->text.at, self->text.at + self->start, kept);
    TRY(read_up_to(self->from, self->text.at + kept, READ_BYTES, &count));
    self->start = 0;
    self->text.count = kept + count;
    self->text.at[self->text.count] = '\0';
    self->exhausted = count < READ_BYTES;
    return JW_OK;
}

/* Reads on until the next line is whole. */
static jw_status measure_line(line_reader *self, size_t *length)
{
    for (*length = 0;;) {
        if (self->start + *length < self->text.count)
            *length += strcspn(self->text.at + self->start + *length, "\r\n");
        if (*length > MAX_LINE_BYTES)
            return fail(JW_ERR_LIMIT,
                        "%s, line %" PRId64 ": the line is longer than the limit of %d bytes",
                        self->from->name, self->number + 1, MAX_LINE_BYTES);
        if (self->start + *length < self->text.count || self->exhausted)
            return JW_OK;
        TRY(refill(self));
    }
}

jw_status next_line(line_reader *self, const char **line)
{
    size_t length;
    TRY(measure_line(self, &length));
    if (self->after_cr && self->text.at[self->start] == '\n') {
        self->start++;
        TRY(measure_line(self, &length));
    }
    *line = NULL;
    if (self->start == self->text.count)
        return JW_OK;

    char *text = self->text.at + self->start;
    bool has_end = self->start + length < self->text.count;
    self->number++;
    if (has_end && text[length] == '\0')
        return fail(JW_ERR_FORMAT,
                    "%s, line %" PRId64
                    ": there is a zero byte, so this is binary or UTF-16; save it as UTF-8",
                    self->from->name, self->number);
    self->after_cr = text[length] == '\r';
    self->start += length + has_end;
    text[length] = '\0';
    bool marked = self->number == 1 && !strncmp(text, byte_order_mark, strlen(byte_order_mark));
    *line = text + (marked ? strlen(byte_order_mark) : 0);
    return JW_OK;
}
