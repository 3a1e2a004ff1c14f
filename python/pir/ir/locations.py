"""MLIR's locations, and the errors that have one. A name in a location is that of a layer."""

from mlir import ir

from pir.errors import Error


class LocatedError(Error):
    """An error that belongs to a place in the IR, and becomes a diagnostic there."""

    def __init__(self, location: ir.Location, message: str) -> None:
        super().__init__(message)
        self.location = location


class errors_at:
    """A context that gives errors the op's name and location, unless they have one."""

    def __init__(self, operation: ir.Operation) -> None:
        self._name, self._location = operation.name, operation.location  # the op may be erased

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Error) and not isinstance(error, LocatedError):
            raise LocatedError(self._location, f"'{self._name}' op {error}") from None


def layer_names(location: ir.Location) -> list[str]:
    if location.is_a_callsite():
        return layer_names(location.callee)
    if location.is_a_fused():
        return list(
            dict.fromkeys(name for part in location.locations for name in layer_names(part))
        )
    return [location.name_str] if location.is_a_name() else []


def describe(location: ir.Location) -> str:
    """`file:line:col (layer)`, or as much of that as is known."""
    if location.is_a_callsite():
        return describe(location.callee)
    if location.is_a_file():
        return f"{location.filename}:{location.start_line}:{location.start_col}"
    if location.is_a_name():
        place = describe(location.child_loc)
        return f"{place} ({location.name_str})" if place else location.name_str
    return describe(location.locations[0]) if location.is_a_fused() else ""


def with_place(location: ir.Location, message: str) -> str:
    return f"{place}: {message}" if (place := describe(location)) else message
