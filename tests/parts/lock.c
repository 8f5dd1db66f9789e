/* A lock excludes, whether or not it is biased. */
#include "base/lock.h"
#include "harness.h"

#include <pthread.h>

enum {
    LOCKS = 2000,
    ROUNDS = 300
};

static struct {
    gpuscope_lock lock;
    volatile int count;
} guarded[LOCKS];
static atomic_int current;

static void add_one(int place)
{
    lock(&guarded[place].lock, RANK_LEAF);
    guarded[place].count = guarded[place].count + 1;
    unlock(&guarded[place].lock);
}

/* Takes each lock once, while the other thread is busy with it. */
static void *intrude(void *unused)
{
    for (int place = 0; place < LOCKS; place++) {
        for (unsigned rounds = 0; current < place;)
            gpuscope_pause(&rounds);
        add_one(place);
    }
    return unused;
}

TEST(a_revoked_bias_loses_no_update)
{
    gpuscope_allow_bias();
    SKIP_UNLESS(gpuscope_prepare_barriers(), "this system has no barrier on all threads");
    pthread_t intruder;
    current = -1;
    pthread_create(&intruder, NULL, intrude, NULL);
    for (int place = 0; place < LOCKS; place++) {
        for (int round = 0; round < ROUNDS; round++) {
            if (round == 10 && CHECK(guarded[place].lock.bias))
                current = place;
            add_one(place);
        }
        current = place;
    }
    pthread_join(intruder, NULL);
    for (int place = 0; place < LOCKS; place++)
        CHECK_EQUAL(guarded[place].count, ROUNDS + 1);
}
