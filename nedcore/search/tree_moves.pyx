"""Local moves under the multilevel map equation. With f(x) = x log x, and up to a constant,

    L = Σ over modules C and the root of  f(exit(C) + rates(C)) − f(exit(C)) − f(enter(C))

where rates(C) sums the visit rates of its child vertices and the enter flows of its child modules.
A move changes the terms on the paths from its source and its target to their common ancestor.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level, get_inner_weight, get_weight
from nedcore.search.search cimport Search

import numpy as np

# A gain below this fraction of the flow concerned may be a rounding error of the level's weights.
cdef double ROUNDING = 1e-5


cdef struct Module:
    int32_t parent, depth  # A parent has a lower index than its children. The root is 0.
    double link, child_link  # from the current mover, to all descendants and to the child nodes
    double exit, enter, rates
    double usage_term, boundary_term  # f(exit + rates), and f(exit) + f(enter)


# What leaving a module's descendants does to L, and to that module's `rates`.
cdef struct Change:
    double length, rates


cdef struct Mover:
    double exit, enter, rate


cdef struct Tree:
    const Level* level
    Module* modules
    int32_t count
    int32_t* node_parents
    bint nodes_are_modules
    double min_link_ratio
    int32_t* linked  # the modules with a link from the current mover
    int32_t* path  # by depth, the ancestors of the current mover
    Change* removals  # by depth; valid from `evaluated_depth` down
    int32_t evaluated_depth
    uint8_t* active


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0


cdef inline void update_terms(Module* module) noexcept nogil:
    cdef double exit_term = x_log_x(module.exit)
    module.usage_term = x_log_x(module.exit + module.rates)
    module.boundary_term = exit_term + (
        exit_term if module.enter == module.exit else x_log_x(module.enter)
    )


cdef inline Mover load_mover(const Tree* tree, Py_ssize_t u) noexcept nogil:
    cdef const double* flows = tree.level.columns + 2 * u
    cdef double inner = get_inner_weight(tree.level, u) / 2
    return Mover(flows[0] - inner, flows[1] - inner, flows[1] - inner * tree.nodes_are_modules)


cdef inline void transfer_flow(
    Module* module, const Mover* mover, double sign, Change* change, bint apply
) noexcept nogil:
    """Add a mover to a module's descendants (`sign` 1) or remove it (−1), and extend `change`."""
    cdef Module changed = module[0]
    changed.rates += change.rates
    change.rates = sign * (mover.enter - module.link)
    changed.enter += change.rates
    changed.exit += sign * (mover.exit - module.link)
    update_terms(&changed)
    change.length += changed.usage_term - module.usage_term
    change.length -= changed.boundary_term - module.boundary_term
    if apply:
        module[0] = changed


cdef inline double evaluate_move(
    Tree* tree, const Mover* mover, int32_t source_depth, int32_t target, bint apply
) noexcept nogil:
    """Return the change of L if the mover becomes a child of `target`."""
    cdef Module* module = &tree.modules[target]
    cdef Change removal, insertion = Change(0, mover.rate)
    while module.depth > source_depth or &tree.modules[tree.path[module.depth]] != module:
        transfer_flow(module, mover, 1, &insertion, apply)
        module = &tree.modules[module.parent]
    while tree.evaluated_depth > module.depth:
        removal = tree.removals[tree.evaluated_depth]
        transfer_flow(&tree.modules[tree.path[tree.evaluated_depth]], mover, -1, &removal, apply)
        tree.evaluated_depth -= 1
        tree.removals[tree.evaluated_depth] = removal
    removal = tree.removals[module.depth]
    cdef double rates = module.rates + insertion.rates + removal.rates
    cdef double usage_term = x_log_x(module.exit + rates)
    cdef double change = insertion.length + removal.length + usage_term - module.usage_term
    if apply:
        module.rates, module.usage_term = rates, usage_term
    return change


cdef inline Py_ssize_t sum_links(Tree* tree, Py_ssize_t u) noexcept nogil:
    """Set the links of u to all modules, list those in `linked`, and return their number."""
    cdef const Level* level = tree.level
    cdef Module* modules = tree.modules
    cdef Py_ssize_t i, count = 0
    cdef int64_t entry
    cdef int32_t module
    cdef double link
    for entry in range(level.first[u], level.last[u]):
        tree.linked[count] = module = tree.node_parents[level.indices[entry]]
        count += modules[module].child_link == 0
        modules[module].child_link += get_weight(level, entry)
    for i in range(count):
        module = tree.linked[i]
        link = modules[module].child_link
        while module >= 0:
            tree.linked[count] = module
            count += (modules[module].link == 0) & (modules[module].child_link == 0)
            modules[module].link += link
            module = modules[module].parent
    return count


cdef double move_node(Tree* tree, Py_ssize_t u) noexcept nogil:
    """Apply the best move of u, if it gains, and return the gain."""
    cdef const Level* level = tree.level
    cdef Module* modules = tree.modules
    cdef int32_t module, source = tree.node_parents[u], best = source, depth = modules[source].depth
    cdef Py_ssize_t i, count = sum_links(tree, u)
    cdef Mover mover = load_mover(tree, u)
    cdef double change, link, best_change = -ROUNDING * (mover.exit + mover.enter)
    cdef double min_link = tree.min_link_ratio * modules[source].child_link
    cdef int64_t entry
    module, tree.evaluated_depth, tree.removals[depth] = source, depth, Change(0, -mover.rate)
    while module >= 0:
        tree.path[modules[module].depth], module = module, modules[module].parent
    for i in range(count):
        module = tree.linked[i]
        link = modules[module].link if tree.nodes_are_modules else modules[module].child_link
        if module != source and link > min_link:
            change = evaluate_move(tree, &mover, depth, module, False)
            if change < best_change:
                best, best_change = module, change
    if best != source:
        tree.evaluated_depth, tree.node_parents[u] = depth, best
        evaluate_move(tree, &mover, depth, best, True)
        for entry in range(level.first[u], level.last[u]):
            tree.active[level.indices[entry]] |= tree.node_parents[level.indices[entry]] != best
    for i in range(count):
        modules[tree.linked[i]].link = modules[tree.linked[i]].child_link = 0
    return 0 if best == source else -best_change


