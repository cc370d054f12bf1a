"""A protocol may include a draft for the metrics whose weights have no known digest. The rest is still ranked."""

from dataclasses import replace

from harness.results.contents import Contents


def rankable(contents: Contents) -> Contents:
    """The contents without the metrics of included drafts. If nothing else is left, they stay, as a draft."""
    included = {each for protocol in contents.including for each in protocol.definition.includes}
    kept = {
        name: protocol
        for name, protocol in contents.protocols.items()
        if not (protocol.is_draft and protocol.id in included)
    }
    if not kept or len(kept) == len(contents.protocols):
        return contents
    return replace(contents, protocols=kept, rows=[row for row in contents.rows if row.metric in kept])
