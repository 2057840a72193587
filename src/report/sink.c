#include "report/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

gpulap_status gpulap__sink_open(struct sink *sink, const char *path)
{
    sink->end = sink->buffer;
    sink->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return sink->fd < 0 ? fail_system("open", errno) : GPULAP_OK;
}

gpulap_status gpulap__sink_flush(struct sink *sink)
{
    const char *next = sink->buffer;
    while (next < sink->end && !sink->os_error) {
        ssize_t written = write(sink->fd, next, (size_t)(sink->end - next));
        if (written >= 0)
            next += written;
        else if (errno != EINTR)
            sink->os_error = errno;
    }
    if (!sink->os_error)
        sink->whole_bytes += next - sink->buffer;
    else if (next != sink->buffer && ftruncate(sink->fd, sink->whole_bytes) != 0)
        sink->whole_bytes = -1; /* Not a regular file; the write's error is the one to report. */
    sink->end = sink->buffer;
    return sink_status(sink);
}

gpulap_status gpulap__sink_close(struct sink *sink)
{
    gpulap_status status = gpulap__sink_flush(sink);
    if (close(sink->fd) != 0 && status == GPULAP_OK)
        return fail_system("close", errno);
    return status;
}
