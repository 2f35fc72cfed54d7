"""Arguments that several tools take, described once."""

from typing import Annotated

from pydantic import Field

SnapshotId = Annotated[
    str,
    Field(
        min_length=1,
        description='An id or its prefix, a label, "last", "ID^" for the state just before ID, '
        'or a time such as "10 min ago".',
    ),
]
FilePaths = Annotated[
    list[str] | None,
    Field(description="Only these files or folders, relative to the project's root."),
]
Cursor = Annotated[str | None, Field(description="`next_cursor` from the previous page.")]
DryRun = Annotated[
    bool, Field(description="True only previews. False asks the user to approve, then applies.")
]
