"""The older format of Paddle's programs: a protobuf message, usually in a `.pdmodel` file.

    bytes -> messages -> description -> normalization -> translation -> graph -> importer

Its ops read and overwrite named variables. Translation gives each assignment a value of its own,
which is the form that the importer also gets from JSON. An op is matched with its schema through
the `legacy` field of its YAML entry (`binding`); what that cannot say is in `converters`.
"""

from pir.formats.paddle.legacy.translation import Translation, translate

__all__ = ["Translation", "translate"]