cdef int sum_flows(Tree* tree, ThreadPool pool) except -1 nogil:
    """Fill in the flows of all modules. Mark the nodes with a neighbor in another as active."""
    cdef const Level* level = tree.level
    cdef Module* modules = tree.modules
    cdef Module* module
    cdef Py_ssize_t u
    cdef int64_t entry
    cdef int32_t first, second
    cdef Mover mover
    for u in range(level.n):
        module, mover = &modules[tree.node_parents[u]], load_mover(tree, u)
        module.exit += mover.exit
        module.enter += mover.enter
        module.rates += mover.rate
        tree.active[u] = tree.nodes_are_modules
        for entry in range(level.first[u], level.last[u]):
            first, second = tree.node_parents[u], tree.node_parents[level.indices[entry]]
            tree.active[u] |= first != second
            if level.indices[entry] < u:
                while first != second:
                    first, second = min(first, second), modules[max(first, second)].parent
                modules[first].link += get_weight(level, entry)
        if u % 16384 == 0:
            pool.poll()
    for u in range(tree.count - 1, 0, -1):
        module = &modules[u]
        module.exit, module.enter = module.exit - module.link, module.enter - module.link
        module.link = 0
        update_terms(module)
        modules[module.parent].exit += module.exit
        modules[module.parent].enter += module.enter
        modules[module.parent].rates += module.enter
    modules.exit = modules.enter = modules.link = 0
    update_terms(modules)
    return 0


cdef void dissolve_modules(Tree* tree, uint8_t* is_dissolved) noexcept nogil:
    """Give a module's children to its parent wherever that does not lengthen the code."""
    cdef Module* modules = tree.modules
    cdef Module* module
    cdef Module* parent
    cdef Py_ssize_t i
    cdef double rates, usage_term, change
    for i in range(1, tree.count):
        module = &modules[i]
        if is_dissolved[module.parent]:
            module.parent = modules[module.parent].parent
        parent = &modules[module.parent]
        rates = parent.rates - module.enter + module.rates
        usage_term = x_log_x(parent.exit + rates)
        change = usage_term - parent.usage_term - module.usage_term + module.boundary_term
        if change < ROUNDING * module.rates and module.rates > 0:
            parent.rates, parent.usage_term, is_dissolved[i] = rates, usage_term, True
    for i in range(tree.level.n):
        if is_dissolved[tree.node_parents[i]]:
            tree.node_parents[i] = modules[tree.node_parents[i]].parent


def move_in_tree(
    Search search not None, int32_t[::1] node_parents not None, int32_t[::1] parents not None,
    bint nodes_are_modules, int max_passes,
):
    """Move the nodes between the modules of a tree, in place. Return the sum of the gains.

    `search` has the map equation. `parents` has each module's parent, which has a lower index;
    module 0 is the root. Vertices move only between leaves. If `nodes_are_modules`, a node may move
    to any module, and modules above the nodes are then dissolved where that gains.
    """
    cdef const Level* level = search.level
    cdef ThreadPool pool = search.pool
    cdef Py_ssize_t i, u, max_depth = 0, count = parents.shape[0]
    cdef double gain = 0
    bounds = np.asarray(parents)[1:]
    if count == 0 or ((bounds < 0) | (bounds > np.arange(count - 1))).any():
        raise ValueError("each module but the root needs a parent with a lower index")
    if level.n_columns != 2:
        raise ValueError("the search must have the map equation")
    cdef Tree tree
    tree.level, tree.count, tree.nodes_are_modules = level, count, nodes_are_modules
    tree.node_parents = <int32_t*>check_indices(node_parents, level.n, count, "parent")
    tree.min_link_ratio = search.parameters.min_link_ratio
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            tree.modules = <Module*>allocate_zeros(&arena, count, sizeof(Module))
            tree.modules.parent = -1
            for i in range(1, count):
                tree.modules[i].parent = parents[i]
                tree.modules[i].depth = tree.modules[parents[i]].depth + 1
                max_depth = max(max_depth, tree.modules[i].depth)
            tree.linked = <int32_t*>allocate(&arena, count + 1, 4)
            tree.path = <int32_t*>allocate(&arena, max_depth + 1, 4)
            tree.removals = <Change*>allocate(&arena, max_depth + 1, sizeof(Change))
            tree.active = <uint8_t*>allocate(&arena, level.n, 1)
            sum_flows(&tree, pool)
            for _ in range(max_passes):
                for u in range(level.n):
                    if tree.active[u]:
                        tree.active[u] = False
                        gain += move_node(&tree, u)
                    if u % 4096 == 0:
                        pool.poll()
            if nodes_are_modules:
                dissolve_modules(&tree, <uint8_t*>allocate_zeros(&arena, count, 1))
                for i in range(1, count):
                    parents[i] = tree.modules[i].parent
    finally:
        free_arena(&arena)
    return gain
