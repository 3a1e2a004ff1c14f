"""What a rule demands of sizes: proved or refuted now if possible, else checked at the call."""

from dataclasses import dataclass

from pir import symbolic
from pir.errors import Error
from pir.graph.core.ops import current_evaluator
from pir.symbolic import Size, Sizes


@dataclass(frozen=True)
class Requirement:
    relation: str
    left: Size
    right: Size

    def verdict(self) -> bool | None:
        left, right = self.left, self.right
        match self.relation:
            case "equal":
                holds, fails = left == right, symbolic.differ(left, right)
            case "at_least":
                holds, fails = symbolic.at_most(right, left), symbolic.at_most(left + 1, right)
            case "broadcasts_to":
                holds = left in (1, right)
                fails = symbolic.differ(left, 1) and symbolic.differ(left, right)
            case _:
                raise Error(f"unknown relation '{self.relation}'")
        return True if holds else False if fails else None


def require(relation: str, left: Size, right: Size, message: str) -> None:
    """In the message, {0} and {1} stand for the two sizes."""
    requirement = Requirement(relation, left, right)
    verdict = requirement.verdict()
    if verdict is False:
        raise Error(message.replace("{0}", str(left)).replace("{1}", str(right)))
    if verdict is None:
        current_evaluator().check_at_call(requirement, message)


def require_at_least(size: Size, least: Size, message: str) -> None:
    require("at_least", size, least, message)


def require_equal(left: Size, right: Size, message: str) -> Size:
    """Gives the better known of the two."""
    require("equal", left, right, message)
    return right if isinstance(right, int) else left


def require_same_shape(left: Sizes, right: Sizes, what: str) -> Sizes:
    if left == right:
        return left
    if len(left) != len(right):
        raise Error(f"{what} differ in rank: {len(left)} and {len(right)}")
    return tuple(
        require_equal(a, b, f"{what} differ along axis {axis}: {{0}} and {{1}}")
        for axis, (a, b) in enumerate(zip(left, right, strict=True))
    )
