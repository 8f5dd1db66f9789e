/* SVM blocks: which ones a call uses, and whether one may be freed. */
#ifndef CHECK_SVM_H
#define CHECK_SVM_H

#include "visit.h"

/* Calls `action` for each block that the call reaches, by pointer, memory object or kernel argument. */
void svm_for_each_use(visit *current, void (*action)(visit *, object *));

/* Refuses the call if it frees a block twice. */
void svm_check_free(visit *current);
/* False if the driver is not to see it. */
bool svm_free(visit *current);
/* After the driver failed to enqueue it: the program still has to free the blocks. */
void svm_undo_free(const visit *current);

#endif
