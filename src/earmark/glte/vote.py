"""Count the trees that vote for a class, for 64 rows in each machine word.

No row walks down a tree alone. Each node divides the bitset of the rows that reach it with the
bitset of those that pass its test, and a subtree that no row reaches is skipped.
"""

import numpy as np

from earmark.compiled import kernel
from earmark.glte.grow import MAX_DEPTH, SUBTREE

SLOTS = 2 * MAX_DEPTH + 1  # a node puts its children's rows in the two slots after its own
u64 = np.uint64


@kernel
def count_votes(
    nodes: np.ndarray,
    starts: np.ndarray,
    passes: np.ndarray,
    label: int,
    audiences: np.ndarray,
    audience_of_tree: np.ndarray,
) -> np.ndarray:
    """The votes for `label` in each row. A tree votes only on the rows in its audience's bitset."""
    chunks, _, words = passes.shape
    votes = np.zeros((chunks, words, 64), np.int32)
    slots, waiting = np.empty((SLOTS, words), u64), np.empty(SLOTS, u64)
    digits = np.empty((int(np.log2(len(starts))) + 1, words), u64)
    carry = np.empty(words, u64)

    for chunk in range(chunks):
        digits[:] = 0
        for tree in range(len(starts) - 1):
            audience = audiences[audience_of_tree[tree], chunk]
            if not audience.any():
                continue
            for word in range(words):
                slots[0, word], carry[word] = audience[word], 0
            _descend(nodes, starts[tree], passes[chunk], label, slots, waiting, carry)
            # Add one to the rows' counters, which are held one binary digit to a bitset.
            for digit in range(len(digits)):
                for word in range(words):
                    held = digits[digit, word]
                    digits[digit, word] = held ^ carry[word]
                    carry[word] &= held
        for digit in range(len(digits)):
            for word in range(words):
                held = digits[digit, word]
                for bit in range(64):
                    votes[chunk, word, bit] += np.int32(held >> u64(bit) & u64(1)) << digit
    return votes.ravel()


@kernel
def _descend(
    nodes: np.ndarray,
    index: int,
    passes: np.ndarray,
    label: int,
    slots: np.ndarray,
    waiting: np.ndarray,
    ayes: np.ndarray,
) -> None:
    """Send the rows in slot 0 down the tree at `index`, and mark those that end at `label`."""
    waiting[0] = top = 0
    while top >= 0:
        slot, reached = waiting[u64(top)], u64(0)
        for word in range(len(ayes)):
            reached |= slots[slot, word]
        if not reached:
            index, top = _after_subtree(nodes, index), top - 1
            continue

        node = nodes[u64(index)]
        test, right_slot, left_slot = node.test, slot + u64(1), slot + u64(2)
        left_aye, right_aye = ~u64(0) * (node.left == label), ~u64(0) * (node.right == label)
        for word in range(len(ayes)):
            rows, passed = slots[slot, word], passes[test, word]
            left, right = rows & passed, rows & ~passed
            slots[left_slot, word], slots[right_slot, word] = left, right
            ayes[word] |= left & left_aye | right & right_aye
        # A leaf's slot is pushed like a subtree's and then overwritten, so no branch is needed.
        waiting[u64(top)] = right_slot
        top += node.right == SUBTREE
        waiting[u64(top)] = left_slot
        top -= node.left != SUBTREE
        index += 1


@kernel
def _after_subtree(nodes: np.ndarray, index: int) -> int:
    unvisited = 1
    while unvisited:
        node = nodes[u64(index)]
        unvisited += (node.left == SUBTREE) + (node.right == SUBTREE) - 1
        index += 1
    return index
