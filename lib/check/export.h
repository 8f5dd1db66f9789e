#ifndef CHECK_EXPORT_H
#define CHECK_EXPORT_H

#define EXPORTED __attribute__((visibility("default")))

#endif
