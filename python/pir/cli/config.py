"""`pir-config`: where the wheel has put the C library."""

from pir.cli.command import Command
from pir.runtime.binding import PREFIX


def main() -> None:
    command = Command("pir-config", description="Helps a build to find pir.h and libpir.")
    command.add_argument(
        "--prefix", action="store_true", required=True, help="print the folder with include and lib"
    )
    with command.running():
        print(PREFIX)
