"""From a protocol's metric to the rule that scores it, whether that is the harness's own or another package's."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from harness.engine.reader import Assignment
from harness.engine.rule import Rule
from harness.errors import InputError, UnavailableError
from harness.inputs.case import Case
from harness.metrics import RULES
from harness.networks.names import network_offer
from harness.protocol.definition import Metric
from harness.protocol.folder import Protocol
from harness.providers import Offer, any_offer_of, find_offer
from harness.results.manifest import Provider


@dataclass(frozen=True)
class Implementation:
    metric: Metric
    rule: type[Rule[Any]]
    settings: Any

    def view(self, case: Case) -> Case:
        """The case with only what the metric `reads`. Its names go too, since the cache is blind to them."""
        seen = case.seen_by(self.metric.reads)
        fields, paths = (
            {name: value for name, value in each.items() if name != "video"}
            for each in (seen.fields, seen.paths)
        )
        return Case("", "", fields, paths)

    def assign(self, case: Case, findings: dict[str, Any], networks: Mapping[str, str]) -> Assignment:
        metric = self.metric
        return Assignment(
            self.rule,
            self.settings,
            self.view(case),
            findings,
            networks,
            metric.clips,
            metric.needs,
            metric.rewards_stillness,
        )


def implementation_of(name: str, metric: Metric) -> Implementation:
    """Import the metric's rule, and check the protocol's networks and settings against it."""
    offer = _rule_offer(name, metric)
    rule = offer.load() if offer else pkgutil.resolve_name(f"harness.metrics.{RULES[metric.implementation]}")
    if not (isinstance(rule, type) and issubclass(rule, Rule)):
        raise InputError(f"{name}: {metric.implementation} is not a subclass of harness.sdk.Rule")
    if set(metric.networks) != set(rule.networks):
        raise InputError(f"{name}: {metric.implementation} needs the networks {list(rule.networks)}")
    if rule.needs_another != bool(metric.needs):
        raise InputError(
            f"{name}: {metric.implementation} {'requires' if rule.needs_another else 'takes no'} `needs`"
        )
    try:
        return Implementation(metric, rule, rule.read_settings(metric.settings))
    except msgspec.ValidationError as error:
        raise InputError(f"the settings of {name}: {error}") from None


def providers_of(name: str, protocol: Protocol) -> dict[str, Provider]:
    """The other packages that supply this metric, or the one that it needs. None of them is imported."""
    names = filter(None, (name, protocol.metrics[name].needs))
    networks = filter(None, (weight.network for weight in protocol.weights_for([name]).values()))
    offers = [*(_rule_offer(each, protocol.metrics[each]) for each in names), *map(network_offer, networks)]
    return {each.package: Provider(each.version, each.code_digest()) for each in filter(None, offers)}


def require_providers(name: str, promised: Mapping[str, Provider]) -> None:
    """The manifest names the runner's packages, so a container or a node must have the very same ones."""
    for package, provider in promised.items():
        offer = any_offer_of(package)
        if not offer or Provider(offer.version, offer.code_digest()) != provider:
            raise UnavailableError(
                f"{name} needs the package {package} {provider.version}, which is missing or has other code where "
                "the videos are scored. With --container, install it in an image that is built on the harness's, "
                "and give that as --image. With --ray, install it on every node"
            )


def _rule_offer(name: str, metric: Metric) -> Offer | None:
    """None for the harness's own rules, which no package can replace."""
    if metric.implementation in RULES:
        return None
    if offer := find_offer("rules", metric.implementation.replace("/", ".")):
        return offer
    raise InputError(
        f"{name}: neither this version of the harness nor an installed package has the implementation "
        f"{metric.implementation}"
    )
