/* The frees of SVM and USM blocks. */
#ifndef CHECK_SVM_H
#define CHECK_SVM_H

#include "cl_visit.h"

/* Refuses the call if it frees a block twice. */
void svm_check_free(cl_visit *current);
/* False if the driver is not to see it. */
bool svm_free(cl_visit *current);
/* After the driver failed the call: the program still has to free the blocks. */
void svm_undo_free(const cl_visit *current);

#endif
