"""Edits of a protobuf message that keep its form, which edits of its bytes seldom do."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any

import atheris

NUMBERS = (0, 1, -1, 2, 3, 5, 7, 13, -2, 64, 2**31 - 1, -(2**31))


def edited(
    kind: Any, choices: Mapping[str, Sequence[str]], data: bytes, size: int, seed: int
) -> bytes:
    """`kind` is the class of the message. `choices` has values for fields, by their full names."""
    random = Random(seed)
    try:
        program = kind.FromString(data)
    except Exception:
        program = None
    if program is None or random.random() < 0.1:
        return atheris.Mutate(data, size)
    places = list(fields_of(program))
    for message, field, value in random.sample(places, min(len(places), random.randint(1, 3))):
        like = [v for _, other, v in places if other is field]
        if field.is_repeated:
            edit_list(value, like, random)
        elif field.full_name in choices:
            setattr(message, field.name, random.choice(choices[field.full_name]))
        elif not field.message_type:
            is_number = isinstance(value, int | float) and not field.enum_type
            setattr(message, field.name, type(value)(random.choice(NUMBERS if is_number else like)))
    return program.SerializePartialToString()[:size]


def fields_of(message: Any) -> Iterator[tuple[Any, Any, Any]]:
    for field, value in message.ListFields():
        yield message, field, value
        for inner in (value if field.is_repeated else [value]) if field.message_type else ():
            yield from fields_of(inner)


def edit_list(items: Any, like: list[Any], random: Random) -> None:
    """Drops an item, or adds one, or both."""
    pool = [item for other in like for item in other]
    if items and random.random() < 0.7:
        del items[random.randrange(len(items))]
    if pool and random.random() < 0.7:
        item = random.choice(pool)
        item = type(item)(random.choice(NUMBERS)) if isinstance(item, int | float) else item
        items.insert(random.randint(0, len(items)), item)
