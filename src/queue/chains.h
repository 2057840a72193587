/* Chains of laps that are not being timed just now, for want of room or because timing is off. A
 * handle has no room for a stream and a tag, so they wait here for the lap that resumes the chain.
 * Nobody need end a refused span, so when all places are taken they are reused in turn. The
 * functions need the queue's lock. */
#pragma once

#include "queue/entries.h"

enum {
    PAUSED_CHAINS = 1024
};

struct chain {
    CUstream stream;
    uint64_t tag;
};

struct chains {
    struct paused_chain {
        gpulap_span handle; /* 0 while the place is free. */
        struct chain chain;
        struct paused_chain *next_free;
    } places[PAUSED_CHAINS], *free_places;
    uint64_t serial, next_in_turn;
};

static inline bool is_paused(gpulap_span handle)
{
    return handle / HANDLE_PAUSED == 1;
}

static inline gpulap_span chains_pause(struct chains *chains, struct chain chain)
{
    struct paused_chain *place = chains->free_places;
    if (place)
        chains->free_places = place->next_free;
    else
        place = &chains->places[chains->next_in_turn++ % PAUSED_CHAINS];
    uint64_t number = ++chains->serial * PAUSED_CHAINS + (uint64_t)(place - chains->places);
    place->chain = chain;
    place->handle = number % HANDLE_PAUSED | HANDLE_PAUSED;
    return place->handle;
}

/* Frees the chain's place. False if that was freed or reused already. */
static inline bool chains_take(struct chains *chains, gpulap_span handle, struct chain *chain)
{
    struct paused_chain *place = &chains->places[handle % PAUSED_CHAINS];
    if (place->handle != handle)
        return false;
    *chain = place->chain;
    place->handle = 0;
    place->next_free = chains->free_places;
    chains->free_places = place;
    return true;
}
