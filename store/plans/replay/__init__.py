"""Doing again, here, what was done in any workspace of the home.

    choosing      which snapshots are meant, and which of them are here already
    work          their sum, without what must not or need not come along
    planning      the sum, carried to today's files by `store.changes`, as a plan
    attributing   which call each part of the plan's result is from
    recording     a snapshot for each of those calls, once the plan is applied

The sum alone decides what is written. So a line that one call spoilt and the next one mended is no
conflict, and a mistake in the attribution cannot reach a file.
"""
