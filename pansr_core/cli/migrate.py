from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def migrate(
    bag: Annotated[Path, Argument(help="A ROS 2 bag's folder or file, which is not changed.")],
    out: Annotated[Path, Option(help="The new bag's folder.")],
) -> None:
    """Copy a bag of an earlier release, so that its obstacles match today's subscribers."""
    from pansr_core.bags.migration import migrate_bag

    count = migrate_bag(bag, out)
    print(f"wrote {out}: {count} obstacle message(s) upgraded, all others copied as they were")
