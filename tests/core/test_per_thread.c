/* Built with CUDA_API_PER_THREAD_DEFAULT_STREAM, as nvcc's --default-stream per-thread does. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1
#include <gpulap/gpulap.h>
#undef CUDA_API_PER_THREAD_DEFAULT_STREAM

#include "support/test.h"

static uint64_t id_of_null_stream(const gpulap_attach_options *options)
{
    assert_ok(gpulap_detach(gl));
    assert_ok(gpulap_attach(NULL, options, &gl));
    open_queue((gpulap_queue_options){0});
    span_of_spin(NULL, 0, 0);
    return collect_one().stream_id;
}

TEST(the_header_makes_null_the_per_thread_stream)
{
    assert_int_equal(id_of_null_stream(NULL), gpu_stream_id(CU_STREAM_PER_THREAD));
}

TEST(other_options_do_not_undo_that)
{
    gpulap_attach_options options = {.size = sizeof options, .wait_mode = GPULAP_WAIT_SPIN};
    assert_int_equal(id_of_null_stream(&options), gpu_stream_id(CU_STREAM_PER_THREAD));
}

TEST(the_caller_can_still_ask_for_legacy)
{
    gpulap_attach_options options = {.size = sizeof options,
                                     .null_stream = GPULAP_NULL_STREAM_LEGACY};
    assert_int_equal(id_of_null_stream(&options), gpu_stream_id(CU_STREAM_LEGACY));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {
        CASE(the_header_makes_null_the_per_thread_stream),
        CASE(other_options_do_not_undo_that),
        CASE(the_caller_can_still_ask_for_legacy),
    };
    return RUN_CASES(cases);
}
