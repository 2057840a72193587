/* A plug-in that its host may unload at any time between calls, with spans pending. */
#include <gpulap/gpulap.h>

int plugin_load(CUcontext hosts_context);
int plugin_step(CUstream hosts_stream);

static gpulap_context *gl;
static gpulap_queue *queue;
static gpulap_label label;

int plugin_load(CUcontext hosts_context)
{
    return gpulap_attach(hosts_context, NULL, &gl) || gpulap_queue_create(gl, NULL, &queue) ||
           gpulap_queue_label(queue, "step", &label);
}

int plugin_step(CUstream hosts_stream)
{
    gpulap_span span;
    return gpulap_span_begin(queue, hosts_stream, label, 0, &span) || gpulap_span_end(queue, span);
}

/* No thread or callback is left to run our code after this. */
__attribute__((destructor)) static void plugin_unload(void)
{
    gpulap_queue_destroy(queue);
    gpulap_detach(gl);
}
