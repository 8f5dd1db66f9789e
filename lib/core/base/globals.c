/* The variables of the headers that have no source file. */
#include "clock.h"
#include "observer.h"

gpuscope_clock gpuscope_the_clock = {1};
const gpuscope_observer *gpuscope_the_observer;
const gpuscope_checker *gpuscope_the_checker;
