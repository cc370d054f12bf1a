"""Get the files that some metrics need. When one cannot be had, say what can run without it."""

from collections.abc import Mapping, Sequence

from harness.errors import UnavailableError
from harness.protocol.definition import Weight
from harness.protocol.folder import Protocol
from harness.weights.recorded import completed
from harness.weights.store import Identity, MissingFilesError, WeightFile, identity, obtain_all, seems_present

Choice = tuple[str, Protocol]  # a metric, and the protocol under which it is scored
Role = tuple[str, str]  # a protocol's name, and one of its weight roles


def obtain_for_metrics(
    choices: Sequence[Choice], cases_of: Sequence[Protocol] = ()
) -> dict[Role, WeightFile]:
    """The checked files of these metrics, and the default cases of the protocols in `cases_of`."""
    weights = _weights_of(choices) | {
        (protocol.name, role): protocol.definition.weights[role]
        for protocol in cases_of
        if (role := protocol.definition.cases)
    }
    try:
        return dict(zip(weights, obtain_all(list(weights.values())), strict=True))
    except MissingFilesError as error:
        raise UnavailableError(_explain(error.messages, choices, cases_of)) from None


def weight_digests(protocols: Mapping[str, Protocol]) -> dict[str, dict[str, str]]:
    """Each metric's digests, by role. Some of a draft's are known only once its files are at hand."""
    choices = list(protocols.items())
    weights = _weights_of(choices)
    digests = {role: digest for role, weight in weights.items() if (digest := completed(weight).sha256)}
    if unpinned := {role: weight for role, weight in weights.items() if role not in digests}:
        if all(map(seems_present, unpinned.values())):
            files = dict(zip(unpinned, obtain_all(list(unpinned.values())), strict=True))
        else:  # Everything is fetched together, so that the user hears the whole size and every failure at once.
            files = obtain_for_metrics(choices)
        digests |= {role: file.sha256 for role, file in files.items()}
    return {
        metric: {role: digests[protocol.name, role] for role in protocol.weights_for([metric])}
        for metric, protocol in choices
    }


def _weights_of(choices: Sequence[Choice]) -> dict[Role, Weight]:
    return {
        (protocol.name, role): weight
        for metric, protocol in choices
        for role, weight in protocol.weights_for([metric]).items()
    }


def _explain(
    messages: Mapping[Identity, str], choices: Sequence[Choice], cases_of: Sequence[Protocol]
) -> str:
    lines = []
    for missing, message in messages.items():
        lines.append(message)
        users = {choice[0] for choice in choices if missing in map(identity, _weights_of([choice]).values())}
        if users:
            lines.append(f"  It is needed by {', '.join(sorted(users))}.")
        lines += [
            f"  It holds the cases of {protocol.name}. A run with --cases FILE does without it."
            for protocol in cases_of
            if (role := protocol.definition.cases) and identity(protocol.definition.weights[role]) == missing
        ]
    if choices:
        lines.append(_what_would_run(messages, choices))
    return "\n".join(lines)


def _what_would_run(missing: Mapping[Identity, str], choices: Sequence[Choice]) -> str:
    """A metric that was not asked for is offered too, if its files are already here."""
    fetched = set(map(identity, _weights_of(choices).values())).difference(missing)

    def is_here(weight: Weight) -> bool:
        return identity(weight) in fetched or (identity(weight) not in missing and seems_present(weight))

    runs: dict[str, bool] = {}
    for protocol in dict.fromkeys(protocol for _, protocol in choices):
        for metric in protocol.metrics:
            runs[metric] = runs.get(metric, True) and all(
                map(is_here, protocol.weights_for([metric]).values())
            )
    if options := [f"--metric {metric}" for metric in sorted(runs) if runs[metric]]:
        return f"These metrics have their files, and would run: {' '.join(options)}"
    return "No --metric choice would run with the files that are here."
