"""What earlier releases, and `translate_to_pir` on legacy models, spell differently.

Attributes that only changed their width, or were added with a default, need nothing here.
"""

from pir.formats.paddle.arguments import definition_for
from pir.formats.paddle.graph import Block, FileOp

_RENAMED = {
    "feed": "data",
    "legacy_reshape": "reshape",
    "sync_batch_norm_": "batch_norm_",  # they differ only while training on several devices
}


def upgrade(top: Block) -> None:
    for node in top.walk():
        node.name = _RENAMED.get(node.name, node.name)
        attributes = node.attributes
        if node.name == "rms_norm" and len(node.operands) == 5:
            node.name = "fused_rms_norm_quant"  # as Paddle 3.3 calls it
        if "data_layout" in attributes and not _takes(node, "data_layout"):
            attributes.setdefault("data_format", attributes.pop("data_layout"))
        if attributes.get("data_format") == "AnyLayout":
            del attributes["data_format"]


def _takes(node: FileOp, name: str) -> bool:
    definition = definition_for(node.name)
    return definition is not None and any(a.name == name for a in definition.schema.args)
