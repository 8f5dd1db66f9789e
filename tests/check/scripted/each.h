/* EACH(action, arguments, list) applies `action` to each item of `list`, which is the parameters or the
 * arguments of one entry in a call table. The arguments give the count, since `(void)` looks like one item.
 */
#ifndef SCRIPTED_EACH_H
#define SCRIPTED_EACH_H

enum {
    MOST_ARGUMENTS = 16
};

// clang-format off
#define EACH(action, arguments, list) EACH_APPLY(EACH_CHOOSE arguments, (action, EACH_OPEN list))
#define EACH_OPEN(...) __VA_ARGS__
#define EACH_APPLY(macro, operands) macro operands

/* With nothing between it and its parentheses, EACH_SHIFT expands, and moves the choice to EACH_0. */
#define EACH_SHIFT() ,,,,,,,,,,,,,,,,
#define EACH_CHOOSE(...) EACH_PICK(EACH_SHIFT __VA_ARGS__ (), EACH_0, EACH_16, EACH_15, EACH_14, EACH_13, \
    EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )
#define EACH_PICK(...) EACH_EIGHTEENTH(__VA_ARGS__)
#define EACH_EIGHTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, chosen, ...) chosen

#define EACH_0(action, ...)
#define EACH_1(action, item) action(item)
#define EACH_2(action, item, ...) action(item) EACH_1(action, __VA_ARGS__)
#define EACH_3(action, item, ...) action(item) EACH_2(action, __VA_ARGS__)
#define EACH_4(action, item, ...) action(item) EACH_3(action, __VA_ARGS__)
#define EACH_5(action, item, ...) action(item) EACH_4(action, __VA_ARGS__)
#define EACH_6(action, item, ...) action(item) EACH_5(action, __VA_ARGS__)
#define EACH_7(action, item, ...) action(item) EACH_6(action, __VA_ARGS__)
#define EACH_8(action, item, ...) action(item) EACH_7(action, __VA_ARGS__)
#define EACH_9(action, item, ...) action(item) EACH_8(action, __VA_ARGS__)
#define EACH_10(action, item, ...) action(item) EACH_9(action, __VA_ARGS__)
#define EACH_11(action, item, ...) action(item) EACH_10(action, __VA_ARGS__)
#define EACH_12(action, item, ...) action(item) EACH_11(action, __VA_ARGS__)
#define EACH_13(action, item, ...) action(item) EACH_12(action, __VA_ARGS__)
#define EACH_14(action, item, ...) action(item) EACH_13(action, __VA_ARGS__)
#define EACH_15(action, item, ...) action(item) EACH_14(action, __VA_ARGS__)
#define EACH_16(action, item, ...) action(item) EACH_15(action, __VA_ARGS__)
// clang-format on

#endif
